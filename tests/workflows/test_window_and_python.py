"""The same work, done in the window and from Python, leaves the same project file and the same history."""

import ast
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import fewshot_gui
from fewshot_gui import Project
from fewshot_gui.engine import edits
from fewshot_gui.engine.calls import CallKind
from fewshot_gui.images.demo import draw_trays
from fewshot_gui.items import Box
from fewshot_gui.ui.objects.images import ImagesPage
from fewshot_gui.ui.sequences.page import SequencesPage
from tests.project.plain import import_detections, start
from tests.ui.test_objects import draw
from tests.ui.test_sequences import click
from tests.ui.user import files


def tables(file):
    """Return the rows of every table, without what must differ: times, and the random name of a cache."""
    found = {}
    with closing(sqlite3.connect(file)) as database:
        for (table,) in database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall():
            columns = [name for _, name, *_ in database.execute(f"PRAGMA table_info({table})")]
            compared = ", ".join(name for name in columns if name not in ("time", "removed", "added"))
            found[table] = sorted(database.execute(f"SELECT {compared} FROM {table}"), key=repr)
    answered = {item for item, *_ in found["answers"]}  # the window may never copy a short-lived example
    found["copies"] = [copy for copy in found["copies"] if copy[0] in answered]
    answered_digests = {digest for image, digest, *_ in found["images"] if image in answered}
    # The window signs pictures in a pause, so it may never sign one whose answer was short-lived.
    found["signatures"] = [signature for signature in found["signatures"] if signature[0] in answered_digests]
    # Which predictions were made before their answers depends on when the model ran, not on the edits.
    found["blobs"] = [blob for blob in found["blobs"] if not blob[0].startswith("tested predictions")]
    found["settings"] = [(key, key == "objects" or value) for key, value in found["settings"]]
    return found


class Twins:
    """Two copies of one project file: the window opens one, and Python the other."""

    def __init__(self, user, project):
        self.user, self.file = user, project.pipeline.store.database.file
        project.embed()
        project.close()
        self.copy = shutil.copy(self.file, self.file.with_name("copy.fewshot"))
        user.window.app.open(self.file)
        user.settle()

    def compare(self, steps):
        """Compare the files, and again after each of the steps has been undone in both."""
        self.user.window.app.close()
        self.user.settle()
        for _ in range(steps):
            assert tables(self.file) == tables(self.copy)
            for file in (self.file, self.copy):
                with Project.open(file) as project:
                    assert project.undo()
        assert tables(self.file) == tables(self.copy)


def test_images(newcomer, tmp_path):
    twins, user = Twins(newcomer, start(tmp_path, 10)), newcomer
    folder = tmp_path / "photos"
    for path, name in (("0.bmp", "above"), ("1.bmp", "below")):
        user.click(path)
        user.menu("Label by Name…")
        user.answer(name)
    user.drop_on_bin(files(folder / "2.bmp"), "above")
    for path, key in (("3.bmp", "2"), ("4.bmp", "Return"), ("5.bmp", "Alt+0"), ("2.bmp", "Delete")):
        user.click(path)
        user.press(key)
    for _ in range(2):
        user.click("6.bmp")
        user.menu("Tag…")
        user.answer("blurred")
    user.click_bin("below")
    user.menu("Move Up")
    user.menu("Rename Class…")
    user.answer("beneath")

    with Project.open(twins.copy) as project:
        project.label("0.bmp", "above")
        project.label("1.bmp", "below")
        project.label(folder / "2.bmp", "above")
        project.label("3.bmp", "below")
        project.confirm("4.bmp")
        project.reject("5.bmp", project.prediction("5.bmp").label)
        project.unlabel("2.bmp")
        project.tag("6.bmp", "blurred")
        project.untag("6.bmp", "blurred")
        project.reorder_classes(["below"])
        project.rename_class("below", "beneath")
    twins.compare(steps=11)


def test_several_labels(newcomer, tmp_path):
    project = start(tmp_path, 10)
    project.label_many({"above": ["0.bmp", "2.bmp"], "below": ["1.bmp", "3.bmp"]})
    twins, user = Twins(newcomer, project), newcomer
    user.menu("Allow Several Labels…")
    user.click_button("Allow several labels")
    user.click("4.bmp")
    user.press("1", "2", "2")
    user.click("5.bmp")
    user.press("Return")

    with Project.open(twins.copy) as project:
        project.allow_several_labels()
        project.embed()
        project.label("4.bmp", "above")
        project.label("4.bmp", "below")
        project.reject("4.bmp", "below")
        project.confirm("5.bmp")
        assert set(project.prediction("5.bmp").statuses.values()) <= {"confirmed", "rejected"}
    twins.compare(steps=5)


def test_objects(newcomer, tmp_path):
    truth = dict(sorted(draw_trays(tmp_path / "trays", count=2).items()))
    first, second = truth
    project = Project.create(tmp_path / "trays.fewshot", tmp_path / "trays", objects=True)
    import_detections(project, {path: [box for _, box in own] for path, own in truth.items()})
    for name, box in truth[first]:
        project.label(first, name, box=box)
    twins, user = Twins(newcomer, project), newcomer
    page = user.panels.view(ImagesPage)
    user.press("Right")
    user.wait(lambda: page.editor.large)
    user.click_on(page.editor, page.editor.area(page.editor.rows[-1]).center().toPoint())
    (deleted,) = user.selected
    user.press("Delete")
    user.pick(page.new_boxes, user.classes[0])
    draw(user, page.editor, Box(0.1, 0.1, 0.2, 0.2))
    user.settle()
    (drawn,) = user.selected
    box = user.project.snapshot.listing.box(user.row(drawn))
    user.press("2", "Ctrl+D")

    with Project.open(twins.copy) as project:
        project.delete_objects(deleted)
        project.label(second, project.classes[0], box=box)
        project.label(drawn, project.classes[1])
        project.mark_done(second)
    twins.compare(steps=4)


def test_camera_traps(newcomer, card, tmp_path):
    folder, visits = card
    twins, user = Twins(newcomer, Project.create(tmp_path / "card.fewshot", folder, model="pixels")), newcomer
    user.click_on(user.panels.trap_offer.buttons[0])
    page = user.panels.view(SequencesPage)
    for position, name in ((5, "empty"), (1, "fox"), (3, "hare")):
        click(user, page, position)
        user.menu("Label by Name…")
        user.answer(name)
    click(user, page, 6)
    user.press("+", "+", user.project.snapshot.keys["fox"])
    click(user, page, 1)
    user.click_on(page.strip.viewport(), page.strip.switch_area(2).center())

    with Project.open(twins.copy) as project:
        project.set_camera_traps()
        project.embed()
        for position, name in ((5, "empty"), (1, "fox"), (3, "hare")):
            project.label_sequence(min(visits[position]), name)
        project.label_sequence(min(visits[6]), "fox", count=2)
        project.set_frame_empty(max(visits[1]))
    twins.compare(steps=6)


def test_every_edit_of_the_window_is_a_method_of_project():
    makers = {
        name: value for name, value in vars(edits).items() if getattr(value, "__name__", "") == "<lambda>"
    }
    calls = {name: make() for name, make in makers.items()}
    others = {name for name, call in calls.items() if call.method is not getattr(Project, name, None)}
    # These are public functions of `exchange`, which lies above `Project`; pausing changes no project;
    # and the study's form is parsed for `Project.set_study`.
    assert others == {"export", "import_labels", "import_metadata", "merge_project", "pause", "set_study"}
    assert {call.kind for call in calls.values()} == {CallKind.EDIT}


def writes_to_a_project(source):
    """Return the lines that open an edit, or reach the store by which a project is written."""
    lines = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute) and node.attr in ("edit", "store", "travel"):
            owner = node.value.attr if isinstance(node.value, ast.Attribute) else ast.unparse(node.value)
            if owner.endswith(("pipeline", "store")):
                lines.append(node.lineno)
    return lines


@pytest.mark.parametrize("package", ["engine", "ui"])
def test_neither_the_engine_nor_the_window_opens_an_edit(package):
    assert writes_to_a_project("with self._pipeline.edit('Title') as edit: project.pipeline.store") == [1, 1]
    sources = (Path(fewshot_gui.__file__).parent / package).rglob("*.py")
    found = {file: writes_to_a_project(file.read_text("utf-8")) for file in sources}
    assert len(found) > 5
    assert {name: lines for name, lines in found.items() if lines} == {}
