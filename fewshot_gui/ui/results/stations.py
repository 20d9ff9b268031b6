"""A survey's effort, and each species' records per 100 trap-nights at each station."""

import numpy as np
from PySide6.QtWidgets import QTreeWidgetItem

from fewshot_gui.engine.remote import queries
from fewshot_gui.items import Mask, counted
from fewshot_gui.items.camera_traps import Activity
from fewshot_gui.ui.formatting import readable
from fewshot_gui.ui.panels.page import Page
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import table

_UNDATED = (
    "* From the first frame to the last. Give the true dates in Study Details, under File > Preferences."
)


class StationsPage(Page):
    def __init__(self, project: ProjectState) -> None:
        self.table = table("Station", "Trap-nights", "Species", "Records", "Per 100 nights", "Only predicted")
        super().__init__(project, self.table)
        self.setWindowTitle("Stations")
        self._asking = LatestCall(project, self, self._on_reply)

    def ask(self) -> None:
        self._asking.send(queries.activity())

    def is_outdated_by(self, fields: frozenset[str]) -> bool:
        return bool(fields & {"predictions", "classes", "listing", "sequences", "undo"})

    def _on_reply(self, activity: Activity | None) -> None:
        self.table.clear()
        if activity is None:
            return
        for station, name in enumerate(activity.stations):
            here, nights = activity.station == station, int(activity.nights[station])
            mark = "" if activity.has_dates[station] else " *"
            self._add_line(readable(name), f"{nights:,}{mark}", "All", _figures(activity, here, nights))
            for index in np.unique(activity.species[here]).tolist():
                figures = _figures(activity, here & (activity.species == index), nights)
                self._add_line("", "", activity.classes[index], figures)
        for column in range(self.table.columnCount()):
            self.table.resizeColumnToContents(column)
            self.table.setColumnWidth(column, self.table.columnWidth(column) + 24)
        total = f"{counted(int(activity.nights.sum()), 'trap-night')} in all."
        self.advice.setText(total if activity.has_dates.all() else f"{total} {_UNDATED}")

    def _add_line(self, station: str, nights: str, species: str, figures: list[str]) -> None:
        self.table.addTopLevelItem(QTreeWidgetItem([station, nights, species, *figures]))


def _figures(activity: Activity, records: Mask, nights: int) -> list[str]:
    total, guesses = int(records.sum()), int(activity.is_guess[records].sum())
    return [f"{total:,}", f"{100 * total / nights:,.1f}" if nights else "", f"{guesses:,}" if guesses else ""]
