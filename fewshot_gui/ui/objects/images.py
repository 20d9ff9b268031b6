"""The page of whole images, in which a person boxes objects and corrects those that were found."""

import time
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QApplication, QVBoxLayout, QWidget

from fewshot_gui.engine.calls import Call
from fewshot_gui.engine.remote import edits, queries
from fewshot_gui.errors import FewshotError
from fewshot_gui.items import Box, ImageStatus, counted, is_by_person
from fewshot_gui.items.outline import Outline
from fewshot_gui.items.predictions import NO_CLASS
from fewshot_gui.items.snapshot import Snapshot
from fewshot_gui.ui.dialogs.class_picker import ClassPicker, class_icon
from fewshot_gui.ui.objects.editor import BoxEditor
from fewshot_gui.ui.objects.outlining import toggle_outlines
from fewshot_gui.ui.panels.page import Page
from fewshot_gui.ui.panels.viewer import Viewer
from fewshot_gui.ui.state import screen
from fewshot_gui.ui.state.project import ImageRound, ProjectState
from fewshot_gui.ui.widgets import DropDown, ElidedLabel, TextLabel, button, fill, in_column, in_row

_FIRST_HINT = "Drag a box around each object in this image. The wheel zooms."
_HINT = "Drag draws  ·  click selects  ·  a key or a name labels  ·  Delete removes  ·  right-drag pans"
_OUTLINE_HINT = (
    "A click on a missed object adds it  ·  Shift+click adds to the selected outline  ·  right-click cuts"
)


class ImagesPage(Page):
    """Shows one image at a time. A new box gets the class last chosen by key, by name or in the list."""

    def __init__(self, project: ProjectState) -> None:
        self.editor, body = BoxEditor(project), QWidget()
        body.setFocusProxy(self.editor)
        super().__init__(project, body)
        self.path: str | None = None
        self._drawn_class: str | None = None
        self._round: ImageRound | None = None
        self._loaded: object = None
        self._seen: dict[str, list[str]] = {}
        self._seen_since = 0.0
        self.summary, self._hint = ElidedLabel(), ElidedLabel("muted")
        self.new_boxes = DropDown(letters=10)
        self.new_boxes.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.new_boxes.setAccessibleName("Class of new boxes")
        self.new_boxes.setToolTip("A class's key chooses it too")
        self.new_boxes.activated.connect(lambda: self._draw_as(self.new_boxes.value))
        self._back, self._next = (
            button(text, partial(self.turn, by), "quiet") for text, by in (("Back", -1), ("Next", 1))
        )
        self.outlines = button("Outlines", self._toggle_outlines, "section")
        self.outlines.setCheckable(True)
        self.outlines.setToolTip("Outline and measure every object, and add missed ones with a click")
        self.done = button("Done", self.toggle_done, "primary")
        self.done.setToolTip("Confirm these boxes, call the rest of the image background, and go on (Ctrl+D)")
        fill(
            self.header,
            TextLabel("New boxes", "muted"),
            6,
            self.new_boxes,
            self.outlines,
            self._back,
            self._next,
            self.done,
        )
        footer = in_column(in_row((self.summary, 1)), self._hint, margins=(16, 6, 14, 8))
        fill(QVBoxLayout(body), (self.editor, 1), footer, margins=(0, 4, 0, 0), spacing=2)
        self.editor.drawn.connect(self.add_box)
        self.editor.moved.connect(self._move_box)
        self.editor.outlines.outlined.connect(self._set_outline)
        self.editor.turned.connect(self.turn)
        self.editor.name_typed.connect(self._draw_as)
        self.editor.key_pressed.connect(self._draw_by_key)
        project.image_wanted.connect(self._bring_up)
        project.round_wanted.connect(self._begin_round)
        project.step_wanted.connect(self._step)
        project.settings.changed.connect(self.refresh)
        self._name_tab()

    def wants_inspector(self) -> bool:
        return False  # opening it would move the image under the pointer

    def is_outdated_by(self, fields: frozenset[str]) -> bool:
        self._name_tab()
        if "classes" in fields and self.project.snapshot.class_index(self._drawn_class) is None:
            self._drawn_class = self.project.follow_class(self._drawn_class)
        return bool(fields & {"listing", "predictions", "classes", "image_status", "framing", "is_outlining"})

    def ask(self) -> None:
        snapshot, objects = self.project.snapshot, self.project.snapshot.listing
        file = None
        if len(objects.files):
            first_open = int(np.argmax(snapshot.image_status != ImageStatus.DONE))
            file = (
                min(objects.files.paths.place(self.path), len(objects.files) - 1) if self.path else first_open
            )
        self.editor.file, self.path = file, None if file is None else snapshot.listing.files.paths[file]
        enhanced = self.project.settings.now.enhanced
        loaded = self.path, snapshot.framing, enhanced, objects.files.version
        if loaded != self._loaded:
            self._loaded = loaded
            self.editor.show_file(snapshot.folder / self.path if self.path else None)
            self.project.send(queries.show_image(self.path))
        self.editor.outlines.show_image(self.path)
        self.project.set_visible(np.array(self.editor.rows, np.int64))
        self._note_seen()
        self._describe()

    def showEvent(self, event: QShowEvent) -> None:
        row = self.project.selection.current
        if row is not None and not event.spontaneous():
            self.path = self.project.snapshot.listing.file(row)
        self._stale = True
        super().showEvent(event)

    def hideEvent(self, event: QHideEvent) -> None:
        self._loaded = None
        self.editor.show_file(None)
        self.editor.outlines.show_image(None)
        self.project.send(queries.show_image(None))

    def show_image(self, path: str) -> None:
        self.path, self.editor.waiting = path, None
        self.project.selection.clear()
        self.refresh()

    def turn(self, by: int) -> None:
        files, file = self.project.snapshot.listing.files, self.editor.file
        if file is not None and 0 <= file + by < len(files):
            self.show_image(files.paths[file + by])

    def add_box(self, box: Box, outline: Outline | None = None) -> None:
        """Add an object to this image, and ask for its class if none has been chosen."""

        def add(name: str) -> None:
            if outline:
                self._send_box(edits.set_outline(path, outline, name), box, f"Outlined {name}", drawn_as=name)
            else:
                self._send_box(edits.label(path, name, box=box), box, f"Boxed {name}", drawn_as=name)

        path = self.path or ""
        if path and self._drawn_class:
            add(self._drawn_class)
        elif path:
            picker = ClassPicker(self.project, "This box shows", add)
            picker.rejected.connect(self._stop_waiting)
            picker.open()

    def toggle_done(self) -> None:
        """Mark this image as done and go on to the next that is not, or else open it again."""
        project, snapshot, file = self.project, self.project.snapshot, self.editor.file
        if file is None or not self.path:
            return
        if snapshot.image_status[file] == ImageStatus.DONE:
            project.edit(edits.mark_done(self.path, False), f"{self.path} is no longer done")
        elif time.monotonic() < self._seen_since + screen.REACTION_SECONDS:
            project.say("The boxes had just changed. Look, then press Done again.")
        elif self.editor.large:
            shown = project.shown(np.array(self.editor.rows, np.int64))
            project.send(edits.mark_done(self.path, shown=shown), partial(self._go_on, self.path))

    def _note_seen(self) -> None:
        """Note the classes of the unconfirmed objects, and when the model last changed or added one."""
        snapshot, paths = self.project.snapshot, self.project.snapshot.listing.paths
        rows = (row for row in self.editor.rows if not is_by_person(snapshot.predictions.status[row]))
        before, self._seen = self._seen, {paths[row]: _likeliest(snapshot, row) for row in rows}
        if any(before.get(path) != names for path, names in self._seen.items()):
            self._seen_since = time.monotonic()

    def _go_on(self, path: str, reply: None) -> None:
        status, file = self.project.snapshot.image_status, self.editor.file
        if path != self.path:
            return
        if self._round and path in self._round.paths:
            self._follow_round(self._round)
            self.project.say(f"{path} is done")
        elif file is not None:
            left = np.flatnonzero(status != ImageStatus.DONE)
            if len(left):
                self.turn(int(left[left.searchsorted(file) % len(left)]) - file)
            self.project.say(f"{path} is done" + ("" if len(left) else ", and so is every other image"))

    def _begin_round(self, images: ImageRound) -> None:
        self._round = images
        self.wanted.emit()
        self._follow_round(images)

    def _follow_round(self, images: ImageRound) -> None:
        """Show the first image of a round that is not done, or else end the round."""
        status, files = self.project.snapshot.image_status, self.project.snapshot.listing.files
        for path in images.paths:
            file = files.row(path)
            if file is not None and status[file] != ImageStatus.DONE:
                self.show_image(path)
                return
        self._round = None
        self.project.place_wanted.emit(images.next_place)

    def _move_box(self, path: str, box: Box) -> None:
        self._send_box(edits.move_object(path, box), box, "Moved the box")

    def _toggle_outlines(self) -> None:
        self._describe()  # the button is down once outlining has started
        toggle_outlines(self.project)

    def _set_outline(self, path: str | None, outline: Outline) -> None:
        if path:
            self._send_box(edits.set_outline(path, outline), outline.box, "Corrected the outline")
        else:
            self.add_box(outline.box, outline)

    def _send_box(self, request: Call[Any], box: Box, said: str, drawn_as: str | None = None) -> None:
        """Send an edit that makes a box, and then select that box."""
        project, path = self.project, self.path

        def select(reply: object) -> None:
            listing, rows = project.snapshot.listing, self.editor.rows
            project.say(said)
            self.editor.outlines.accept(box)
            if self.editor.waiting == box:
                self.editor.waiting = None
                self.editor.update()
            if rows and path == self.path and self.isVisible():
                gaps = abs(listing.boxes[rows.start : rows.stop] - box).sum(1)
                project.selection.select([rows[int(gaps.argmin())]])
                if drawn_as:
                    self._draw_as(drawn_as)

        def fail(error: FewshotError) -> None:
            self._stop_waiting()
            project.show_failure(error)

        project.send(request, select, failed=fail)

    def _stop_waiting(self) -> None:
        self.editor.waiting = None
        self.editor.outlines.discard()
        self.editor.update()

    def _draw_as(self, name: str | None) -> None:
        self._drawn_class = name
        self._describe()

    def _draw_by_key(self, key: str) -> None:
        name = self.project.snapshot.keyed[key]
        if not self.project.snapshot.tag_named(name):
            self._draw_as(name)

    def _bring_up(self, path: str) -> None:
        self.show_image(path)
        self.wanted.emit()

    def _step(self, by: int) -> None:
        if self.isVisible() and isinstance(QApplication.focusWidget(), Viewer):
            self.editor.step(by)

    def _name_tab(self) -> None:
        self.setWindowTitle(f"Images  {len(self.project.snapshot.listing.files):,}")

    def _describe(self) -> None:
        snapshot, file, files = self.project.snapshot, self.editor.file, self.project.snapshot.listing.files
        status = None if file is None else snapshot.image_status[file]
        place = (
            "This folder holds no images."
            if file is None
            else f"{file + 1:,} of {len(files):,}  ·  {self.path}"
        )
        if self._round and self.path in self._round.paths:
            title, paths, _ = self._round
            place = f"{title}: {paths.index(self.path) + 1:,} of {len(paths):,}  ·  {self.path}"
        self.advice.setText(place)
        self._back.setEnabled(bool(file))
        self._next.setEnabled(file is not None and file + 1 < len(files))
        self.done.setEnabled(file is not None)
        self.done.setText("Reopen" if status == ImageStatus.DONE else "Done")
        self.summary.setText(_describe_objects(snapshot, self.editor.rows, status))
        self.outlines.setChecked(snapshot.is_outlining)
        hint = _HINT if snapshot.is_taught else _FIRST_HINT
        self._hint.setText(_OUTLINE_HINT if snapshot.is_outlining else hint)
        if not self.new_boxes.view().isVisible():
            self.new_boxes.offer_names("Ask me", (entry.name for entry in snapshot.classes))
            self.new_boxes.show_value(self._drawn_class)
            for index in range(len(snapshot.classes)):
                self.new_boxes.setItemIcon(index + 1, class_icon(self, snapshot, index))


def _likeliest(snapshot: Snapshot, row: int) -> list[str]:
    return [snapshot.classes[index].name for index in snapshot.predictions.likeliest_of(row)]


def _describe_objects(snapshot: Snapshot, rows: range, status: int | None) -> str:
    """Return an image's counts, such as "14 objects: 12 red, 2 white", and how far they are final."""
    own = np.array([row for row in rows if snapshot.listing.box(row)], np.int64)
    counts = np.bincount(snapshot.predictions.labels(own).classes).tolist()
    parts = [
        f"{number:,} {entry.name}" for entry, number in zip(snapshot.classes, counts, strict=False) if number
    ]
    unknown = np.count_nonzero(snapshot.predictions.label[own] == NO_CLASS)
    if unknown:
        parts.append(f"{unknown:,} without a class")
    text = f"{counted(len(own), 'object')}: {', '.join(parts)}" if parts else "No objects"
    if status == ImageStatus.NOT_SEARCHED and snapshot.is_taught:
        return f"{text}  ·  not searched yet"
    if status == ImageStatus.OUTDATED:
        return f"{text}  ·  searching again"
    return f"{text}  ·  done" if status == ImageStatus.DONE else text
