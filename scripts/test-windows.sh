#!/usr/bin/env bash
# Builds for Windows, and runs the tests under Wine. Arguments go to the end-to-end tests.
# shellcheck source=scripts/wine.sh
source "$(dirname "$0")/wine.sh"

# Of the shared tests, those that are about Linux or that need its other layers and tools.
LINUX_ONLY=(
    sizes_and_offsets_agree_with_the_c_compiler
    the_table_is_what_the_generator_prints
)
skips=("${LINUX_ONLY[@]/#/--skip=}")

need_windows_target x86_64
need_new_stack
need_wine x86_64

# One set of features throughout, so that everything is compiled once. The command finds the layer beside itself.
for_windows=(--locked --target x86_64-pc-windows-gnu --target-dir "$CARGO_TARGET_DIR/windows" --config profile.dev.debug=false
    --config profile.dev.strip=true --workspace --no-default-features --features vkpick/cli)
cargo build "${for_windows[@]}" --lib --bins --examples --test core
CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=$WINELOADER WINEDLLOVERRIDES=wineboot.exe=d \
    cargo test "${for_windows[@]}" --test core -- "${skips[@]}"
WINDOWS_BUILD=$CARGO_TARGET_DIR/windows/x86_64-pc-windows-gnu/debug cargo test --locked --test wine -- "${skips[@]}" "$@"
