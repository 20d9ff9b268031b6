"""Draws one row of the list of bins: its key, name, counts and newest examples."""

from collections.abc import Mapping
from dataclasses import dataclass

from PySide6.QtCore import QObject, QPointF, QRect, QRectF, QTimer, Signal
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter, QPen

from fewshot_gui.engine.remote import queries
from fewshot_gui.items import Example, counted
from fewshot_gui.items.replies import Details
from fewshot_gui.ui.painting import (
    CENTRE,
    draw_badge,
    draw_box,
    draw_name,
    draw_swatch,
    draw_text,
    draw_thumbnail,
    name_within_group,
    variant,
)
from fewshot_gui.ui.panels.distances import DistanceScale
from fewshot_gui.ui.state.bins import Bin, Kind
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.theme import HIGHLIGHT_MS, colours

_THUMBNAIL, _GAP, _INSET = 36, 4, 8
_INDENT = 12  # of a class in a group
_NAME_WIDTH = 190  # that a compact row keeps for its name, before it shows a second example
_MOST_BESIDE = 4  # examples in a compact row


@dataclass(frozen=True)
class BinPainter:
    """A row has its examples below its name or, so that more rows fit, beside it."""

    project: ProjectState
    font: QFont
    compact: bool

    @property
    def head_height(self) -> int:
        return max(2 * self._line + 2, _THUMBNAIL) + 4 if self.compact else 2 * self._line + 8

    @property
    def row_height(self) -> int:
        return self.head_height + (2 if self.compact else _THUMBNAIL + _INSET)

    def badge_area(self, area: QRect, entry: Bin) -> QRect:
        """Return where a row has its key or colour, or a group the arrow that folds it."""
        in_group = entry.kind is Kind.CLASS and self.project.snapshot.classes[entry.classes[0]].parent
        side = self._line + 2
        top = area.top() + (self.head_height - side) // 2
        return QRect(area.left() + _INSET + (_INDENT if in_group else 0), top, side, side)

    def examples_in(self, area: QRect, entry: Bin) -> list[tuple[Example, QRect]]:
        """Return the newest examples that a row shows, with their squares. A group has one of each class."""
        pitch, left = _THUMBNAIL + _GAP, self.badge_area(area, entry).left()
        if self.compact:
            room = (area.width() - 3 * _INSET - self._line - _NAME_WIDTH) // pitch
            shown = self._examples(entry, max(1, min(room, _MOST_BESIDE)))
            left, top = area.right() - len(shown) * pitch, area.top() + (self.head_height - _THUMBNAIL) // 2
        else:
            shown = self._examples(entry, (area.right() - left - _INSET + _GAP) // pitch)
            top = area.top() + self.head_height
        squares = (QRect(left + place * pitch, top, _THUMBNAIL, _THUMBNAIL) for place in range(len(shown)))
        return list(zip(shown, squares, strict=True))

    def paint(self, painter: QPainter, area: QRect, entry: Bin, *, folded: bool) -> QRect:
        """Paint a row but for its second line, and return the area of that line."""
        snapshot, theme = self.project.snapshot, colours()
        badge, examples, name = self.badge_area(area, entry), self.examples_in(area, entry), entry.name
        tag = snapshot.tag_named(name) if entry.kind is Kind.TAG else None
        painter.setFont(self.font)
        if tag:
            draw_swatch(painter, badge, tag.colour, tag.key)
        elif entry.kind is Kind.GROUP:
            _draw_arrow(painter, QRectF(badge), folded=folded)
        elif entry.kind is Kind.CLASS:
            draw_badge(painter, badge, snapshot, entry.classes[0])
            name = name_within_group(snapshot.classes[entry.classes[0]])
        for example, square in examples:
            draw_thumbnail(painter, square, self.project, example, cropped=True)
        if not (examples or self.compact):
            hint = QRect(badge.left(), area.top() + self.head_height, area.width(), _THUMBNAIL)
            draw_text(painter, hint, f"Drop {'examples' if entry.classes else 'images'} here", theme.faint)
        text = QRect(badge.right() + _INSET, area.top() + self.head_height // 2 - self._line, 0, self._line)
        text.setRight(examples[0][1].left() - _GAP if self.compact and examples else area.right() - _INSET)
        painter.setFont(variant(self.font, strong=True))
        draw_name(painter, text, name, theme.text)
        painter.setFont(variant(self.font, 0.9))
        return text.translated(0, self._line + 1)

    def counts(self, entry: Bin) -> str:
        """Return a row's numbers, such as "5 yours, 305 more"."""
        yours, more = self.sizes(entry)
        if entry.kind is Kind.TAG:
            text = f"tag on {yours:,}"
        else:
            text = f"{yours:,} yours, {more:,} more" if more else f"{yours:,} yours"
        return f"{text} · private" if self._is_private(entry) else text

    def sizes(self, entry: Bin) -> tuple[int, int]:
        """Return how many items the user has put in a bin, and how many more the model has."""
        snapshot, counts = self.project.snapshot, self.project.counts
        if entry.kind is Kind.TAG:
            tag = snapshot.tag_named(entry.name)
            return len(tag.rows) if tag else 0, 0
        total = counts.by_group[entry.name] if entry.kind is Kind.GROUP else counts.by_class[entry.classes[0]]
        rows = [example.row for index in entry.classes for example in snapshot.classes[index].examples]
        return len(rows), max(total - (len(rows) - rows.count(None)), 0)

    def describe(self, entry: Bin) -> list[str]:
        """Return the lines of a row's tooltip."""
        snapshot, (yours, more) = self.project.snapshot, self.sizes(entry)
        if entry.kind is Kind.TAG:
            lines = [f"A tag on {snapshot.kind.count(yours)}. The model does not learn from it."]
        else:
            lines = [f"You labelled {snapshot.kind.count(yours)}, and the model found {more:,} more."]
        if entry.kind is Kind.GROUP:
            lines.insert(0, counted(len(entry.classes), "class"))
        elif entry.kind is Kind.CLASS:
            own = snapshot.classes[entry.classes[0]]
            lines.insert(0, own.description)
            if own.rejections:
                lines.append(f"You said no for {snapshot.kind.count(own.rejections)}.")
        if self._is_private(entry):
            lines.append("Private: left out of reports and exported copies")
        return [entry.name, *filter(None, lines)]

    @property
    def _line(self) -> int:
        return QFontMetrics(self.font).height()

    def _examples(self, entry: Bin, room: int) -> list[Example]:
        snapshot, sizes = self.project.snapshot, self.project.counts.by_class
        tag = snapshot.tag_named(entry.name) if entry.kind is Kind.TAG else None
        if tag:
            return [Example(snapshot.listing.paths[row], row) for row in tag.rows[:room].tolist()]
        largest = sorted(entry.classes, key=lambda index: -sizes[index])
        per_class = room if entry.kind is Kind.CLASS else 1
        newest = (snapshot.classes[index].examples[: -per_class - 1 : -1] for index in largest)
        return [example for own in newest for example in own][:room]

    def _is_private(self, entry: Bin) -> bool:
        snapshot = self.project.snapshot
        tag = snapshot.tag_named(entry.name) if entry.kind is Kind.TAG else None
        if tag:
            return tag.is_private
        return all(snapshot.classes[index].is_private for index in entry.classes)


class BinNotes(QObject):
    """A row's second line: how near the dragged image is, or else its counts and what an edit did to them."""

    changed = Signal()

    def __init__(self, project: ProjectState, parent: QObject) -> None:
        super().__init__(parent)
        self._project = project
        self.dragged_distances: Mapping[str, float] = {}  # by class
        self.gains: dict[str, int] = {}  # by class
        self._sizes: dict[str, int] = {}
        self._is_dragging = False
        self._measuring = LatestCall(project, self, self._on_details)
        self._gains_timer = QTimer(self, singleShot=True, interval=HIGHLIGHT_MS)
        self._gains_timer.timeout.connect(self._forget_gains)
        project.watch({"predictions", "classes"}, self._note_gains)
        project.dragged.connect(self._follow_drag)
        self._note_gains()

    def paint(self, painter: QPainter, line: QRect, entry: Bin, counts: str) -> None:
        snapshot, theme = self._project.snapshot, colours()
        classes = [snapshot.classes[index] for index in entry.classes]
        measured = [own for own in classes if own.name in self.dragged_distances]
        if measured:
            nearest = min(measured, key=lambda own: self.dragged_distances[own.name])
            scale = DistanceScale.of(snapshot, self.dragged_distances.values())
            scale.draw(painter, line, self.dragged_distances[nearest.name], QColor(nearest.colour))
            return
        gain = sum(self.gains.get(own.name, 0) for own in classes)
        if gain:
            text = f"{gain:+,}".replace("-", "\N{MINUS SIGN}")
            chip = line.adjusted(line.width() - painter.fontMetrics().horizontalAdvance(text) - 10, 0, 0, 0)
            draw_box(painter, chip, 6, theme.highlight)
            draw_text(painter, chip, text, theme.text, CENTRE)
            line = line.adjusted(0, 0, -chip.width() - 2, 0)
        draw_text(painter, line, counts, theme.muted)

    def _follow_drag(self, row: int | None) -> None:
        """Ask how near a dragged image is to each class. None means that the drag has ended."""
        self._is_dragging, self.dragged_distances = row is not None, {}
        if row is not None:
            self._measuring.send(queries.image_details(row))
        self.changed.emit()

    def _on_details(self, details: Details) -> None:
        if self._is_dragging and not self._measuring.overtaken:
            self.dragged_distances = details.prediction.distances or {}
            self.changed.emit()

    def _note_gains(self) -> None:
        """Note for a moment how many items each class has gained or lost through an edit."""
        snapshot, before = self._project.snapshot, self._sizes
        names = (entry.name for entry in snapshot.classes)
        self._sizes = dict(zip(names, self._project.counts.by_class, strict=True))
        if before and self._sizes != before and snapshot.reading.progress is None:
            self.gains = {name: size - before.get(name, 0) for name, size in self._sizes.items()}
            self._gains_timer.start()

    def _forget_gains(self) -> None:
        self.gains = {}
        self.changed.emit()


def _draw_arrow(painter: QPainter, area: QRectF, *, folded: bool) -> None:
    corners = ((-2, -4), (2, 0), (-2, 4)) if folded else ((-4, -2), (0, 2), (4, -2))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(colours().muted, 1.8))
    painter.drawPolyline([area.center() + QPointF(x, y) for x, y in corners])
