import shutil

from fewshot_gui.engine import edits
from fewshot_gui.items import Status
from fewshot_gui.ui.panels.groups import GroupsPage, RepeatsPage
from fewshot_gui.ui.panels.unknown import UnknownPage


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
