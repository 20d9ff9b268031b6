"""Any pretrained timm model as a trunk. Importing this module loads torch."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import timm
import torch
from torch import nn

from fewshot_gui.backbones.card import Card
from fewshot_gui.backbones.download import Release
from fewshot_gui.backbones.trunk_spec import TrunkSpec
from fewshot_gui.errors import FewshotError


def describe(name: str) -> tuple[Card, TrunkSpec] | None:
    """Return the card and trunk of a timm model, or None if timm publishes no weights by that name."""
    # timm also takes "hf-hub:" and "local-dir:" names, whose own files would then choose what is built.
    if not re.fullmatch(r"[\w.-]+", name) or not timm.is_model(name):
        return None
    try:
        config: Any = timm.models.get_pretrained_cfg(name)
    except RuntimeError:  # a known architecture with an unknown tag
        return None
    if not config or not config.hf_hub_id:
        return None
    # Tagged, since the weights that a bare name stands for change between versions of timm.
    trunk = f"{config.architecture}.{config.tag}" if config.tag else config.architecture
    size = config.input_size[-1]
    card = Card(f"timm's {trunk} at {size} px", trunk, size, (), licence=config.license or "")
    repository, _, revision = config.hf_hub_id.partition("@")
    build, width = partial(_build, name), partial(_width, name)
    release = Release(repository, revision or "main")
    return card, TrunkSpec(name, build, width, config.mean, config.std, downloads=(release,))


def _width(name: str, size: int) -> int:
    """Return the width of the pooled output, measured because not every architecture states it."""
    try:
        with torch.device("meta"):  # shapes only: no memory and no arithmetic
            network = timm.create_model(name, num_classes=0).eval()
            return int(network(torch.zeros(1, 3, size, size)).shape[1])
    except (AssertionError, RuntimeError) as error:
        raise FewshotError(f"{name} cannot read RGB images of {size} px. Choose another size.") from error


def _build(name: str, weights: Path, size: int) -> nn.Module:
    """Return the network with these weights. Left to find them, timm would fall back on a pickle."""
    overlay = {"file": str(weights), "custom_load": False}
    try:
        return timm.create_model(name, pretrained=True, pretrained_cfg_overlay=overlay, num_classes=0)
    except Exception as error:  # each architecture filters its checkpoint in its own way
        raise FewshotError(f"{weights}: does not hold the weights of {name}. Replace it.") from error
