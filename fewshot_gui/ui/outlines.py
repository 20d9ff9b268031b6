"""Boxes on a large image: the region, a person's box, the tile that decided, and objects."""

from collections.abc import Container

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

from fewshot_gui.items import WHOLE, Box, is_known
from fewshot_gui.items.predictions import NO_CLASS
from fewshot_gui.ui.painting import draw_badge
from fewshot_gui.ui.state.project import ProjectState

_LEAST_DRAG = 6  # pixels; less is a click
_DASHES = (7, 6)  # pixels
_BADGE = 15  # pixels
_GRIP = 3.5


def area_of(box: Box, image: QRectF) -> QRectF:
    corner = image.topLeft() + QPointF(box.left * image.width(), box.top * image.height())
    return QRectF(corner.x(), corner.y(), box.width * image.width(), box.height * image.height())


def box_of(dragged: QRectF, image: QRectF) -> Box | None:
    """Return the box that a drag covers, in shares of the image, or None if it is too small."""
    inside = dragged.normalized().intersected(image).translated(-image.topLeft())
    if min(inside.width(), inside.height()) < _LEAST_DRAG:
        return None
    width, height = image.width(), image.height()
    edges = inside.left() / width, inside.top() / height, inside.right() / width, inside.bottom() / height
    return Box(*(min(max(edge, 0.0), 1.0) for edge in edges))


def draw_outline(painter: QPainter, area: QRectF, colour: QColor, *, dashed: bool = False) -> None:
    """Draw a rectangle over a dark line, so that it shows on any image."""
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for pen in (QPen(QColor(0, 0, 0, 170), 4), QPen(colour, 2)):
        if dashed:
            pen.setCapStyle(Qt.PenCapStyle.FlatCap)
            pen.setDashPattern([length / pen.width() for length in _DASHES])
        painter.setPen(pen)
        painter.drawRect(area.adjusted(1, 1, -1, -1))


def shade_outside(painter: QPainter, region: Box, image: QRectF) -> None:
    if region != WHOLE:
        outside = QPainterPath()
        outside.addRect(image)
        outside.addRect(area_of(region, image))
        painter.fillPath(outside, QColor(0, 0, 0, 130))


def draw_boxes(painter: QPainter, image: QRectF, project: ProjectState) -> None:
    """Draw the selected image's region, a person's boxes (solid) and the deciding tiles (dashed)."""
    snapshot, details = project.snapshot, project.details
    shade_outside(painter, snapshot.framing.region, image)
    if project.selection.current is not None:
        draw_objects(painter, image, project, snapshot.listing.file_row(project.selection.current))
    if details is None:
        return
    prediction = details.prediction
    shown = (
        {*prediction.labels, project.chosen_class}
        if prediction.labels
        else {project.chosen_class or prediction.nearest}
    )
    for entry in snapshot.classes:
        for box in details.drawn.get(entry.name, ()):
            draw_outline(painter, area_of(box, image), QColor(entry.colour))
        tile = details.deciding.get(entry.name)
        if tile and entry.name in shown and entry.name not in details.drawn:
            draw_outline(painter, area_of(tile, image), QColor(entry.colour), dashed=True)


def draw_objects(
    painter: QPainter,
    image: QRectF,
    project: ProjectState,
    file: int,
    *,
    editing: bool = False,
    faint: Container[int] = (),
) -> None:
    """Draw a file's objects in their classes' colours: a person's solid, and the model's dashed.

    For `editing`, a selected one has grips. Otherwise the others are faint, as are the rows in `faint`.
    """
    snapshot, selection = project.snapshot, project.selection
    objects = snapshot.listing
    if file >= len(objects.files):
        return
    rows, room = np.array(objects.rows_of(file), np.int64), QRectF(painter.window())
    for row in rows[selection.mask[rows].argsort(kind="stable")].tolist():  # the selected on top
        box = objects.box(row)
        area = area_of(box, image) if box else QRectF()
        if not area.intersects(room):
            continue
        label = int(snapshot.predictions.label[row])
        colour = QColor("#e0e0e0" if label == NO_CLASS else snapshot.classes[label].colour)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setOpacity(1 if (editing and row not in faint) or selection.mask[row] else 0.35)
        if selection.mask[row]:
            draw_outline(painter, area.adjusted(-3, -3, 3, 3), QColor("white"))
        draw_outline(painter, area, colour, dashed=not is_known(snapshot.predictions.status[row]))
        if label != NO_CLASS and min(area.width(), area.height()) >= 2.5 * _BADGE:
            draw_badge(painter, QRect(round(area.left()), round(area.top()), _BADGE, _BADGE), snapshot, label)
        if editing and selection.count == 1 and selection.mask[row]:
            _draw_grips(painter, area.adjusted(-2, -2, 2, 2))
    painter.setOpacity(1)


def _draw_grips(painter: QPainter, area: QRectF) -> None:
    painter.setPen(QColor("black"))
    painter.setBrush(QColor("white"))
    for corner in (area.topLeft(), area.topRight(), area.bottomLeft(), area.bottomRight()):
        painter.drawRect(QRectF(corner - QPointF(_GRIP, _GRIP), corner + QPointF(_GRIP, _GRIP)))
