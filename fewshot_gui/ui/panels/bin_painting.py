"""Draws one row of the list of bins: its key, name, counts and newest examples."""

from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRect, QRectF
from PySide6.QtGui import QFont, QFontMetrics, QPainter, QPen

from fewshot_gui.items import Example
from fewshot_gui.ui.formatting import count
from fewshot_gui.ui.names import name_within_group
from fewshot_gui.ui.painting import (
    RIGHT,
    draw_badge,
    draw_name,
    draw_swatch,
    draw_text,
    draw_thumbnail,
    variant,
)
from fewshot_gui.ui.state.bins import Bin, Kind
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.theme import colours

_THUMBNAIL, _GAP, _INSET = 36, 4, 8
_INDENT = 12  # of a class in a group
_NAME_WIDTH = 170  # that a compact row keeps for its name, before it shows a second example
_MOST_BESIDE = 4  # examples in a compact row


@dataclass(frozen=True)
class BinPainter:
    """A row has its examples below its name or, so that more rows fit, beside it."""

    project: ProjectState
    font: QFont
    compact: bool

    @property
    def head_height(self) -> int:
        return self.row_height - 2 if self.compact else self._line + 14

    @property
    def row_height(self) -> int:
        return (
            max(2 * self._line + 2, _THUMBNAIL) + 6 if self.compact else self._line + 16 + _THUMBNAIL + _INSET
        )

    def badge_area(self, area: QRect, entry: Bin) -> QRect:
        """Return where a row has its key or colour, or a group the arrow that folds it."""
        in_group = entry.kind is Kind.CLASS and self.project.snapshot.classes[entry.classes[0]].parent
        side = self._line + 2
        top = area.top() + (self.head_height - side) // 2
        return QRect(area.left() + _INSET + _INDENT * bool(in_group), top, side, side)

    def examples_in(self, area: QRect, entry: Bin) -> list[tuple[Example, QRect]]:
        """Return the newest examples that a row shows, with their squares. A group has one of each class."""
        pitch, left = _THUMBNAIL + _GAP, self.badge_area(area, entry).left()
        if self.compact:
            room = max(1, min((area.width() - 3 * _INSET - self._line - _NAME_WIDTH) // pitch, _MOST_BESIDE))
        else:
            room = (area.right() - left - _INSET + _GAP) // pitch - 2 * self._is_private(entry)
        shown = self._examples(entry, room)
        first = QRect(left, area.top() + self.head_height, _THUMBNAIL, _THUMBNAIL)
        if self.compact:
            first.moveTo(area.right() - len(shown) * pitch, area.top() + (self.head_height - _THUMBNAIL) // 2)
        return [(each, first.translated(place * pitch, 0)) for place, each in enumerate(shown)]

    def paint(self, painter: QPainter, area: QRect, entry: Bin, *, folded: bool) -> None:
        snapshot, theme = self.project.snapshot, colours()
        badge, examples, name = self.badge_area(area, entry), self.examples_in(area, entry), entry.name
        painter.setFont(self.font)
        if entry.kind is Kind.GROUP:
            _draw_arrow(painter, QRectF(badge), folded=folded)
        elif entry.kind is Kind.CLASS:
            draw_badge(painter, badge, snapshot, entry.classes[0])
            name = name_within_group(snapshot.classes[entry.classes[0]])
        elif tag := snapshot.tag_named(name):
            draw_swatch(painter, badge, tag.colour, tag.key)
        for example, square in examples:
            draw_thumbnail(painter, square, self.project, example, cropped=True)
        text = QRect(badge.right() + _INSET, area.top(), 0, self.head_height)
        text.setRight(examples[0][1].left() - _GAP if self.compact and examples else area.right() - _INSET)
        counts = self._counts(entry)
        if self.compact:
            text = QRect(text.left(), text.center().y() - self._line, text.width(), self._line)
            painter.setFont(variant(self.font, 0.9))
            draw_text(painter, text.translated(0, self._line + 1), counts, theme.muted)
        else:
            draw_text(painter, text, counts, theme.muted, RIGHT)
            text.adjust(0, 0, -painter.fontMetrics().horizontalAdvance(counts) - _INSET, 0)
            hint = QRect(
                badge.left(), area.top() + self.head_height, area.right() - badge.left() - _INSET, _THUMBNAIL
            )
            if self._is_private(entry):
                draw_text(painter, hint, "private", theme.muted, RIGHT)
            elif not examples:
                draw_text(
                    painter, hint, f"Drop {'examples' if entry.classes else 'images'} here", theme.muted
                )
        painter.setFont(variant(self.font, strong=True))
        draw_name(painter, text, name, theme.text)

    def describe(self, entry: Bin) -> list[str]:
        """Return the lines of a row's tooltip."""
        snapshot, (examples, images) = self.project.snapshot, self._sizes(entry)
        lines = [entry.name, f"{count(examples, 'example')}, {count(images, 'image')} in the folder"]
        if entry.kind is Kind.TAG:
            lines[1] = f"A tag on {count(images, 'image')}. The model does not learn from it."
        elif entry.kind is Kind.GROUP:
            lines.insert(1, count(len(entry.classes), "class", "classes"))
        else:
            own = snapshot.classes[entry.classes[0]]
            lines.insert(1, own.description)
            lines.append(f"No for {count(own.rejections, 'image')}" if own.rejections else "")
        lines.append("Private: left out of reports and exported copies" * self._is_private(entry))
        return list(filter(None, lines))

    @property
    def _line(self) -> int:
        return QFontMetrics(self.font).height()

    def _examples(self, entry: Bin, room: int) -> list[Example]:
        snapshot, sizes = self.project.snapshot, self.project.counts.by_class
        if entry.kind is Kind.TAG and (tag := snapshot.tag_named(entry.name)):
            return [Example(snapshot.listing.paths[row], row) for row in tag.rows[:room].tolist()]
        largest = sorted(entry.classes, key=lambda index: -sizes[index])
        each_class = room if entry.kind is Kind.CLASS else 1
        newest = (snapshot.classes[index].examples[: -each_class - 1 : -1] for index in largest)
        return [example for own in newest for example in own][:room]

    def _sizes(self, entry: Bin) -> tuple[int, int]:
        """Return the numbers of examples and of images."""
        snapshot, counts = self.project.snapshot, self.project.counts
        if entry.kind is Kind.TAG and (tag := snapshot.tag_named(entry.name)):
            return 0, len(tag.rows)
        images = (
            counts.by_group[entry.name] if entry.kind is Kind.GROUP else counts.by_class[entry.classes[0]]
        )
        return sum(len(snapshot.classes[index].examples) for index in entry.classes), images

    def _counts(self, entry: Bin) -> str:
        examples, images = self._sizes(entry)
        parts = [f"tag on {images:,}" if entry.kind is Kind.TAG else f"{examples:,} / {images:,}"]
        if entry.kind is Kind.GROUP and self.compact:
            parts.append(count(len(entry.classes), "class", "classes"))
        return " · ".join(parts + ["private"] * (self.compact and self._is_private(entry)))

    def _is_private(self, entry: Bin) -> bool:
        snapshot = self.project.snapshot
        if entry.kind is Kind.TAG and (tag := snapshot.tag_named(entry.name)):
            return tag.is_private
        return all(snapshot.classes[index].is_private for index in entry.classes)


def _draw_arrow(painter: QPainter, area: QRectF, *, folded: bool) -> None:
    corners = ((-2, -4), (2, 0), (-2, 4)) if folded else ((-4, -2), (0, 2), (4, -2))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(colours().muted, 1.8))
    painter.drawPolyline([area.center() + QPointF(x, y) for x, y in corners])
