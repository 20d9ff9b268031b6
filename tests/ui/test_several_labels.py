import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from fewshot_gui.items import Mark

OPEN = "20.png"


@pytest.fixture
def answerer(newcomer, several, tmp_path):
    several.close()
    newcomer.open(tmp_path / "pairs.fewshot")
    newcomer.click(OPEN)
    return newcomer


def marks(user, path=OPEN):
    return [Mark(each).name.lower() for each in user.project.snapshot.predictions.marks(user.row(path))]


def drag(widget, start, end):
    QTest.mousePress(widget, Qt.MouseButton.LeftButton, pos=start)
    QTest.mouseMove(widget, end)
    QTest.mouseRelease(widget, Qt.MouseButton.LeftButton, pos=end)


def test_keys_and_thumbs_answer_one_class_and_enter_the_rest(answerer):
    before = marks(answerer)
    answerer.press("1")
    assert (marks(answerer), answerer.selected) == (["confirmed", *before[1:]], [OPEN])
    answerer.press("1", "Alt+2")
    assert marks(answerer) == ["rejected", "rejected", *before[2:]]
    bars = answerer.panels.inspector.chart
    answerer.click_on(bars, bars.button_area(1, yes=True).center())
    assert marks(answerer) == ["rejected", "confirmed", *before[2:]]
    answerer.press("Return")
    shown = ["confirmed" if each == "predicted" else "rejected" for each in before[2:]]
    assert (marks(answerer), answerer.selected) == (["rejected", "confirmed", *shown], ["21.png"])
    answerer.click(OPEN)
    answerer.press("Delete")
    assert marks(answerer) == before


def test_a_bin_shows_every_image_with_its_class_or_ranks_them_all(answerer):
    answerer.click_bin(answerer.classes[0])
    assert answerer.shown == [
        path
        for path in answerer.project.snapshot.listing.paths
        if marks(answerer, path)[0] in ("confirmed", "predicted")
    ]
    assert answerer.project.counts.by_class[0] == len(answerer.shown) < 24
    answerer.pick(answerer.panels.browser.filters.sort, "By distance")
    assert (len(answerer.shown), marks(answerer, answerer.shown[-1])[0] in ("absent", "rejected")) == (
        24,
        True,
    )


def test_enter_confirms_the_classes_that_are_ticked_and_an_audit_takes_y_and_n(answerer):
    answerer.press("Ctrl+R")
    view = answerer.check.one_image
    path, ticked = view.path, {card.name for card in view.cards if card.is_ticked}
    answerer.press("Return")
    assert marks(answerer, path) == [
        "confirmed" if name in ticked else "rejected" for name in answerer.classes
    ]
    answerer.press("Ctrl+Z")
    assert view.path == path
    answerer.click_on(answerer.check.stop_button)
    answerer.start_audit()
    assert view.title == f"Does this show {view.cards[0].name}?"
    while answerer.check.need:
        answerer.press("Y")
    assert "At least 50% of these" in answerer.check.needs.outcome.text()


def test_a_box_is_drawn_at_full_size(answerer):
    answerer.press("Space")
    viewer = answerer.panels.viewer
    answerer.wait(lambda: viewer.large)
    middle = viewer.rect().center()
    drag(viewer, QPoint(middle.x(), 0), QPoint(viewer.width() - 1, viewer.height() - 1))
    answerer.answer("spot")
    answerer.wait(lambda: answerer.project.details.drawn)
    assert answerer.project.details.drawn["spot"] == (pytest.approx((0.5, 0, 1, 1), abs=0.01),)


def draw_box(user, left, name):
    viewer = user.panels.viewer
    user.wait(lambda: viewer.large and user.project.details)
    corner = viewer.rect().center() + QPoint(left, 0)
    drag(viewer, corner, corner + QPoint(100, 100))
    user.answer(name)


def test_a_second_box_keeps_the_first_and_one_of_another_class_asks(labeller):
    labeller.press("Right", "Space")
    first, other = labeller.classes[:2]
    draw_box(labeller, -150, first)
    draw_box(labeller, 50, first)
    assert len(labeller.project.details.drawn[first]) == 2
    draw_box(labeller, 0, other)
    assert f"removes your boxes of {first}" in labeller.question
    labeller.click_button("Cancel")
    assert len(labeller.project.details.drawn[first]) == 2


def test_the_dialog_shows_the_view_and_the_time_before_tiles_are_used(answerer):
    answerer.menu("Region and Tiles…")
    dialog = answerer.dialog
    answerer.wait(lambda: not dialog.seen.pixmap().isNull())
    stage = dialog.image_view.rect()
    drag(dialog.image_view, stage.center(), stage.bottomRight())
    dialog.columns.setValue(64)
    assert (dialog.ok.isEnabled(), "too many" in dialog.cost.text()) == (False, True)
    dialog.columns.setValue(1)
    assert "1 view of each of 24 images. Reading them takes about" in dialog.cost.text()
    assert dialog.scale.text().startswith("160 \N{MULTIPLICATION SIGN} 100 px")
    dialog.accept()
    answerer.settle()
    assert answerer.project.snapshot.framing.setting() == [[0.5, 0.5, 1, 1], [1, 1]]
    assert marks(answerer, "00.png").count("confirmed") == 2


def test_converting_keeps_the_labels_and_words_ask_first(labeller):
    before = {name: labeller.examples(name) for name in labeller.classes}
    labeller.menu("Search by Words…")
    labeller.dialog.reject()
    labeller.press("Ctrl+P")
    labeller.menu("Allow Several Labels…")
    labeller.dialog.accept()
    labeller.settle()
    assert (labeller.project.snapshot.multi_label, labeller.project.snapshot.model) == (True, "default")
    assert {name: labeller.examples(name) for name in labeller.classes} == before
    labeller.press("Ctrl+Z")
    assert not labeller.project.snapshot.multi_label
