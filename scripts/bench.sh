#!/usr/bin/env bash
# Measures what the layer costs, and prints Markdown tables. Arguments go to bench.py; try --help.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

need_packages build-essential python3 libvulkan1 mesa-vulkan-drivers
need_new_stack
cargo build --locked --release --bins --examples
built=$CARGO_TARGET_DIR/release
cc -O2 -s -shared -fPIC -I "$RIG/new-stack/include" tests/rig/layer.c -o "$built/examples/libempty_layer.so"
python3 scripts/bench.py "$built" "$RIG/new-stack" "$@"
