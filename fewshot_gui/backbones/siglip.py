"""SigLIP (Zhai et al. 2023), which puts images and texts in one space: its weights, under timm's names."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors import safe_open

from fewshot_gui.backbones.dinov2 import rename_blocks
from fewshot_gui.backbones.download import Release
from fewshot_gui.backbones.trunk_spec import TrunkSpec, Weights, timm_network

WEIGHTS = Release(
    "google/siglip-base-patch16-224",
    "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
)
TOKENIZER = replace(
    WEIGHTS, file="tokenizer.json", sha256="c6e405cb7c670d56636a9402c81023a55bc6c3c53d89cf02b92f5c5005bfe920"
)
MEGABYTES = 815  # of both

WIDTH = 768

BASE = TrunkSpec(
    WEIGHTS.repository,
    build=lambda path, size: timm_network(
        "vit_base_patch16_siglip_224", _image_weights(path), num_classes=0, act_layer="gelu_tanh"
    ),
    width=lambda size: WIDTH,
    mean=(0.5, 0.5, 0.5),
    std=(0.5, 0.5, 0.5),
    sizes=range(224, 225),
    downloads=(WEIGHTS, TOKENIZER),
    own_weights="refused",
    reads_words=True,
    asks_to_download=True,
)

_QKV = "self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"
_POOL_LAYERS = {"proj": "attention.out_proj", "norm": "layernorm", "mlp.fc1": "mlp.fc1", "mlp.fc2": "mlp.fc2"}


def _image_weights(path: Path) -> Weights:
    published = _read("vision_model.", path)
    weights = _blocks(published) | {
        "pos_embed": published["embeddings.position_embedding.weight"][None],
        "attn_pool.latent": published["head.probe"],
    }
    for kind in ("weight", "bias"):
        weights[f"patch_embed.proj.{kind}"] = published[f"embeddings.patch_embedding.{kind}"]
        weights[f"norm.{kind}"] = published[f"post_layernorm.{kind}"]
        query, key_and_value = np.split(published[f"head.attention.in_proj_{kind}"], [WIDTH])
        weights |= {f"attn_pool.q.{kind}": query, f"attn_pool.kv.{kind}": key_and_value}
        for ours, theirs in _POOL_LAYERS.items():
            weights[f"attn_pool.{ours}.{kind}"] = published[f"head.{theirs}.{kind}"]
    return weights


def text_weights(path: Path) -> Weights:
    published = _read("text_model.", path)
    rest = {
        name.removeprefix("embeddings."): each for name, each in published.items() if "encoder" not in name
    }
    return _blocks(published) | rest


def _read(tower: str, path: Path) -> Weights:
    with safe_open(path, "numpy") as file:
        names = [name for name in file.keys() if name.startswith(tower)]  # noqa: SIM118 - not a dictionary
        return {name.removeprefix(tower): file.get_tensor(name) for name in names}


def _blocks(published: Weights) -> Weights:
    return rename_blocks(published, "encoder.layers", _QKV, "self_attn.out_proj", "layer_norm")
