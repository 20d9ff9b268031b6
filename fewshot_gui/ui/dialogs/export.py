"""Choosing what to export, in which format and to where."""

from collections.abc import Callable
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from PySide6.QtGui import QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QFormLayout, QLineEdit, QSpinBox, QWidget

from fewshot_gui.engine.remote import edits, queries
from fewshot_gui.items.exported import INCLUDES, LEVELS, Exported, FormatOffer, OptionOffer
from fewshot_gui.locations import beside, folder_name
from fewshot_gui.ui.dialogs.common import Dialog, choose_destination, choose_file, choose_folder, list_files
from fewshot_gui.ui.dialogs.job import JobDialog
from fewshot_gui.ui.dialogs.study import ask_for_study
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import DropDown, TextLabel, button, fill, form, in_row, widget_of


def ask_to_export(project: ProjectState, format: str = "csv") -> None:
    project.send(queries.export_formats(), lambda formats: ExportDialog(project, formats, format).open())


def export_table(project: ProjectState, format: str, name: str = "", **choices: Any) -> None:
    """Ask only for a file, and write a table to it. `name` follows the folder's in the proposed one."""
    folder = project.snapshot.folder

    def export(file: Path) -> None:
        call = edits.export(file, format, overwrite=True, **choices)  # the file dialog has asked
        JobDialog(project, "Exporting", call, lambda exported: project.say(str(exported)))

    stem = f"{folder_name(folder)}-{name}" if name else folder_name(folder)
    choose_destination(
        project.window, f"Export {name.title() or 'CSV'}", beside(folder) / f"{stem}.csv", export
    )


class ExportDialog(Dialog):
    """Shows only the choices that the format has, and how many images they come to."""

    def __init__(self, project: ProjectState, formats: dict[str, FormatOffer], format: str) -> None:
        super().__init__(project.window, "Export")
        self._project, self._formats = project, formats
        self._is_possible = False
        self._describing = LatestCall(project, self, self._show_outcome, self._show_refusal)
        self.format = _format_choice(formats)
        self.format.setCurrentIndex(self.format.findData(format if format in formats else "csv"))
        options = dict.fromkeys(option for offer in formats.values() for option in offer.options)
        self.fields = {option: _field_for(option, self._describe) for option in options}
        self.include, self.level = DropDown(INCLUDES), DropDown(LEVELS)
        self.confidence = QSpinBox(minimum=0, maximum=100, suffix="% or more")
        self.held_out = QSpinBox(minimum=0, maximum=90, singleStep=5, suffix="% of confirmed labels")
        self.held_out.setSpecialValueText("No split")
        self.keep_subfolders = QCheckBox("Keep whole subfolders together, not only near-duplicates")
        self.links = QCheckBox("Link to the images instead of copying them")
        self.destination = QLineEdit()
        self.destination.setMinimumWidth(340)
        self.overwrite = QCheckBox("Replace the export that is already there")
        self.outcome = TextLabel(role="strong", wrap=True)
        self._summary = TextLabel(role="muted", wrap=True)
        self._form = form(
            ("&Format", self.format),
            ("", self._summary),
            ("&Include", self.include),
            ("&Confidence", self.confidence),
            ("&Level", self.level),
            *(
                ("" if option.kind is bool else option.title, field.widget)
                for option, field in self.fields.items()
            ),
            ("&Validation", self.held_out),
            ("", self.keep_subfolders),
            ("", self.links),
            ("To", in_row(self.destination, button("Choose…", self._browse))),
            ("", self.overwrite),
        )
        fill(self.column, self._form, self.outcome)
        self.column.setSizeConstraint(QFormLayout.SizeConstraint.SetFixedSize)
        self.add_buttons("Export", self._export)
        self.format.currentIndexChanged.connect(self._show_defaults)
        for signal in (
            self.include.currentIndexChanged,
            self.confidence.valueChanged,
            self.destination.textChanged,
            project.changed,
        ):
            signal.connect(self._describe)
        self.held_out.valueChanged.connect(self._show_fields)
        self.overwrite.toggled.connect(self._show_fields)
        self._show_defaults()

    @property
    def _offer(self) -> FormatOffer:
        return self._formats[self.format.currentData()]

    @property
    def _target(self) -> Path:
        """A relative name is taken from beside the folder of images."""
        typed: str = self.destination.text().strip()
        if typed.startswith("~/"):
            return Path(typed).expanduser()
        return beside(self._project.snapshot.folder) / typed

    def _show_defaults(self) -> None:
        offer, folder = self._offer, self._project.snapshot.folder
        self._summary.setText(f"{offer.summary}.")
        self.include.show_value(offer.include or "confirmed")
        self.confidence.setValue(round(100 * (offer.min_confidence or 0.9)))
        self.held_out.setValue(round(100 * (offer.val_fraction or 0)))
        self.overwrite.setChecked(False)
        self.destination.setText(str(folder if offer.merges else beside(folder) / self._proposed_name()))
        self._describe()

    def _proposed_name(self) -> str:
        name, suffix = self.format.currentData(), self._offer.suffix
        ending = ("" if suffix == f".{name}" else f"-{name}") + suffix
        return folder_name(self._project.snapshot.folder) + ending

    def _browse(self) -> None:
        suffix = self._offer.suffix
        if suffix:  # the check box asks about overwriting
            proposal = self._target.parent / (self._target.stem + suffix)
            choose_destination(self, "Export To", proposal, self._set_target, confirm=False)
        else:
            choose_folder(self, "Export To", self._set_target)

    def _set_target(self, path: Path) -> None:
        inside = path.is_dir() and _is_taken(path) and not self._offer.merges
        self.destination.setText(str(path / self._proposed_name() if inside else path))

    def _describe(self) -> None:
        """Ask the engine what the export would hold."""
        self._show_fields()
        choices = self._include(), self._min_confidence(), self._options()
        self._describing.send(queries.describe_export(self._target, self.format.currentData(), *choices))

    def _show_outcome(self, words: str, is_possible: bool = True) -> None:
        self._is_possible = is_possible
        self.outcome.setText(words)
        self._show_fields()

    def _show_refusal(self, reason: str) -> None:
        self._show_outcome(reason, is_possible=False)

    def _show_fields(self) -> None:
        offer = self._offer
        is_taken = _is_taken(self._target) and not offer.merges
        for widget, is_shown in (
            (self.include, offer.include is not None),
            (self.confidence, self._min_confidence() is not None),
            (self.level, offer.has_levels),
            (self.held_out, offer.val_fraction is not None),
            (self.keep_subfolders, self.held_out.value() > 0),
            (self.links, offer.copies),
            (self.overwrite, is_taken),
            *((field.widget, option in offer.options) for option, field in self.fields.items()),
        ):
            self._form.setRowVisible(widget, is_shown)
        is_named = bool(self.destination.text().strip())
        self.ok.setEnabled(self._is_possible and is_named and (self.overwrite.isChecked() or not is_taken))

    def _include(self) -> str | None:
        return self.include.value if self._offer.include else None

    def _min_confidence(self) -> float | None:
        return self.confidence.value() / 100 if self._include() == "predicted" else None

    def _options(self) -> dict[str, Any]:
        return {option.name: self.fields[option].value() for option in self._offer.options}

    def _export(self) -> None:
        project, offer = self._project, self._offer

        def tell(exported: Exported) -> None:
            project.say(str(exported))
            if exported.left_out:
                list_files(project.window, "Images that were left out", f"{exported}.", exported.left_out)

        call = edits.export(
            self._target,
            format=self.format.currentData(),
            overwrite=self.overwrite.isChecked(),
            include=self._include(),
            min_confidence=self._min_confidence(),
            level=self.level.value if offer.has_levels else "class",
            links=offer.copies and self.links.isChecked(),
            val_fraction=self.held_out.value() / 100,
            keep_subfolders=self.held_out.value() > 0 and self.keep_subfolders.isChecked(),
            **self._options(),
        )
        start = partial(JobDialog, project, "Exporting", call, tell)
        if self.format.currentData() == "camtrap-dp":
            ask_for_study(project, start)
        else:
            start()


class OptionField(NamedTuple):
    widget: QWidget
    value: Callable[[], Any]  # None for the option's default


def _field_for(option: OptionOffer, toggled: Callable[[], None]) -> OptionField:
    if option.choices:
        choice = DropDown(dict(option.choices), option.default, placeholder="Choose…")
        field = OptionField(choice, lambda: choice.value)
    elif option.kind is bool:
        box = QCheckBox(option.title)
        box.setChecked(bool(option.default))
        box.toggled.connect(toggled)
        field = OptionField(box, box.isChecked)
    elif option.kind is float:
        spin = QDoubleSpinBox(maximum=1e6, decimals=1, suffix=f" {option.unit}")
        spin.setValue(option.default or 0)
        field = OptionField(spin, spin.value)
    else:
        line = QLineEdit(option.default or "", placeholderText=option.help)
        field = OptionField(
            _with_browse(line, option) if option.kind is Path else line, partial(_typed, line)
        )
    field.widget.setToolTip(option.help[:1].upper() + option.help[1:])
    return field


def _typed(line: QLineEdit) -> str | None:
    return line.text().strip() or None


def _with_browse(line: QLineEdit, option: OptionOffer) -> QWidget:
    browse = button("Choose…", lambda: choose_file(line, option.title, "", lambda at: line.setText(str(at))))
    return widget_of(in_row(line, browse, margins=(0, 0, 0, 0)))


def _format_choice(formats: dict[str, FormatOffer]) -> QComboBox:
    """Return a box of the formats, under a heading for each purpose."""
    box = QComboBox(maxVisibleItems=2 * len(formats))
    model = QStandardItemModel(box)
    box.setModel(model)
    for purpose, names in groupby(formats, lambda name: formats[name].purpose):
        heading = QStandardItem(purpose.upper())
        heading.setEnabled(False)
        model.appendRow(heading)
        for name in names:
            box.addItem(formats[name].title, name)
    return box


def _is_taken(path: Path) -> bool:
    try:
        return any(path.iterdir()) if path.is_dir() else path.exists()
    except OSError:  # the export will say what is wrong
        return False
