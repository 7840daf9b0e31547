#!/usr/bin/env bash
# Tries every way of delivery, on x86-64 Debian: the output of package.sh, and `cargo install` of the last commit.
# Nothing is installed on this machine; the checks run in scratch folders and mount namespaces.
# shellcheck source=scripts/lib/cross.sh
source "$(dirname "$0")/../lib/cross.sh"

need_packages libvulkan1 mesa-vulkan-drivers vulkan-tools glslang-tools qemu-user python3-venv
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/sim"
cargo build --locked --release --no-default-features --example sim_driver
simulate_driver "$scratch/sim" tests/fixtures/hybrid-laptop.toml
glslangValidator -V tests/fixtures/small-types.comp -o "$scratch/shader.spv" >/dev/null

# isolated HOME SCRIPT: runs with the simulated laptop, and with the checkout and its build hidden.
isolated() {
    env -i PATH="$PATH" HOME="$1" VK_DRIVER_FILES="$scratch/sim/sim.json" unshare -Urm \
        sh -ec "mount -t tmpfs none '$PWD'; cd /; $2"
}

count_devices() { isolated "$1" "${2:-}vulkaninfo --summary 2>/dev/null | grep -c deviceName"; }

# check_command LABEL PATH: installs for a user, deletes the command, and counts.
check_command() {
    local home=$scratch/home-$RANDOM
    isolated "$home" "'$2' install" >/dev/null
    rm "$2"
    expect_same "$1, devices" 2 "$(count_devices "$home")"
}

dead_links() {
    local page target
    for page in "$1"/*.md "$1"/docs/*.md; do
        while read -r target; do
            [ -e "${page%/*}/$target" ] || echo "$target"
        done < <(grep -oP '\]\((?!https?:)\K[^)#]+' "$page")
    done
}

# check_documents LABEL SHARE: the manual and the notices are there, and the neutral example changes nothing.
check_documents() {
    check_notices "$1" "$2/doc/vkpick" x86_64-unknown-linux-gnu
    expect_same "$1, the manual" "$(cd docs && echo *.md)" "$(cd "$2/doc/vkpick/docs" && echo *)"
    expect_same "$1, dead links" "" "$(dead_links "$2/doc/vkpick")"
    title_of() { zgrep '^\.TH' "$1" | cut -d' ' -f2,3; }
    expect_same "$1, the command's man page" "vkpick 1" "$(title_of "$2/man/man1/vkpick.1.gz")"
    expect_same "$1, the policy's man page" "vkpick-policy 5" "$(title_of "$2/man/man5/vkpick-policy.5.gz")"
    local run="VKPICK_CONFIG='$2/doc/vkpick/examples/neutral.toml' '$2/../bin/vkpick' run -- "
    expect_same "$1, devices under neutral.toml" 4 "$(count_devices "$scratch/home-$RANDOM" "$run")"
}

# Each command runs with no Rust on its PATH.
check_wheel() {
    local wheel=$scratch/vkpick-$VERSION-py3-none-manylinux_2_28_x86_64.whl plain='PATH=/usr/bin:/bin;'
    local home=$scratch/home-pip vkpick=$scratch/venv/bin/vkpick uvx processor oldest
    need_python_packages wheel-tools uv auditwheel
    cp "$PACKAGES/${wheel##*/}" "$RIG"/wheel-tools/bin/uv{,x} "$scratch"
    isolated "$home" "$plain python3 -m venv '$scratch/venv'; '$scratch/venv/bin/pip' install --quiet --no-index '$wheel'"
    check_documents pip "$scratch/venv/share"
    check_notices "pip, metadata" "$scratch"/venv/lib/*/site-packages/vkpick-*.dist-info/licenses x86_64-unknown-linux-gnu
    expect_same "pip, run, devices" 2 "$(count_devices "$home" "$plain '$vkpick' run -- ")"
    isolated "$home" "$plain '$vkpick' install; '$vkpick' doctor" >/dev/null
    rm -r "$scratch/venv"
    expect_same "pip, devices after the environment is gone" 2 "$(count_devices "$home")"
    expect_same "pip, the 32-bit layer" ELF32 "$(readelf -h "$home/.local/share/vkpick/lib32/libvkpick.so" | grep -o ELF32)"

    home=$scratch/home-uv uvx="'$scratch/uvx' --quiet --offline --from '$wheel' vkpick"
    expect_same "uvx, run, devices" 2 "$(count_devices "$home" "$plain $uvx run -- ")"
    isolated "$home" "$plain $uvx install; $uvx doctor" >/dev/null
    rm -r "$home/.cache/uv"
    expect_same "uvx, devices after its cache is gone" 2 "$(count_devices "$home")"

    for processor in x86_64 aarch64; do
        wheel=$(echo "$PACKAGES/vkpick-$VERSION"-*_"$processor.whl")
        # auditwheel names the oldest glibc that will do, which must not be newer than the wheel's own tag.
        oldest=$("$RIG/wheel-tools/bin/auditwheel" show "$wheel" | grep -oP '"manylinux_\K2_\d+' | sed -n '1s/_/./p')
        expect_same "$processor wheel, glibc" "$GLIBC" "$(printf '%s\n' "$oldest" "$GLIBC" | sort -V | tail -n 1)"
    done
    "$RIG/wheel-tools/bin/pip" install --quiet --no-index --no-deps --platform manylinux_2_28_aarch64 --target "$scratch/arm" "$wheel"
    check_notices "aarch64 wheel" "$scratch/arm/share/doc/vkpick" aarch64-unknown-linux-gnu
    expect_same "aarch64 wheel, version" "vkpick $VERSION" "$(qemu-aarch64 -L /usr/aarch64-linux-gnu "$scratch/arm/bin/vkpick" --version)"
}

check_deb() {
    local root=$scratch/deb overlays=""
    local dpkg=(unshare -Ur dpkg --root="$root" --log=/dev/null --force-depends)
    mkdir -p "$root"/var/lib/dpkg/{updates,info}
    "${dpkg[@]}" -i "$PACKAGES/vkpick_${VERSION}_amd64.deb" >/dev/null 2>&1
    for folder in /etc/vulkan /usr/lib; do
        overlays+="mount -t overlay none -o 'lowerdir=$root$folder:$folder' $folder; "
    done
    expect_same ".deb, devices" 2 "$(count_devices "$scratch" "$overlays")"
    check_documents .deb "$root/usr/share"
    "${dpkg[@]}" -r vkpick >/dev/null
    expect_same ".deb, files left after removal" 0 "$(find "$root" -type f -not -path '*/var/lib/dpkg/*' | wc -l)"
}

# Debian's loader, lavapipe and validation layer for another architecture, unpacked in $RIG/ARCHITECTURE.
need_foreign_stack() {
    local root=$RIG/$1 package
    [ ! -e "$root/ready" ] || return 0
    say "Unpacking Debian's $1 Vulkan stack into $root"
    mkdir -p "$root"/apt/{lists,archives}/partial
    local apt=(apt-get -qq -oAPT::Architecture="$1" -oAPT::Architectures="$1" -oDir::State::status=/dev/null
        -oDir::State::Lists="$root/apt/lists" -oDir::Cache="$root/apt" -oDebug::NoLocking=1)
    "${apt[@]}" update
    "${apt[@]}" -y --download-only --no-install-recommends install libvulkan1 mesa-vulkan-drivers vulkan-validationlayers
    for package in "$root"/apt/archives/*.deb; do dpkg -x "$package" "$root"; done
    touch "$root/ready"
}

# simulate_gpu FOLDER MODEL PROCESSOR LIBRARY: a driver with one GPU, named as Mesa names its manifests.
simulate_gpu() {
    cp "$4" "$1/lib$2.$3.so"
    echo "device = [{ model = '$2' }]" >"$1/lib$2.$3.so.toml"
    echo '{"file_format_version": "1.0.0", "ICD": {"library_path": "./lib'"$2.$3"'.so", "api_version": "1.4.341"}}' >"$1/$2.$3.json"
}

# ps_of PATTERN COMMAND...: what matches in `vkpick ps`, while the headless program holds a device.
# It uses the $work and $program of its caller.
ps_of() {
    local job='{"scenario": {"steps": [{"instance": {"api": 1}}, {"device": 1}]}}' pid input
    coproc { "${program[@]}" VK_DRIVER_FILES="$work/sim.json" "${@:2}" "$job"; }
    input=${COPROC[1]}
    pid=$(grep -m1 -oP '"holding":\K\d+' <&"${COPROC[0]}")
    "${program[@]}" "$scratch/i686/usr/bin/vkpick" ps | grep "^$pid " | grep -o "$1"
    exec {input}>&-
    wait
}

# The x86-64 command reads a 32-bit program's record, and says so if that layer is missing.
check_ps_of_32_bits() {
    local gpu='Intel.*(00:00.0)' cause='no 32-bit layer is installed'
    local library=$work/usr/lib/vkpick/lib32/libvkpick.so
    expect_same "i686, ps" "Intel(R) Iris(R) Xe Graphics (ADL GT2) (00:00.0)" "$(ps_of "$gpu" "$@")"
    mv "$library" "$work/set-aside"
    expect_same "i686 without its layer, ps" "$cause" "$(ps_of "$cause" "$@")"
    mv "$work/set-aside" "$library"
}

# check_foreign PROCESSOR ARCHITECTURE TRIPLET LINKER PACKAGE [EMULATOR]: the package's layer under its own loader.
check_foreign() {
    local root=$RIG/$2 work=$scratch/$1 rig
    local libraries=$root/usr/lib/$3
    need_foreign_stack "$2"
    rig=$(cross_build "$1" --no-default-features --package vkpick --examples)/examples
    dpkg -x "$PACKAGES/vkpick_${VERSION}_$5.deb" "$work"
    sed -i "s|/usr/lib|$work&|" "$work"/etc/vulkan/implicit_layer.d/*.json
    simulate_driver "$work" tests/fixtures/hybrid-laptop.toml "$rig/libsim_driver.so"
    sed "s|/usr/lib|$root&|" "$root"/usr/share/vulkan/icd.d/lvp_icd*.json >"$work/lavapipe.json"
    local program=(env -i HOME="$work" XDG_CONFIG_DIRS="$work/etc" XDG_DATA_DIRS="$root/usr/share")
    local linked=("${@:6}" "$root/lib/$3/$4" --library-path "$root/lib/$3:$libraries" "$rig/headless")

    # on DRIVER JOB [VARIABLE=VALUE]
    on() { "${program[@]}" "${@:3}" VK_DRIVER_FILES="$work/$1.json" "${linked[@]}" "$2" 2>&1; }
    list_in() { grep -oP '"'"$1"'":\K\[.*?\]'; }
    local job='{"api": 1, "requests": [{}]}' errors
    expect_same "$1 without the layer, devices" 4 "$(on sim "$job" VKPICK_DISABLE=1 | list_in devices | tr , '\n' | wc -l)"
    : >"$work/libsim.so.log"
    expect_same "$1, devices" '["rtx3060@1","iris@0"]' "$(on sim "$job" | list_in devices)"
    expect_same "$1, features that reach the driver" 9 "$(list_in features <"$work/libsim.so.log" | tr , '\n' | wc -l)"
    expect_same "$1, lavapipe accepts" "enabled shaderInt8" "$(on lavapipe "$job" VKPICK_LOG=info | grep -o 'enabled shaderInt8')"
    if [ "$1" = i686 ]; then
        check_ps_of_32_bits "${linked[@]}"
        (cd "$work" && from_debian bullseye i386 download libvulkan1 && dpkg -x libvulkan1_*.deb old)
        expect_same "i686 on Debian 11's loader, devices" '["rtx3060@1","iris@0"]' \
            "$(on sim '{"api": 1, "query": "layers"}' LD_PRELOAD="$work/old/usr/lib/$3/libvulkan.so.1" VK_ICD_FILENAMES="$work/sim.json" | list_in devices)"
    fi

    # The x86-64 command takes the inventory. An i686 driver has an x86-64 twin beside it. An aarch64 one
    # takes the place of its twin afterwards, as in an update, so that the layer must refresh the inventory.
    local name skipping=("${program[@]}" VK_DRIVER_FILES="$work/icd" VKPICK_ONLY=intel)
    mkdir -p "$work/icd"
    for name in iris rtx3060; do
        simulate_gpu "$work/icd" "$name" x86_64 "$scratch/sim/libsim.so"
        [ "$1" != i686 ] || simulate_gpu "$work/icd" "$name" i686 "$rig/libsim_driver.so"
    done
    "${skipping[@]}" "$scratch/i686/usr/bin/vkpick" list >/dev/null
    mapped() {
        "${skipping[@]}" "$1" LD_DEBUG=files "${linked[@]}" '{"query": "layers"}' 2>&1 |
            grep -oP 'calling init: .*/icd/.*lib\K\w+' | sort -u | paste -sd' '
    }
    if [ "$1" != i686 ]; then
        for name in iris rtx3060; do cp "$rig/libsim_driver.so" "$work/icd/lib$name.x86_64.so"; done
        expect_same "$1, drivers mapped after an update" "iris rtx3060" "$(mapped VKPICK_SKIP_DRIVERS=1)"
    fi
    expect_same "$1, drivers mapped without skip_drivers" "iris rtx3060" "$(mapped VKPICK_SKIP_DRIVERS=0)"
    expect_same "$1, drivers mapped" iris "$(mapped VKPICK_SKIP_DRIVERS=1)"

    # Under the emulator, lavapipe crashes on this shader with no layer too.
    [ $# = 5 ] || return 0
    job='{"api": 1, "requests": [{}], "shader": "'$scratch/shader.spv'", "layers": ["VK_LAYER_KHRONOS_validation"]}'
    errors=$(on lavapipe "$job" VKPICK_DISABLE=1 | grep -c 'Validation Error')
    expect_same "$1, validation errors, from $errors" 0 "$(on lavapipe "$job" | grep -c 'Validation Error')"
    expect_same "$1, int8 sums" '[101,127,-128,0]' "$(on lavapipe "$job" | list_in int8)"
}

say "Packages"
expect_same "no layer, devices" 4 "$(count_devices "$scratch")"
check_deb
tar -C "$scratch" -xzf "$PACKAGES/vkpick-$VERSION-x86_64.tar.gz"
check_documents tarball "$scratch/vkpick-$VERSION-x86_64/share"
check_command tarball "$scratch/vkpick-$VERSION-x86_64/bin/vkpick"
check_wheel
check_foreign i686 i386 i386-linux-gnu ld-linux.so.2 amd64
check_foreign aarch64 arm64 aarch64-linux-gnu ld-linux-aarch64.so.1 arm64 qemu-aarch64

say "cargo install"
install_with_cargo() { env -u CARGO_TARGET_DIR cargo install --quiet --locked --force --root "$scratch/cargo" "$@"; }
install_with_cargo --git "file://$PWD"
check_command "cargo install --git" "$scratch/cargo/bin/vkpick"
cargo package --package vkpick --quiet --locked --no-verify --allow-dirty
tar -C "$scratch" -xzf "$CARGO_TARGET_DIR/package/vkpick-$VERSION.crate"
install_with_cargo --path "$scratch/vkpick-$VERSION"
rm -rf "${scratch:?}/vkpick-$VERSION"
check_command "cargo package" "$scratch/cargo/bin/vkpick"

say "Without embedding"
cargo build --quiet --locked --release --no-default-features --features cli
install -D "$CARGO_TARGET_DIR/release/vkpick" "$scratch/plain/bin/vkpick"
install -D "$CARGO_TARGET_DIR/release/libvkpick.so" "$scratch/plain/lib/vkpick/libvkpick.so"
expect_same "no embedding, run, devices" 2 "$(count_devices "$scratch/home-plain" "'$scratch/plain/bin/vkpick' run -- ")"
check_command "no embedding, install" "$scratch/plain/bin/vkpick"
