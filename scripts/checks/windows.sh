#!/usr/bin/env bash
# Tries the zip for Windows under Wine: on 64-bit and 32-bit programs, and on vulkaninfo with lavapipe. Slow.
# shellcheck source=scripts/lib/wine.sh
source "$(dirname "$0")/../lib/wine.sh"

build_vulkaninfo() {
    unpack_source bookworm vulkan-tools
    # The headers of the same release, without the rest of Linux's.
    from_debian bookworm amd64 download libvulkan-dev
    dpkg -x libvulkan-dev_*.deb headers
    x86_64-w64-mingw32-gcc -c "$HELPERS/old-runtime.c"
    x86_64-w64-mingw32-g++ -Iheaders/usr/include -Ivulkaninfo{,/generated} -DVK_{USE_PLATFORM_WIN32_KHR,NO_PROTOTYPES,ENABLE_BETA_EXTENSIONS} \
        vulkaninfo/vulkaninfo.cpp old-runtime.o -static -lgdi32 -o vulkaninfo.exe
}

need_packages g++-mingw-w64-x86-64-win32 libvulkan1 mesa-vulkan-drivers unzip xvfb xauth
once vulkaninfo build_vulkaninfo
build_for_tests
need_windows_target i686
cargo build --locked --target i686-pc-windows-gnu --target-dir "$CARGO_TARGET_DIR/windows" --no-default-features --examples

scripts/package.sh windows
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
name=vkpick-$(sed -n 's/^package.version = "\(.*\)"/\1/p' Cargo.toml)-windows
unzip -q "$CARGO_TARGET_DIR/packages/$name.zip" -d "$scratch"
ls "$scratch/$name"/{README.md,CHANGELOG.md,docs/install.md} >/dev/null
check_notices zip "$scratch/$name" x86_64-pc-windows-gnu
export WINDOWS_COMMAND=$scratch/$name/vkpick.exe

say "64-bit programs"
need_wine x86_64
cargo test --locked --test wine -- delivery::
xvfb-run --auto-servernum cargo test --locked --test wine -- --ignored real::

say "32-bit programs"
need_wine x86_64 i686
WINDOWS_BUILD_32=$CARGO_TARGET_DIR/windows/i686-pc-windows-gnu/debug cargo test --locked --test wine -- delivery::
