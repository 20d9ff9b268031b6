"""The real window on a large folder: how soon it answers, how long it stalls, and its memory.

xvfb-run -s "-screen 0 1366x768x24" python benchmarks/live.py [--images 100000] [--labels 5000 --classes 120]

The folder is made of 2,000 random crops of training images. Each further image is a link to one of them,
whose embedding is that crop's with noise added. So nothing is quicker for being a copy, but the folder takes
seconds to make. `--runs work --steps correct` times only corrections.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

if TYPE_CHECKING:
    from fewshot_gui.ui.window import Window


STEPS = "correct", "suggest", "verify", "browse", "add_files", "with_pictures", "page_through_photos"
"""The functions of `live_steps` that the run `work` calls."""


class Watch:
    """Runs the event loop, and notes the longest gap between the ticks of a fast timer, and the memory."""

    def __init__(self) -> None:
        from PySide6.QtCore import QCoreApplication, Qt, QTimer

        self.stall, self.peak, self._last = 0.0, 0.0, time.perf_counter()
        self._timer = QTimer(QCoreApplication.instance(), interval=2, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        self._timer.start()
        threading.Thread(target=self._weigh, daemon=True).start()

    def until(self, condition: Callable[[], object]) -> float:
        """The seconds that it took."""
        from PySide6.QtCore import QCoreApplication, QEventLoop

        start = time.perf_counter()
        while not condition():
            QCoreApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
            assert time.perf_counter() < start + 600, "gave up waiting"
        return time.perf_counter() - start

    def rest(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        self.until(lambda: time.perf_counter() > end)

    @contextmanager
    def stalls(self, during: str) -> Iterator[None]:
        self.stall, self._last = 0.0, time.perf_counter()
        yield
        note(f"Longest stall, {during}", f"{1000 * self.stall:.0f} ms")

    def memory(self) -> float:
        """Gigabytes in all the processes."""
        return sum(p.memory_info().rss for p in (psutil.Process(), *psutil.Process().children())) / 1e9

    def _tick(self) -> None:
        now = time.perf_counter()
        self.stall, self._last = max(self.stall, now - self._last), now

    def _weigh(self) -> None:
        processes = [psutil.Process(), *psutil.Process().children()]
        while all(process.is_running() for process in processes):
            self.peak = max(self.peak, sum(process.memory_info().rss for process in processes) / 1e9)
            time.sleep(0.1)


def note(what: str, figure: str) -> None:
    print(f"| {what} | {figure} |", flush=True)


def launch(target: Path) -> tuple["Window", Watch]:
    """Start as `fewshot TARGET` does."""
    import fewshot_gui.cli  # noqa: F401 - the command pays for this import
    from fewshot_gui.engine.process import EngineProcess

    process = EngineProcess(opening=True)
    from fewshot_gui.ui.application import open_window

    _, window = open_window(process, target)
    return window, Watch()


def show_predictions(window: "Window", watch: Watch) -> None:
    """Wait until every tile on screen has its prediction and its thumbnail."""
    watch.until(lambda: window.app.project and window.windowHandle().isExposed())
    project, grid = window.app.project, window.panels.browser.grid

    def is_shown() -> bool:
        rows = grid.visible_rows()
        return len(rows) and project.snapshot.predictions.nearest[rows].min() >= 0

    watch.until(is_shown)
    grid.viewport().repaint()  # which asks for the thumbnails
    watch.until(lambda: not project.thumbnails.busy)


def open_new_folder(window: "Window", watch: Watch, launched: float) -> None:
    from fewshot_gui.ui.drops import DropContents
    from fewshot_gui.ui.labelling import add_to_new_class

    watch.until(lambda: window.app.project)
    examples = window.app.project.snapshot.folder.with_name("examples")
    add_to_new_class(window.app.project, DropContents(folders=(examples,)))
    window.panels.pages.setCurrentWidget(window.panels.browser)
    show_predictions(window, watch)
    note("Launch on a new folder with examples, to the first sorted page", f"{time.time() - launched:.1f} s")


def open_unsaved(window: "Window", watch: Watch, launched: float) -> None:
    show_predictions(window, watch)
    note("Launch on a project that the window has not shown before", f"{time.time() - launched:.1f} s")


def edit_at_launch(window: "Window", watch: Watch, launched: float) -> None:
    from live_steps import label_at_once

    show_predictions(window, watch)
    label_at_once(window, watch, note, launched)


def work(window: "Window", watch: Watch, launched: float, steps: Sequence[str]) -> None:
    show_predictions(window, watch)
    note("Launch again, to predictions on screen", f"{time.time() - launched:.1f} s")
    watch.until(lambda: not window.app.engine.busy)
    note("Launch again, until the model has scored the folder", f"{time.time() - launched:.1f} s")
    watch.until(lambda: "Checking" not in str(window.app.project.snapshot.reading))
    note("Launch again, until the folder is checked", f"{time.time() - launched:.1f} s")

    import live_steps

    for step in steps:
        if step != "page_through_photos":
            getattr(live_steps, step)(window, watch, note)
    note("Peak memory", f"{watch.peak:.2f} GB")
    photos = window.app.project.snapshot.folder.with_name("photos")
    if "page_through_photos" in steps and photos.exists():
        live_steps.page_through_photos(window, watch, note, photos)


RUNS = {run.__name__: run for run in (open_new_folder, open_unsaved, edit_at_launch, work)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--images", type=int, default=100_000)
    parser.add_argument("--labels", type=int, default=1000)
    parser.add_argument("--classes", type=int, default=20, help="more than 20 have a long tail")
    parser.add_argument("--photos", type=int, default=2000, help="camera photos to page through")
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS, help="of the run `work`")
    parser.add_argument("--keep", type=Path, help="make the folder here, or use the one that is here")
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=list(RUNS), help="each launches anew")
    parser.add_argument("--launched", type=float, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.launched:
        run = RUNS[arguments.runs[0]]
        window, watch = launch(arguments.keep / ("new" if run is open_new_folder else "large.fewshot"))
        if run is work:
            run = partial(work, steps=arguments.steps)
        run(window, watch, arguments.launched)
        window.app.engine.stop()
        return
    with tempfile.TemporaryDirectory() as temporary:
        scratch = (arguments.keep or Path(temporary)).resolve()
        os.environ |= {"FEWSHOT_CACHE": str(scratch / "cache"), "FEWSHOT_HOME": str(scratch / "home")}
        from live_folder import make_new_folder, make_photos, make_project

        if not (scratch / "large.fewshot").exists():
            make_project(scratch, arguments.images, arguments.labels, arguments.classes)
        shutil.rmtree(scratch / "large" / "added", ignore_errors=True)
        make_photos(scratch / "photos", arguments.photos)
        size = f"{arguments.images:,} images, {arguments.labels:,} labels, {arguments.classes} classes"
        print(f"| {size} | |\n|---|---|", flush=True)
        for run in arguments.runs:
            if run == "open_new_folder":
                make_new_folder(scratch)
            if run == "open_unsaved":
                os.utime(scratch / "large.fewshot")  # which outdates what the window last showed
            launching = "--keep", scratch, "--runs", run, "--launched", str(time.time())
            subprocess.run([sys.executable, __file__, *sys.argv[1:], *launching], check=True)


if __name__ == "__main__":
    main()
