"""The dialog that asks for what only the people of a study know."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QHeaderView,
    QLineEdit,
    QTableWidget,
    QTableWidgetItem,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from fewshot_gui.engine import edits, queries
from fewshot_gui.errors import FewshotError
from fewshot_gui.items.clocks import parse_zone, to_datetime
from fewshot_gui.project.study import CAPTURE_METHODS, SAMPLING_DESIGNS, Deployment, DeploymentText, Study
from fewshot_gui.ui.dialogs.common import Dialog, choose_file
from fewshot_gui.ui.formatting import readable
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import button, fill, plain_label

_STATIONS = (
    "Decimal degrees, and dates as 2024-03-01. Without dates, a camera ran from its first frame to its last. "
    "Write a breakdown as 2024-03-03 to 2024-03-08, and put a semicolon between two."
)
_MIDNIGHT, _DAY_END = " 00:00:00", " 23:59:59"
_SPECIES = "A scientific name of any rank, or one of: human, vehicle, blank, unknown, animal."


def ask_for_study(project: ProjectState, then: Callable[[], object] | None = None) -> None:
    """Open the dialog. With `then`, it insists on all that Camtrap DP requires, and goes on."""
    project.send(queries.study(), lambda study: StudyDialog(project, study, then).open())


class StudyDialog(Dialog):
    def __init__(self, project: ProjectState, study: Study, then: Callable[[], object] | None) -> None:
        super().__init__(project.window, "Study Details", width=640)
        self._project, self._study, self._then, snapshot = project, study, then, project.snapshot
        self._stations = snapshot.sequences.stations if snapshot.sequences else ()
        self.title, self.contact = (
            QLineEdit(study.title),
            QLineEdit(study.contact, placeholderText="A person or an organisation"),
        )
        self.time_zone = QLineEdit(
            study.time_zone, placeholderText="That of the cameras' clocks, as in UTC-8"
        )
        self.design = _choice(SAMPLING_DESIGNS.items(), study.sampling_design)
        self.trigger = _choice(CAPTURE_METHODS.items(), study.capture_method)
        self.individuals = _choice([(False, "No"), (True, "Yes")], study.individual_animals)
        self.stations = _TextTable("Station", "Latitude", "Longitude", "Start", "End", "Out of order")
        self.species = _TextTable("Class", "Scientific name")
        names = [summary.name for summary in snapshot.classes]
        species = [name for index, name in enumerate(names) if index != snapshot.empty_class]
        self.species.set_texts([[name, study.taxon(name)] for name in species])
        self._used = {names[index] for index in set(snapshot.predictions.labels().classes.tolist())} & set(
            species
        )
        self._show_deployments(study.deployments)
        self.problem = plain_label(role="strong", wrap=True)

        fill(self.column, (self._tabs(), 1), self.problem)
        self.ok = self.add_buttons("Export" if then else "OK").buttons()[0]
        for line in (self.title, self.contact, self.time_zone):
            line.textChanged.connect(self._check)
        for box in (self.design, self.trigger, self.individuals):
            box.currentIndexChanged.connect(self._check)
        for table in (self.stations, self.species):
            table.itemChanged.connect(self._check)
        self.accepted.connect(self._store)
        self._check()
        self.resize(780, 480)

    def _tabs(self) -> QTabWidget:
        tabs, study, stations, species = QTabWidget(), QWidget(), QWidget(), QWidget()
        form = QFormLayout(study, verticalSpacing=8, horizontalSpacing=14)
        fields: Mapping[str, QWidget] = {
            "&Title": self.title,
            "&Contact": self.contact,
            "Time &zone": self.time_zone,
            "Sampling &design": self.design,
            "Cameras were set &off by": self.trigger,
            "&Individuals are told apart": self.individuals,
        }
        for title, field in fields.items():
            form.addRow(title, field)
        read = button(
            "Read a table…", lambda: choose_file(self, "Table of Stations", "", self._read_stations)
        )
        fill(
            QVBoxLayout(stations),
            self.stations,
            fill(QHBoxLayout(), (plain_label(_STATIONS, "muted", wrap=True), 1), read),
        )
        fill(QVBoxLayout(species), self.species, plain_label(_SPECIES, "muted", wrap=True))
        for title, page in (("Study", study), ("Stations", stations), ("Species", species)):
            tabs.addTab(page, title)
        return tabs

    def _show_deployments(self, deployments: Sequence[Deployment]) -> None:
        listed = {deployment.station for deployment in deployments}
        unlisted = [Deployment(name) for name in self._stations if name not in listed]
        self.stations.set_texts(sorted(map(_cells, [*deployments, *unlisted]), key=lambda cells: cells[0]))

    def _read_stations(self, table: Path) -> None:
        def show(deployments: Sequence[Deployment]) -> None:
            self._show_deployments(deployments)
            self._check()

        request = queries.read_deployments(table, self._stations, self.time_zone.text().strip())
        self._project.send(request, show, failed=lambda error: self.problem.setText(readable(str(error))))

    def _read(self) -> Study:
        time_zone = self.time_zone.text().strip()
        zone = parse_zone(time_zone) if time_zone else None
        typed = [
            DeploymentText(station, latitude, longitude, start, end, _outages(outages))
            for station, latitude, longitude, start, end, outages in self.stations.texts()
        ]
        deployments = [text.parse(zone) for text in typed]
        return Study(
            title=self.title.text().strip(),
            contact=self.contact.text().strip(),
            time_zone=time_zone,
            sampling_design=self.design.currentData() or "",
            capture_method=self.trigger.currentData() or "",
            individual_animals=self.individuals.currentData(),
            deployments=tuple(stay for stay in deployments if stay != Deployment(stay.station)),
            taxa=self._study.taxa | {row[0]: row[1] for row in self.species.texts()},
        )

    def _check(self) -> None:
        try:
            study = self._read()
            sequences = self._project.snapshot.sequences
            deployments = study.effort(sequences).deployments if sequences else []
            lacking = study.lacking(deployments, sorted(self._used))
            words = f"Camtrap DP still needs {'; '.join(lacking.values())}." if lacking else ""
            possible = not (lacking and self._then)
        except FewshotError as error:
            words, possible = str(error), False
        self.problem.setText(readable(words))
        self.ok.setEnabled(possible)

    def _store(self) -> None:
        project, then = self._project, self._then
        project.send(
            edits.set_study(self._read()),
            lambda _: then() if then else project.say("Saved the study's details"),
        )


def _choice(options: Iterable[tuple[object, str]], chosen: object) -> QComboBox:
    box = QComboBox(placeholderText="Choose…")
    for value, title in options:
        box.addItem(title, value)
    box.setCurrentIndex(-1 if chosen is None else box.findData(chosen))
    return box


def _cells(deployment: Deployment) -> list[str]:
    degrees = ["" if value is None else str(value) for value in (deployment.latitude, deployment.longitude)]
    outages = [f"{_typed(start, _MIDNIGHT)} to {_typed(end, _DAY_END)}" for start, end in deployment.outages]
    dates = _typed(deployment.start, _MIDNIGHT), _typed(deployment.end, _DAY_END)
    return [deployment.station, *degrees, *dates, "; ".join(outages)]


def _outages(text: str) -> list[tuple[str, str]]:
    """Return the start and the end of each breakdown in a text. One date alone is one day."""
    parts = [part.partition(" to ") for part in text.split(";") if part.strip()]
    return [(start.strip(), end.strip() or start.strip()) for start, _, end in parts]


def _typed(seconds: float | None, implied: str) -> str:
    return "" if seconds is None else str(to_datetime(seconds)).removesuffix(implied)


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
        self.blockSignals(True)
        self.setRowCount(len(rows))
        for row, cells in enumerate(rows):
            for column, text in enumerate(cells):
                item = QTableWidgetItem(readable(text))
                self.setItem(row, column, item)
                if not column:
                    item.setFlags(Qt.ItemFlag.ItemIsEnabled)
        self.blockSignals(False)

    def texts(self) -> list[list[str]]:
        cell, columns = self.model().index, range(1, self.columnCount())
        return [
            [name, *(cell(row, at).data().strip() for at in columns)] for row, name in enumerate(self._names)
        ]
