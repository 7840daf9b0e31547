#!/usr/bin/env bash
# Builds a .deb, a tarball and a wheel in target/packages for each processor named: x86_64, aarch64, or by default both.
# `windows` gives a zip for x86_64, with the 32-bit layer.
# shellcheck source=scripts/lib/cross.sh
source "$(dirname "$0")/lib/cross.sh"
# shellcheck source=scripts/lib/windows.sh
source scripts/lib/windows.sh

declare -A DEBIAN_NAMES=([x86_64]=amd64 [aarch64]=arm64)
declare -A COMPLETIONS=(
    [bash]=bash-completion/completions/vkpick
    [zsh]=zsh/vendor-completions/_vkpick
    [fish]=fish/vendor_completions.d/vkpick.fish
)
umask 022
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

put() { install -D -m 644 /dev/stdin "$1"; }

need_cargo_about() {
    [ -e "$RIG/cargo-about/bin/cargo-about" ] ||
        cargo install --quiet --locked --debug --features cli --root "$RIG/cargo-about" cargo-about@0.9.3
}

# put_licences DIRECTORY TARGET: our own, and the notices of all that is linked for that target.
put_licences() {
    install -D -m 644 -t "$1" LICENSE-* "$(rustc --print sysroot)/share/doc/rust/COPYRIGHT-library.html"
    sed -n 's/^allow =/accepted =/p' manifest/deny.toml >"$scratch/about.toml"
    echo 'ignore-dev-dependencies = true' >>"$scratch/about.toml"
    "$RIG/cargo-about/bin/cargo-about" generate --locked --fail --config "$scratch/about.toml" --target "$2" \
        --output-file "$1/THIRD-PARTY-NOTICES.txt" manifest/notices.hbs
}

# put_documents DIRECTORY: the manual. The pages in docs/internals are for those who have the source.
put_documents() {
    install -D -m 644 -t "$1" README.md CHANGELOG.md manifest/policy.toml
    install -D -m 644 -t "$1/docs" docs/*.md
    # No link may lead to what is left out.
    sed -E -i "$1"/*.md "$1"/docs/*.md -e 's|\]\(\.\./manifest/policy\.toml\)|](../policy.toml)|g' \
        -e 's|\[([^]]+)\]\((docs/)?(internals/[^)]+)\)|\1 (in the source: docs/\3)|g'
}

check_glibc() {
    local file newest
    for file; do
        newest=$(readelf -V "$file" | grep -oP 'GLIBC_\K[0-9.]+' | sort -V | tail -n 1)
        say "${file#"$scratch"/} needs glibc $newest"
        printf '%s\n' "$newest" "$GLIBC" | sort -V -C
    done
}

# package_wheel PROCESSOR PREFIX: the tarball's command and documents. The command carries the layers.
package_wheel() {
    local stem=$scratch/wheel-$1/vkpick-$VERSION
    need_python_packages wheel wheel
    install -D -t "$stem.data/scripts" "$2/bin/vkpick"
    mkdir "$stem.data/data"
    cp -r "$2/share" "$stem.data/data"
    install -D -m 644 -t "$stem.dist-info/licenses" "$2"/share/doc/vkpick/{LICENSE-*,THIRD-PARTY-*,COPYRIGHT-*}
    sed "s/@VERSION@/$VERSION/" manifest/wheel-metadata | cat - "$2/share/doc/vkpick/README.md" >"$stem.dist-info/METADATA"
    printf '%s\n' 'Wheel-Version: 1.0' 'Generator: package.sh' 'Root-Is-Purelib: false' \
        "Tag: py3-none-manylinux_${GLIBC/./_}_$1" >"$stem.dist-info/WHEEL"
    "$RIG/wheel/bin/wheel" pack --dest-dir "$PACKAGES" "$scratch/wheel-$1"
}

package() {
    local processor=$1 architecture=${DEBIAN_NAMES[$1]:?is no processor that we package for}
    local root=$scratch/$processor name=vkpick-$VERSION-$processor built vkpick=() shell
    local documents=$root/usr/share/doc/vkpick
    if [ "$processor" = x86_64 ]; then
        built=$(cross_build i686 --package vkpick-layer)
        built=$(VKPICK_BUILD_LAYER32=$built/libvkpick.so cross_build x86_64 --package vkpick)
    else
        built=$(cross_build "$processor" --package vkpick)
    fi
    if [ "$processor" != "$(uname -m)" ]; then
        need_packages qemu-user "libc6-$architecture-cross"
        vkpick=("qemu-$processor" -L "/usr/$processor-linux-gnu")
    fi
    vkpick+=("$built/vkpick")

    install -D "$built/vkpick" "$root/usr/bin/vkpick"
    "${vkpick[@]}" install --system --libdir /usr/lib/vkpick --destdir "$root" >/dev/null
    "${vkpick[@]}" man | gzip -9n | put "$root/usr/share/man/man1/vkpick.1.gz"
    "${vkpick[@]}" man policy | gzip -9n | put "$root/usr/share/man/man5/vkpick-policy.5.gz"
    for shell in "${!COMPLETIONS[@]}"; do
        "${vkpick[@]}" completions "$shell" | put "$root/usr/share/${COMPLETIONS[$shell]}"
    done
    put_documents "$documents"
    install -D -m 644 -t "$documents/examples" manifest/neutral.toml
    put_licences "$documents" "$processor-unknown-linux-gnu"
    # Debian's tools look for this name, and its small images keep no other document.
    cat "$documents"/{LICENSE-*,THIRD-PARTY-NOTICES.txt} >"$documents/copyright"
    shopt -s globstar
    check_glibc "$root/usr/bin/vkpick" "$root"/usr/lib/vkpick/**/*.so

    tar -C "$root" --owner=0 --group=0 --sort=name --transform "s/^usr/$name/" -czf "$PACKAGES/$name.tar.gz" usr
    package_wheel "$processor" "$root/usr"
    # The manifests are not conffiles: they must go when the library does.
    sed "s/@VERSION@/$VERSION/; s/@ARCHITECTURE@/$architecture/; s/@SIZE@/$(du -sk "$root" | cut -f1)/" \
        manifest/debian-control | put "$root/DEBIAN/control"
    dpkg-deb --root-owner-group -Zxz --build "$root" "$PACKAGES/vkpick_${VERSION}_$architecture.deb"
}

package_windows() (
    local name=vkpick-$VERSION-windows
    need_packages zip
    need_windows_target i686
    cargo build --locked --release --target i686-pc-windows-gnu --package vkpick-layer
    need_windows_target x86_64
    VKPICK_BUILD_LAYER32=$CARGO_TARGET_DIR/i686-pc-windows-gnu/release/vkpick.dll \
        cargo build --locked --release --target x86_64-pc-windows-gnu --package vkpick
    install -D -t "$scratch/$name" "$CARGO_TARGET_DIR/x86_64-pc-windows-gnu/release/vkpick.exe"
    put_documents "$scratch/$name"
    put_licences "$scratch/$name" x86_64-pc-windows-gnu
    rm -f "$PACKAGES/$name.zip"
    cd "$scratch"
    zip --quiet -9 -X --recurse-paths "$PACKAGES/$name.zip" "$name"
)

need_packages build-essential
need_cargo_about
mkdir -p "$PACKAGES"
[ $# -gt 0 ] || set -- x86_64 aarch64
for kind; do
    if [ "$kind" = windows ]; then package_windows; else package "$kind"; fi
done
ls -l "$PACKAGES"
