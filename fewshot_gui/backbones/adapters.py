"""Low-rank updates of a trunk's linear layers (Hu et al. 2021), merged so that they cost nothing to run."""

import json

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load

from fewshot_gui.backbones.trunk_spec import Weights
from fewshot_gui.errors import FewshotError


def trunk_of(adapters: bytes) -> str | None:
    """Return the name of the trunk that adapters were trained on. Those of version 0.1 do not say."""
    header_end = 8 + int.from_bytes(adapters[:8], "little")  # safetensors reads metadata only from a file
    try:
        return str(json.loads(adapters[8:header_end])["__metadata__"]["trunk"])
    except (KeyError, TypeError, ValueError):
        return None


def merge(weights: Weights, adapters: bytes) -> Weights:
    """Return `weights` with `<layer>.up` [out, rank] @ `<layer>.down` [rank, in] added to each layer."""
    merged = dict(weights)
    try:
        factors = {name: factor.astype(np.float32) for name, factor in load(adapters).items()}
        for layer in {name.rpartition(".")[0] for name in factors}:
            weight = weights[f"{layer}.weight"]
            update = factors[f"{layer}.up"] @ factors[f"{layer}.down"]
            if update.shape != weight.shape or not np.isfinite(update).all():
                raise ValueError(layer)
            merged[f"{layer}.weight"] = weight + update
    except (SafetensorError, KeyError, ValueError) as error:
        raise FewshotError("The adapted weights do not fit this model's trunk. Adapt it again.") from error
    return merged
