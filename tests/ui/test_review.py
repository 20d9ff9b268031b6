import shutil

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QApplication

from fewshot_gui.engine import edits
from fewshot_gui.items import Status
from fewshot_gui.ui.panels.groups import GroupsPage, RepeatsPage
from fewshot_gui.ui.panels.unknown import UnknownPage
from fewshot_gui.ui.review.audit import AuditQuestions
from fewshot_gui.ui.review.to_review import ToReview


def paths(user, rows):
    return [user.project.snapshot.listing.paths[row] for row in rows]


def test_a_folder_with_no_labels_opens_on_groups_and_one_becomes_a_class(newcomer, project, tmp_path):
    project.close()
    newcomer.window.app.open(tmp_path / "beetles.fewshot")
    newcomer.wait(lambda: newcomer.panels and newcomer.panels.view(GroupsPage).grid.groups)
    page = newcomer.panels.view(GroupsPage)
    assert page.isVisible()
    newcomer.click_on(page.grid.viewport(), page.grid.tile_layout.heading(0).center())
    chosen = newcomer.selected
    assert len(chosen) > 2
    assert set(chosen) <= set(paths(newcomer, page.grid.groups[0]))
    newcomer.type("w")
    newcomer.answer("weevil")
    assert sorted(newcomer.examples("weevil")) == chosen


def test_suggestions_take_one_key_each_or_one_for_the_page(labeller):
    labeller.press("Ctrl+R")
    grid = labeller.panels.view(ToReview).grid
    first = paths(labeller, grid.rows)
    assert labeller.selected == first[:1]
    labeller.press("3")
    assert (labeller.verdict(first[0]), labeller.selected) == (("confirmed", labeller.classes[2]), first[1:2])
    shown = {path: labeller.verdict(path)[1] for path in first}
    labeller.press("Shift+Return")
    assert all(labeller.verdict(path) == ("confirmed", name) for path, name in shown.items() if name)
    labeller.panels.view(ToReview).skip()
    labeller.settle()
    assert not set(first) & set(paths(labeller, grid.rows))


def test_the_threshold_is_dragged_and_undone(labeller):
    labeller.turn_to(page := labeller.panels.view(UnknownPage))
    before = page.windowTitle()
    page.threshold.setValue(page.threshold.maximum())
    labeller.settle()
    unknown = {path for path in labeller.shown if labeller.verdict(path)[0] == "unknown"}
    assert (set(paths(labeller, page.grid.rows)), page.windowTitle()) == (unknown, f"Unknown  {len(unknown)}")
    assert page.windowTitle() != before
    labeller.press("Right", "1", "Escape")
    assert page.threshold.value() == page.threshold.maximum()
    assert {labeller.verdict(path)[0] for path in paths(labeller, page.grid.rows)} == {"unknown"}
    labeller.press("Ctrl+Z")
    labeller.press("Ctrl+Z")
    assert page.windowTitle() == before


def test_repeats_are_side_by_side_and_labelled_together(labeller, kinds, folder):
    original = next(iter(kinds.values()))[5]
    (folder / "again.jpg").write_bytes((folder / original).read_bytes() + b"\0")
    shutil.copy(folder / original, folder / "same.jpg")
    labeller.wait(lambda: "same.jpg" in labeller.shown)
    labeller.settle()
    labeller.turn_to(labeller.panels.view(RepeatsPage))
    grid = labeller.panels.view(RepeatsPage).grid
    group = next(n for n, rows in enumerate(grid.groups) if original in paths(labeller, rows))
    labeller.press(*["Down"] * (group + 1), "1")
    copies, name = (original, "again.jpg", "same.jpg"), labeller.classes[0]
    assert [labeller.verdict(path) for path in copies] == [("confirmed", name)] * 3
    assert len(set(copies) & set(labeller.examples(name))) == 2  # identical files are one example


def test_groups_are_made_afresh_after_an_undo(labeller):
    labeller.project.send(edits.set_unknown_threshold(0.01))
    labeller.project.send(edits.label(labeller.shown[20:], labeller.classes[0]))
    labeller.turn_to(page := labeller.panels.view(GroupsPage))
    labeller.press("Ctrl+Z")
    assert sum(map(len, page.grid.groups)) == labeller.project.counts.by_status[Status.UNKNOWN] > 20


def test_groups_stay_while_they_are_labelled_and_are_made_afresh_on_return(labeller):
    labeller.project.send(edits.set_unknown_threshold(0.01))
    labeller.turn_to(page := labeller.panels.view(GroupsPage))
    before = sum(map(len, page.grid.groups))
    labeller.press("Down", "1")
    assert sum(map(len, page.grid.groups)) == before
    labeller.turn_to(labeller.panels.browser)
    labeller.turn_to(page)
    assert sum(map(len, page.grid.groups)) == labeller.project.counts.by_status[Status.UNKNOWN] < before


def test_an_answer_that_fails_closes_the_audit_and_says_why(labeller):
    labeller.menu("Audit…")
    labeller.dialog.confidence.setValue(0)
    labeller.dialog.accept()
    labeller.project.send(edits.delete_class(labeller.classes[-1]))
    labeller.settle()
    labeller.press("1")
    assert (QApplication.activeModalWidget(), "deleted or merged" in labeller.warning) == (None, True)


def test_an_audit_hides_the_predictions_and_accepts_them_when_it_passes(labeller, kinds):
    truth = {path: str(key) for key, each in enumerate(kinds.values(), 1) for path in each}
    labeller.menu("Audit…")
    labeller.dialog.target.setValue(50)
    labeller.dialog.confidence.setValue(0)
    labeller.settle()
    assert "answers if all of them agree" in labeller.dialog.summary.text()
    labeller.dialog.accept()
    labeller.settle()
    assert labeller.dialog.geometry().contains(labeller.window.geometry().center() + QPoint(200, 200))
    while isinstance(questions := labeller.dialog, AuditQuestions):
        labeller.wait(lambda: questions.ready)
        labeller.press(truth[questions.now.question])
    assert "At least 50% of these" in labeller.question
    assert [labeller.verdict(path)[0] for path in labeller.shown].count("accepted") > 10
    labeller.close_dialogs()
    labeller.menu("Audit…")
    assert "Last audit: At least 50%" in labeller.question
    labeller.close_dialogs()
    labeller.press("Ctrl+Z")
    labeller.menu("Audit…")
    assert "Last audit: At least 50%" not in labeller.question


def test_confirm_page_gives_unknown_images_the_class_that_their_tiles_ask_about(labeller):
    labeller.project.send(edits.set_unknown_threshold(0.01))
    labeller.settle()
    labeller.press("Ctrl+R")
    rows, predictions = labeller.panels.view(ToReview).grid.rows, labeller.project.snapshot.predictions
    assert (predictions.status[rows] == Status.UNKNOWN).sum() > 1
    asked = [("confirmed", labeller.classes[index]) for index in predictions.nearest[rows]]
    labeller.press("Shift+Return")
    assert list(map(labeller.verdict, paths(labeller, rows))) == asked
