"""How long reading would take with other tiles, from a few timings on this machine."""

import time
from dataclasses import dataclass
from pathlib import Path

from fewshot_gui.backbones import Framing, Model
from fewshot_gui.backbones.runtime import open_runtime
from fewshot_gui.images import decode
from fewshot_gui.parallel import usable_cores
from fewshot_gui.progress import ignore

_TIMED_VIEWS = 4


@dataclass(frozen=True)
class Pace:
    """The cost of reading an image, on one core."""

    decoding: float  # seconds, for an image at its full size
    view: float  # seconds
    view_bytes: int  # in the cache
    size: int  # of a view, in pixels

    def seconds(self, framing: Framing, images: int) -> float:
        return images * (self.decoding + framing.views * self.view) / usable_cores()


def measure_pace(model: Model, compiled_in: Path, file: Path) -> Pace:
    """Return how long this machine takes to decode a file, and to embed one view of it."""
    runtime = open_runtime(model, compiled_in, ignore)
    start = time.perf_counter()
    pixels = model.pixels(decode(file).image)
    decoding = time.perf_counter() - start
    width = len(runtime(pixels))  # the first call is slower, and is not timed
    start = time.perf_counter()
    for _ in range(_TIMED_VIEWS):
        runtime(pixels)
    return Pace(decoding, (time.perf_counter() - start) / _TIMED_VIEWS, 2 * width, model.card.size)
