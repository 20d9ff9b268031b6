"""Choosing the numeric columns that the classifier uses beside the images, and the size of a pixel."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QDoubleSpinBox, QTreeWidgetItem

from fewshot_gui.engine.remote import edits, queries
from fewshot_gui.items import counted
from fewshot_gui.items.replies import FeatureChoice
from fewshot_gui.ui.dialogs.common import Dialog
from fewshot_gui.ui.dialogs.job import JobDialog
from fewshot_gui.ui.formatting import readable
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import Label, fill, table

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
        project,
        "Looking at the columns",
        queries.feature_choice(),
        lambda it: FeaturesDialog(project, it).open(),
    )


class FeaturesDialog(Dialog):
    def __init__(self, project: ProjectState, choice: FeatureChoice) -> None:
        super().__init__(project.window, "Size and Other Features", Label(_ABOUT, wrap=True), width=460)
        in_use, self.list = project.snapshot.features, table("Column", "Effect")
        self.items: dict[str, QTreeWidgetItem] = {}
        for name in dict.fromkeys([*in_use, *choice.columns]):
            effect = "tells classes apart" if name in choice.useful else "none so far"
            item = self.items[name] = QTreeWidgetItem(
                self.list, [readable(name), effect if name in in_use else ""]
            )
            item.setSizeHint(0, QSize(0, self.fontMetrics().height() + 10))
            item.setCheckState(0, Qt.CheckState.Checked if name in in_use else Qt.CheckState.Unchecked)
        self.list.setColumnWidth(0, 240)
        fill(self.column, self.list, Label(_CAUTION, "muted", wrap=True))
        self.add_buttons("Use", lambda: use_features(project, self._ticked()))

    def _ticked(self) -> tuple[str, ...]:
        return tuple(name for name, item in self.items.items() if item.checkState(0) == Qt.CheckState.Checked)


def ask_pixel_size(project: ProjectState) -> None:
    field = QDoubleSpinBox(decimals=4, maximum=1e9, suffix=" µm")
    field.setSpecialValueText("Not known")
    field.setValue(project.snapshot.pixel_size or 0)
    field.selectAll()
    prompt = Label(
        "How wide is what one pixel shows? The scale bar and measurements use it. "
        "Without it, measurements use the size that a TIFF states.",
        wrap=True,
    )
    dialog = Dialog(project.window, "Size of a Pixel", prompt, field)
    dialog.add_buttons("OK", lambda: project.send(edits.set_pixel_size(field.value() or None)))
    dialog.open()
