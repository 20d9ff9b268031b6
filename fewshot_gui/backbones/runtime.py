"""Choosing what runs a trunk on this machine."""

import os
import platform
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_gui.backbones.model import Model
from fewshot_gui.progress import Report, ignore

Runtime = Callable[[NDArray[np.uint8]], NDArray[np.float32]]
"""[size, size, 3] pixels to a [D] embedding. Safe to call from many threads."""


def embed(runtime: Runtime, model: Model, image: Image.Image) -> NDArray[np.float32]:
    """[V * D], the embeddings of an image's views, as `Embeddings` stores them."""
    return np.concatenate([runtime(view) for view in model.views(image)])


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def wants_cpu() -> bool:
    return os.environ.get("FEWSHOT_DEVICE") == "cpu"


def open_runtime(model: Model, folder: Path, report: Report) -> Runtime:
    """Downloads the trunk if need be. What it compiles stays in `folder`."""
    if _may_have_gpu():
        from fewshot_gui.backbones.torch_runtime import GpuFirst, TorchRuntime, find_gpu
        from fewshot_gui.backbones.torch_trunk import build_trunk

        if gpu := find_gpu():
            return GpuFirst(
                lambda: TorchRuntime(build_trunk(model, report), gpu, batch=usable_cores()),
                lambda: _open_on_cpu(model, folder, ignore),
            )
    return _open_on_cpu(model, folder, report)


def _open_on_cpu(model: Model, folder: Path, report: Report) -> Runtime:
    if model.variant:
        from fewshot_gui.backbones.onnx_runtime import open_onnx

        return open_onnx(model, model.variant, folder, report)

    from fewshot_gui.backbones.torch_runtime import TorchRuntime
    from fewshot_gui.backbones.torch_trunk import build_trunk

    return TorchRuntime(build_trunk(model, report), "cpu", batch=1)


def _may_have_gpu() -> bool:
    """Only torch can tell for sure, and importing it takes seconds."""
    if wants_cpu():
        return False
    return bool(shutil.which("nvidia-smi")) or (platform.system(), platform.machine()) == ("Darwin", "arm64")
