"""The row of filters and sorts above the grid."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QWidget

from fewshot_gui.engine.remote import queries
from fewshot_gui.items import Status
from fewshot_gui.ui.describing import SearchBox
from fewshot_gui.ui.formatting import for_menu, for_tooltip, with_native_keys
from fewshot_gui.ui.state.bins import Bin, Kind, list_bins
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.state.view import Sort, TagFilter
from fewshot_gui.ui.widgets import STRETCH, DropDown, button, fill

_PAUSE_MS = 250
_LEAVING_KEYS = Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape


class FilterBox(DropDown):
    """A drop-down that is tinted unless it shows the first value. A click does not focus it."""

    def __init__(self, name: str, chosen: Callable[[Any], None], letters: int = 9) -> None:
        super().__init__(letters=letters)
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setMinimumWidth(70)
        self.currentIndexChanged.connect(self._tint)
        self.activated.connect(lambda: chosen(self.value))

    def _tint(self, index: int) -> None:
        self.setProperty("active", index > 0)
        self.style().polish(self)


class FilterField(QLineEdit):
    """A field that filters as it is typed in. Enter goes to the images, and Escape clears it too."""

    def __init__(self, project: ProjectState, name: str, typed: Callable[[], None], width: int) -> None:
        super().__init__(placeholderText=name)
        self.setMinimumWidth(60)
        self.setMaximumWidth(width)
        self._project, self._typed = project, typed
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(typed)
        self.textEdited.connect(self._wait_for_more)
        self.setAccessibleName(name)

    def show_text(self, text: str) -> None:
        if not self._pause.isActive() and text != self.text().strip():
            self.setText(text)

    def event(self, event: QEvent) -> bool:
        if not isinstance(event, QKeyEvent) or event.key() not in _LEAVING_KEYS:
            return super().event(event)
        event.accept()  # also as a shortcut, or Enter would confirm the selected images
        if event.type() == QEvent.Type.KeyPress:
            if event.key() == Qt.Key.Key_Escape:
                self.clear()
            self._pause.stop()
            self._typed()
            self._project.images_wanted.emit()
        return True

    def _wait_for_more(self) -> None:
        self._pause.start()


class Filters(QWidget):
    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        order = project.order
        self.label = FilterBox("Class", self._filter_by_class)
        self.tag = FilterBox("Tag", lambda tag: order.show(tag=tag))
        self.status = FilterBox("Status", lambda status: order.show(status=status))
        self.subfolder = FilterBox("Subfolder", lambda name: order.show(subfolder=name))
        self.sort = FilterBox("Sort", lambda sort: order.show(sort=sort))
        self.status.offer({None: "Any status"} | {status: status.name.capitalize() for status in Status})
        self.column = FilterBox("Metadata", self._add_column)
        self.name = FilterField(project, "File name", self._filter_by_name, 130)
        self._offers_columns = False  # before a table is imported, only once the user has asked
        self.search = SearchBox(project)
        self._picked = button("", lambda: order.show(picked=None), "chip")
        self._direction = button(
            "", lambda: order.show(descending=not order.view.descending), "quiet", name="Reverse the order"
        )
        self.refresh = button("Re-sort", order.refresh, "chip")
        self.refresh.setToolTip(
            with_native_keys("Tiles keep their places while you work. This puts them in order (F5).")
        )
        row = fill(QHBoxLayout(self), margins=(0, 0, 0, 0), spacing=6)
        fill(row, self.name, self.label, self.tag, self.status, self.subfolder, self.column)
        fill(row, self.search, self._picked, STRETCH)
        fill(row, self.refresh, self.sort, self._direction)
        project.changed.connect(self._offer)
        order.view_changed.connect(self._show_view)
        order.changed.connect(self._show_view)
        self._offer(frozenset({"classes", "tags", "listing"}))

    def choose_column(self) -> None:
        """Open the list of the columns of metadata."""
        self._offers_columns = True
        self._project.send(queries.column_names(), self._pop_up_columns)

    def _pop_up_columns(self, names: list[str]) -> None:
        self._offer_columns(names)
        self.column.showPopup()

    def _offer_columns(self, names: list[str]) -> None:
        self.column.offer_names("Metadata", names)
        self.column.show()

    def _add_column(self, name: object) -> None:
        self.column.show_value(None)
        if isinstance(name, str):
            self._project.order.add_column(name)

    def _filter_by_name(self) -> None:
        text = self.name.text().strip()
        if text != self._project.order.view.name:
            self._project.order.show(name=text)

    def _filter_by_class(self, chosen: object) -> None:
        self._project.order.show(**{"group": chosen.name} if isinstance(chosen, Bin) else {"label": chosen})

    def _offer(self, fields: frozenset[str]) -> None:
        snapshot = self._project.snapshot
        if "classes" in fields:
            options: dict[Bin | str | None, str] = {None: "All classes"}
            for kind, name, _ in list_bins(snapshot, ()):
                if kind is Kind.GROUP:
                    options[Bin(kind, name)] = f"All of {name}"
                elif kind is Kind.CLASS:
                    options[name] = name
            self.label.offer(options)
        if "tags" in fields:
            filters: dict[TagFilter | None, str] = {None: "Any tags"}
            for tag in snapshot.tags:
                filters |= {TagFilter(tag.name): tag.name, TagFilter(tag.name, False): f"Not {tag.name}"}
            self.tag.offer(filters)
            self.tag.setVisible(bool(snapshot.tags))
        if "listing" in fields:
            folders = _with_parents(snapshot.listing.subfolders)
            self.subfolder.offer({None: "All folders"} | {name: name or "Top folder" for name in folders})
            self.subfolder.setHidden(len(folders) < 2)
        if fields & {"listing", "metadata", "outline_version", "pixel_size"}:
            if snapshot.metadata or snapshot.outline_version or self._offers_columns:
                self._project.send(queries.column_names(), self._offer_columns)
            else:
                self.column.hide()
        self._show_view()

    def _show_view(self) -> None:
        view = self._project.order.view
        self.label.show_value(Bin(Kind.GROUP, view.group) if view.group else view.label)
        self.tag.show_value(view.tag)
        self.status.show_value(view.status)
        self.subfolder.show_value(view.subfolder)
        self.name.show_text(view.name)
        by_columns = {column.name: f"By {column.name}" for column in view.columns}
        self.sort.offer({sort: f"By {sort.value.lower()}" for sort in Sort} | by_columns)
        self.sort.show_value(view.sort)
        self._direction.setText("↓" if view.descending else "↑")
        self._direction.setToolTip("Highest first" if view.descending else "Lowest first")
        self.search.setVisible(self._project.snapshot.reads_words)
        for widget in (self.sort, self._direction):
            widget.setVisible(not (view.picked and view.picked.ranked))
        self.refresh.setVisible(self._project.order.outdated)
        self._picked.setVisible(view.picked is not None)
        if view.picked:
            title = self.fontMetrics().elidedText(view.picked.title, Qt.TextElideMode.ElideRight, 160)
            self._picked.setText(f"{for_menu(title)}  ✕")
            self._picked.setToolTip(for_tooltip(view.picked.title))


def _with_parents(subfolders: Sequence[str]) -> list[str]:
    """Return the subfolders and their parents, such as a camera's folder above its days."""
    names = set(subfolders)
    for name in subfolders:
        while (name := name.rpartition("/")[0]) and name not in names:
            names.add(name)
    return sorted(names)
