"""A camera-trap project's settings, and its frames' stations, clocks and sequences."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.errors import FewshotError
from fewshot_gui.items import ItemTable, Mask
from fewshot_gui.items.camera_traps import Clock, TrapSettings
from fewshot_gui.items.clock_shifts import (
    ClockShift,
    Fingerprints,
    StationRule,
    fingerprints,
    shift_of_each_frame,
)
from fewshot_gui.items.sequences import Sequences
from fewshot_gui.items.stations import NO_STATION, Stations
from fewshot_gui.locations import folder_name
from fewshot_gui.project.metadata import FolderMetadata
from fewshot_gui.sequences.clip_clocks import check_clips
from fewshot_gui.sequences.resets import find_resets
from fewshot_gui.storage.edit import Edit
from fewshot_gui.storage.state import State
from fewshot_gui.storage.store import Store


def shift_clocks(
    settings: TrapSettings, seconds: Mapping[str, float], items: ItemTable, metadata: FolderMetadata
) -> TrapSettings:
    """Return the settings with other shifts for some clocks, by the names in `FrameClocks.listed`."""
    if not seconds:
        return settings
    clocks, shifts = FrameClocks(items, metadata), settings.shifts
    for name, amount in seconds.items():
        shifts = clocks.with_shift(shifts, name, settings.station, float(amount))
    return replace(settings, shifts=shifts)


def group_into_sequences(
    settings: TrapSettings, items: ItemTable, metadata: FolderMetadata | None
) -> Sequences:
    """Return the frames' stations, corrected times and sequences."""
    stations, clocks = _stations(items, settings.station, metadata), FrameClocks(items, metadata)
    seconds = clocks.seconds(settings.shifts)
    corrected = items.captured + clocks.clip_shift + np.nan_to_num(seconds)
    is_wrong = clocks.is_reset & np.isnan(seconds)
    sequences = Sequences.of(stations, corrected, settings.gap, is_wrong, items.files)
    return replace(sequences, stations=_shown_names(stations.names, items))


class FrameClocks:
    """Which clock took each frame, and which frames each shift corrects.

    The frames after a reset have a clock of their own. So have a card's clips, if their times do not fit its
    stills and those do not give the difference.
    """

    def __init__(self, items: ItemTable, metadata: FolderMetadata | None) -> None:
        self._items, self._metadata, self._captured = items, metadata, items.captured
        cards = _stations(items, None, None)
        self._resets = list(find_resets(items.paths, cards, self._captured))
        self._by_rule: dict[StationRule, Stations] = {}
        self.is_reset = np.zeros(len(items), bool)
        for rows in self._resets:
            self.is_reset[rows] = True
        self.clip_shift = np.zeros(len(items))  # what brings each frame to the clock of its card's stills
        clips = items.files.clip_rows[items.file_rows]
        for rows, shift in check_clips(items.paths, cards, self._captured, clips, ~self.is_reset):
            if shift is None:
                self._resets.append(rows)
                self.is_reset[rows] = True
            else:
                self.clip_shift[rows] = shift

    def seconds(self, shifts: tuple[ClockShift, ...]) -> NDArray[np.float64]:
        """Return the shift of each frame, or NaN."""
        return shift_of_each_frame(shifts, self.frames_of, self._captured)

    def frames_of(self, shift: ClockShift) -> Mask:
        rule = shift.rule
        if isinstance(rule, str) and not (self._metadata and rule in self._metadata):
            rule = None  # the column has been removed, or is a colleague's
        return shift.frames(self._clocks(rule), self._prints, self._captured)

    def listed(self, settings: TrapSettings) -> list[Clock]:
        """Return the clocks that have a frame with a time."""
        clocks, seconds = self._clocks(settings.station), self.seconds(settings.shifts)
        seconds[np.isnan(seconds) & ~self.is_reset] = 0
        names = _shown_names(clocks.names, self._items)
        timed = np.flatnonzero(~np.isnan(self._captured) & (clocks.index != NO_STATION))
        timed = timed[self._captured[timed].argsort(kind="stable")]
        firsts = timed[np.unique(clocks.index[timed], return_index=True)[1]].tolist()
        return [
            Clock(
                names[clocks.index[row]],
                self._captured[row] + self.clip_shift[row],
                None if np.isnan(seconds[row]) else seconds[row],
            )
            for row in firsts
        ]

    def with_shift(
        self, shifts: tuple[ClockShift, ...], name: str, rule: StationRule, seconds: float
    ) -> tuple[ClockShift, ...]:
        """Return the shifts with a new one for a clock, and without those that it replaces."""
        clocks = self._clocks(rule)
        names = _shown_names(clocks.names, self._items)
        if name not in names:
            known = ", ".join(map(repr, names[:12])) + (", …" if len(names) > 12 else "")
            raise FewshotError(f"There is no station {name!r}. The stations are: {known or 'none'}.")
        index = names.index(name)
        frames = clocks.index == index
        before = np.where(self.is_reset, self.seconds(shifts), np.nan_to_num(self.seconds(shifts)))
        if (before[frames] == seconds).all() and all(shift.sample for shift in shifts):
            return shifts
        set_at = max([time.time(), *(shift.set_at + 1 for shift in shifts)])
        prints, captured = self._prints[frames], self._captured[frames]
        new = ClockShift.of_frames(seconds, clocks.names[index], rule, prints, captured, set_at)
        reached = [self.frames_of(shift) for shift in shifts]
        is_replaced = [its.any() and not (its & ~frames).any() for its in reached]
        return *(shift for shift, replaced in zip(shifts, is_replaced, strict=True) if not replaced), new

    def anchored(self, state: State) -> tuple[ClockShift, ...]:
        """Return the project's shifts, with a sample of frames for each that has only a station's name.

        If that folder has been renamed already, the frames that were labelled in it show where it is now.
        """
        shifts = []
        for shift in state.settings.clock_shifts:
            frames = self.frames_of(shift) & self._items.present
            if not shift.sample and not frames.any():
                inside = f"{shift.clock}/"
                images = (image for image in state.images.values() if image.paths[0].startswith(inside))
                holding = self._items.rows_holding(image.digest for image in images if image.digest)
                clocks = self._clocks(None).index
                frames = np.isin(clocks, [clocks[rows[0]] for rows in holding.values() if len(rows) == 1])
            if shift.sample or not frames.any():
                shifts.append(shift)
                continue
            prints, captured = self._prints[frames], self._captured[frames]
            shifts.append(
                ClockShift.of_frames(shift.seconds, shift.clock, shift.rule, prints, captured, shift.set_at)
            )
        return tuple(shifts)

    def _clocks(self, rule: StationRule) -> Stations:
        if rule not in self._by_rule:
            stations = _stations(self._items, rule, self._metadata)
            index = stations.index.copy()
            for number, rows in enumerate(self._resets, len(stations.names)):
                index[rows] = number
            names = [*stations.names, *(self._items.paths[rows[0]] for rows in self._resets)]
            self._by_rule[rule] = Stations.of(names, index)
        return self._by_rule[rule]

    @cached_property
    def _prints(self) -> Fingerprints:
        sizes = np.zeros(len(self._items), np.int64)
        sizes[self._items.present] = self._items.files.scan.sizes
        return fingerprints(self._captured, sizes)


def merge_clock_shifts(edit: Edit, theirs: State) -> list[ClockShift]:
    """Take in a colleague's clock shifts, and return those that are newer than ours for their frames."""
    mine = edit.settings.clock_shifts
    new = [
        shift
        for shift in theirs.settings.clock_shifts
        if not any(own.is_for_frames_of(shift) and own.set_at >= shift.set_at for own in mine)
    ]
    kept = [own for own in mine if not any(shift.is_for_frames_of(own) for shift in new)]
    edit.settings.traps = replace(edit.settings.traps, shifts=(*kept, *new))
    return new


class FrameGrouper:
    """Groups a folder's frames, and again only when their times, stations or settings have changed."""

    def __init__(self, store: Store, metadata: Callable[[], FolderMetadata]) -> None:
        self._store, self._metadata = store, metadata
        self._last: tuple[object, object, Sequences] | None = None

    def __call__(self, items: ItemTable) -> Sequences:
        settings = self._store.state.settings.traps
        metadata = self._metadata() if settings.uses_columns else None
        key = settings.gap, settings.station, settings.shifts, metadata
        if self._last is None or self._last[0] is not items.captured or self._last[1] != key:
            self._last = items.captured, key, group_into_sequences(settings, items, metadata)
        return self._last[2]


def _stations(items: ItemTable, rule: StationRule, metadata: FolderMetadata | None) -> Stations:
    if not isinstance(rule, str):
        return Stations.of_subfolders(items.subfolders, items.subfolder, rule)
    if metadata is None or rule not in metadata:  # its table has been removed
        return Stations((), np.full(len(items), NO_STATION, np.int32))
    column = metadata.file_column(rule).at(items.file_rows)
    return Stations.of(column.values, column.codes)


def _shown_names(names: tuple[str, ...], items: ItemTable) -> tuple[str, ...]:
    """Return stations' names, with the project's folder under its own name in place of a blank."""
    own = folder_name(items.folder)
    return tuple(name or ("." if own in names else own) for name in names)
