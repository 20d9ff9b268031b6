"""Corrections of cameras' clocks. Each finds its frames again, whatever their station is called by then."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Mask
from fewshot_gui.items.stations import NO_STATION, Stations

_SAMPLE = 64

Fingerprints = NDArray[np.uint32]
StationRule = str | int | None
"""What a station is: a metadata column, the depth of its folder, or by default each subfolder."""


@dataclass(frozen=True)
class ClockShift:
    """The seconds to add to the times of one clock: a station's, or that of the frames after a reset."""

    seconds: float
    clock: str  # its name when the shift was set
    rule: StationRule = None  # what a station was then
    sample: tuple[int, ...] = ()  # the lowest fingerprints of its frames; none before format 5
    span: tuple[float, float] | None = None  # the times of its first and last frame, uncorrected
    set_at: float = 0  # seconds since 1970

    @classmethod
    def of_frames(
        cls,
        seconds: float,
        clock: str,
        rule: StationRule,
        prints: Fingerprints,
        captured: NDArray[np.float64],
        set_at: float,
    ) -> Self:
        """Return the shift of the frames that have these fingerprints and times."""
        timed = ~np.isnan(captured)
        sample = tuple(np.unique(prints[timed])[:_SAMPLE].tolist())
        span = (float(captured[timed].min()), float(captured[timed].max())) if timed.any() else None
        return cls(seconds, clock, rule, sample, span, set_at)

    def frames(self, clocks: Stations, prints: Fingerprints, captured: NDArray[np.float64]) -> Mask:
        """Return which frames this shift corrects, also those that have joined its clock since.

        They are those of a clock that holds most of the sample, or consists mostly of it. Where none does,
        as after a program has written into every file, the clock with its name and its first time is taken.
        """
        comparable = ~np.isnan(captured) & (clocks.index != NO_STATION)
        if len(self.sample) == _SAMPLE:
            comparable &= prints <= self.sample[-1]
        recognised = comparable & np.isin(prints, self.sample)
        found = np.bincount(clocks.index[recognised], minlength=len(clocks.names))
        possible = np.bincount(clocks.index[comparable], minlength=len(clocks.names))
        chosen = 2 * found > np.minimum(possible, len(self.sample))
        has_name = np.array([name == self.clock for name in clocks.names], bool)
        named = np.isin(clocks.index, np.flatnonzero(has_name))
        if 2 * found[has_name].sum() > len(self.sample):
            return named
        if not chosen.any() and (self.span is None or self.span[0] in captured[named]):
            return named
        return np.isin(clocks.index, np.flatnonzero(chosen))

    def is_for_frames_of(self, other: "ClockShift") -> bool:
        """Return whether two shifts were set for the same frames."""
        return self.sample == other.sample and (bool(self.sample) or self.clock == other.clock)


def fingerprints(captured: NDArray[np.float64], sizes: NDArray[np.int64]) -> Fingerprints:
    """Return a number for each frame, from its time and its size. Unlike a digest, it needs only a header."""
    seconds = np.nan_to_num(captured).astype(np.int64).view(np.uint64)
    mixed = (seconds * np.uint64(0x9E3779B97F4A7C15)) ^ sizes.astype(np.uint64)
    prints: Fingerprints = ((mixed * np.uint64(0xBF58476D1CE4E5B9)) >> np.uint64(32)).astype(np.uint32)
    return prints


def shift_of_each_frame(
    shifts: Iterable[ClockShift], frames_of: Callable[[ClockShift], Mask], captured: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return the seconds to add to each frame's time, or NaN where nobody has given any.

    Of several shifts for one frame, one that was set for frames of its time counts first, and then the
    latest. So colleagues who each corrected their own months of a station both keep their times.
    """
    found = [(shift, frames_of(shift)) for shift in sorted(shifts, key=lambda shift: shift.set_at)]
    seconds = np.full(len(captured), np.nan)
    for shift, frames in found:
        seconds[frames] = shift.seconds
    for shift, frames in found:
        if shift.span:
            seconds[frames & (shift.span[0] <= captured) & (captured <= shift.span[1])] = shift.seconds
    return seconds
