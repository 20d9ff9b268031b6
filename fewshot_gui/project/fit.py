"""A method fitted to a project's examples, and its answers by slot."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fewshot_gui.methods.contract import Support
from fewshot_gui.project.answers import Answers
from fewshot_gui.project.geometry import Geometry, Slots


@contextmanager
def _one_thread() -> Iterator[None]:
    """For small matrices. Threads would gain nothing, and wait for each other while the window paints."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class Fit:
    """Stays valid, and keeps its answers, while the geometry grows."""

    def __init__(self, geometry: Geometry, support: NDArray[np.int64]) -> None:
        self.geometry = geometry
        self.support = support
        bins, labels = np.unique(support[:, 0], return_inverse=True)
        self.bins = bins.astype(np.int16)
        """The bin of each column of `distances`. A class with no example has none."""
        points = geometry.points_of(support[:, 1])
        self.examples = Support(points, torch.from_numpy(labels), len(bins))
        with _one_thread():
            self.classifier = geometry.method.fit(geometry.space, self.examples)
        self._answers = Answers.none(0)  # by point

    def answers(self, slots: Slots) -> Answers:
        """Scores the whole geometry, once."""
        known = self._answers
        if blocks := self.geometry.blocks(len(known.nearest)):
            parts = known, *map(self._score, blocks)
            self._answers = Answers(*map(np.concatenate, zip(*parts, strict=True)))
        return self._answers.at(self.geometry.index(slots))

    def answers_for_few(self, slots: Slots) -> Answers:
        """Scores only these."""
        index = self.geometry.index(slots)
        placed = index >= 0
        with _one_thread():
            answers = self._score(self.geometry.take(index[placed]))
        return answers.at(np.where(placed, placed.cumsum() - 1, -1))

    def distances(self, slots: Slots) -> NDArray[np.float32]:
        """[n, C], NaN for a slot with no point."""
        index = self.geometry.index(slots)
        distances = np.full((len(slots), len(self.bins)), np.nan, np.float32)
        distances[index >= 0] = self.classifier.distances(self.geometry.take(index[index >= 0])).numpy()
        return distances

    def gaps(self, slot: int, others: Slots) -> NDArray[np.float32]:
        """How far one image is from each of some others."""
        points = self.geometry.points_of(np.append(others, slot))
        gaps: NDArray[np.float32] = (points[:-1] - points[-1]).norm(dim=1).numpy()
        return gaps

    def _score(self, points: Tensor) -> Answers:
        scores = self.classifier.score(points)
        confidence, column = scores.logits.softmax(1).max(1)
        return Answers(self.bins[column.numpy()], confidence.numpy(), scores.novelty.numpy())
