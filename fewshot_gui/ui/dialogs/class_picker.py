"""Type-ahead: choosing a class or a tag, or naming a new one, with a few letters and Enter."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QRect, QSize, Qt, Signal
from PySide6.QtGui import QIcon, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QApplication, QLineEdit, QListWidget, QStyle, QStyleOptionViewItem, QWidget

from fewshot_gui.items import Example
from fewshot_gui.items.classes import word_starts
from fewshot_gui.items.predictions import NO_CLASS
from fewshot_gui.items.snapshot import Snapshot
from fewshot_gui.ui.dialogs.common import Dialog, QuestionDialog
from fewshot_gui.ui.painting import (
    RIGHT,
    blank_pixmap,
    draw_badge,
    draw_box,
    draw_name,
    draw_swatch,
    draw_text,
    draw_thumbnail,
)
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.theme import colours
from fewshot_gui.ui.widgets import RowPainter, TextLabel, fill

_THUMBNAIL, _GAP, _EXAMPLES = 36, 4, 3
_ROWS = 8  # in sight


def class_icon(widget: QWidget, snapshot: Snapshot, index: int) -> QIcon:
    """Return a class's badge as an icon, for lists and menus."""
    pixmap = blank_pixmap(widget, 16, Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        draw_badge(painter, QRect(0, 0, 16, 16), snapshot, index)
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)  # or Qt tints it, and the class changes colour
    return icon


class PickerEntry(NamedTuple):
    name: str
    colour: str | None = None  # None for a new name
    examples: Sequence[Example] = ()
    group: str = ""


class Picker(QuestionDialog):
    """Lists the choices that hold each typed word, in any order: "cal eg" finds "copepod_calanoid_eggs".

    Better matches come first, and equal ones in the given order. `new` is the noun, if a new name will do.
    Text that could be a name of its own, such as "cat" beside "caterpillar", is listed first as a new
    name. Tab then takes the best match.
    """

    chosen = Signal(str)

    def __init__(
        self,
        project: ProjectState,
        title: str,
        then: Callable[[str], None],
        choices: Sequence[PickerEntry],
        *,
        new: str | None,
        typed: str = "",
    ) -> None:
        front = QApplication.activeModalWidget()  # a file dialog there is about to close
        parent = front if isinstance(front, Dialog) else project.window
        longest = max((parent.fontMetrics().horizontalAdvance(choice.name) for choice in choices), default=0)
        super().__init__(parent, f"Choose a {new or 'class'}", width=min(max(380, longest + 230), 560))
        self._project, self._then, self._choices, self._new = project, then, choices, new
        self.shown: list[PickerEntry] = []
        hint = "Type a name, or parts of it" if choices else "Type a name, and press Enter"
        self.field = QLineEdit(typed, placeholderText=hint)
        self.matches = QListWidget()
        self.matches.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.matches.setUniformItemSizes(True)
        height = max(_THUMBNAIL, self.fontMetrics().height()) + _GAP
        self.matches.setItemDelegate(RowPainter(self, lambda: QSize(1, height), self._paint_choice))
        self.matches.setFixedHeight(min(len(choices) + 1, _ROWS) * height + 4)
        fill(self.column, TextLabel(title, "strong", wrap=True), self.field, self.matches)
        self.field.textChanged.connect(self._list_matches)
        self.field.returnPressed.connect(self._choose)
        self.matches.itemClicked.connect(self._choose)
        project.thumbnails.cropped_arrived.connect(self.matches.viewport().update)
        self._list_matches()
        if typed:
            # A dialog gets no keys until the window manager activates it, and the name would lose letters.
            self.setWindowFlags(Qt.WindowType.Popup)
            self.field.setFocus()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.windowType() == Qt.WindowType.Popup:
            with QPainter(self) as painter:
                draw_box(painter, self.rect(), 0, None, colours().accent, 2)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown):
            self.matches.keyPressEvent(event)
        else:
            super().keyPressEvent(event)

    def focusNextPrevChild(self, next: bool) -> bool:
        """Take the best match when Tab is pressed."""
        row = self._best_match()
        if next and row is not None:
            self.matches.setCurrentRow(row)
            self._choose()
        return True

    def _best_match(self) -> int | None:
        return next((row for row, choice in enumerate(self.shown) if choice.colour), None)

    def _list_matches(self) -> None:
        typed = self.field.text().strip()
        matching = (choice for choice in self._choices if _rank(choice, typed))
        self.shown = sorted(matching, key=lambda choice: _rank(choice, typed))
        texts = [choice.name for choice in self.shown]
        if typed and typed not in texts and self._new:
            place = 0 if _is_shorter_name(typed, texts) else len(texts)
            self.shown.insert(place, PickerEntry(typed))
            texts.insert(place, f"New {self._new} “{typed}”")
        self.matches.clear()
        self.matches.addItems(texts)
        self.matches.setCurrentRow(0)

    def _paint_choice(self, painter: QPainter, option: QStyleOptionViewItem, row: int) -> None:
        choice, area, theme, side = self.shown[row], option.rect, colours(), self.fontMetrics().height() + 2
        if option.state & QStyle.StateFlag.State_Selected:
            draw_box(painter, area, 5, theme.tint)
        painter.setFont(self.font())
        if choice.colour:
            badge = QRect(area.left() + 6, area.center().y() - side // 2, side, side)
            draw_swatch(painter, badge, choice.colour, self._project.snapshot.keys.get(choice.name))
        right = area.right()
        for example in choice.examples[: -_EXAMPLES - 1 : -1]:
            right -= _THUMBNAIL + _GAP
            square = QRect(right + 2, area.top() + _GAP // 2, _THUMBNAIL, _THUMBNAIL)
            draw_thumbnail(painter, square, self._project, example, cropped=True)
        text = area.adjusted(side + 14, 0, right - area.right() - _GAP, 0)
        if row in (self.matches.currentRow(), self._best_match()):
            key = "Enter" if row == self.matches.currentRow() else "Tab"
            draw_text(painter, text.adjusted(0, 0, -_GAP, 0), key, theme.muted, RIGHT)
            text.adjust(0, 0, -painter.fontMetrics().horizontalAdvance(key) - 3 * _GAP, 0)
        draw_name(painter, text, self.matches.item(row).text(), theme.text)

    def _choose(self) -> None:
        if self.shown:
            name = self.shown[self.matches.currentRow()].name
            self.accept()
            self._then(name)
            self.chosen.emit(name)


class ClassPicker(Picker):
    """Asks for any class, old or new, or for one `among` some.

    `likely_first` orders them by what the model makes of the selected images, which an audit must not show.
    """

    def __init__(
        self,
        project: ProjectState,
        title: str,
        then: Callable[[str], None],
        *,
        typed: str = "",
        among: Collection[str] | None = None,
        likely_first: bool = False,
    ) -> None:
        classes = project.snapshot.classes
        ordered = [classes[index] for index in _by_likelihood(project)] if likely_first else classes
        choices = [
            PickerEntry(entry.name, entry.colour, entry.examples, entry.parent or "")
            for entry in ordered
            if among is None or entry.name in among
        ]
        super().__init__(project, title, then, choices, new="class" if among is None else None, typed=typed)


class TagPicker(Picker):
    """Asks for any tag, old or new, or for one `among` some."""

    def __init__(
        self,
        project: ProjectState,
        title: str,
        then: Callable[[str], None],
        among: Collection[str] | None = None,
    ) -> None:
        tags = (tag for tag in project.snapshot.tags if among is None or tag.name in among)
        choices = [PickerEntry(tag.name, tag.colour) for tag in tags]
        super().__init__(project, title, then, choices, new="tag" if among is None else None)


def _by_likelihood(project: ProjectState) -> list[int]:
    """Return the classes by how many selected images are nearest to each, then as the current one ranks them.

    It uses only what the window knows already, so the list never moves while a name is typed.
    """
    classes, nearest = project.snapshot.classes, project.snapshot.predictions.nearest[project.selection.mask]
    votes = np.bincount(nearest[nearest != NO_CLASS], minlength=len(classes)).tolist()
    ranks = {name: at for at, name in enumerate(project.details.likeliest if project.details else ())}
    return sorted(range(len(classes)), key=lambda at: (-votes[at], ranks.get(classes[at].name, len(ranks))))


def _is_shorter_name(typed: str, names: Sequence[str]) -> bool:
    """Return whether text is no name yet, but the beginning of one, or whole words of one."""
    wanted, folded = typed.casefold(), [name.casefold() for name in names]
    as_words = re.compile(rf"(?<![^\W_]){re.escape(wanted)}(?![^\W_])")
    return wanted not in folded and any(name.startswith(wanted) or as_words.search(name) for name in folded)


def _rank(choice: PickerEntry, typed: str) -> int:
    """Return how well a choice matches, from 1 for exactly, or 0 if it does not."""
    name, wanted = choice.name.casefold(), typed.casefold()
    words, rests = wanted.split(), [name[start:] for start in word_starts(name)]
    tests = (
        choice.name == typed,
        name == wanted,
        name.startswith(wanted) or all(any(rest.startswith(word) for rest in rests) for word in words),
        all(word in name or word in choice.group.casefold() for word in words),
    )
    return tests.index(True) + 1 if any(tests) else 0
