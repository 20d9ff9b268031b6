"""Finding the images that look most like some others."""

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.prediction.predictions import Rows
from fewshot_gui.project.results import Results

_MOST_ASKED = 64  # images; more are stood for by an even sample


def most_similar(results: Results, rows: Rows, count: int) -> Rows:
    """Return some rows, then the `count` that are closest to any of them, the closest first."""
    prepared, slots = results.prepared, results.slots
    if prepared is None or not len(asked := rows[prepared.index(slots[rows]) >= 0]):
        raise FewshotError("There is nothing to compare: this image has not been read.")
    wanted = prepared.points_of(slots[asked[:: len(asked) // (_MOST_ASKED + 1) + 1]]).numpy()
    gaps, lengths = np.full(len(slots), np.inf, np.float32), np.square(wanted).sum(1)
    for chunk, bags in prepared.chunks(slots):
        points = bags[:, 0].numpy()
        gaps[chunk] = np.square(points).sum(1) + (lengths - 2 * points @ wanted.T).min(1)
    gaps[rows] = np.inf
    closest = np.argsort(gaps, kind="stable")[:count]
    return np.concatenate([rows, closest[np.isfinite(gaps[closest])]])
