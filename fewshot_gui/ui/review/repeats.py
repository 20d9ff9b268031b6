"""The page of copies, near-copies and bursts, side by side."""

from fewshot_gui.engine import queries
from fewshot_gui.items import Rows
from fewshot_gui.ui.panels.page import GridPage
from fewshot_gui.ui.review.grouped import GroupedGrid
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState

_MOST_SHOWN = 24
_MOST_SETS = 5000  # the largest; nobody pages through more


class Repeats(GridPage):
    grid: GroupedGrid

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project, GroupedGrid(project, "Set"))
        self.setWindowTitle("Repeats")
        self.advice.setText("Down selects the next set, and one key labels it. Look first: one may differ.")
        self._finding = LatestCall(project, self, self._on_sets)
        self._busy = project.snapshot.reading.progress is not None

    def is_useful(self) -> bool:
        return self.project.snapshot.sequences is None  # that tab has the bursts

    def ask(self) -> None:
        self.grid.set_groups([], 0, "Looking for near-copies and bursts…")
        self._finding.send(queries.largest_repeats(_MOST_SETS))

    def is_outdated_by(self, fields: frozenset[str]) -> bool:
        was_busy, self._busy = self._busy, self.project.snapshot.reading.progress is not None
        return "listing" in fields or (was_busy and not self._busy)

    def _on_sets(self, sets: list[Rows]) -> None:
        self.grid.set_groups(sets, _MOST_SHOWN, "No two images are near-copies, or frames of one burst.")
