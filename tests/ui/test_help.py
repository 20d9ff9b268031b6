from itertools import combinations
from pathlib import Path

import pytest
from PySide6.QtCore import QPoint, QUrl
from PySide6.QtGui import QGuiApplication, QKeySequence, QTextDocument
from PySide6.QtWidgets import QPlainTextEdit

from fewshot_gui.engine.log import log_file
from fewshot_gui.ui.actions import MENUS
from fewshot_gui.ui.dialogs.manual import ManualDialog
from fewshot_gui.ui.formatting import shortcuts, with_native_keys
from fewshot_gui.ui.menus import Action

# In Qt's names, by which Ctrl is Command on macOS, and Meta is Control.
TAKEN = {
    "darwin": "Ctrl+Tab Ctrl+Shift+Tab Ctrl+Space Ctrl+Alt+Space Meta+Space Ctrl+H Ctrl+Alt+H Ctrl+M "
    "Ctrl+` Ctrl+, Ctrl+? Ctrl+Alt+D Ctrl+Alt+Esc Ctrl+Shift+Q Ctrl+Shift+3 Ctrl+Shift+4 Ctrl+Shift+5 "
    "Ctrl+Shift+A Ctrl+Shift+L Ctrl+Shift+M Ctrl+Shift+Y Meta+Up Meta+Down Meta+Left Meta+Right Ctrl+F5 F11",
    "win32": "Alt+Tab Alt+F4 Alt+Space Alt+Esc Ctrl+Esc Ctrl+Shift+Esc F10",
}
ACTIONS = [each for entries in MENUS.values() for each in entries if isinstance(each, Action)]


def keys(action, platform):
    return [each.toString() for each in shortcuts(action.keys, platform)]


@pytest.mark.parametrize("platform", TAKEN)
def test_no_key_is_the_systems(qapp, platform):
    taken = {QKeySequence(each).toString() for each in TAKEN[platform].split()}
    assert [key for each in ACTIONS for key in keys(each, platform) if key in taken] == []


def test_actions_share_a_key_on_macos_only_if_they_do_elsewhere(qapp):
    def sharing(platform):
        sets = {each: set(keys(each, platform)) for each in ACTIONS}
        return [(one.title, other.title) for one, other in combinations(sets, 2) if sets[one] & sets[other]]

    assert sharing("darwin") == sharing("win32")


def test_a_macbook_needs_no_key_that_it_lacks(qapp):
    first = {each.title.replace("&", ""): keys(each, "darwin")[0] for each in ACTIONS if each.keys}
    assert first["Remove Label"] == first["Delete Class"] == "Backspace"
    assert {"Del", *(f"F{number}" for number in range(1, 13))}.isdisjoint(first.values())
    assert with_native_keys("Ctrl+click, then F5", "darwin") == "\u2318click, then \u2318\u2325S"


def test_about_lists_what_is_required_and_nothing_else(newcomer):
    newcomer.menu("About Fewshot")
    notices = newcomer.dialog.findChild(QPlainTextEdit).toPlainText()
    listed = {line.split()[0].lower() for line in notices.partition("\n\n")[0].splitlines()}
    assert {"dinov2", "torch", "pillow", "sympy"} <= listed  # sympy comes with torch
    assert "pytest" not in listed
    assert "Redistribution and use in source and binary forms" in notices


def test_diagnostics_have_versions_and_the_log_but_not_the_home_folder(labeller):
    log_file().write_text(f"Could not read {Path.home() / 'a.jpg'}\n", encoding="utf-8")
    labeller.menu("Copy Diagnostics")
    copied = QGuiApplication.clipboard().text()
    assert "onnxruntime " in copied
    assert "48 images, 0 unreadable, 6 classes" in copied
    assert copied.endswith(f"Could not read {Path('~', 'a.jpg')}")


def test_the_manual_opens_beside_the_window_with_pictures_and_follows_links(newcomer):
    newcomer.menu("Manual")
    manual = newcomer.window.findChild(ManualDialog)
    view = manual.view
    assert manual.isVisible()
    assert not manual.isModal()
    assert view.toPlainText().startswith("Sorting a folder")
    picture = view.document().resource(QTextDocument.ResourceType.ImageResource, QUrl("images/window.png"))
    assert 0 < picture.deviceIndependentSize().width() <= view.viewport().width()

    view.anchorClicked.emit(QUrl("reference/images.md"))
    assert manual.contents.currentRow() == -1
    view.anchorClicked.emit(QUrl("../classes.md#private-images"))
    assert manual.contents.currentItem().text() == "Harder folders"
    assert view.cursorForPosition(QPoint(30, 8)).block().text() == "Private images"
    manual.close()
