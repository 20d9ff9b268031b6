"""A project's choice of channels and intensity range."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np

from fewshot_gui.errors import FewshotError


class SharedRanges(NamedTuple):
    """The values that a folder's deep images span, so that a dim one among them looks dim."""

    dtype: str  # the name of their type of number
    ranges: tuple[tuple[float, float], ...]  # the lowest and highest value of each channel


@dataclass(frozen=True)
class Display:
    """A project's choice of channels and intensity range. None leaves the choice to each image."""

    channels: tuple[int, ...] | None = None  # from 1: grey; magenta and green; or red, green and blue
    intensity: tuple[float, float] | None = None  # the stored values that become black and white
    shared: SharedRanges | None = None  # measured, and used where there is no `intensity`

    @property
    def is_chosen(self) -> bool:
        """Whether a user has set channels or a range. Otherwise a photo looks as it does anywhere."""
        return self.channels is not None or self.intensity is not None

    @classmethod
    def of(cls, channels: object = None, intensity: object = None, shared: Any = None) -> Self:
        """Check what a user or a file gave."""
        chosen = _numbers([channels] if isinstance(channels, Integral) else channels, Integral)
        if channels is not None and not (1 <= len(chosen) <= 3 and min(chosen) >= 1):
            raise FewshotError(f"{channels!r} is not a choice of channels. Give up to three, counted from 1.")
        ends = _numbers(intensity, Real)
        if intensity is not None and not (len(ends) == 2 and -math.inf < ends[0] < ends[1] < math.inf):
            raise FewshotError(
                f"{intensity!r} is not an intensity range. Give the value for black, then a higher for white."
            )
        if shared:
            shared = SharedRanges(str(shared[0]), tuple((float(low), float(high)) for low, high in shared[1]))
        return cls(
            tuple(map(int, chosen)) or None, (float(ends[0]), float(ends[1])) if ends else None, shared
        )


AUTOMATIC = Display()


def _numbers(given: object, kind: type) -> list[Any]:
    items = given.tolist() if isinstance(given, np.ndarray) else given
    return (
        list(items) if isinstance(items, Sequence) and all(isinstance(item, kind) for item in items) else []
    )
