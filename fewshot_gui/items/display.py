"""A project's choice of channels and intensity range."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from fewshot_gui.errors import FewshotError


@dataclass(frozen=True)
class Display:
    """A project's choice of channels and intensity range. None leaves the choice to each image."""

    channels: tuple[int, ...] | None = None  # from 1: grey; magenta and green; or red, green and blue
    intensity: tuple[float, float] | None = None  # the stored values that become black and white

    @classmethod
    def of(cls, channels: object = None, intensity: object = None) -> Self:
        """Check what a user or a file gave."""
        chosen = _numbers([channels] if isinstance(channels, Integral) else channels, Integral)
        if channels is not None and not (1 <= len(chosen) <= 3 and min(chosen) >= 1):
            raise FewshotError(f"{channels!r} is not a choice of channels. Give up to three, counted from 1.")
        ends = _numbers(intensity, Real)
        if intensity is not None and not (len(ends) == 2 and -math.inf < ends[0] < ends[1] < math.inf):
            raise FewshotError(
                f"{intensity!r} is not an intensity range. Give the value for black, then a higher for white."
            )
        return cls(tuple(map(int, chosen)) or None, (float(ends[0]), float(ends[1])) if ends else None)


AUTOMATIC = Display()


def _numbers(given: object, kind: type) -> list[Any]:
    items = given.tolist() if isinstance(given, np.ndarray) else given
    return (
        list(items) if isinstance(items, Sequence) and all(isinstance(item, kind) for item in items) else []
    )
