"""Ordering images by how much they look like other images, or like a class."""

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.items import Mark, Rows
from fewshot_gui.items.arrays import in_chunks
from fewshot_gui.project.queries.reviewing import Review
from fewshot_gui.project.results import Results

_MAX_QUERIES = 64  # images; an even sample stands in for more
_CHUNK = 8192


def most_similar(results: Results, rows: Rows, count: int) -> Rows:
    """Return the given rows, then the `count` that are closest to any of them, the closest first."""
    prepared, slots = results.prepared, results.slots
    embedded = rows[prepared.index(slots[rows]) >= 0] if prepared else rows[:0]
    if prepared is None or not len(embedded):
        raise FewshotError("There is nothing to compare: this image has not been read.")
    step = len(embedded) // (_MAX_QUERIES + 1) + 1
    queries = prepared.points_of(slots[embedded[::step]]).numpy()
    query_norms = np.square(queries).sum(1)
    distances = np.full(len(slots), np.inf, np.float32)  # squared, to the closest query
    for chunk, bags in prepared.chunks(slots):
        points = bags[:, 0].numpy()
        distances[chunk] = np.square(points).sum(1) + (query_norms - 2 * points @ queries.T).min(1)
    distances[rows] = np.inf
    closest = np.argsort(distances, kind="stable")[:count]
    return np.concatenate([rows, closest[np.isfinite(distances[closest])]])


def largest_repeats(results: Results, count: int) -> list[Rows]:
    """Return the largest groups of copies, near-copies and bursts."""
    return sorted(Review(results).repeats(), key=len, reverse=True)[:count]


def side_by_side(results: Results, one: str, other: str) -> tuple[Rows, Rows]:
    """Return the images of two classes, each beginning with those that are most like the other."""
    return rows_most_like(results, one, other), rows_most_like(results, other, one)


def rows_most_like(results: Results, name: str, other: str) -> Rows:
    """Return the images that have a class, beginning with those that are most like another class."""
    if name not in results.classes:
        return np.empty(0, np.int64)
    marks, _ = results.predictions.of_class(results.classes.index(name))
    rows = np.flatnonzero(marks <= Mark.PREDICTED)
    if not (results.fit and {name, other} <= set(results.fitted_classes)):
        return rows
    columns = [results.fitted_classes.index(name), results.fitted_classes.index(other)]
    chunks = in_chunks(results.slots[rows], _CHUNK)
    own, rival = np.concatenate([results.fit.distances(chunk)[:, columns] for chunk in chunks]).T
    return rows[np.argsort(rival - own, kind="stable")]
