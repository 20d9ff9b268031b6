"""Check in a camera-trap project."""

import pytest

from fewshot_gui.engine import edits
from tests.cards import label_visits


@pytest.fixture(autouse=True)
def _survey(newcomer, traps, visits, tmp_path):
    label_visits(traps, [visits[at] for at in (0, 3, 5)])
    traps.embed()
    traps.close()
    newcomer.window.app.open(tmp_path / "survey.fewshot")
    newcomer.settle()


def key(user, name):
    return user.project.snapshot.keys[name]


def test_check_asks_about_a_visit_and_undo_asks_again(newcomer, visits):
    newcomer.press("Ctrl+R")
    check, paths = newcomer.check, newcomer.project.snapshot.listing.paths
    assert check.advice.text() == "7 to go"
    while len(check.question.rows) == 1:
        check.skip()
        newcomer.settle()
    asked = [paths[row] for row in check.question.rows]
    assert asked in map(list, visits)
    first = check.one_image.path
    newcomer.press("Right")
    assert check.one_image.path == asked[(asked.index(first) + 1) % len(asked)]
    newcomer.press(key(newcomer, "fox"))
    assert newcomer.project.snapshot.undo == "Label 1 sequence as fox"
    assert all(newcomer.verdict(path)[0] == "predicted" for path in asked)
    assert not set(asked) & {paths[row] for row in check.question.rows}
    newcomer.press("Ctrl+Z")
    assert [paths[row] for row in check.question.rows] == asked


def test_every_image_seen_finishes_the_visits_and_pages_only_empty_frames(newcomer, visits):
    truth = {path: name for visit in visits for path, name in visit.items()}
    newcomer.project.send(edits.add_class("person"))
    newcomer.press("Ctrl+Shift+V")
    while newcomer.check.question:
        question = newcomer.check.question
        shown = [truth[newcomer.project.snapshot.listing.paths[row]] for row in question.rows]
        assert question.is_visit or question.name == "empty"
        newcomer.press(key(newcomer, max(shown)) if question.is_visit else "Return")
    assert not newcomer.project.counts.open
