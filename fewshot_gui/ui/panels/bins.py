"""The left panel: the bins, and the empty one that starts a class."""

from PySide6.QtCore import QMimeData, QPoint
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from fewshot_gui.ui.arranging import group_by_name, proposed_groups
from fewshot_gui.ui.classes import new_class, start_from_project
from fewshot_gui.ui.drops import DropTarget, unpack
from fewshot_gui.ui.jobs import JobList, job_of
from fewshot_gui.ui.labelling import add_to_new_class
from fewshot_gui.ui.panels.bin_list import BinList
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import STRETCH, TextLabel, button, fill, in_row

_MANY = 12  # classes, from which groups are offered


class Bins(QWidget):
    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        self.list = BinList(project)
        self.empty_bin = button(
            "+  Drop here to\nstart a class", lambda: new_class(project), "well", name="New class"
        )
        DropTarget(self.empty_bin, self._drop, self._hover)
        heading = TextLabel("Classes", "heading")
        heading.setContentsMargins(8, 3, 8, 3)
        self.offer = button("Group by name…", lambda: group_by_name(project), "quiet")
        self.offer.setToolTip("Put classes whose names start alike in groups that fold")
        self._fold = button("Fold all", self.list.fold_all, "quiet")
        self._advice = QWidget()
        self._steps = TextLabel(wrap=True)
        self.jobs = JobList(project)
        reuse = button("Reuse a project's classes…", lambda: start_from_project(project), "quiet")
        advice = fill(QVBoxLayout(self._advice), self._steps, 14, margins=(4, 8, 4, 0))
        fill(advice, TextLabel("This folder's job", "heading"), self.jobs, 6, reuse)
        self._more = button("⋯", self._show_menu, "quiet", name="More about classes")
        top = in_row(heading, STRETCH, self.offer, self._fold, self._more, spacing=0)
        parts = top, (self.list, 100), self.empty_bin, self._advice, STRETCH
        fill(QVBoxLayout(self), *parts, margins=(8, 8, 8, 10))
        self.setMinimumWidth(190)
        self.setFocusProxy(self.list)
        self._classes: object = None
        project.watch({"classes", "tags"}, self._follow)
        self.list.listed.connect(self._name_fold_button)
        project.watch({"kind"}, self._name_steps)
        self._follow()
        self._name_steps()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        self.list.fit(self.height() - self.empty_bin.sizeHint().height() - self.fontMetrics().height() - 40)

    def _follow(self) -> None:
        self._fit()
        snapshot = self._project.snapshot
        self.list.setVisible(bool(self.list.bins))
        self._advice.setVisible(len(snapshot.classes) < 2 and not snapshot.is_taught)
        classes = [(entry.name, entry.parent) for entry in snapshot.classes]
        if classes != self._classes:
            self._classes, grouped = classes, any(parent for _, parent in classes)
            self.offer.setVisible(len(classes) >= _MANY and not grouped and bool(proposed_groups(snapshot)))
            self._fold.setVisible(grouped)
            self._name_fold_button()

    def _name_steps(self) -> None:
        self._steps.setText(job_of(self._project.snapshot).first_step)

    def _name_fold_button(self) -> None:
        self._fold.setText("Unfold all" if self.list.all_folded else "Fold all")

    def _show_menu(self) -> None:
        self._project.menu_wanted.emit("Class", self._more.mapToGlobal(self._more.rect().bottomLeft()))

    def _hover(self, point: QPoint | None) -> bool:
        self.empty_bin.setDown(point is not None)
        return True

    def _drop(self, data: QMimeData, point: QPoint) -> None:
        add_to_new_class(self._project, unpack(data, self._project))
