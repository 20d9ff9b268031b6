"""Groups, order, keys, the picker and tags, in the window."""

import copy

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QEvent, QPoint, QPointF, QRect, Qt
from PySide6.QtGui import QFont, QFontMetrics, QHoverEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QPushButton

from fewshot_gui.engine import edits
from fewshot_gui.engine.messages import Update
from fewshot_gui.items.snapshot import EmbeddingStatus
from fewshot_gui.progress import Progress
from fewshot_gui.ui.drops import OwnImages
from fewshot_gui.ui.painting import break_name, fit_name
from fewshot_gui.ui.panels.groups import GroupsPage
from fewshot_gui.ui.pixels import enhanced
from fewshot_gui.ui.plots.confusion import ConfusionPage

CONTROL = Qt.KeyboardModifier.ControlModifier


def rows(user):
    return [each.name for each in user.panels.bins.list.bins]


def parents(user):
    return [each.parent for each in user.project.snapshot.classes]


def area(user, name):
    bins = user.panels.bins.list
    return bins.visualItemRect(bins.item(rows(user).index(name)))


def on_name(user, name):
    return area(user, name).topLeft() + QPoint(70, 12)


def unlabelled(user):
    return [path for path in user.shown if user.verdict(path)[0] == "predicted"]


def test_classes_are_grouped_folded_dragged_and_moved_by_key(labeller):
    user, (a, b, c, *rest) = labeller, labeller.classes
    viewport = user.panels.bins.list.viewport()
    user.click_on(viewport, on_name(user, a))
    user.click_on(viewport, on_name(user, c), CONTROL)
    user.press("Ctrl+G")
    user.answer("pair")
    assert rows(user) == ["pair", a, c, b, *rest]
    user.click_on(viewport, on_name(user, "pair"))
    assert {user.verdict(path)[1] for path in user.shown} == {a, c}
    assert len(user.shown) == user.project.counts.by_group["pair"]
    user.press("Ctrl+1", "Left", "Ctrl+Down")
    assert rows(user) == [b, "pair", *rest]
    user.press("Right", "F2")
    user.answer("both")
    QTest.mousePress(viewport, Qt.MouseButton.LeftButton, pos=on_name(user, b))
    QTest.mouseMove(viewport, below := area(user, a).bottomLeft() + QPoint(70, -3))
    QTest.mouseRelease(viewport, Qt.MouseButton.LeftButton, pos=below)
    user.settle()
    assert (user.classes[:3], parents(user)[:3]) == ([a, b, c], ["both"] * 3)
    user.press(*["Ctrl+Z"] * 4)
    assert (rows(user), user.warning) == ([a, b, c, *rest], None)


def test_groups_are_offered_from_names_and_every_row_keeps_an_example(labeller):
    user, offer, first = labeller, labeller.panels.bins.offer, labeller.classes
    assert not offer.isVisible()
    for number in (10, 9, *range(7)):
        for stem in ("fish", "copepod"):
            user.project.send(edits.add_class(f"{stem}_{number}"))
    user.settle()
    bins = user.panels.bins.list
    assert bins._painter.examples_in(area(user, first[0]), bins.bins[0])
    user.click_on(offer)
    user.click_button("Group")
    assert parents(user) == [None] * len(first) + ["fish"] * 9 + ["copepod"] * 9
    assert not offer.isVisible()
    user.menu("Sort by Name")
    assert [name for name in user.classes if name.startswith("fish")][-3:] == ["fish_6", "fish_9", "fish_10"]


def test_a_picked_key_labels_and_a_taken_one_is_refused(labeller):
    user, (a, b, *_) = labeller, labeller.classes
    for name, key in ((b, "Q"), (a, "Q")):
        user.click_bin(name)
        user.menu("Set Key…")
        user.press(key)
    assert f"key of {b!r}" in user.question
    user.press("Escape", "Ctrl+0")
    user.click(path := unlabelled(user)[0])
    user.press("Q")
    assert user.verdict(path) == ("confirmed", b)
    user.press("Shift+Q")
    assert user.dialog.field.text().lower() == "q"


def test_the_picker_starts_with_the_likely_classes_and_leaves_the_image_in_sight(labeller):
    user = labeller
    path = next(each for each in unlabelled(user) if user.verdict(each)[1] == user.classes[2])
    user.click(path)
    user.press("Ctrl+L")
    picker, grid = user.dialog, user.grid
    assert [each.name for each in picker.shown] == list(user.project.details.likeliest)
    assert picker.shown[0].name == user.classes[2]
    tile = grid.tile_area(user.shown.index(path))
    assert not picker.frameGeometry().intersects(
        QRect(grid.viewport().mapToGlobal(tile.topLeft()), tile.size())
    )
    user.press("Escape")
    user.project.send(edits.rename_class(user.classes[0], "copepod_calanoid_eggs"))
    user.settle()
    user.press("Ctrl+L")
    user.answer("eg cal")
    assert user.verdict(path) == ("confirmed", "copepod_calanoid_eggs")


@pytest.mark.parametrize(
    ("typed", "key", "given"),
    [("cat", "Return", "cat"), ("moth", "Return", "moth"), ("cat", "Tab", "caterpillar of moth")],
)
def test_a_new_name_within_a_longer_one_is_a_class_of_its_own(typed, key, given, labeller):
    labeller.click(path := unlabelled(labeller)[0])
    labeller.press("Ctrl+L")
    labeller.answer("caterpillar of moth")
    labeller.click(path)
    labeller.type(typed)
    labeller.press(key)
    assert labeller.verdict(path) == ("confirmed", given)


def test_tags_are_given_by_name_key_and_drop_and_filter_the_grid(labeller):
    user, (one, two, three, *_), classes = labeller, unlabelled(labeller), labeller.classes
    user.click(one)
    user.press("Ctrl+T")
    user.answer("blurred")
    user.project.send(edits.set_key("blurred", "b"))
    user.click(two)
    user.press("B", "B", "B")
    user.drop(OwnImages([three]), user.panels.bins.list.viewport(), on_name(user, "blurred"))
    assert (user.classes, user.verdict(two)[0]) == (classes, "predicted")
    everything = user.shown
    user.pick(user.panels.browser.filters.tag, "Not blurred")
    assert set(everything) - set(user.shown) == {one, two, three}
    user.click_on(user.panels.bins.list.viewport(), on_name(user, "blurred"))
    assert user.shown == [one, two, three]
    user.menu("Private")
    assert user.project.snapshot.tags[0].is_private
    user.menu("Delete Class")
    user.click_button("Delete")
    assert (user.shown, rows(user)) == (everything, classes)


def test_a_confused_pair_opens_side_by_side_to_move_images_or_merge(labeller):
    user, page = labeller, labeller.panels.view(ConfusionPage)
    user.turn_to(page)
    doubts, (one, other, most) = page.plot.matrix.in_doubt, page.pairs.pairs[0]
    assert most == (doubts + doubts.T).max() > 0
    user.press("Return")
    left, right = page.pair.sides
    paths = user.project.snapshot.listing.paths
    assert [{user.verdict(paths[row])[1] for row in side.rows} for side in (left, right)] == [{one}, {other}]
    user.click_on(left.viewport(), left.tile_area(0).center())
    row = user.project.selection.current
    user.press("Ctrl+Right")
    assert (user.verdict(paths[row]), right.rows[0], row in left.rows) == (("confirmed", other), row, False)
    user.click_on(right.viewport(), right.tile_area(0).center())
    user.drop(OwnImages([paths[row]]), left.viewport())
    assert (user.verdict(paths[row]), left.rows[0]) == (("confirmed", one), row)
    user.click_on(next(each for each in page.findChildren(QPushButton) if each.text() == "Merge all →"))
    assert (one in user.classes, page.pairs.isVisible(), user.warning) == (False, True, None)


def test_groups_follow_the_reading_unless_some_are_selected_or_the_pointer_moves_on_them(user):
    def read(done):
        reading = EmbeddingStatus(Progress("Reading", done, 40), None, True, None)
        user.project.apply_update(Update(0, user.project.listing_serial, {"reading": reading}, None, 0))
        user.settle()

    read(5)
    user.turn_to(page := user.panels.view(GroupsPage))
    page.refresh()
    read(10)
    assert "first 10 read" in page.advice.text()
    page.grid.select_group(0)
    read(20)
    assert ("first 10 read" in page.advice.text(), "new images" in page.regroup.text()) == (True, True)
    user.project.selection.clear()
    assert "first 20 read" in page.advice.text()
    page.pointing.setInterval(600_000)
    QApplication.sendEvent(page.grid.viewport(), QHoverEvent(QEvent.Type.HoverMove, *[QPointF(9, 9)] * 3))
    read(30)
    assert "first 20 read" in page.advice.text()
    page.pointing.start(0)  # the pointer has come to rest
    user.wait(lambda: "first 30 read" in page.advice.text())


def test_groups_stay_when_a_better_model_comes_in(user, monkeypatch):
    def update(moved=None, **fields):
        user.project.apply_update(Update(0, user.project.listing_serial, fields, moved, 0))

    user.turn_to(page := user.panels.view(GroupsPage))
    user.wait(lambda: page.grid.groups and user.project.snapshot.reading.progress is None)
    user.settle()
    asked, snapshot, shown = [], user.project.snapshot, page.grid.rows.tolist()
    monkeypatch.setattr(page, "ask", lambda: asked.append(True))
    update(predictions=copy.copy(snapshot.predictions), redo="Label")  # sharpened, after an undo
    rows = np.arange(len(snapshot.listing))
    update(
        rows, listing=copy.copy(snapshot.listing), classes=snapshot.classes, predictions=snapshot.predictions
    )
    assert (asked, page.grid.rows.tolist(), bool(page.grid.groups)) == ([], shown, True)
    update(rows[::-1], listing=copy.copy(snapshot.listing))
    assert asked


def test_long_names_keep_their_ends(qapp):
    metrics, name = QFontMetrics(QFont()), "copepod_calanoid_large_side_antennatucked"
    width = metrics.horizontalAdvance("copep…side_antennatucked")
    assert fit_name(metrics, name, width).startswith("cope")
    assert fit_name(metrics, name, width).endswith("…side_antennatucked")
    assert break_name(metrics, name, width, width)[1].endswith("side_antennatucked")
    assert break_name(metrics, "wren", width, width) == ("", "wren")


@pytest.mark.parametrize(("low", "high"), [(2, 40), (215, 255)], ids=["dim", "faint"])
def test_contrast_spreads_the_values_and_keeps_their_order(low, high):
    ramp = np.linspace(low, high, 301).astype(np.uint8)
    values = np.asarray(enhanced(Image.fromarray(ramp[None]).convert("RGB")))[0, :, 0].tolist()
    assert (values[0] < 10, values[-1] > 245, values == sorted(values)) == (True,) * 3


def test_contrast_changes_the_view_and_no_prediction(labeller):
    user, before = labeller, labeller.project.snapshot.predictions
    user.click(user.shown[0])
    views = user.grid, user.panels.inspector.preview
    plain = [each.grab().toImage() for each in views]
    user.menu("Enhance Contrast")
    user.wait(lambda: all(each.grab().toImage() != was for each, was in zip(views, plain, strict=True)))
    assert user.project.snapshot.predictions is before


def test_the_bins_widen_once_for_long_names(labeller):
    bins, narrow = labeller.panels.bins, labeller.panels.bins.width()
    labeller.project.send(edits.label(unlabelled(labeller)[0], "copepod_cyclopoid_oithona"))
    labeller.settle()
    assert (wide := bins.width()) > narrow
    labeller.press("Ctrl+Z")
    assert bins.width() == wide
