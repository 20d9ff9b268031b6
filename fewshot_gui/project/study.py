"""What only the people of a camera-trap study know: where and when its cameras stood, and its species."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Self

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.sequences import Sequences
from fewshot_gui.sequences.clocks import parse_zone
from fewshot_gui.sequences.effort import Periods
from fewshot_gui.storage.edit import Edit
from fewshot_gui.storage.state import State

SAMPLING_DESIGNS = {
    "simpleRandom": "Random places",
    "systematicRandom": "A regular grid",
    "clusteredRandom": "Random clusters",
    "experimental": "An experiment",
    "targeted": "Places that suit a species",
    "opportunistic": "Opportunistic",
}
CAPTURE_METHODS = {"activityDetection": "Motion", "timeLapse": "A timer", "both": "Motion and a timer"}
NOT_TAXA = ("human", "vehicle", "blank", "unknown", "animal")
"""What a class can be in place of a scientific name."""

_SELF_EVIDENT = {each: each for each in NOT_TAXA} | {"person": "human", "people": "human", "car": "vehicle"}


@dataclass(frozen=True)
class Deployment:
    """One stay of a camera at a station. Without a start or an end, its first or last frame gives that."""

    station: str
    latitude: float | None = None
    longitude: float | None = None
    start: float | None = None  # seconds since 1970 on the corrected clock
    end: float | None = None

    def __post_init__(self) -> None:
        for name, value, most in (("latitude", self.latitude, 90), ("longitude", self.longitude, 180)):
            if value is not None and not abs(value) <= most:
                raise FewshotError(
                    f"The {name} of {self.station} must be from -{most} to {most}, not {value}."
                )
        if self.start is not None and self.end is not None and self.end < self.start:
            raise FewshotError(f"The camera at {self.station} ends before it starts. Correct its dates.")


@dataclass(frozen=True)
class Study:
    """Any part may be unknown. Only Camtrap DP needs them all."""

    title: str = ""
    contact: str = ""
    time_zone: str = ""
    sampling_design: str = ""
    capture_method: str = ""
    individual_animals: bool | None = None
    deployments: tuple[Deployment, ...] = ()
    taxa: dict[str, str] = field(default_factory=dict)  # by class: a scientific name, or one of NOT_TAXA

    def __post_init__(self) -> None:
        if self.time_zone:
            parse_zone(self.time_zone)

    @classmethod
    def of(cls, state: State) -> Self:
        stored = state.setting("study", {})
        try:
            deployments = tuple(Deployment(**each) for each in stored.get("deployments", ()))
            return cls(**stored | {"deployments": deployments})
        except (TypeError, AttributeError) as error:
            raise FewshotError("The project's study details are damaged.") from error

    def store(self, edit: Edit) -> None:
        edit.set("study", asdict(self))

    def taxon(self, class_name: str) -> str:
        """Return a class's scientific name, or one of NOT_TAXA, or "" if nobody has said."""
        given = self.taxa.get(class_name) or _SELF_EVIDENT.get(class_name.casefold(), "")
        return _SELF_EVIDENT.get(given.casefold(), given)

    def periods(self, sequences: Sequences) -> tuple[list[Deployment], Periods]:
        """Return the deployments at these stations, in their order, and when each ran."""
        deployments, spans = [], []
        for station, first, last in zip(*Periods.of_frames(sequences), strict=True):
            name = sequences.stations[station]
            own = [each for each in self.deployments if each.station == name] or [Deployment(name)]
            if len(own) > 1 and any(None in (each.start, each.end) for each in own):
                raise FewshotError(
                    f"The station {name} is listed {len(own)} times. Give each a start and an end."
                )
            for each in own:
                start, end = (
                    first if each.start is None else each.start,
                    last if each.end is None else each.end,
                )
                deployments.append(each)
                spans.append((station, start if each.start is not None else min(start, end), max(start, end)))
        stations, starts, ends = np.array(spans, np.float64).reshape(-1, 3).T
        return deployments, Periods(stations.astype(np.int64), starts, ends)

    def lacking(self, deployments: Iterable[Deployment], classes: Iterable[str]) -> dict[str, str]:
        """Return what Camtrap DP requires and this lacks, in words, by the option that gives it."""
        nowhere = [each.station for each in deployments if None in (each.latitude, each.longitude)]
        nameless = [each for each in classes if not self.taxon(each)]
        checks = {
            "title": (self.title, "a title"),
            "contact": (self.contact, "a contact"),
            "time_zone": (self.time_zone, "the time zone"),
            "sampling_design": (self.sampling_design, "the sampling design"),
            "capture_method": (self.capture_method, "what set the cameras off"),
            "individual_animals": (self.individual_animals is not None, "whether animals are told apart"),
            "stations": (not nowhere, f"the coordinates of {_some(nowhere)}"),
            "species": (not nameless, f"the scientific name of {_some(nameless)}"),
        }
        return {option: words for option, (known, words) in checks.items() if not known}


def _some(names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")
