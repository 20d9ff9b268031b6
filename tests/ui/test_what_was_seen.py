"""A key applies to what was on the screen when the person decided to press it."""

import numpy as np
import pytest
from PySide6.QtGui import QAction

from fewshot_gui.engine import edits
from fewshot_gui.ui.panels.groups import GroupsPage, RepeatsPage
from fewshot_gui.ui.plots.confusion import ConfusionPage
from fewshot_gui.ui.plots.map import MapPage
from fewshot_gui.ui.state import screen


@pytest.fixture
def stop_seeing(labeller, monkeypatch):
    """From this call on, every change on the screen is too recent to have been seen."""

    def stop():
        labeller.project.screen = screen.ScreenChanges()
        labeller.project.screen.show(labeller.grid.visible_rows())
        monkeypatch.setattr(screen, "REACTION_SECONDS", 3600)

    return stop


def test_select_all_and_enter_while_a_filter_is_being_applied_confirms_nothing(labeller):
    before = labeller.answers
    labeller.project.order.show(label=labeller.classes[0])
    labeller.hurry("Ctrl+A", "Return")
    labeller.settle()
    assert (labeller.answers, "Nothing was labelled" in labeller.said) == (before, True)


def test_select_all_before_the_filtered_page_arrives_leaves_nothing_hidden_selected(labeller):
    labeller.project.order.show(label=labeller.classes[0])
    labeller.hurry("Ctrl+A")
    labeller.settle()
    assert labeller.selected == []


def test_select_all_and_enter_just_after_a_page_is_sorted_confirms_nothing(labeller, stop_seeing):
    before = labeller.answers
    stop_seeing()
    labeller.pick(labeller.panels.browser.filters.sort, "By confidence")
    labeller.press("Ctrl+A", "Return", "1", "Delete")
    assert labeller.answers == before


def test_enter_leaves_a_prediction_that_has_just_changed(labeller, stop_seeing):
    before = {path: labeller.verdict(path) for path in labeller.shown}
    stop_seeing()
    labeller.project.send(edits.merge_classes(*labeller.classes[:-3:-1]))
    labeller.settle()
    now = {path: labeller.verdict(path) for path in before if labeller.verdict(path)[0] == "predicted"}
    changed = {path for path in now if now[path] != before[path]}
    labeller.press("Ctrl+A", "Return")
    assert {path for path in now if labeller.verdict(path)[0] != "confirmed"} >= changed != set()
    assert any(labeller.verdict(path)[0] == "confirmed" for path in now)
    assert "just changed" in labeller.said


def test_enter_straight_after_a_correction_does_not_take_it_back(labeller):
    path = next(each for each in labeller.shown[:-1] if labeller.verdict(each)[0] == "predicted")
    other = next(name for name in labeller.classes if name != labeller.verdict(path)[1])
    labeller.click(path)
    labeller.hurry(str(labeller.classes.index(other) + 1), "Left", "Return")
    labeller.settle()
    assert labeller.verdict(path) == ("confirmed", other)


def test_a_group_that_was_selected_before_regroup_is_not_labelled(labeller):
    labeller.project.send(edits.set_unknown_threshold(0.01))
    labeller.turn_to(page := labeller.panels.view(GroupsPage))
    labeller.press("Down", "1")
    before = labeller.answers
    assert labeller.selected
    page.refresh()
    labeller.settle()
    labeller.press("2")
    assert (labeller.selected, labeller.answers) == ([], before)


@pytest.mark.parametrize(("view", "left"), [(RepeatsPage, 0), (ConfusionPage, 1), (MapPage, 48)])
def test_turning_to_another_tab_keeps_only_the_selection_that_it_shows(view, left, labeller):
    labeller.press("Ctrl+A")
    labeller.turn_to(labeller.panels.view(view))
    assert len(labeller.selected) == left


def test_returning_to_a_filtered_grid_drops_a_selection_that_it_hides(labeller):
    labeller.pick(labeller.panels.browser.filters.status, "Confirmed")
    labeller.project.send(edits.set_unknown_threshold(0.01))
    labeller.turn_to(labeller.panels.view(GroupsPage))
    labeller.press("Down")
    assert labeller.selected
    labeller.turn_to(labeller.panels.browser)
    assert labeller.selected == []


def test_typing_a_name_labels_what_was_selected_when_the_typing_began(labeller):
    labeller.press("Right")
    chosen = labeller.selected
    labeller.type("w")
    labeller.grid.step(1)
    labeller.settle()
    assert labeller.selected != chosen
    labeller.answer("wren")
    assert labeller.examples("wren") == chosen


def test_at_full_size_a_key_labels_only_the_image_in_sight_once_it_has_loaded(labeller):
    labeller.pick(labeller.panels.browser.filters.status, "Predicted")
    labeller.press("Ctrl+A", "Space")
    (shown,), before = labeller.selected, sum(map(len, labeller.answers.values()))
    labeller.press("Shift+Return")
    labeller.hurry("1", "1")  # the second comes before the next image
    labeller.settle()
    assert labeller.verdict(shown) == ("confirmed", labeller.classes[0])
    assert sum(map(len, labeller.answers.values())) == before + 1


def test_a_held_key_does_not_go_on_labelling(user):
    titles = ("Confirm Prediction", "Confirm Page", "As Class 1", "Remove Label", "Undo")
    assert [each for each in titles if user.window.findChild(QAction, each).autoRepeat()] == ["Undo"]


def test_tiles_that_flashed_past_were_not_seen(monkeypatch):
    changes, rows = screen.ScreenChanges(), np.arange(6)
    changes.show(rows[:2])
    monkeypatch.setattr(screen, "REACTION_SECONDS", 0)
    changes.show(rows[2:4])
    monkeypatch.setattr(screen, "REACTION_SECONDS", 3600)
    changes.show(rows[4:])
    assert changes.was_seen(rows).tolist() == [True, True, False, False, True, True]


def test_select_all_and_enter_confirms_no_tile_that_was_never_on_screen(labeller):
    in_sight, before = set(labeller.grid.visible_rows()), labeller.answers
    labeller.press("Ctrl+A", "Return")
    confirmed = {
        path for name, paths in labeller.answers.items() for path in paths if path not in before[name]
    }
    assert set() < set(map(labeller.row, confirmed)) <= in_sight
    assert "had not been on screen" in labeller.said
