"""A classifier that has been fitted to a project's examples, and its answers by slot."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fewshot_gui.methods.centres import Centres
from fewshot_gui.methods.contract import Classifier, Support
from fewshot_gui.methods.pooled import SeveralLabels
from fewshot_gui.prediction.prepared_folder import PreparedFolder, Slots
from fewshot_gui.prediction.training_set import Scores

Doubt = tuple[int, int, int | None]
"""An example's bin and slot, and the bin that it looks like, or None for no class."""

_VIEWS_AT_ONCE = 16_384


@contextmanager
def one_thread() -> Iterator[None]:
    """For small matrices. Threads would gain nothing, and wait for each other while the window paints."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@dataclass(eq=False)
class Fit:
    """Stays valid, and keeps its answers, while the geometry grows."""

    prepared: PreparedFolder
    classifier: Classifier
    class_indices: NDArray[np.int16]  # of each column of `distances`; a class with nothing to go by has none
    examples: Support  # as whole images, with the stand-ins of classes that have only words
    doubts: Callable[[], list[Doubt]]  # slow; the most doubtful first
    several: int = 0  # as `TrainingSet.several`
    _scores: Scores = field(init=False)  # by point

    def __post_init__(self) -> None:
        self._scores = Scores.none(0, self.several)

    def scores(self, slots: Slots) -> Scores:
        """Scores the whole geometry, once."""
        known = self._scores
        if blocks := self.prepared.blocks(len(known.nearest)):
            self._scores = known.joined(*map(self._score, blocks))
        return self._scores.at(self.prepared.index(slots))

    def scores_for_few(self, slots: Slots) -> Scores:
        """Scores only these."""
        index = self.prepared.index(slots)
        placed = index >= 0
        with one_thread():
            scores = self._score(self.prepared.take(index[placed]))
        return scores.at(np.where(placed, placed.cumsum() - 1, -1))

    def distances(self, slots: Slots) -> NDArray[np.float32]:
        """[n, C], NaN for a slot with no point."""
        index = self.prepared.index(slots)
        distances = np.full((len(slots), len(self.class_indices)), np.nan, np.float32)
        placed = np.flatnonzero(index >= 0)
        for rows in np.array_split(placed, len(placed) * self.prepared.views // _VIEWS_AT_ONCE + 1):
            distances[rows] = self.classifier.distances(self.queries(self.prepared.take(index[rows]))).numpy()
        return distances

    def logits(self, slots: Slots) -> NDArray[np.float32]:
        """Return the [n, C] logits of a few slots that have a point."""
        return self.classifier.score(self.queries(self.prepared.bags_of(slots))).logits.numpy()

    def covered(self) -> NDArray[np.float32]:
        """Return the points of the examples, or a bounded number of means that stand for them."""
        return Centres.of(self.prepared.space, self.examples).points.numpy()

    def deciding_views(self, slot: int) -> list[int]:
        """By column, the view of an image that is most like the class."""
        if not isinstance(self.classifier, SeveralLabels):
            return [0] * len(self.class_indices)
        return self.classifier.deciding_views(self.prepared.bags_of(np.array([slot]))[0])

    def gaps(self, slot: int, others: Slots) -> NDArray[np.float32]:
        """How far one image is from each of some others."""
        points = self.prepared.points_of(np.append(others, slot))
        gaps: NDArray[np.float32] = (points[:-1] - points[-1]).norm(dim=1).numpy()
        return gaps

    def queries(self, bags: Tensor) -> Tensor:
        """[n, V, E] as the classifier takes them."""
        return bags if isinstance(self.classifier, SeveralLabels) else bags[:, 0]

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.sigmoid() if self.several else logits.softmax(1)

    def _score(self, bags: Tensor) -> Scores:
        scores = self.classifier.score(self.queries(bags))
        probabilities, column = self.probabilities(scores.logits).numpy(), scores.logits.argmax(1).numpy()
        by_class = np.full((len(bags), self.several), np.nan, np.float32)
        if self.several:
            by_class[:, self.class_indices] = probabilities
        confidence = probabilities[np.arange(len(column)), column]
        return Scores(self.class_indices[column], confidence, scores.novelty.numpy(), by_class)
