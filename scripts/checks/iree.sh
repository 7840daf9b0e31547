#!/usr/bin/env bash
# A real case of the bug: this IREE release runs int8 and float16 kernels without enabling the features.
# Counts the validation errors about features, without and with the layer, on both stacks.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"

need_packages build-essential libvulkan1 mesa-vulkan-drivers vulkan-validationlayers
need_new_stack
# These wheels are for Python 3.11 at most.
need_python_packages iree iree-runtime==20230524.529 iree-compiler==20230524.529 'numpy<2'
cargo build --locked --release
vkpick=$CARGO_TARGET_DIR/release/vkpick
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export VKPICK_CONFIG=$scratch/policy.toml VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
touch "$VKPICK_CONFIG"

for kernel in i8:addi f16:addf; do
    tensor="tensor<4x${kernel%:*}>"
    echo "func.func @add(%a: $tensor, %b: $tensor) -> $tensor { %c = arith.${kernel#*:} %a, %b : $tensor return %c : $tensor }" |
        "$RIG/iree/bin/iree-compile" - --iree-hal-target-backends=vulkan-spirv \
            --iree-vulkan-target-triple=rdna2-unknown-linux -o "$scratch/${kernel%:*}.vmfb"
done

# count_errors [LAUNCHER...]
count_errors() {
    local type uuid
    uuid=$("$vkpick" list --json | sed -n 's/^ *"uuid": "\(.*\)",$/\1/p')
    for type in i8 f16; do
        # Validation caches its verdict on a shader, so each run gets an empty cache.
        XDG_CACHE_HOME=$(mktemp -d -p "$scratch") "$@" "$RIG/iree/bin/iree-run-module" --device="vulkan://$uuid" \
            --module="$scratch/$type.vmfb" --function=add --input="4x$type=1 2 3 4" --input="4x$type=1 2 3 4" 2>&1
    done >"$scratch/output"
    [ "$(grep -c '=2 4 6 8' "$scratch/output")" = 2 ] || { cat "$scratch/output" >&2; exit 1; }
    grep -cE 'Validation Error.*VUID.*-(01091|06328|06331|08740|11161) ' "$scratch/output" || true
}

compare() {
    local without with
    without=$(count_errors env VKPICK_DISABLE=1)
    with=$(count_errors "$vkpick" run --)
    echo "$1 stack: $without feature errors without the layer, $with with it"
    [ "$without" -gt 0 ] && [ "$with" = 0 ]
}

VK_DRIVER_FILES=$(find /usr/share/vulkan/icd.d -name 'lvp_icd*' -not -name '*i686*') compare system
new=$RIG/new-stack
LD_LIBRARY_PATH=$new/lib VK_LAYER_PATH=$new/share/vulkan/explicit_layer.d VK_DRIVER_FILES=$new/share/vulkan/icd.d compare new
