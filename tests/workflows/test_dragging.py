"""The main job with a real pointer and real keys, under Xvfb and a window manager."""

import csv
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="drives an X display")


class Screen:
    def __init__(self, stack, folder):
        self._stack, self._folder = stack, folder
        self._environment = os.environ | {"QT_QPA_PLATFORM": "xcb", "FEWSHOT_HOME": str(folder / "home")}
        server = self.start("Xvfb", "-displayfd", "1", "-screen", "0", "1600x900x24", "-nolisten", "tcp")
        self._environment["DISPLAY"] = f":{server.stdout.readline().strip()}"
        self.start("openbox", "--startup", "echo up").stdout.readline()

    def start(self, *command):
        process = subprocess.Popen(command, env=self._environment, stdout=subprocess.PIPE, text=True)
        self._stack.enter_context(process)
        self._stack.callback(process.terminate)
        return process

    def run(self, program, argument):
        """Returns a function that waits until the program's state meets a condition, and gives it."""
        file = self._folder / f"{program}.json"
        self.start(sys.executable, Path(__file__).with_name("desktop.py"), program, file, argument)

        def when(condition=lambda state: True):
            state, deadline = None, time.monotonic() + 120
            while not (state and state["ready"] and condition(state)):
                assert time.monotonic() < deadline, state
                time.sleep(0.1)
                state = json.loads(file.read_text()) if file.exists() else None
            return state

        return when

    def do(self, *words):
        subprocess.run(["xdotool", *map(str, words)], env=self._environment, check=True)
        time.sleep(0.1)  # between processes, a drag needs time for each step

    def enter(self, text):
        """In place of what the field holds."""
        self.do("key", "ctrl+a", "type", text)
        self.do("key", "Return")

    def click(self, point):
        self.do("mousemove", *point, "click", 1)

    def drag(self, start, end):
        self.do("mousemove", *start, "mousedown", 1)
        for share in (0.04, 0.1, 0.5, 0.9, 0.98, 1, 1):
            self.do("mousemove", *(round(a + share * (b - a)) for a, b in zip(start, end, strict=True)))
        self.do("mouseup", 1)


@pytest.fixture
def screen(tmp_path):
    with ExitStack() as stack:
        yield Screen(stack, tmp_path)


def test_examples_are_dragged_a_prediction_corrected_and_undone_and_all_exported(
    screen, folder, kinds, tmp_path
):
    window = screen.run("application", folder)
    screen.click(window()["browser_tab"])
    tiles = window(lambda state: state["tiles"])["tiles"]
    in_sight = sorted(([path for path in paths if path in tiles] for paths in kinds.values()), key=len)
    ones, others = in_sight[-2:]

    for name, path in (("one", ones[0]), ("other", others[0])):
        screen.drag(tiles[path], window()["empty_bin"])
        window(lambda state: state["front"] == "New class")
        screen.enter(name)
        window(lambda state, name=name: name in state["bins"] and state["front"] != "New class")
    screen.drag(tiles[others[1]], window()["bins"]["other"])
    window(lambda state: state["examples"]["other"] == others[:2])

    (outside := tmp_path / "from the web.jpg").write_bytes((folder / ones[1]).read_bytes() + b"\0")
    screen.drag(screen.run("file_manager", outside)()["icon"], window()["bins"]["one"])
    before = window(lambda state: len(state["examples"]["one"]) == 2)
    assert before["examples"]["one"][1].endswith(outside.name)
    assert before["predictions"][ones[2]] == ["predicted", "one"]
    assert before["predictions"][others[2]] == ["predicted", "other"]

    screen.click(tiles[ones[2]])
    window(lambda state: state["front"])
    screen.do("key", "2")
    corrected = window(lambda state: state["predictions"][ones[2]] == ["confirmed", "other"])
    assert "Labelled 1 image as other" in corrected["said"]
    screen.do("key", "ctrl+z")
    window(lambda state: state["predictions"] == before["predictions"])

    screen.do("key", "ctrl+e")
    window(lambda state: state["front"] == "Export CSV")
    screen.enter(tmp_path / "out.csv")
    window(lambda state: state["said"].startswith("Exported"))
    with (tmp_path / "out.csv").open() as file:
        rows = {row["path"]: [row["status"], row["label"] or None] for row in csv.DictReader(file)}
    assert rows == before["predictions"]
