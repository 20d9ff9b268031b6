"""Draws what every view shares: class names, badges, captions and thumbnails."""

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QImage, QPainter, QPen, QPixmap
from PySide6.QtWidgets import QWidget

from fewshot_gui.items import Example, Floats, Mark, Status
from fewshot_gui.items.classes import word_starts
from fewshot_gui.items.predictions import NO_CLASS, Marks
from fewshot_gui.items.snapshot import Snapshot
from fewshot_gui.items.summaries import ClassSummary
from fewshot_gui.ui.formatting import readable
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.state.thumbnails import ThumbnailKey
from fewshot_gui.ui.theme import colours

LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
CENTRE = Qt.AlignmentFlag.AlignCenter
_LETTERS_BEFORE_PERCENTAGE = 8  # of a name; where fewer would fit, the percentage gives way
_LONG = 16  # characters that one line of a tile or of the inspector shows at the usual sizes
_SHORTEST_START = 4  # characters, with the ellipsis


def text_colour_on(colour: QColor) -> QColor:
    """Return black or white, whichever reads better on a colour."""
    luminance = (
        0.2126 * colour.redF() ** 2.2 + 0.7152 * colour.greenF() ** 2.2 + 0.0722 * colour.blueF() ** 2.2
    )
    return QColor("#101216" if luminance > 0.2 else "#ffffff")


def faded(colour: QColor, opacity: float) -> QColor:
    return QColor(colour.red(), colour.green(), colour.blue(), round(255 * opacity))


def variant(font: QFont, scale: float = 1.0, *, strong: bool = False) -> QFont:
    """Return the font at another size, or in the weight that marks a person's label."""
    changed = QFont(font)
    changed.setPointSizeF(font.pointSizeF() * scale)
    changed.setWeight(QFont.Weight.DemiBold if strong else QFont.Weight.Normal)
    return changed


def blank_pixmap(widget: QWidget, side: int, colour: QColor | Qt.GlobalColor) -> QPixmap:
    """Return a square to paint on, as sharp as the widget's screen."""
    pixmap = QPixmap(QSize(side, side) * widget.devicePixelRatioF())
    pixmap.setDevicePixelRatio(widget.devicePixelRatioF())
    pixmap.fill(colour)
    return pixmap


def draw_box(
    painter: QPainter,
    area: QRect | QRectF,
    radius: float,
    fill: QColor | None = None,
    outline: QColor | None = None,
    width: float = 1.0,
) -> None:
    """Draw a rounded rectangle whose outline stays inside `area`."""
    inset = 0.0 if outline is None else width / 2
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen if outline is None else QPen(outline, width))
    painter.setBrush(Qt.BrushStyle.NoBrush if fill is None else fill)
    painter.drawRoundedRect(QRectF(area).adjusted(inset, inset, -inset, -inset), radius, radius)


def draw_text(
    painter: QPainter, area: QRect, text: str, colour: QColor, align: Qt.AlignmentFlag = LEFT
) -> None:
    """Draw one line, cut in the middle if it does not fit."""
    painter.setPen(colour)
    fitted = painter.fontMetrics().elidedText(readable(text), Qt.TextElideMode.ElideMiddle, area.width())
    painter.drawText(area, align | Qt.TextFlag.TextSingleLine, fitted)


def draw_name(
    painter: QPainter,
    area: QRect,
    name: str,
    colour: QColor,
    align: Qt.AlignmentFlag = LEFT,
    second_line: QRect | None = None,
) -> None:
    """Draw a class's name on one line or two, keeping its last words if it does not fit."""
    if second_line is None:
        draw_text(painter, area, fit_name(painter.fontMetrics(), name, area.width()), colour, align)
    else:
        parts = break_name(painter.fontMetrics(), name, area.width(), second_line.width())
        for line, part in zip((area, second_line), parts, strict=True):
            draw_text(painter, line, part, colour, align)


def draw_badge(painter: QPainter, area: QRect, snapshot: Snapshot, index: int) -> None:
    entry = snapshot.classes[index]
    draw_swatch(painter, area, entry.colour, snapshot.keys.get(entry.name))


def draw_class(painter: QPainter, line: QRect, snapshot: Snapshot, index: int) -> None:
    """Draw a class's badge, and its name after it."""
    side = painter.fontMetrics().height() + 2
    draw_badge(
        painter, QRect(line.left(), line.top() + (line.height() - side) // 2, side, side), snapshot, index
    )
    draw_name(painter, line.adjusted(side + 6, 0, 0, 0), snapshot.classes[index].name, colours().text)


def draw_swatch(painter: QPainter, area: QRect, colour: str, key: str | None) -> None:
    """Draw a colour as a key cap with its key, or as a dot if it has none."""
    fill, font, inset = QColor(colour), painter.font(), area.height() / 5
    if key is None:
        draw_box(painter, QRectF(area).adjusted(inset, inset, -inset, -inset), area.height() * 0.3, fill)
        return
    draw_box(painter, area, area.height() / 3.6, fill)
    painter.setFont(variant(font, 0.88, strong=True))
    painter.setPen(text_colour_on(fill))
    painter.drawText(area, CENTRE, key.upper())
    painter.setFont(font)


def draw_caption(painter: QPainter, area: QRect, snapshot: Snapshot, row: int, marks: Marks) -> None:
    """Draw a tile's caption: filled with a tick for a person's label, else a badge and its confidence.

    Where the area is two lines high, a long name takes both.
    """
    predictions, theme = snapshot.predictions, colours()
    status = Status(predictions.status[row])
    if status > Status.UNKNOWN:
        name = snapshot.listing.paths[row].rpartition("/")[2]
        draw_text(
            painter, area, name if status is Status.PENDING else status.name.lower(), theme.muted, CENTRE
        )
    elif predictions.label[row] != NO_CLASS:
        _draw_labels(painter, area, snapshot, marks, predictions.probabilities(row))
    elif predictions.exclusive:
        _draw_unknown(painter, area, snapshot, int(predictions.nearest[row]))
    else:
        if status is Status.CONFIRMED:
            draw_box(painter, area, 5, theme.line)
            height = _lines(painter, area)[0].height()
            draw_tick(painter, QRectF(area.left() + 2, area.top(), height, height), theme.text)
        draw_text(painter, area, "none", theme.muted, CENTRE)


def _draw_labels(
    painter: QPainter, area: QRect, snapshot: Snapshot, marks: Marks, probabilities: Floats
) -> None:
    """Draw an image's labels in the order of the classes, so that none moves when it is confirmed."""
    labels = (marks <= Mark.PREDICTED).nonzero()[0].tolist()
    room = max(int(area.width() / (1.6 * _lines(painter, area)[0].height())), 1)
    shown = labels if len(labels) <= room else labels[: room - 1]
    width, gap = area.width() // min(len(labels), room), 2 if len(labels) > 1 else 0
    for place, index in enumerate(shown):
        part = QRect(area.left() + place * width, area.top(), width - gap, area.height())
        _draw_label(painter, part, snapshot, index, Status(marks[index]), float(probabilities[index]))
    if len(shown) < len(labels):
        draw_text(painter, area, f"+{len(labels) - len(shown)}", colours().muted, RIGHT)


def _draw_label(
    painter: QPainter, area: QRect, snapshot: Snapshot, index: int, status: Status, confidence: float
) -> None:
    entry, theme, font = snapshot.classes[index], colours(), painter.font()
    first, second = _lines(painter, area)
    colour, height, key = QColor(entry.colour), first.height(), snapshot.keys.get(entry.name)
    name_area, pen_colour = first.adjusted(height + 2, 0, -1, 0), theme.text
    tick = QRectF(area.left() + 2, area.top(), height, height)
    if status is Status.CONFIRMED:
        pen_colour = text_colour_on(colour)
        draw_box(painter, area, 5, colour)
        draw_tick(painter, tick, pen_colour)
        painter.setFont(variant(font, strong=True))
    elif status is Status.ACCEPTED:
        draw_box(painter, area, 5, outline=colour, width=1.5)
        draw_tick(painter, tick, colour)
    else:
        draw_badge(painter, QRect(area.left() + 1, area.top() + 2, height - 4, height - 4), snapshot, index)
        metrics = painter.fontMetrics()
        sureness = describe_confidence(snapshot, confidence)
        width = metrics.horizontalAdvance(sureness) + 4
        if name_area.width() - width >= metrics.horizontalAdvance(entry.name[:_LETTERS_BEFORE_PERCENTAGE]):
            draw_text(painter, name_area, sureness, theme.muted, RIGHT)
            name_area.adjust(0, 0, -width, 0)
    if area.width() >= 2.6 * height:
        draw_name(painter, name_area, entry.name, pen_colour, second_line=second)
    elif status is not Status.PREDICTED or not key:  # or else the badge has the key already
        draw_text(painter, name_area, key.upper() if key else entry.name[:1], pen_colour)
    painter.setFont(font)


def _lines(painter: QPainter, area: QRect) -> tuple[QRect, QRect | None]:
    """Return a caption's first line, and its second if it is high enough."""
    line = painter.fontMetrics().height()
    if area.height() < 2 * line:
        return area, None
    return area.adjusted(0, 0, 0, -line), area.adjusted(3, area.height() - line - 3, -2, -3)


def _draw_unknown(painter: QPainter, area: QRect, snapshot: Snapshot, nearest: int) -> None:
    """Draw a hollow badge with a question mark, and the nearest class."""
    theme, (area, second) = colours(), _lines(painter, area)
    height = area.height()
    badge = QRect(area.left() + 1, area.top() + 2, height - 4, height - 4)
    draw_box(painter, badge, badge.height() / 2, outline=theme.faint)
    painter.setPen(theme.muted)
    painter.drawText(badge, CENTRE, "?")
    words = "unknown" if nearest == NO_CLASS else snapshot.classes[nearest].name
    if snapshot.inspection:
        words = "odd"
    draw_name(painter, area.adjusted(height + 2, 0, 0, 0), words, theme.muted, second_line=second)


def describe_confidence(snapshot: Snapshot, confidence: float) -> str:
    """Return a confidence as a word, or as a percentage up to "99%" once answers have tested it."""
    if snapshot.confidence_is_tested:
        return f"{min(confidence, 0.99):.0%}"
    if confidence >= 0.85:
        return "high"
    return "fair" if confidence >= 0.55 else "low"


def _pictured_example(project: ProjectState, example: Example) -> int | Example:
    """Return an example, or the cover of the named visit that it stands for: its first frame may be empty."""
    snapshot, row = project.snapshot, example.row
    if row is None or row >= len(snapshot.listing.paths):
        return example
    is_visit = len(snapshot.predictions.visit_answers.at(np.array([row])).rows) > 0
    return project.sequences.cover(project.sequences.frames(row)) if is_visit else example


def thumbnail_of(
    project: ProjectState, image: int | Example, side: int, *, cropped: bool = False
) -> QImage | None:
    """Return a row's or an example's thumbnail for `side` device pixels, or start to load it."""
    if isinstance(image, Example):
        image = _pictured_example(project, image)
    path = image.path if isinstance(image, Example) else project.snapshot.listing.paths[image]
    outside = isinstance(image, Example) and image.row is None
    return project.thumbnails.get(ThumbnailKey(path, outside, side, cropped))


def draw_thumbnail(
    painter: QPainter, area: QRect, project: ProjectState, image: int | Example, *, cropped: bool = False
) -> None:
    """Draw a row's or an example's thumbnail in a square, or a placeholder while it loads."""
    ratio = painter.device().devicePixelRatioF()
    picture = thumbnail_of(project, image, round(area.width() * ratio), cropped=cropped)
    if picture is None or picture.isNull():
        draw_box(painter, area, 4, colours().hover)
        if picture is not None:
            draw_cross(painter, QRectF(area).center(), area.width() / 9, colours().faint)
        return
    target = QRectF(
        QPointF(), picture.size().toSizeF() * area.width() / max(picture.width(), picture.height())
    )
    target.moveCenter(QRectF(area).center())
    target.moveTo(round(target.left() * ratio) / ratio, round(target.top() * ratio) / ratio)
    if picture.width() != picture.height():
        draw_box(painter, area, 4, colours().panel)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    painter.drawImage(target, picture)


def draw_bars(painter: QPainter, band: QRect, heights: NDArray[np.floating], colour: QColor) -> None:
    """Draw a histogram's bars across a band. Their heights are shares of the band's."""
    step = band.width() / len(heights)
    for bar in np.flatnonzero(heights).tolist():
        height, width = band.height() * float(heights[bar]), step - 1 if step > 3 else step
        painter.fillRect(QRectF(band.left() + bar * step, band.bottom() - height, width, height), colour)


def _stroke(painter: QPainter, colour: QColor, width: float) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(colour, width, c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin))


def draw_tick(painter: QPainter, area: QRectF, colour: QColor) -> None:
    _stroke(painter, colour, 1.8)
    corners = ((0.3, 0.52), (0.44, 0.66), (0.7, 0.35))
    painter.drawPolyline([area.topLeft() + QPointF(x, y) * area.height() for x, y in corners])


def draw_cross(painter: QPainter, centre: QPointF, reach: float, colour: QColor) -> None:
    _stroke(painter, colour, 2.0)
    for arm in (QPointF(1, 1), QPointF(1, -1)):
        painter.drawLine(centre - arm * reach, centre + arm * reach)


def has_long_names(snapshot: Snapshot) -> bool:
    return any(len(entry.name) > _LONG for entry in snapshot.classes)


def name_within_group(entry: ClassSummary) -> str:
    """Return a class's name without its first words, if those are its group's name."""
    name, parent = entry.name, entry.parent or ""
    rest = next((start for start in word_starts(name) if start > len(parent)), 0)
    repeats = (
        parent and name.casefold().startswith(parent.casefold()) and not name[len(parent) :][:1].isalnum()
    )
    return name[rest:] if repeats else name


def fit_name(metrics: QFontMetrics, name: str, width: int) -> str:
    """Return a name on one line: its first letters, and as many of its last words as fit."""
    name = readable(name)
    if metrics.horizontalAdvance(name) < width:
        return name
    for start in word_starts(name)[1:]:
        room = width - 1 - metrics.horizontalAdvance(name[start:])
        beginning = metrics.elidedText(name[:start], Qt.TextElideMode.ElideRight, room)
        if len(beginning) >= _SHORTEST_START:
            return beginning + name[start:]
    both_ends = metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, width)
    if len(both_ends) > 3 * _SHORTEST_START:
        return both_ends
    return metrics.elidedText(name, Qt.TextElideMode.ElideRight, width)  # a few letters say most together


def break_name(metrics: QFontMetrics, name: str, first_width: int, second_width: int) -> tuple[str, str]:
    """Return a name on two lines. The second takes as many of its last words as fit."""
    name = readable(name)
    starts = [0, *word_starts(name)[1:]]
    start = next((at for at in starts if metrics.horizontalAdvance(name[at:]) < second_width), starts[-1])
    first = metrics.elidedText(name[: max(start - 1, 0)], Qt.TextElideMode.ElideRight, first_width)
    return first, metrics.elidedText(name[start:], Qt.TextElideMode.ElideMiddle, second_width)
