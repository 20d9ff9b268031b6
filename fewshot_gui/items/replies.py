"""The plain records with which the engine replies to the window."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items.arrays import Rows


@dataclass(frozen=True, eq=False)
class Chart:
    """The map. A spot on it is a complex number, or NaN."""

    spots: NDArray[np.complex64]  # by row
    prototypes: dict[str, complex]


class Plan(NamedTuple):
    """The predictions that an audit would cover, and the fewest answers that it would take."""

    min_confidence: float
    rows: NDArray[np.int64]  # an image comes once for each of its labels
    class_indices: NDArray[np.int64]
    attempt: int
    fewest_answers: int
    most_answers: int  # that the window asks for in one sitting
    likely: bool  # to pass, going by the confidences


class AuditForecast(NamedTuple):
    """What a new audit would take, or what is left of an open one."""

    size: int  # the predictions that it covers
    given: int  # the answers that it has already
    fewest_answers: int
    most_answers: int
    likely: bool  # to pass


class Question(NamedTuple):
    """Whether some images are of one class, or with no `name`, which class one image is."""

    name: str | None
    rows: Rows  # none if the file of a random question has gone
    mostly_right: bool = True
    likeliest: tuple[str, ...] = ()  # the classes to offer for one image


@dataclass(frozen=True)
class Answered:
    """What became of some answers."""

    stored: bool  # False: there are conflicts, so nothing was changed until the user chooses
    changed: bool  # False also if the project held these answers already
    images: int
    conflicts: int  # earlier answers of a person that the new ones contradict
    unreadable: tuple[str, ...]  # a message for each file that was skipped
    by_class: Mapping[str, int]  # how many images got a yes to each class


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


@dataclass(frozen=True)
class FeatureChoice:
    """The columns that the classifier could use."""

    columns: list[str]  # those that hold numbers, true size first
    useful: list[str]  # those in use that tell the classes apart
