"""The page of images whose labels would help most."""

import numpy as np

from fewshot_gui.engine import queries
from fewshot_gui.items import Example, Rows
from fewshot_gui.ui import labelling
from fewshot_gui.ui.formatting import count
from fewshot_gui.ui.panels.grid import Grid
from fewshot_gui.ui.panels.page import GridPage
from fewshot_gui.ui.review.audit import audit
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import button, fill

_LINES = 3  # of tiles on a page, at most: answers should shape the next questions soon


class ToReview(GridPage):
    """The tab of suggested images. A page stays until each has a label, or the user skips the rest."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project, Grid(project))
        self.setWindowTitle("To review")
        self._skipped: Rows = np.empty(0, np.int64)
        self._suspects: Rows = np.empty(0, np.int64)
        self._suggesting = LatestCall(project, self, self._on_page)
        self._finding_suspects = LatestCall(project, self, self._on_suspects)
        self.check_examples = button("", self._show_suspects, "chip")
        self.check_examples.setToolTip("Examples that look like another answer, or whose file has changed")
        self.check_examples.hide()
        self.advice.setText("A class's key corrects, Enter confirms.")
        self._confirm = button("Confirm page", self.confirm_page, "primary")
        self._confirm.setToolTip("Confirm the class on each tile (Shift+Enter)")
        skip = button("Skip", self.skip, "quiet")
        check = button("Audit…", lambda: audit(project), "quiet")
        skip.setToolTip("Leave these, and show others")
        check.setToolTip("Find out whether the predictions are good enough to accept")
        fill(self.header, self.check_examples, check, skip, self._confirm)

    def wants_inspector(self) -> bool:
        return True

    def confirm_page(self) -> None:
        labelling.confirm_page(self.project, self.grid.rows)

    def skip(self) -> None:
        self._skipped = np.union1d(self._skipped, self._unanswered())
        self.refresh()

    def ask(self) -> None:
        tile_layout = self.grid.tile_layout
        lines = min(_LINES, max(1, self.grid.viewport().height() // tile_layout.pitch))
        self._suggesting.send(queries.suggestions(lines * tile_layout.columns, self._skipped))
        self._finding_suspects.send(queries.suspects())

    def is_outdated_by(self, fields: frozenset[str]) -> bool:
        if "listing" in fields:
            self._skipped, self._suspects = map(self.project.follow, (self._skipped, self._suspects))
        relabelled_elsewhere = "classes" in fields and not self.isVisible()
        return relabelled_elsewhere or ("predictions" in fields and not len(self._unanswered()))

    def _unanswered(self) -> Rows:
        return self.grid.rows[self.project.snapshot.predictions.unanswered(self.grid.rows)]

    def _on_page(self, rows: Rows) -> None:
        if not len(rows) and len(self._skipped):  # only the skipped ones are left
            self._skipped = rows
            self.refresh()
            return
        waiting = self.project.snapshot.reading.progress is not None
        self.grid.set_rows(
            rows, "Suggestions appear as the folder is read." if waiting else "No image is left to label."
        )
        if self.isVisible():
            self.project.selection.clear()
            self.grid.go_to(0)

    def _on_suspects(self, suspects: list[tuple[Example, str]]) -> None:
        rows = [example.row for example, _ in suspects if example.row is not None]
        self._suspects = np.array(list(dict.fromkeys([*rows, *self.project.snapshot.edited])), np.int64)
        self.check_examples.setText(f"Check {count(len(self._suspects), 'example')}")
        self.check_examples.setVisible(len(self._suspects) > 0)
        if outside := [(each, rival) for each, rival in suspects if each.row is None]:
            self.project.say(
                f"The example {outside[0][0].path.rpartition('/')[2]} looks like {outside[0][1]}"
            )

    def _show_suspects(self) -> None:
        self.project.order.show_only("Second look", self._suspects)
