import json
import logging
import os
import shutil
import signal
import subprocess
import sys

import pytest
from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QPushButton

from fewshot_gui.backbones import Cache
from fewshot_gui.engine.log import log_file, start_log
from fewshot_gui.engine.queries import image_details
from fewshot_gui.ui.application import show_uncaught_errors
from fewshot_gui.ui.state.settings import Preferences, Settings
from fewshot_gui.ui.theme import DARK, LIGHT


def test_the_window_starts_without_torch_pydantic_or_a_project():
    unwanted = {"torch", "pydantic", "fewshot_gui.project", "fewshot_gui.exchange", "fewshot_gui.storage"}
    code = (
        "import sys, fewshot_gui.cli, fewshot_gui.ui.application; fewshot_gui.cli._parser('open');"
        f"print({unwanted} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_recent_project_reopens_as_it_was(labeller, folder):
    before = {path: labeller.verdict(path) for path in labeller.shown}
    labeller.press("Ctrl+W")
    assert labeller.project is None
    buttons = labeller.window.findChildren(QPushButton)
    labeller.click_on(next(each for each in buttons if each.text().endswith(folder.name)))
    assert {path: labeller.verdict(path) for path in labeller.shown} == before


def test_a_file_that_is_no_project_is_refused_with_a_message(newcomer, tmp_path):
    (file := tmp_path / "notes.fewshot").write_text("not a database, but long enough to be taken for one")
    newcomer.open(file)
    assert newcomer.project is None
    assert "notes.fewshot" in newcomer.warning


def test_a_missing_folder_is_relinked(labeller, folder, tmp_path):
    before = {path: labeller.verdict(path) for path in labeller.shown}
    labeller.press("Ctrl+W")
    (tmp_path / "far").mkdir()
    moved = shutil.move(folder, tmp_path / "far" / "away")
    labeller.open(tmp_path / "beetles.fewshot")
    problem_banner = labeller.panels.problem_banner
    assert str(folder) in problem_banner.label.text()
    assert {labeller.verdict(path)[0] for path in labeller.shown} == {"missing"}
    labeller.click_on(next(each for each in problem_banner.buttons if each.text() == "Find the folder…"))
    labeller.choose_path(moved)
    labeller.wait(lambda: {path: labeller.verdict(path) for path in labeller.shown} == before)
    assert not problem_banner.isVisible()


def kill(user):
    engine = user.window.app.engine
    os.kill(pid := engine.pid, signal.SIGTERM)
    user.wait(lambda: engine.pid != pid)


@pytest.mark.skipif(os.name != "posix", reason="stops a process")
def test_the_engine_dies_and_the_labels_the_filter_and_the_last_key_survive(labeller, engine):
    labeller.pick(labeller.panels.browser.filters.status, "Predicted")
    saved, unanswered, following = labeller.shown[:3]
    labeller.click(saved)
    labeller.press("4")
    os.kill(engine.pid, signal.SIGSTOP)
    labeller.hurry("5")
    os.kill(pid := engine.pid, signal.SIGKILL)
    labeller.wait(lambda: engine.pid != pid)
    labeller.settle()
    assert "restarted. Your work is saved" in labeller.warning
    assert labeller.verdict(saved) == ("confirmed", labeller.classes[3])
    assert labeller.verdict(unanswered) == ("confirmed", labeller.classes[4])
    assert labeller.selected == [following]
    assert labeller.panels.browser.filters.status.currentText() == "Predicted"


def test_an_engine_that_keeps_dying_is_left_off_until_a_project_is_opened(labeller, engine, tmp_path):
    before = labeller.answers
    for _ in range(3):
        kill(labeller)
    assert (engine.pid, labeller.project, "keeps stopping" in labeller.warning) == (None, None, True)
    labeller.open(tmp_path / "beetles.fewshot")
    assert labeller.answers == before


def test_a_bug_in_the_engine_is_shown_and_the_work_goes_on(labeller):
    labeller.project.send(image_details("no row"))
    labeller.settle()
    assert "Something went wrong" in labeller.warning
    labeller.press("Right", "5")
    assert labeller.verdict(labeller.shown[0]) == ("confirmed", labeller.classes[4])


@pytest.mark.qt_no_exception_capture
def test_a_bug_in_the_window_is_shown_and_logged(newcomer, monkeypatch):
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    monkeypatch.setattr(logger := logging.getLogger("fewshot_gui"), "handlers", [])
    start_log()
    show_uncaught_errors(newcomer.window)
    QTimer.singleShot(0, lambda: 1 / 0)
    newcomer.wait(lambda: newcomer.warning)
    logger.handlers[0].close()
    assert str(log_file()) in newcomer.warning
    assert "ZeroDivisionError" in log_file().read_text()


@pytest.mark.parametrize("damage", [b"", b"\xff\x00{", b"[]", b'{"theme": 3}', b"null"])
def test_damaged_settings_are_rebuilt(damage, qapp, tmp_path, monkeypatch):
    monkeypatch.setenv("FEWSHOT_HOME", str(tmp_path))
    (file := tmp_path / "settings.json").write_bytes(damage)
    owner = QObject()
    assert Settings(owner).now == Preferences()
    Settings(owner).update(theme="dark")
    assert json.loads(file.read_text())["theme"] == Settings(owner).now.theme == "dark"


def test_the_theme_reaches_the_painted_grid(user):
    for name, theme in {"dark": DARK, "light": LIGHT}.items():
        user.window.app.settings.update(theme=name)
        assert user.grid.grab().toImage().pixelColor(1, 1) == theme.canvas


def test_the_cache_is_limited_and_emptied_without_losing_the_open_project(labeller):
    before, limit, used = labeller.verdict(labeller.shown[-1]), Cache().limit, Cache().size()
    labeller.menu("Cache…")
    dialog = labeller.dialog
    labeller.click_on(dialog.empty)
    labeller.wait(lambda: dialog.usage.text().endswith("in use") and Cache().size() < used)
    dialog.limit.setFocus()
    dialog.limit.setValue(7.5)
    labeller.press("Return")
    labeller.wait(lambda: Cache().limit == 7_500_000_000)
    Cache().set_limit(limit)
    labeller.press("Ctrl+Z", "Ctrl+Shift+Z")
    assert labeller.verdict(labeller.shown[-1]) == before
