"""The patch tokens of an image of any size, from the trunk in overlapping windows."""

import math
from collections import defaultdict
from itertools import product

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones.cache import Cache
from fewshot_gui.backbones.dinov2 import PATCH
from fewshot_gui.backbones.model import Model
from fewshot_gui.backbones.runtime import choose_precision, open_graph
from fewshot_gui.backbones.storage import VERSION, read_or_make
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

            weights = model.read_weights(PUBLISHED_SIZE, report)
            return write_patch_graph(model.trunk, weights, blocks, int8, final_norm)

        graph = read_or_make(self.folder / "trunk", lambda: write_graph(precision == "int8", report))
        self._runtime = open_graph(graph, lambda: write_graph(int8=False), _GPU_BATCH)
        self.width = len(blocks) * model.parts[0]

    def __call__(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        """Return the tokens [R, C, width] of pixels [R * PATCH, C * PATCH, 3]."""
        rows, columns = pixels.shape[0] // PATCH, pixels.shape[1] // PATCH
        by_shape = defaultdict(list)  # windows of one shape go to a GPU together
        for down, across in product(_spans(rows), _spans(columns)):
            window = pixels[down.seen_pixels, across.seen_pixels]
            by_shape[window.shape].append((down, across, window))
        tokens = np.empty((rows, columns, self.width), np.float32)
        for group in by_shape.values():
            outputs = self._runtime(np.array([window for _, _, window in group]))
            for (down, across, window), output in zip(group, outputs, strict=True):
                seen = output.reshape(len(window) // PATCH, -1, self.width)
                tokens[down.given, across.given] = seen[down.given_in_window, across.given_in_window]
        return tokens


class _Span:
    """A window along one side: the patches that it gives, and the pixels that it sees."""

    def __init__(self, start: int, stop: int) -> None:
        first_seen = max(start - _MARGIN, 0)
        self.given = slice(start, stop)
        self.given_in_window = slice(start - first_seen, stop - first_seen)
        self.seen_pixels = slice(first_seen * PATCH, (stop + _MARGIN) * PATCH)


def _spans(patches: int) -> list[_Span]:
    count = 1 if patches <= _LARGEST_WHOLE else math.ceil(patches / _WINDOW)
    return [_Span(patches * index // count, patches * (index + 1) // count) for index in range(count)]
