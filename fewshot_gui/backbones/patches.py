"""The patch tokens of an image of any size, from the trunk in overlapping windows."""

import math
from itertools import pairwise, product

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones.cache import Cache
from fewshot_gui.backbones.dinov2 import PATCH
from fewshot_gui.backbones.model import Model
from fewshot_gui.backbones.runtime import choose_precision, open_graph
from fewshot_gui.backbones.storage import VERSION, read_sealed, write_sealed
from fewshot_gui.progress import Report, ignore

PUBLISHED_SIZE = 518  # at which the positions were trained
_LARGEST_WHOLE = 26  # patches a side, up to which windows would save next to nothing
_WINDOW = 16  # patches a side at most, since attention costs the square of a window's area
_MARGIN = 1  # patches that a window sees beyond those that it gives
_GPU_BATCH = 16  # windows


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
        model = model.lender
        precision = choose_precision(model)
        tokens = "-".join(map(str, blocks)) + ("-normed" if final_norm else "")
        name = f"patches-{model.embedding_key}-{tokens}-by-{_WINDOW}-{precision}-{VERSION}"
        self.folder = cache.folder / "tables" / name  # for what is computed with this trunk

        def write_graph(int8: bool, report: Report = ignore) -> bytes:
            from fewshot_gui.backbones.onnx_graph import write_patch_graph

            read_weights, file = model.trunk.onnx_weights, model.fetch_weights(report)
            assert read_weights
            assert file
            return write_patch_graph(
                model.trunk, read_weights(file, PUBLISHED_SIZE), blocks, int8, final_norm
            )

        graph = read_sealed(self.folder / "trunk")
        if not graph:
            graph = write_graph(precision == "int8", report)
            write_sealed(self.folder / "trunk", graph)
        self._runtime = open_graph(graph, lambda: write_graph(int8=False), _GPU_BATCH)
        self.width = len(blocks) * model.parts[0]

    def __call__(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        """Return the tokens [R, C, width] of pixels [R * PATCH, C * PATCH, 3]."""
        rows, columns = pixels.shape[0] // PATCH, pixels.shape[1] // PATCH
        tokens = np.empty((rows, columns, self.width), np.float32)
        for (top, bottom), (left, right) in product(_spans(rows), _spans(columns)):
            y, x = max(top - _MARGIN, 0), max(left - _MARGIN, 0)
            window = pixels[y * PATCH : (bottom + _MARGIN) * PATCH, x * PATCH : (right + _MARGIN) * PATCH]
            output = self._runtime(np.array([window]))
            seen = output.reshape(len(window) // PATCH, -1, self.width)
            tokens[top:bottom, left:right] = seen[top - y : bottom - y, left - x : right - x]
        return tokens


def _spans(patches: int) -> list[tuple[int, int]]:
    """Return the start and end of the patches that each window gives along one side."""
    count = 1 if patches <= _LARGEST_WHOLE else math.ceil(patches / _WINDOW)
    return list(pairwise(patches * index // count for index in range(count + 1)))
