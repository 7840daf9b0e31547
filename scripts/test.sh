#!/usr/bin/env bash
# Installs what the tests need, and runs them all. Arguments go to `cargo test`.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

# unpack PACKAGE: a package, and those of its libraries that are missing, in $RIG/PACKAGE.
# Installing it would put an implicit layer, or half a browser, on the machine.
unpack() {
    local folder=$RIG/$1 package
    [ ! -d "$folder" ] || return 0
    say "Unpacking $1 into $folder"
    refresh_package_lists
    rm -rf "$folder.partial"
    mkdir -p "$folder.partial"
    # shellcheck disable=SC2046 # one word for each package
    if ! (cd "$folder.partial" && apt-get download -qq "$1" $(apt-get install -s --no-install-recommends "$1" | awk '/^Inst lib/ { print $2 }') 2>/dev/null); then
        say "This distribution has no $1, so the tests that need it will say that they cannot run"
        return 0
    fi
    for package in "$folder.partial"/*.deb; do
        dpkg -x "$package" "$folder.partial"
        rm "$package"
    done
    mv "$folder.partial" "$folder"
}

need_packages build-essential git python3 libvulkan1 mesa-vulkan-drivers vulkan-tools vulkan-validationlayers \
    glslang-tools jq valgrind strace openmpi-bin xvfb xauth ffmpeg mpv mesa-utils libgl1-mesa-dri libdrm-dev
need_new_stack
need_loaders
need_new_mesa
need_conda_packages gtk gtk4
need_python_packages wgpu wgpu
unpack chromium-common
unpack mangohud
unpack vkbasalt
unpack gfxreconstruct
unpack librenderdoc

cargo test --locked "$@"
