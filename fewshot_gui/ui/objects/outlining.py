"""Outlines in the page of images: turning them on, drawing them, and adding or correcting one by a click."""

from collections import deque
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QObject, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QPolygonF, QTransform

from fewshot_gui.engine.remote import edits, queries
from fewshot_gui.errors import FewshotError
from fewshot_gui.items import Box
from fewshot_gui.items.box import overlaps
from fewshot_gui.items.objects import box_array, pixel_box
from fewshot_gui.items.outline import BORDER_RULES, Area, Outline, ShownOutline
from fewshot_gui.items.predictions import NO_CLASS
from fewshot_gui.ui.dialogs.common import Dialog, ask_to
from fewshot_gui.ui.formatting import describe_progress
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.theme import colours
from fewshot_gui.ui.widgets import DropDown, TextLabel

_SAME_OBJECT = 0.6  # the overlap of boxes from which a click has found an object that has one already


class Click(NamedTuple):
    point: tuple[float, float]  # in shares of the image
    corrects: bool = False  # the selected object's outline; otherwise it asks for a new object
    adds: bool = True


class TracedOutline(NamedTuple):
    outline: Outline
    path: QPainterPath  # in shares of the image
    is_guess: bool


class OutlineLayer(QObject):
    """The outlines of the image on screen. Clicks are answered in turn, each after the edit of the last."""

    changed = Signal()
    outlined = Signal(object, object)  # an object's path or None for a new one, and its Outline

    def __init__(self, project: ProjectState, parent: QObject) -> None:
        super().__init__(parent)
        self._project = project
        self._path: str | None = None
        self._by_box: dict[Area, TracedOutline] = {}
        self._clicks: deque[Click] = deque()  # the first is being answered
        self.waiting: TracedOutline | None = None  # from a click, and not yet in the project
        self._asking = LatestCall(project, self, self._show)
        self._preparing: LatestCall[dict[Box, ShownOutline]] = LatestCall(
            project, self, lambda _: None, lambda _: None
        )
        project.watch({"listing", "outline_version"}, self._ask)

    def show_image(self, path: str | None) -> None:
        if path != self._path:
            self._path, self._by_box, self._clicks, self.waiting = path, {}, deque(), None
            self._ask()

    def of(self, row: int) -> TracedOutline | None:
        listing = self._project.snapshot.listing
        box = listing.box(row)
        return self._by_box.get(pixel_box(box, listing.size(listing.file_row(row)))) if box else None

    def click(self, click: Click) -> None:
        self._clicks.append(click)
        if len(self._clicks) == 1:
            self._answer_next()

    def accept(self, box: Box) -> None:
        """Go on to the next click, if the project now has the waiting outline at this box."""
        if self.waiting and self.waiting.outline.box == box:
            self._by_box[self.waiting.outline.bounds] = self.waiting
            self._finish_click()

    def discard(self) -> None:
        """Drop the waiting outline, and the clicks that came after it."""
        self.waiting, self._clicks = None, deque()

    def draw(self, painter: QPainter, image: QRectF, rows: range) -> None:
        """Draw a person's outlines solid and tinted, and the model's dotted."""
        snapshot = self._project.snapshot
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setTransform(QTransform(image.width(), 0, 0, image.height(), image.x(), image.y()), True)
        for row in rows:
            traced, label = self.of(row), int(snapshot.predictions.label[row])
            if traced:
                colour = "#e0e0e0" if label == NO_CLASS else snapshot.classes[label].colour
                _draw_traced(painter, traced, QColor(colour))
        if self.waiting:
            _draw_traced(painter, self.waiting, colours().accent)
        painter.restore()

    def _ask(self) -> None:
        if self._path and self._project.snapshot.outline_version:
            self._asking.send(queries.outlines_in(self._path))
        elif self._by_box:
            self._by_box = {}
            self.changed.emit()

    def _show(self, outlines: dict[Box, ShownOutline]) -> None:
        snapshot = self._project.snapshot
        file = snapshot.listing.files.row(self._path or "")
        if self._asking.overtaken or file is None or not snapshot.outline_version:
            return
        self._by_box = {pixel_box(box, shown.outline.size): _traced(shown) for box, shown in outlines.items()}
        self.changed.emit()
        if snapshot.is_outlining and file + 1 < len(snapshot.listing.files):
            self._preparing.send(queries.outlines_in(snapshot.listing.files.paths[file + 1]))

    def _answer_next(self) -> None:
        project, row = self._project, self._project.selection.current
        if not (self._clicks and self._path):
            return
        (point, corrects, adds), outline, corrected = self._clicks[0], None, None
        if corrects:
            traced = None if row is None else self.of(row)
            if row is None or traced is None:
                project.say("Select an object that has an outline, then click to correct it.")
                self._finish_click()
                return
            outline, corrected = traced.outline, project.snapshot.listing.paths[row]
        project.send(
            queries.click_outline(self._path, point, outline, adds),
            partial(self._take, self._clicks, corrected, outline),
            failed=partial(self._fail, self._clicks),
        )

    def _take(
        self, clicks: deque[Click], corrected: str | None, before: Outline | None, shown: ShownOutline | None
    ) -> None:
        if clicks is not self._clicks:  # the person has gone to another image
            return
        if shown is None or shown.outline == before:
            advice = "That would leave the outline as it is, or nothing of it."
            self._project.say(advice if corrected else "No object was found there. Drag a box around it.")
            self._finish_click()
            return
        self.waiting = _traced(shown)
        self.changed.emit()
        self.outlined.emit(corrected or self._object_at(shown.outline.box), shown.outline)

    def _fail(self, clicks: deque[Click], error: FewshotError) -> None:
        self._project.show_failure(error)
        if clicks is self._clicks:
            self._finish_click()

    def _finish_click(self) -> None:
        self.waiting = None
        self._clicks.popleft()
        self.changed.emit()
        if self._clicks:
            QTimer.singleShot(0, self, self._answer_next)  # once the new object has been selected

    def _object_at(self, box: Box) -> str | None:
        listing = self._project.snapshot.listing
        file = listing.files.row(self._path or "")
        rows = range(0) if file is None else listing.rows_of(file)
        overlap = overlaps(box_array([box]), listing.boxes[rows.start : rows.stop])[0]
        return listing.paths[rows[int(overlap.argmax())]] if np.any(overlap >= _SAME_OBJECT) else None


def toggle_outlines(project: ProjectState) -> None:
    """Stop outlining, or start. If the model must be downloaded, ask first."""

    def start() -> None:
        project.say("Loading the model that outlines objects…")
        project.send(
            queries.start_outlining(),
            lambda _: project.say("Objects are being outlined and measured."),
            report=lambda progress: project.say(describe_progress(progress)),
        )

    def ask(megabytes: int) -> None:
        consequence = (
            f"Outlines need SAM 2.1, a model by Meta AI under the Apache-2.0 licence. It is downloaded once "
            f"from huggingface.co: {megabytes} MB. Your images stay on this computer."
        )
        if megabytes:
            ask_to(project.window, "Download the model?", consequence, "Download", start)
        else:
            start()

    if project.snapshot.is_outlining:
        project.send(edits.stop_outlining())
    else:
        project.send(queries.outliner_megabytes(), ask)


def ask_border_rule(project: ProjectState) -> None:
    rules = DropDown(BORDER_RULES, project.snapshot.border)
    advice = (
        "An object that the border cuts is also partly in the next field. Counting two sides of four gives "
        "a fair number for the area. Counting none suits sizes, but misses more large objects than small."
    )
    dialog = Dialog(project.window, "Objects at the Border", TextLabel(advice, wrap=True), rules)
    dialog.ask("OK", lambda: project.send(edits.set_border_rule(rules.value)))


def _traced(shown: ShownOutline) -> TracedOutline:
    path = QPainterPath()
    for ring in shown.rings:
        path.addPolygon(QPolygonF([QPointF(x, y) for x, y in ring.tolist()]))
        path.closeSubpath()
    return TracedOutline(shown.outline, path, shown.is_guess)


def _draw_traced(painter: QPainter, traced: TracedOutline, colour: QColor) -> None:
    if not traced.is_guess:
        painter.fillPath(traced.path, QColor(colour.red(), colour.green(), colour.blue(), 60))
    style = Qt.PenStyle.DotLine if traced.is_guess else Qt.PenStyle.SolidLine
    for pen in (QPen(QColor(0, 0, 0, 170), 3), QPen(colour, 2, style)):
        pen.setCosmetic(True)
        painter.strokePath(traced.path, pen)
