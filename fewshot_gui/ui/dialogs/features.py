"""Choosing the numeric columns that the classifier uses beside the images, and the size of a pixel."""

from PySide6.QtWidgets import QDoubleSpinBox

from fewshot_gui.engine.metadata import SetPixelSize
from fewshot_gui.ui.dialogs.common import Dialog
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import plain_label


def ask_pixel_size(project: ProjectState) -> None:
    field = QDoubleSpinBox(decimals=4, maximum=1e9, suffix=" µm", specialValueText="Not known")
    field.setValue(project.snapshot.pixel_size or 0)
    field.selectAll()
    prompt = plain_label("How wide is what one pixel shows? The scale bar uses it.", wrap=True)
    dialog = Dialog(project.window, "Size of a Pixel", prompt, field)
    dialog.add_buttons("OK")
    dialog.accepted.connect(lambda: project.send(SetPixelSize(field.value() or None)))
    dialog.open()
