"""The numbers behind the window's pictures: the map, the histograms, the matrix and the heat map."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.images import read_file
from fewshot_gui.items import Box
from fewshot_gui.prediction.predictions import NO_CLASS, Status
from fewshot_gui.project.workspace import Workspace

if TYPE_CHECKING:
    from fewshot_gui.prediction.fit import Fit

Rows = NDArray[np.int64]

IN_DOUBT = 0.9
"""A prediction of less confidence lies between its two nearest classes."""

_BARS = 60
_SAMPLE = 20_000  # images behind the histograms and the closeness of classes
_CHUNK = 8192


@dataclass(frozen=True, eq=False)
class Chart:
    """The map. A spot is a complex number, or NaN."""

    spots: NDArray[np.complex64]  # by row
    prototypes: dict[str, complex]


@dataclass(frozen=True, eq=False)
class Histograms:
    """The folder's distances to each of the C classes that have examples."""

    classes: list[str]
    edges: NDArray[np.float64]  # [B + 1]
    nearest: NDArray[
        np.int64
    ]  # [C, B], of the images that are nearest to the class, or have it among several
    others: NDArray[np.int64]  # [C, B]
    examples: list[NDArray[np.float32]]


@dataclass(frozen=True, eq=False)
class Matrix:
    """Row i is about the images that are nearest to class i."""

    classes: list[str]
    distance: NDArray[np.float64]  # [C, C] their mean distance to each class, or NaN
    in_doubt: NDArray[np.int64]  # [C, C] how many of them might be of each other class


class Pictures:
    """A project at one moment. Make it on the workspace's thread; any thread may then ask it."""

    def __init__(self, workspace: Workspace) -> None:
        self._results = workspace.results()
        self._predictions = self._results.predictions
        self._fit = self._results.fit
        self._prepared = workspace.prepared
        self._scorer = workspace.scorer
        self._folder = workspace.folder

    def chart(self) -> Chart:
        prepared, slots, atlas = self._prepared, self._results.slots, self._scorer.atlas
        prototypes = {}
        if prepared and len(placed := np.unique(slots[prepared.index(slots) >= 0])):
            atlas.cover(placed, prepared.points_of)
            if fit := self._fit:
                spots = atlas.locator(prepared.points_of)(fit.examples.means)
                prototypes = dict(zip(self._classes(fit), spots.tolist(), strict=True))
        return Chart(atlas.spots(slots), prototypes)

    def histograms(self) -> Histograms | None:
        """None while no class has an example."""
        if not (fit := self._fit):
            return None
        distances, examples = self._sample(fit), self._results.examples
        own = fit.distances(examples.slots)[
            np.arange(len(examples.class_indices)), fit.class_indices.searchsorted(examples.class_indices)
        ]
        marked = np.concatenate([own, [self._results.unknown_above], np.quantile(distances, [0, 0.995])])
        edges = np.linspace(marked.min(), marked.max() + 1e-6, _BARS + 1)
        bars = np.minimum(edges.searchsorted(distances, "right") - 1, _BARS - 1)
        counts = np.zeros((2, len(fit.class_indices), _BARS), np.int64)
        columns = np.arange(len(fit.class_indices))
        others = (
            distances > self._results.unknown_above
            if fit.several
            else distances.argmin(1)[:, None] != columns
        )
        np.add.at(counts, (others.astype(int), columns, bars), 1)
        by_class = [own[examples.class_indices == each] for each in fit.class_indices]
        return Histograms(self._classes(fit), edges, counts[0], counts[1], by_class)

    def within(self, name: str, low: float, high: float) -> Rows:
        """The images at such a distance from a class."""
        distances = self._results.distances_to(np.full(len(self._results), self._bin(name), np.int16))
        return np.flatnonzero((low <= distances) & (distances <= high))

    def matrix(self) -> Matrix | None:
        """None while no class has an example."""
        if not (fit := self._fit):
            return None
        distances, shape = self._sample(fit), (len(fit.class_indices), len(fit.class_indices))
        nearest, totals, in_doubt = distances.argmin(1), np.zeros(shape), np.zeros(shape, np.int64)
        np.add.at(totals, nearest, distances)
        np.add.at(in_doubt, tuple(self._doubts(fit)[1].T), 1)
        sizes = np.bincount(nearest, minlength=len(fit.class_indices))[:, None]
        return Matrix(self._classes(fit), totals / np.where(sizes, sizes, np.nan), in_doubt)

    def between(self, name: str, rival: str) -> Rows:
        """The images that are predicted as one class, and might be of another."""
        if not (fit := self._fit):
            return np.empty(0, np.int64)
        rows, columns = self._doubts(fit)
        return rows[
            np.flatnonzero((fit.class_indices[columns] == (self._bin(name), self._bin(rival))).all(1))
        ]

    def heat(self, row: int, name: str | None) -> tuple[str, NDArray[np.float32], Box] | None:
        """A class, the nearest unless a known one is named, and how much each patch pulls towards it.

        The patches are those of the view that decided, which lies in the box.
        """
        fit, model = self._fit, self._scorer.model
        if not fit or self._predictions.nearest[row] == NO_CLASS:
            return None
        from fewshot_gui.review.heat import heat  # loads timm

        classes = self._classes(fit)
        name = name if name in classes else self._results.classes[self._predictions.nearest[row]]
        column = classes.index(name)
        view = fit.deciding_views(int(self._results.slots[row]))[column]
        pixels = model.views(model.decode(read_file(self._folder / self._results.paths[row])).image)[view]
        pull = heat(self._scorer.trunk, fit.prepared.space, fit.classifier, pixels, column)
        return name, pull, model.framing.boxes()[view]

    def _classes(self, fit: "Fit") -> list[str]:
        return [self._results.classes[each] for each in fit.class_indices.tolist()]

    def _bin(self, name: str) -> int:
        return self._results.classes.index(name) if name in self._results.classes else NO_CLASS

    def _sample(self, fit: "Fit") -> NDArray[np.float32]:
        """[n, C] distances of evenly spaced images, or of the examples if the folder has none."""
        slots = self._results.slots[self._predictions.nearest != NO_CLASS]
        return fit.distances(
            slots[:: len(slots) // _SAMPLE + 1] if len(slots) else self._results.examples.slots
        )

    def _doubts(self, fit: "Fit") -> tuple[Rows, NDArray[np.int64]]:
        """The rows in doubt, and [n, 2] the columns of their two nearest classes."""
        predictions = self._predictions
        if fit.several:  # a second class is no rival, so the doubt is whether it is there too
            second = np.sort(np.nan_to_num(predictions.probabilities), 1)[:, -2:][:, 0]
            doubtful = (second > 1 - IN_DOUBT) & (second < IN_DOUBT)
        else:
            doubtful = predictions.confidence < IN_DOUBT
        rows = np.flatnonzero((predictions.status == Status.PREDICTED) & doubtful)
        if not len(rows) or len(fit.class_indices) < 2:
            return rows[:0], np.empty((0, 2), np.int64)
        chunks = np.array_split(self._results.slots[rows], len(rows) // _CHUNK + 1)
        return rows, np.concatenate([np.argsort(fit.distances(chunk))[:, :2] for chunk in chunks])
