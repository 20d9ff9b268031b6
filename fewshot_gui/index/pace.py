"""How long reading would take with other tiles, from a few timings on this machine."""

import time
from pathlib import Path

from fewshot_gui.backbones import Cache, Model
from fewshot_gui.backbones.ensemble import Ensemble
from fewshot_gui.images import decode
from fewshot_gui.items.framing import Pace
from fewshot_gui.progress import ignore

_TIMED_VIEWS = 4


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
