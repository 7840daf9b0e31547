#!/usr/bin/env bash
# Installs each earlier release in a scratch home, saves a choice with it, and then upgrades and uninstalls with this build.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"

need_packages libvulkan1 vulkan-tools vulkan-validationlayers
need_loaders
cargo build --locked --release --lib --bins --examples
command=$CARGO_TARGET_DIR/release/vkpick
headless=$CARGO_TARGET_DIR/release/examples/headless
lavapipe=/usr/share/vulkan/icd.d/lvp_icd.$(uname -m).json
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
simulate_driver "$scratch" tests/fixtures/hybrid-laptop.toml

at_home() { env -i PATH="$PATH" HOME="$home" VK_DRIVER_FILES="$scratch/sim.json" NODEVICE_SELECT=1 "$@"; }

vendors_seen() { at_home vulkaninfo --summary 2>/dev/null | awk '/vendorID/ { print $3 }' | xargs; }

# The layers that Debian 11's loader finds, apart from ours.
layers_on_old_loader() {
    at_home LD_LIBRARY_PATH="$RIG/loaders/1.2.162" VK_ICD_FILENAMES="$lavapipe" "$headless" '{"all_queries": true, "requests": [{}]}' 2>/dev/null |
        grep -oP 'VK_LAYER_(?!VKPICK)\w+|"result":.' | sort | xargs
}

# What `use intel` leaves a program in each release. Since 8db3481, it hides the card.
declare -A VENDORS=([9e4e4d3]="0x8086 0x10de" [8db3481]=0x8086 [3033d2e]=0x8086)

for release in "${!VENDORS[@]}"; do
    need_release "$release"
    old=$RIG/release-$release/target/release/vkpick
    home=$scratch/$release
    policy=$home/.config/vkpick/policy.toml
    mkdir "$home"
    stock=$(layers_on_old_loader)
    at_home "$old" install >/dev/null
    at_home "$old" use intel >/dev/null
    at_home "$old" use nvidia --exe game >/dev/null
    saved=$(cat "$policy")
    expect_same "$release, vendors before the upgrade" "${VENDORS[$release]}" "$(vendors_seen)"
    echo "$release, on loader 1.2.162 before the upgrade: $(layers_on_old_loader || echo crashed)"

    at_home "$command" install >/dev/null
    expect_same "$release, on loader 1.2.162 after it" "$stock" "$(layers_on_old_loader)"
    expect_same "$release, vendors after it" "${VENDORS[$release]}" "$(vendors_seen)"
    expect_same "$release, devices that obey a new key" "$(vendors_seen | wc -w)" "$(at_home VKPICK_MAX_API=1.1 vulkaninfo --summary 2>/dev/null | grep -c 'apiVersion.* 1\.1\.')"
    at_home "$command" check >/dev/null
    expect_same "$release, saved choices" 2 "$(at_home "$command" use -v | grep -c policy.toml)"

    at_home "$command" uninstall >/dev/null
    expect_same "$release, vendors after the uninstall" 4 "$(vendors_seen | wc -w)"
    expect_same "$release, files left" "$policy" "$(find "$home" -type f)"
    [ "$saved" = "$(cat "$policy")" ]
done

# A package replaces the layer and runs no command, so the new layer must read the old inventory.
home=$scratch/rescued
mkdir -p "$home/.config/vkpick"
echo 'skip_drivers = true' >"$home/.config/vkpick/policy.toml"
echo 'crash = true' >"$scratch/libcrash.so.toml"
cp "$scratch/libsim.so" "$scratch/libcrash.so"
sed 's/libsim/libcrash/' "$scratch/sim.json" >"$scratch/crash.json"
both=VK_DRIVER_FILES=$scratch/sim.json:$scratch/crash.json
at_home "$both" "$RIG/release-8db3481/target/release/vkpick" install >/dev/null
cp "$CARGO_TARGET_DIR/release/libvkpick.so" "$home/.local/share/vkpick/libvkpick.so"
expect_same "8db3481, devices beside a driver that crashes" 2 "$(at_home "$both" vulkaninfo --summary 2>/dev/null | grep -c vendorID)"
