"""Choosing what to export, in which format and to where."""

from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtGui import QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QHBoxLayout, QLineEdit, QSpinBox

from fewshot_gui.engine import edits
from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange import FORMATS
from fewshot_gui.exchange.exporting import format_for
from fewshot_gui.exchange.format import PURPOSES, Format
from fewshot_gui.exchange.privacy import private_rows
from fewshot_gui.exchange.selection import chosen_rows
from fewshot_gui.items import Status, counted
from fewshot_gui.items.exported import INCLUDES, LEVELS, Exported
from fewshot_gui.items.predictions import is_open
from fewshot_gui.items.snapshot import Snapshot
from fewshot_gui.locations import beside, folder_name
from fewshot_gui.ui.dialogs.common import Dialog, choose_destination, choose_folder
from fewshot_gui.ui.dialogs.file_list import list_files
from fewshot_gui.ui.dialogs.job import JobDialog
from fewshot_gui.ui.dialogs.option_fields import field_for
from fewshot_gui.ui.dialogs.study import ask_for_study
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import button, fill, plain_label


class ExportDialog(Dialog):
    """Shows only the choices that the format has, and how many images they come to."""

    def __init__(self, project: ProjectState, format: str = "csv") -> None:
        super().__init__(project.window, "Export")
        self._project, snapshot = project, project.snapshot
        self.format = _format_choice(snapshot)
        self.format.setCurrentIndex(max(self.format.findData("csv"), self.format.findData(format)))
        options = dict.fromkeys(option for spec in FORMATS.values() for option in spec.options)
        self.fields = {
            option: field_for(option, snapshot) for option in options if option.is_useful(snapshot)
        }
        self.include = _choice(INCLUDES)
        self.level = _choice(LEVELS)
        self.confidence = QSpinBox(minimum=0, maximum=100, value=90, suffix="% or more")
        self.held_out = QSpinBox(minimum=0, maximum=90, singleStep=5, suffix="% of confirmed labels")
        self.held_out.setSpecialValueText("No split")
        self.keep_subfolders = QCheckBox("Keep whole subfolders together, not only near-duplicates")
        self.links = QCheckBox("Link to the images instead of copying them")
        self.destination = QLineEdit()
        self.destination.setMinimumWidth(340)
        self.overwrite = QCheckBox("Replace the export that is already there")
        self.outcome = plain_label(role="strong", wrap=True)
        self._summary = plain_label(role="muted", wrap=True)
        self._form = self._lay_out()
        self.export_button = self.add_buttons("Export").buttons()[0]

        self.format.currentIndexChanged.connect(self._on_format)
        for signal in (
            self.include.currentIndexChanged,
            self.confidence.valueChanged,
            self.held_out.valueChanged,
            self.destination.textChanged,
            self.overwrite.toggled,
            project.changed,
        ):
            signal.connect(self._refresh)
        self.accepted.connect(self._export)
        self._on_format()

    @property
    def _spec(self) -> Format:
        return FORMATS[self.format.currentData()]

    @property
    def _target(self) -> Path:
        """A relative name is taken from beside the folder of images."""
        typed: str = self.destination.text().strip()
        if typed.startswith("~/"):
            return Path(typed).expanduser()
        return beside(self._project.snapshot.folder) / typed

    def _lay_out(self) -> QFormLayout:
        form = QFormLayout(verticalSpacing=8, horizontalSpacing=14)
        form.addRow("&Format", self.format)
        form.addRow("", self._summary)
        form.addRow("&Include", self.include)
        form.addRow("&Confidence", self.confidence)
        form.addRow("&Level", self.level)
        for option, field in self.fields.items():
            form.addRow("" if option.kind is bool else option.title, field.widget)
        form.addRow("&Validation", self.held_out)
        form.addRow("", self.keep_subfolders)
        form.addRow("", self.links)
        form.addRow("To", fill(QHBoxLayout(), self.destination, button("Choose…", self._browse)))
        form.addRow("", self.overwrite)
        fill(self.column, form, self.outcome)
        self.column.setSizeConstraint(QFormLayout.SizeConstraint.SetFixedSize)
        return form

    def _on_format(self) -> None:
        spec, folder = self._spec, self._project.snapshot.folder
        self._summary.setText(f"{spec.summary}.")
        self.include.setCurrentIndex(self.include.findData(spec.include or "confirmed"))
        self.confidence.setValue(round(100 * (spec.min_confidence or 0.9)))
        self.held_out.setValue(round(100 * spec.val_fraction))
        self.overwrite.setChecked(False)
        self.destination.setText(str(folder if spec.merges else beside(folder) / self._proposed_name()))
        self._refresh()

    def _proposed_name(self) -> str:
        name, suffix = self.format.currentData(), self._spec.suffix
        ending = ("" if suffix == f".{name}" else f"-{name}") + suffix
        return folder_name(self._project.snapshot.folder) + ending

    def _browse(self) -> None:
        suffix = self._spec.suffix
        if suffix:  # the check box asks about overwriting
            proposal = self._target.parent / (self._target.stem + suffix)
            choose_destination(self, "Export To", proposal, self._set_target, confirm=False)
        else:
            choose_folder(self, "Export To", self._set_target)

    def _set_target(self, path: Path) -> None:
        inside = path.is_dir() and _is_taken(path) and not self._spec.merges
        self.destination.setText(str(path / self._proposed_name() if inside else path))

    def _refresh(self) -> None:
        spec = self._spec
        taken = _is_taken(self._target) and not spec.merges
        for widget, shown in (
            (self.include, spec.include is not None),
            (self.confidence, self._min_confidence() is not None),
            (self.level, self._has_levels()),
            (self.held_out, spec.splits),
            (self.keep_subfolders, self._val_fraction() > 0),
            (self.links, spec.copies),
            (self.overwrite, taken),
            *((field.widget, option in spec.options) for option, field in self.fields.items()),
        ):
            self._form.setRowVisible(widget, shown)
        possible, words = self._images() if spec.include else self._classes()
        try:
            format_for(self._target, self.format.currentData())
        except FewshotError as error:
            possible, words = False, str(error)
        self.outcome.setText(words)
        named = bool(self.destination.text().strip())
        self.export_button.setEnabled(possible and named and (self.overwrite.isChecked() or not taken))

    def _images(self) -> tuple[bool, str]:
        """Return whether there are images to export, and a sentence about them."""
        spec, snapshot, include = self._spec, self._project.snapshot, self.include.currentData()
        if spec.counts_visits and snapshot.sequences:
            unchecked = len(np.unique(snapshot.sequences.number[is_open(snapshot.predictions)]))
            words = counted(snapshot.sequences.count, "sequence")
            return (
                True,
                f"{words}, {unchecked:,} of them unchecked." if unchecked else f"{words}, all checked.",
            )
        statuses = snapshot.predictions.status
        labelled = chosen_rows(snapshot, include, self._min_confidence(), labelled=spec.labelled_only)
        rows = np.arange(len(statuses)) if spec.every_file else labelled
        if not len(rows):
            return False, "No image has such a label yet."
        private = 0
        if spec.leaves_out_private:
            is_private = private_rows(snapshot)[rows] & (
                statuses[rows] != Status.PENDING
            )  # those are read first
            private, rows = int(is_private.sum()), rows[~is_private]
        if not len(rows):
            return False, "All of these images are private."
        noun = snapshot.kind.noun
        words = counted(len(rows), noun)
        predicted = np.count_nonzero(statuses[np.intersect1d(rows, labelled)] == Status.PREDICTED)
        if predicted:
            words += f", {predicted:,} of them predicted"
        if private:
            words += f". {counted(private, f'private {noun}')} will be left out"
        if snapshot.reading.progress and include in ("predicted", "all"):
            words += ". The folder is still being read"
        return True, f"{words}."

    def _classes(self) -> tuple[bool, str]:
        known = sum(bool(summary.examples) for summary in self._project.snapshot.classes)
        return (
            known > 0,
            f"{counted(known, 'class', 'classes')}." if known else "No class has an example yet.",
        )

    def _has_levels(self) -> bool:
        has_labels = self._spec.include is not None or self._spec.has_levels
        return has_labels and any(summary.parent for summary in self._project.snapshot.classes)

    def _min_confidence(self) -> float | None:
        return self.confidence.value() / 100 if self.include.currentData() == "predicted" else None

    def _val_fraction(self) -> float:
        return self.held_out.value() / 100 if self._spec.splits else 0.0

    def _export(self) -> None:
        project, spec = self._project, self._spec

        def tell(exported: Exported) -> None:
            project.say(str(exported))
            if exported.left_out:
                list_files(project.window, "Images that were left out", f"{exported}.", exported.left_out)

        request = edits.export(
            self._target,
            format=self.format.currentData(),
            overwrite=self.overwrite.isChecked(),
            include=self.include.currentData() if spec.include else None,
            min_confidence=self._min_confidence(),
            level=self.level.currentData() if self._has_levels() else "class",
            links=spec.copies and self.links.isChecked(),
            val_fraction=self._val_fraction(),
            keep_subfolders=self._val_fraction() > 0 and self.keep_subfolders.isChecked(),
            **{option.name: field.value() for option, field in self.fields.items() if option in spec.options},
        )
        start = partial(JobDialog, project, "Exporting", request, tell)
        if self.format.currentData() == "camtrap-dp":
            ask_for_study(project, start)
        else:
            start()


def _format_choice(snapshot: Snapshot) -> QComboBox:
    """Return a box of the formats that suit a project, under a heading for each purpose."""
    box = QComboBox(maxVisibleItems=len(PURPOSES) + len(FORMATS))
    model = QStandardItemModel(box)
    box.setModel(model)
    for purpose in PURPOSES:
        heading = QStandardItem(purpose.upper())
        heading.setEnabled(False)
        model.appendRow(heading)
        for name, spec in FORMATS.items():
            if spec.purpose == purpose and spec.suits(snapshot):
                box.addItem(spec.title, name)
    return box


def _choice(titles: dict[str, str]) -> QComboBox:
    box = QComboBox()
    for name, title in titles.items():
        box.addItem(title, name)
    return box


def _is_taken(path: Path) -> bool:
    try:
        return any(path.iterdir()) if path.is_dir() else path.exists()
    except OSError:  # the export will say what is wrong
        return False
