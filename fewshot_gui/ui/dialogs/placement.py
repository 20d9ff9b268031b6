"""Places a question beside the images that it is about."""

from collections.abc import Iterator
from typing import Protocol, runtime_checkable

import numpy as np
from PySide6.QtCore import QPoint, QRect, QSize
from PySide6.QtWidgets import QWidget

_FRAME = QSize(8, 36)  # about what a window manager adds
_PLACES = 25  # that are tried along each side


@runtime_checkable
class ShowsImages(Protocol):
    def images_in_question(self) -> list[QRect]:
        """Return where this widget shows the images that an answer would be about."""


def place_aside(dialog: QWidget, window: QWidget) -> None:
    """Move a dialog to where it hides least of those images, and otherwise nearest to the window's middle."""
    if not (areas := [area.getCoords() for area in _areas(window)]):
        return
    dialog.adjustSize()
    size, room = np.array((dialog.size() + _FRAME).toTuple()), window.geometry()
    first, spare = np.array(room.topLeft().toTuple()), np.maximum(room.size().toTuple() - size, 0)
    shares = np.stack(np.meshgrid(*[np.linspace(0, 1, _PLACES)] * 2), -1).reshape(-1, 2)
    corners, (starts, ends) = (first + shares * spare)[:, None], np.split(np.array(areas), 2, 1)
    hidden = np.zeros(len(shares))
    for inset in (0, 0.125, 0.25, 0.375):  # where some must be hidden, the middle of an image counts most
        low, high = starts + inset * (ends - starts), ends - inset * (ends - starts)
        overlap = (np.minimum(corners + size, high) - np.maximum(corners, low)).clip(0)
        hidden += (overlap.prod(2) / (high - low).clip(1).prod(1)).sum(1)
    best = np.lexsort((np.hypot(*(shares - 0.5).T), hidden.round(3)))[0]
    dialog.move(QPoint(*corners[best, 0].astype(int).tolist()))


def _areas(window: QWidget) -> Iterator[QRect]:
    """Yield the images' rectangles on the screen, but for those under another panel."""
    for widget in window.findChildren(QWidget):
        if widget.isVisible() and widget.window() is window and isinstance(widget, ShowsImages):
            for area in filter(QRect.isValid, (each & widget.rect() for each in widget.images_in_question())):
                front = window.childAt(widget.mapTo(window, area.center()))
                if front and (front is widget or widget.isAncestorOf(front)):
                    yield QRect(widget.mapToGlobal(area.topLeft()), area.size())
