"""A rectangle in an image."""

from collections.abc import Sequence
from numbers import Real
from typing import NamedTuple, Self

import numpy as np

from fewshot_gui.errors import FewshotError


class Box(NamedTuple):
    """Part of an upright image, in shares of its width and height."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def of(cls, edges: Sequence[float]) -> Self:
        """Return the box that a user or a file gave, or raise if it is none."""
        if (
            isinstance(edges, Sequence | np.ndarray)
            and len(edges) == 4
            and all(isinstance(edge, Real) for edge in edges)
        ):
            box = cls(*map(float, edges))
            if 0 <= box.left < box.right <= 1 and 0 <= box.top < box.bottom <= 1:
                return box
        raise FewshotError(
            f"{edges!r} is not a box. Give left, top, right and bottom, as shares of the image from 0 to 1."
        )

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def meets(self, other: "Box") -> bool:
        across = max(self.left, other.left) < min(self.right, other.right)
        return across and max(self.top, other.top) < min(self.bottom, other.bottom)


WHOLE = Box(0.0, 0.0, 1.0, 1.0)
