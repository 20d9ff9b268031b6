import pytest

from fewshot_gui import Project
from fewshot_gui.engine import edits
from fewshot_gui.items import Status
from fewshot_gui.ui.review.needs import BetterModel, EveryImage, SharesWithIntervals, StatedAccuracy
from fewshot_gui.ui.state import screen


@pytest.fixture
def page(labeller, kinds):
    labeller.press("Ctrl+Shift+V")
    while not labeller.check.question.name:
        labeller.name_truly(kinds)
    return labeller.check.class_page


def shown(user):
    return [user.project.snapshot.listing.paths[row] for row in user.check.question.rows]


def click(user, position):
    grid = user.check.class_page.grid
    user.click_on(grid.viewport(), grid.tile_area(position).center())


def noes(user, name):
    no = user.project.snapshot.predictions.rejections()
    rows = no.rows[no.classes == user.classes.index(name)]
    return {user.project.snapshot.listing.paths[row] for row in rows}


def test_each_need_says_what_it_costs_before_it_starts(labeller):
    labeller.turn_to(labeller.check)
    costs = [row.cost.text() for row in labeller.check.needs.rows.values() if row.isVisible()]
    assert costs[0] == "20 questions, about 1 min."
    assert "surest guesses" in costs[1]
    assert costs[2].startswith("36 questions")
    assert costs[3].startswith("36 images")


def test_enter_answers_a_page_as_one_step_and_undo_brings_it_back_with_its_clicks(labeller, page):
    name, paths, before = labeller.check.question.name, shown(labeller), labeller.answers
    assert {example.path for example in page.card.examples(name)} == set(before[name])
    click(labeller, 1)
    labeller.press("Right", "Space")
    assert page.confirm_button.text().startswith(f"{len(paths) - 2} yes, 2 no")
    labeller.press("Return")
    assert noes(labeller, name) == set(paths[1:3])
    assert set(labeller.examples(name)) == {*before[name], paths[0], *paths[3:]}
    assert labeller.check.question.name != name
    labeller.press("Ctrl+Z")
    assert (labeller.answers, noes(labeller, name)) == (before, set())
    assert (labeller.check.question.name, shown(labeller), len(page.grid.answers.noes)) == (name, paths, 2)


def test_a_key_names_one_image_of_a_page_at_once(labeller, page):
    name, paths = labeller.check.question.name, shown(labeller)
    other = next(class_ for class_ in labeller.classes if class_ != name)
    click(labeller, 1)
    labeller.press(str(labeller.classes.index(other) + 1), "Return")
    assert [labeller.verdict(path) for path in paths[:2]] == [("confirmed", name), ("confirmed", other)]


def test_a_second_enter_does_not_reach_the_next_question(labeller, page, monkeypatch):
    first, before = len(page.grid.rows), labeller.project.counts.answered
    labeller.project.screen = screen.ScreenChanges()
    monkeypatch.setattr(screen, "REACTION_SECONDS", 3600)
    labeller.press("Return", "Return")
    assert labeller.project.counts.answered == before + first


def test_a_page_follows_its_class_through_a_rename_and_a_deletion(labeller, page):
    paths = shown(labeller)
    labeller.project.send(edits.rename_class(labeller.check.question.name, "<b>renamed"))
    labeller.settle()
    assert (shown(labeller), "<b>renamed." in labeller.check.heading.text()) == (paths, True)
    labeller.project.send(edits.delete_class("<b>renamed"))
    labeller.settle()
    assert labeller.check.question.name in (None, *labeller.classes)


def test_a_folder_is_finished_from_nothing_and_what_is_left_never_grows(user, kinds):
    user.start(EveryImage)
    check, left = user.check, []
    while check.need:
        left.append(int(check.advice.text().split()[0]))
        if check.question.name is None:
            user.name_truly(kinds)
            continue
        assert check.question.mostly_right
        assert len(check.question.rows) > 3
        for position, path in enumerate(shown(user)):
            if path not in kinds[check.question.name]:
                click(user, position)
        user.press("Return")
    assert {name: sorted(paths) for name, paths in user.answers.items()} == kinds
    assert left == sorted(left, reverse=True)
    assert len(left) < 48
    assert check.needs.outcome.text() == "The folder is done: 48 images have an answer."
    assert user.panels.bins.isVisible()


def test_a_key_does_not_reach_what_was_selected_in_sort(labeller):
    labeller.click(labeller.shown[5])
    before = labeller.answers
    labeller.turn_to(labeller.check)
    labeller.press("2")
    assert labeller.answers == before


def test_with_few_classes_each_keeps_its_own_key(labeller):
    labeller.start(BetterModel)
    path = labeller.check.one_image.path
    labeller.press("3")
    assert labeller.verdict(path) == ("confirmed", labeller.classes[2])


def test_with_many_classes_the_keys_count_from_the_likeliest(labeller):
    for number in range(10):
        labeller.project.send(edits.add_class(f"spare {number}"))
    labeller.settle()
    labeller.start(BetterModel)
    view, snapshot = labeller.check.one_image, labeller.project.snapshot
    path, second = view.path, view.cards[1].name
    assert view.cards[0].name == labeller.classes[snapshot.predictions.nearest[labeller.row(path)]]
    assert not labeller.panels.bins.isVisible()  # they would show other keys
    labeller.press("2")
    assert labeller.verdict(path) == ("confirmed", second)


def test_a_name_that_was_typed_for_one_image_does_not_reach_the_next(labeller):
    labeller.start(BetterModel)
    labeller.type("w")
    labeller.check.skip()
    labeller.settle()
    labeller.answer("wren")
    assert "wren" not in labeller.classes


def test_an_audit_hides_the_predictions_and_its_answers_also_give_intervals(labeller, kinds):
    labeller.start_audit()
    check, left = labeller.check, []
    while check.need:
        assert [card.name for card in check.one_image.cards if card.name] == labeller.classes
        left.append(int(check.advice.text().split()[2]))
        if len(left) == 1:
            labeller.click_on(check.skip_button)  # which counts as wrong
        else:
            labeller.name_truly(kinds)
    assert left == sorted(set(left), reverse=True)
    assert "At least 50% of these" in check.needs.outcome.text()
    assert labeller.project.counts.by_status[Status.ACCEPTED] > 5
    assert "so far will count" in check.needs.rows[SharesWithIntervals].cost.text()


def test_an_audit_goes_on_where_it_was_stopped(labeller, kinds):
    labeller.start_audit()
    labeller.name_truly(kinds)
    path = labeller.check.one_image.path
    labeller.click_on(labeller.check.stop_button)
    assert "1 random answer so far" in labeller.check.needs.rows[StatedAccuracy].cost.text()
    labeller.start(StatedAccuracy)
    assert labeller.check.one_image.path == path


def test_an_answer_that_fails_ends_the_questions_and_says_why(labeller):
    labeller.start_audit()
    labeller.project.send(edits.delete_class(labeller.classes[-1]))
    labeller.settle()
    labeller.press("1")
    assert (labeller.check.need, "deleted or merged" in labeller.warning) == (None, True)


def test_a_double_press_answers_one_image(labeller, monkeypatch):
    labeller.start_audit()
    before, labeller.project.screen = labeller.project.counts.answered, screen.ScreenChanges()
    monkeypatch.setattr(screen, "REACTION_SECONDS", 3600)
    labeller.press("1", "1")
    assert labeller.project.counts.answered == before + 1


def test_an_audit_answer_is_not_given_to_a_question_that_was_never_shown(labeller, tmp_path):
    labeller.start_audit()
    with Project.open(tmp_path / "beetles.fewshot") as elsewhere:
        following = elsewhere.answer_audit(None).question
        labeller.press("1")
        audit = elsewhere.audits[-1]
    assert (audit.question, audit.right + audit.wrong) == (following, 1)


def test_select_all_and_enter_leaves_the_tiles_that_were_never_in_sight(labeller):
    last = next(path for path in labeller.shown[::-1] if labeller.verdict(path)[0] == "predicted")
    before = labeller.project.counts.answered
    labeller.press("Ctrl+A", "Return")
    assert before < labeller.project.counts.answered
    assert (labeller.verdict(last)[0], "had not been on screen" in labeller.said) == ("predicted", True)


def test_confirm_page_says_why_it_refuses(labeller):
    labeller.press("Shift+Return")
    assert "no page of questions" in labeller.said
