"""Boxing, correcting and counting objects in the window."""

from dataclasses import replace

import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QCheckBox

from fewshot_gui import Project
from fewshot_gui.engine import edits
from fewshot_gui.images.demo import draw_trays
from fewshot_gui.items import Box, Status
from fewshot_gui.ui.jobs import JOBS, JobList
from fewshot_gui.ui.objects.images import ImagesPage
from fewshot_gui.ui.outlines import area_of
from fewshot_gui.ui.results.counts import CountsPage, CountsTable
from fewshot_gui.ui.review.needs import EveryImage
from tests.project.plain import import_detections


def drag(view, start, end):
    QTest.mousePress(view, Qt.MouseButton.LeftButton, pos=start.toPoint())
    QTest.mouseMove(view, end.toPoint())
    QTest.mouseRelease(view, Qt.MouseButton.LeftButton, pos=end.toPoint())


def draw(user, view, box):
    user.wait(lambda: view.large)
    area = area_of(box, view.placed())
    drag(view, area.topLeft(), area.bottomRight())


def boxes(user, page):
    return [user.project.snapshot.listing.box(row) for row in page.editor.rows]


@pytest.fixture
def counter(newcomer, tmp_path):
    """Someone at the second of three images that another detector has boxed. The first is named."""
    truth = dict(sorted(draw_trays(folder := tmp_path / "trays", count=3).items()))
    with Project.create(tmp_path / "trays.fewshot", folder, objects=True) as project:
        import_detections(project, {path: [box for _, box in own] for path, own in truth.items()})
        for name, box in truth[min(truth)]:
            project.label(min(truth), name, box=box)
    newcomer.window.app.open(tmp_path / "trays.fewshot")
    newcomer.settle()
    newcomer.press("Right")
    return newcomer, newcomer.panels.pages.currentWidget(), truth


def test_a_box_in_the_large_view_starts_finding_and_undo_ends_it(labeller):
    user, before = labeller, labeller.answers
    user.press("Ctrl+P", "Right", "Space")
    (path,), page = user.selected, user.panels.view(ImagesPage)
    assert page not in user.panels.places.pages_of(0)
    draw(user, user.panels.viewer, Box(0.25, 0.25, 0.75, 0.75))
    user.dialog.findChild(QCheckBox).setChecked(True)
    user.answer("wing")
    assert (page.isVisible(), page.path, user.panels.viewer.isVisible()) == (True, path, False)
    assert [each.partition("#")[0] for each in user.examples("wing")] == [path]
    user.press("Ctrl+Z")
    assert (user.answers, page.isVisible()) == (before, False)


def test_boxes_are_drawn_renamed_moved_and_deleted(counter):
    user, page, _ = counter
    start, editor = boxes(user, page), page.editor
    user.press("1")
    draw(user, editor, new := Box(0.1, 0.1, 0.2, 0.2))
    user.settle()
    (path,) = user.selected
    assert user.verdict(path) == ("confirmed", user.classes[0])
    assert user.project.snapshot.listing.box(user.row(path)) == pytest.approx(new, abs=0.005)
    user.press("2")
    assert (user.selected, user.verdict(path)) == ([path], ("confirmed", user.classes[1]))
    assert page.new_boxes.currentText() == user.classes[1]

    area = editor.area(user.row(path))
    edge = QPointF(area.right(), area.center().y())
    drag(editor, edge, edge + QPointF(0.1 * editor.placed().width(), 30))
    user.settle()
    (moved,) = user.selected
    assert user.project.snapshot.listing.box(user.row(moved)) == pytest.approx(
        new._replace(right=0.3), abs=0.005
    )
    assert user.verdict(moved) == ("confirmed", user.classes[1])
    user.press("Delete")
    assert user.selected == []
    user.click_on(editor, editor.area(editor.rows[-1]).center().toPoint())
    user.press("Delete")
    assert start[-1] not in boxes(user, page)
    user.press(*["Ctrl+Z"] * 5)
    assert boxes(user, page) == start


def test_done_confirms_what_is_shown_goes_on_and_is_counted(counter):
    user, page, truth = counter
    paths, rows = list(truth), page.editor.rows
    user.wait(lambda: page.editor.large)
    user.press("Ctrl+D")
    assert page.path == paths[2]
    assert {user.verdict(user.shown[row])[0] for row in rows} == {"confirmed"}
    user.turn_to(counts := user.panels.view(CountsPage))
    table = counts.table
    lines = [
        [table.data(table.index(line, column)) for column in range(table.columnCount())] for line in range(4)
    ]
    names = [name for name, _ in truth[paths[0]]]
    assert lines[1] == [
        paths[0],
        "searched",
        str(len(names)),
        *(str(names.count(each)) for each in user.classes),
        "0",
    ]
    assert lines[2][:3] == [paths[1], "done", str(len(rows))]
    assert lines[0][:3] == ["Boxes in all images", "1 done", str(sum(int(line[2]) for line in lines[1:]))]
    counts.view.activated.emit(table.index(1, 0))
    assert (page.isVisible(), page.path) == (True, paths[0])


def test_counts_say_which_images_have_objects_that_are_not_counted_yet(counter):
    user, page, _ = counter
    snapshot = user.project.snapshot
    (status := snapshot.predictions.status.copy())[page.editor.rows[0]] = Status.PENDING
    table = CountsTable()
    table.count(replace(snapshot, predictions=replace(snapshot.predictions, status=status)))
    assert [table.data(table.index(line, 1)) for line in (1, 2, 3)] == ["searched", "counting", "searched"]


def test_the_grid_shows_crops_and_the_large_view_shows_their_image(counter):
    user, _, _ = counter
    user.turn_to(user.panels.browser)
    user.click(path := user.shown[0])
    width, height = map(int, path.split(",")[-2:])
    crop = user.project.thumbnails.get_any_size(path)
    assert crop.width() / crop.height() == pytest.approx(width / height, rel=0.15)
    user.wait(lambda: user.panels.inspector.preview.large)
    assert user.panels.inspector.preview.large.size[0] < 1.3 * width
    user.press("Space")
    user.wait(lambda: user.panels.viewer.large)
    assert user.panels.viewer.large.size == (640, 480)


def test_a_few_boxes_find_the_rest_in_the_background(newcomer, tmp_path):
    user, truth = newcomer, dict(sorted(draw_trays(folder := tmp_path / "trays", count=2).items()))
    user.open(folder)
    user.click_on(user.panels.bins.jobs.cards[JOBS[1]])
    page, (first, second) = user.panels.pages.currentWidget(), truth
    draw(user, page.editor, truth[first][0][1])
    user.dialog.field.setText("beetle")
    user.dialog.field.returnPressed.emit()
    user.wait(lambda: user.selected)
    for _, box in truth[first][1:5]:
        user.project.selection.clear()
        draw(user, page.editor, box)
        user.wait(lambda: user.selected)
    user.settle()
    user.press("Right")
    assert page.path == second
    assert len(boxes(user, page)) >= len(truth[second]) / 2
    assert user.project.counts.by_class[0] > 5


def test_the_folder_is_done_only_when_its_images_are_and_not_when_its_crops_are(counter):
    user, _, truth = counter
    user.project.send(edits.label(list(user.project.snapshot.listing.paths), user.classes[0]))
    user.settle()
    user.check.begin(EveryImage)
    assert "look through 3 images" in user.check.needs.outcome.text()
    assert "Done" in user.panels.next_step.advice.text()
    user.project.send(edits.mark_done(list(truth)))
    user.settle()
    user.check.begin(EveryImage)
    assert "The folder is done" in user.check.needs.outcome.text()
    assert "export" in user.panels.next_step.advice.text()


def test_enough_done_images_to_learn_from_do_not_finish_the_folder(counter, monkeypatch):
    monkeypatch.setattr("fewshot_gui.ui.next_step._ENOUGH_DONE", 1)
    user, _, truth = counter
    user.project.send(edits.label(list(user.project.snapshot.listing.paths), user.classes[0]))
    user.project.send(edits.mark_done(min(truth)))
    user.settle()
    assert "missed objects in 2 more images" in user.panels.next_step.advice.text()


def test_a_key_or_a_name_always_sets_the_class_of_new_boxes(counter):
    user, page, _ = counter
    user.press("1", "Down", "2")
    assert (len(user.selected), page.new_boxes.currentText()) == (1, user.classes[1])
    user.type("w")
    user.answer("weevil")
    assert page.new_boxes.currentText() == "weevil"
    assert "1 object as weevil" in user.said


def test_a_project_with_boxes_keeps_its_job(counter):
    user, page, _ = counter
    before = user.answers
    user.menu("Job…")
    user.click_on(user.dialog.findChild(JobList).cards[JOBS[2]])
    user.click_button(JOBS[2].title)
    assert (user.answers, page.isVisible(), "has boxes" in user.warning) == (before, True, True)
