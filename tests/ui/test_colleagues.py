import shutil

from PySide6.QtGui import QImage
from PySide6.QtWidgets import QPushButton

from fewshot_gui import Project
from fewshot_gui.ui.dialogs.import_ import start_import


def test_disagreements_are_settled_by_key_and_imported_as_one_step(newcomer, labelled, kinds, tmp_path):
    (one, paths), other = next(iter(kinds.items())), list(kinds)[1]
    with Project.open(shutil.copy(tmp_path / "beetles.fewshot", tmp_path / "theirs.fewshot")) as theirs:
        theirs.label_many({other: paths[2:4], one: paths[5:7]})
    labelled.label(paths[2:6], one)
    labelled.close()
    newcomer.open(tmp_path / "beetles.fewshot")
    before = newcomer.answers

    start_import(newcomer.project, tmp_path / "theirs.fewshot")
    newcomer.settle()
    assert isinstance(newcomer.dialog.image.content, QImage)
    assert f"← Mine: {one}" in [each.text() for each in newcomer.dialog.findChildren(QPushButton)]
    assert "You agreed on 1 of the 3" in newcomer.question
    assert "leaves out the answers to 12 images" in newcomer.question
    newcomer.press("Right", "Left")
    assert (newcomer.dialog.tally.text(), newcomer.answers) == ("1 mine, 1 theirs", before)
    newcomer.click_button("Import")
    assert [newcomer.verdict(paths[at]) for at in (2, 3, 6)] == [
        ("confirmed", each) for each in (other, one, one)
    ]
    assert sorted(newcomer.shown) == paths[2:4]
    newcomer.press("Ctrl+Z")
    assert newcomer.answers == before


def test_a_person_sets_the_name_that_answers_carry(labeller, kinds, tmp_path):
    labeller.menu("Your Name…")
    labeller.answer("Bench 2")
    labeller.click(path := next(iter(kinds.values()))[4])
    labeller.press("1")
    with Project.open(tmp_path / "beetles.fewshot") as project:
        state = project.pipeline.store.state
        assert [each.author for each in state.answers[state.image_at[path]].values()] == ["Bench 2"]
