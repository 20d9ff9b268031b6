"""SigLIP (Zhai et al. 2023) and SigLIP 2 (Tschannen et al. 2025), which embed images and texts alike."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors import safe_open

from fewshot_gui.backbones.dinov2 import DEPTH, block_layout, rename
from fewshot_gui.backbones.download import Release
from fewshot_gui.backbones.trunk_spec import TextSpec, TrunkSpec, Weights, timm_network

WIDTH = 768
TOKEN_TABLE = "text_model.embeddings.token_embedding.weight"

_QKV = "self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"
_POOL_LAYERS = {"proj": "attention.out_proj", "norm": "layernorm", "mlp.fc1": "mlp.fc1", "mlp.fc2": "mlp.fc2"}


def _trunk(weights: Release, tokenizer_sha256: str, text: TextSpec, megabytes: int) -> TrunkSpec:
    return TrunkSpec(
        weights.repository,
        build=lambda path, size: timm_network(
            "vit_base_patch16_siglip_224", _image_weights(path), num_classes=0, act_layer="gelu_tanh"
        ),
        width=lambda size: WIDTH,
        mean=(0.5, 0.5, 0.5),
        std=(0.5, 0.5, 0.5),
        sizes=range(224, 225),
        downloads=(weights, replace(weights, file="tokenizer.json", sha256=tokenizer_sha256)),
        own_weights="refused",
        text=text,
        consent_megabytes=megabytes,
    )


FIRST = _trunk(  # users' model folders may name it
    Release(
        "google/siglip-base-patch16-224",
        "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
        "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
    ),
    "c6e405cb7c670d56636a9402c81023a55bc6c3c53d89cf02b92f5c5005bfe920",
    TextSpec(padding=1, scale=117.3, bias=-12.9),
    megabytes=815,
)
SECOND = replace(
    _trunk(
        Release(
            "google/siglip2-base-patch16-224",
            "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
            "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
        ),
        "cb9140fae3ac5122c972d37adf83e1248471a38147ad76f8215c8872c6fd8322",
        TextSpec(padding=0, scale=112.7, bias=-16.8),
        megabytes=1535,
    ),
    blocks=DEPTH,
    onnx_weights=lambda path, size: _image_weights(path),
)


def _image_weights(path: Path) -> Weights:
    """Return the image tower's weights, under the names of timm's vision transformer."""
    published = _read("vision_model.", path)
    weights = _blocks(published)
    weights["pos_embed"] = published["embeddings.position_embedding.weight"][None]
    weights["attn_pool.latent"] = published["head.probe"]
    for kind in ("weight", "bias"):
        weights[f"patch_embed.proj.{kind}"] = published[f"embeddings.patch_embedding.{kind}"]
        weights[f"norm.{kind}"] = published[f"post_layernorm.{kind}"]
        query, key_and_value = np.split(published[f"head.attention.in_proj_{kind}"], [WIDTH])
        weights[f"attn_pool.q.{kind}"] = query
        weights[f"attn_pool.kv.{kind}"] = key_and_value
        for ours, theirs in _POOL_LAYERS.items():
            weights[f"attn_pool.{ours}.{kind}"] = published[f"head.{theirs}.{kind}"]
    return weights


def text_weights(path: Path) -> Weights:
    """Return the text tower's weights but for `TOKEN_TABLE`, which is most of the file."""
    published = _read("text_model.", path)
    weights = _blocks(published)
    for name, array in published.items():
        if not name.startswith("encoder."):
            weights[name.removeprefix("embeddings.")] = array
    return weights


def _read(tower: str, path: Path) -> Weights:
    with safe_open(path, "numpy") as file:
        names = [name for name in set(file.keys()) - {TOKEN_TABLE} if name.startswith(tower)]
        return {name.removeprefix(tower): file.get_tensor(name) for name in names}


def _blocks(published: Weights) -> Weights:
    return rename(published, block_layout("encoder.layers", _QKV, "self_attn.out_proj", "layer_norm"))
