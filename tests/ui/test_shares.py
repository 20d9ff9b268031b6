import csv

import numpy as np
from PySide6.QtWidgets import QApplication

from fewshot_gui.items import Mark
from fewshot_gui.ui.results.shares import SharesPage
from fewshot_gui.ui.review.sample import SampleQuestions


def draw(user, count):
    user.menu("Estimate Shares")
    page = user.panels.view(SharesPage)
    user.click_on(page.sample)
    user.dialog.images.setValue(count)
    user.click_button("Draw")
    return page


def test_a_sample_is_drawn_labelled_in_two_sittings_and_exported(labeller, kinds, tmp_path):
    keys = {path: str(key) for key, paths in enumerate(kinds.values(), 1) for path in paths}
    page = draw(labeller, 12)
    assert "no interval" in page.statement.text()
    first = labeller.dialog.path
    labeller.press("2" if keys[first] == "1" else "1", "Left", keys[first])  # a slip, and back
    assert labeller.verdict(first) == ("confirmed", labeller.classes[int(keys[first]) - 1])
    labeller.click_button("Go on later")
    assert page.sample.text() == "11 sampled to label…"
    labeller.click_on(page.sample)
    labeller.click_button("Go on with 11")
    while isinstance(questions := QApplication.activeModalWidget(), SampleQuestions):
        labeller.press(keys[questions.path])
    assert "random sample of 12 images" in page.statement.text()
    table = page.plot.table
    assert np.all((table.low <= table.share) & (table.share < table.high))
    page.grab()
    labeller.click_on(labeller.panels.exports.buttons["shares"])
    labeller.choose_path(tmp_path / "shares.csv")
    with (tmp_path / "shares.csv").open(encoding="utf-8") as file:
        assert np.allclose([float(row["high"]) for row in csv.DictReader(file)], table.high[0])
    largest = table.labels[page.plot.lines[0][1]]
    labeller.click_on(page.plot, page.plot.bar_area(0).center())
    assert {labeller.verdict(path)[1] for path in labeller.shown} == {largest}


def test_with_several_labels_enter_says_no_to_what_is_not_ticked(newcomer, several, tmp_path):
    several.close()
    newcomer.open(tmp_path / "pairs.fewshot")
    draw(newcomer, 10)
    row = newcomer.row(newcomer.dialog.path)
    newcomer.press("1", "2", "3", "2", "Return")
    assert newcomer.project.snapshot.predictions.marks(row).tolist() == [Mark.CONFIRMED, Mark.REJECTED] * 2
