"""The trunks that need no download: a Conv-4 (Vinyals et al. 2016), and the pixels themselves."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError

from fewshot_gui.backbones.card import CONV4, CONV4_BLOCKS, CONV4_CHANNELS, PIXELS, SMALL_SIZES
from fewshot_gui.backbones.trunk_spec import TrunkSpec
from fewshot_gui.errors import FewshotError

if TYPE_CHECKING:
    from torch import nn

# White becomes 0 and black 1, so that the zeros with which a convolution pads look like paper.
MEAN = (1.0, 1.0, 1.0)
STD = (-1.0, -1.0, -1.0)


def _conv4(weights: Path | None, size: int) -> "nn.Module":
    """Return a Conv-4, untrained if there are no weights.

    Each block pools before it normalises, which nearly halves the cost of training. The last has no ReLU,
    so that the embeddings are centred and their cosines use the whole range.
    """
    import torch
    from safetensors.torch import load_file
    from torch import nn

    layers: list[nn.Module] = []
    for block in range(CONV4_BLOCKS):
        convolution = nn.Conv2d(CONV4_CHANNELS if block else 3, CONV4_CHANNELS, 3, padding=1, bias=False)
        layers += convolution, nn.MaxPool2d(2), nn.BatchNorm2d(CONV4_CHANNELS), nn.ReLU(inplace=True)
    network = nn.Sequential(*layers[:-1], nn.Flatten())
    try:
        if weights:
            network.load_state_dict(load_file(weights))
    except (OSError, RuntimeError, SafetensorError) as error:
        raise FewshotError(f"{weights}: does not hold the weights of a Conv-4. Replace it.") from error
    # The stubs of torch 2.13 lack this argument, and those of 2.14 have it.
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload, no-any-return, unused-ignore]


def _flatten(weights: Path | None, size: int) -> "nn.Module":
    from torch import nn

    return nn.Flatten()


def _darkness(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Return what `_flatten` gives for normalised pixels."""
    planes = (255 - pixels).transpose(0, 3, 1, 2)
    return (planes.reshape(len(pixels), -1) / 255).astype(np.float32)


CONV4_TRUNK = TrunkSpec(
    CONV4,
    _conv4,
    lambda size: CONV4_CHANNELS * (size >> CONV4_BLOCKS) ** 2,
    MEAN,
    STD,
    SMALL_SIZES,
    own_weights="required",
)
PIXELS_TRUNK = TrunkSpec(
    PIXELS, _flatten, lambda size: 3 * size**2, MEAN, STD, SMALL_SIZES, in_numpy=_darkness
)
