"""Small stock widgets, styled by role in the style sheet, that show users' text as text."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from PySide6.QtCore import (
    QEvent,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    QPoint,
    QSize,
    Qt,
)
from PySide6.QtGui import QHelpEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QToolTip,
    QVBoxLayout,
    QWidget,
)

from fewshot_gui.progress import Progress
from fewshot_gui.ui.formatting import for_menu, for_tooltip, readable

Line = TypeVar("Line", bound=QBoxLayout)
Part = QWidget | QLayout | int
"""A widget, a layout, or a gap in pixels."""
Stretched = Part | tuple[Part, int]
"""A part, perhaps with its stretch factor."""
Margins = tuple[int, int, int, int]  # left, top, right, bottom
STRETCH = (0, 1)


def fill(
    layout: Line,
    *parts: Stretched,
    margins: Margins | None = None,
    spacing: int | None = None,
) -> Line:
    """Add parts to a row or a column, and return it."""
    for given in parts:
        part, stretch = given if isinstance(given, tuple) else (given, 0)
        if isinstance(part, QWidget):
            layout.addWidget(part, stretch)
        elif isinstance(part, QLayout):
            layout.addLayout(part, stretch)
        elif stretch:
            layout.addStretch(stretch)
        else:
            layout.addSpacing(part)
    if margins:
        layout.setContentsMargins(*margins)
    if spacing is not None:
        layout.setSpacing(spacing)
    return layout


def in_row(*parts: Stretched, margins: Margins | None = None, spacing: int | None = None) -> QHBoxLayout:
    return fill(QHBoxLayout(), *parts, margins=margins, spacing=spacing)


def in_column(*parts: Stretched, margins: Margins | None = None, spacing: int | None = None) -> QVBoxLayout:
    return fill(QVBoxLayout(), *parts, margins=margins, spacing=spacing)


def form(*rows: tuple[str, QWidget | QLayout] | QWidget) -> QFormLayout:
    """Return a form of titled fields. A widget alone takes a whole row."""
    layout = QFormLayout(verticalSpacing=8, horizontalSpacing=14)
    for row in rows:
        if isinstance(row, tuple):
            layout.addRow(row[0], row[1])
        else:
            layout.addRow(row)
    return layout


def widget_of(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def stack(parent: QWidget, *parts: Stretched) -> QVBoxLayout:
    """Lay out panels in a column, edge to edge."""
    return fill(QVBoxLayout(parent), *parts, margins=(0, 0, 0, 0), spacing=0)


class TextLabel(QLabel):
    """A label that never reads its text as markup. Roles: muted, note, strong, heading, title."""

    def __init__(self, text: str = "", role: str = "", *, wrap: bool = False) -> None:
        super().__init__(readable(text), textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
        self.setProperty("role", role)

    def setText(self, text: str) -> None:
        super().setText(readable(text))


def button(text: str, clicked: Callable[[], object], role: str = "", *, name: str = "") -> QPushButton:
    """Return a button that a click does not focus. Roles: primary, quiet, chip, section, well.

    `name` is for screen readers, where the text does not say what it does.
    """
    made = QPushButton(for_menu(text), autoDefault=False)
    made.setProperty("role", role)
    made.setAccessibleName(name)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.clicked.connect(lambda: clicked())
    return made


def scrolling_area(widget: QWidget) -> QScrollArea:
    """Return an area that a widget fills, and that scrolls if the widget needs more room."""
    area = QScrollArea(widgetResizable=True)
    area.setWidget(widget)
    area.setFocusProxy(widget)
    return area


class DropDown(QComboBox):
    """A drop-down of values, each with its text. With `letters`, a longer text does not widen it."""

    def __init__(
        self,
        options: Mapping[Any, str] | None = None,
        value: object = None,
        *,
        placeholder: str = "",
        letters: int = 0,
    ) -> None:
        super().__init__(placeholderText=placeholder, maxVisibleItems=24)
        self._options: list[tuple[Any, str]] = []
        if letters:
            self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            self.setMinimumContentsLength(letters)
        self.offer(options or {})
        self.show_value(value)

    @property
    def value(self) -> Any:
        """The chosen value, or None while the placeholder shows."""
        return self._options[self.currentIndex()][0] if self.currentIndex() >= 0 else None

    def offer(self, options: Mapping[Any, str]) -> None:
        """List these options, and keep the chosen value if it is among them."""
        if list(options.items()) != self._options:
            chosen = self.value
            self.clear()
            self._options = list(options.items())
            self.addItems([readable(text) for text in options.values()])
            self.show_value(chosen)

    def offer_names(self, no_name: str, names: Iterable[str], pattern: str = "{}") -> None:
        """List names after an entry for None."""
        self.offer({None: no_name} | {name: pattern.format(name) for name in names})

    def show_value(self, value: object) -> None:
        """Choose a value. If it is not listed, show the placeholder, or else the first."""
        otherwise = -1 if self.placeholderText() else 0
        self.setCurrentIndex(
            next((at for at, (own, _) in enumerate(self._options) if own == value), otherwise)
        )

    def showPopup(self) -> None:
        self.view().setMinimumWidth(min(600, self.view().sizeHintForColumn(0) + 30))
        super().showPopup()


class ChoiceButton(QPushButton):
    """A choice with a title and a sentence about it."""

    def __init__(self, title: str, summary: str) -> None:
        super().__init__(autoDefault=False)
        self.setCheckable(True)
        self.setAccessibleName(title)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        labels = TextLabel(title, "strong"), TextLabel(summary, "note", wrap=True)
        fill(QVBoxLayout(self), *labels, margins=(12, 8, 12, 8), spacing=1)


class ElidedLabel(TextLabel):
    """One line of plain text that is cut short instead of widening the window."""

    def __init__(self, role: str = "", elide: Qt.TextElideMode = Qt.TextElideMode.ElideRight) -> None:
        super().__init__(role=role)
        self._elide = elide

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        with QPainter(self) as painter:
            text = self.fontMetrics().elidedText(self.text(), self._elide, area.width())
            painter.drawText(area, self.alignment(), text)


class ProgressBar(QProgressBar):
    """A bar that is painted with the next frame. Qt's own repaints at once all that is due in the window."""

    def __init__(self, width: int | None = None) -> None:
        super().__init__(maximum=1000)
        if width:
            self.setFixedWidth(width)

    def show_progress(self, progress: Progress) -> None:
        """Fill the bar, or have it sweep if the total is unknown."""
        self.setMaximum(1000 if progress.total else 0)
        self.show_share(progress.done, progress.total)

    def show_share(self, done: int, total: int) -> None:
        self.setUpdatesEnabled(False)
        self.setValue(self.maximum() * done // max(total, 1))
        self.setUpdatesEnabled(True)


class ToolTips(QObject):
    """Gives a widget a tooltip that depends on the pointer. `lines_at` may return no lines."""

    def __init__(self, widget: QWidget, lines_at: Callable[[QPoint], Sequence[str]]) -> None:
        super().__init__(widget)
        self._widget, self._lines_at = widget, lines_at
        widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return False
        lines = self._lines_at(event.pos())
        QToolTip.showText(event.globalPos(), for_tooltip(*lines) if lines else "", self._widget)
        return True


class RowPainter(QStyledItemDelegate):
    """Lets two functions size and paint the rows of a list."""

    def __init__(
        self,
        parent: QWidget,
        size: Callable[[], QSize],
        paint: Callable[[QPainter, QStyleOptionViewItem, int], None],
    ) -> None:
        super().__init__(parent)
        self._size, self._paint = size, paint

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex) -> QSize:
        return self._size()

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        self._paint(painter, option, index.row())
