"""The selected images, which every panel shares."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QObject, Signal

from fewshot_gui.items import Rows


class RowSelection(QObject):
    """A set of rows, and the current one among them, which is shown large."""

    changed = Signal()

    def __init__(self, parent: QObject, length: int) -> None:
        super().__init__(parent)
        self.mask = np.zeros(length, bool)
        self.current: int | None = None
        self.count = 0

    @property
    def rows(self) -> Rows:
        return np.flatnonzero(self.mask)

    def select(self, rows: Rows | Sequence[int], current: int | None = None) -> None:
        """Replace the selection. The first row becomes the current one, unless another is named."""
        self.mask[:] = False
        self.mask[np.asarray(rows, np.int64)] = True
        self._emit_changed(int(rows[0]) if current is None and len(rows) else current)

    def toggle(self, row: int) -> None:
        self.mask[row] ^= True
        self._emit_changed(row)

    def clear(self) -> None:
        self.select([])

    def follow(self, moved: Rows, length: int) -> None:
        """Carry the selection over to a new listing, silently: its owner tells the panels."""
        rows = moved[self.mask]
        self.mask = np.zeros(length, bool)
        self.mask[rows[rows >= 0]] = True
        self._choose_current(None if self.current is None else int(moved[self.current]))

    def _emit_changed(self, current: int | None) -> None:
        self._choose_current(current)
        self.changed.emit()

    def _choose_current(self, wanted: int | None) -> None:
        self.count = int(np.count_nonzero(self.mask))
        if wanted is not None and wanted >= 0 and self.mask[wanted]:
            self.current = wanted
        else:
            self.current = int(self.mask.argmax()) if self.count else None
