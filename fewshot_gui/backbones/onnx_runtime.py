"""DINOv2 on the CPU in int8, by ONNX Runtime. Needs neither torch nor timm."""

import logging
import os
import platform
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones import dinov2
from fewshot_gui.backbones.adapters import merge
from fewshot_gui.backbones.card import Feature
from fewshot_gui.backbones.download import fetch
from fewshot_gui.backbones.model import Model
from fewshot_gui.backbones.storage import read_sealed, write_sealed
from fewshot_gui.progress import Report

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, on import
import onnxruntime

onnxruntime.disable_telemetry_events()  # Windows needs this too

_PROBE = (Feature("mean", 3),)  # a few blocks run every kernel, in a fraction of the time and memory
_TOLERANCE = 0.08

_log = logging.getLogger(__name__)


class OnnxRuntime:
    """Each call runs on the thread that makes it, and any number may run at once."""

    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._engine = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._input = self._engine.get_inputs()[0].name

    def __call__(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        embedding: NDArray[np.float32] = self._engine.run(None, {self._input: pixels})[0][0]
        return embedding


def open_onnx(model: Model, variant: dinov2.Variant, folder: Path, report: Report) -> OnnxRuntime:
    """The first use on a machine compiles the trunk, and keeps it in `folder`."""
    path = folder / f"trunk-{platform.machine()}-{onnxruntime.__version__}"
    if not (graph := read_sealed(path)):
        graph = _compile(model, variant, report)
        write_sealed(path, graph)
    return OnnxRuntime(graph)


def int8_error(weights: dinov2.Weights, size: int) -> float:
    """How far int8 is from float on this processor, relative to the length of an embedding."""
    from fewshot_gui.backbones.onnx_graph import write_graph

    y, x = np.mgrid[:size, :size]
    rings = np.stack([(x * x + y * y) // 16, 3 * x, x * y // 8], axis=-1).astype(np.uint8)
    exact, rounded = (OnnxRuntime(write_graph(weights, size, _PROBE, int8))(rings) for int8 in (False, True))
    return float(np.linalg.norm(rounded - exact) / np.linalg.norm(exact))


def _compile(model: Model, variant: dinov2.Variant, report: Report) -> bytes:
    from fewshot_gui.backbones.onnx_graph import write_graph  # a warm start does without the onnx package

    card = model.card
    weights = dinov2.read_weights(model.own_weights or fetch(variant.release, report), variant, card.size)
    if model.adapters:
        weights = merge(weights, model.adapters)
    error = int8_error(weights, card.size)
    if error > _TOLERANCE:
        _log.warning(
            "int8 is %.0f%% off on this processor, so images are read in float, slower.", 100 * error
        )
    return write_graph(weights, card.size, card.features, quantised=error <= _TOLERANCE)
