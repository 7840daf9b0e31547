#!/usr/bin/env bash
# Measures what the layer costs, and prints Markdown tables. Arguments go to bench.py; try --help.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

need_packages build-essential python3 libvulkan1 mesa-vulkan-drivers
need_new_stack
cargo build --locked --release --lib --bins --examples
built=$CARGO_TARGET_DIR/release
cc -O2 -s -shared -fPIC -I "$RIG/new-stack/include" tests/rig/layer.c -o "$built/examples/libempty_layer.so"

# The release that this one is compared with.
need_release 981c23b
cp "$RIG/release-981c23b/target/release/libvkpick.so" "$built/examples/libbaseline.so"
# A file that the linker wrote sits otherwise in the page cache than an installed copy.
cp "$built/libvkpick.so" "$built/examples/libinstalled.so"
python3 scripts/bench.py "$built" "$RIG/new-stack" "$@"
