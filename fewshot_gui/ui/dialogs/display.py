"""Choosing the channels and the intensity range of a project, with a preview."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QLocale
from PySide6.QtWidgets import QCheckBox, QLineEdit, QSpinBox

from fewshot_gui.engine.remote import edits, queries
from fewshot_gui.errors import FewshotError
from fewshot_gui.items.display import Display
from fewshot_gui.ui.dialogs.common import Dialog
from fewshot_gui.ui.large_image import ImageView, LargeImage, load_large
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import TextLabel, button, fill, form, in_row

_SIDE = 420  # of the preview
_MOST_CHANNELS = 999
_ADVICE = (
    "One channel is shown in grey, two in magenta and green, and three in red, green and blue. "
    "Use one range for the folder if brightness tells your classes apart."
)


class DisplayDialog(Dialog):
    def __init__(self, project: ProjectState, file: Path) -> None:
        super().__init__(project.window, "Channels and Intensity")
        self._project, self._file = project, file
        display = project.snapshot.framing.display
        self.channels = [
            QSpinBox(maximum=_MOST_CHANNELS, value=number)
            for number in (*(display.channels or ()), 0, 0, 0)[:3]
        ]
        for field, unset in zip(self.channels, ("Automatic", "None", "None"), strict=True):
            field.setSpecialValueText(unset)
        self.fixed = QCheckBox("&One range for the folder")
        self.black, self.white = QLineEdit(), QLineEdit()
        self.measure = button("Measure the folder", self._measure)
        self.preview = ImageView()
        self.facts, self.problem = TextLabel(role="muted", wrap=True), TextLabel(role="strong", wrap=True)
        self._lay_out()
        self.add_buttons("Use", self._apply)
        self._previewing = LatestCall(project, self, self._show_preview, self._show_problem)
        self._measuring = LatestCall(project, self, self._set_range, self._show_problem)
        if display.intensity:
            self.fixed.setChecked(True)
            self._set_range(display.intensity)
        for field in self.channels:
            field.valueChanged.connect(self._refresh)
        for end in (self.black, self.white):
            end.textChanged.connect(self._refresh)
        self.fixed.toggled.connect(self._refresh)
        self.fixed.toggled.connect(self._measure_if_empty)
        LatestCall(project, self, self.facts.setText, self.facts.setText).send(
            queries.describe_channels(file)
        )
        self._refresh()

    def _lay_out(self) -> None:
        channels = zip(("&First channel", "&Second", "&Third"), self.channels, strict=True)
        ends = ("&Black at", self.black), ("&White at", self.white)
        fields = form(*channels, self.fixed, *ends, self.measure, self.problem)
        self.preview.setFixedSize(_SIDE, _SIDE)
        advice, row = TextLabel(_ADVICE, "muted", wrap=True), in_row(self.preview, fields)
        promise = TextLabel("Your labels and files stay. The folder is read once more.")
        fill(self.column, advice, row, self.facts, promise)
        self.column.setSizeConstraint(self.column.SizeConstraint.SetFixedSize)  # the facts come later

    def _chosen_channels(self) -> list[int] | None:
        return [field.value() for field in self.channels if field.value()] or None

    def _display(self) -> Display:
        if not self.fixed.isChecked():
            return Display.of(self._chosen_channels())
        (black, is_number), (white, is_too) = (QLocale().toDouble(x.text()) for x in (self.black, self.white))
        if not (is_number and is_too and black < white):
            raise FewshotError("Give a number for black, and a higher one for white.")
        return Display.of(self._chosen_channels(), (black, white))

    def _refresh(self) -> None:
        for widget in (self.black, self.white, self.measure):
            widget.setEnabled(self.fixed.isChecked())
        try:
            self._previewing.compute(load_large, self._file, _SIDE, self._display())
        except FewshotError as error:
            self._show_problem(str(error))
            self.ok.setEnabled(False)
        else:
            self.problem.clear()
            self.ok.setEnabled(True)

    def _measure_if_empty(self) -> None:
        if not self.white.text():
            self._measure()

    def _measure(self) -> None:
        self.problem.setText("Measuring…")
        self._measuring.send(queries.intensity_range(self._chosen_channels()))

    def _set_range(self, ends: tuple[float, float]) -> None:
        self.problem.clear()
        for field, value in zip((self.black, self.white), ends, strict=True):
            field.setText(f"{value:.9g}".replace(".", QLocale().decimalPoint()))

    def _show_preview(self, large: LargeImage) -> None:
        self.preview.show_content(large.image)

    def _show_problem(self, problem: str) -> None:
        self.problem.setText(problem.replace(str(self._file), self._file.name))

    def _apply(self) -> None:
        framing = replace(self._project.snapshot.framing, display=self._display())
        self._project.send(edits.frame(**framing.arguments()))
