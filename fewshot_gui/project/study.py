"""What only the people of a camera-trap study know: where and when its cameras stood, and its species."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass, field
from datetime import timezone
from typing import NamedTuple, Self

import numpy as np
from pydantic import TypeAdapter, ValidationError

from fewshot_gui.errors import FewshotError
from fewshot_gui.items.clocks import parse_zone
from fewshot_gui.items.dates import on_camera_clock, parse_date
from fewshot_gui.items.sequences import Sequences
from fewshot_gui.sequences.effort import Periods, Span, silences, undated_spans, without_outages
from fewshot_gui.storage.edit import Edit
from fewshot_gui.storage.state import State

_NEVER = "9999-12-31"
_OBSERVATION_TYPES = {
    **dict.fromkeys(["human", "humans", "person", "persons", "people"], "human"),
    **dict.fromkeys(["vehicle", "vehicles", "car"], "vehicle"),
    **dict.fromkeys(["blank", "empty"], "blank"),
    "unknown": "unknown",
    "animal": "animal",
}
"""The words that can stand in place of a scientific name, each with Camtrap DP's word for it."""


@dataclass(frozen=True)
class Deployment:
    """One stay of a camera at a station. Without a start or an end, its first or last frame gives that."""

    station: str
    latitude: float | None = None
    longitude: float | None = None
    start: float | None = None  # seconds since 1970 on the corrected clock
    end: float | None = None
    outages: tuple[Span, ...] = ()  # when it was out of order

    def __post_init__(self) -> None:
        for name, value, most in (("latitude", self.latitude, 90), ("longitude", self.longitude, 180)):
            if value is not None and not abs(value) <= most:
                raise FewshotError(
                    f"The {name} of {self.station} must be from -{most} to {most}, not {value}."
                )
        if self.start is not None and self.end is not None and self.end < self.start:
            raise FewshotError(f"The camera at {self.station} ends before it starts. Correct its dates.")
        if any(end < start for start, end in self.outages):
            raise FewshotError(f"A breakdown at {self.station} ends before it starts. Correct its dates.")

    @property
    def has_dates(self) -> bool:
        return self.start is not None and self.end is not None


class DeploymentText(NamedTuple):
    """A deployment as it is typed. An end without a time of day takes in its whole day."""

    station: str
    latitude: str = ""
    longitude: str = ""
    start: str = ""
    end: str = ""
    outages: Sequence[tuple[str, str]] = ()

    def parse(self, zone: timezone | None, day_first: bool | None = None) -> Deployment:
        """Return the deployment, with its times on a clock in `zone`."""

        def seconds(text: str, *, is_end: bool) -> float:
            return on_camera_clock(parse_date(text, day_first=day_first), zone, is_end=is_end)

        return Deployment(
            self.station,
            _degrees(self.latitude),
            _degrees(self.longitude),
            seconds(self.start, is_end=False) if self.start else None,
            seconds(self.end, is_end=True) if self.end else None,
            tuple(
                (seconds(start, is_end=False), seconds(end or _NEVER, is_end=True))
                for start, end in self.outages
            ),
        )


class Effort(NamedTuple):
    """When the cameras of a study ran."""

    stations: list[str]  # those of the frames, then those that have dates and no frame
    periods: Periods  # which index `stations`
    deployments: list[Deployment]  # of each period
    stays: Periods  # from each setup to its retrieval, breakdowns included


@dataclass(frozen=True)
class Study:
    """A study's details. Any part may be unknown, and only Camtrap DP needs them all."""

    title: str = ""
    contact: str = ""
    time_zone: str = ""
    sampling_design: str = ""
    capture_method: str = ""
    individual_animals: bool | None = None
    deployments: tuple[Deployment, ...] = ()
    taxa: dict[str, str] = field(
        default_factory=dict
    )  # by class: a scientific name, or a word such as "human"

    def __post_init__(self) -> None:
        if self.time_zone:
            parse_zone(self.time_zone)

    @classmethod
    def of(cls, state: State) -> Self:
        try:
            return TypeAdapter(cls).validate_python(state.settings.study)
        except ValidationError as error:
            raise FewshotError("The project's study details are damaged.") from error

    def store(self, edit: Edit) -> None:
        if self != Study.of(edit.state):
            edit.settings.study = asdict(self)

    @property
    def zone(self) -> timezone | None:
        return parse_zone(self.time_zone) if self.time_zone else None

    def taxon(self, class_name: str) -> str:
        """Return a class's scientific name, or a word such as "human", or "" if nobody has said."""
        given = self.taxa.get(class_name) or _OBSERVATION_TYPES.get(class_name.casefold(), "")
        return _OBSERVATION_TYPES.get(given.casefold(), given)

    def scientific_name(self, class_name: str) -> str | None:
        taxon = self.taxon(class_name)
        return None if taxon in _OBSERVATION_TYPES else taxon or None

    def observation_type(self, class_name: str) -> str:
        """Return what Camtrap DP calls a class. People are never "animal", which GBIF publishes."""
        taxon = self.taxon(class_name)
        for name in (class_name.casefold().replace("_", " "), taxon.casefold().replace("_", " ")):
            if (
                _OBSERVATION_TYPES.get(name) == "human"
                or name.split()[:1] == ["homo"]
                or name == "h. sapiens"
            ):
                return "human"
        return _OBSERVATION_TYPES.get(taxon, "animal")

    def blank_classes(self, classes: Sequence[str], empty_class: int | None) -> list[int]:
        """Return the classes that mean that nothing is there: the empty class, and those given as blank."""
        given = {name for name in self.taxa if self.taxon(name) == "blank"}
        others = [index for index, name in enumerate(classes) if name in given and index != empty_class]
        return others if empty_class is None else [empty_class, *others]

    def unlisted(self, stations: Iterable[str]) -> list[str]:
        """Return those of these stations that have no deployment."""
        listed = {deployment.station for deployment in self.deployments}
        return [name for name in stations if name not in listed]

    def effort(self, sequences: Sequences, unread: Collection[str] = ()) -> Effort:
        """Return when each camera ran. The stations in `unread` have files that are not among the frames.

        A station with dates and no file ran and saw nothing. That is not assumed while some station of the
        frames has no deployment, since the two may be one station under two names.
        """
        dated = {deployment.station for deployment in self.deployments if deployment.has_dates}
        without_frames = sorted(dated - set(sequences.stations))
        stations = [*sequences.stations, *without_frames]
        spans = {
            int(at): (first, last) for at, first, last in zip(*Periods.of_frames(sequences), strict=True)
        }
        if not self.unlisted(sequences.stations):
            spans |= {stations.index(name): (np.nan, np.nan) for name in without_frames if name not in unread}
        with_reset = set(sequences.station[sequences.is_reset].tolist())
        deployments, periods, stays = [], [], []
        for station, frames in spans.items():
            undated = list(undated_spans(sequences, station)) if station in with_reset else []
            for deployment in self._deployments_at(stations[station]):
                stay = _span(deployment, frames)
                stays.append((station, *stay))
                silent = [] if deployment.has_dates else silences(sequences, station)
                for span in without_outages(stay, [*deployment.outages, *undated, *silent]):
                    deployments.append(deployment)
                    periods.append((station, *span))
        return Effort(stations, Periods.of(periods), deployments, Periods.of(stays))

    def lacking(self, deployments: Iterable[Deployment], classes: Iterable[str]) -> dict[str, str]:
        """Return what Camtrap DP requires and this lacks, in words, by the option that gives it."""
        nowhere = [stay.station for stay in deployments if None in (stay.latitude, stay.longitude)]
        nameless = [
            name for name in classes if not self.taxon(name) and self.observation_type(name) != "human"
        ]
        checks = {
            "title": (self.title, "a title"),
            "contact": (self.contact, "a contact"),
            "time_zone": (self.time_zone, "the time zone"),
            "sampling_design": (self.sampling_design, "the sampling design"),
            "capture_method": (self.capture_method, "what set the cameras off"),
            "individual_animals": (self.individual_animals is not None, "whether animals are told apart"),
            "stations": (not nowhere, f"the coordinates of {first_names(nowhere)}"),
            "species": (not nameless, f"the scientific name of {first_names(nameless)}"),
        }
        return {option: words for option, (known, words) in checks.items() if not known}

    def _deployments_at(self, station: str) -> list[Deployment]:
        listed = [deployment for deployment in self.deployments if deployment.station == station]
        if len(listed) > 1 and not all(deployment.has_dates for deployment in listed):
            raise FewshotError(
                f"The station {station} is listed {len(listed)} times. Give each a start and an end."
            )
        return listed or [Deployment(station)]


def first_names(names: Iterable[str]) -> str:
    """Return a few distinct names, and how many more there are."""
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:4]) + (f" and {len(distinct) - 4} more" if len(distinct) > 4 else "")


def _degrees(text: str) -> float | None:
    number = text.strip().replace("\N{MINUS SIGN}", "-").removesuffix("°").replace(",", ".")
    try:
        return float(number) if number else None
    except ValueError:
        raise FewshotError(f"{text!r} is not in decimal degrees. Write it as -33.925.") from None


def _span(deployment: Deployment, frames: Span) -> Span:
    """Return a deployment's start and end, taking those that it lacks from its first and last frame."""
    start = frames[0] if deployment.start is None else deployment.start
    end = frames[1] if deployment.end is None else deployment.end
    return (min(start, end), end) if deployment.start is None else (start, max(start, end))
