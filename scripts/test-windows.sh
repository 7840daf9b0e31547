#!/usr/bin/env bash
# Builds for Windows, and runs the tests under Wine. Arguments go to the end-to-end tests.
# shellcheck source=scripts/lib/wine.sh
source "$(dirname "$0")/lib/wine.sh"

# The shared tests that cannot run here.
LINUX_ONLY=(
    # They start a C compiler or Python.
    sizes_and_offsets_agree_with_the_c_compiler
    the_table_is_what_the_generator_prints
    # They need the validation layer, or the tests' own.
    our_messenger_prints_what_lower_layers_say
    run_adds_optional_layers
    without_a_mask_its_hooks_are_not_in_the_chain
    # They are about /sys, XDG's folders or Linux's process numbers.
    every_program_gets_the_card_with_the_screen_first
    a_regular_file_on_descriptor_2
    the_card_with_a_screen_breaks_a_tie
    the_working_directory_is_never_read
    the_log_records_each_device_in_a_file_of_its_process
)
skips=("${LINUX_ONLY[@]/#/--skip=}")

need_new_stack
need_wine x86_64
build_for_tests

CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=$WINELOADER WINEDLLOVERRIDES=wineboot.exe=d \
    cargo test "${FOR_TESTS[@]}" --target x86_64-pc-windows-gnu --test core -- "${skips[@]}"
cargo test --locked --test wine -- "${skips[@]}" "$@"
