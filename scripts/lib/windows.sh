# shellcheck shell=bash
# Builds for Windows on Linux. Shared by the scripts that do so.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

WINDOWS=$RIG/windows

# A compiler with a sysroot of its own, which holds the standard library's source.
make_sysroot() {
    local real
    real=$(rustc --print sysroot)
    need_conda_packages rust-src "rust-src=$(rustc --version | cut -d' ' -f2)"
    mkdir -p "$WINDOWS/sysroot/lib/rustlib"
    ln -sf "$real"/lib/rustlib/*-linux-* "$RIG/rust-src/lib/rustlib/src" "$WINDOWS/sysroot/lib/rustlib"
    printf '#!/bin/sh\nexec "%s" --sysroot "%s" "$@"\n' "$real/bin/rustc" "$WINDOWS/sysroot" >"$WINDOWS/rustc"
    chmod +x "$WINDOWS/rustc"
}

# build_std TARGET: once, so that later builds are ordinary ones.
build_std() (
    local lib=$WINDOWS/sysroot/lib/rustlib/$1/lib scratch object
    say "Building Rust's standard library for $1"
    make_sysroot
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    cd "$scratch" || exit
    printf '[package]\nname = "nothing"\nedition = "2024"\n[lib]\npath = "lib.rs"\n' >Cargo.toml
    : >lib.rs
    export RUSTC_BOOTSTRAP=1
    RUSTC=$WINDOWS/rustc RUSTFLAGS=-Cembed-bitcode=yes cargo build --quiet --release --target-dir . --target "$1" -Zbuild-std=std,panic_unwind,test
    mkdir -p "$lib"
    find "$1/release/deps" -name 'lib*' ! -name 'libnothing*' -exec cp -t "$lib" {} +
    for object in rsbegin rsend; do
        "$WINDOWS/rustc" --target "$1" -O --emit=obj -o "$lib/$object.o" "$RIG/rust-src/lib/rustlib/src/rust/library/rtstartup/$object.rs"
    done
)

# need_windows_target PROCESSOR: afterwards, `cargo build --target PROCESSOR-pc-windows-gnu` works.
need_windows_target() {
    local target=$1-pc-windows-gnu
    need_packages "gcc-mingw-w64-${1/_/-}-win32"
    [ ! -d "$(rustc --print sysroot)/lib/rustlib/$target" ] || return 0
    if [ ! -e "$WINDOWS/sysroot/lib/rustlib/$target/lib/rsend.o" ]; then
        ! rustup target add "$target" >/dev/null 2>&1 || return 0
        build_std "$target"
    fi
    export RUSTC=$WINDOWS/rustc
}
