"""Every wrong call to the public interface gets a FewshotError that names its cause."""

import inspect
import os
import sqlite3
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

import fewshot_gui
from fewshot_gui import FewshotError, Project
from fewshot_gui.cli import main
from fewshot_gui.items.predictions import Answers, ImageScores
from fewshot_gui.items.shown import Shown
from fewshot_gui.prediction.rules import Exclusive
from fewshot_gui.project.study import Study
from tests.project.plain import start, with_status

TOO_LONG = "xxxxxxxx" if os.name == "nt" else "too long"  # Windows has no error of its own for that

NO_ANSWERS = Answers(np.zeros(0, np.int64), np.zeros(0, np.int16), np.zeros(0, np.int8))

CALLS = [
    *(name for name in dir(Project) if name[0] != "_" and callable(getattr(Project, name))),
    "export",
    "import_labels",
    "import_metadata",
]
RIGHT = {
    "path": "0.bmp",
    "paths": ["0.bmp"],
    "labels": {"a": "0.bmp"},
    "count": 1,
    "novelty": 1,
    "rule": "all",
    "fields": {"sex": "female"},
    "outline": [(0, 0), (4, 0), (4, 4)],
}
RIGHT |= {"box": [0, 0, 1, 1], "seconds": 1, "columns": ["a"], "study": Study(), "micrometres": 1}
RIGHT |= {"shown": Shown([], [], Exclusive.of(0, NO_ANSWERS, ImageScores.none(0, 0), 1), np.zeros(0, bool))}
NEVER_RIGHT = [b"0.bmp", object(), [None], np.zeros((2, 2, 2)), {None: 3}, lambda: None]


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with start(tmp_path) as project:
        project.label("0.bmp", "a")
        yield project


def prepared(project, name):
    """Return a public function, and arguments of the right types for it."""
    function = getattr(project, name, None) or getattr(fewshot_gui, name)
    needed = (
        each.name for each in inspect.signature(function).parameters.values() if each.default is each.empty
    )
    right = RIGHT | {"project": project, "target": 0.9 if "audit" in name else "a"}
    return function, {argument: right.get(argument, "a") for argument in needed}


def test_an_argument_of_the_wrong_type_is_named(project):
    for name in CALLS:
        function, right = prepared(project, name)
        parameters = inspect.signature(function).parameters.values()
        for argument in (each.name for each in parameters if each.kind != each.VAR_KEYWORD):
            for wrong in NEVER_RIGHT:
                with pytest.raises(FewshotError, match=f"^{name}: {argument} "):
                    function(**right | {argument: wrong})
    assert (project.undo(), project.undo()) == (True, False)


def test_a_closed_project_says_so_whatever_is_asked(project):
    Path("a").write_text("path,label\n0.bmp,a\n")
    project.close()
    for name in sorted(set(CALLS) - {"create", "open", "close", "add_examples_from", "relink"}):
        function, right = prepared(project, name)
        with pytest.raises(FewshotError, match="closed"):
            function(**right)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda project: project.label(None, "a"), "paths must be a path or .* not None"),
        (lambda project: project.label("a\0.bmp", "a"), "no path can"),
        (lambda project: project.label(["0.bmp", 7], "a"), "paths must be .* cannot hold 7"),
        (lambda project: project.label("a\nb.bmp", "a"), r"^a\\nb.bmp: no such image"),
        (lambda project: project.label(["0.bmp"]), "missing a required argument: 'name'"),
        (lambda project: project.label_many([("a", "0.bmp")]), "must be a dict"),
        (lambda project: project.suggest(2.5), "whole number"),
        (lambda project: project.set_unknown_threshold(10**400), "must be a number"),
        (lambda project: project.set_unknown_threshold(float("nan")), "finite"),
        (lambda project: project.frame(intensity="auto"), "'folder'"),
        (lambda project: Project.open("x" * 300), TOO_LONG),
        (lambda project: Project.open("~no-such-user/p.fewshot"), "no project file"),
        (lambda project: Project.create("q.fewshot", "photos", multi_label="no"), "True or False"),
    ],
)
def test_a_wrong_value_is_explained(project, call, message):
    with pytest.raises(FewshotError, match=message):
        call(project)


def test_numpy_values_paths_and_generators_are_right(project):
    project.label((Path(f"{n}.bmp") for n in (1, 3)), np.str_("b"), box=np.array([0, 0, 1, 1], np.float32))
    project.label_many({"a": iter(["2.bmp"]), "c": np.array(["4.bmp"])})
    project.unlabel({"3.bmp": None}.keys())
    project.unlabel({"4.bmp": None})
    project.set_unknown_threshold(Decimal(2))
    project.embed(None)
    assert len(project.suggest(np.int64(2))) == 2
    assert with_status(project, "confirmed") == {"0.bmp": "a", "1.bmp": "b", "2.bmp": "a"}


def test_an_old_sqlite_is_named(project, monkeypatch, capsys):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 36, 0))
    with pytest.raises(FewshotError, match=r"SQLite 3\.36\.0, and fewshot needs 3\.37"):
        Project.open("p.fewshot")
    assert main(["demo"]) == 1
    assert "needs 3.37" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("x" * 300, TOO_LONG),
        ("embed", "required"),
        ("embed photos --nope", "--nope"),
        ("embed photos/0.bmp", "this is a file"),
        ("export photos --out a.csv", "is a folder"),
        ("evaluate photos --shots 0", "above 0"),
        ("train photos --out m --hold-out some", "'some' is not from 0"),
    ],
)
def test_a_wrong_command_gets_one_line(project, command, cause, capsys):
    with pytest.raises(SystemExit) as ended:
        raise SystemExit(main(command.split()))
    (line,) = capsys.readouterr().err.splitlines()
    assert (bool(ended.value.code), cause in line) == (True, True)


def test_numpy_numbers_are_stored_as_plain_numbers(traps):
    traps.shift_clock("south", np.int64(3600))
    traps.set_sequence_gap(np.float32(90))
    traps.set_stations(np.int8(1))
    traps.set_pixel_size(np.float16(0.5))
    settings = traps.pipeline.store.state.settings
    assert (settings.sequence_gap, settings.station, settings.pixel_size) == (90, 1, 0.5)
    assert (type(settings.sequence_gap), type(settings.station)) == (float, int)
