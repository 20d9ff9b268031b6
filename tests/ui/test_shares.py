import csv

import numpy as np

from fewshot_gui.items import Mark
from fewshot_gui.ui.results.shares import SharesPage
from fewshot_gui.ui.review.needs import SharesWithIntervals


def test_a_sample_is_labelled_in_two_sittings_and_exported(labeller, kinds, tmp_path):
    labeller.menu("Estimate Shares")
    page, check = labeller.panels.view(SharesPage), labeller.check
    assert "no interval" in page.statement.text()
    labeller.click_on(page.sample)
    first = check.one_image.path
    labeller.press("2" if first in kinds[labeller.classes[0]] else "1", "Ctrl+Z")  # a slip, and back
    assert check.one_image.path == first
    labeller.name_truly(kinds)
    assert first in kinds[labeller.verdict(first)[1]]
    labeller.click_on(check.stop_button)
    assert check.needs.rows[SharesWithIntervals].cost.text().startswith("35 questions")
    labeller.start(SharesWithIntervals)
    for _ in range(11):
        labeller.name_truly(kinds)
    labeller.turn_to(page)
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
    newcomer.start(SharesWithIntervals)
    row = newcomer.row(newcomer.check.one_image.path)
    newcomer.press("1", "2", "3", "2", "Return")
    assert newcomer.project.snapshot.predictions.marks(row).tolist() == [Mark.CONFIRMED, Mark.REJECTED] * 2
