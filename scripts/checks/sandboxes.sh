#!/usr/bin/env bash
# The policy and `vkpick ps` with a real `flatpak run`, and with an imitation of Steam's container. The GPUs are simulated.
# BUILT names a folder that already holds vkpick, examples/headless and examples/libsim_driver.so.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"

need_packages build-essential libvulkan1 mesa-vulkan-drivers flatpak bubblewrap jq
[ -n "${BUILT:-}" ] || cargo build --locked --release --bins --examples
BUILT=$(realpath "${BUILT:-$CARGO_TARGET_DIR/release}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

app=org.example.Headless platform=org.example.Platform
libraries=/usr/lib/$(cc -print-multiarch)
mesa_manifest=/usr/share/vulkan/implicit_layer.d/VkLayer_MESA_device_select.json
mesa_library=$libraries/libVkLayer_MESA_device_select.so
runtime=$scratch/runtime/usr graphics=$scratch/graphics/files

# Mesa's layer moves a GPU ahead of a software device, so this order survives only if ours is nearer the program.
policy='prefer = ["llvmpipe", "amd", "intel"]
avoid = []'
ours='llvmpipe rx7900@2 iris@0 rtx4090@1'
mesas='rx7900@2 llvmpipe iris@0 rtx4090@1'

# as_user [NAME=VALUE...] COMMAND...: with a scratch home, and away from the machine's Flatpaks and buses.
as_user() {
    env -i PATH="$PATH" HOME="$home" XDG_RUNTIME_DIR="$scratch/run" VK_DRIVER_FILES="$graphics/vulkan/icd.d" \
        FLATPAK_SYSTEM_DIR="$scratch/system" FLATPAK_CONFIG_DIR="$scratch/system" \
        DBUS_SYSTEM_BUS_ADDRESS="unix:path=$scratch/no-bus" DBUS_SESSION_BUS_ADDRESS="unix:path=$scratch/no-bus" "$@"
}

make_home() {
    home=$scratch/$1
    mkdir -p "$home/.config/vkpick"
    echo "$policy" >"$home/.config/vkpick/policy.toml"
}

# add_driver LIBRARY DEVICE: a simulated one, under a real one's file name.
add_driver() {
    local folder=$graphics/vulkan/icd.d
    # Flatpak would store equal files as one, which a program loads only once.
    cat "$BUILT/examples/libsim_driver.so" - <<<"$1" >"$folder/$1"
    echo "device = [$2]" >"$folder/$1.toml"
    jq -n --arg library "./$1" '{file_format_version: "1.0.0", ICD: {library_path: $library, api_version: "1.4.341"}}' >"$folder/${1%%.*}.json"
}

# A /usr with the loader and the libraries that the rest needs, and apart from it the driver and Mesa's layer.
make_runtime() {
    local library loader=$libraries/libvulkan.so.1
    mkdir -p "$runtime/etc" "$graphics"/{lib,vulkan/{icd.d,implicit_layer.d}}
    mkdir -m 700 "$scratch/run"
    for library in "$loader" $(ldd "$loader" "$mesa_library" "$BUILT"/{vkpick,examples/headless} | grep -oP '\s\K/\S+' | sort -u); do
        install -D "$library" "$runtime${library#/usr}"
    done
    cp "$mesa_library" "$graphics/lib"
    cp "$mesa_manifest" "$graphics/vulkan/implicit_layer.d"
    add_driver libvulkan_intel.so '{ model = "iris", bus = 0 }'
    add_driver libGLX_nvidia.so.0 '{ model = "rtx4090", bus = 1 }'
    add_driver libvulkan_radeon.so '{ model = "rx7900", bus = 2 }'
    add_driver libvulkan_lvp.so '{ model = "llvmpipe" }'
}

# The freedesktop runtime's loader is built to search its GL extension right after /etc. Debian's gets there by a link.
install_flatpaks() {
    local arch
    arch=$(flatpak --default-arch)
    mkdir -p "$scratch/runtime/files" "$runtime/lib/GL" "$scratch/app/files/bin"
    ln -s /usr/lib/GL/vulkan "$runtime/etc/vulkan"
    cp "$BUILT/examples/headless" "$scratch/app/files/bin"
    cat >"$scratch/runtime/metadata" <<METADATA
[Runtime]
name=$platform

[Extension $platform.GL]
directory=lib/GL
subdirectories=true
add-ld-path=lib
merge-dirs=vulkan/icd.d;vulkan/implicit_layer.d
METADATA
    printf '%s\n' '[Runtime]' "name=$platform.GL.default" >"$scratch/graphics/metadata"
    printf '%s\n' '[Application]' "name=$app" "runtime=$platform/$arch/master" command=headless >"$scratch/app/metadata"
    mkdir "$scratch/app/export"
    as_user flatpak build-export --runtime "$scratch/repo" "$scratch/runtime"
    as_user flatpak build-export --runtime --files=files "$scratch/repo" "$scratch/graphics"
    as_user flatpak build-export "$scratch/repo" "$scratch/app"
    as_user flatpak remote-add --user --no-gpg-verify local "$scratch/repo"
    as_user flatpak install --user --noninteractive local $platform $app
}

# The same program under another ID.
install_later_flatpak() {
    sed -i "s/^name=.*/name=$1/" "$scratch/app/metadata"
    as_user flatpak build-export "$scratch/repo" "$scratch/app"
    as_user flatpak install --user --noninteractive local "$1"
}

in_flatpak() { as_user env -u VK_DRIVER_FILES VK_LOADER_DEBUG=layer flatpak run $app "$@"; }

# The drivers that a program loads in it. The machine's own GPUs are hidden, since no driver gives them.
drivers_in_flatpak() {
    as_user env -u VK_DRIVER_FILES bwrap --dev-bind / / --tmpfs /sys/bus/pci flatpak run --env=LD_DEBUG=files $app '{"query": "layers"}' 2>&1 |
        sed -nE 's/.*calling init: .*\/(lib(GLX|vulkan)_[a-z]+).*/\1/p' | LC_ALL=C sort -u | xargs
}

# import_layers MANIFEST...: as pressure-vessel does, but with the first nearest the program.
import_layers() {
    local folder=$scratch/overrides/share/vulkan/implicit_layer.d number name
    mkdir -p "$folder"
    for ((number = 0; number < $#; number++)); do
        touch "$folder/$number.json"
    done
    # The loader takes a folder in the file system's order, whatever the names are.
    while read -r name; do
        cp "$1" "$name"
        shift
    done < <(find "$folder" -type f)
}

in_steam() {
    as_user bwrap --unshare-pid --die-with-parent --proc /proc --dev /dev --ro-bind /sys /sys \
        --ro-bind "$runtime" /usr --symlink usr/lib /lib --symlink usr/lib64 /lib64 --dir /etc \
        --ro-bind "$scratch/etc" /run/host/etc --ro-bind /usr /run/host/usr \
        --bind "$home" "$home" --tmpfs "$home/.local/share/vulkan/implicit_layer.d" \
        --ro-bind "$scratch/overrides" /overrides --ro-bind "$graphics" "$graphics" --ro-bind "$BUILT/examples/headless" /game \
        --setenv XDG_DATA_DIRS /overrides/share:/usr/local/share:/usr/share --setenv LD_LIBRARY_PATH "$graphics/lib" \
        --setenv VK_IMPLICIT_LAYER_PATH /overrides/share/vulkan/implicit_layer.d \
        --setenv container pressure-vessel --setenv VK_LOADER_DEBUG layer /game "$@"
}

# look SANDBOX: the layers from the program down, the devices, and whether our layer warned of Mesa's.
look() {
    local errors layers devices warning=
    # Through a pipe, since a regular file does not get the warning.
    errors=$("$1" 2>&1 >"$scratch/output") || echo "status $?"
    echo "$errors" >"$scratch/errors"
    layers=$(sed -nE 's/.*Insert instance layer "?VK_LAYER_([A-Z]+).*/\1/p' "$scratch/errors" | tac | xargs)
    devices=$(sed -n 's/^REPORT //p' "$scratch/output" | jq -r '.devices | join(" ")')
    ! grep -q "Mesa's device-select layer is nearer the program" "$scratch/errors" || warning=', with a warning'
    echo "$layers: $devices$warning"
}

# seen_by_ps SANDBOX: from outside, the GPU that the program has used or else why none is known, and any wrong PID.
seen_by_ps() {
    local input sandbox entry
    coproc "$1" '{"scenario": {"steps": [{"instance": {"api": 3}}, {"device": 0}]}}' 2>"$scratch/errors"
    input=${COPROC[1]} sandbox=$COPROC_PID
    read -r <&"${COPROC[0]}"
    entry=$(as_user "$BUILT/vkpick" ps --json | jq '.processes[] | select(.exe == "/app/bin/headless" or .exe == "/game")')
    jq -r 'if .layer then .devices[] | select(.used) | "\(.name) at \(.pci)" else .remarks[0] end' <<<"$entry"
    grep -q steps "/proc/$(jq .pid <<<"$entry")/cmdline" || echo 'with a wrong PID'
    echo >&"$input"
    wait "$sandbox"
}

# expect CASE WANTED GOT
expect() {
    printf '%-38s %s\n' "$1" "$3"
    [ "$2" != "$3" ] || return 0
    grep -vE '^(LAYER|INFO|DEBUG)' "$scratch/errors" | tail -n 20 >&2 || true
    echo "FAILED: wanted $2" >&2
    failures=$((failures + 1))
}

overrides() { as_user flatpak override --user --show $app | xargs; }

check_flatpak() {
    local untouched own_overrides
    say "$(flatpak --version)"
    make_home flatpak-user
    install_flatpaks >/dev/null
    as_user flatpak override --user --filesystem=xdg-music:ro --env=KEPT=1 $app
    own_overrides=$(overrides)
    untouched='MESA: rtx4090@1 rx7900@2 iris@0 llvmpipe'
    expect 'before the install' "$untouched" "$(look in_flatpak)"
    expect 'ps, before the install' \
        "not under vkpick: probably because the Flatpak sandbox of $app lacks the layer; run \`vkpick install --flatpak $app\`" \
        "$(seen_by_ps in_flatpak)"

    as_user "$BUILT/vkpick" install --flatpak $app >/dev/null
    expect 'install --flatpak' "VKPICK MESA: $ours" "$(look in_flatpak)"
    as_user "$BUILT/vkpick" use intel >/dev/null
    expect 'use intel, which hides the cards' 'VKPICK MESA: iris@0 llvmpipe' "$(look in_flatpak)"
    expect 'ps' 'Intel(R) Iris(R) Xe Graphics (ADL GT2) at 0000:00:00.0' "$(seen_by_ps in_flatpak)"

    as_user "$BUILT/vkpick" uninstall --flatpak $app >/dev/null
    expect 'uninstall --flatpak' "$untouched" "$(look in_flatpak)"
    as_user "$BUILT/vkpick" install --flatpak $app >/dev/null
    as_user "$BUILT/vkpick" uninstall >/dev/null
    expect 'plain uninstall' "$untouched" "$(look in_flatpak)"
    expect "the user's overrides" "$own_overrides" "$(overrides)"
    expect 'files left' '' "$(find "$home/.var/app/$app"/{config,data} -ipath "$home/*vkpick*" -not -type d)"
}

check_all_flatpaks() {
    local untouched='MESA: rtx4090@1 rx7900@2 iris@0 llvmpipe' global=$home/.local/share/flatpak/overrides/global own_global own_overrides
    local own_layers=$home/.var/app/$app/config/vulkan/implicit_layer.d
    say 'Every Flatpak'
    as_user "$BUILT/vkpick" use --reset --all >/dev/null
    as_user flatpak override --user --filesystem=xdg-videos:ro --env=ALSO_KEPT=1
    own_global=$(xargs <"$global") own_overrides=$(overrides)
    as_user "$BUILT/vkpick" install --flatpak $app >/dev/null
    as_user "$BUILT/vkpick" install --flatpak all >/dev/null
    expect 'one that had an install of its own' "VKPICK MESA: $ours" "$(look in_flatpak)"
    expect 'its own overrides' "$own_overrides" "$(overrides)"

    app=org.example.Later
    install_later_flatpak $app >/dev/null
    expect 'one that was installed later' "VKPICK MESA: $ours" "$(look in_flatpak)"
    as_user "$BUILT/vkpick" use nvidia --flatpak $app >/dev/null
    expect 'use nvidia --flatpak' 'VKPICK MESA: rtx4090@1' "$(look in_flatpak)"
    app=org.example.Headless
    expect 'the other application' "VKPICK MESA: $ours" "$(look in_flatpak)"
    mkdir -p "$own_layers"
    jq '.layer.name = "VK_LAYER_OWN_select" | .layer.enable_environment.NEVER = "1"' "$mesa_manifest" >"$own_layers/own.json"
    as_user "$BUILT/vkpick" install >/dev/null
    expect 'with a layer of its own, and upgraded' "VKPICK MESA: $ours" "$(look in_flatpak)"
    expect "the loader finds that layer" own.json "$(grep -om 1 own.json "$scratch/errors")"
    rm "$own_layers/own.json"
    as_user "$BUILT/vkpick" install >/dev/null

    as_user "$BUILT/vkpick" use intel --skip-drivers >/dev/null
    expect 'drivers at the first start' 'libGLX_nvidia libvulkan_intel libvulkan_lvp libvulkan_radeon' "$(drivers_in_flatpak)"
    expect 'and at the second' 'libvulkan_intel libvulkan_lvp' "$(drivers_in_flatpak)"

    as_user "$BUILT/vkpick" uninstall >/dev/null
    expect 'uninstall' "$untouched" "$(look in_flatpak)"
    expect "the user's global overrides" "$own_global" "$(xargs <"$global")"
    expect "and the application's" "$own_overrides" "$(overrides)"
    expect 'files left' '' "$(find "$home"/{.var/app,.config/vulkan,.local/share} -ipath "$home/*vkpick*" -not -type d 2>/dev/null)"
}

check_steam() {
    local manifest site=$scratch/etc/vkpick
    say "Steam's layout, in $(bwrap --version)"
    make_home steam-user
    as_user "$BUILT/vkpick" install >/dev/null
    manifest=$home/.local/share/vulkan/implicit_layer.d/VkLayer_vkpick_$(getconf LONG_BIT).json
    mkdir -p "$site/policy.d"
    echo 'deny = ["nvidia"]' >"$site/policy.toml"

    import_layers "$manifest" "$mesa_manifest"
    expect 'our manifest first' "VKPICK MESA: ${ours% *}" "$(look in_steam)"
    expect 'ps' 'llvmpipe (LLVM 20.1.3, 256 bits) at null' "$(seen_by_ps in_steam)"
    import_layers "$mesa_manifest" "$manifest"
    expect "Mesa's manifest first" "MESA VKPICK: ${mesas% *}, with a warning" "$(look in_steam)"

    printf '%s\n' 'limit = 1' 'lock = ["limit"]' >"$site/policy.d/10-limit.toml"
    echo 'limit = 3' >>"$home/.config/vkpick/policy.toml"
    expect "the same, and the site locks limit" "MESA VKPICK: ${ours%% *}" "$(look in_steam)"
}

failures=0
make_runtime
check_flatpak
check_all_flatpaks
check_steam
[ $failures = 0 ]
