"""Boxes on a large image: the region, a person's box, and the tile that decided."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

from fewshot_gui.engine.records import WHOLE, Box
from fewshot_gui.ui.state.project import ProjectState

_LEAST_DRAG = 6  # pixels; less is a click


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
    style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    for pen in (QPen(QColor(0, 0, 0, 170), 4), QPen(colour, 2, style)):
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
    if details is None:
        return
    prediction = details.prediction
    shown = (
        {*prediction.labels, project.chosen_class}
        if prediction.labels
        else {project.chosen_class or prediction.nearest}
    )
    for each in snapshot.classes:
        for box in details.drawn.get(each.name, ()):
            draw_outline(painter, area_of(box, image), QColor(each.colour))
        if each.name in shown - details.drawn.keys() and (tile := details.deciding.get(each.name)):
            draw_outline(painter, area_of(tile, image), QColor(each.colour), dashed=True)
