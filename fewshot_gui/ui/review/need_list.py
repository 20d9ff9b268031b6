"""The first screen of Check: the needs, each with its cost, and what the last answers achieved."""

import numpy as np
from PySide6.QtCore import Qt, Signal, SignalInstance
from PySide6.QtWidgets import QFrame, QHBoxLayout, QScrollArea, QVBoxLayout, QWidget

from fewshot_gui.engine.remote import queries
from fewshot_gui.items import Example, counted
from fewshot_gui.ui.review.needs import NEEDS, Need
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import STRETCH, TextLabel, button, fill, in_column, in_row

_WIDEST = 820


class NeedRow(QFrame):
    def __init__(self, need: Need, chosen: SignalInstance) -> None:
        super().__init__()
        self.need = need
        self.cost = TextLabel(wrap=True)
        self.start = button("Start", lambda: chosen.emit(need), "primary", name=need.title)
        self.start.setAutoDefault(True)  # so that Enter presses it when it has the keyboard
        self.start.setEnabled(False)
        text = in_column(TextLabel(need.title, "strong"), spacing=4)
        fill(text, TextLabel(need.summary, "muted", wrap=True))
        if need.options:
            fill(text, in_row(*need.options, STRETCH, spacing=6))
        fill(text, self.cost)
        fill(QHBoxLayout(self), (text, 1), self.start, margins=(16, 10, 16, 10), spacing=16)
        need.forecasted.connect(self._show_cost)

    def _show_cost(self, text: str, can_start: bool) -> None:
        self.cost.setText(text)
        self.start.setEnabled(can_start)


class NeedList(QScrollArea):
    chosen = Signal(object)  # a `Need`

    def __init__(self, project: ProjectState) -> None:
        super().__init__(widgetResizable=True)
        self._project = project
        self.rows = {need: NeedRow(need(project, self), self.chosen) for need in NEEDS}
        self.outcome = TextLabel(wrap=True)
        self.outcome.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._outcome_box = QFrame()
        self._outcome_box.setObjectName("outcome")
        results = button("Show Results", lambda: project.place_wanted.emit("Results"))
        fill(QHBoxLayout(self._outcome_box), (self.outcome, 1), results, margins=(16, 10, 16, 10), spacing=16)
        self.second_look = button("", self._show_suspects, "chip")
        self.second_look.setToolTip("Your own labels that look like another class, or whose file has changed")
        self.second_look.hide()
        self._suspects: list[int] = []
        self._finding_suspects = LatestCall(project, self, self._on_suspects)

        column, content = QWidget(maximumWidth=_WIDEST), QWidget()
        heading = in_row(TextLabel("What do you need?", "title"), STRETCH, self.second_look)
        fill(QVBoxLayout(column), self._outcome_box, heading, *self.rows.values(), STRETCH, spacing=10)
        fill(QHBoxLayout(content), STRETCH, (column, 100), STRETCH)
        self.setWidget(content)
        self.show_outcome("")

    def show_outcome(self, text: str) -> None:
        self.outcome.setText(text)
        self._outcome_box.setVisible(bool(text))

    def forecast(self) -> None:
        """Work out the costs again, and look for doubtful examples."""
        for row in self.rows.values():
            applies = row.need.requires.is_met_by(self._project.snapshot.kind)
            row.setVisible(applies)
            if applies:
                row.need.forecast()
        if not self._project.snapshot.reading.progress:
            self._finding_suspects.send(queries.suspects())

    def _on_suspects(self, suspects: list[tuple[Example, str]]) -> None:
        rows = [example.row for example, _ in suspects if example.row is not None]
        self._suspects = list(dict.fromkeys([*rows, *self._project.snapshot.edited]))
        self.second_look.setText(f"Take a second look at {counted(len(self._suspects), 'label')}")
        self.second_look.setVisible(bool(self._suspects))
        outside = [(example, rival) for example, rival in suspects if example.row is None]
        if outside:
            example, rival = outside[0]
            self._project.say(f"The example {example.path.rpartition('/')[2]} looks like {rival}")

    def _show_suspects(self) -> None:
        self._project.order.show_only("Second look", np.array(self._suspects, np.int64))
