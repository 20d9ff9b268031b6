"""Keeps the grid's rows in step with the view and the labels, without moving tiles under the user."""

import dataclasses
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal

from fewshot_gui.engine.remote import queries
from fewshot_gui.items import Floats, ItemTable, Rows
from fewshot_gui.items.snapshot import Snapshot
from fewshot_gui.ui.state.column_view import ColumnFilter
from fewshot_gui.ui.state.columns import Columns
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.proxy import ProjectProxy
from fewshot_gui.ui.state.view import ByName, Picked, Sort, View, arrange, extend


@dataclasses.dataclass(frozen=True)
class _Arrangement:
    listing: ItemTable
    view: View
    rows: Rows
    extends: Rows | None  # the rows that it kept in place; None if it was sorted afresh
    outdated: bool


class GridOrder(QObject):
    """The rows of the current view.

    While the pointer is on the grid or anything is selected, tiles keep their places: newcomers go to the
    end, and `outdated` says that a refresh would move some.
    """

    view_changed = Signal()
    changed = Signal(bool)  # whether the user asked for it, by changing the view or refreshing

    def __init__(self, project: ProjectProxy) -> None:
        super().__init__(project)
        self._project = project
        self.view = View()
        self.rows: Rows = np.arange(len(project.snapshot.listing.paths))
        self.outdated = False
        self._pointed_at = False
        self._requested = False
        self._arranging = LatestCall(project, self, self._on_reply)
        self._measuring = LatestCall(project, self, self._on_distances, self._sort_by_name)
        self.columns = Columns(project)
        self.columns.arrived.connect(self._follow_columns)
        self.columns.failed.connect(self.drop_column)
        project.changed.connect(self._follow_snapshot)
        project.selection.changed.connect(self._resort_if_idle)

    def show(self, **changes: Any) -> None:
        """Change some fields of the view. The selection goes, so that no key labels a hidden image."""
        one_of: dict[str, Any] = {"label": None, "group": None} if changes.keys() & {"label", "group"} else {}
        self.view = dataclasses.replace(self.view, **one_of | changes)
        self.outdated = False
        self._project.selection.clear()
        self.view_changed.emit()
        self.refresh()

    def show_all(self) -> None:
        self.show(**self._unfiltered())

    def show_only(self, title: str, rows: Rows, sort: Sort | None = None, *, ranked: bool = False) -> None:
        """Show just these images, under a title that says what they have in common."""
        changes = {"picked": Picked(title, rows, ranked), "sort": sort or self.view.sort}
        self.show(**self._unfiltered() | changes, grouped_by=None if ranked else self.view.grouped_by)

    def add_column(self, name: str, value: str | None = None) -> None:
        """Put a column of metadata above the grid, perhaps with a value to filter by."""
        others = (column for column in self.view.columns if column.name != name)
        self.show(columns=(*others, ColumnFilter(name, value)))

    def drop_column(self, name: str) -> None:
        view = self.view
        kept = tuple(column for column in view.columns if column.name != name)
        if len(kept) < len(view.columns):
            sort = Sort.NAME if view.sort == name else view.sort
            grouped_by = None if view.grouped_by == name else view.grouped_by
            self.show(columns=kept, sort=sort, grouped_by=grouped_by)

    def refresh(self) -> None:
        self._requested = True
        self._project.screen.set_loading(self, True)
        self._rearrange()

    def point_at(self, pointed_at: bool) -> None:
        self._pointed_at = pointed_at
        self._resort_if_idle()

    @property
    def _is_frozen(self) -> bool:
        in_use = self._pointed_at or self._project.selection.count > 0
        return in_use and len(self.rows) > 0 and not self._requested

    def _unfiltered(self) -> dict[str, Any]:
        """Return the changes that let every image through. A column stays only if it sorts or groups."""
        view, filters = self.view, ("label", "tag", "status", "subfolder", "picked")
        in_use = (view.sort, view.grouped_by)
        kept = (ColumnFilter(column.name) for column in view.columns if column.name in in_use)
        return {**dict.fromkeys(filters), "name": "", "columns": tuple(kept)}

    def _follow_columns(self) -> None:
        if self.view.columns:
            self._rearrange()

    def _resort_if_idle(self) -> None:
        if self.outdated and not self._is_frozen:
            self._rearrange()

    def _follow_snapshot(self, fields: frozenset[str]) -> None:
        project, view = self._project, self.view
        if "classes" in fields and view.label != project.follow_class(view.label):
            self.view = dataclasses.replace(self.view, label=project.follow_class(view.label))
        if view.group and all(class_.parent != view.group for class_ in project.snapshot.classes):
            self.view = dataclasses.replace(self.view, group=None)
        if view.tag and not project.snapshot.tag_named(view.tag.name):
            self.view = dataclasses.replace(self.view, tag=None)
        if "listing" in fields:
            self.rows = project.follow(self.rows)
            if view.picked:
                picked = dataclasses.replace(view.picked, rows=project.follow(view.picked.rows))
                self.view = dataclasses.replace(self.view, picked=picked)
            self.changed.emit(False)
        if self.view is not view:
            self.view_changed.emit()
        if (
            self.view is not view
            or "listing" in fields
            or ("predictions" in fields and view.follows_labels)
            or (fields & {"metadata", "outline_version", "pixel_size"} and view.columns)
            or ("tags" in fields and view.tag)
            or ("captured" in fields and view.sort is Sort.CAPTURED)
        ):
            self._rearrange()

    def _rearrange(self) -> None:
        snapshot, view = self._project.snapshot, self.view
        columns = self._columns_of_view()
        if columns is None:
            return  # it is called again when they arrive
        if self._is_frozen:
            self._arranging.compute(_extended, snapshot, view, columns, self.rows)
        elif view.sort is Sort.DISTANCE:
            self._measuring.send(queries.distances(view.label))
        else:
            self._arranging.compute(_sorted, snapshot, view, columns, None)

    def _columns_of_view(self) -> ByName | None:
        found = [self.columns.get(column.name) for column in self.view.columns]
        return {column.name: column for column in found if column} if all(found) else None

    def _on_distances(self, distances: Floats) -> None:
        columns = self._columns_of_view()
        if not self._measuring.overtaken and self.view.sort is Sort.DISTANCE and columns is not None:
            self._arranging.compute(_sorted, self._project.snapshot, self.view, columns, distances)

    def _sort_by_name(self, problem: str) -> None:
        self._project.warn(problem)
        self.show(sort=Sort.NAME)

    def _on_reply(self, new: _Arrangement) -> None:
        if new.view is not self.view or new.listing is not self._project.snapshot.listing:
            return
        if new.extends is not (self.rows if self._is_frozen else None):
            self._rearrange()  # the user reached the grid, or left it, while this was under way
            return
        requested, self._requested = self._requested, False
        self._project.screen.set_loading(self, False)
        self.outdated = new.outdated or (self.outdated and new.extends is not None)
        self.rows = new.rows
        self.changed.emit(requested)


def _sorted(snapshot: Snapshot, view: View, columns: ByName, distances: Floats | None) -> _Arrangement:
    return _Arrangement(snapshot.listing, view, arrange(snapshot, view, columns, distances), None, False)


def _extended(snapshot: Snapshot, view: View, columns: ByName, shown: Rows) -> _Arrangement:
    rows, outdated = extend(snapshot, view, columns, shown)
    return _Arrangement(snapshot.listing, view, shown if len(rows) == len(shown) else rows, shown, outdated)
