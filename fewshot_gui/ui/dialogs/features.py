"""Choosing the numeric columns that the classifier uses beside the images, and the size of a pixel."""

from functools import partial

from PySide6.QtWidgets import QDoubleSpinBox

from fewshot_gui.engine.remote import edits, queries
from fewshot_gui.items import counted
from fewshot_gui.items.replies import FeatureChoice
from fewshot_gui.ui.dialogs.common import Dialog
from fewshot_gui.ui.dialogs.job import JobDialog
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.tables import ShortTable
from fewshot_gui.ui.widgets import TextLabel

_ABOUT = (
    "The model sees every image at one size, and knows nothing of where it is from. Tick the numbers that "
    "may tell your classes apart. Your examples decide how much each counts."
)
_CAUTION = (
    "Leave out what your study compares, such as depth: predictions would lean towards what you labelled."
)


def use_features(project: ProjectState, names: tuple[str, ...]) -> None:
    used = names[0] if len(names) == 1 else counted(len(names), "feature")
    what = f"Classifying by {used} too" if names else "Classifying by the images alone"
    JobDialog(project, "Measuring", edits.use_features(names), lambda _: project.say_with_effect(what))


def choose_features(project: ProjectState) -> None:
    JobDialog(
        project, "Looking at the columns", queries.feature_choice(), partial(_ask_for_features, project)
    )


def _ask_for_features(project: ProjectState, choice: FeatureChoice) -> None:
    in_use, columns = project.snapshot.features, ShortTable("Column", "Effect")
    names = list(dict.fromkeys([*in_use, *choice.columns]))
    for name in names:
        effect = "tells classes apart" if name in choice.useful else "none so far"
        columns.add(name, effect if name in in_use else "", is_ticked=name in in_use)
    columns.setColumnWidth(0, 240)
    parts = TextLabel(_ABOUT, wrap=True), columns, TextLabel(_CAUTION, "muted", wrap=True)
    dialog = Dialog(project.window, "Size and Other Features", *parts, width=460)
    dialog.ask("Use", lambda: use_features(project, tuple(columns.ticked(names))))


def ask_pixel_size(project: ProjectState) -> None:
    field = QDoubleSpinBox(decimals=4, maximum=1e9, suffix=" µm")
    field.setSpecialValueText("Not known")
    field.setValue(project.snapshot.pixel_size or 0)
    field.selectAll()
    prompt = TextLabel(
        "How wide is what one pixel shows? The scale bar and measurements use it. "
        "Without it, measurements use the size that a TIFF states.",
        wrap=True,
    )
    dialog = Dialog(project.window, "Size of a Pixel", prompt, field)
    dialog.ask("OK", lambda: project.send(edits.set_pixel_size(field.value() or None)))
