"""The manual: the Markdown pages of `docs`, shown beside the window."""

import re
from collections.abc import Iterator
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QImage, QTextBlock, QTextCursor, QTextDocument, QTextTable
from PySide6.QtWidgets import QListWidget, QTextBrowser, QWidget

from fewshot_gui.locations import shipped
from fewshot_gui.ui.dialogs.common import Dialog
from fewshot_gui.ui.widgets import in_row

TASK_PAGES = (
    "guide.md",
    "objects.md",
    "camera-traps.md",
    "inspecting.md",
    "checking.md",
    "window.md",
    "classes.md",
    "exchange.md",
    "install.md",
)
_PICTURE_WIDTH = 700


def anchor_of(heading: str) -> str:
    """Return the name by which a link finds a heading, as on GitHub."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


class PageView(QTextBrowser):
    """Shows one page, and follows its links to other pages and their headings."""

    def __init__(self) -> None:
        super().__init__(openLinks=False)
        self.page = Path()
        self.document().setDocumentMargin(16)
        self.anchorClicked.connect(self._follow)

    def show_page(self, page: Path, anchor: str = "") -> None:
        self.page = page
        self.setMarkdown(page.read_text(encoding="utf-8"))
        self._add_spacing()
        for block in self._headings():
            if anchor_of(block.text()) == anchor:
                top = self.document().documentLayout().blockBoundingRect(block).top()
                self.verticalScrollBar().setValue(int(top))
        self.sourceChanged.emit(QUrl.fromLocalFile(page))

    def loadResource(self, kind: int, name: QUrl | str) -> object:
        """Return a picture of the page, reduced to the page's width."""
        if kind != QTextDocument.ResourceType.ImageResource.value:
            return None
        picture = QImage(str(self.page.parent / QUrl(name).path()))
        width = min(picture.width(), round(_PICTURE_WIDTH * self.devicePixelRatioF()))
        picture = picture.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        picture.setDevicePixelRatio(max(1, width / _PICTURE_WIDTH))
        return picture

    def _follow(self, link: QUrl) -> None:
        if not link.isRelative():
            QDesktopServices.openUrl(link)
        elif link.path():
            self.show_page((self.page.parent / link.path()).resolve(), link.fragment())
        else:
            self.show_page(self.page, link.fragment())

    def _headings(self) -> Iterator[QTextBlock]:
        block = self.document().begin()
        while block.isValid():
            if block.blockFormat().headingLevel():
                yield block
            block = block.next()

    def _add_spacing(self) -> None:
        """Give room to headings and table cells, which Qt's Markdown sets tight."""
        for block in self._headings():
            heading = block.blockFormat()
            heading.setTopMargin(20)
            heading.setBottomMargin(8)
            QTextCursor(block).setBlockFormat(heading)
        for frame in self.document().rootFrame().childFrames():
            if isinstance(frame, QTextTable):
                table = frame.format()
                table.setCellPadding(5)
                table.setBorderCollapse(True)
                table.setBorderBrush(self.palette().placeholderText())
                frame.setFormat(table)


class ManualDialog(Dialog):
    """A list of the task pages, beside the page that is being read."""

    def __init__(self, parent: QWidget) -> None:
        self._pages = [shipped("docs").resolve() / name for name in TASK_PAGES]
        self.contents, self.view = QListWidget(), PageView()
        self.contents.addItems([_title(page) for page in self._pages])
        self.contents.setFixedWidth(170)
        super().__init__(parent, "Manual", in_row(self.contents, self.view, spacing=10))
        self.resize(990, 660)
        self.ensurePolished()  # choosing a row measures the rows, which must have their style by then
        self.contents.currentRowChanged.connect(self._show_chosen)
        self.view.sourceChanged.connect(self._mark_shown)
        self.contents.setCurrentRow(0)

    def _show_chosen(self, row: int) -> None:
        if row >= 0 and self._pages[row] != self.view.page:
            self.view.show_page(self._pages[row])

    def _mark_shown(self) -> None:
        is_listed = self.view.page in self._pages
        self.contents.setCurrentRow(self._pages.index(self.view.page) if is_listed else -1)


def show_manual(window: QWidget) -> None:
    """Show the manual without blocking the window, so that its steps can be followed."""
    manual = window.findChild(ManualDialog) or ManualDialog(window)
    manual.show()
    manual.activateWindow()


def _title(page: Path) -> str:
    return page.read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")
