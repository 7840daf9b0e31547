# shellcheck shell=bash
# Builds for other processors and for an old glibc. Shared by the packaging scripts.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

GLIBC=2.28
VERSION=$(sed -n 's/^package.version = "\(.*\)"/\1/p' Cargo.toml)
export PACKAGES=$CARGO_TARGET_DIR/packages VERSION

has_target() { [ -d "$(rustc --print sysroot)/lib/rustlib/$1" ]; }

# For a Rust without rustup: a sysroot with the standard library's source, for Cargo to build.
build_std_from_source() {
    local sysroot=$RIG/sysroot
    need_conda_packages rust-src "rust-src=$(rustc --version | cut -d' ' -f2)"
    rm -rf "$sysroot"
    mkdir -p "$sysroot/lib/rustlib"
    ln -s "$(rustc --print sysroot)"/lib/rustlib/*-linux-* "$RIG/rust-src/lib/rustlib/src" "$sysroot/lib/rustlib"
    export RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=std,panic_unwind RUSTFLAGS="--sysroot=$sysroot"
}

# cross_build PROCESSOR ARGUMENT...: prints the folder that holds the results.
cross_build() (
    local target=$1-unknown-linux-gnu
    shift
    need_python_packages zig ziglang cargo-zigbuild >&2
    has_target "$target" || rustup target add "$target" >/dev/null 2>&1 || build_std_from_source >&2
    PATH=$RIG/zig/bin:$PATH cargo zigbuild --locked --release --target "$target.$GLIBC" "$@" >&2 || exit
    echo "$CARGO_TARGET_DIR/$target/release"
)
