"""The window. Its process never imports torch: the project lives in a child process, the engine."""

from collections.abc import Callable, Mapping
from pathlib import Path

from fewshot_gui.engine.process import EngineProcess
from fewshot_gui.errors import require_sqlite

__all__ = ["run", "run_self_test"]


def run(target: Path | None = None) -> int:
    """Open the window, on a folder or a project file if one is given, and return its exit status."""
    require_sqlite()
    engine = EngineProcess(opening=bool(target))  # first, so that it starts while this process loads Qt
    from fewshot_gui.ui.application import open_window

    application, window = open_window(engine, target)
    status = application.exec()
    window.app.engine.stop()
    return status


def run_self_test(truth: Mapping[str, str], scratch: Path, say: Callable[[str], None]) -> None:
    """Open the window as `run` does, and do the main job in it. Raise `FewshotError` if that fails."""
    engine = EngineProcess()
    from fewshot_gui.ui.application import open_window
    from fewshot_gui.ui.self_test import SelfTest

    _, window = open_window(engine, None)
    try:
        SelfTest(window, truth, scratch).run(say)
    finally:
        window.close()
        window.app.engine.stop()
