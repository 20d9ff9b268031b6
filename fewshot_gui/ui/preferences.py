"""Preferences: one list of what can be set, for the program and for the open project."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QGridLayout, QPushButton, QWidget

from fewshot_gui.ui.dialogs.common import Dialog
from fewshot_gui.ui.menus import Action, Context
from fewshot_gui.ui.state.settings import THEMES
from fewshot_gui.ui.widgets import ElidedLabel, Label, button


@dataclass(frozen=True)
class Setting:
    """A line of Preferences. It is hidden while its action does not apply."""

    title: str
    value: Callable[[Context], str]
    action: Action
    verb: str = "Change…"


class PreferencesDialog(Dialog):
    def __init__(self, context: Context, settings: Mapping[str, Sequence[Setting]]) -> None:
        super().__init__(context.window, "Preferences", width=600)
        self._context = context
        self.buttons: dict[str, QPushButton] = {}  # by the setting's title
        self.theme = QComboBox()
        self.theme.addItems([name.capitalize() for name in THEMES])
        self.theme.setCurrentIndex(THEMES.index(context.app.settings.now.theme))
        self.theme.activated.connect(lambda index: context.app.settings.update(theme=THEMES[index]))
        self._grid = QGridLayout()
        self._grid.setHorizontalSpacing(18)
        self._grid.setVerticalSpacing(4)
        self._grid.setColumnStretch(1, 1)
        for heading, lines in settings.items():
            applicable = [setting for setting in lines if setting.action.applies(context)]
            if applicable:
                label = Label(heading, "heading")
                label.setContentsMargins(0, 10, 0, 2)
                self._add_line(label)
            for setting in applicable:
                self._add_setting(setting)
        self._add_line(Label("Theme"), self.theme)
        self.column.addLayout(self._grid)
        self.add_buttons(reject="Close")

    def _add_setting(self, setting: Setting) -> None:
        value = ElidedLabel("muted", Qt.TextElideMode.ElideMiddle)
        value.setText(setting.value(self._context))
        self.buttons[setting.title] = button(setting.verb, partial(self._change, setting), "quiet")
        self._add_line(Label(setting.title), value, self.buttons[setting.title])

    def _add_line(self, *widgets: QWidget) -> None:
        line = self._grid.rowCount()
        for column, widget in enumerate(widgets):
            self._grid.addWidget(widget, line, column)

    def _change(self, setting: Setting) -> None:
        self.accept()
        setting.action.run(self._context)
