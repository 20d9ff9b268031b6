"""Only the interface thread calls Qt or destroys its objects. Any other could freeze the window."""

import gc
import threading

from PySide6.QtCore import QObject

from fewshot_gui.ui.background import Background
from fewshot_gui.ui.plots.map import MapPage


def test_no_other_thread_calls_qt(newcomer, labelled, tmp_path):
    modules = set()

    def note_call(frame, event, function):
        if event == "c_call":
            owner = function.__self__
            modules.add((owner if isinstance(owner, type) else type(owner)).__module__.partition(".")[0])

    labelled.close()
    threading.setprofile(note_call)
    try:
        newcomer.open(tmp_path / "beetles.fewshot")
        newcomer.press("Ctrl+Shift+C", "Right", "Space", "Escape")
        newcomer.turn_to(page := newcomer.panels.view(MapPage))
    finally:
        threading.setprofile(None)
    assert page.plot.dots
    assert "numpy" in modules
    assert "PySide6" not in modules


def test_a_forgotten_object_is_destroyed_on_the_interface_thread(qtbot):
    destroyers, results = [], []

    class Cycle(QObject):
        def __del__(self):
            destroyers.append(threading.current_thread())

    def allocate():
        return [[] for _ in range(200_000)]

    gc.enable()
    owner = QObject()
    background = Background(owner, 1)
    cycle = Cycle()
    cycle.itself = cycle
    del cycle
    background.run(allocate, done=results.append, failed=results.append)
    qtbot.waitUntil(lambda: bool(results and destroyers), timeout=30_000)
    background.close()
    gc.enable()
    assert destroyers == [threading.main_thread()]
