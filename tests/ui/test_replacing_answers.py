"""An action on several images asks before it replaces what a person said."""

import pytest
from PySide6.QtWidgets import QApplication

from tests.ui.user import files


@pytest.mark.parametrize(("choice", "examples"), [("Keep mine", 38), ("&Replace", 48), ("Cancel", 2)])
def test_labelling_everything_says_how_many_answers_differ_and_offers_a_choice(choice, examples, labeller):
    before = labeller.answers
    labeller.press("Ctrl+A", "1")
    assert ("replace 10 answers" in labeller.question, labeller.answers) == (True, before)
    assert len(labeller.selected) == 48
    labeller.click_button(choice)
    assert len(labeller.examples(labeller.classes[0])) == examples
    assert sum(map(len, labeller.answers.values())) == (12 if choice == "Cancel" else 48)


def test_enter_at_the_question_keeps_the_answers_and_one_undo_takes_the_rest_back(labeller):
    before = labeller.answers
    labeller.press("Ctrl+A", "1", "Return")
    assert labeller.said.startswith(
        f"Labelled 38 images as {labeller.classes[0]}, and kept 10 earlier answers"
    )
    labeller.press("Ctrl+Z")
    assert labeller.answers == before


def test_correcting_one_example_asks_nothing(labeller):
    path = labeller.examples(labeller.classes[0])[0]
    labeller.click(path)
    labeller.press("2")
    assert (QApplication.activeModalWidget(), labeller.verdict(path)[1]) == (None, labeller.classes[1])


def test_dropping_copies_of_another_classs_examples_asks(labeller, folder, tmp_path):
    (copies := tmp_path / "copies").mkdir()
    for number, path in enumerate(labeller.examples(labeller.classes[1])):
        (copies / f"{number}.jpg").write_bytes((folder / path).read_bytes())
    labeller.drop_on_bin(files(copies), labeller.classes[0])
    assert "replace 2 answers" in labeller.question


def test_yes_for_many_images_asks_about_each_no_and_keeps_the_other_classes(newcomer, several, tmp_path):
    several.close()
    newcomer.open(tmp_path / "pairs.fewshot")
    before = newcomer.project.snapshot.classes
    newcomer.press("Ctrl+A", "1")
    assert f"replace {before[0].rejections} answers" in newcomer.question
    newcomer.click_button("Keep mine")
    after = newcomer.project.snapshot.classes
    assert (after[0].rejections, len(after[0].examples)) == (6, 18)
    assert after[1:] == before[1:]
