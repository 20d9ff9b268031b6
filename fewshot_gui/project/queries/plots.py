"""The numbers behind the window's plots: the map, the histograms, the confusion matrix and the heat map."""

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones.surface import SIDE
from fewshot_gui.errors import FewshotError
from fewshot_gui.images.crops import CropReader
from fewshot_gui.items import Box, Floats, Mask, Rows, Status
from fewshot_gui.items.arrays import sorted_unique
from fewshot_gui.items.box import Crop
from fewshot_gui.items.plots import Chart, Histograms, Matrix
from fewshot_gui.items.predictions import NO_CLASS
from fewshot_gui.project.results import Results

SURE = 0.9
"""A prediction of less confidence lies between its two likeliest classes."""

_SAMPLE = 20_000  # images behind the histograms and the matrix's distances
_CHUNK = 8192


class Plots:
    """Plots of one `Results`. Any thread may ask for them. Those of classes are None without a fit."""

    def __init__(self, results: Results) -> None:
        self._results, self._predictions, self._fit = results, results.predictions, results.fit
        self._slots, self._classes = results.slots, results.fitted_classes

    def chart(self) -> Chart:
        prepared, layout, prototypes = self._results.prepared, self._results.predictor.map_layout, {}
        placed = sorted_unique(self._slots[prepared.index(self._slots) >= 0] if prepared else self._slots[:0])
        if prepared and len(placed):
            layout.cover(placed, prepared.points_of)
            if self._fit:
                spots = layout.locator(prepared.points_of)(self._fit.support.means)
                prototypes = dict(zip(self._classes, spots.tolist(), strict=True))
        return Chart(layout.spots(self._slots), prototypes)

    def histograms(self) -> Histograms | None:
        fit = self._fit
        if not fit:
            return None
        rows, yes = self._sample(), self._results.training_set.yes
        own = fit.distances(yes.slots)[np.arange(len(yes.slots)), fit.classes.searchsorted(yes.classes)]
        return Histograms.of(
            self._classes,
            distances=fit.distances(self._slots[rows]),
            favoured=self._predictions.favoured(rows)[:, fit.classes],
            examples=[own[yes.classes == index] for index in fit.classes],
            threshold=self._results.unknown_above,
        )

    def within(self, name: str, low: float, high: float) -> Rows:
        """Return the images at such a distance from a class."""
        distances = self._results.distances_to(self._index(name))
        return np.flatnonzero((low <= distances) & (distances <= high))

    def matrix(self) -> Matrix | None:
        fit = self._fit
        if not fit:
            return None
        rows = self._sample()
        rows = rows[(self._predictions.nearest[rows] != NO_CLASS) & self._unseen()[rows]]
        nearest = fit.classes.searchsorted(self._predictions.nearest[rows])
        return Matrix.of(self._classes, fit.distances(self._slots[rows]), nearest, self._contested()[1])

    def between(self, name: str, rival: str) -> Rows:
        """Return the images that are predicted as one class, and might be of another."""
        fit = self._fit
        if not fit:
            return np.empty(0, np.int64)
        rows, columns = self._contested()
        return rows[np.flatnonzero((fit.classes[columns] == (self._index(name), self._index(rival))).all(1))]

    def heat(self, row: int, name: str | None) -> tuple[str, Floats, Box] | None:
        """Return a class, how much each patch pulls an image towards it, and the view that holds the patches.

        The class is the nearest, unless one with examples is named. For a normal class, which an inspection
        takes by default, the map says how odd each patch is.
        """
        fit, predictor, items = self._fit, self._results.predictor, self._results.items
        nearest = self._predictions.nearest[row]
        if not fit or nearest == NO_CLASS:
            return None
        if predictor.model.fixed_camera:
            raise FewshotError("not for camera traps")
        normal = self._results.normal_class
        if normal is not None and name in (None, self._results.classes[normal]):
            odd = odd_patches(self._results, np.array([row]))[row]
            return self._results.classes[normal], odd, predictor.model.framing.region
        from fewshot_gui.review.heat import heat  # loads timm

        name = name if name in self._classes else self._results.classes[nearest]
        column, model = self._classes.index(name), predictor.model
        view = fit.deciding_views(int(self._slots[row]))[column]
        box = items.box(row)
        if box:
            crop = Crop(items.full_path(row), box)
            _, image = CropReader().read(crop, model.card.size, model.framing.display)
        else:
            image = model.decode(items.full_path(row)).image
        pixels = model.views(image)[view]
        stored = predictor.embeddings.load(self._slots[[row]], view)[0]
        pull = heat(predictor.trunk, fit.prepared.space, fit.classifier, pixels, column, stored)
        return name, pull, model.framing.boxes()[view]

    def _index(self, name: str) -> int:
        return self._results.classes.index(name) if name in self._results.classes else NO_CLASS

    def _sample(self) -> Rows:
        """Return evenly spaced rows that have been scored."""
        rows = np.flatnonzero(~np.isnan(self._predictions.novelty))
        return rows[:: len(rows) // _SAMPLE + 1]

    def _unseen(self) -> Mask:
        """Return which rows are in no sequence or clip with an example, which would flatter the model."""
        groups = self._results.groups
        if groups is None:
            return np.ones(len(self._slots), bool)
        return ~np.isin(groups, self._results.sequences_of(self._results.training_set.yes.slots))

    def _contested(self) -> tuple[Rows, NDArray[np.int64]]:
        """Return the predicted rows that are in doubt, and the columns of their two likeliest classes."""
        predictions, pairs = self._predictions, [np.empty((0, 2), np.int64)]
        contested = (predictions.status == Status.PREDICTED) & predictions.contested(SURE) & self._unseen()
        rows = np.flatnonzero(contested & (len(self._classes) > 1))
        for start in range(0, len(rows), _CHUNK):
            logits = self._results.logits(rows[start : start + _CHUNK])
            if logits is not None:
                pairs.append(np.argsort(-logits)[:, :2])
        return rows, np.concatenate(pairs)


def odd_patches(results: Results, rows: Rows) -> dict[int, Floats]:
    """Return for each of these rows that has been scored how odd its patches are, from 0 to 1."""
    inspection = results.inspection
    if inspection is None:
        return {}
    scored = rows[~np.isnan(inspection.novelty(results.slots[rows]))].tolist()
    images = (inspection.surfaces.load(int(results.slots[row])) for row in scored)
    return {
        row: inspection.model.heat(image).reshape(SIDE, SIDE)
        for row, image in zip(scored, images, strict=True)
    }
