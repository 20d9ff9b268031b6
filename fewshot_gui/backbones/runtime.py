"""Choosing what runs a trunk on this machine."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones.model import Model
from fewshot_gui.progress import Report

Runtime = Callable[[NDArray[np.uint8]], NDArray[np.float32]]
"""[size, size, 3] pixels to a [D] embedding. Safe to call from many threads."""


def open_runtime(model: Model, folder: Path, report: Report) -> Runtime:
    if model.variant:
        from fewshot_gui.backbones.onnx_runtime import open_onnx

        return open_onnx(model, model.variant, folder, report)
    import torch

    from fewshot_gui.backbones.torch_trunk import build_trunk

    trunk = build_trunk(model, report)
    return lambda pixels: trunk(torch.from_numpy(pixels)[None])[0].numpy()
