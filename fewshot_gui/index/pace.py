"""How long reading would take with other tiles, from a few timings on this machine."""

import time
from dataclasses import dataclass
from pathlib import Path

from fewshot_gui.backbones import Cache, Framing, Model
from fewshot_gui.backbones.ensemble import Ensemble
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


def measure_pace(model: Model, file: Path) -> Pace:
    """Return how long this machine takes to decode a file, and to embed one view of it."""
    with Ensemble(model, Cache(), ignore) as ensemble:
        start = time.perf_counter()
        image = decode(file).image
        views = [member.pixels(image) for member in model.members]
        decoding = time.perf_counter() - start
        finished = []  # the first round is slower, and is not timed
        for _ in range(1 + _TIMED_VIEWS):
            for member, pixels in enumerate(views):
                ensemble.run(pixels, member)
            finished.append(time.perf_counter())
    seconds = (finished[-1] - finished[0]) / _TIMED_VIEWS
    return Pace(decoding, seconds, 2 * sum(model.parts), model.card.size)
