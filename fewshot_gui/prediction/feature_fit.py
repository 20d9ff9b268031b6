"""A folder's features, fitted to the examples of one classifier."""

import numpy as np
import torch
from numpy.typing import NDArray

from fewshot_gui.methods.contract import Scores
from fewshot_gui.methods.features import FeatureScores, fit_evidence
from fewshot_gui.prediction.prepared_folder import PreparedFolder
from fewshot_gui.prediction.training_set import Features, Slots


class FeatureFit:
    """Adds the evidence of the features to a classifier's logits."""

    def __init__(
        self,
        prepared: PreparedFolder,
        features: Features,
        examples: Slots,
        labels: NDArray[np.integer],
        ways: int,
        last: "FeatureFit | None",
    ) -> None:
        """`last`, from the same prepared folder, changes only how long this takes."""
        self.features = features
        self._scores: FeatureScores
        self._rows: NDArray[np.int32]  # by place in the prepared folder; the last is for later images
        if last and last.features is features:
            self._scores, self._rows = last._scores, last._rows
        else:
            prepared.extend(features.slots)
            places = prepared.index(features.slots)
            self._scores = FeatureScores.of(
                features.values,
                lambda rows: prepared.points_of(features.slots[rows]).numpy(),
                features.reference,
            )
            self._rows = np.full(places.max() + 2, -1, np.int32)
            self._rows[places] = np.arange(len(places))
        self._evidence = fit_evidence(self._at(prepared.index(examples)), labels, ways)

    @property
    def columns_used(self) -> list[str]:
        """The names of the columns that tell the examples' classes apart. The others have no effect."""
        return [self.features.names[evidence.column] for evidence in self._evidence]

    def __call__(self, raw: Scores, places: NDArray[np.integer]) -> Scores:
        """Return the scores of the images at these places of the prepared folder."""
        images = self._at(places)
        return self._with_evidence(raw, torch.from_numpy(images.scores), torch.from_numpy(images.expected))

    def of_new(self, raw: Scores, points: torch.Tensor, values: torch.Tensor) -> Scores:
        """Return the scores of images from outside the folder, given their points and [n, F] values."""
        return self._with_evidence(raw, *self._scores.of_new(values, points))

    def _with_evidence(self, raw: Scores, scores: torch.Tensor, expected: torch.Tensor) -> Scores:
        logits = raw.logits
        for evidence in self._evidence:
            logits = logits + evidence(scores, expected)
        return Scores(logits, raw.novelty)

    def _at(self, places: NDArray[np.integer]) -> FeatureScores:
        return self._scores.at(self._rows[np.minimum(places, len(self._rows) - 1)])
