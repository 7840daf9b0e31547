#!/usr/bin/env bash
# tests/e2e/selection/landing.rs for two programs that are too heavy for it: llama.cpp, and DXVK under Wine.
# Checks on which of a laptop's two GPUs each makes its device, on the new stack.
# For DXVK, it also checks `vkpick ps` and `vkpick use --pid`.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"

scratch=$(mktemp -d)
trap clean_up EXIT

clean_up() {
    [ ! -d "$scratch/home/.wine" ] || on_laptop wineserver -k || true
    [ -z "${x_server:-}" ] || kill "$x_server"
    rm -rf "$scratch"
}

# Debian 13's DXVK in $RIG/dxvk. The package lists are private, so the machine's stay as they are.
need_dxvk() {
    [ ! -d "$RIG/dxvk" ] || return 0
    say "Unpacking DXVK into $RIG/dxvk"
    local sources=$scratch/apt mirror settings
    refresh_package_lists
    # shellcheck disable=SC2016 # apt's own placeholder
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    mkdir -p "$sources/lists/partial"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] ${mirror:?this needs Debian} trixie main" >"$sources/sources.list"
    settings=(-qq -o "Dir::Etc::SourceList=$sources/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$sources/lists" -o "Dir::Cache=$sources")
    apt-get "${settings[@]}" update
    (cd "$sources" && apt-get "${settings[@]}" download dxvk-wine64)
    dpkg -x "$sources"/dxvk-wine64_*.deb "$RIG/dxvk.partial"
    mv "$RIG/dxvk.partial" "$RIG/dxvk"
}

# on_laptop [NAME=VALUE...] COMMAND...: with a scratch home, which is where vkpick and Wine install.
on_laptop() {
    env -i PATH="$PATH" HOME="$scratch/home" DISPLAY=":$display" LD_LIBRARY_PATH="$scratch/lib" \
        VK_DRIVER_FILES="$scratch/intel.json:$scratch/nvidia.json" \
        WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe=;d3d11,dxgi=n' DXVK_LOG_PATH=none "$@"
}

make_laptop() {
    local new=$RIG/new-stack gpu
    mkdir "$scratch/home" "$scratch/lib"
    # The loader, and the libraries of which this lavapipe needs newer ones than the system has.
    ln -s "$new"/lib/{libvulkan.so.1,libstdc++.so.6,libxcb-dri3.so.0,libxcb-present.so.0} "$scratch/lib"
    for gpu in intel nvidia; do
        cc -shared -fPIC -I"$new/include" "-D${gpu^^}" -DLAVAPIPE="\"$new/lib/libvulkan_lvp.so\"" \
            tests/rig/disguise.c -ldl -o "$scratch/$gpu.so"
        echo '{"file_format_version": "1.0.0", "ICD": {"library_path": "./'$gpu'.so", "api_version": "1.4.341"}}' >"$scratch/$gpu.json"
    done
    mkfifo "$scratch/display"
    Xvfb -displayfd 1 -noreset -nolisten tcp >"$scratch/display" 2>/dev/null &
    x_server=$!
    read -r display <"$scratch/display"
    on_laptop "$vkpick" install >/dev/null
}

make_direct3d_program() {
    x86_64-w64-mingw32-gcc -Wall -Werror -x c - -o "$scratch/direct3d.exe" -ld3d11 <<'C'
#include <d3d11.h>
#include <stdio.h>

int main(void) {
    ID3D11Device *device;
    if (FAILED(D3D11CreateDevice(NULL, D3D_DRIVER_TYPE_HARDWARE, NULL, 0, NULL, 0, D3D11_SDK_VERSION, &device, NULL, NULL)))
        return 1;
    puts("made a Direct3D 11 device");
    fflush(stdout);
    getchar();
    device->lpVtbl->Release(device);
    return 0;
}
C
    local library
    for library in d3d11 dxgi; do
        cp "$RIG/dxvk/usr/lib/dxvk/wine64/$library.dll.so" "$scratch/$library.dll"
    done
    on_laptop wine wineboot --init >/dev/null 2>&1
}

recorded_gpus() { sed -n 's/^device //p' "$scratch/record" | sort -u | paste -sd+; }

# expect GPU CASE [NAME=VALUE...] COMMAND...: the command succeeds, prints $proof, and uses only that GPU.
expect() {
    local used status=0
    : >"$scratch/record"
    on_laptop timeout 600 env "${@:3}" </dev/null >"$scratch/output" 2>"$scratch/errors" || status=$?
    used=$(recorded_gpus)
    printf '%-10s %-40s %s\n' "$program" "$2" "${used:-no device}"
    if [ $status != 0 ] || [ "$used" != "$1" ] || ! grep -q "$proof" "$scratch/output"; then
        tail -n 20 "$scratch/output" "$scratch/errors" >&2
        echo "FAILED: wanted $1, status 0 and \"$proof\"; the status was $status" >&2
        failures=$((failures + 1))
    fi
}

# check COMMAND...: it leaves the choice of only the Intel GPU saved.
check() {
    on_laptop "$vkpick" use --reset --all >/dev/null
    expect nvidia 'without the layer' VKPICK_DISABLE=1 "$@"
    expect intel 'run --only integrated' "$vkpick" run --only integrated -- "$@"
    expect intel 'run --use intel' "$vkpick" run --use intel -- "$@"
    expect nvidia 'run --use nvidia' "$vkpick" run --use nvidia -- "$@"
    on_laptop "$vkpick" use intel >/dev/null
    expect intel 'use intel' "$@"
    expect nvidia 'use intel, __NV_PRIME_RENDER_OFFLOAD=1' __NV_PRIME_RENDER_OFFLOAD=1 "$@"
    on_laptop "$vkpick" use intel --only >/dev/null
    expect intel 'use intel --only' "$@"
}

check_llama() {
    local program=llama.cpp proof=Paris
    local llama=("$RIG/llama/bin/llama-simple" -m "$LLAMA_MODEL" -ngl 99 -n 4 'The capital of France is')
    local with_two_cards=("$vkpick" run --report-type discrete)
    expect intel+nvidia 'two cards' "${with_two_cards[@]}" -- "${llama[@]}"
    expect nvidia 'two cards, run --use nvidia' "${with_two_cards[@]}" --use nvidia -- "${llama[@]}"
    check "${llama[@]}"
    expect nvidia 'use intel --only, its own variable' GGML_VK_VISIBLE_DEVICES=1 "${llama[@]}"
}

check_dxvk() {
    local program=DXVK proof='made a Direct3D 11 device'
    check wine "$scratch/direct3d.exe"
    expect nvidia 'use intel --only, its own variable' DXVK_FILTER_DEVICE_NAME=NVIDIA wine "$scratch/direct3d.exe"
}

# expect_text CASE WANTED GOT
expect_text() {
    printf '%-10s %-40s %s\n' "$program" "$1" "$3"
    [ "$2" != "$3" ] || return 0
    echo "FAILED: wanted $2" >&2
    failures=$((failures + 1))
}

# while_direct3d_runs COMMAND...: runs the command while the program holds its device.
while_direct3d_runs() {
    local input wine
    : >"$scratch/record"
    coproc on_laptop timeout 600 wine "$scratch/direct3d.exe" 2>"$scratch/errors"
    input=${COPROC[1]} wine=$COPROC_PID
    read -r <&"${COPROC[0]}"
    "$@"
    echo >&"$input"
    wait "$wine"
}

# direct3d_in_ps FILTER: what jq makes of the program's entry.
direct3d_in_ps() {
    on_laptop "$vkpick" ps --json | jq -r ".processes[] | select(.exe | endswith(\"direct3d.exe\")) | $1"
}

# expect_in_ps GPU CASE: the drivers and `ps` both name that GPU alone.
expect_in_ps() {
    local vendors='[.devices[] | select(.used) | .name | ascii_downcase | scan("^[a-z]+")] | join("+")'
    expect_text "$2" "DXVK on $1, recorded $1" "$(direct3d_in_ps .engine) on $(direct3d_in_ps "$vendors"), recorded $(recorded_gpus)"
}

move_by_pid() {
    on_laptop "$vkpick" use intel --pid "$(direct3d_in_ps .pid)" >/dev/null
    expect_text 'use intel --pid' '{"exe":["direct3d.exe"]}' "$(on_laptop "$vkpick" use --json | jq -c '.choices[].match')"
}

check_ps() {
    local program=DXVK proof='made a Direct3D 11 device'
    on_laptop "$vkpick" use --reset --all >/dev/null
    while_direct3d_runs expect_in_ps nvidia ps
    while_direct3d_runs move_by_pid
    while_direct3d_runs expect_in_ps intel 'ps, at the next start'
    cp "$scratch"/{direct3d,other}.exe
    expect nvidia 'another program under Wine' wine "$scratch/other.exe"
}

need_packages build-essential jq mesa-vulkan-drivers xvfb wine wine64 gcc-mingw-w64-x86-64-win32
need_new_stack
need_llama
need_dxvk
cargo build --locked --release
vkpick=$CARGO_TARGET_DIR/release/vkpick
make_laptop
make_direct3d_program

failures=0
check_llama
check_dxvk
check_ps
[ $failures = 0 ]
