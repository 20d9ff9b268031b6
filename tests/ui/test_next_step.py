from PySide6.QtGui import QAction

from fewshot_gui.engine import edits
from fewshot_gui.ui.next_step import STEPS
from fewshot_gui.ui.review.to_review import ToReview


def test_the_line_leads_from_the_first_example_to_the_export(user, kinds):
    line = user.panels.next_step
    assert all(user.window.findChild(QAction, step.action) for step in STEPS if step.action)
    assert (line.advice.text().startswith("Drag"), line.button.isVisible()) == (True, False)
    for name, paths in kinds.items():
        user.project.send(edits.label(paths[:2], name))
    user.settle()
    assert line.advice.text().startswith("Label about 18 more")
    user.click_on(line.button)
    assert user.panels.view(ToReview).isVisible()
    for examples, action in ((6, "Verify by the Page"), (8, "Show Results")):
        for name, paths in kinds.items():
            user.project.send(edits.label(paths[:examples], name))
        user.settle()
        assert line.button.text() == action
