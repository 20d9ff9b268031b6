from fewshot_gui import Project
from fewshot_gui.ui.dialogs.adapt import AdaptStrip


def test_adapting_states_its_time_lets_labelling_go_on_and_is_cancelled(labeller, kinds):
    labeller.menu("Adapt to This Folder…")
    assert "4 examples or more" in labeller.warning
    labeller.live.edit(Project.label_many, {name: paths[:4] for name, paths in kinds.items()})
    labeller.menu("Adapt to This Folder…")
    assert labeller.dialog.time.text().startswith("It will take about")
    labeller.dialog.accept()
    strip = labeller.bench.findChild(AdaptStrip)
    labeller.wait(lambda: "Training" in strip.label.text())
    path = next(iter(kinds.values()))[6]
    labeller.click(path)
    labeller.press("1")
    assert (labeller.verdict(path)[0], strip.running) == ("confirmed", True)
    labeller.click_on(strip.button)
    labeller.wait(lambda: "cancelled" in labeller.said)
    assert labeller.live.snapshot.undo.startswith("Label 1 image")
