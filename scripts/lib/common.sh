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
        "$RIG/rattler/bin/python" - "$prefix" "$@" <<'PYTHON'
import asyncio, sys, rattler
async def install(prefix: str, *packages: str) -> None:
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)
asyncio.run(install(*sys.argv[1:]))
PYTHON
    fi
    echo "$*" >"$prefix/requested"
}

# The second Vulkan stack, and the registry that src/registry/table.rs is generated from.
need_new_stack() {
    need_conda_packages new-stack {libvulkan-loader,libvulkan-headers,vulkan-validation-layers,vulkan-tools}=1.4.341 mesa-lavapipe=26
}

# llama.cpp in $RIG/llama/bin, and a small model that writes sane text in $LLAMA_MODEL.
need_llama() {
    # Despite its name, this build has the Vulkan backend.
    need_conda_packages llama 'llama.cpp=9222=cpu*'
    LLAMA_MODEL=$RIG/SmolLM2-135M-Instruct.gguf
    [ ! -e "$LLAMA_MODEL" ] || return 0
    need_python_packages gguf gguf huggingface_hub
    say "Converting a model into $LLAMA_MODEL"
    # llama.cpp's own converter needs PyTorch.
    "$RIG/gguf/bin/python" - HuggingFaceTB/SmolLM2-135M-Instruct "$LLAMA_MODEL.partial" <<'PYTHON'
import json, pathlib, sys, gguf, huggingface_hub, numpy

def download(name: str) -> bytes:
    return pathlib.Path(huggingface_hub.hf_hub_download(sys.argv[1], name)).read_bytes()

config, tokenizer = json.loads(download("config.json")), json.loads(download("tokenizer.json"))
head_size = config["hidden_size"] // config["num_attention_heads"]
model = gguf.GGUFWriter(sys.argv[2], "llama")
model.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
model.add_block_count(config["num_hidden_layers"])
model.add_context_length(config["max_position_embeddings"])
model.add_embedding_length(config["hidden_size"])
model.add_feed_forward_length(config["intermediate_size"])
model.add_head_count(config["num_attention_heads"])
model.add_head_count_kv(config["num_key_value_heads"])
model.add_layer_norm_rms_eps(config["rms_norm_eps"])
model.add_rope_freq_base(config["rope_theta"])

tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
special = {token["content"] for token in tokenizer["added_tokens"]}
model.add_tokenizer_model("gpt2")
model.add_tokenizer_pre("smollm")
model.add_token_list(tokens)
model.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
model.add_token_merges(tokenizer["model"]["merges"])
model.add_bos_token_id(config["bos_token_id"])
model.add_eos_token_id(config["eos_token_id"])

weights = download("model.safetensors")
header_end = 8 + int.from_bytes(weights[:8], "little")
header = json.loads(weights[8:header_end])
header.pop("__metadata__", None)
names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
for name, entry in header.items():
    assert entry["dtype"] == "BF16", entry
    start, end = (header_end + offset for offset in entry["data_offsets"])
    # NumPy has no bfloat16, which is the upper half of a float32.
    tensor = (numpy.frombuffer(weights[start:end], "<u2").astype("u4") << 16).view("f4").reshape(entry["shape"])
    if name.endswith(("q_proj.weight", "k_proj.weight")):
        # The original rotates a head's first half with its second; llama.cpp rotates neighbours.
        tensor = tensor.reshape(-1, 2, head_size // 2, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
    model.add_tensor(names.get_name(name, [".weight"]), tensor.astype("f2") if tensor.ndim > 1 else tensor)

model.write_header_to_file()
model.write_kv_data_to_file()
model.write_tensors_to_file()
model.close()
PYTHON
    mv "$LLAMA_MODEL.partial" "$LLAMA_MODEL"
}

# simulate_driver FOLDER FIXTURE: writes FOLDER/sim.json, a driver that serves the fixture's devices.
simulate_driver() {
    cp "${3:-$CARGO_TARGET_DIR/release/examples/libsim_driver.so}" "$1/libsim.so"
    cp "$2" "$1/libsim.so.toml"
    echo '{"file_format_version": "1.0.0", "ICD": {"library_path": "./libsim.so", "api_version": "1.4.341"}}' >"$1/sim.json"
}
