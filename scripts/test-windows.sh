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

need_new_stack
need_wine x86_64
build_for_tests --test core

CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=$WINELOADER WINEDLLOVERRIDES=wineboot.exe=d \
    cargo test "${FOR_TESTS[@]}" --target x86_64-pc-windows-gnu --test core -- "${skips[@]}"
cargo test --locked --test wine -- "${skips[@]}" "$@"
