#!/usr/bin/env bash
# Checks that llama.cpp and ncnn give up 16-bit arithmetic when shaderFloat16 is masked, and still compute the right
# answer on lavapipe, on the new stack.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# on_lavapipe COMMAND...: with a scratch home, which is where vkpick installs.
on_lavapipe() {
    # Given a single manifest by its name, ncnn would open the driver itself and meet no layer. So name the folder.
    env -i PATH="$PATH" HOME="$scratch/home" LD_LIBRARY_PATH="$RIG/new-stack/lib" \
        VK_DRIVER_FILES="$RIG/new-stack/share/vulkan/icd.d" "$@"
}

run_llama() {
    # Unless told to, llama.cpp takes no device of the CPU type.
    local llama=(on_lavapipe GGML_VK_VISIBLE_DEVICES=0 timeout 600)
    "${llama[@]}" "$RIG/llama/bin/llama-bench" --list-devices &&
        "${llama[@]}" "$RIG/llama/bin/llama-simple" -m "$LLAMA_MODEL" -ngl 99 -n 4 'The capital of France is' >"$scratch/text" &&
        cat "$scratch/text"
}

run_ncnn() {
    on_lavapipe timeout 600 "$RIG/ncnn/bin/python" - "$scratch/weights" <<'PYTHON'
import pathlib, sys, ncnn, numpy

random = numpy.random.default_rng(0)
weights = random.uniform(-1, 1, (16, 32)).astype("f4")
vector = random.uniform(-1, 1, 32).astype("f4")
# A tag of zero says that the weights are float32.
pathlib.Path(sys.argv[1]).write_bytes(bytes(4) + weights.tobytes())

def multiply(on_vulkan: bool) -> numpy.ndarray:
    with ncnn.Net() as net:
        net.opt.use_vulkan_compute = on_vulkan
        net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = on_vulkan
        net.opt.use_bf16_packed = net.opt.use_bf16_storage = False
        # A convolution of one pixel, because InnerProduct gives the same answer with or without 16-bit arithmetic.
        assert net.load_param_mem("7767517\n2 2\nInput input 0 1 x\nConvolution product 1 1 x y 0=16 1=1 6=512\n") == 0
        assert net.load_model(sys.argv[1]) == 0
        with net.create_extractor() as extractor:
            extractor.input("x", ncnn.Mat(vector.reshape(-1, 1, 1)).clone())
            status, product = extractor.extract("y")
            assert status == 0
            return numpy.array(product).ravel()

def fits_16_bits(values: numpy.ndarray) -> bool:
    return numpy.array_equal(values, values.astype("f2"))

product = multiply(on_vulkan=True)
numpy.testing.assert_allclose(product, weights @ vector, atol=0.02)
# ncnn falls back to the CPU without a word. The device's 16-bit storage, which the mask leaves, tells the two apart.
assert fits_16_bits(product) and not fits_16_bits(multiply(on_vulkan=False))
print("the device's product is right, to within", abs(product - weights @ vector).max())
PYTHON
}

# expect PROGRAM PATTERN...: run_PROGRAM succeeds, and prints a line for each pattern.
expect() {
    local program=$1 pattern status=0 missing=()
    shift
    "run_$program" </dev/null >"$scratch/output" 2>&1 || status=$?
    for pattern; do
        grep -m1 -oE "$pattern" "$scratch/output" | sed "s/^/$program: /" || missing+=("$pattern")
    done
    if [ $status != 0 ] || [ ${#missing[@]} != 0 ]; then
        tail -n 20 "$scratch/output" >&2
        echo "FAILED: $program's status was $status; not printed: ${missing[*]:-nothing}" >&2
        failures=$((failures + 1))
    fi
}

# check POLICY FP16: under that policy, both programs report that digit for 16-bit arithmetic.
check() {
    say "Policy: ${1:-empty}"
    echo "$1" >"$scratch/home/.config/vkpick/policy.toml"
    expect llama "fp16: $2" 'using device Vulkan0' 'offloaded 31/31 layers' 'France is Paris'
    # The digits are for packing, storage, uniforms and arithmetic.
    expect ncnn "fp16-p/s/u/a=1/1/1/$2" 'product is right.*'
}

need_packages build-essential
need_new_stack
need_llama
need_python_packages ncnn ncnn==1.0.20261020
cargo build --locked --release
mkdir -p "$scratch/home/.config/vkpick"
on_lavapipe "$CARGO_TARGET_DIR/release/vkpick" install >/dev/null

failures=0
check '' 1
check 'mask = "shaderFloat16"' 0
[ $failures = 0 ]
