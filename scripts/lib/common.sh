# shellcheck shell=bash
# Shared by the other scripts, which run from the top of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

# Everything that is downloaded goes here. The tests look here too.
RIG=$PWD/target/rig
# Where Cargo puts what it builds.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}

say() { printf '\n== %s\n' "$*" >&2; }

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

refresh_package_lists() {
    [ -n "${lists_are_fresh:-}" ] || as_root apt-get update -qq || true
    lists_are_fresh=1
}

need_packages() {
    local package missing=()
    for package; do
        dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    say "Installing missing system packages: ${missing[*]}"
    refresh_package_lists
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

debian_mirror() {
    local mirror
    # shellcheck disable=SC2016 # apt fills it in
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    echo "${mirror:?apt knows no Debian mirror}"
}

# from_debian SUITE[,SUITE] ARCHITECTURE ARGUMENT...: apt-get with lists of its own, so the system's stay as they are.
from_debian() {
    local lists=$RIG/apt/$1-$2 kind=deb apt suite
    [ "$3" != source ] || kind=deb-src
    lists+=-$kind
    mkdir -p "$lists/partial"
    for suite in ${1//,/ }; do
        echo "$kind [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(debian_mirror) $suite main"
    done >"$lists.list"
    apt=(apt-get -qq -o "Dir::Etc::SourceList=$lists.list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$lists"
        -o Dir::State::status=/dev/null -o "Dir::Cache=$lists.cache" -o "APT::Architecture=$2" -o "APT::Architectures=$2")
    mkdir -p "$lists.cache"
    "${apt[@]}" update
    "${apt[@]}" "${@:3}"
}

# need_python_packages NAME PACKAGE...: a virtual environment in $RIG/NAME.
need_python_packages() {
    local venv=$RIG/$1
    shift
    [ "$(cat "$venv/requested" 2>/dev/null)" != "$*" ] || return 0
    need_packages python3-venv
    say "Installing Python packages into $venv: $*"
    python3 -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet "$@"
    echo "$*" >"$venv/requested"
}

# need_conda_packages NAME PACKAGE...: packages from conda-forge in $RIG/NAME.
need_conda_packages() {
    local prefix=$RIG/$1
    shift
    [ "$(cat "$prefix/requested" 2>/dev/null)" != "$*" ] || return 0
    say "Installing conda-forge packages into $prefix: $*"
    rm -rf "$prefix"
    if command -v micromamba >/dev/null; then
        micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@"
    else
        need_python_packages rattler py-rattler
        "$RIG/rattler/bin/python" scripts/lib/install-conda-packages.py "$prefix" "$@"
    fi
    echo "$*" >"$prefix/requested"
}

# The second Vulkan stack, and the registry that src/core/registry/table.rs is generated from.
need_new_stack() {
    need_conda_packages new-stack {libvulkan-loader,libvulkan-headers,vulkan-validation-layers,vulkan-tools}=1.4.341 mesa-lavapipe=26
}

# The loaders that the tests use beside the two stacks' own, each as $RIG/loaders/VERSION/libvulkan.so.1.
need_loaders() {
    local debian=$RIG/loaders/1.2.162 version
    if [ ! -e "$debian/libvulkan.so.1" ]; then
        say "Unpacking Debian 11's loader into $debian"
        refresh_package_lists
        mkdir -p "$debian"
        (cd "$debian" && from_debian bullseye "$(dpkg --print-architecture)" download libvulkan1 && dpkg -x libvulkan1_*.deb .)
        ln -sr "$debian"/usr/lib/*/libvulkan.so.1 "$debian"
    fi
    for version in 1.3.250 1.4.357; do
        need_conda_packages "loaders/$version" "libvulkan-loader=$version"
        ln -sf lib/libvulkan.so.1 "$RIG/loaders/$version"
    done
}

# Debian 13's newest Mesa, with its drm-shim and all that it needs, unpacked in $RIG/new-mesa.
need_new_mesa() {
    local folder=$RIG/new-mesa package
    [ ! -d "$folder" ] || return 0
    say "Unpacking Debian 13's Mesa into $folder"
    refresh_package_lists
    mkdir -p "$folder.partial/packages/partial"
    from_debian trixie,trixie-backports "$(dpkg --print-architecture)" install --yes --download-only --no-install-recommends \
        -o "Dir::Cache::Archives=$folder.partial/packages" -o APT::Sandbox::User=root -t trixie-backports mesa-vulkan-drivers mesa-drm-shim
    for package in "$folder.partial"/packages/*.deb; do
        dpkg -x "$package" "$folder.partial"
    done
    rm -r "$folder.partial/packages"
    mv "$folder.partial" "$folder"
}

# llama.cpp in $RIG/llama/bin, and a small model that writes sane text in $LLAMA_MODEL.
need_llama() {
    # Despite its name, this build has the Vulkan backend.
    need_conda_packages llama 'llama.cpp=9222=cpu*'
    LLAMA_MODEL=$RIG/SmolLM2-135M-Instruct.gguf
    [ ! -e "$LLAMA_MODEL" ] || return 0
    need_python_packages gguf gguf huggingface_hub
    say "Converting a model into $LLAMA_MODEL"
    "$RIG/gguf/bin/python" scripts/lib/convert-model.py HuggingFaceTB/SmolLM2-135M-Instruct "$LLAMA_MODEL.partial"
    mv "$LLAMA_MODEL.partial" "$LLAMA_MODEL"
}

# simulate_driver FOLDER FIXTURE: writes FOLDER/sim.json, a driver that serves the fixture's devices.
simulate_driver() {
    cp "${3:-$CARGO_TARGET_DIR/release/examples/libsim_driver.so}" "$1/libsim.so"
    cp "$2" "$1/libsim.so.toml"
    echo '{"file_format_version": "1.0.0", "ICD": {"library_path": "./libsim.so", "api_version": "1.4.341"}}' >"$1/sim.json"
}

# need_release COMMIT: an earlier release, built in $RIG/release-COMMIT.
need_release() {
    local folder=$RIG/release-$1
    [ ! -e "$folder/target/release/vkpick" ] || return 0
    mkdir -p "$folder"
    git archive "$1" | tar -x -C "$folder"
    # The first release had no workspace, so Cargo would take it for a part of this one.
    grep -q '^\[workspace\]' "$folder/Cargo.toml" || echo '[workspace]' >>"$folder/Cargo.toml"
    (cd "$folder" && CARGO_TARGET_DIR=target cargo build --locked --release)
}

# expect_same LABEL WANTED FOUND
expect_same() {
    echo "$1: $3"
    [ "$2" = "$3" ] || { echo "expected $2" >&2 && exit 1; }
}

# check_notices LABEL DIRECTORY TARGET: a package has the licences, and a notice for each crate that is linked into it.
check_notices() {
    local crates
    ls "$2"/{LICENSE-MIT,LICENSE-APACHE,COPYRIGHT-library.html} >/dev/null
    crates=$(cargo tree --locked --edges normal,no-proc-macro --target "$3" --prefix none |
        awk 'NF && !/^vkpick/ { print "  " $1, substr($2, 2) }' | sort -u)
    expect_same "$1, crates with a notice" "$(wc -l <<<"$crates")" "$(grep -cxFf "$2/THIRD-PARTY-NOTICES.txt" <<<"$crates")"
}
