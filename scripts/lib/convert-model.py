"""Usage: convert-model.py REPOSITORY OUTPUT

Converts a SmolLM2 model from Hugging Face to GGUF. llama.cpp's own converter needs PyTorch.
"""

import json
import pathlib
import sys
from collections.abc import Iterator
from typing import Any

import gguf
import huggingface_hub
import numpy

Json = dict[str, Any]


def download(repository: str, name: str) -> bytes:
    return pathlib.Path(huggingface_hub.hf_hub_download(repository, name)).read_bytes()


def add_architecture(model: gguf.GGUFWriter, config: Json) -> None:
    model.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    model.add_block_count(config["num_hidden_layers"])
    model.add_context_length(config["max_position_embeddings"])
    model.add_embedding_length(config["hidden_size"])
    model.add_feed_forward_length(config["intermediate_size"])
    model.add_head_count(config["num_attention_heads"])
    model.add_head_count_kv(config["num_key_value_heads"])
    model.add_layer_norm_rms_eps(config["rms_norm_eps"])
    model.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(model: gguf.GGUFWriter, config: Json, tokenizer: Json) -> None:
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    model.add_tokenizer_model("gpt2")
    model.add_tokenizer_pre("smollm")
    model.add_token_list(tokens)
    model.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    model.add_token_merges(tokenizer["model"]["merges"])
    model.add_bos_token_id(config["bos_token_id"])
    model.add_eos_token_id(config["eos_token_id"])


def read_tensors(safetensors: bytes) -> Iterator[tuple[str, numpy.ndarray]]:
    header_end = 8 + int.from_bytes(safetensors[:8], "little")
    header = json.loads(safetensors[8:header_end])
    header.pop("__metadata__", None)
    for name, entry in header.items():
        assert entry["dtype"] == "BF16", entry
        start, end = (header_end + offset for offset in entry["data_offsets"])
        # NumPy has no bfloat16, which is the upper half of a float32.
        upper_halves = numpy.frombuffer(safetensors[start:end], "<u2").astype("u4")
        yield name, (upper_halves << 16).view("f4").reshape(entry["shape"])


def interleave_halves(tensor: numpy.ndarray, head_size: int) -> numpy.ndarray:
    """The original rotates a head's first half with its second; llama.cpp rotates neighbours."""
    halves = tensor.reshape(-1, 2, head_size // 2, tensor.shape[1])
    return halves.swapaxes(1, 2).reshape(tensor.shape)


def add_weights(model: gguf.GGUFWriter, config: Json, safetensors: bytes) -> None:
    head_size = config["hidden_size"] // config["num_attention_heads"]
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in read_tensors(safetensors):
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            tensor = interleave_halves(tensor, head_size)
        if tensor.ndim > 1:
            tensor = tensor.astype("f2")
        model.add_tensor(names.get_name(name, [".weight"]), tensor)


def convert(repository: str, output: str) -> None:
    config = json.loads(download(repository, "config.json"))
    model = gguf.GGUFWriter(output, "llama")
    add_architecture(model, config)
    add_tokenizer(model, config, json.loads(download(repository, "tokenizer.json")))
    add_weights(model, config, download(repository, "model.safetensors"))
    model.write_header_to_file()
    model.write_kv_data_to_file()
    model.write_tensors_to_file()
    model.close()


if __name__ == "__main__":
    convert(sys.argv[1], sys.argv[2])
