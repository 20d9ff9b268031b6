"""The question about one image or visit: it is shown large, beside classes that a key or click chooses."""

from functools import partial

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QImage, QKeyEvent
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QStackedWidget, QWidget

from fewshot_gui.items import Mark
from fewshot_gui.items.questions import CHOICES, Question
from fewshot_gui.ui.dialogs.class_key import key_of
from fewshot_gui.ui.dialogs.class_picker import ClassPicker
from fewshot_gui.ui.large_image import PathView
from fewshot_gui.ui.panels.grid import starts_a_name
from fewshot_gui.ui.review.class_card import ClassCard
from fewshot_gui.ui.review.visit_frames import VisitFrames
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import STRETCH, button, fill, in_column, in_row

_KEYS_BY_PLACE = "1234567890-="  # the keyboard's top row
_COLUMNS = 3
_ENTER = Qt.Key.Key_Return, Qt.Key.Key_Enter
_STEPS: dict[int, int] = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}
_DELETE = Qt.Key.Key_Delete, Qt.Key.Key_Backspace


class _ImageSlot(PathView):
    """A large image that knows its path, and whether it has loaded."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project)
        self.path: str | None = None

    def load(self, path: str | None) -> None:
        if path is None:
            self.show_text("This file has gone or changed, so it can only be skipped.")
        elif path != self.path:
            self.show_content("")
            self.show_path(path)
        self.path = path


class OneImage(QWidget):
    """Asks for an image's class. With several labels it asks for all of them, or in an audit about one."""

    answered = Signal(object)  # True or False, by the name of a class
    deleted = Signal()  # the box holds no object
    described = Signal()  # `title` has changed

    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        self.title = ""
        self._asks_about: str | None = None
        self._is_visit = False
        self._ticked: set[str] = set()
        self._names: list[str] = []
        self._keys: dict[str, str] = {}  # those that count by place, to the name of a class
        self._front, self._back = _ImageSlot(project), _ImageSlot(project)  # the next image loads at the back
        self._images = QStackedWidget()
        for slot in (self._front, self._back):
            self._images.addWidget(slot)
            slot.shown.connect(partial(self._on_loaded, slot))
        self.frames = VisitFrames(project)
        self.frames.chosen.connect(self._show_frame)
        self.cards = [ClassCard(project) for _ in range(CHOICES)]
        grid = QGridLayout()
        grid.setSpacing(8)
        for place, card in enumerate(self.cards):
            grid.addWidget(card, *divmod(place, _COLUMNS))
            card.clicked.connect(partial(self._choose_card, card))
        self.other = button("Another class: type its name", self._type_name)
        self._delete = button("Not an object (Delete)", self._delete_box)
        self._yes = button("Yes (Y)", partial(self._answer_yes_or_no, True))
        self._no = button("No (N)", partial(self._answer_yes_or_no, False))
        self._next = button("No to the others, and next (Enter)", self._answer_all, "primary")
        buttons = in_row(self.other, self._delete, self._yes, self._no, STRETCH, self._next)
        choices = in_column((grid, 100), buttons, STRETCH, spacing=10)
        pictures = in_column((self._images, 1), self.frames, spacing=8)
        fill(QHBoxLayout(self), (pictures, 2), (choices, 3), margins=(16, 6, 16, 6), spacing=16)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    @property
    def path(self) -> str | None:
        return self._front.path

    @property
    def has_loaded(self) -> bool:
        return isinstance(self._front.content, QImage)

    def show_question(self, question: Question, *, is_random: bool) -> None:
        snapshot, path = self._project.snapshot, self._path_of(question)
        if path != self._front.path:
            self._front, self._back = self._back, self._front
        self._front.load(path)
        self._images.setCurrentWidget(self._front)
        self._is_visit = question.is_visit
        frames = question.rows if question.is_visit else question.rows[:0]
        self.frames.show_frames(frames, self._row_of(question) or 0)
        self._asks_about = question.likeliest[0] if is_random and question.likeliest else None
        self._names = [self._asks_about] if self._asks_about else self._offered(question)
        by_place = not is_random and any(class_.name not in snapshot.keys for class_ in snapshot.classes)
        self._keys = dict(zip(_KEYS_BY_PLACE, self._names, strict=False)) if by_place else {}
        self._ticked = set()
        if snapshot.multi_label and path and not self._asks_about:
            marks = snapshot.predictions.marks(int(question.rows[0])).tolist()
            weakest = Mark.CONFIRMED if is_random else Mark.PREDICTED
            self._ticked = {
                snapshot.classes[index].name for index, mark in enumerate(marks) if mark <= weakest
            }
        self.other.setVisible(not self._asks_about)
        self._delete.setVisible(snapshot.kind.is_searched and not is_random)
        self._yes.setVisible(bool(self._asks_about))
        self._no.setVisible(bool(self._asks_about))
        self._next.setVisible(snapshot.multi_label and not self._asks_about)
        self._show_cards()

    def load(self, question: Question) -> None:
        """Start to load the image and the examples of the next question."""
        self._back.load(self._path_of(question))
        for name in question.likeliest:
            self.cards[0].load(name)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride and _is_plain(event):
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        snapshot, key = self._project.snapshot, key_of(event) or event.text()
        if self._is_visit and event.key() in _STEPS:
            self.frames.step(_STEPS[event.key()])
        elif event.isAutoRepeat() or not _is_plain(event):
            event.ignore()
        elif self._asks_about:
            if key in ("y", "n"):
                self._answer_yes_or_no(key == "y")
        elif key in self._keys:
            self._choose(self._keys[key])
        elif key in snapshot.keyed and not snapshot.tag_named(snapshot.keyed[key]):
            self._choose(snapshot.keyed[key])
        elif starts_a_name(event):
            self._type_name(event.text())
        elif event.key() in _ENTER and snapshot.multi_label:
            self._answer_all()
        elif event.key() in _DELETE and self._delete.isVisible():
            self._delete_box()

    def _row_of(self, question: Question) -> int | None:
        """Return the row to show large, or None if its file has gone."""
        if not len(question.rows):
            return None
        return self._project.sequences.cover(question.rows) if question.is_visit else int(question.rows[0])

    def _path_of(self, question: Question) -> str | None:
        row = self._row_of(question)
        return None if row is None else self._project.snapshot.listing.paths[row]

    def _show_frame(self, row: int) -> None:
        self._front.load(self._project.snapshot.listing.paths[row])

    def _offered(self, question: Question) -> list[str]:
        """Return the likeliest classes, then those with keys, then the largest."""
        snapshot = self._project.snapshot
        sizes = {class_.name: len(class_.examples) for class_ in snapshot.classes}
        likeliest = [name for name in question.likeliest if name in sizes]
        keyed = [name for name in sizes if name in snapshot.keys]
        largest = sorted(sizes, key=sizes.__getitem__, reverse=True)
        return list(dict.fromkeys([*likeliest, *keyed, *largest]))[:CHOICES]

    def _show_cards(self) -> None:
        keys = {name: key for key, name in self._keys.items()}
        for place, card in enumerate(self.cards):
            name = self._names[place] if place < len(self._names) else None
            card.show_class(name, keys.get(name or ""), is_ticked=name in self._ticked)
        if self._asks_about:
            self.title = f"Does this show {self._asks_about}?"
        elif self._project.snapshot.multi_label:
            self.title = f"Which classes does this show? Chosen: {', '.join(sorted(self._ticked)) or 'none'}"
        elif self._is_visit:
            self.title = "What does this visit show, in any frame? Left and Right go through the frames."
        elif self._names:
            self.title = "Which class is this? Press its key, click it, or type its name."
        else:
            self.title = "What is this? Type a name for its class."
        self.described.emit()

    def _is_seen(self) -> bool:
        """Return whether the image has been in sight for long enough that a key can be about it."""
        return self.has_loaded and self._project.check_steady()

    def _on_loaded(self, slot: _ImageSlot) -> None:
        if slot is self._front and self.isVisible():
            self._project.screen.images_changed()

    def _choose_card(self, card: ClassCard) -> None:
        if card.name and not self._asks_about:
            self._choose(card.name)

    def _choose(self, name: str) -> None:
        if not self._is_seen():
            return
        if self._project.snapshot.multi_label:
            self._ticked ^= {name}
            self._show_cards()
        else:
            self.answered.emit({name: True})

    def _type_name(self, typed: str = "") -> None:
        path = self.path

        def choose(name: str) -> None:
            if self.path == path:
                self._choose(name)

        if self._is_seen():
            ClassPicker(self._project, "This is", choose, typed=typed).open()

    def _answer_yes_or_no(self, is_yes: bool) -> None:
        if self._is_seen():
            self.answered.emit({self._asks_about: is_yes})

    def _answer_all(self) -> None:
        if self._is_seen():
            noes = {class_.name: False for class_ in self._project.snapshot.classes}
            self.answered.emit(noes | dict.fromkeys(sorted(self._ticked), True))

    def _delete_box(self) -> None:
        if self._is_seen():
            self.deleted.emit()


def _is_plain(event: QKeyEvent) -> bool:
    """Return whether a key types something, as opposed to running a command."""
    commands = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier
    return bool(event.text()) and not event.modifiers() & commands
