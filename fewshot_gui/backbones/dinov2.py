"""DINOv2 (Oquab et al. 2023): its weights and ours, under the names of timm's vision transformer."""

from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from fewshot_gui.backbones.card import MAX_SIZE
from fewshot_gui.backbones.download import Release
from fewshot_gui.backbones.trunk_spec import TrunkSpec, Weights, timm_network
from fewshot_gui.errors import FewshotError

PATCH = 14
DEPTH = 12
HEAD_WIDTH = 64
EPSILON = 1e-6
_MEAN = (0.485, 0.456, 0.406)
_STD = (0.229, 0.224, 0.225)

Layout = dict[str, list[str]]
"""For each of timm's names, the published names of the weights that are joined under it."""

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
_POSITIONS = "embeddings.position_embeddings"
_QKV = tuple(f"attention.attention.{part}" for part in ("query", "key", "value"))


def _trunk(name: str, architecture: str, width: int, release: Release) -> TrunkSpec:
    def read_weights(path: Path, size: int) -> Weights:
        """Return the state of timm's model for `size` pixels, from a file in the layout of transformers."""
        try:
            published = {key: array.astype(np.float32, copy=False) for key, array in load_file(path).items()}
            weights = rename(published, _layout())
            weights["pos_embed"] = _resample(published[_POSITIONS][0], size // PATCH)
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
        mean=_MEAN,
        std=_STD,
        sizes=range(PATCH, MAX_SIZE + 1, PATCH),
        downloads=(release,),
        blocks=DEPTH,
        onnx_weights=read_weights,
        is_dinov2=True,
    )


DISTILLED = _trunk("fewshot-small", "vit_small_patch14_dinov2", 384, _DISTILLED_WEIGHTS)
SMALL = _trunk(_SMALL_WEIGHTS.repository, "vit_small_patch14_dinov2", 384, _SMALL_WEIGHTS)
BASE = _trunk(_BASE_WEIGHTS.repository, "vit_base_patch14_dinov2", 768, _BASE_WEIGHTS)


def positions(path: Path, size: int) -> NDArray[np.float32]:
    """Return the position embeddings in a weights file, for `size` pixels."""
    return _resample(load_file(path)[_POSITIONS][0].astype(np.float32), size // PATCH)


def dump(weights: Weights, start: Path) -> bytes:
    """Return timm's weights as a file like `start`, in float16. The positions stay as they are there."""
    published = load_file(start)
    for ours, theirs in _layout().items():
        published.update(zip(theirs, np.split(weights[ours], len(theirs)), strict=True))
    return save({name: np.ascontiguousarray(array, np.float16) for name, array in published.items()})


def rename(published: Weights, layout: Layout) -> Weights:
    """Return the published weights that a layout lists, under timm's names."""
    weights = {}
    for ours, theirs in layout.items():
        arrays = [published[name] for name in theirs]
        weights[ours] = np.concatenate(arrays) if len(arrays) > 1 else arrays[0]  # without a copy
    return weights


def block_layout(prefix: str, qkv: tuple[str, ...], projection: str, norm: str) -> Layout:
    """Return the layout of a transformer's blocks, given the published names of their layers."""
    layers = {
        "norm1": [f"{norm}1"],
        "attn.qkv": qkv,
        "attn.proj": [projection],
        "norm2": [f"{norm}2"],
        "mlp.fc1": ["mlp.fc1"],
        "mlp.fc2": ["mlp.fc2"],
    }
    return {
        f"blocks.{index}.{ours}.{kind}": [f"{prefix}.{index}.{layer}.{kind}" for layer in theirs]
        for index, (ours, theirs), kind in product(range(DEPTH), layers.items(), ("weight", "bias"))
    }


def _layout() -> Layout:
    """Return the layout of all of DINOv2's weights but its positions."""
    layout = block_layout("encoder.layer", _QKV, "attention.output.dense", "norm")
    layout["cls_token"] = ["embeddings.cls_token"]
    for kind in ("weight", "bias"):
        layout[f"patch_embed.proj.{kind}"] = [f"embeddings.patch_embeddings.projection.{kind}"]
        layout[f"norm.{kind}"] = [f"layernorm.{kind}"]
    for index, number in product(range(DEPTH), (1, 2)):
        layout[f"blocks.{index}.ls{number}.gamma"] = [f"encoder.layer.{index}.layer_scale{number}.lambda1"]
    return layout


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
