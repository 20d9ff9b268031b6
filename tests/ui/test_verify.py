import pytest
from PySide6.QtCore import Qt

from fewshot_gui.engine import edits
from fewshot_gui.ui.review.verify import Verify
from fewshot_gui.ui.state import screen


@pytest.fixture
def page(labeller):
    labeller.menu("Verify by the Page")
    return labeller.panels.view(Verify)


def shown(user, page):
    return [user.project.snapshot.listing.paths[row] for row in page.grid.rows]


def click(user, page, position, modifier=Qt.KeyboardModifier.NoModifier):
    user.click_on(page.grid.viewport(), page.grid.tile_area(position).center(), modifier)


def noes(user, name):
    no = user.project.snapshot.predictions.rejections()
    rows = no.rows[no.classes == user.classes.index(name)]
    return {user.project.snapshot.listing.paths[row] for row in rows}


def test_enter_answers_a_page_as_one_step_and_undo_brings_it_back_with_its_marks(labeller, page):
    name, paths, before = page.grid.question.name, shown(labeller, page), labeller.answers
    assert {each.path for each in page.examples.shown} == set(before[name])
    click(labeller, page, 1)
    labeller.press("Right", "Space")
    assert page.answer_button.text() == f"{len(paths) - 2} yes, 2 no"
    labeller.press("Return")
    assert noes(labeller, name) == set(paths[1:3])
    assert set(labeller.examples(name)) == {*before[name], paths[0], *paths[3:]}
    assert page.grid.question.name != name
    labeller.press("Ctrl+Z")
    assert (labeller.answers, noes(labeller, name)) == (before, set())
    assert (page.grid.question.name, shown(labeller, page), len(page.grid.question.marked)) == (
        name,
        paths,
        2,
    )


def test_a_flipped_page_says_yes_only_to_the_marked_and_a_key_names_one_at_once(labeller, page):
    name, paths = page.grid.question.name, shown(labeller, page)
    other = next(each for each in labeller.classes if each != name)
    labeller.press("Ctrl+I")
    assert page.title.text().startswith("Are any")
    click(labeller, page, 0)
    click(labeller, page, 1)
    labeller.press(str(labeller.classes.index(other) + 1))
    assert shown(labeller, page) == paths
    labeller.press("Return")
    assert [labeller.verdict(path) for path in paths[:2]] == [("confirmed", name), ("confirmed", other)]
    assert noes(labeller, name) == set(paths[2:])


def test_a_second_enter_does_not_reach_the_next_page(labeller, page, monkeypatch):
    first, before = len(page.grid.rows), labeller.project.counts.answered
    labeller.project.screen = screen.ScreenChanges()
    monkeypatch.setattr(screen, "REACTION_SECONDS", 3600)
    labeller.press("Return", "Return")
    assert labeller.project.counts.answered == before + first
    assert "Nothing was labelled" in labeller.said


def test_a_page_follows_its_class_through_a_rename_and_a_deletion(labeller, page):
    paths = shown(labeller, page)
    labeller.project.send(edits.rename_class(page.grid.question.name, "<b>renamed"))
    labeller.settle()
    assert (shown(labeller, page), "<b>renamed?" in page.title.text()) == (paths, True)
    labeller.project.send(edits.delete_class("<b>renamed"))
    labeller.settle()
    assert page.grid.question.name in labeller.classes


def test_a_folder_with_an_unmet_class_is_finished_by_pages_and_names(labeller, kinds):
    labeller.project.send(edits.delete_class(unmet := labeller.classes[-1]))
    labeller.menu("Verify by the Page")
    page, named = labeller.panels.view(Verify), 0
    truth = {path: name for name, paths in kinds.items() for path in paths}
    for _ in range(len(truth)):
        if page.summary.isVisible():
            break
        if page.grid.question.name is None:
            labeller.type("x")
            labeller.answer(truth[labeller.selected[0]])
            named += 1
            continue
        assert page.grid.tile_layout.height <= page.grid.viewport().height()
        for position, path in enumerate(shown(labeller, page)):
            if (truth[path] == page.grid.question.name) == page.grid.question.marks_mean_yes:
                click(labeller, page, position)
        labeller.press("Return")
    assert {path: labeller.verdict(path) for path in truth} == {p: ("confirmed", n) for p, n in truth.items()}
    assert (named > 0, unmet in labeller.classes) == (True, True)
    assert page.summary.text.text() == "48 images in 6 classes: 48 answered by a person."
    labeller.press("Ctrl+Z")
    assert page.grid.isVisible()
    assert len(page.grid.open_rows())


def test_select_all_and_enter_leaves_the_tiles_that_were_never_in_sight(labeller):
    last = next(path for path in labeller.shown[::-1] if labeller.verdict(path)[0] == "predicted")
    before = labeller.project.counts.answered
    labeller.press("Ctrl+A", "Return")
    assert before < labeller.project.counts.answered
    assert (labeller.verdict(last)[0], "had not been on screen" in labeller.said) == ("predicted", True)


def test_confirm_page_says_why_it_refuses(labeller):
    labeller.press("Shift+Return")
    assert "has no pages" in labeller.said
    labeller.project.send(edits.set_unknown_threshold(0.01))
    labeller.press("Ctrl+R", "Shift+Return")
    assert "no prediction to confirm" in labeller.said
