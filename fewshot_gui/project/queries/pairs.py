"""The images of two classes, in the order in which to compare them."""

import numpy as np

from fewshot_gui.prediction.predictions import Mark, Rows
from fewshot_gui.project.results import Results

_CHUNK = 8192


def rows_most_like(results: Results, name: str, other: str) -> Rows:
    """Return the images that have a class, beginning with those that are most like another class."""
    if name not in results.classes:
        return np.empty(0, np.int64)
    rows = np.flatnonzero(results.predictions.of_class(results.classes.index(name))[0] <= Mark.PREDICTED)
    if not (results.fit and {name, other} <= set(results.fitted_classes)):
        return rows
    columns = [results.fitted_classes.index(each) for each in (name, other)]
    chunks = np.array_split(results.slots[rows], len(rows) // _CHUNK + 1)
    own, rival = np.concatenate([results.fit.distances(chunk)[:, columns] for chunk in chunks]).T
    return rows[np.argsort(rival - own, kind="stable")]
