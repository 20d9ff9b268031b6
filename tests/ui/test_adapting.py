from fewshot_gui import Project
from fewshot_gui.engine import edits
from fewshot_gui.items.trials import Adaptation
from tests.backbones.test_runtimes import adapters


def test_adapting_states_its_time_lets_labelling_go_on_and_is_cancelled(labeller, kinds):
    labeller.menu("Adapt to This Folder…")
    assert "4 examples or more" in labeller.warning
    labeller.project.send(edits.answer({name: paths[:4] for name, paths in kinds.items()}))
    labeller.menu("Adapt to This Folder…")
    assert labeller.dialog.time.text().startswith("It will take about")
    labeller.dialog.accept()
    strip = labeller.panels.adapting
    labeller.wait(lambda: "Training" in strip.label.text())
    path = next(iter(kinds.values()))[6]
    labeller.click(path)
    labeller.press("1")
    labeller.wait(lambda: labeller.verdict(path)[0] == "confirmed")
    assert strip.job
    labeller.click_on(strip.button)
    labeller.wait(lambda: "cancelled" in labeller.said)
    assert labeller.project.snapshot.undo.startswith("Label 1 image")


def test_an_adaptation_leaves_enter_to_the_grid_and_is_removed_from_the_menu(labeller, tmp_path):
    path = next(each for each in labeller.shown if labeller.verdict(each)[0] == "predicted")
    labeller.click(path)
    labeller.panels.adapting._finish(Adaptation(True, 6, 3, 6, 0.1))
    labeller.press("Return", "Ctrl+P")
    assert (labeller.verdict(path)[0], labeller.panels.adapting.isVisible()) == ("confirmed", True)
    with Project.open(tmp_path / "beetles.fewshot") as other, other.pipeline.edit("Adapt") as edit:
        edit.set_adapters(adapters())
    labeller.wait(lambda: labeller.project.snapshot.adapted)
    labeller.menu("Remove Adaptation")  # with too few examples to adapt again
    assert not labeller.project.snapshot.adapted
