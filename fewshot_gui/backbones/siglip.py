"""SigLIP (Zhai et al. 2023), which puts images and texts in one space: its weights, under timm's names."""

from dataclasses import replace

import numpy as np
from safetensors import safe_open

from fewshot_gui.backbones.dinov2 import DEPTH, Weights
from fewshot_gui.backbones.download import Release, fetch
from fewshot_gui.progress import Report

WEIGHTS = Release(
    "google/siglip-base-patch16-224",
    "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
)
TOKENIZER = replace(
    WEIGHTS, file="tokenizer.json", sha256="c6e405cb7c670d56636a9402c81023a55bc6c3c53d89cf02b92f5c5005bfe920"
)
MEGABYTES = 815  # of both

SIZE = 224
WIDTH = 768
MEAN = STD = (0.5, 0.5, 0.5)

_BLOCK_LAYERS = {
    "norm1": "layer_norm1",
    "attn.proj": "self_attn.out_proj",
    "norm2": "layer_norm2",
    "mlp.fc1": "mlp.fc1",
    "mlp.fc2": "mlp.fc2",
}
_POOL_LAYERS = {"proj": "attention.out_proj", "norm": "layernorm", "mlp.fc1": "mlp.fc1", "mlp.fc2": "mlp.fc2"}
_KINDS = "weight", "bias"


def image_weights(report: Report) -> Weights:
    fetch(TOKENIZER, report)  # too, while there is a network and someone to tell
    published = _read("vision_model.", report)
    weights = _blocks(published) | {
        "pos_embed": published["embeddings.position_embedding.weight"][None],
        "attn_pool.latent": published["head.probe"],
    }
    for kind in _KINDS:
        weights[f"patch_embed.proj.{kind}"] = published[f"embeddings.patch_embedding.{kind}"]
        weights[f"norm.{kind}"] = published[f"post_layernorm.{kind}"]
        query, key_and_value = np.split(published[f"head.attention.in_proj_{kind}"], [WIDTH])
        weights |= {f"attn_pool.q.{kind}": query, f"attn_pool.kv.{kind}": key_and_value}
        for ours, theirs in _POOL_LAYERS.items():
            weights[f"attn_pool.{ours}.{kind}"] = published[f"head.{theirs}.{kind}"]
    return weights


def text_weights(report: Report) -> Weights:
    published = _read("text_model.", report)
    rest = {
        name.removeprefix("embeddings."): each for name, each in published.items() if "encoder" not in name
    }
    return _blocks(published) | rest


def _read(tower: str, report: Report) -> Weights:
    with safe_open(fetch(WEIGHTS, report), "numpy") as file:
        names = [name for name in file.keys() if name.startswith(tower)]  # noqa: SIM118 - not a dictionary
        return {name.removeprefix(tower): file.get_tensor(name) for name in names}


def _blocks(published: Weights) -> Weights:
    weights = {}
    for index in range(DEPTH):
        block, layer = f"blocks.{index}", f"encoder.layers.{index}"
        for kind in _KINDS:
            parts = [published[f"{layer}.self_attn.{part}_proj.{kind}"] for part in "qkv"]
            weights[f"{block}.attn.qkv.{kind}"] = np.concatenate(parts)
            for ours, theirs in _BLOCK_LAYERS.items():
                weights[f"{block}.{ours}.{kind}"] = published[f"{layer}.{theirs}.{kind}"]
    return weights
