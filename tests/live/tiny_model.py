"""Fetches SmolLM2-135M-Instruct (Apache-2.0, by Hugging Face) and writes it as a GGUF file.

It runs in an environment of its own, which has `gguf` and `huggingface_hub`.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy
from huggingface_hub import hf_hub_download

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"


def fetched(name):
    return Path(hf_hub_download(REPOSITORY, name)).read_bytes()


def describe(writer, config):
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])


def add_tokenizer(writer, tokenizer):
    tokens = sorted(tokenizer["model"]["vocab"].items(), key=lambda item: item[1])
    special = {token["id"] for token in tokenizer["added_tokens"]}
    kinds = {True: gguf.TokenType.CONTROL, False: gguf.TokenType.NORMAL}
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_add_bos_token(False)
    writer.add_token_list([text for text, _ in tokens])
    writer.add_token_types([kinds[number in special] for _, number in tokens])
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])


def add_weights(writer, config, weights):
    data_start = 8 + int.from_bytes(weights[:8], "little")
    index = json.loads(weights[8:data_start])
    index.pop("__metadata__", None)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for name, entry in index.items():
        start, end = (data_start + offset for offset in entry["data_offsets"])
        raw = numpy.frombuffer(weights[start:end], numpy.uint8)
        tensor = gguf.dequantize(raw, gguf.GGMLQuantizationType[entry["dtype"]])
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates neighbouring rows of a head, where the original pairs its halves.
            tensor = tensor.reshape(-1, 2, head_size // 2, config["hidden_size"]).swapaxes(1, 2)
        tensor = tensor.reshape(entry["shape"])
        stored = tensor.astype(numpy.float16 if tensor.ndim > 1 else numpy.float32)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), stored)


def convert(target):
    config, partial = json.loads(fetched("config.json")), target.with_suffix(".partial")
    writer = gguf.GGUFWriter(partial, "llama")
    describe(writer, config)
    add_tokenizer(writer, json.loads(fetched("tokenizer.json")))
    add_weights(writer, config, fetched("model.safetensors"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.rename(target)


if __name__ == "__main__":
    convert(Path(sys.argv[1]))
