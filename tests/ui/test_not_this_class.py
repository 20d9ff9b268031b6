"""Saying no to a class, in a project with one label an image."""

from fewshot_gui.ui.panels.tiles import describe_noes


def select_predicted(user):
    path = next(each for each in user.shown if user.verdict(each)[0] == "predicted")
    user.click(path)
    return path, user.verdict(path)[1]


def flag(user, path):
    snapshot, row = user.project.snapshot, user.row(path)
    return describe_noes(snapshot, row, snapshot.predictions.marks(row))


def test_a_no_takes_the_class_away_and_is_shown_until_it_is_removed(labeller):
    path, name = select_predicted(labeller)
    bars, summary = labeller.panels.inspector.chart, labeller.panels.inspector.summary
    for say_no in (
        lambda: labeller.press(f"Alt+{labeller.classes.index(name) + 1}"),
        lambda: labeller.menu("Not This Class"),
        lambda: labeller.click_on(bars, bars.button_area(0, yes=False).center()),
    ):
        say_no()
        assert (labeller.verdict(path)[1] != name, labeller.selected) == (True, [path])
        assert flag(labeller, path) == f"not {name}"
        assert f"You said no to {name}." in summary.text()
        labeller.press("Delete")
        assert (labeller.verdict(path), flag(labeller, path)) == (("predicted", name), "")


def test_a_yes_replaces_the_no_and_not_this_class_leaves_a_persons_label(labeller):
    path, name = select_predicted(labeller)
    labeller.press("Alt+0", str(labeller.classes.index(name) + 1))
    labeller.click(path)
    labeller.press("Alt+0")
    assert (labeller.verdict(path), flag(labeller, path)) == (("confirmed", name), "")
    assert labeller.said == "There is no prediction to say no to."
