import gc
import os
import threading

import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from fewshot_gui.engine.process import EngineProcess
from fewshot_gui.ui.state import screen
from fewshot_gui.ui.state.client import EngineClient
from fewshot_gui.ui.window import Window
from tests.ui.user import User

os.environ["QT_QPA_PLATFORM"] = "offscreen"
os.environ["FEWSHOT_NICENESS"] = "0"  # tests run side by side, and all of them wait for their engine


@pytest.fixture(scope="session")
def engine(qapp):
    """One for all tests, as for all projects: starting it takes seconds."""
    engine = EngineClient(EngineProcess())
    yield engine
    engine.stop()


@pytest.fixture
def newcomer(engine, qtbot, tmp_path, monkeypatch):
    """Someone at a window with no project open. Afterwards no widget, timer or thread may be left."""
    monkeypatch.setenv("FEWSHOT_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(screen, "REACTION_SECONDS", 0)  # this user sees every change at once
    gc.disable()  # as the engine's client did when it was made
    before = set(threading.enumerate())
    window = Window(engine)
    window.resize(1366, 740)
    window.show()
    user = User(window, qtbot)
    yield user
    user.close_dialogs()
    window.close()
    user.settle()
    window.deleteLater()  # and with it every timer, since each has a parent
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect(1)
    gc.enable()  # other tests run no event loop, and so no collection on a timer
    assert [each for each in QApplication.topLevelWidgets() if not each.inherits("QTipLabel")] == []
    assert [each for each in set(threading.enumerate()) - before if not each.name.startswith("engine")] == []


@pytest.fixture
def user(newcomer, project, tmp_path):
    """Someone at the demo images, read and unlabelled."""
    project.close()
    newcomer.open(tmp_path / "beetles.fewshot")
    return newcomer


@pytest.fixture
def labeller(newcomer, labelled, tmp_path):
    """Someone at the demo images, with the first two of each kind as examples."""
    labelled.close()
    newcomer.open(tmp_path / "beetles.fewshot")
    return newcomer
