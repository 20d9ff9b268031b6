"""What a tile of a grid shows: its picture, caption, flags and tooltip."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPoint, QRect
from PySide6.QtGui import QColor, QFontMetrics, QPainter

from fewshot_gui.items import Mark, Status, counted, is_by_person
from fewshot_gui.items.predictions import Marks
from fewshot_gui.items.snapshot import Snapshot
from fewshot_gui.ui.painting import (
    CENTRE,
    describe_confidence,
    draw_box,
    draw_caption,
    draw_name,
    draw_text,
    has_long_names,
)
from fewshot_gui.ui.panels.scale_bar import ScaleBar
from fewshot_gui.ui.state.project import ProjectState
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
    if snapshot.inspection:
        about_status[Status.UNKNOWN] = (
            f"Odd: its novelty is {predictions.novelty[row]:.1f}, and up to 1 passes."
        )
    sentences = [about_status.get(Status(predictions.status[row]), "")]
    for mark, opening in _OPENINGS.items():
        indices = np.flatnonzero(marks == mark)
        names = [snapshot.classes[index].name for index in indices[:_NAMED]]
        if mark is Mark.PREDICTED:
            levels = [describe_confidence(snapshot, value) for value in probabilities[indices[:_NAMED]]]
            names = [f"{name} ({level} confidence)" for name, level in zip(names, levels, strict=True)]
        more = f" and {len(indices) - _NAMED} more" if len(indices) > _NAMED else ""
        sentences.append(f"{opening} {', '.join(names)}{more}." if names else "")
    if row in snapshot.replaced:
        former = ", ".join(snapshot.replaced[row])
        sentences.append(f"This picture has replaced one that was {former or 'answered'}.")
    elif row in snapshot.edited:
        sentences.append("The file has been edited since.")
    return " ".join(filter(None, sentences))


def describe_tags(snapshot: Snapshot, row: int) -> str:
    return ", ".join(tag.name for tag in snapshot.tags if tag.is_on(row))


def describe_noes(snapshot: Snapshot, row: int, marks: Marks) -> str:
    """Return a flag such as "not wren +2" for an image with answers of no. A confirmed one needs none."""
    noes = (marks == Mark.REJECTED).nonzero()[0]
    if not len(noes) or is_by_person(snapshot.predictions.status[row]):
        return ""
    return f"not {snapshot.classes[noes[0]].name}" + (f" +{len(noes) - 1}" if len(noes) > 1 else "")


def describe_empty_folder(snapshot: Snapshot) -> str:
    """Return what a grid says in place of images when the folder has none that can be used."""
    if len(snapshot.listing.files):
        return f"There are no {snapshot.kind.plural} yet."
    if snapshot.reading.progress:
        return "Decoding the clips…"
    left_out = len(snapshot.listing.left_out)
    if left_out:
        advice = "Click that count in the status line to see why."
        return f"No image could be used: {counted(left_out, 'file')} left out.\n{advice}"
    return "This folder holds no images.\nCopy some into it, or drop another folder here."


@dataclass(frozen=True)
class Tile:
    """One tile, as its grid hands it to a painter."""

    row: int
    marks: Marks
    area: QRect
    picture: QRect
    caption: QRect


class TilePainter:
    """Paints a thumbnail above its caption. A subclass paints another kind of tile."""

    def __init__(self, project: ProjectState) -> None:
        self.project = project

    def caption_height(self, metrics: QFontMetrics) -> int:
        lines = 2 if has_long_names(self.project.snapshot) else 1
        return lines * metrics.height() + 5

    def pictured_row(self, row: int) -> int:
        """Return the row whose picture and caption stand for a tile."""
        return row

    def tooltip(self, row: int) -> list[str]:
        snapshot = self.project.snapshot
        lines = [snapshot.listing.paths[row], describe(snapshot, row)]
        tags = describe_tags(snapshot, row)
        return [*lines, f"Tags: {tags}"] if tags else lines

    def paint(self, painter: QPainter, tile: Tile, scale_bar: ScaleBar) -> None:
        self.paint_picture(painter, tile, scale_bar)
        draw_caption(painter, tile.caption, self.project.snapshot, tile.row, tile.marks)
        self._paint_flag(painter, tile)
        self._paint_tags(painter, tile)

    def paint_picture(self, painter: QPainter, tile: Tile, scale_bar: ScaleBar) -> None:
        scale_bar.draw_image(painter, tile.picture, tile.row)

    def _paint_flag(self, painter: QPainter, tile: Tile) -> None:
        snapshot, theme = self.project.snapshot, colours()
        is_edited = tile.row in snapshot.edited
        flag = "file changed" if is_edited else describe_noes(snapshot, tile.row, tile.marks)
        if snapshot.replaced.get(tile.row):
            flag = f"replaced: was {snapshot.replaced[tile.row][0]}"
        if flag:
            strip = tile.picture.adjusted(4, 4, -4, 0)
            strip.setHeight(painter.fontMetrics().height() + 5)
            draw_box(painter, strip, 5, theme.warning if is_edited else theme.raised, theme.faint)
            draw_name(painter, strip.adjusted(3, 0, -3, 0), flag, theme.text, CENTRE)

    def _paint_tags(self, painter: QPainter, tile: Tile) -> None:
        tags = [tag for tag in self.project.snapshot.tags if tag.is_on(tile.row)]
        if not tags:
            return
        text = tags[0].name if len(tags) == 1 else f"{tags[0].name} +{len(tags) - 1}"
        metrics, theme = painter.fontMetrics(), colours()
        width = min(metrics.horizontalAdvance(text) + 14, tile.picture.width() - 8)
        chip = QRect(0, 0, width, metrics.height() + 5)
        chip.moveBottomLeft(tile.picture.bottomLeft() + QPoint(4, -4))
        draw_box(painter, chip, chip.height() / 2, theme.raised, QColor(tags[0].colour), 1.5)
        draw_text(painter, chip.adjusted(5, 0, -5, 0), text, theme.text, CENTRE)
