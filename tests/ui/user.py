"""Works the window with synthetic events, as a person would with real ones."""

from PySide6.QtCore import QEvent, QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QAction, QDragEnterEvent, QDropEvent, QKeyEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QLabel, QLineEdit, QPushButton

from fewshot_gui.items import Status
from fewshot_gui.items.predictions import NO_CLASS
from fewshot_gui.ui.review.check import Check
from fewshot_gui.ui.review.needs import StatedAccuracy

PATIENCE_MS = 240_000  # only ends a hang; a busy machine may take minutes to load torch and the trunk
NO_KEYS = Qt.KeyboardModifier.NoModifier


def files(*paths):
    """What a file manager drags."""
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    return data


class User:
    def __init__(self, window, qtbot):
        self.window, self._qtbot = window, qtbot

    @property
    def project(self):
        return self.window.app.project

    @property
    def panels(self):
        return self.window.panels

    @property
    def grid(self):
        return self.panels.browser.grid

    @property
    def check(self):
        return self.panels.view(Check)

    @property
    def classes(self):
        return [each.name for each in self.project.snapshot.classes]

    @property
    def shown(self):
        """The grid's paths, in order."""
        return [self.project.snapshot.listing.paths[row] for row in self.grid.rows]

    @property
    def selected(self):
        return [self.project.snapshot.listing.paths[row] for row in self.project.selection.rows]

    @property
    def said(self):
        return self.panels.status.message.text()

    @property
    def warning(self):
        return self.window.banner.label.text() if self.window.banner.isVisible() else None

    @property
    def dialog(self):
        """The one in front."""
        self.wait(QApplication.activeModalWidget)
        return QApplication.activeModalWidget()

    @property
    def adapting(self):
        return self.panels and self.panels.adapting.job

    def row(self, path):
        return list(self.project.snapshot.listing.paths).index(path)

    def verdict(self, path):
        """(status, class), as the tile shows them."""
        predictions, row = self.project.snapshot.predictions, self.row(path)
        label = predictions.label[row]
        return Status(predictions.status[row]).name.lower(), None if label == NO_CLASS else self.classes[
            label
        ]

    def examples(self, name):
        return [each.path for each in self.project.snapshot.classes[self.classes.index(name)].examples]

    def wait(self, condition):
        self._qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)

    def settle(self):
        """Until every request is answered and the folder is read."""

        def quiet():
            QApplication.processEvents()
            project = self.project
            if (waiting := self.window.app.engine.busy and not self.adapting) or project is None:
                return not waiting
            reading = project.snapshot.reading
            read = reading.progress is None or reading.paused or reading.problem
            return read and not project.background.busy and not project.thumbnails.busy

        self.wait(quiet)

    def open(self, target):
        self.window.app.open(target)
        self.settle()
        if self.panels:
            self.turn_to(self.panels.browser)

    def turn_to(self, page):
        self.panels.pages.setCurrentWidget(page)
        self.settle()

    def click(self, path, modifier=NO_KEYS):
        position = self.shown.index(path)
        self.grid.reveal(position)
        self.click_on(self.grid.viewport(), self.grid.tile_area(position).center(), modifier)
        self.grid.setFocus()

    def click_on(self, widget, point=None, modifier=NO_KEYS):
        QTest.mouseClick(widget, Qt.MouseButton.LeftButton, modifier, point or widget.rect().center())
        self.settle()

    def press(self, *keys):
        """Each like "Ctrl+Z", to whatever has the keyboard."""
        for each in keys:
            QTest.keySequence(self._focus(), QKeySequence(each))
            self.settle()

    def hurry(self, *keys):
        """Press keys before the window has had any news from the engine or its threads."""
        target = self._focus()
        for each in keys:
            combination = QKeySequence(each)[0]
            event = QKeyEvent(QEvent.Type.KeyPress, combination.key(), combination.keyboardModifiers())
            shortcuts = (
                one for one in self.window.findChildren(QAction) if QKeySequence(each) in one.shortcuts()
            )
            if action := next(shortcuts, None):
                action.trigger()
            else:
                QApplication.sendEvent(target, event)

    def start(self, need):
        self.turn_to(self.check)
        self.click_on(self.check.needs.rows[need].start)

    def start_audit(self, percent=50):
        self.check.needs.rows[StatedAccuracy].need.target.setValue(percent)
        self.start(StatedAccuracy)

    def name_truly(self, kinds):
        """Answer Check's question about one image: by a click if its class is offered, or else by typing."""
        view = self.check.one_image
        name = next(name for name, paths in kinds.items() if view.path in paths)
        card = next((card for card in view.cards if card.name == name), None)
        if card:
            self.click_on(card)
        else:
            self.type("x")
            self.answer(name)

    def click_button(self, text):
        """In the dialog in front."""
        self.click_on(next(each for each in self.dialog.findChildren(QPushButton) if each.text() == text))

    @property
    def question(self):
        """The text of the dialog in front."""
        return " ".join(each.text() for each in self.dialog.findChildren(QLabel))

    @property
    def answers(self):
        return {name: self.examples(name) for name in self.classes}

    def type(self, text):
        for character in text:
            QTest.keyClicks(self._focus(), character)

    def answer(self, text):
        """Fill in the dialog's field and press Enter."""
        self.dialog.findChild(QLineEdit).setText(text)
        self.press("Return")

    def choose_path(self, path):
        assert isinstance(self.dialog, QFileDialog)
        self.dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        self.dialog.accept()
        self.settle()

    def menu(self, title):
        action = self.window.findChild(QAction, title)
        assert action.isEnabled(), f"{title} is disabled"
        action.trigger()
        self.settle()

    def pick(self, choice, text):
        """From a drop-down."""
        assert choice.findText(text) >= 0
        choice.setCurrentIndex(choice.findText(text))
        choice.activated.emit(choice.currentIndex())
        self.settle()

    def drop(self, data, widget, point=None):
        """Returns the action that the source is told of, or None if the drop was refused."""
        point = point or widget.rect().center()
        offer = (Qt.DropAction.CopyAction | Qt.DropAction.MoveAction, data, Qt.MouseButton.LeftButton)
        shift = Qt.KeyboardModifier.ShiftModifier  # which proposes a move
        try:
            enter = QDragEnterEvent(QPointF(point), *offer, shift)
        except TypeError:  # Qt 6.8, which Wine needs, takes only whole pixels
            enter = QDragEnterEvent(point, *offer, shift)
        drop = QDropEvent(QPointF(point), *offer, shift)
        QApplication.sendEvent(widget, enter)
        if enter.isAccepted():
            QApplication.sendEvent(widget, drop)
        self.settle()
        return drop.dropAction() if enter.isAccepted() and drop.isAccepted() else None

    def drop_on_bin(self, data, name):
        return self.drop(data, self.panels.bins.list.viewport(), self.bin_point(name))

    def click_bin(self, name):
        self.click_on(self.panels.bins.list.viewport(), self.bin_point(name))

    def bin_point(self, name):
        bins = self.panels.bins.list
        area = bins.visualItemRect(bins.item(self.classes.index(name)))
        area.setHeight(bins.head_height)
        return area.center()

    def close_dialogs(self):
        for dialog in self.window.findChildren(QDialog):
            dialog.reject()

    def _focus(self):
        """No window manager is there to activate the window in front."""
        front = QApplication.activeModalWidget() or self.window
        if front is not QApplication.activePopupWidget():  # which has the keyboard without that
            front.activateWindow()
            self.wait(lambda: QApplication.activeWindow() is front)
        return front.focusWidget() or front
