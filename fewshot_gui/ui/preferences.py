"""Preferences: one list of what can be set, for the program and for the open project."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QPushButton, QWidget

from fewshot_gui.items import WHOLE
from fewshot_gui.items.display import AUTOMATIC
from fewshot_gui.items.outline import BORDER_RULES
from fewshot_gui.locations import cache_folder
from fewshot_gui.ui import classes, commands
from fewshot_gui.ui.dialogs.cache import CacheDialog
from fewshot_gui.ui.dialogs.colleagues import ask_for_name
from fewshot_gui.ui.dialogs.common import Dialog
from fewshot_gui.ui.dialogs.compare import CompareDialog
from fewshot_gui.ui.dialogs.display import DisplayDialog
from fewshot_gui.ui.dialogs.features import ask_pixel_size, choose_features
from fewshot_gui.ui.dialogs.framing import FramingDialog
from fewshot_gui.ui.dialogs.model import choose_model
from fewshot_gui.ui.dialogs.study import ask_for_study
from fewshot_gui.ui.jobs import choose_job, job_of
from fewshot_gui.ui.menus import Action, Context
from fewshot_gui.ui.objects.outlining import ask_border_rule
from fewshot_gui.ui.panels.banner import relink
from fewshot_gui.ui.requirements import ADAPTING, FINDER, FRAMING, SEQUENCES
from fewshot_gui.ui.sequences.settings import open_settings
from fewshot_gui.ui.state.settings import THEMES
from fewshot_gui.ui.widgets import DropDown, ElidedLabel, TextLabel, button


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
        self.theme = DropDown({name: name.capitalize() for name in THEMES}, context.app.settings.now.theme)
        self.theme.activated.connect(lambda index: context.app.settings.update(theme=THEMES[index]))
        self._grid = QGridLayout()
        self._grid.setHorizontalSpacing(18)
        self._grid.setVerticalSpacing(4)
        self._grid.setColumnStretch(1, 1)
        for heading, lines in settings.items():
            applicable = [setting for setting in lines if setting.action.applies(context)]
            if applicable:
                label = TextLabel(heading, "heading")
                label.setContentsMargins(0, 10, 0, 2)
                self._add_line(label)
            for setting in applicable:
                self._add_setting(setting)
        self._add_line(TextLabel("Theme"), self.theme)
        self.column.addLayout(self._grid)
        self.add_buttons(reject="Close")

    def _add_setting(self, setting: Setting) -> None:
        value = ElidedLabel("muted", Qt.TextElideMode.ElideMiddle)
        value.setText(setting.value(self._context))
        self.buttons[setting.title] = button(setting.verb, partial(self._change, setting), "quiet")
        self._add_line(TextLabel(setting.title), value, self.buttons[setting.title])

    def _add_line(self, *widgets: QWidget) -> None:
        line = self._grid.rowCount()
        for column, widget in enumerate(widgets):
            self._grid.addWidget(widget, line, column)

    def _change(self, setting: Setting) -> None:
        self.accept()
        setting.action.run(self._context)


def _framing(c: Context) -> str:
    framing = c.project.snapshot.framing
    part = "The whole image" if framing.region == WHOLE else "A region"
    return f"{part}, in {framing.views - 1} tiles" if framing.tiled else part


def _pixel_size(c: Context) -> str:
    size = c.project.snapshot.pixel_size
    return f"{size:g} µm" if size else "Not known"


SETTINGS = {
    "This project": (
        Setting(
            "Job", lambda c: job_of(c.project.snapshot).title, Action("Job…", lambda c: choose_job(c.project))
        ),
        Setting(
            "Labels",
            lambda c: f"One for each {c.project.snapshot.kind.noun}",
            Action(
                "Allow Several Labels…",
                lambda c: classes.allow_several_labels(c.project),
                when=lambda c: not c.project.snapshot.multi_label,
            ),
            "Allow several…",
        ),
        Setting(
            "Camera traps",
            lambda c: "For the frames of fixed cameras",
            Action("Camera Traps…", lambda c: open_settings(c.project), requires=FRAMING),
        ),
        Setting(
            "Study details",
            lambda c: "Who, where and when, for Camtrap DP",
            Action("Study Details…", lambda c: ask_for_study(c.project), requires=SEQUENCES),
        ),
        Setting(
            "Size of a pixel", _pixel_size, Action("Size of a Pixel…", lambda c: ask_pixel_size(c.project))
        ),
        Setting(
            "Objects at the border",
            lambda c: BORDER_RULES[c.project.snapshot.border],
            Action("Objects at the Border…", lambda c: ask_border_rule(c.project), requires=FINDER),
        ),
        Setting(
            "Folder",
            lambda c: str(c.project.snapshot.folder),
            Action("Relink Folder…", lambda c: relink(c.project)),
            "Relink…",
        ),
    ),
    "What the model sees": (
        Setting(
            "Model",
            lambda c: c.project.snapshot.model,
            Action("Choose Model…", lambda c: choose_model(c.project)),
        ),
        Setting(
            "Region and tiles",
            _framing,
            Action("Region and Tiles…", partial(commands.open_on_sample, FramingDialog), requires=FRAMING),
        ),
        Setting(
            "Channels and intensity",
            lambda c: "Automatic" if c.project.snapshot.framing.display == AUTOMATIC else "As you chose",
            Action("Channels and Intensity…", partial(commands.open_on_sample, DisplayDialog)),
        ),
        Setting(
            "Size and other features",
            lambda c: ", ".join(c.project.snapshot.features) or "None",
            Action("Size and Other Features…", lambda c: choose_features(c.project)),
        ),
        Setting(
            "Adapt to this folder",
            lambda c: "Train the model further on your examples",
            Action("Adapt to This Folder…", lambda c: c.panels.adapting.offer(), requires=ADAPTING),
            "Adapt…",
        ),
        Setting(
            "Adaptation",
            lambda c: "In use",
            Action(
                "Remove Adaptation", commands.remove_adaptation, when=lambda c: c.project.snapshot.adapted
            ),
            "Remove",
        ),
        Setting(
            "Method",
            lambda c: c.project.snapshot.method,
            Action("Compare Methods…", lambda c: CompareDialog(c.project).open()),
            "Compare…",
        ),
    ),
    "This computer": (
        Setting(
            "Your name",
            lambda c: "Stored with your answers",
            Action("Your Name…", lambda c: ask_for_name(c.project)),
        ),
        Setting(
            "Cache",
            lambda c: str(cache_folder()),
            Action("Cache…", lambda c: CacheDialog(c.window).open(), when=None),
        ),
    ),
}
