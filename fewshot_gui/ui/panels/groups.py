"""The pages that show images in groups: candidate classes, and repeats."""

import numpy as np
from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QKeyEvent, QMouseEvent

from fewshot_gui.engine.remote import queries
from fewshot_gui.items import Rows
from fewshot_gui.ui.panels.clips import ClipGrid
from fewshot_gui.ui.panels.grid_layout import GroupedLayout
from fewshot_gui.ui.panels.grid_view import Headings
from fewshot_gui.ui.panels.page import GridPage
from fewshot_gui.ui.panels.tiles import describe_empty_folder
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import button

_GROWTH = 1.3  # of the images that have been read, after which they are grouped again
_RESTING_MS = 3000  # after which a pointer no longer holds the groups in place
_MOST_SHOWN = 24  # images of a set of repeats
_MOST_SETS = 5000  # the largest; nobody pages through more


class GroupedGrid(ClipGrid):
    """Up or Down selects a group, and a double click on its heading shows all of it."""

    def __init__(self, project: ProjectState, noun: str) -> None:
        super().__init__(project)
        self._groups: list[Rows] = []
        self._noun = noun

    @property
    def groups(self) -> list[Rows]:
        return self._groups if self.headings else []

    def set_groups(self, groups: list[Rows], most: int, placeholder: str) -> None:
        """Show at most `most` images of each group. Only those can be selected."""
        self._groups = groups
        shown = [rows[:most] for rows in groups]
        rows = np.concatenate([self.rows[:0], *shown])
        if self.isVisible() and not np.array_equal(rows, self.rows):
            self.project.selection.clear()  # it was a group, whose images may now be scattered

        def heading(group: int) -> tuple[str, str]:
            size = self.project.snapshot.kind.count(len(groups[group]))
            note = f"{most} of {size}; double-click for all" if len(groups[group]) > most else size
            return f"⠿  {self._noun} {group + 1}", note

        self.set_rows(rows, placeholder, Headings(np.cumsum([0, *map(len, shown)]), heading))

    def step(self, step: int) -> None:
        group = self._current_group()
        if group is not None and self.project.selection.count > 1:
            self._go_to_group(group + step)
        else:
            super().step(step)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        group = self.heading_at(event.position().toPoint())
        if group is None:
            super().mouseDoubleClickEvent(event)
        else:
            self.project.order.show_only(f"{self._noun} {group + 1}", self.groups[group])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        step = {Qt.Key.Key_Up.value: -1, Qt.Key.Key_Down.value: 1}.get(event.key())
        if step and self.groups:
            group = self._current_group()
            self._go_to_group(0 if group is None else group + step)
        else:
            super().keyPressEvent(event)

    def _go_to_group(self, group: int) -> None:
        if self.headings:
            group = max(0, min(group, len(self.groups) - 1))
            self.select_group(group)
            self.reveal(int(self.headings.starts[group + 1]) - 1)
            self.reveal(int(self.headings.starts[group]))

    def _current_group(self) -> int | None:
        position = self.position_of(self.project.selection.current)
        if position is None or not isinstance(self.tile_layout, GroupedLayout):
            return None
        return self.tile_layout.group_of(position)


class GroupsPage(GridPage):
    """Candidate classes among the images that have none. They follow the reading, but stay while in use."""

    title = "Groups"
    grid: GroupedGrid

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project, GroupedGrid(project, "Group"))
        self._classes = len(project.snapshot.classes)
        self._grouped: int | None = None  # the images that had been read at the last grouping; None for all
        self._grouping = LatestCall(project, self, self._on_groups)
        self.regroup = button("Regroup", self.refresh, "quiet")
        self.header.addWidget(self.regroup)
        self.pointing = QTimer(self, singleShot=True, interval=_RESTING_MS)
        self.pointing.timeout.connect(self._catch_up)
        self.grid.viewport().setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.grid.viewport().installEventFilter(self)
        project.selection.changed.connect(self._catch_up)
        self._on_groups([])

    def wants_inspector(self) -> bool:
        return self.project.snapshot.is_taught and self.project.selection.count == 1

    def ask(self) -> None:
        self._grouped = self._read()
        self._grouping.send(queries.groups())
        self._advise()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.HoverMove, QEvent.Type.Wheel):
            self.pointing.start()
        elif event.type() == QEvent.Type.Leave:
            self.pointing.stop()
            self._catch_up()
        return False

    def is_outdated_by(self, fields: frozenset[str]) -> bool:
        self._advise()
        if self.project.has_other_rows(fields) or fields & {"unknown_above", "model", "method", "framing"}:
            return True
        snapshot, selected = self.project.snapshot, self.project.selection.count
        fewer_classes, self._classes = len(snapshot.classes) < self._classes, len(snapshot.classes)
        if "predictions" in fields:
            self._stale = True  # regroup when next shown
            # A sharpened model leaves the classes alone, and one with other trunks lists the rows anew.
            is_by_person = "classes" in fields and "listing" not in fields
            is_undone = is_by_person and snapshot.redo is not None
            if is_undone or fewer_classes or not (self.grid.groups or selected):
                return True
        return self._lags_behind_reading() and not self._is_in_use()

    def _read(self) -> int | None:
        """Return how many images have been read, or None once that is all."""
        progress = self.project.snapshot.reading.progress
        if progress is None:
            return None
        return progress.done if progress.total and progress.unit != "B" else self._grouped or 0

    def _lags_behind_reading(self) -> bool:
        read = self._read()
        return self._grouped is not None and (read is None or read > _GROWTH * self._grouped)

    def _is_in_use(self) -> bool:
        return self.project.selection.count > 0 or (bool(self.grid.groups) and self.pointing.isActive())

    def _catch_up(self) -> None:
        if self._lags_behind_reading() and not self._is_in_use():
            self.refresh()

    def _on_groups(self, groups: list[Rows]) -> None:
        snapshot = self.project.snapshot
        if groups or snapshot.is_taught:
            most = max(6, self.grid.tile_layout.columns)
            self.grid.set_groups(groups, most, f"Every {snapshot.kind.noun} is like one of the classes.")
        else:  # nothing has been read yet
            self.grid.set_groups([], 0, "")
            self.grid.set_rows(np.arange(len(snapshot.listing.paths)), describe_empty_folder(snapshot))
        self._advise()

    def _advise(self) -> None:
        snapshot = self.project.snapshot
        if self._grouped is not None and not (snapshot.is_taught or self.grid.groups):
            advice = "Groups appear as the folder is read."
        else:
            advice = (
                f"Similar {snapshot.kind.plural} that had no class. Drag a group to the left by its heading."
            )
        if self._grouped:
            advice += f" These are from the first {self._grouped:,} read."
        self.advice.setText(advice)
        self.regroup.setText("Regroup with the new images" if self._lags_behind_reading() else "Regroup")


class RepeatsPage(GridPage):
    """Copies, near-copies and bursts, side by side."""

    title = "Repeats"
    hint = "Down selects the next set, and one key labels it. Look first: one may differ."
    grid: GroupedGrid

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project, GroupedGrid(project, "Set"))
        self._finding = LatestCall(project, self, self._on_sets)
        self._busy = project.snapshot.reading.progress is not None

    def ask(self) -> None:
        self.grid.set_groups([], 0, "Looking for near-copies and bursts…")
        self._finding.send(queries.largest_repeats(_MOST_SETS))

    def is_outdated_by(self, fields: frozenset[str]) -> bool:
        was_busy, self._busy = self._busy, self.project.snapshot.reading.progress is not None
        if self.project.has_other_rows(fields) or (was_busy and not self._busy):
            return True
        if "listing" in fields:  # other trunks have come in
            self._stale = True
            return not self.grid.groups
        return False

    def _on_sets(self, sets: list[Rows]) -> None:
        self.grid.set_groups(sets, _MOST_SHOWN, "No two are near-copies, or frames of one burst.")
