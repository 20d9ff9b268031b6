"""Choosing what runs a trunk on this machine."""

import os
import platform
from dataclasses import replace
from pathlib import Path
from typing import Literal

from fewshot_gui.backbones.gpu import find_gpu, package_folder, seems_to_have_gpu
from fewshot_gui.backbones.model import Model
from fewshot_gui.backbones.storage import read_sealed, write_sealed
from fewshot_gui.backbones.trunk_spec import Runtime
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import digest
from fewshot_gui.locations import cache_folder
from fewshot_gui.parallel import usable_cores
from fewshot_gui.progress import Report, ignore

Precision = Literal["int8", "float"]


def choose_precision(model: Model) -> Precision:
    """Return the arithmetic in which this machine embeds with a model. Each has its own cache entries.

    int8 needs a processor that passes a check, and shipped or published weights, on which it was measured.
    """
    wants_float = os.environ.get("FEWSHOT_PRECISION") == "float"
    if not model.trunk.onnx_weights or model.own_weights or wants_float or seems_to_have_gpu():
        return "float"
    # Loading ONNX Runtime would slow every start, so the answer is kept for this machine and installation.
    path = cache_folder() / f"precision-{digest(repr(_installation()).encode()).hex()}"
    answer = read_sealed(path)
    if not answer:
        from fewshot_gui.backbones.onnx_runtime import int8_is_accurate

        answer = b"int8" if int8_is_accurate() else b"float"
        write_sealed(path, answer)
    return "int8" if answer == b"int8" else "float"


def open_runtime(model: Model, folder: Path, report: Report, precision: Precision | None = None) -> Runtime:
    """Return what runs a model's first trunk, downloading it if need be. Compiled files go in `folder`."""
    if replace(model).embedding_key != model.embedding_key:  # the copy hashes the weights anew
        raise FewshotError(f"The weights of {model.name} have changed while it was in use. Open it again.")
    int8 = (precision or choose_precision(model)) == "int8"
    if not int8 and seems_to_have_gpu():
        from fewshot_gui.backbones.torch_runtime import GpuFirst, TorchRuntime
        from fewshot_gui.backbones.torch_trunk import build_trunk

        gpu = find_gpu()
        if gpu:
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


def _installation() -> object:
    """Return what identifies this machine and its installation of ONNX Runtime."""
    installed = (package_folder("onnxruntime") / "__init__.py").stat().st_mtime_ns
    return platform.node(), platform.machine(), installed
