"""A camera-trap project's settings, and its frames' stations and sequences."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.index.catalog import Catalog
from fewshot_gui.locations import folder_name
from fewshot_gui.project.metadata import FolderMetadata
from fewshot_gui.sequences import DEFAULT_GAP, NO_STATION, Sequences, Stations
from fewshot_gui.storage.edit import Edit
from fewshot_gui.storage.state import State

MAX_GAP = 86_400  # seconds
MAX_SHIFT = 100 * 366 * 86_400


@dataclass(frozen=True)
class TrapSettings:
    """How frames are grouped."""

    gap: float = DEFAULT_GAP  # seconds
    station: str | int | None = None  # a metadata column, or how deep the stations' folders are
    shifts: dict[str, float] = field(default_factory=dict)  # seconds to add to a station's clock

    def __post_init__(self) -> None:
        if not 0 <= self.gap <= MAX_GAP:
            raise FewshotError(f"The gap must be from 0 to {MAX_GAP:,} seconds, not {self.gap}.")
        if isinstance(self.station, int) and self.station < 1:
            raise FewshotError(f"The stations' folders are 1 or more deep, not {self.station}.")
        if not all(math.isfinite(each) and abs(each) <= MAX_SHIFT for each in self.shifts.values()):
            raise FewshotError("A clock can be shifted by at most 100 years.")

    @classmethod
    def of(cls, state: State) -> Self:
        gap, shifts = state.setting("sequence_gap", DEFAULT_GAP), state.setting("clock_shifts", {})
        try:
            return cls(gap, state.setting("station"), shifts)
        except (TypeError, AttributeError) as error:
            raise FewshotError("The project's camera-trap settings are damaged.") from error

    def store(self, edit: Edit) -> None:
        edit.set("sequence_gap", None if self.gap == DEFAULT_GAP else self.gap)
        edit.set("station", self.station)
        edit.set("clock_shifts", {name: each for name, each in self.shifts.items() if each} or None)

    def shifted(self, station: str, seconds: float, catalog: Catalog, metadata: FolderMetadata) -> Self:
        """Return these settings with another shift for a station, which is named as the tables name it."""
        keys = _stations(catalog, self.station, metadata).names
        if station not in (names := _shown_names(keys, catalog)):
            known = ", ".join(map(repr, names[:12])) + ", …" * (len(names) > 12)
            raise FewshotError(f"There is no station {station!r}. The stations are: {known or 'none'}.")
        return replace(self, shifts=self.shifts | {keys[names.index(station)]: seconds})

    def named_shifts(self, catalog: Catalog, metadata: FolderMetadata) -> dict[str, float]:
        """Return the shifts of the present stations, which are named as the tables name them."""
        keys = _stations(catalog, self.station, metadata).names
        named = zip(keys, _shown_names(keys, catalog), strict=True)
        return {name: self.shifts[key] for key, name in named if key in self.shifts}

    def group(self, catalog: Catalog, metadata: FolderMetadata | None) -> Sequences:
        stations = _stations(catalog, self.station, metadata)
        sequences = Sequences.of(stations, catalog.captured, self.gap, self.shifts)
        return replace(sequences, stations=_shown_names(stations.names, catalog))


def turn(edit: Edit, *, on: bool) -> None:
    """Turn camera traps on or off."""
    if on and edit.state.objects:
        raise FewshotError(
            "This project labels objects, and camera traps label frames. Start another project."
        )
    edit.set("camera_traps", on)


class SequenceCache:
    """Groups a catalog's frames, and again only when their times, stations or settings have changed."""

    def __init__(self) -> None:
        self.metadata: Callable[[], FolderMetadata | None] = lambda: None  # for stations from a column
        self._last: tuple[object, object, Sequences] | None = None

    def get(self, state: State, catalog: Catalog) -> Sequences | None:
        if not state.camera_traps:
            return None
        settings, last = TrapSettings.of(state), self._last
        metadata = self.metadata() if isinstance(settings.station, str) else None
        if last is None or last[0] is not catalog.captured or last[1] != (settings, metadata):
            last = self._last = catalog.captured, (settings, metadata), settings.group(catalog, metadata)
        return last[2]


def _stations(catalog: Catalog, station: str | int | None, metadata: FolderMetadata | None) -> Stations:
    if not isinstance(station, str):
        return Stations.of_subfolders(catalog.listing.subfolders, catalog.listing.subfolder, station)
    if metadata is None or station not in metadata:  # its table has been removed
        return Stations((), np.full(len(catalog), NO_STATION, np.int32))
    column = metadata.column(station)
    return Stations.of(column.values, column.codes)


def _shown_names(keys: tuple[str, ...], catalog: Catalog) -> tuple[str, ...]:
    """Name the folder itself. Its shift is stored under "", so that it outlasts a renaming."""
    own = "." if (name := folder_name(catalog.folder)) in keys else name
    return tuple(key or own for key in keys)
