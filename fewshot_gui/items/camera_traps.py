"""A camera-trap project's settings, and the records that the window draws from it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.errors import FewshotError
from fewshot_gui.items.clock_shifts import ClockShift, StationRule
from fewshot_gui.items.clocks import DAY, HOUR
from fewshot_gui.items.sequences import DEFAULT_GAP

SOMETHING_ABOVE = 0.25  # the presence from which a frame shows something, before any teaching
DEFAULT_INDEPENDENCE = 30.0  # minutes
_STEPS = 144  # of a day
_CONCENTRATION = 15  # a standard deviation of about an hour
MAX_GAP = DAY  # seconds
MAX_SHIFT = 100 * 366 * DAY
MAX_INDEPENDENCE = 366 * DAY // 60  # minutes
SAMPLING_DESIGNS = {
    "simpleRandom": "Random places",
    "systematicRandom": "A regular grid",
    "clusteredRandom": "Random clusters",
    "experimental": "An experiment",
    "targeted": "Places that suit a species",
    "opportunistic": "Opportunistic",
}
CAPTURE_METHODS = {"activityDetection": "Motion", "timeLapse": "A timer", "both": "Motion and a timer"}


@dataclass(frozen=True, eq=False)
class Activity:
    """The independent records, and the effort at each station."""

    classes: list[str]
    stations: list[str]
    nights: NDArray[np.int64]  # [S] trap-nights
    has_dates: NDArray[np.bool_]  # [S] or else its nights are taken from its frames
    unplaced: int  # frames that are left out for their time or station
    independence: float  # minutes
    first_rows: NDArray[np.int64]  # [R] the frame that begins each record, by station, class and time
    station: NDArray[np.int32]  # [R] indices into `stations`
    species: NDArray[np.int64]  # [R] indices into `classes`
    times: NDArray[np.float64]  # [R]
    is_guess: NDArray[np.bool_]  # [R]


class FieldChoices(NamedTuple):
    values: dict[str, str]  # of one visit
    options: dict[str, list[str]]  # for each field, the values to offer


def by_hour(species: NDArray[np.integer], time: NDArray[np.float64], species_count: int) -> NDArray[np.int64]:
    """Return how many records each species has in each hour of the day, shape [species_count, 24]."""
    cells = 24 * species.astype(np.int64) + hour_of(time)
    return np.bincount(cells, minlength=24 * species_count).reshape(-1, 24)


def daily_curve(time: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the records an hour at even steps from 0:00 to 24:00, smoothed by a von Mises kernel."""
    counts = np.bincount((time % DAY / DAY * _STEPS).round().astype(np.int64) % _STEPS, minlength=_STEPS)
    angles = 2 * np.pi * (np.arange(_STEPS + 1)[:, None] - np.arange(_STEPS)) / _STEPS
    kernel = np.exp(_CONCENTRATION * np.cos(angles))
    curve: NDArray[np.float64] = kernel @ counts / kernel[0].sum() * _STEPS / 24
    return curve


def hour_of(time: NDArray[np.float64]) -> NDArray[np.int64]:
    return (time % DAY // HOUR).astype(np.int64)


@dataclass(frozen=True)
class TrapSettings:
    """How frames are grouped into sequences and records."""

    gap: float = DEFAULT_GAP  # seconds
    station: StationRule = None
    independence: float = DEFAULT_INDEPENDENCE  # the least minutes between two records
    since_last_sighting: bool = False  # whether those count from any sighting, or from the last record
    shifts: tuple[ClockShift, ...] = ()

    def __post_init__(self) -> None:
        if not 0 <= self.gap <= MAX_GAP:
            raise FewshotError(f"The gap must be from 0 to {MAX_GAP:,} seconds, not {self.gap}.")
        if isinstance(self.station, int) and self.station < 1:
            raise FewshotError(f"The stations' folders are 1 or more deep, not {self.station}.")
        if not 0 <= self.independence <= MAX_INDEPENDENCE:
            raise FewshotError(f"The interval must be from 0 minutes to a year, not {self.independence}.")
        if not all(math.isfinite(shift.seconds) and abs(shift.seconds) <= MAX_SHIFT for shift in self.shifts):
            raise FewshotError("A clock can be shifted by at most 100 years.")

    @property
    def uses_columns(self) -> bool:
        """Whether stations come from metadata, or did when a shift was set."""
        return any(isinstance(rule, str) for rule in (self.station, *(shift.rule for shift in self.shifts)))


class Clock(NamedTuple):
    """A station's clock, or that of some frames with wrong times, which the path of the first one names."""

    name: str
    first: float  # the time in its first file
    shift: float | None  # seconds; None for a reset that nobody has corrected


class StudyForm(NamedTuple):
    """A study's details, as they are typed."""

    title: str
    contact: str
    time_zone: str
    sampling_design: str
    capture_method: str
    individual_animals: bool | None
    stations: list[list[str]]  # a row for each stay: station, latitude, longitude, start, end and breakdowns
    species: list[list[str]]  # a row for each class: its name and its scientific name
