"""Choosing what runs a trunk on this machine."""

import os
import platform
import shutil
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_gui.backbones.devices import Runtime, wants_cpu
from fewshot_gui.backbones.model import Model
from fewshot_gui.backbones.storage import read_sealed, write_sealed
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import digest
from fewshot_gui.locations import cache_folder
from fewshot_gui.parallel import usable_cores
from fewshot_gui.progress import Report, ignore

Precision = Literal["int8", "float"]


def embed(runtime: Runtime, model: Model, image: Image.Image) -> NDArray[np.float32]:
    """Return the embeddings of an image's views as `Embeddings` stores them, shape [V * D]."""
    return np.concatenate([runtime(view) for view in model.views(image)])


def choose_precision(model: Model) -> Precision:
    """Return the arithmetic in which this machine embeds with a model. Each has its own cache entries.

    int8 is for published weights, with which its accuracy was measured, on a processor that passes a check.
    """
    wants_float = os.environ.get("FEWSHOT_PRECISION") == "float"
    if not model.trunk.onnx_weights or model.own_weights or wants_float or _has_gpu():
        return "float"
    # Loading ONNX Runtime would slow every start, so the answer is kept for this machine and installation.
    path = cache_folder() / f"precision-{digest(repr(_installation()).encode()).hex()}"
    if not (answer := read_sealed(path)):
        from fewshot_gui.backbones.onnx_runtime import int8_is_accurate

        write_sealed(path, answer := b"int8" if int8_is_accurate() else b"float")
    return "int8" if answer == b"int8" else "float"


def open_runtime(model: Model, folder: Path, report: Report, precision: Precision | None = None) -> Runtime:
    """Return what runs the trunk, downloading it if need be. What it compiles stays in `folder`."""
    if replace(model).embedding_key != model.embedding_key:  # the copy hashes the weights anew
        raise FewshotError(f"The weights of {model.name} have changed while it was in use. Open it again.")
    int8 = (precision or choose_precision(model)) == "int8"
    if not int8 and _has_gpu():
        from fewshot_gui.backbones.gpu import find_gpu
        from fewshot_gui.backbones.torch_runtime import GpuFirst, TorchRuntime
        from fewshot_gui.backbones.torch_trunk import build_trunk

        if gpu := find_gpu():
            return GpuFirst(
                lambda: TorchRuntime(build_trunk(model, report), gpu, batch=usable_cores()),
                lambda: _open_on_cpu(model, folder, ignore, int8=False),
            )
    return _open_on_cpu(model, folder, report, int8=int8)


def _open_on_cpu(model: Model, folder: Path, report: Report, *, int8: bool) -> Runtime:
    if model.trunk.onnx_weights:
        from fewshot_gui.backbones.onnx_runtime import open_onnx

        return open_onnx(model, folder, report, int8=int8)

    from fewshot_gui.backbones.torch_runtime import TorchRuntime
    from fewshot_gui.backbones.torch_trunk import build_trunk

    return TorchRuntime(build_trunk(model, report), "cpu", batch=1)


def _has_gpu() -> bool:
    """Return whether there seems to be a GPU that torch can use. Asking torch would take seconds."""
    cuda = shutil.which("nvidia-smi") and any(_package("torch").glob("lib/*torch_cuda*"))
    return not wants_cpu() and (bool(cuda) or (platform.system(), platform.machine()) == ("Darwin", "arm64"))


def _installation() -> object:
    return platform.node(), platform.machine(), (_package("onnxruntime") / "__init__.py").stat().st_mtime_ns


def _package(name: str) -> Path:
    """Return an installed package's folder, without importing it."""
    spec = find_spec(name)
    assert spec
    return Path(spec.origin or "").parent
