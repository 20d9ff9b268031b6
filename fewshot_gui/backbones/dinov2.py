"""DINOv2 (Oquab et al. 2023): its weights and ours, under the names of timm's vision transformer."""

from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file

from fewshot_gui.backbones.card import MAX_SIZE
from fewshot_gui.backbones.download import Release
from fewshot_gui.backbones.trunk_spec import TrunkSpec, Weights, timm_network
from fewshot_gui.errors import FewshotError

PATCH = 14
DEPTH = 12
HEAD_WIDTH = 64
EPSILON = 1e-6
MEAN = (0.485, 0.456, 0.406)
STD = (0.229, 0.224, 0.225)

_DISTILLED_WEIGHTS = Release(
    "trunk", sha256="40435d88bd1e68c0463152e2ec6ca64761fd8ba0c343f40a7186f8920fccaae2", is_shipped=True
)
_SMALL_WEIGHTS = Release(
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
)
_BASE_WEIGHTS = Release(
    "facebook/dinov2-base",
    "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
    "d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841",
)
_QKV = tuple(f"attention.attention.{part}" for part in ("query", "key", "value"))


def _trunk(name: str, architecture: str, width: int, release: Release) -> TrunkSpec:
    def read_weights(path: Path, size: int) -> Weights:
        """Return the state of timm's model for `size` pixels, from a file in the layout of transformers."""
        try:
            weights = _rename({key: w.astype(np.float32, copy=False) for key, w in load_file(path).items()})
            weights["pos_embed"] = _resample(weights["pos_embed"][0], size // PATCH)
            if weights["norm.bias"].shape != (width,):
                raise ValueError("another width")
        except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
            raise FewshotError(
                f"{path}: does not hold the weights of {name}. Replace or remove it."
            ) from error
        return weights

    return TrunkSpec(
        name,
        build=lambda path, size: timm_network(architecture, read_weights(path, size), img_size=size),
        width=lambda size: width,
        mean=MEAN,
        std=STD,
        sizes=range(PATCH, MAX_SIZE + 1, PATCH),
        downloads=(release,),
        blocks=DEPTH,
        onnx_weights=read_weights,
        can_adapt=True,
    )


DISTILLED = _trunk("fewshot-small", "vit_small_patch14_dinov2", 384, _DISTILLED_WEIGHTS)
SMALL = _trunk(_SMALL_WEIGHTS.repository, "vit_small_patch14_dinov2", 384, _SMALL_WEIGHTS)
BASE = _trunk(_BASE_WEIGHTS.repository, "vit_base_patch14_dinov2", 768, _BASE_WEIGHTS)


def rename_blocks(
    published: Weights, prefix: str, qkv: tuple[str, ...], projection: str, norm: str
) -> Weights:
    """Return a transformer's blocks under timm's names, given the published names of their layers."""
    layers = {"attn.qkv": qkv, "attn.proj": (projection,)} | {f"norm{n}": (f"{norm}{n}",) for n in (1, 2)}
    layers |= {name: (name,) for name in ("mlp.fc1", "mlp.fc2")}
    return {
        f"blocks.{index}.{ours}.{kind}": _join([published[f"{prefix}.{index}.{x}.{kind}"] for x in theirs])
        for index, (ours, theirs), kind in product(range(DEPTH), layers.items(), ("weight", "bias"))
    }


def _rename(published: Weights) -> Weights:
    weights = rename_blocks(published, "encoder.layer", _QKV, "attention.output.dense", "norm")
    weights["cls_token"] = published["embeddings.cls_token"]
    weights["pos_embed"] = published["embeddings.position_embeddings"]
    for kind in ("weight", "bias"):
        weights[f"patch_embed.proj.{kind}"] = published[f"embeddings.patch_embeddings.projection.{kind}"]
        weights[f"norm.{kind}"] = published[f"layernorm.{kind}"]
    for index, n in product(range(DEPTH), (1, 2)):
        weights[f"blocks.{index}.ls{n}.gamma"] = published[f"encoder.layer.{index}.layer_scale{n}.lambda1"]
    return weights


def _join(parts: list[NDArray[np.float32]]) -> NDArray[np.float32]:
    return np.concatenate(parts) if len(parts) > 1 else parts[0]  # without a copy


def _resample(positions: NDArray[np.float32], side: int) -> NDArray[np.float32]:
    """Resize positions [1 + n * n, W] to [1, 1 + side * side, W], without antialiasing as in training."""
    old = round((len(positions) - 1) ** 0.5)
    mix = _bicubic(old, side)
    grid = np.kron(mix, mix).astype(np.float32) @ positions[1:]
    return np.concatenate([positions[:1], grid])[None]


def _bicubic(old: int, new: int) -> NDArray[np.float64]:
    """Return torch's bicubic interpolation along one axis, [new, old]: Keys' kernel with a = -0.75."""
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    taps = np.floor(centres)[:, None] + np.arange(-1, 3)
    x = np.abs(taps - centres[:, None])
    kernel = np.where(x <= 1, (1.25 * x - 2.25) * x**2 + 1, -0.75 * (((x - 5) * x + 8) * x - 4))
    mix = np.zeros((new, old))
    np.add.at(mix, (np.arange(new)[:, None], taps.clip(0, old - 1).astype(int)), kernel)
    return mix
