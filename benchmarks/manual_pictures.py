"""Records the README's animation and the manual's screenshots, from the real window on the demo.

    xvfb-run -s "-screen 0 1366x768x24" python benchmarks/manual_pictures.py

It needs xdotool and openbox. The animation has one frame for each step of the pointer, and leaves out waits.
"""

import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageGrab
from PySide6.QtCore import QEventLoop, QPoint, Qt, QTimer
from PySide6.QtWidgets import QApplication, QWidget

from fewshot_gui import Project
from fewshot_gui.engine.process import EngineProcess
from fewshot_gui.images.demo import demo_classes, draw_trays, place_demo
from fewshot_gui.items import Status
from fewshot_gui.ui.application import open_window
from fewshot_gui.ui.panels.groups import GroupsPage

IMAGES = Path(__file__).parents[1] / "docs" / "images"
ANIMATION = Path(__file__).parents[1] / ".github" / "loop.gif"  # outside docs, which the wheel holds
SCREEN = 1366, 768
ANIMATION_SIZE = 960, 540
CAPTION_HEIGHT = 44
ARROW = np.array([(0, 0), (0, 26), (7, 20), (12, 31), (17, 29), (12, 18), (20, 18)])


def pause(milliseconds: int) -> None:
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def wait_for(condition: Callable[[], object]) -> None:
    for _ in range(3000):
        pause(100)
        if condition():
            return
    raise TimeoutError("The window did not get there.")


def xdotool(*words: object) -> None:
    subprocess.run(["xdotool", *map(str, words)], check=True)


def centre(widget: QWidget) -> QPoint:
    return widget.mapToGlobal(widget.rect().center())


class Recorder:
    """Works the window with a real pointer, and keeps the frames of the animation."""

    def __init__(self, window) -> None:
        self.project, self.panels = window.app.project, window.panels
        self.grid, self.truth = self.panels.browser.grid, demo_classes()
        self.frames: list[tuple[Image.Image, int]] = []
        self.caption, self.pointer = "", QPoint(700, 400)

    def is_busy(self) -> bool:
        reading = self.project.snapshot.reading
        is_reading = reading.progress or reading.background
        return bool(is_reading or self.project.engine.busy or self.project.thumbnails.busy)

    def settle(self) -> None:
        pause(300)
        wait_for(lambda: not self.is_busy())

    def add_frame(self, milliseconds: int) -> None:
        screen = ImageGrab.grab()
        arrow = ARROW + self.pointer.toTuple()  # a grab of the screen has no pointer
        ImageDraw.Draw(screen).polygon(arrow.ravel().tolist(), "black", "white", 2)
        width, height = ANIMATION_SIZE
        frame = Image.new("RGB", (width, height + CAPTION_HEIGHT), "#1f2430")
        frame.paste(screen.resize(ANIMATION_SIZE, Image.Resampling.LANCZOS), (0, CAPTION_HEIGHT))
        middle, font = (width / 2, CAPTION_HEIGHT / 2), ImageFont.load_default(22)
        ImageDraw.Draw(frame).text(middle, self.caption, "white", font, "mm")
        self.frames.append((frame, milliseconds))

    def move(self, point: QPoint) -> None:
        self.pointer = point
        xdotool("mousemove", *point.toTuple())

    def click(self, point: QPoint) -> None:
        self.move(point)
        xdotool("click", 1)
        self.settle()

    def drag(self, start: QPoint, end: QPoint) -> None:
        """Drag from one point to another. Qt runs a loop of its own meanwhile, so a timer takes the steps."""
        shares = [0.04, 0.1, 0.25, 0.45, 0.65, 0.85, 0.98, 1, 1]
        timer = QTimer(interval=250, singleShot=True)
        is_dropped = False

        def step() -> None:
            nonlocal is_dropped
            self.add_frame(70 if shares else 300)
            if shares:
                self.move(start + (end - start) * shares.pop(0))
                timer.start()
            else:
                xdotool("mouseup", 1)
                is_dropped = True

        self.move(start)
        xdotool("mousedown", 1)
        timer.timeout.connect(step)
        timer.start()
        wait_for(lambda: is_dropped)

    def tiles(self) -> dict[int, QPoint]:
        """Return the middle of each tile in sight, by its row."""
        view = self.grid.viewport()
        middles = {row: self.grid.tile_area(place).center() for place, row in enumerate(self.grid.rows)}
        return {row: view.mapToGlobal(point) for row, point in middles.items() if view.rect().contains(point)}

    def kind(self, row: int) -> str:
        return self.truth[self.project.snapshot.listing.paths[row]]

    def first_of(self, kind: str) -> int:
        return next(row for row in self.tiles() if self.kind(row) == kind)

    def start_class(self, name: str) -> None:
        row = self.first_of(name)
        self.drag(self.tiles()[row], centre(self.panels.bins.empty_bin))
        wait_for(
            lambda: QApplication.activeModalWidget() and QApplication.activeModalWidget().isActiveWindow()
        )
        xdotool("type", name)
        pause(500)
        self.add_frame(500)
        xdotool("key", "Return")
        self.settle()
        self.add_frame(700)

    def record_animation(self) -> None:
        """Teach all kinds but one, whose images then need correcting."""
        *taught, missed = sorted(set(self.truth.values()))
        self.click(centre(self.panels.places.buttons[self.panels.browser]))
        self.caption = "1. Drag an example of each kind to a bin"
        for number, name in enumerate(taught):
            before = len(self.frames)
            self.start_class(name)
            if number >= 2:
                del self.frames[before:-1]
        self.caption = "2. See the folder sorted, and an image's distance to each class"
        self.click(self.tiles()[self.first_of(missed)])
        pause(2500)
        self.add_frame(3000)
        self.caption = f"3. Correct one {missed}, and the others follow"
        self.start_class(missed)
        self.add_frame(2600)

    def save_groups(self) -> None:
        self.settle()
        self.panels.view(GroupsPage).refresh()
        self.settle()
        save(ImageGrab.grab(), "groups.png")

    def save_distances(self) -> None:
        status = self.project.snapshot.predictions.status
        self.click(next(point for row, point in self.tiles().items() if status[row] == Status.PREDICTED))
        pause(2500)
        save(ImageGrab.grab(), "window.png")
        inspector = self.panels.inspector
        left, top = inspector.mapToGlobal(QPoint()).toTuple()
        save(ImageGrab.grab((left, top, left + inspector.width(), top + inspector.height())), "distances.png")

    def save_check(self) -> None:
        self.panels.show_place("Check")
        self.settle()
        save(ImageGrab.grab(), "check.png")

    def save_animation(self) -> None:
        palette = self.frames[-1][0].quantize(128, Image.Quantize.FASTOCTREE)
        first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame, _ in self.frames)
        durations = [milliseconds for _, milliseconds in self.frames]
        first.save(ANIMATION, save_all=True, append_images=rest, duration=durations, loop=0, optimize=True)


def save_objects(window, folder: Path) -> None:
    """Show what is found in the first tray, once the next three are boxed."""
    truth = draw_trays(folder, count=6)
    file = folder / "labels.fewshot"
    with Project.create(file, folder, objects=True) as project:
        for path in list(truth)[1:4]:
            for kind, box in truth[path]:
                project.label(path, kind, box=box)
            project.mark_done(path)
        project.find_objects()
    window.app.open(file)
    wait_for(lambda: window.panels and window.app.project.snapshot.kind.is_searched)
    Recorder(window).settle()
    pause(3000)
    save(ImageGrab.grab(), "objects.png")


def save(picture: Image.Image, name: str) -> None:
    picture.save(IMAGES / name, optimize=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, subprocess.Popen(["openbox"]) as manager:
        os.environ.update(FEWSHOT_HOME=f"{scratch}/home", QT_QPA_PLATFORM="xcb")
        place_demo(Path(scratch, "beetles"))
        _, window = open_window(EngineProcess(), Path(scratch, "beetles"))
        try:
            window.setWindowFlag(Qt.WindowType.FramelessWindowHint)
            window.setGeometry(0, 0, *SCREEN)
            window.show()
            wait_for(lambda: window.panels)
            recorder = Recorder(window)
            recorder.save_groups()
            recorder.record_animation()
            recorder.save_distances()
            recorder.save_animation()
            recorder.save_check()
            save_objects(window, Path(scratch, "trays"))
        finally:
            window.close()
            window.app.engine.stop()
            manager.terminate()


if __name__ == "__main__":
    main()
