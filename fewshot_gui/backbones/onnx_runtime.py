"""DINOv2 on the CPU in int8, by ONNX Runtime. Needs neither torch nor timm."""

import os
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones import dinov2
from fewshot_gui.backbones.adapters import merge
from fewshot_gui.backbones.download import fetch
from fewshot_gui.backbones.model import Model
from fewshot_gui.backbones.storage import write_whole
from fewshot_gui.progress import Report

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, on import
import onnxruntime

onnxruntime.disable_telemetry_events()  # Windows needs this too


class OnnxRuntime:
    """Each call runs on the thread that makes it, and any number may run at once."""

    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def __call__(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        embedding: NDArray[np.float32] = self._session.run(None, {"pixels": pixels})[0][0]
        return embedding


def open_onnx(model: Model, variant: dinov2.Variant, folder: Path, report: Report) -> OnnxRuntime:
    path = folder / "trunk"
    with suppress(OSError):
        stored = path.read_bytes()
        if stored[:-4] and stored[-4:] == zlib.crc32(stored[:-4]).to_bytes(4):
            return OnnxRuntime(stored[:-4])
    from fewshot_gui.backbones.onnx_graph import write_graph

    weights = dinov2.read_weights(
        model.own_weights or fetch(variant.release, report), variant, model.card.size
    )
    if model.adapters:
        weights = merge(weights, model.adapters)
    graph = write_graph(weights, model.card.size, model.card.features, True)
    with suppress(OSError):
        write_whole(path, graph + zlib.crc32(graph).to_bytes(4))
    return OnnxRuntime(graph)
