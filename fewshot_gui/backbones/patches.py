"""The patch tokens of an image of any size, from DINOv2-S in overlapping windows."""

import math
from itertools import pairwise, product

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones.cache import Cache
from fewshot_gui.backbones.dinov2 import PATCH
from fewshot_gui.backbones.faster_device import FasterDevice
from fewshot_gui.backbones.model import Model
from fewshot_gui.backbones.runtime import choose_precision, wants_float
from fewshot_gui.backbones.storage import VERSION, read_sealed, write_sealed
from fewshot_gui.backbones.trunk_spec import Runtime
from fewshot_gui.progress import Report, ignore

PUBLISHED_SIZE = 518  # at which the positions were trained
_WINDOW = 32  # patches a side at most, since attention costs the square of a window's area
_MARGIN = 2  # patches that a window sees beyond those that it gives


class PatchTrunk:
    """The trunk that gives a model's patch tokens. Any number of threads may call it at once."""

    def __init__(
        self,
        model: Model,
        blocks: tuple[int, ...],
        cache: Cache,
        report: Report = ignore,
        *,
        final_norm: bool = False,
    ) -> None:
        from fewshot_gui.backbones.onnx_runtime import OnnxRuntime

        model = model.lender
        precision = choose_precision(model)
        tokens = "-".join(map(str, blocks)) + ("-normed" if final_norm else "")
        name = f"patches-{model.embedding_key}-{tokens}-{precision}-{VERSION}"
        self.folder = cache.folder / "tables" / name  # for what is computed with this trunk

        def write_graph(int8: bool, report: Report = ignore) -> bytes:
            from fewshot_gui.backbones.onnx_graph import write_patch_graph

            read_weights, file = model.trunk.onnx_weights, model.fetch_weights(report)
            assert read_weights
            assert file
            return write_patch_graph(
                model.trunk, read_weights(file, PUBLISHED_SIZE), blocks, int8, final_norm
            )

        def open_gpu(device: str) -> Runtime:
            from fewshot_gui.backbones.torch_graph import TorchGraph

            on_gpu = TorchGraph(write_graph(int8=False), device, half=not wants_float())
            return lambda pixels: on_gpu(pixels)[0][0]

        graph = read_sealed(self.folder / "trunk")
        if not graph:
            graph = write_graph(precision == "int8", report)
            write_sealed(self.folder / "trunk", graph)
        self._runtime = FasterDevice(OnnxRuntime(graph), open_gpu)
        self.width = len(blocks) * model.parts[0]

    def __call__(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        """Return the tokens [R, C, width] of pixels [R * PATCH, C * PATCH, 3]."""
        rows, columns = pixels.shape[0] // PATCH, pixels.shape[1] // PATCH
        tokens = np.empty((rows, columns, self.width), np.float32)
        for (top, bottom), (left, right) in product(_spans(rows), _spans(columns)):
            y, x = max(top - _MARGIN, 0), max(left - _MARGIN, 0)
            window = pixels[y * PATCH : (bottom + _MARGIN) * PATCH, x * PATCH : (right + _MARGIN) * PATCH]
            seen = self._runtime(np.ascontiguousarray(window)).reshape(len(window) // PATCH, -1, self.width)
            tokens[top:bottom, left:right] = seen[top - y : bottom - y, left - x : right - x]
        return tokens


def _spans(patches: int) -> list[tuple[int, int]]:
    """Return the start and end of the patches that each window gives along one side."""
    count = 1 if patches <= _WINDOW + _MARGIN else math.ceil(patches / (_WINDOW - 2 * _MARGIN))
    return list(pairwise(patches * index // count for index in range(count + 1)))
