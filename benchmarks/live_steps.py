"""What the live benchmark does in the window."""

import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image
from PySide6.QtCore import QCoreApplication, Qt
from PySide6.QtTest import QTest

from fewshot_gui.engine import edits
from fewshot_gui.project.snapshot import Status
from fewshot_gui.ui import labelling
from fewshot_gui.ui.state.view import Sort
from fewshot_gui.ui.window import Window
from fewshot_gui.ui.workbench import ConfusionPage, HistogramsPage, MapPage, Repeats, ToReview, Unknown

if TYPE_CHECKING:
    from live import Watch

Note = Callable[[str, str], None]


def settle(window: Window, watch: "Watch") -> float:
    live = window.desk.live
    return watch.until(lambda: not (live.engine.busy or live.background.busy or live.thumbnails.busy))


def correct(window: Window, watch: "Watch", note: Note, where: str = "", times: int = 15) -> None:
    """From the key to the verdicts' arrival, and the repaint that they cause."""
    live, visible, whole = window.desk.live, [], []
    watch.rest(2)
    rows = window.bench.browser.grid.visible_rows()
    for turn in range(times):
        row = int(rows[live.snapshot.verdicts.status[rows] != Status.CONFIRMED][0])
        live.selection.select([row])
        settle(window, watch)
        start, before = time.perf_counter(), live.tally
        labelling.label_selection_by_key(live, int(live.snapshot.verdicts.nearest[row]))
        watch.until(lambda row=row: live.snapshot.verdicts.status[row] == Status.CONFIRMED)
        QCoreApplication.sendPostedEvents()  # paints
        visible.append(time.perf_counter() - start)
        watch.until(lambda before=before: live.tally is not before)
        whole.append(time.perf_counter() - start)
        settle(window, watch)
        watch.rest(0.2 + turn / 100)
    for _ in range(times):
        labelling.undo(live)
    settle(window, watch)
    for what, seconds in [("the visible tiles", visible), ("the whole folder", whole)][bool(where) :]:
        note(
            f"A correction, to {what}{where}",
            f"{1000 * median(seconds):.0f} ms (worst {1000 * max(seconds):.0f})",
        )


def browse(window: Window, watch: "Watch", note: Note) -> None:
    live, bar = window.desk.live, window.bench.browser.grid.verticalScrollBar()
    live.selection.clear()
    with watch.stalls("scrolling"):
        for step in range(200):
            bar.setValue(bar.maximum() * step // 200 if step % 10 == 0 else bar.value() + 80)
            watch.rest(0.016)
    with watch.stalls("sorting and filtering"):
        views = [{"sort": each} for each in reversed(Sort)]
        views += [
            {"label": live.snapshot.bins[0].name},
            {"status": Status.PREDICTED},
            {"subfolder": "site 0001"},
        ]
        for view in views:
            live.order.show(**view)
            settle(window, watch)
        live.order.show_all()
        settle(window, watch)

    added = live.snapshot.folder / "added"
    added.mkdir()
    for number, noise in enumerate(
        np.random.default_rng().integers(256, size=(300, 16, 16, 3), dtype=np.uint8)
    ):
        Image.fromarray(noise).resize((256, 256)).save(added / f"{number}.jpg")
    before = live.snapshot.listing
    with watch.stalls("embedding 300 new files"):
        seconds = watch.until(lambda: live.snapshot.listing is not before)
        watch.until(lambda: live.snapshot.reading.progress is None)
    note("New files appear after", f"{seconds:.0f} s")


def with_pictures(window: Window, watch: "Watch", note: Note) -> None:
    bench = window.bench
    with watch.stalls("opening every tab"):
        for page in (
            bench.view(ToReview),
            bench.view(Unknown),
            bench.view(Repeats),
            bench.view(HistogramsPage),
            bench.view(ConfusionPage),
            bench.view(MapPage),
        ):
            bench.pages.setCurrentWidget(page)
            note(f"First opening of {page.windowTitle().split('  ')[0]}", f"{settle(window, watch):.1f} s")
    with watch.stalls("zooming and moving the map"):
        for key in [Qt.Key.Key_Plus] * 8 + [Qt.Key.Key_Left] * 20 + [Qt.Key.Key_Minus] * 8:
            QTest.keyClick(bench.view(MapPage).plot, key)
            watch.rest(0.016)
    correct(window, watch, note, ", with the map open", times=7)
    bench.pages.setCurrentWidget(bench.browser)


def page_through_photos(window: Window, watch: "Watch", note: Note, folder: Path) -> None:
    window.desk.open(folder)
    watch.until(lambda: window.desk.live)
    bench, memory = window.bench, []
    bench.pages.setCurrentWidget(bench.browser)
    for position in range(len(bench.browser.grid.rows)):
        bench.browser.grid.go_to(position)
        watch.until(lambda: bench.inspector.preview.large)
        if position % 500 == 499:
            memory.append(f"{watch.memory():.2f}")
    note("Memory after each 500 camera photos", f"{', '.join(memory)} GB")

    memory.clear()
    for model in ("fast", "default") * 3:
        window.desk.live.send(edits.use(model))
        settle(window, watch)
        watch.rest(3)
        memory.append(f"{watch.memory():.2f}")
    note("Memory after each switch of model", f"{', '.join(memory)} GB")
