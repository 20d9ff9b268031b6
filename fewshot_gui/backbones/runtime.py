"""Choosing what runs a trunk on this machine."""

import os
import platform
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from fewshot_gui.backbones.faster_device import FasterDevice
from fewshot_gui.backbones.gpu import package_folder
from fewshot_gui.backbones.model import Model
from fewshot_gui.backbones.storage import read_or_make
from fewshot_gui.backbones.trunk_spec import Runtime
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import digest
from fewshot_gui.locations import cache_folder
from fewshot_gui.progress import Report, ignore

Precision = Literal["int8", "float"]

_GPU_BATCH_PIXELS = 256 * 140**2


def choose_precision(model: Model) -> Precision:
    """Return the arithmetic in which this machine embeds with a model. Each has its own cache entries.

    int8 needs a processor that passes a check, and shipped or published weights, on which it was measured.
    A GPU's embeddings go with the CPU's, since half precision is closer to float than int8 is.
    """
    if not model.trunk.onnx_weights or model.own_weights or wants_float():
        return "float"
    # Loading ONNX Runtime would slow every start, so the answer is kept for this machine and installation.
    path = cache_folder() / f"precision-{digest(repr(_installation()).encode()).hex()}"
    return "int8" if read_or_make(path, _measure_precision) == b"int8" else "float"


def _measure_precision() -> bytes:
    from fewshot_gui.backbones.onnx_runtime import int8_is_accurate

    return b"int8" if int8_is_accurate() else b"float"


def wants_float() -> bool:
    """Return whether the user has asked for neither int8 nor half precision."""
    return os.environ.get("FEWSHOT_PRECISION") == "float"


def open_runtime(
    model: Model, folder: Path, report: Report, precision: Precision | None = None
) -> FasterDevice:
    """Return what runs a model's first trunk, downloading it if need be. Compiled files go in `folder`."""
    if replace(model).embedding_key != model.embedding_key:  # the copy hashes the weights anew
        raise FewshotError(f"The weights of {model.name} have changed while it was in use. Open it again.")
    if model.trunk.in_numpy:
        return FasterDevice(model.trunk.in_numpy, None)
    open_on_gpu = partial(_open_in_torch, model, ignore)
    if not model.trunk.onnx_weights:
        return FasterDevice(_open_in_torch(model, report, "cpu"), open_on_gpu)

    from fewshot_gui.backbones.onnx_runtime import OnnxRuntime

    precision = precision or choose_precision(model)
    graph = read_or_make(folder / f"trunk-{precision}", partial(_compile, model, precision, report))
    return FasterDevice(OnnxRuntime(graph).run_batch, open_on_gpu)


def open_graph(graph: bytes, write_float_graph: Callable[[], bytes], gpu_batch: int) -> FasterDevice:
    """Return what runs an ONNX graph of one image, as `OnnxRuntime.run_batch` does, on the faster device."""
    from fewshot_gui.backbones.onnx_runtime import OnnxRuntime

    def open_on_gpu(device: str) -> Runtime:
        from fewshot_gui.backbones.torch_graph import TorchGraph
        from fewshot_gui.backbones.torch_runtime import TorchRuntime

        return TorchRuntime(TorchGraph(write_float_graph()), device, gpu_batch, half=not wants_float())

    return FasterDevice(OnnxRuntime(graph).run_batch, open_on_gpu)


def _compile(model: Model, precision: Precision, report: Report) -> bytes:
    from fewshot_gui.backbones.onnx_graph import write_graph  # a warm start does without the onnx package

    size, features = model.card.size, model.card.features
    return write_graph(model.trunk, model.read_weights(size, report), size, features, precision == "int8")


def _open_in_torch(model: Model, report: Report, device: str) -> Runtime:
    from fewshot_gui.backbones.torch_runtime import TorchRuntime
    from fewshot_gui.backbones.torch_trunk import build_trunk

    trunk = build_trunk(model, report)
    if device == "cpu":  # one image at a time, so that no embedding depends on its batch
        return TorchRuntime(trunk, device, batch=1)
    batch = max(1, _GPU_BATCH_PIXELS // model.card.size**2)
    return TorchRuntime(trunk, device, batch, half=not wants_float())


def _installation() -> object:
    """Return what identifies this machine and its installation of ONNX Runtime."""
    installed = (package_folder("onnxruntime") / "__init__.py").stat().st_mtime_ns
    return platform.node(), platform.machine(), installed
