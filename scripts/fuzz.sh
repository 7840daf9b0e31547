#!/usr/bin/env bash
# Usage: scripts/fuzz.sh selector|variable|chain|record [SECONDS]
# Runs one fuzz target under libFuzzer and AddressSanitizer.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

name=${1:?name a target: selector, variable, chain or record}
target=$(rustc --print host-tuple)
need_packages build-essential
mkdir -p "fuzz/corpus/$name" fuzz/artifacts
RUSTC_BOOTSTRAP=1 RUSTFLAGS="--cfg fuzzing -Zsanitizer=address -Cdebug-assertions -Cpasses=sancov-module \
    -Cllvm-args=-sanitizer-coverage-level=4 -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
    -Cllvm-args=-sanitizer-coverage-pc-table -Cllvm-args=-sanitizer-coverage-trace-compares" \
    cargo run --release --manifest-path fuzz/Cargo.toml --target-dir fuzz/target --target "$target" --example "$name" -- \
    -dict=fuzz/policy.dict -artifact_prefix=fuzz/artifacts/ -max_total_time="${2:-600}" "fuzz/corpus/$name"
