"""Turning camera traps on: the offer, and the dialog of their settings."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QDateTime, QSignalBlocker, QTimeZone
from PySide6.QtWidgets import QCheckBox, QComboBox, QDateTimeEdit, QDoubleSpinBox, QFormLayout

from fewshot_gui.engine.remote import edits, queries
from fewshot_gui.items import LeftOut, counted
from fewshot_gui.items.answers import EMPTY
from fewshot_gui.items.camera_traps import MAX_GAP, MAX_INDEPENDENCE, Clock, TrapSettings
from fewshot_gui.items.clock_shifts import StationRule
from fewshot_gui.items.clocks import format_shift
from fewshot_gui.ui.dialogs.common import Dialog, list_files
from fewshot_gui.ui.formatting import readable
from fewshot_gui.ui.panels.banner import Banner
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import DropDown, TextLabel, button, fill, form, widget_of

_RESET = "The clock had been reset. The tables leave these frames out until you give their true time."


class CameraTrapOffer(Banner):
    """One line above a folder that looks like a trail camera's. It asks once, and blocks nothing."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project, self._was_reading = project, project.snapshot.reading.progress is not None
        self._asking = LatestCall(project, self, self._on_reply, failed=lambda _: None)
        self._asking.send(queries.should_offer_camera_traps())
        project.changed.connect(self._follow)

    def _follow(self, fields: frozenset[str]) -> None:
        was_reading = self._was_reading
        self._was_reading = self._project.snapshot.reading.progress is not None
        has_read = was_reading and not self._was_reading  # the times are known now
        if has_read or ("kind" in fields and self.isVisible()):
            self._asking.send(queries.should_offer_camera_traps())

    def _on_reply(self, is_wanted: bool) -> None:
        if is_wanted:
            text = "This looks like a trail camera's folder. Label it by sequence, and get a record table?"
            self.offer(text, {"Use Trail camera": self._accept, "No thanks": self._decline})
        else:
            self.hide()

    def _accept(self) -> None:
        self.hide()
        self._project.send(edits.set_camera_traps())

    def _decline(self) -> None:
        self.hide()
        self._project.send_and_say(
            edits.decline_camera_traps(), "You can turn that on later, under File > Preferences"
        )


def open_settings(project: ProjectState) -> None:
    project.send(queries.trap_settings(), lambda reply: SettingsDialog(project, *reply).open())


class SettingsDialog(Dialog):
    """The settings of a camera-trap project. `columns` are those that could give the stations."""

    def __init__(
        self, project: ProjectState, settings: TrapSettings, columns: list[str], clocks: list[Clock]
    ) -> None:
        super().__init__(project.window, "Camera Traps", width=460)
        self._project, self._settings, self._clocks = project, settings, clocks
        self._shifts: dict[str, float] = {}  # those that the user has changed, by clock
        self.on = QCheckBox("These are the frames of fixed cameras")
        self.on.setChecked(True)
        self.gap = QDoubleSpinBox(maximum=MAX_GAP, decimals=0, suffix=" s without a frame")
        self.gap.setValue(settings.gap)
        self.independence = QDoubleSpinBox(maximum=MAX_INDEPENDENCE, decimals=1, suffix=" minutes")
        self.independence.setValue(settings.independence)
        starts = {False: "The species' last record", True: "The species' last frame"}
        self.counted_from = DropDown(starts, settings.since_last_sighting)
        self.station, self.empty = self._station_box(columns), self._empty_box()
        self.clock = QComboBox()
        self.first_frame = QDateTimeEdit(displayFormat="yyyy-MM-dd  HH:mm:ss")
        self.first_frame.setTimeZone(QTimeZone.utc())
        self.shift = TextLabel(role="muted", wrap=True)

        rows = form(
            ("A &station is", self.station),
            ("A sequence &ends after", self.gap),
            ("A new &record begins after", self.independence),
            ("&Counted from", self.counted_from),
            ("The e&mpty class is", self.empty),
        )
        rows.setContentsMargins(0, 0, 0, 0)
        fields = widget_of(rows)
        if clocks:
            self._add_clocks(rows)
        self._add_frames_left_out(rows)
        fill(self.column, self.on, fields)
        self.add_buttons("OK", self._store)
        self.on.toggled.connect(fields.setEnabled)

    def _station_box(self, columns: list[str]) -> DropDown:
        subfolders, rule = self._project.snapshot.listing.subfolders, self._settings.station
        rules: dict[StationRule, str] = {None: "A subfolder"}
        for level in range(1, max((subfolder.count("/") + 1 for subfolder in subfolders), default=1)):
            rules[level] = f"A folder {counted(level, 'level')} down, with all that is in it"
        for name in columns:
            rules[name] = f"The column {name}"
        rules.setdefault(rule, str(rule))
        return DropDown(rules, rule)

    def _empty_box(self) -> DropDown:
        snapshot = self._project.snapshot
        names = [summary.name for summary in snapshot.classes]
        if snapshot.empty_class is None:
            return DropDown({name: name for name in (EMPTY, *names)})
        return DropDown({name: name for name in names}, names[snapshot.empty_class])

    def _add_clocks(self, layout: QFormLayout) -> None:
        self.clock.addItems([readable(clock.name) for clock in self._clocks])
        reset = [place for place, clock in enumerate(self._clocks) if clock.shift is None]
        self.clock.setCurrentIndex(reset[0] if reset else 0)
        layout.addRow(TextLabel("If a camera's clock was wrong", "strong"))
        layout.addRow("S&tation", self.clock)
        layout.addRow("Its &first frame was at", self.first_frame)
        layout.addRow("", self.shift)
        self._show_clock()
        self.clock.currentIndexChanged.connect(self._show_clock)
        self.first_frame.dateTimeChanged.connect(self._set_shift)

    def _add_frames_left_out(self, layout: QFormLayout) -> None:
        snapshot = self._project.snapshot
        sequences = snapshot.sequences
        if not snapshot.kind.has_sequences or sequences.placed.all() or snapshot.reading.progress:
            return
        rows = np.flatnonzero(~sequences.placed).tolist()
        files = [LeftOut(snapshot.listing.paths[row], sequences.why_not_placed(row)) for row in rows]
        what = f"{counted(len(files), 'frame')} will be left out of the tables"
        layout.addRow(
            button(f"{what}…", lambda: list_files(self, "Frames left out", f"{what}.", files), "quiet")
        )

    def _show_clock(self) -> None:
        clock = self._clocks[self.clock.currentIndex()]
        seconds = self._shifts.get(clock.name, clock.shift)
        time = round(clock.first + (seconds or 0))
        with QSignalBlocker(self.first_frame):
            self.first_frame.setDateTime(QDateTime.fromSecsSinceEpoch(time, QTimeZone.utc()))
        self._describe_shift(seconds)

    def _set_shift(self) -> None:
        clock = self._clocks[self.clock.currentIndex()]
        self._shifts[clock.name] = self.first_frame.dateTime().toSecsSinceEpoch() - round(clock.first)
        self._describe_shift(self._shifts[clock.name])

    def _describe_shift(self, seconds: float | None) -> None:
        if seconds is None:
            self.shift.setText(_RESET)
        else:
            self.shift.setText(
                f"All its times move by {format_shift(seconds)}." if seconds else "As its files say."
            )

    def _store(self) -> None:
        project, is_on = self._project, self.on.isChecked()
        settings = replace(
            self._settings,
            gap=self.gap.value(),
            station=self.station.value,
            independence=self.independence.value(),
            since_last_sighting=self.counted_from.value,
        )

        def tell(_: None) -> None:
            sequences = project.snapshot.sequences
            if is_on:
                project.say(
                    f"{counted(sequences.count, 'sequence')} at {counted(len(sequences.stations), 'station')}"
                )

        call = edits.set_camera_traps(
            is_on, empty_class=self.empty.value, settings=settings, shifts=self._shifts
        )
        project.send(call, tell)
