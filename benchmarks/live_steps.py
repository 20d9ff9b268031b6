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

from fewshot_gui.engine import edits, queries
from fewshot_gui.items import Status
from fewshot_gui.ui import labelling
from fewshot_gui.ui.panels.groups import GroupsPage, RepeatsPage
from fewshot_gui.ui.plots.confusion import ConfusionPage
from fewshot_gui.ui.plots.histograms import HistogramsPage
from fewshot_gui.ui.plots.map import MapPage
from fewshot_gui.ui.review.check import Check
from fewshot_gui.ui.review.needs import EveryImage
from fewshot_gui.ui.state.view import Sort
from fewshot_gui.ui.window import Window

if TYPE_CHECKING:
    from live import Watch

Note = Callable[[str, str], None]


def settle(window: Window, watch: "Watch") -> float:
    project = window.app.project
    return watch.until(
        lambda: not (project.engine.busy or project.background.busy or project.thumbnails.busy)
    )


def label_at_once(window: Window, watch: "Watch", note: Note, launched: float) -> None:
    """Label a tile as soon as it shows. The engine sends the class's new example only once it is stored."""
    project, rows = window.app.project, window.panels.browser.grid.visible_rows()
    row = int(rows[project.snapshot.predictions.status[rows] != Status.CONFIRMED][0])
    index = project.snapshot.predictions.nearest[row]
    project.selection.select([row])
    labelling.label_selection_by_key(project, project.snapshot.classes[index].name)
    seconds = watch.until(lambda: row in project.snapshot.classes[index].examples.rows)
    note("A label at launch, from the key to its tile and bin", f"{1000 * seconds:.0f} ms")
    note("Launch again, until that label is stored", f"{time.time() - launched:.1f} s")
    settle(window, watch)
    note("Launch again, until the model has learned from it", f"{time.time() - launched:.1f} s")
    labelling.undo(project)
    settle(window, watch)


def correct(window: Window, watch: "Watch", note: Note, where: str = "", times: int = 15) -> None:
    """From the key to the predictions' arrival, and the repaint that they cause."""
    project, visible, whole = window.app.project, [], []
    watch.rest(2)
    rows = window.panels.browser.grid.visible_rows()
    for turn in range(times):
        row = int(rows[project.snapshot.predictions.status[rows] != Status.CONFIRMED][0])
        project.selection.select([row])
        settle(window, watch)
        start, before = time.perf_counter(), project.counts
        nearest = project.snapshot.classes[project.snapshot.predictions.nearest[row]]
        labelling.label_selection_by_key(project, nearest.name)
        watch.until(lambda row=row: project.snapshot.predictions.status[row] == Status.CONFIRMED)
        QCoreApplication.sendPostedEvents()  # paints
        visible.append(time.perf_counter() - start)
        watch.until(lambda before=before: project.counts is not before)
        whole.append(time.perf_counter() - start)
        settle(window, watch)
        watch.rest(0.2 + turn / 100)
    for _ in range(times):
        labelling.undo(project)
    settle(window, watch)
    for what, seconds in [("the visible tiles", visible), ("the whole folder", whole)][bool(where) :]:
        note(
            f"A correction, to {what}{where}",
            f"{1000 * median(seconds):.0f} ms (worst {1000 * max(seconds):.0f})",
        )


def suggest(window: Window, watch: "Watch", note: Note, times: int = 3) -> None:
    """Time a page of suggestions after a correction, and the window's own work on that correction."""
    project, seconds, busy = window.app.project, [], []
    for row in np.flatnonzero(project.snapshot.predictions.status == Status.PREDICTED)[:times]:
        project.selection.select([row])
        settle(window, watch)
        watch.stall = 0.0
        labelling.label_selection_by_key(project, project.snapshot.classes[0].name)
        settle(window, watch)
        busy.append(watch.stall)
        project.send(queries.single_questions(np.empty(0, np.int64), []))
        seconds.append(settle(window, watch))
    for _ in range(times):
        labelling.undo(project)
    settle(window, watch)
    note("Longest stall, a correction", f"{1000 * max(busy):.0f} ms")
    note("A round of questions", f"{1000 * median(seconds):.0f} ms (worst {1000 * max(seconds):.0f})")


def is_loaded(check: Check) -> bool:
    """Return whether Check shows a question with its images, or has finished."""
    if check.question is None:
        return check.need is None
    return (
        check.class_page.grid.load(check.question.rows) if check.question.name else check.one_image.has_loaded
    )


def verify(window: Window, watch: "Watch", note: Note, times: int = 20) -> None:
    """From an answer to the next question with its images, after two seconds' look at each."""
    project, check, seconds = window.app.project, window.panels.view(Check), []
    check.begin(EveryImage)
    note("First question", f"{1000 * settle(window, watch):.0f} ms")
    while len(seconds) < times and check.question:
        watch.rest(2)
        start, before = time.perf_counter(), check.question
        if before.name:
            check.class_page.confirm()
        else:
            check.one_image.cards[0].click()
        watch.until(lambda before=before: check.question is not before and is_loaded(check))
        check.repaint()
        seconds.append(time.perf_counter() - start)
    check.stop()
    window.panels.pages.setCurrentWidget(window.panels.browser)
    for _ in seconds:
        labelling.undo(project)
    settle(window, watch)
    if seconds:
        note("The next question", f"{1000 * median(seconds):.0f} ms (worst {1000 * max(seconds):.0f})")


def browse(window: Window, watch: "Watch", note: Note) -> None:
    project, bar = window.app.project, window.panels.browser.grid.verticalScrollBar()
    project.selection.clear()
    with watch.stalls("scrolling"):
        for step in range(200):
            bar.setValue(bar.maximum() * step // 200 if step % 10 == 0 else bar.value() + 80)
            watch.rest(0.016)
    with watch.stalls("sorting and filtering"):
        views = [{"sort": each} for each in reversed(Sort)]
        views += [
            {"label": project.snapshot.classes[0].name},
            {"status": Status.PREDICTED},
            {"subfolder": "site 0001"},
        ]
        for view in views:
            project.order.show(**view)
            settle(window, watch)
        project.order.show_all()
        settle(window, watch)


def add_files(window: Window, watch: "Watch", note: Note) -> None:
    project = window.app.project
    added = project.snapshot.folder / "added"
    added.mkdir()
    for number, noise in enumerate(
        np.random.default_rng().integers(256, size=(300, 16, 16, 3), dtype=np.uint8)
    ):
        Image.fromarray(noise).resize((256, 256)).save(added / f"{number}.jpg")
    before = project.snapshot.listing
    with watch.stalls("embedding 300 new files"):
        seconds = watch.until(lambda: project.snapshot.listing is not before)
        watch.until(lambda: project.snapshot.reading.progress is None)
    note("New files appear after", f"{seconds:.0f} s")


def with_pictures(window: Window, watch: "Watch", note: Note) -> None:
    panels = window.panels
    with watch.stalls("opening every tab"):
        for page in (
            panels.view(Check),
            panels.view(GroupsPage),
            panels.view(RepeatsPage),
            panels.view(HistogramsPage),
            panels.view(ConfusionPage),
            panels.view(MapPage),
        ):
            panels.pages.setCurrentWidget(page)
            note(f"First opening of {page.windowTitle().split('  ')[0]}", f"{settle(window, watch):.1f} s")
    with watch.stalls("zooming and moving the map"):
        for key in [Qt.Key.Key_Plus] * 8 + [Qt.Key.Key_Left] * 20 + [Qt.Key.Key_Minus] * 8:
            QTest.keyClick(panels.view(MapPage).plot, key)
            watch.rest(0.016)
    correct(window, watch, note, ", with the map open", times=7)
    panels.pages.setCurrentWidget(panels.browser)


def page_through_photos(window: Window, watch: "Watch", note: Note, folder: Path) -> None:
    window.app.open(folder)
    watch.until(lambda: window.app.project)
    panels, memory = window.panels, []
    panels.pages.setCurrentWidget(panels.browser)
    for position in range(len(panels.browser.grid.rows)):
        panels.browser.grid.go_to(position)
        watch.until(lambda: panels.inspector.preview.large)
        if position % 500 == 499:
            memory.append(f"{watch.memory():.2f}")
    note("Memory after each 500 camera photos", f"{', '.join(memory)} GB")

    memory.clear()
    for model in ("fast", "default") * 3:
        window.app.project.send(edits.use(model))
        settle(window, watch)
        watch.rest(3)
        memory.append(f"{watch.memory():.2f}")
    note("Memory after each switch of model", f"{', '.join(memory)} GB")
