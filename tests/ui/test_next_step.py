from PySide6.QtGui import QAction

from fewshot_gui.engine import edits
from fewshot_gui.ui.next_step import STEPS
from fewshot_gui.ui.review.needs import BetterModel


def test_the_line_leads_from_the_first_example_to_the_export(user, kinds):
    line = user.panels.next_step
    assert all(user.window.findChild(QAction, step.action) for step in STEPS if step.action)
    assert (line.advice.text().startswith("Drag"), line.button.isVisible()) == (True, False)
    for name, paths in kinds.items():
        user.project.send(edits.label(paths[:2], name))
    user.settle()
    user.click_on(line.button)
    assert isinstance(user.check.need, BetterModel)
    while user.check.need:
        user.name_truly(kinds)
    assert line.button.text() == "Go to Check"
    user.project.send(edits.answer(kinds))
    user.settle()
    assert line.button.text() == "Show Results"


def test_checking_is_not_advised_while_questions_still_turn_up_new_classes(user, kinds):
    for name in list(kinds)[:2]:
        user.project.send(edits.label(kinds[name][:5], name))
    user.project.send(edits.set_unknown_threshold(1e9))  # as where the other kinds look alike
    user.settle()
    assert user.panels.next_step.button.text() == "Improve the Model"
    user.press("Ctrl+R")
    while len(user.classes) == 2:
        user.name_truly(kinds)
    while user.check.need:
        user.click_on(user.check.skip_button)
    assert "new class" in user.check.needs.outcome.text()
    assert user.panels.next_step.button.text() == "Improve the Model"
