"""What a finished folder holds."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QHeaderView, QTreeWidgetItem, QVBoxLayout, QWidget

from fewshot_gui.items import Status
from fewshot_gui.ui.dialogs.class_picker import class_icon
from fewshot_gui.ui.formatting import count, readable
from fewshot_gui.ui.labelling import count_rows
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import fill, plain_label, table

_NOTES = {
    Status.CONFIRMED: "answered by a person",
    Status.ACCEPTED: "accepted after an audit",
    Status.UNREADABLE: "unreadable",
    Status.MISSING: "missing",
}


class Summary(QWidget):
    """The counts by status, and of each class from the commonest down."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        self.text = plain_label(wrap=True)
        self.table = table("Class", "Images", "Share")
        self.table.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.table.header().setStretchLastSection(False)
        self.table.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.title = plain_label(role="title")
        parts = self.title, self.text, (self.table, 1)
        fill(QVBoxLayout(self), *parts, margins=(32, 8, 32, 24), spacing=10)
        project.watch({"predictions", "classes", "image_status"}, self._fill)

    def showEvent(self, event: QShowEvent) -> None:
        self._fill()

    def _fill(self) -> None:
        if not self.isVisible():
            return
        snapshot, counts = self._project.snapshot, self._project.counts
        by_status, sizes = counts.by_status, counts.by_class
        notes = ", ".join(
            f"{by_status[status]:,} {note}" for status, note in _NOTES.items() if by_status[status]
        )
        classes = count(int(np.count_nonzero(sizes)), "class", "classes")
        title, text = (
            "The folder is done",
            f"{count_rows(self._project, counts.answered)} in {classes}: {notes}.",
        )
        if counts.unfinished_images:
            title = f"{count(counts.unfinished_images, 'image')} left to check"
            text = (
                f"So far, {text} An object that was missed is on no page, so these counts may be short. "
                "In Images, box what is missing and press Done."
            )
        self.title.setText(title)
        self.text.setText(text)
        self.table.clear()
        self.table.headerItem().setText(1, snapshot.kind.plural.capitalize())
        for index in np.argsort(-np.array(sizes), kind="stable").tolist():
            share = f"{sizes[index] / max(counts.answered, 1):.1%}"
            item = QTreeWidgetItem(
                self.table, [readable(snapshot.classes[index].name), f"{sizes[index]:,}", share]
            )
            item.setIcon(0, class_icon(self, snapshot, index))
