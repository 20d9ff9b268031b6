"""The window. Its process never imports torch: the project lives in a child process, the engine."""

from pathlib import Path

from fewshot_gui.engine.process import EngineProcess

__all__ = ["run"]


def run(target: Path | None = None) -> int:
    """Open the window, on a folder or a project file if one is given, and return its exit status."""
    engine = EngineProcess()  # first, so that it loads torch while this process loads Qt
    from fewshot_gui.ui.application import open_window

    application, window = open_window(engine, target)
    status = application.exec()
    window.app.engine.stop()
    return status
