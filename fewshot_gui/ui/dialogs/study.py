"""The dialog that asks for what only the people of a study know."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QHeaderView, QLineEdit, QTableWidget, QTableWidgetItem, QTabWidget

from fewshot_gui.engine.remote import edits, queries
from fewshot_gui.items.camera_traps import CAPTURE_METHODS, SAMPLING_DESIGNS, StudyForm
from fewshot_gui.ui.dialogs.common import Dialog, choose_file
from fewshot_gui.ui.formatting import readable
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import DropDown, TextLabel, button, fill, form, in_column, in_row, widget_of

_STATIONS = (
    "Decimal degrees, and dates as 2024-03-01. Without dates, a camera ran from its first frame to its last. "
    "Write a breakdown as 2024-03-03 to 2024-03-08, and put a semicolon between two."
)
_SPECIES = "A scientific name of any rank, or one of: human, vehicle, blank, unknown, animal."


def ask_for_study(project: ProjectState, then: Callable[[], object] | None = None) -> None:
    """Open the dialog. With `then`, it insists on all that Camtrap DP requires, and goes on."""
    project.send(queries.study(), lambda study: StudyDialog(project, study, then).open())


class StudyDialog(Dialog):
    def __init__(self, project: ProjectState, study: StudyForm, then: Callable[[], object] | None) -> None:
        super().__init__(project.window, "Study Details", width=640)
        self._project, self._then = project, then
        self._checking = LatestCall(project, self, self._show_lacking, self._show_mistake)
        self.title = QLineEdit(study.title)
        self.contact = QLineEdit(study.contact, placeholderText="A person or an organisation")
        self.time_zone = QLineEdit(
            study.time_zone, placeholderText="That of the cameras' clocks, as in UTC-8"
        )
        self.design = DropDown(SAMPLING_DESIGNS, study.sampling_design, placeholder="Choose…")
        self.trigger = DropDown(CAPTURE_METHODS, study.capture_method, placeholder="Choose…")
        self.individuals = DropDown(
            {False: "No", True: "Yes"}, study.individual_animals, placeholder="Choose…"
        )
        self.stations = _TextTable("Station", "Latitude", "Longitude", "Start", "End", "Out of order")
        self.species = _TextTable("Class", "Scientific name")
        self.species.set_texts(study.species)
        self.problem = TextLabel(role="strong", wrap=True)
        fill(self.column, (self._tabs(), 1), self.problem)
        self.add_buttons("Export" if then else "OK", self._store)
        for line in (self.title, self.contact, self.time_zone):
            line.textChanged.connect(self._check)
        for box in (self.design, self.trigger, self.individuals):
            box.currentIndexChanged.connect(self._check)
        for table in (self.stations, self.species):
            table.itemChanged.connect(self._check)
        self._show_stations(study.stations)
        self.resize(780, 480)

    def _tabs(self) -> QTabWidget:
        study = form(
            ("&Title", self.title),
            ("&Contact", self.contact),
            ("Time &zone", self.time_zone),
            ("Sampling &design", self.design),
            ("Cameras were set &off by", self.trigger),
            ("&Individuals are told apart", self.individuals),
        )
        read = button("Read a table…", lambda: choose_file(self, "Table of Stations", "", self._read_table))
        stations = in_column(self.stations, in_row((TextLabel(_STATIONS, "muted", wrap=True), 1), read))
        species = in_column(self.species, TextLabel(_SPECIES, "muted", wrap=True))
        tabs = QTabWidget()
        for title, layout in (("Study", study), ("Stations", stations), ("Species", species)):
            tabs.addTab(widget_of(layout), title)
        return tabs

    def _read_table(self, table: Path) -> None:
        call = queries.read_stations(table, self.time_zone.text().strip())
        self._project.send(call, self._show_stations, failed=lambda error: self.problem.setText(str(error)))

    def _show_stations(self, rows: list[list[str]]) -> None:
        self.stations.set_texts(rows)
        self._check()

    def _form(self) -> StudyForm:
        return StudyForm(
            self.title.text().strip(),
            self.contact.text().strip(),
            self.time_zone.text().strip(),
            self.design.value or "",
            self.trigger.value or "",
            self.individuals.value,
            self.stations.texts(),
            self.species.texts(),
        )

    def _check(self) -> None:
        self._checking.send(queries.study_lacks(self._form()))

    def _show_lacking(self, lacking: list[str]) -> None:
        self.problem.setText(f"Camtrap DP still needs {'; '.join(lacking)}." if lacking else "")
        self.ok.setEnabled(not (lacking and self._then))

    def _show_mistake(self, mistake: str) -> None:
        self.problem.setText(mistake)
        self.ok.setEnabled(False)

    def _store(self) -> None:
        project, then = self._project, self._then
        call = edits.set_study(self._form())
        project.send(call, lambda _: then() if then else project.say("Saved the study's details"))


class _TextTable(QTableWidget):
    """Rows of text to edit. The first cell of each names it, and is fixed."""

    def __init__(self, *headings: str) -> None:
        super().__init__(0, len(headings))
        self._names: list[str] = []  # Qt would not give back every name exactly
        self.setHorizontalHeaderLabels(headings)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.verticalHeader().hide()
        self.setEditTriggers(QTableWidget.EditTrigger.AllEditTriggers)

    def set_texts(self, rows: Sequence[Sequence[str]]) -> None:
        self._names = [cells[0] for cells in rows]
        with QSignalBlocker(self):
            self.setRowCount(len(rows))
            for row, cells in enumerate(rows):
                for column, text in enumerate(cells):
                    item = QTableWidgetItem(readable(text))
                    self.setItem(row, column, item)
                    if not column:
                        item.setFlags(Qt.ItemFlag.ItemIsEnabled)

    def texts(self) -> list[list[str]]:
        cell, columns = self.model().index, range(1, self.columnCount())
        return [
            [name, *(cell(row, at).data().strip() for at in columns)] for row, name in enumerate(self._names)
        ]
