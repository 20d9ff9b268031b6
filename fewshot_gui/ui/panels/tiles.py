"""The painting of the grid: scrolling thumbnails with their captions."""

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QRect, Qt
from PySide6.QtGui import QHelpEvent, QPainter, QPaintEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QToolTip

from fewshot_gui.engine.records import NO_CLASS, Mark, Rows, Snapshot, Status
from fewshot_gui.ui.formatting import count, for_tooltip
from fewshot_gui.ui.painting import (
    CENTRE,
    draw_box,
    draw_caption,
    draw_text,
    draw_thumbnail,
    percent,
    variant,
)
from fewshot_gui.ui.panels.grid_layout import MARGIN, PADDING, GridLayout
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.state.thumbnails import ThumbnailKey
from fewshot_gui.ui.theme import colours

_NAMED = 4  # classes in a sentence
_OPENINGS = {
    Mark.CONFIRMED: "You said yes to",
    Mark.REJECTED: "You said no to",
    Mark.ACCEPTED: "Accepted after an audit:",
    Mark.PREDICTED: "Predicted:",
}


def describe(snapshot: Snapshot, row: int) -> str:
    """Return an image's label and status as a sentence."""
    predictions = snapshot.predictions
    status, index = Status(predictions.status[row]), int(predictions.label[row])
    name = "" if index == NO_CLASS else snapshot.classes[index].name
    if snapshot.multi_label and status <= Status.UNKNOWN:
        return _describe_several(snapshot, row)
    match status:
        case Status.CONFIRMED if row in snapshot.edited:
            return f"You labelled this {name}, and the file has changed since"
        case Status.CONFIRMED:
            return f"You labelled this {name}"
        case Status.ACCEPTED:
            return f"Accepted as {name} after an audit"
        case Status.PREDICTED:
            return f"Predicted {name}, {percent(float(predictions.confidence[row]))} confident"
        case Status.UNKNOWN:
            return "Unlike every class"
        case Status.UNREADABLE:
            return f"Unreadable: {snapshot.unreadable.get(row, 'no reason was recorded')}"
        case Status.MISSING:
            return "The file has gone. " + (
                "Its answers are kept." if snapshot.multi_label else f"Its label, {name}, is kept."
            )
        case Status.PENDING:
            return "Not read yet" if snapshot.is_taught else "No examples yet"


def describe_empty_folder(snapshot: Snapshot) -> str:
    """Return what a grid says in place of images when the folder has none that can be used."""
    if left_out := len(snapshot.listing.left_out):
        advice = "View > Files That Were Not Read says why."
        return f"No image could be used: {count(left_out, 'file')} left out.\n{advice}"
    return "This folder holds no images.\nCopy some into it, or drop another folder here."


def _describe_several(snapshot: Snapshot, row: int) -> str:
    marks, sentences = snapshot.predictions.marks(row), []
    for mark, opening in _OPENINGS.items():
        if names := [snapshot.classes[index].name for index in np.flatnonzero(marks == mark)]:
            named = ", ".join(names[:_NAMED]) + (
                f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
            )
            sentences.append(f"{opening} {named}.")
    if row in snapshot.edited:
        sentences.append("The file has changed since.")
    return " ".join(sentences) or "No class is predicted."


class Tiles(QAbstractScrollArea):
    """Paints only the tiles in sight, and tells the engine which those are."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        self.rows: Rows = np.empty(0, np.int64)
        self._listing = project.snapshot.listing
        self._placeholder = ""
        self._watched = self.rows
        self._looks: dict[int, list[float]] = {}  # of the tiles in sight, by position
        self.sheet = GridLayout(0, 1, project.settings.now.tile_side, 0)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        project.changed.connect(self._follow_snapshot)
        project.settings.changed.connect(self._lay_out)
        project.visible_updated.connect(self._repaint_changed)
        project.selection.changed.connect(self._repaint_changed)
        project.thumbnails.arrived.connect(self._repaint_image)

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
        return self.sheet.position_at(point + QPoint(0, self._top))

    def tile_area(self, position: int) -> QRect:
        """Return a tile's rectangle in the viewport."""
        return self.sheet.tile(position).translated(0, -self._top)

    def reveal(self, position: int) -> None:
        area = self.sheet.tile(position)
        lowest = area.bottom() + MARGIN - self.viewport().height()
        self.verticalScrollBar().setValue(min(max(self._top, lowest), area.top() - MARGIN))

    def make_layout(self, width: int, side: int, caption: int) -> GridLayout:
        return GridLayout(len(self.rows), width, side, caption)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out()

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():
            self._clear_hidden_selection()
        self._watched = self.rows[:0]  # another grid has been watching
        self._watch()
        self._repaint()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        self._watch()
        self._looks = self._present_looks()
        self.viewport().scroll(dx, dy)

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (position := self.position_at(event.pos())) is not None:
            snapshot, row = self._project.snapshot, int(self.rows[position])
            text = for_tooltip(snapshot.listing.paths[row], describe(snapshot, row))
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
            for position in reversed(self._visible()):  # the thumbnail wanted last loads first
                if event.region().intersects(area := self.tile_area(position)):
                    self._paint_tile(painter, area, int(self.rows[position]))

    def _paint_tile(self, painter: QPainter, area: QRect, row: int) -> None:
        project, theme, side = self._project, colours(), self.sheet.side
        if project.selection.mask[row]:
            current = row == project.selection.current
            draw_box(painter, area, 8, theme.tint, theme.accent, 2.5 if current else 1.0)
        picture = QRect(area.left() + PADDING, area.top() + PADDING, side, side)
        draw_thumbnail(painter, picture, project, row)
        caption = QRect(picture.left(), picture.bottom() + PADDING, side, self.sheet.caption)
        draw_caption(painter, caption, project.snapshot, row)
        if row in project.snapshot.edited:
            flag = QRect(picture.left() + 4, picture.top() + 4, side - 8, self.sheet.caption)
            draw_box(painter, flag, 5, theme.warning)
            draw_text(painter, flag, "file changed", theme.text, CENTRE)

    @property
    def _top(self) -> int:
        return self.verticalScrollBar().value()

    def _visible(self) -> range:
        return self.sheet.between(self._top, self._top + self.viewport().height())

    def _clear_hidden_selection(self) -> None:
        """Clear a selection that this grid does not wholly hold, so that no key labels a hidden image."""
        selection = self._project.selection
        if selection.count and np.count_nonzero(selection.mask[self.rows]) < selection.count:
            selection.clear()

    def _follow_snapshot(self) -> None:
        if self._listing is not self._project.snapshot.listing:
            self.set_rows(self._project.follow(self.rows), self._placeholder)
        self._repaint()

    def _lay_out(self) -> None:
        old, first, bar = self.sheet, self._visible().start, self.verticalScrollBar()
        width, height = self.viewport().width(), self.viewport().height()
        side = self._project.settings.now.tile_side
        self.sheet = new = self.make_layout(width, side, self.fontMetrics().height() + 5)
        bar.setRange(0, max(0, new.height - height))
        bar.setPageStep(height)
        bar.setSingleStep(new.pitch // 4)
        if (old.columns, old.pitch) != (new.columns, new.pitch):
            bar.setValue(new.tile(first).top() - MARGIN)
        self._watched = self.rows[:0]
        self._watch()
        self._repaint()

    def _watch(self) -> None:
        rows = self.visible_rows()
        if self.isVisible() and not np.array_equal(rows, self._watched):
            self._watched = rows
            self._project.set_visible(rows)

    def _repaint(self) -> None:
        self._looks = self._present_looks()
        self.viewport().update()

    def _repaint_changed(self) -> None:
        """Repaint only the tiles that changed, to leave the processor to the engine's rescoring."""
        before, self._looks = self._looks, self._present_looks()
        for position, look in self._looks.items():
            if look != before.get(position):
                self.viewport().update(self.tile_area(position))

    def _repaint_image(self, wanted: ThumbnailKey) -> None:
        for position in self._looks:
            if self._listing.paths[self.rows[position]] == wanted.path:
                self.viewport().update(self.tile_area(position))

    def _present_looks(self) -> dict[int, list[float]]:
        """Return the values that each visible tile shows, by position."""
        if not self.isVisible() or self._listing is not self._project.snapshot.listing:
            return {}
        rows, predictions, selection = (
            self.visible_rows(),
            self._project.snapshot.predictions,
            self._project.selection,
        )
        columns = [
            each[rows]
            for each in (predictions.status, predictions.label, predictions.nearest, selection.mask)
        ]
        columns += [np.nan_to_num(predictions.confidence[rows]).round(2), rows == selection.current]
        columns += [predictions.marks(rows), np.nan_to_num(predictions.probabilities(rows)).round(2)]
        return dict(zip(self._visible(), np.column_stack(columns).tolist(), strict=True))
