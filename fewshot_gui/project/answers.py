"""What goes into a fit and what comes out of it, free of torch."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.project.snapshot import NO_CLASS, Example


@dataclass(frozen=True, eq=False)
class Examples:
    """The confirmed images that have an embedding."""

    examples: list[Example]
    slots: NDArray[np.int64]
    bins: NDArray[np.int16]

    def distinct(self) -> NDArray[np.int64]:
        """[S, 2] bin and slot, sorted: copies of an image count once, and the order of labelling is lost."""
        return np.column_stack(np.divmod(np.unique(self.bins.astype(np.int64) << 40 | self.slots), 1 << 40))


class Answers(NamedTuple):
    nearest: NDArray[np.int16]  # a bin
    confidence: NDArray[np.float32]
    novelty: NDArray[np.float32]

    @classmethod
    def none(cls, count: int) -> "Answers":
        return cls(np.full(count, NO_CLASS, np.int16), *np.full((2, count), np.nan, np.float32))

    def at(self, index: NDArray[np.int64]) -> "Answers":
        """A selection, with no answer where the index is -1."""
        return Answers(
            np.append(self.nearest, np.int16(NO_CLASS))[index],
            np.append(self.confidence, np.float32("nan"))[index],
            np.append(self.novelty, np.float32("nan"))[index],
        )
