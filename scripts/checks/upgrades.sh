#!/usr/bin/env bash
# Installs each earlier release in a scratch home, saves choices with it, and then upgrades, moves the choices and uninstalls with this build.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"

need_packages libvulkan1 vulkan-tools vulkan-validationlayers jq
need_loaders
cargo build --locked --release --lib --bins --examples
command=$CARGO_TARGET_DIR/release/vkpick
headless=$CARGO_TARGET_DIR/release/examples/headless
lavapipe=/usr/share/vulkan/icd.d/lvp_icd.$(uname -m).json
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
simulate_driver "$scratch" tests/fixtures/hybrid-laptop.toml
ln -s "$headless" "$scratch/game"

at_home() { env -i PATH="$PATH" HOME="$home" VK_DRIVER_FILES="$scratch/sim.json" NODEVICE_SELECT=1 "$@"; }

vendors_seen() { at_home vulkaninfo --summary 2>/dev/null | awk '/vendorID/ { print $3 }' | xargs; }

# For a plain program and for one named game, without and with a launcher's variable.
devices_seen() {
    local program launcher
    for program in "$headless" "$scratch/game"; do
        for launcher in NO_LAUNCHER=1 DRI_PRIME=8086:46a6; do
            at_home "$launcher" "$program" '{"api": 3}' | jq -Rr 'ltrimstr("REPORT ") | fromjson | .devices | join(",")'
        done
    done | xargs
}

# The layers that Debian 11's loader finds, apart from ours.
layers_on_old_loader() {
    at_home LD_LIBRARY_PATH="$RIG/loaders/1.2.162" VK_ICD_FILENAMES="$lavapipe" "$headless" '{"all_queries": true, "requests": [{}]}' 2>/dev/null |
        grep -oP 'VK_LAYER_(?!VKPICK)\w+|"result":.' | sort | xargs
}

# What `use intel` leaves a program in each release. Since 8db3481, it hides the card.
declare -A VENDORS=([9e4e4d3]="0x8086 0x10de" [8db3481]=0x8086 [3033d2e]=0x8086 [981c23b]=0x8086)

for release in "${!VENDORS[@]}"; do
    need_release "$release"
    old=$RIG/release-$release/target/release/vkpick
    home=$scratch/$release
    policy=$home/.config/vkpick/policy.toml
    mkdir -p "$(dirname "$policy")"
    echo "log = 'warn'  # mine" >"$policy"
    by_hand=$(cat "$policy")
    stock=$(layers_on_old_loader)
    at_home "$old" install >/dev/null
    at_home "$old" use intel >/dev/null
    at_home "$old" use nvidia --exe game >/dev/null
    expect_same "$release, vendors before the upgrade" "${VENDORS[$release]}" "$(vendors_seen)"
    echo "$release, on loader 1.2.162 before the upgrade: $(layers_on_old_loader || echo crashed)"

    # A copy of the home has the old receipt, and must leave the original its library.
    cp -a "$home" "$home-copy"
    at_home HOME="$home-copy" "$command" install >/dev/null
    at_home HOME="$home-copy" "$command" uninstall >/dev/null
    expect_same "$release, files left in a copy" "$home-copy/.config/vkpick/policy.toml" "$(find "$home-copy" -type f)"
    expect_same "$release, vendors in the original" "${VENDORS[$release]}" "$(vendors_seen)"

    at_home "$command" install >/dev/null
    expect_same "$release, on loader 1.2.162 after it" "$stock" "$(layers_on_old_loader)"
    expect_same "$release, vendors after it" "${VENDORS[$release]}" "$(vendors_seen)"
    expect_same "$release, devices that obey a new key" "$(vendors_seen | wc -w)" "$(at_home VKPICK_MAX_API=1.1 vulkaninfo --summary 2>/dev/null | grep -c 'apiVersion.* 1\.1\.')"
    at_home "$command" check >/dev/null
    expect_same "$release, saved choices" 2 "$(at_home "$command" use -v | grep -c policy.toml)"
    before=$(devices_seen)
    at_home "$command" use intel --exe other >/dev/null
    expect_same "$release, choices after the move" 3 "$(at_home "$command" use -v | grep -c zz-vkpick-use.toml)"
    expect_same "$release, devices after the move" "$before" "$(devices_seen)"
    at_home "$command" use --reset --all >/dev/null

    at_home "$command" uninstall >/dev/null
    expect_same "$release, vendors after the uninstall" 4 "$(vendors_seen | wc -w)"
    expect_same "$release, files left" "$policy" "$(find "$home" -type f)"
    expect_same "$release, the policy" "$by_hand" "$(cat "$policy")"
done
