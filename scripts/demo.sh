#!/usr/bin/env bash
# Builds vkpick, and shows vulkaninfo's devices without and with the layer. The layer is not installed.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

need_packages build-essential libvulkan1 mesa-vulkan-drivers vulkan-tools
say "Building"
cargo build --locked --release --bins --example sim_driver
vkpick=$CARGO_TARGET_DIR/release/vkpick

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export XDG_CACHE_HOME=$scratch
unset DISPLAY WAYLAND_DISPLAY

devices() { "$@" vulkaninfo --summary 2>/dev/null | sed -n 's/^\s*deviceName *= /    /p' | grep . || echo "    (none)"; }

compare() {
    say "$1"
    echo "vulkaninfo without the layer:"
    devices env VKPICK_DISABLE=1
    echo "vulkaninfo with the layer:"
    devices "$vkpick" run --
    echo
    "$vkpick" list
}

compare "This machine"
simulate_driver "$scratch" tests/fixtures/hybrid-laptop.toml
VK_DRIVER_FILES=$scratch/sim.json VK_ICD_FILENAMES=$scratch/sim.json compare "A simulated hybrid laptop"
