"""Turns action records into menus and shortcuts, and keeps them up to date."""

import enum
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QPoint, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMainWindow, QMenu

from fewshot_gui.items.summaries import ClassSummary, TagSummary
from fewshot_gui.ui.formatting import for_menu, shortcuts
from fewshot_gui.ui.project_panels import ProjectPanels
from fewshot_gui.ui.requirements import NOTHING, Requirement
from fewshot_gui.ui.state.app import AppState
from fewshot_gui.ui.state.bins import Bin
from fewshot_gui.ui.state.project import ProjectState


@dataclass(frozen=True)
class Context:
    """What an action works on. It may use a property only when its `when` ensures that there is one."""

    app: AppState
    window: QMainWindow
    open_panels: ProjectPanels | None

    @property
    def has_project(self) -> bool:
        return self.open_panels is not None and self.app.project is not None

    @property
    def project(self) -> ProjectState:
        assert self.app.project
        return self.app.project

    @property
    def panels(self) -> ProjectPanels:
        assert self.open_panels
        return self.open_panels

    @property
    def chosen(self) -> ClassSummary:
        return next(
            entry for entry in self.project.snapshot.classes if entry.name == self.project.chosen_class
        )

    @property
    def bin(self) -> Bin:
        """The chosen class, group or tag."""
        assert self.panels.bins.list.chosen
        return self.panels.bins.list.chosen

    @property
    def class_or_tag(self) -> ClassSummary | TagSummary:
        return self.project.snapshot.tag_named(self.bin.name) or self.chosen


class Scope(enum.Enum):
    """Where the keyboard must be for an action's keys to work."""

    WINDOW = enum.auto()
    IMAGES = enum.auto()
    CLASSES = enum.auto()


@dataclass(frozen=True)
class Action:
    title: str  # an action without one shows only under the title that `retitle` gives
    run: Callable[[Context], object]
    keys: tuple[str, ...] = ()
    when: Callable[[Context], object] | None = lambda context: True  # with a project open; None: always
    scope: Scope = Scope.WINDOW
    retitle: Callable[[Context], str | None] | None = None  # while a project is open; None hides the action
    checked: Callable[[Context], bool] | None = None
    repeats: bool = False  # while its key is held; a label that did would reach images nobody has seen
    in_menu_bar: bool = True  # if not, it is under a right click, on a key, or on a button
    requires: Requirement = NOTHING

    def suits(self, context: Context) -> bool:
        """Return whether the open project's kind of item has this action. With none open, all are listed."""
        return not context.has_project or self.requires.is_met_by(context.project.snapshot.kind)

    def applies(self, context: Context) -> bool:
        return self.when is None or (context.has_project and self.suits(context) and bool(self.when(context)))


RECENT = "Open &Recent"
Entry = Action | str | None
"""An action, the title of the menu of recent projects, or a separator."""


class Menus(QObject):
    def __init__(self, app: AppState, window: QMainWindow, menus: dict[str, Sequence[Entry]]) -> None:
        super().__init__(window)
        self._context = Context(app, window, None)
        self._menus: dict[str, QMenu] = {}  # under a right click, each with all of its entries
        self._actions: list[tuple[Action, QAction]] = []
        for title, entries in menus.items():
            menu = window.menuBar().addMenu(title)
            whole = self._menus[title.replace("&", "")] = QMenu(window)
            for entry in entries:
                if entry is None:
                    menu.addSeparator()
                    whole.addSeparator()
                elif isinstance(entry, str):
                    self._recent = menu.addMenu(entry)
                    self._recent.aboutToShow.connect(self._list_recent)
                else:
                    action = self._build(entry)
                    whole.addAction(action)
                    if entry.in_menu_bar:
                        menu.addAction(action)
        app.settings.changed.connect(self._refresh)

    def attach(self, panels: ProjectPanels | None) -> None:
        """Make the actions apply to these panels."""
        app = self._context.app
        self._context = Context(app, self._context.window, panels)
        if panels and app.project:
            places = {Scope.IMAGES: (panels.pages, panels.viewer), Scope.CLASSES: (panels.bins,)}
            for record, action in self._actions:
                for widget in places.get(record.scope, ()):
                    widget.addAction(action)
            for signal in (app.project.changed, app.project.selection.changed, app.project.class_chosen):
                signal.connect(self._refresh)
            app.project.menu_wanted.connect(self._pop_up)
        self._refresh()

    def _build(self, record: Action) -> QAction:
        action = QAction(record.title, self, checkable=record.checked is not None, autoRepeat=record.repeats)
        action.setObjectName(record.title.replace("&", ""))
        action.setShortcuts(shortcuts(record.keys))
        if record.scope is not Scope.WINDOW:
            action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        else:
            self._context.window.addAction(action)
        action.triggered.connect(lambda: record.run(self._context))
        self._actions.append((record, action))
        return action

    def _refresh(self) -> None:
        context = self._context
        is_open = context.has_project
        for record, action in self._actions:
            action.setEnabled(record.applies(context))
            action.setVisible(record.suits(context))
            if record.retitle:
                title = record.retitle(context) if is_open else None
                action.setText(for_menu(title) if title else record.title)
                action.setVisible(title is not None or bool(record.title and not is_open))
            if record.checked:
                action.setChecked(action.isEnabled() and record.checked(context))
        self._recent.setEnabled(bool(context.app.settings.now.recent))

    def _list_recent(self) -> None:
        app = self._context.app
        self._recent.clear()
        for project, folder in app.settings.now.recent:
            self._recent.addAction(for_menu(folder), partial(app.open, Path(project)))

    def _pop_up(self, title: str, point: QPoint) -> None:
        self._menus[title].popup(point)
