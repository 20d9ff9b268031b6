"""The record that describes a trunk. The table of them is in `trunks`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones.card import MAX_SIZE
from fewshot_gui.backbones.download import Release

if TYPE_CHECKING:
    from torch import nn

Weights = dict[str, NDArray[np.float32]]

Runtime = Callable[[NDArray[np.uint8]], NDArray[np.float32]]
"""Runs a network on pixels, from any thread. A trunk's embeds [B, size, size, 3] as [B, D]."""


@dataclass(frozen=True)
class TextSpec:
    """How a trunk that reads words compares a text with its pooled output."""

    padding: int  # the token that fills a short text
    scale: float  # with `bias`, turns a cosine into the log-odds of a match
    bias: float


@dataclass(frozen=True)
class TrunkSpec:
    """A network that embeds images. Only `build` should import torch, which takes seconds."""

    name: str  # as a model card gives it
    # From a weights file, if any, and a size. The network maps [B, 3, H, W] to [B, D].
    build: Callable[[Any, int], "nn.Module"]
    width: Callable[[int], int]  # D, or that of one feature, at an input size
    mean: tuple[float, ...]  # of red, green and blue from 0 to 1, to normalise them
    std: tuple[float, ...]
    sizes: range = range(1, MAX_SIZE + 1)
    default_size: int | None = None  # with one, its name is a model, and it needs no model folder
    downloads: tuple[Release, ...] = ()  # the published weights, then any other file that it needs
    own_weights: Literal["allowed", "required", "refused"] = "allowed"  # those in a model folder
    blocks: int = 0  # of a vision transformer whose card names features; 0 if its output is the embedding
    onnx_weights: Callable[[Path, int], Weights] | None = None  # for a transformer that runs in int8
    in_numpy: Runtime | None = None  # for a trunk so simple that it needs no library
    is_dinov2: bool = False  # so it can be adapted, and gives heat maps and the changes of frames
    text: TextSpec | None = None
    consent_megabytes: int = 0  # the size of a download that is too large to start unasked


def timm_network(architecture: str, weights: Weights, **options: Any) -> "nn.Module":
    """Return one of timm's networks with these weights."""
    import timm
    import torch

    with torch.device("meta"):  # skips a second of random initialisation
        network = timm.create_model(architecture, **options)
    assign(network, weights)
    return network


def assign(network: "nn.Module", weights: Weights) -> None:
    from torch import from_numpy

    network.load_state_dict({name: from_numpy(array) for name, array in weights.items()}, assign=True)
