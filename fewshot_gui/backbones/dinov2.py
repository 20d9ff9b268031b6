"""DINOv2 (Oquab et al. 2023): its published weights, under the names of timm's vision transformer."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file

from fewshot_gui.backbones.download import Release
from fewshot_gui.errors import FewshotError

Weights = dict[str, NDArray[np.float32]]

PATCH = 14
DEPTH = 12
HEAD_WIDTH = 64
EPSILON = 1e-6
MEAN = (0.485, 0.456, 0.406)
STD = (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Variant:
    architecture: str  # timm's name
    width: int
    release: Release


VARIANTS = {
    variant.release.repository: variant
    for variant in (
        Variant(
            "vit_small_patch14_dinov2",
            384,
            Release(
                "facebook/dinov2-small",
                "ed25f3a31f01632728cabb09d1542f84ab7b0056",
                "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
            ),
        ),
        Variant(
            "vit_base_patch14_dinov2",
            768,
            Release(
                "facebook/dinov2-base",
                "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
                "d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841",
            ),
        ),
    )
}

_BLOCK_LAYERS = {
    "norm1": "norm1",
    "attn.proj": "attention.output.dense",
    "norm2": "norm2",
    "mlp.fc1": "mlp.fc1",
    "mlp.fc2": "mlp.fc2",
}


def read_weights(path: Path, variant: Variant, size: int) -> Weights:
    """The state of timm's model for `size` pixels, from a file in the layout of transformers."""
    try:
        weights = _rename({name: w.astype(np.float32, copy=False) for name, w in load_file(path).items()})
        weights["pos_embed"] = _resample(weights["pos_embed"][0], size // PATCH)
        if weights["norm.bias"].shape != (variant.width,):
            raise ValueError("another variant")
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise FewshotError(
            f"{path}: does not hold the weights of {variant.release.repository}. Replace or remove it."
        ) from error
    return weights


def _rename(published: Weights) -> Weights:
    weights = {
        "cls_token": published["embeddings.cls_token"],
        "pos_embed": published["embeddings.position_embeddings"],
    }
    for kind in ("weight", "bias"):
        weights[f"patch_embed.proj.{kind}"] = published[f"embeddings.patch_embeddings.projection.{kind}"]
        weights[f"norm.{kind}"] = published[f"layernorm.{kind}"]
    for index in range(DEPTH):
        block, layer = f"blocks.{index}", f"encoder.layer.{index}"
        for scale in (1, 2):
            weights[f"{block}.ls{scale}.gamma"] = published[f"{layer}.layer_scale{scale}.lambda1"]
        for kind in ("weight", "bias"):
            weights[f"{block}.attn.qkv.{kind}"] = np.concatenate(
                [
                    published[f"{layer}.attention.attention.{part}.{kind}"]
                    for part in ("query", "key", "value")
                ]
            )
            for ours, theirs in _BLOCK_LAYERS.items():
                weights[f"{block}.{ours}.{kind}"] = published[f"{layer}.{theirs}.{kind}"]
    return weights


def _resample(positions: NDArray[np.float32], side: int) -> NDArray[np.float32]:
    """[1 + n * n, W] to [1, 1 + side * side, W], bicubic without antialiasing as DINOv2 was trained."""
    old = round((len(positions) - 1) ** 0.5)
    mix = _bicubic(old, side)
    grid = np.kron(mix, mix).astype(np.float32) @ positions[1:]
    return np.concatenate([positions[:1], grid])[None]


def _bicubic(old: int, new: int) -> NDArray[np.float64]:
    """[new, old], torch's bicubic interpolation along one axis: Keys' kernel with a = -0.75."""
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    taps = np.floor(centres)[:, None] + np.arange(-1, 3)
    x = np.abs(taps - centres[:, None])
    kernel = np.where(x <= 1, (1.25 * x - 2.25) * x**2 + 1, -0.75 * (((x - 5) * x + 8) * x - 4))
    mix = np.zeros((new, old))
    np.add.at(mix, (np.arange(new)[:, None], taps.clip(0, old - 1).astype(int)), kernel)
    return mix
