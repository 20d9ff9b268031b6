"""A camera-trap project's settings, and its frames' stations and sequences."""

from dataclasses import dataclass, field, replace
from typing import Self

from fewshot_gui.index.catalog import Catalog
from fewshot_gui.sequences import DEFAULT_GAP, Sequences, Stations
from fewshot_gui.storage.state import State


@dataclass(frozen=True)
class TrapSettings:
    """How frames are grouped."""

    gap: float = DEFAULT_GAP  # seconds
    station: str | int | None = None  # a metadata column, or how deep the stations' folders are
    shifts: dict[str, float] = field(default_factory=dict)  # seconds to add to a station's clock

    @classmethod
    def of(cls, state: State) -> Self:
        gap, shifts = state.setting("sequence_gap", DEFAULT_GAP), state.setting("clock_shifts", {})
        return cls(gap, state.setting("station"), shifts)


class SequenceCache:
    """Groups a catalog's frames, and again only when their times or the settings have changed."""

    def __init__(self) -> None:
        self._last: tuple[object, TrapSettings, Sequences] | None = None

    def get(self, state: State, catalog: Catalog) -> Sequences | None:
        if not state.camera_traps:
            return None
        settings, last = TrapSettings.of(state), self._last
        if last is None or last[0] is not catalog.captured or last[1] != settings:
            last = self._last = catalog.captured, settings, _group(catalog, settings)
        return last[2]


def _group(catalog: Catalog, settings: TrapSettings) -> Sequences:
    listing, level = catalog.listing, settings.station if isinstance(settings.station, int) else None
    stations = Stations.of_subfolders(listing.subfolders, listing.subfolder, level)
    sequences = Sequences.of(stations, catalog.captured, settings.gap, settings.shifts)
    own = catalog.folder.name if catalog.folder.name not in stations.names else "."
    return replace(sequences, stations=tuple(name or own for name in stations.names))
