import shutil

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QColor, QTextDocument
from PySide6.QtWidgets import QLabel

from fewshot_gui.backbones import load_model
from fewshot_gui.engine import edits
from fewshot_gui.methods import METHODS
from fewshot_gui.ui.formatting import for_tooltip


def test_classes_are_renamed_recoloured_merged_and_deleted_and_all_undone(labeller):
    before = labeller.project.snapshot.classes
    labeller.click_bin(labeller.classes[0])
    labeller.press("F2")
    labeller.answer("renamed")
    assert labeller.panels.browser.filters.label.currentText() == "renamed"
    labeller.menu("Change Colour…")
    labeller.dialog.setCurrentColor(QColor("#123456"))
    labeller.dialog.accept()
    labeller.settle()
    assert labeller.project.snapshot.classes[0].colour == "#123456"
    labeller.menu("Merge Into…")
    labeller.answer(before[1].name)
    assert len(labeller.examples(before[1].name)) == 4
    labeller.click_bin(before[2].name)
    labeller.menu("Delete Class")
    assert "your 2 answers" in labeller.question
    labeller.click_button("Delete")
    assert labeller.classes == [each.name for each in (before[1], *before[3:])]
    labeller.press(*["Ctrl+Z"] * 4)
    assert labeller.project.snapshot.classes == before


def test_a_failed_edit_is_shown_and_changes_nothing(labeller):
    before = labeller.classes
    labeller.click_bin(before[0])
    labeller.press("F2")
    labeller.answer(before[1])
    assert before[1] in labeller.warning
    assert labeller.classes == before


def test_names_that_look_like_markup_stay_text(user):
    for position, name in enumerate(("<b>x</b>", "a&b")):
        user.click(user.shown[position])
        user.press("Ctrl+N")
        user.answer(name)
        user.click(user.shown[position])
        showing = [label for label in user.window.findChildren(QLabel) if name in label.text()]
        assert showing
        assert all(label.textFormat() == Qt.TextFormat.PlainText for label in showing)
        tooltip = QTextDocument()
        tooltip.setHtml(for_tooltip(name))
        assert tooltip.toPlainText() == name
    assert user.window.findChild(QAction, "As Class 2").text() == "As a&&b"


def test_switching_the_method_keeps_every_label(labeller):
    before = labeller.project.snapshot
    labeller.menu("Choose Model…")
    assert not labeller.dialog.method.isVisible()
    labeller.dialog.advanced.click()
    labeller.dialog.method.setCurrentText("matching")
    labeller.press("Return")
    labeller.wait(lambda: labeller.project.snapshot.method == "matching")
    labeller.settle()
    assert labeller.project.snapshot.classes == before.classes
    assert (labeller.project.snapshot.predictions.confidence != before.predictions.confidence).any()


def test_methods_are_compared_on_the_examples_and_one_click_switches(labeller, kinds):
    labeller.project.send(edits.answer({name: paths[:2] for name, paths in list(kinds.items())[:3]}))
    labeller.menu("Compare Methods…")
    dialog = labeller.dialog
    labeller.wait(lambda: len(dialog.trials) == len(METHODS))
    assert [each.right for each in dialog.trials] == sorted(
        (each.right for each in dialog.trials), reverse=True
    )
    assert "prototypical" in dialog.summary.text()
    assert not dialog.buttons["prototypical"].isEnabled()
    assert dialog.buttons["prototypical"].height() >= dialog.buttons["prototypical"].sizeHint().height()
    dialog.buttons["maml"].click()
    labeller.wait(lambda: labeller.project.snapshot.method == "maml")
    labeller.settle()
    labeller.press("Ctrl+Z")
    assert labeller.project.snapshot.method == "prototypical"


def test_a_comparison_goes_on_past_a_damaged_head_and_names_it(labeller, kinds, tmp_path):
    (model := tmp_path / "mine").mkdir()
    shutil.copy(load_model("default").folder / "card.json", model)
    shutil.copy(load_model("default").head("prototypical"), model)
    (model / "matching.safetensors").write_bytes(b"cut short")
    labeller.project.send(edits.use(model))
    labeller.project.send(edits.answer({name: paths[:2] for name, paths in list(kinds.items())[:2]}))
    labeller.settle()
    labeller.menu("Compare Methods…")
    dialog = labeller.dialog
    labeller.wait(lambda: len(dialog.trials) == len(METHODS) - 1)
    assert "matching" not in dialog.buttons
    assert dialog.left_out.isVisible()
    assert "matching.safetensors" in dialog.left_out.text()
    assert "prototypical" in dialog.summary.text()


def test_an_unknown_model_is_refused_by_name(labeller):
    labeller.menu("Choose Model…")
    labeller.dialog.other.setText("./no/such/model")
    labeller.press("Return")
    assert "no/such/model" in labeller.warning
    assert labeller.project.snapshot.model == "default"


def test_another_folder_starts_from_these_classes_when_the_first_is_gone(labeller, folder, kinds, tmp_path):
    (tomorrow := tmp_path / "tomorrow").mkdir()
    for name, paths in kinds.items():
        for number, path in enumerate(paths[2:]):
            shutil.copy(folder / path, tomorrow / f"{name} {number}.jpg")
    labeller.open(tomorrow)
    shutil.rmtree(folder)
    labeller.menu("Start from a Project's Classes…")
    labeller.choose_path(tmp_path / "beetles.fewshot")
    assert labeller.classes == list(kinds)
    labeller.wait(
        lambda: sum(path.startswith(str(labeller.verdict(path)[1])) for path in labeller.shown) > 12
    )
