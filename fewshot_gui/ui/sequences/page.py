"""The page on which sequences are reviewed."""

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QSpinBox

from fewshot_gui.engine.remote import queries
from fewshot_gui.items import Floats, Mask, Rows, counted
from fewshot_gui.items.answers import MAX_COUNT
from fewshot_gui.items.camera_traps import SOMETHING_ABOVE, FieldChoices
from fewshot_gui.items.predictions import is_open
from fewshot_gui.items.sequences import Sequences
from fewshot_gui.ui import sequence_labelling
from fewshot_gui.ui.dialogs.export import ask_to_export
from fewshot_gui.ui.panels.filters import FilterBox
from fewshot_gui.ui.panels.grid_view import Headings
from fewshot_gui.ui.panels.page import GridPage
from fewshot_gui.ui.sequences.dialogs import FieldsDialog, add_card
from fewshot_gui.ui.sequences.grid import SequenceGrid, describe_sequence
from fewshot_gui.ui.sequences.settings import open_settings
from fewshot_gui.ui.sequences.strip import FrameStrip
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import ElidedLabel, TextLabel, button, fill, in_row

_TO_DO = object()
_LEAST_FOR_BACKGROUND = 3  # sequences of a station
_GROUPS = "Something is there", "Probably empty"
_ON_SEQUENCE = (
    "Type a name or key  ·  comma and full stop pick a frame  ·  0: animal or empty  ·  + and - count"
)
_ON_FRAME = "A class's key labels this frame alone  ·  0 flips it between animal and empty"
_ALL_EMPTY = "All look empty. If an animal is there after all, press its key."


class SequencesPage(GridPage):
    """Sequences by station and time, those that show something first.

    Tiles keep their places until a filter is chosen again, or more frames are read while none is in use.
    """

    title = "Sequences"
    grid: SequenceGrid

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project, SequenceGrid(project))
        self._grouping = project.snapshot.sequences
        self._in_sight: Rows = self.grid.rows
        self._counting = LatestCall(project, self, project.sequences.take_counts)
        self.which = FilterBox("Which sequences", self._filter, letters=12)  # a class's name, or _TO_DO
        self.station = FilterBox("Station", self._filter)
        self.header.insertWidget(0, self.which)
        self.header.insertWidget(1, self.station)
        self.records = button("Record table…", lambda: ask_to_export(project, "records"))
        self.add_card = button("Add card…", lambda: add_card(project), "quiet")
        fill(
            self.header,
            self.add_card,
            button("Settings…", lambda: open_settings(project), "quiet"),
            self.records,
        )

        self.strip = FrameStrip(project)
        self.about, self._keys = ElidedLabel("strong"), ElidedLabel("muted")
        self.individuals = QSpinBox(maximum=MAX_COUNT)
        self.individuals.setSpecialValueText("Not counted")
        self.individuals.setKeyboardTracking(False)
        self.individuals.setAccessibleName("Individuals")
        self.individuals.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.individuals.valueChanged.connect(self._count)
        self.confirm_frames = button(
            "Confirm frames", lambda: sequence_labelling.confirm_frames(project), "quiet"
        )
        self.confirm_frames.setToolTip("Say that each frame's mark is right. Only a training set needs that.")
        self.confirm_frames.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.fields = button("Fields…", self._edit_fields, "quiet")
        self.fields.setToolTip("Note the visit's sex, age, behaviour, or a field of your own.")
        self.fields.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._field_values = LatestCall(project, self, self._show_fields)
        line = in_row(
            (self.about, 1),
            self.confirm_frames,
            self.fields,
            TextLabel("Individuals", "muted"),
            self.individuals,
            margins=(16, 6, 14, 4),
            spacing=8,
        )
        fill(self.column, line, self.strip, in_row(self._keys, margins=(16, 2, 14, 4)))

        self.grid.rows_in_sight.connect(self._ask_for_counts)
        project.selection.changed.connect(self._describe)
        project.sequences.changed.connect(self._describe)
        project.changed.connect(self._follow)
        self._follow(frozenset({"listing", "classes", "predictions"}))

    def is_outdated_by(self, fields: frozenset[str]) -> bool:
        if "presence" in fields and not self.project.selection.count and not self.grid.underMouse():
            return True
        if "sequences" not in fields:
            return False
        old, self._grouping = self._grouping, self.project.snapshot.sequences
        return "listing" in fields or not _are_alike(old, self._grouping)

    def ask(self) -> None:
        snapshot, sequences = self.project.snapshot, self.project.snapshot.sequences
        firsts = sequences.order[sequences.starts[:-1]]
        names = [summary.name for summary in snapshot.classes]
        wanted = np.ones(sequences.count, bool)
        if self.which.value is _TO_DO:
            wanted = self._to_do(sequences)
        elif self.which.value in names:
            tiles = self.project.sequences.tile_frames(np.arange(len(sequences.number)))
            wanted = snapshot.predictions.label[tiles] == names.index(self.which.value)
        if self.station.value in sequences.stations:
            wanted &= sequences.station[firsts] == sequences.stations.index(self.station.value)
        is_empty = _probably_empty(sequences, snapshot.presence)
        groups = firsts[wanted & ~is_empty], firsts[wanted & is_empty]
        headings = None
        if len(groups[0]) and len(groups[1]):
            starts = np.cumsum([0, *map(len, groups)])
            headings = Headings(
                starts, lambda group: (_GROUPS[group], counted(len(groups[group]), "sequence"))
            )
        placeholder = "No sequence is of that kind." if sequences.count else "There are no frames."
        self.grid.set_rows(np.concatenate(groups), placeholder, headings)

    def showEvent(self, event: QShowEvent) -> None:
        self.project.sequences.in_sight = True
        super().showEvent(event)
        self._follow(frozenset({"predictions"}))

    def hideEvent(self, event: QHideEvent) -> None:
        self.project.sequences.in_sight = False

    def _filter(self, chosen: object) -> None:
        self.project.selection.clear()
        self.refresh()
        self.grid.verticalScrollBar().setValue(0)
        self.grid.setFocus()

    def _follow(self, fields: frozenset[str]) -> None:
        snapshot, sequences = self.project.snapshot, self.project.snapshot.sequences
        wanted = self.which.value
        if "classes" in fields and isinstance(wanted, str):
            wanted = self.project.follow_class(wanted)
        names = {summary.name: summary.name for summary in snapshot.classes}
        self.which.offer({None: "All sequences", _TO_DO: "Not confirmed"} | names)
        self.which.show_value(wanted)
        self.station.offer_names("All stations", sequences.stations)
        self.station.setHidden(len(sequences.stations) < 2)
        if self.isVisible() and fields & {"predictions", "sequences", "undo"}:
            left = int(self._to_do(sequences).sum())
            self.advice.setText(
                f"{sequences.count - left:,} of {counted(sequences.count, 'sequence')} confirmed"
            )
            self._ask_for_counts(self._in_sight if "listing" not in fields else self.grid.visible_rows())
            self._describe()

    def _to_do(self, sequences: Sequences) -> Mask:
        """Return which sequences have a frame that neither an answer of its own nor a named visit covers."""
        unanswered = is_open(self.project.snapshot.predictions)
        return np.bincount(sequences.number[unanswered], minlength=sequences.count) > 0

    def _ask_for_counts(self, rows: Rows) -> None:
        self._in_sight = rows = rows[rows < len(self.project.selection.mask)]
        self._counting.send(queries.counts(np.union1d(rows, self.strip.frames[:1000])))

    def _count(self, number: int) -> None:
        sequence_labelling.set_count(self.project, number)
        self.grid.setFocus()

    def _edit_fields(self) -> None:
        project, row = self.project, self.project.selection.current
        if row is not None:
            path = project.snapshot.listing.paths[row]
            project.send(
                queries.visit_fields(row),
                lambda choices: FieldsDialog(project, path, choices).open(),
                listing=project.listing_serial,
            )

    def _show_fields(self, choices: FieldChoices) -> None:
        if len(self.strip.frames):
            parts = describe_sequence(self.project.snapshot, self.strip.frames), *choices.values.values()
            self.about.setText("  ·  ".join(parts))

    def _describe(self) -> None:
        project, frames = self.project, self.strip.frames
        self.about.setText(describe_sequence(project.snapshot, frames) if len(frames) else "")
        self.fields.setEnabled(len(frames) > 0)
        if len(frames) and project.selection.current is not None and self.isVisible():
            self._field_values.send(queries.visit_fields(project.selection.current))
        missed = len(frames) > 1 and project.snapshot.predictions.unanswered(frames).all()
        missed = missed and sequence_labelling.looks_empty(project, frames).all()
        whole = _ALL_EMPTY if missed else _ON_SEQUENCE
        self._keys.setText(_ON_FRAME if project.selection.count < len(frames) else whole)
        self.confirm_frames.setEnabled(len(project.snapshot.predictions.visit_answers.at(frames).rows) > 0)
        self.individuals.setEnabled(len(frames) > 0)
        with QSignalBlocker(self.individuals):
            self.individuals.setValue(project.sequences.count_of(frames))


def _probably_empty(sequences: Sequences, presence: Floats | None) -> Mask:
    """Return the sequences in which no frame differs from the background. One that is not read may."""
    if presence is None:
        return np.zeros(sequences.count, bool)
    stations, sizes = np.unique(sequences.station[sequences.order[sequences.starts[:-1]]], return_counts=True)
    lacks_background = np.isin(sequences.station, stations[sizes < _LEAST_FOR_BACKGROUND])
    may_show_something = ~(presence <= SOMETHING_ABOVE) | lacks_background
    return ~np.isin(np.arange(sequences.count), sequences.number[may_show_something])


def _are_alike(old: Sequences, new: Sequences) -> bool:
    return old.stations == new.stations and np.array_equal(old.number, new.number)
