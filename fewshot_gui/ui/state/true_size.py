"""Whether the grids show images at their true relative size, and the sizes that this takes."""

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QObject, Signal

from fewshot_gui.project.metadata import size_columns
from fewshot_gui.ui.state.columns import Columns
from fewshot_gui.ui.state.proxy import ProjectProxy


class TrueSize(QObject):
    changed = Signal()

    def __init__(self, project: ProjectProxy, columns: Columns) -> None:
        super().__init__(project)
        self._project, self._columns = project, columns
        self.wanted = False
        self.longest: NDArray[np.float64] | None = None  # [N] each row's longer side in pixels, once known
        columns.arrived.connect(self._measure)
        project.watch({"listing", "metadata", "pixel_size"}, self._measure)

    def toggle(self) -> None:
        self.wanted = not self.wanted
        self._measure()

    def _measure(self) -> None:
        before, self.longest = self.longest, None
        if self.wanted:
            names = size_columns(objects=self._project.snapshot.kind.has_boxes)[:2]
            width, height = (column.numbers if column else None for column in map(self._columns.get, names))
            if width is not None and height is not None:
                self.longest = np.maximum(width, height)
        if before is not None or self.longest is not None:
            self.changed.emit()
