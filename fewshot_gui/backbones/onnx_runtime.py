"""A vision transformer on the CPU in int8 or float, by ONNX Runtime. Needs neither torch nor timm."""

import logging
import os

import numpy as np
from numpy.typing import NDArray

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, on import
import onnxruntime

onnxruntime.disable_telemetry_events()  # Windows needs this too

_PROBE_SIZE = 128  # so that its layers are as wide as the default trunk's
_TOLERANCE = 0.04  # rounding alone gives half of this

_log = logging.getLogger(__name__)


class OnnxRuntime:
    """Runs an ONNX graph on the calling thread. Any number of calls may run at once."""

    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._engine = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._input = self._engine.get_inputs()[0].name

    def __call__(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        embedding: NDArray[np.float32] = self._engine.run(None, {self._input: pixels})[0][0]
        return embedding

    def run_batch(self, images: NDArray[np.uint8]) -> NDArray[np.float32]:
        """Return all the outputs for each image, flattened and joined: [B, N]. No row depends on another."""
        outputs = (self._engine.run(None, {self._input: image}) for image in images)
        return np.stack([np.concatenate(parts, axis=None) for parts in outputs])

    def run(self, **inputs: NDArray[np.generic]) -> list[NDArray[np.float32]]:
        """Return every output of a graph with named inputs."""
        outputs: list[NDArray[np.float32]] = self._engine.run(None, inputs)
        return outputs


def int8_is_accurate() -> bool:
    """Return whether this processor's int8 layers agree with float, on random weights and pixels."""
    from fewshot_gui.backbones.onnx_writer import write_probe

    pixels = np.random.default_rng(0).integers(256, size=(_PROBE_SIZE, _PROBE_SIZE, 3), dtype=np.uint8)
    exact, rounded = (OnnxRuntime(write_probe(_PROBE_SIZE, int8))(pixels) for int8 in (False, True))
    error = float(np.linalg.norm(rounded - exact) / np.linalg.norm(exact))
    if error > _TOLERANCE:
        _log.warning(
            "int8 is %.0f%% off on this processor, so images are read in float, slower.", 100 * error
        )
    return error <= _TOLERANCE
