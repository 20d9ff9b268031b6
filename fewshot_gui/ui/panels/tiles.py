"""The painting of the grid: scrolling thumbnails with their captions."""

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QRect, Qt
from PySide6.QtGui import QColor, QHelpEvent, QPainter, QPaintEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QToolTip

from fewshot_gui.prediction.predictions import Mark, Marks, Rows, Status
from fewshot_gui.project.snapshot import Snapshot
from fewshot_gui.ui.formatting import count, for_tooltip
from fewshot_gui.ui.names import has_long_names
from fewshot_gui.ui.painting import (
    CENTRE,
    draw_box,
    draw_caption,
    draw_name,
    draw_text,
    percent,
    variant,
)
from fewshot_gui.ui.panels.grid_layout import MARGIN, PADDING, GridLayout
from fewshot_gui.ui.panels.scale_bar import ScaleBar
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.state.thumbnails import ThumbnailKey
from fewshot_gui.ui.theme import colours

_NAMED = 4  # classes in a sentence
_OPENINGS = {
    Mark.CONFIRMED: "You labelled this",
    Mark.ACCEPTED: "Accepted after an audit:",
    Mark.PREDICTED: "Predicted:",
    Mark.REJECTED: "You said no to",
}


def describe(snapshot: Snapshot, row: int) -> str:
    """Return an image's status, labels and answers of no, as sentences."""
    predictions = snapshot.predictions
    marks, probabilities = predictions.marks(row), predictions.probabilities(row)
    about_status = {
        Status.UNKNOWN: "Unlike every class." if predictions.exclusive else "No class is predicted.",
        Status.PENDING: "Not read yet." if snapshot.is_taught else "No examples yet.",
        Status.UNREADABLE: f"Unreadable: {snapshot.unreadable.get(row, 'no reason was recorded')}.",
        Status.MISSING: "The file has gone. Its answers are kept.",
    }
    sentences = [about_status.get(Status(predictions.status[row]), "")]
    for mark, opening in _OPENINGS.items():
        indices = np.flatnonzero(marks == mark)
        names = [snapshot.classes[index].name for index in indices[:_NAMED]]
        if mark is Mark.PREDICTED:
            names = [f"{name} ({percent(p)})" for name, p in zip(names, probabilities[indices], strict=False)]
        more = f" and {len(indices) - _NAMED} more" if len(indices) > _NAMED else ""
        sentences.append(f"{opening} {', '.join(names)}{more}." if names else "")
    sentences.append("The file has changed since." if row in snapshot.edited else "")
    return " ".join(filter(None, sentences))


def describe_tags(snapshot: Snapshot, row: int) -> str:
    return ", ".join(each.name for each in snapshot.tags if each.is_on(row))


def describe_noes(snapshot: Snapshot, row: int, marks: Marks) -> str:
    """Return a flag such as "not wren +2" for an image with answers of no. A confirmed one needs none."""
    noes = (marks == Mark.REJECTED).nonzero()[0]
    if not len(noes) or snapshot.predictions.status[row] == Status.CONFIRMED:
        return ""
    return f"not {snapshot.classes[noes[0]].name}" + (f" +{len(noes) - 1}" if len(noes) > 1 else "")


def describe_empty_folder(snapshot: Snapshot) -> str:
    """Return what a grid says in place of images when the folder has none that can be used."""
    if snapshot.listing.objects is not None and len(snapshot.listing.files):
        return "There are no objects yet.\nDraw a box around a few, in the Images tab."
    if left_out := len(snapshot.listing.left_out):
        advice = "View > Files That Were Not Read says why."
        return f"No image could be used: {count(left_out, 'file')} left out.\n{advice}"
    return "This folder holds no images.\nCopy some into it, or drop another folder here."


class Tiles(QAbstractScrollArea):
    """Paints only the tiles in sight, and tells the engine which those are."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        self.rows: Rows = np.empty(0, np.int64)
        self._listing = project.snapshot.listing
        self._placeholder = ""
        self._laid_out_caption = 0
        self._reported = self.rows
        self._painted: dict[int, bytes] = {}  # of the tiles in sight, by position
        self.tile_layout = GridLayout(0, 1, project.settings.now.tile_side, 0)
        self.scale_bar = ScaleBar(project, self)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        project.changed.connect(self._follow_snapshot)
        project.settings.changed.connect(self._lay_out)
        project.true_size.changed.connect(self._lay_out)
        project.visible_updated.connect(self._repaint_changed)
        project.selection.changed.connect(self._repaint_changed)
        project.thumbnails.arrived.connect(self._repaint_images)

    def set_rows(self, rows: Rows, placeholder: str = "") -> None:
        """Show rows of the present listing, or, if there are none, a text that says what to do."""
        old, renumbered = self.rows, self._listing is not self._project.snapshot.listing
        self.rows, self._listing, self._placeholder = rows, self._project.snapshot.listing, placeholder
        self._lay_out()
        kept_places = len(old) and np.array_equal(old, rows[: len(old)])
        if self.isVisible() and not (renumbered or kept_places):
            self._project.screen.images_changed()
            self._clear_hidden_selection()

    def visible_rows(self) -> Rows:
        visible = self._visible()
        return self.rows[visible.start : visible.stop]

    def position_at(self, point: QPoint) -> int | None:
        return self.tile_layout.position_at(point + QPoint(0, self._top))

    def tile_area(self, position: int) -> QRect:
        """Return a tile's rectangle in the viewport."""
        return self.tile_layout.tile(position).translated(0, -self._top)

    def images_in_question(self) -> list[QRect]:
        selected = np.flatnonzero(self._project.selection.mask[self.visible_rows()]) + self._visible().start
        return [self.tile_area(position) for position in selected.tolist()]

    def reveal(self, position: int) -> None:
        area = self.tile_layout.tile(position)
        lowest = area.bottom() + MARGIN - self.viewport().height()
        self.verticalScrollBar().setValue(min(max(self._top, lowest), area.top() - MARGIN))

    def make_layout(self, width: int, side: int, caption: int) -> GridLayout:
        return GridLayout(len(self.rows), width, side, caption)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out()

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():
            self._clear_hidden_selection()
        self._reported = self.rows[:0]  # another grid has reported its rows since
        self._report_visible()
        self._repaint()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        self._report_visible()
        self._painted = self._tile_contents()
        self.viewport().scroll(dx, dy)

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (position := self.position_at(event.pos())) is not None:
            snapshot, row = self._project.snapshot, int(self.rows[position])
            tags = [f"Tags: {names}"] if (names := describe_tags(snapshot, row)) else []
            text = for_tooltip(snapshot.listing.paths[row], describe(snapshot, row), *tags)
            QToolTip.showText(event.globalPos(), text, self.viewport(), self.tile_area(position))
            return True
        return super().viewportEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), colours().canvas)
            if not len(self.rows):
                painter.setPen(colours().muted)
                area = self.viewport().rect().adjusted(40, 0, -40, -40)
                painter.drawText(area, CENTRE | Qt.TextFlag.TextWordWrap, self._placeholder)
            painter.setFont(variant(self.font(), 0.94))
            visible, marks = self._visible(), self._project.snapshot.predictions.marks(self.visible_rows())
            for position in reversed(visible):  # the thumbnail wanted last loads first
                if event.region().intersects(area := self.tile_area(position)):
                    self._paint_tile(painter, area, int(self.rows[position]), marks[position - visible.start])

    def _paint_tile(self, painter: QPainter, area: QRect, row: int, marks: Marks) -> None:
        project, theme, side = self._project, colours(), self.tile_layout.side
        if project.selection.mask[row]:
            current = row == project.selection.current
            draw_box(painter, area, 8, theme.tint, theme.accent, 2.5 if current else 1.0)
        picture = QRect(area.left() + PADDING, area.top() + PADDING, side, side)
        self.scale_bar.draw_image(painter, picture, row)
        caption = QRect(picture.left(), picture.bottom() + PADDING, side, self.tile_layout.caption)
        draw_caption(painter, caption, project.snapshot, row, marks)
        edited = row in project.snapshot.edited
        if flag := "file changed" if edited else describe_noes(project.snapshot, row, marks):
            strip = QRect(picture.left() + 4, picture.top() + 4, side - 8, self._line_height)
            draw_box(painter, strip, 5, theme.warning if edited else theme.raised, theme.faint)
            draw_name(painter, strip.adjusted(3, 0, -3, 0), flag, theme.text, CENTRE)
        if tags := [each for each in project.snapshot.tags if each.is_on(row)]:
            words = tags[0].name + (f" +{len(tags) - 1}" if tags[1:] else "")
            width = min(painter.fontMetrics().horizontalAdvance(words) + 14, side - 8)
            chip = QRect(
                picture.left() + 4, picture.bottom() - self._line_height - 3, width, self._line_height
            )
            draw_box(painter, chip, chip.height() / 2, theme.raised, QColor(tags[0].colour), 1.5)
            draw_text(painter, chip.adjusted(5, 0, -5, 0), words, theme.text, CENTRE)

    @property
    def _line_height(self) -> int:
        return self.fontMetrics().height() + 5

    @property
    def _caption_height(self) -> int:
        return self._line_height + self.fontMetrics().height() * has_long_names(self._project.snapshot)

    @property
    def _top(self) -> int:
        return self.verticalScrollBar().value()

    def _visible(self) -> range:
        return self.tile_layout.between(self._top, self._top + self.viewport().height())

    def _clear_hidden_selection(self) -> None:
        """Clear a selection that this grid does not wholly hold, so that no key labels a hidden image."""
        selection = self._project.selection
        if selection.count and np.count_nonzero(selection.mask[self.rows]) < selection.count:
            selection.clear()

    def _follow_snapshot(self) -> None:
        if self._listing is not self._project.snapshot.listing:
            self.set_rows(self._project.follow(self.rows), self._placeholder)
        elif self._laid_out_caption != self._caption_height:
            self._lay_out()
        self._repaint()

    def _lay_out(self) -> None:
        old, first, bar = self.tile_layout, self._visible().start, self.verticalScrollBar()
        width, height = self.viewport().width(), self.viewport().height()
        side = self._project.settings.now.tile_side
        self._laid_out_caption = self._caption_height
        self.tile_layout = new = self.make_layout(width, side, self._caption_height)
        self.scale_bar.measure(self.rows, new.side)
        bar.setRange(0, max(0, new.height - height))
        bar.setPageStep(height)
        bar.setSingleStep(new.pitch // 4)
        if (old.columns, old.pitch) != (new.columns, new.pitch):
            bar.setValue(new.tile(first).top() - MARGIN)
        self._reported = self.rows[:0]
        self._report_visible()
        self._repaint()

    def _report_visible(self) -> None:
        rows = self.visible_rows()
        if self.isVisible() and not np.array_equal(rows, self._reported):
            self._reported = rows
            self._project.set_visible(rows)

    def _repaint(self) -> None:
        self._painted = self._tile_contents()
        self.viewport().update()

    def _repaint_changed(self) -> None:
        """Repaint only the tiles that changed, to leave the processor to the engine's rescoring."""
        before, self._painted = self._painted, self._tile_contents()
        for position, content in self._painted.items():
            if content != before.get(position):
                self.viewport().update(self.tile_area(position))

    def _repaint_images(self, arrived: set[ThumbnailKey]) -> None:
        paths = {each.path for each in arrived}
        for position in self._painted:
            if self._listing.paths[self.rows[position]] in paths:
                self.viewport().update(self.tile_area(position))

    def _tile_contents(self) -> dict[int, bytes]:
        """Return the values that each visible tile shows, by position."""
        if not self.isVisible() or self._listing is not self._project.snapshot.listing:
            return {}
        predictions, selection = self._project.snapshot.predictions, self._project.selection
        rows = self.visible_rows()
        percents = 100 * np.nan_to_num(predictions.probabilities(rows)) + 0.5
        columns = predictions.status[rows], predictions.nearest[rows], predictions.marks(rows), percents
        table = np.column_stack([*columns, selection.mask[rows], rows == selection.current]).astype(np.int16)
        return dict(zip(self._visible(), map(bytes, table), strict=True))
