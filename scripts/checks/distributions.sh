#!/usr/bin/env bash
# Bootstraps Debian 11, 13 and unstable, or the suites named, and tries the .deb of package.sh in each. It needs root.
# shellcheck source=scripts/lib/cross.sh
source "$(dirname "$0")/../lib/cross.sh"

need_packages debootstrap
rig=$(cross_build x86_64 --no-default-features --package vkpick --examples)/examples

# inside COMMAND: runs a line of shell in $root. Whatever it leaves running ends with it.
inside() {
    unshare --mount --pid --fork sh -ec "mount -t proc none '$root/proc'; mount --rbind /dev '$root/dev'; exec \"\$@\"" sh \
        env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root XDG_RUNTIME_DIR=/tmp chroot "$root" bash -c "$1"
}

need_system() {
    [ ! -e "$root/ready" ] || return 0
    say "Bootstrapping Debian $1 into $root"
    rm -rf "$root"
    debootstrap --variant=minbase "$1" "$root" "$(debian_mirror)" >"$root.log"
    cp /etc/hosts /etc/resolv.conf "$root/etc"
    # A cache's copy of unstable may be older than the week for which its index is valid.
    inside "apt-get -o Acquire::Check-Valid-Until=false update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        libvulkan1 mesa-vulkan-drivers vulkan-tools vulkan-validationlayers xvfb xauth" >>"$root.log" 2>&1
    touch "$root/ready"
}

# The version, and the layers and instance extensions but ours.
queries() { inside "vulkaninfo --summary 2>/dev/null" | grep -oP '^(Vulkan Instance Version.*|VK_\w+)' | grep -v VKPICK | sort | xargs; }

devices() { inside "vulkaninfo --summary 2>/dev/null" | grep -oP 'deviceName += \K\w+' | xargs; }

# vkcube's exit status on lavapipe, whether validation was loaded, and the errors that it found.
cube() {
    local output status=0
    output=$(inside "VK_LOADER_DEBUG=all xvfb-run -a vkcube --validate --c 5 2>&1") || status=$?
    echo "$status $(grep -ci 'insert instance layer.*validation' <<<"$output" | sed 's/^[1-9].*/validated/') $(grep -c 'Validation Error' <<<"$output")"
}

# The 8- and 16-bit features that reach the simulated card from a program of this minor version.
features() {
    : >"$root/rig/libsim.so.log"
    inside "/rig/headless '{\"api\": $1, \"requests\": [{}]}'" >/dev/null
    grep -oP '"features":\K\[.*?\]' "$root/rig/libsim.so.log" | grep -oP 'shader(Int8|Int16|Float16)|storageBuffer(8|16)BitAccess' | xargs
}

check() {
    local root=$RIG/debian-$1 cube_status=0 icd stock_queries stock_cube
    icd=$root/usr/share/vulkan/icd.d/sim.json
    need_system "$1"
    inside "dpkg --purge vkpick" >/dev/null 2>&1
    rm -f "$icd"
    say "Debian $1, with loader $(inside "dpkg-query -W -f '\${Version}' libvulkan1")"
    install -D -t "$root/rig" "$rig/headless" "$PACKAGES/vkpick_${VERSION}_amd64.deb"
    echo 'device = [{ model = "rx7900", bus = 1 }]' >"$root/rig/card.toml"
    simulate_driver "$root/rig" "$root/rig/card.toml" "$rig/libsim_driver.so"

    stock_queries=$(queries)
    stock_cube=$(cube)
    # Debian 11's lavapipe cannot present to Xvfb, so there vkcube gives up once it has looked at the device.
    [ "$1" != bullseye ] || cube_status=1
    expect_same "$1 without vkpick, vkcube" "$cube_status validated" "${stock_cube% *}"
    inside "dpkg -i /rig/vkpick_${VERSION}_amd64.deb" >/dev/null
    [ "$stock_queries" = "$(queries)" ] || expect_same "$1, layers and extensions" "$stock_queries" "$(queries)"
    expect_same "$1, vkcube" "$stock_cube" "$(cube)"
    expect_same "$1, lavapipe alone" llvmpipe "$(devices)"

    sed 's|\./|/rig/|' "$root/rig/sim.json" >"$icd"
    expect_same "$1 with a card, devices" AMD "$(devices)"
    expect_same "$1, features of a Vulkan 1.1 program" \
        "shaderFloat16 shaderInt16 shaderInt8 storageBuffer16BitAccess storageBuffer8BitAccess" "$(features 1)"
    expect_same "$1, a Vulkan 1.0 program" shaderInt16 "$(features 0 | grep -o shaderInt16)"
    inside "dpkg --purge vkpick" >/dev/null
    expect_same "$1 without vkpick, devices" "AMD llvmpipe" "$(devices | xargs -n1 | sort | xargs)"
}

[ $# -gt 0 ] || set -- bullseye trixie sid
for suite; do check "$suite"; done
