# shellcheck shell=bash
# Runs Windows programs on Linux, with the Khronos loader. Shared by the scripts that do so.

# Debian's Wine has no preloader, so a heap at a random address now and then covers a page that Windows programs need.
[ -n "${ADDRESSES_ARE_FIXED:-}" ] || ADDRESSES_ARE_FIXED=1 exec setarch --addr-no-randomize "$0" "$@"

# shellcheck source=scripts/lib/windows.sh
source "$(dirname "${BASH_SOURCE[0]}")/windows.sh"

HELPERS=$PWD/tests/rig/wine

# once NAME COMMAND...: has the command fill $WINDOWS/NAME, its working folder. Only a failure is shown.
once() {
    local folder=$WINDOWS/$1
    shift
    [ ! -e "$folder/finished" ] || return 0
    say "Making $folder"
    rm -rf "$folder"
    mkdir -p "$folder"
    # In the background, because `set -e` is off on the left of `||`.
    (cd "$folder" && "$@") >"$folder.log" 2>&1 &
    wait $! || { tail -n 40 "$folder.log" >&2 && return 1; }
    touch "$folder/finished"
}

# unpack_source SUITE PACKAGE
unpack_source() {
    from_debian "$1" amd64 source --download-only "$2"
    tar --extract --strip-components=1 --file "$2"_*.orig.tar.*
}

# No registry has the loader for Windows. Debian 13's source brings its headers, and leaves out what is generated.
prepare_loader_source() {
    unpack_source trixie vulkan-loader
    mkdir -p loader/generated
    python3 scripts/generate_source.py vulkan-headers/registry --incremental
    cmake -G Ninja -S vulkan-headers -B headers-build -DVULKAN_HEADERS_ENABLE_{MODULE,TESTS}=OFF
    cmake --install headers-build --prefix "$PWD/headers"
}

# build_loader PROCESSOR
build_loader() {
    local has_assembly=ON
    # MinGW cannot link the 32-bit assembly, which only commands unknown to the loader need.
    [ "$1" != i686 ] || has_assembly=OFF
    cmake -G Ninja -S ../loader-source -B build -DCMAKE_PREFIX_PATH="$WINDOWS/loader-source/headers" \
        -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_SYSTEM_PROCESSOR="$1" -DCMAKE_C_COMPILER="$1-w64-mingw32-gcc" \
        -DCMAKE_RC_COMPILER="$1-w64-mingw32-windres" -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS_RELEASE=-DNDEBUG \
        -DUSE_MASM=OFF -DUSE_GAS="$has_assembly" \
        -DCMAKE_SHARED_LINKER_FLAGS="-static-libgcc -Wl,--enable-stdcall-fixup"
    cmake --build build
    cp build/loader/vulkan-1.dll .
}

# need_loader PROCESSOR
need_loader() {
    need_packages "gcc-mingw-w64-${1/_/-}-win32" cmake ninja-build python3 xz-utils
    once loader-source prepare_loader_source
    once "loader-$1" build_loader "$1"
}

# Both halves of Wine, because installing the 32-bit one would add an architecture to the system.
unpack_wine() {
    local package half
    from_debian bookworm amd64 download wine64 libwine
    from_debian bookworm i386 download wine32 libwine lib{freetype6,png16-16,brotli1,fontconfig1,expat1} zlib1g
    for package in *.deb; do dpkg -x "$package" . && rm "$package"; done
    # As the package's own script would.
    for half in x86_64 i386; do
        cp "/usr/lib/x86_64-linux-gnu/wine/$half-windows/zlib1.dll" "usr/lib/$half-linux-gnu/wine/$half-windows"
    done
}

# Each test copies this prefix's registry, and borrows its C:\windows.
boot_prefix() {
    USER=tester HOME=$PWD WINEDLLOVERRIDES='mscoree,mshtml=' "$WINELOADER" wineboot --init
    # Wine's bridge to the host's drivers.
    "$WINELOADER" reg delete 'HKLM\Software\Khronos\Vulkan\Drivers' /f /reg:64
    "$WINELOADER" reg delete 'HKLM\Software\Khronos\Vulkan\Drivers' /f /reg:32 || true
    "$WINESERVER" --wait
    echo disable >.update-timestamp
}

# need_wine PROCESSOR...: exports Wine's own variables, for a prefix that runs those processors' programs.
need_wine() {
    local processor folder library wine=/usr/lib/wine
    need_packages wine64
    export WINELOADER=$wine/wine64 WINEPREFIX=$WINDOWS/prefix-${*: -1} WINEDEBUG=-all
    if [[ $* = *i686* ]]; then
        need_packages libc6-i386 lib32gcc-s1
        once wine-with-32-bits unpack_wine
        wine=$WINDOWS/wine-with-32-bits$wine
        WINELOADER=$wine/wine
        export LD_LIBRARY_PATH=${wine%/wine}/i386-linux-gnu:${wine%/usr/*}/lib/i386-linux-gnu
    fi
    export WINESERVER=$wine/wineserver64
    unset DISPLAY WAYLAND_DISPLAY
    once "${WINEPREFIX##*/}" boot_prefix
    for processor; do
        need_loader "$processor"
        folder=$WINEPREFIX/drive_c/windows/system32
        [ "$processor" != i686 ] || folder=${folder/%system32/syswow64}
        cp "$WINDOWS/loader-$processor/vulkan-1.dll" "$folder"
        # Every Rust program loads the first, and the loader loads the second.
        for library in bcryptprimitives dxgi; do
            "$processor-w64-mingw32-gcc" -Wall -Werror -shared -static-libgcc -Wl,--kill-at \
                "$HELPERS"/{"$library",ordinary-user}.c -o "$folder/$library.dll"
        done
    done
}

# One set of features throughout, so that everything is compiled once. The command finds the layer beside itself.
FOR_TESTS=(--locked --target-dir "$CARGO_TARGET_DIR/windows" --workspace --no-default-features --features vkpick/cli
    --config profile.dev.debug=false --config profile.dev.strip=true)

# The 64-bit layer, command, rig and core tests.
build_for_tests() {
    need_windows_target x86_64
    cargo build "${FOR_TESTS[@]}" --target x86_64-pc-windows-gnu --lib --bins --examples --test core
    export WINDOWS_BUILD=$CARGO_TARGET_DIR/windows/x86_64-pc-windows-gnu/debug
}
