"""Turning camera traps on: the offer, and the dialog of their settings."""

import numpy as np
from PySide6.QtCore import QDateTime, QTimeZone
from PySide6.QtWidgets import QCheckBox, QComboBox, QDateTimeEdit, QDoubleSpinBox, QFormLayout, QWidget

from fewshot_gui.engine import edits, queries
from fewshot_gui.images import LeftOut
from fewshot_gui.project.camera_traps import MAX_GAP, TrapSettings
from fewshot_gui.project.edits.sequences import EMPTY
from fewshot_gui.sequences.clocks import format_shift
from fewshot_gui.sequences.effort import Periods
from fewshot_gui.ui.dialogs.common import Dialog
from fewshot_gui.ui.dialogs.file_list import list_files
from fewshot_gui.ui.formatting import count, readable
from fewshot_gui.ui.panels.banner import Banner
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import button, fill, plain_label


class CameraTrapOffer(Banner):
    """One line above a folder that looks like a trail camera's. It asks once, and blocks nothing."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        self._asking = LatestCall(project, self, self._on_reply, failed=lambda _: None)
        self._was_reading: bool | None = None
        project.changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        snapshot = self._project.snapshot
        was, self._was_reading = self._was_reading, snapshot.reading.progress is not None
        if snapshot.sequences:
            self.hide()
        elif was is None or (was and not self._was_reading):  # the times are known once it has been read
            self._asking.send(queries.should_offer_camera_traps())

    def _on_reply(self, wanted: bool) -> None:
        if wanted and not self._project.snapshot.sequences:
            text = "This looks like a trail camera's folder. Label it by sequence, and get a record table?"
            self.offer(text, {"Use camera traps": self._accept, "No thanks": self._decline})

    def _accept(self) -> None:
        self.hide()
        self._project.send(edits.set_camera_traps())

    def _decline(self) -> None:
        self.hide()
        self._project.send(
            edits.decline_camera_traps(),
            lambda _: self._project.say("Model > Camera Traps turns that on later"),
        )


def open_settings(project: ProjectState) -> None:
    project.send(queries.trap_settings(), lambda reply: SettingsDialog(project, *reply).open())


class SettingsDialog(Dialog):
    def __init__(self, project: ProjectState, settings: TrapSettings, columns: list[str]) -> None:
        super().__init__(project.window, "Camera Traps", width=460)
        self._project, self._settings, snapshot = project, settings, project.snapshot
        self._shifts: dict[str, float] = {}  # those that the user has changed
        self._first_frames: dict[str, float] = {}  # by station, on the camera's own clock
        self.on = QCheckBox("These are the frames of fixed cameras")
        self.on.setChecked(True)
        self.gap = QDoubleSpinBox(maximum=MAX_GAP, decimals=0, suffix=" s without a frame")
        self.gap.setValue(settings.gap)
        self.station, self.empty, self.clock = QComboBox(), QComboBox(), QComboBox()
        self.station.addItem("A subfolder", None)
        deepest = max((each.count("/") + 1 for each in snapshot.listing.subfolders), default=1)
        for level in range(1, deepest):
            self.station.addItem(f"A folder {count(level, 'level')} down, with all that is in it", level)
        for name in columns:
            self.station.addItem(f"The column {readable(name)}", name)
        self.station.setCurrentIndex(max(0, self.station.findData(settings.station)))
        names = [each.name for each in snapshot.classes]
        for name in names if snapshot.empty_class is not None else dict.fromkeys([EMPTY, *names]):
            self.empty.addItem(readable(name), name)
        self.empty.setCurrentIndex(snapshot.empty_class or 0)
        self.first_frame = QDateTimeEdit(displayFormat="yyyy-MM-dd  HH:mm:ss")
        self.first_frame.setTimeZone(QTimeZone.utc())
        self.shift = plain_label(role="muted")

        fields = QWidget()
        form = QFormLayout(fields, verticalSpacing=8, horizontalSpacing=14)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow("A &station is", self.station)
        form.addRow("A sequence &ends after", self.gap)
        form.addRow("The e&mpty class is", self.empty)
        self._add_clocks(form)
        fill(self.column, self.on, fields)
        self.add_buttons("OK")
        self.on.toggled.connect(fields.setEnabled)
        self.accepted.connect(self._store)

    def _add_clocks(self, form: QFormLayout) -> None:
        snapshot = self._project.snapshot
        if not (sequences := snapshot.sequences):
            return
        for station, first, _ in zip(*Periods.of_frames(sequences), strict=True):
            name = sequences.stations[station]
            self._first_frames[name] = first - self._settings.shifts.get(name, 0)
            self.clock.addItem(readable(name), name)
        if self._first_frames:
            form.addRow(plain_label("If a camera's clock was wrong", "strong"))
            form.addRow("S&tation", self.clock)
            form.addRow("Its &first frame was at", self.first_frame)
            form.addRow("", self.shift)
            self.clock.currentIndexChanged.connect(self._show_clock)
            self.first_frame.dateTimeChanged.connect(self._set_shift)
            self._show_clock()
        if len(rows := np.flatnonzero(~sequences.placed)) and not snapshot.reading.progress:
            reasons = np.where(np.isnan(sequences.time[rows]), "it has no capture time", "it has no station")
            files = [
                LeftOut(snapshot.listing.paths[row], str(why))
                for row, why in zip(rows.tolist(), reasons, strict=True)
            ]
            what = f"{count(len(files), 'frame')} will be left out of the tables"
            form.addRow(
                button(f"{what}…", lambda: list_files(self, "Frames left out", f"{what}.", files), "quiet")
            )

    def _show_clock(self) -> None:
        name = self.clock.currentData()
        time = self._first_frames[name] + (self._settings.shifts | self._shifts).get(name, 0)
        self.first_frame.setDateTime(QDateTime.fromSecsSinceEpoch(round(time), QTimeZone.utc()))
        self._set_shift()

    def _set_shift(self) -> None:
        name = self.clock.currentData()
        self._shifts[name] = shift = self.first_frame.dateTime().toSecsSinceEpoch() - round(
            self._first_frames[name]
        )
        self.shift.setText(f"All its times move by {format_shift(shift)}." if shift else "As its files say.")

    def _store(self) -> None:
        project, settings = (
            self._project,
            TrapSettings(self.gap.value(), self.station.currentData(), self._shifts),
        )

        def tell(_: None) -> None:
            if sequences := project.snapshot.sequences:
                project.say(
                    f"{count(sequences.count, 'sequence')} at {count(len(sequences.stations), 'station')}"
                )

        project.send(
            edits.set_camera_traps(
                self.on.isChecked(), empty_class=self.empty.currentData(), settings=settings
            ),
            tell,
        )
