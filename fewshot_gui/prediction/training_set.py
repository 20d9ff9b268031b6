"""What goes into a fit and what comes out of it, free of torch."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Box, Example
from fewshot_gui.prediction.predictions import NO_CLASS


@dataclass(frozen=True, eq=False)
class Examples:
    """The images with an embedding that a person has said yes to, or those with a no."""

    examples: list[Example]
    slots: NDArray[np.int64]
    class_indices: NDArray[np.int16]
    drawn: dict[tuple[int, int], tuple[Box, ...]]  # by bin and slot

    def distinct(self) -> NDArray[np.int64]:
        """[S, 2] bin and slot, sorted: copies of an image count once, and the order of labelling is lost."""
        return np.column_stack(
            np.divmod(np.unique(self.class_indices.astype(np.int64) << 40 | self.slots), 1 << 40)
        )


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """All that a fit learns from."""

    examples: Examples
    rejections: Examples
    words: dict[int, str]  # by bin, if the model can read them
    undescribed: dict[int, str]  # the names that say nothing
    several: int  # the number of bins if an image may have several labels, and else 0

    def key(self) -> object:
        """Equal for two that give the same fit."""
        given = (each.distinct().tobytes() for each in (self.examples, self.rejections))
        return *given, self.examples.drawn, self.words, self.undescribed, self.several


class Scores(NamedTuple):
    nearest: NDArray[np.int16]  # a bin
    confidence: NDArray[np.float32]
    novelty: NDArray[np.float32]
    probabilities: NDArray[np.float32]  # [n, TrainingSet.several]

    @classmethod
    def none(cls, count: int, several: int) -> "Scores":
        confidence, novelty = np.full((2, count), np.nan, np.float32)
        return cls(
            np.full(count, NO_CLASS, np.int16),
            confidence,
            novelty,
            np.full((count, several), np.nan, np.float32),
        )

    def joined(self, *others: "Scores") -> "Scores":
        return Scores(*map(np.concatenate, zip(self, *others, strict=True)))

    def at(self, index: NDArray[np.int64]) -> "Scores":
        """A selection, with no answer where the index is -1."""
        nearest, confidence, novelty, probabilities = self.joined(Scores.none(1, self.probabilities.shape[1]))
        return Scores(nearest[index], confidence[index], novelty[index], probabilities[index])
