import shutil

import numpy as np
from PIL import Image, ImageOps
from PySide6.QtCore import QEvent, QPoint
from PySide6.QtWidgets import QApplication

from fewshot_gui import Project
from fewshot_gui.ui.panels.grid_layout import GridLayout
from fewshot_gui.ui.state import thumbnails


def test_filters_by_class_status_and_subfolder_combine(labeller):
    filters, name, everything = labeller.panels.browser.filters, labeller.classes[1], labeller.shown
    subfolder = everything[0].split("/")[0]
    labeller.click_bin(name)
    assert labeller.shown == [path for path in everything if labeller.verdict(path)[1] == name]
    assert filters.label.currentText() == name
    labeller.pick(filters.status, "Confirmed")
    assert labeller.shown == labeller.examples(name)
    labeller.pick(filters.label, "All classes")
    labeller.pick(filters.subfolder, subfolder)
    inside = [path for path in everything if path.startswith(f"{subfolder}/")]
    assert labeller.shown == [path for path in inside if labeller.verdict(path)[0] == "confirmed"]
    labeller.press("Ctrl+0")
    assert labeller.shown == everything


def test_sorts_by_confidence_capture_time_class_and_distance(labeller, tmp_path):
    filters, snapshot = labeller.panels.browser.filters, labeller.project.snapshot
    for sort, keys in {
        "By confidence": snapshot.predictions.confidence,
        "By capture time": snapshot.captured,
        "By class": np.where(snapshot.predictions.label < 0, 99, snapshot.predictions.label),
    }.items():
        labeller.pick(filters.sort, sort)
        assert keys[labeller.grid.rows].tolist() == sorted(keys.tolist())
    labeller.pick(filters.sort, "By distance")
    with Project.open(tmp_path / "beetles.fewshot") as project:
        own = [each.distances[each.label or each.nearest] for each in map(project.prediction, labeller.shown)]
    assert np.all(np.diff(own) > -1e-4)


def test_tiles_stay_put_while_in_use_and_then_catch_up(labeller):
    filters = labeller.panels.browser.filters
    labeller.pick(filters.status, "Predicted")
    before = labeller.shown
    QApplication.sendEvent(labeller.grid, QEvent(QEvent.Type.Enter))
    labeller.click(before[0])
    labeller.press("Return", "Esc")
    assert labeller.verdict(before[0])[0] == "confirmed"
    assert labeller.shown[: len(before)] == before
    assert filters.refresh.isVisible()
    QApplication.sendEvent(labeller.grid, QEvent(QEvent.Type.Leave))
    labeller.settle()
    assert before[0] not in labeller.shown
    assert not filters.refresh.isVisible()


def test_a_new_file_is_classified_and_the_selection_stays_on_its_image(labeller, folder, kinds):
    name, paths = next(iter(kinds.items()))
    gone, kept = (path for path in labeller.shown[::-1] if path in paths[-2:])
    labeller.click(kept)
    with Image.open(folder / paths[0]) as image:
        ImageOps.mirror(image).save(folder.parent / "0 new.jpg")
    shutil.move(folder.parent / "0 new.jpg", folder)
    (folder / gone).unlink()
    labeller.wait(lambda: "0 new.jpg" in labeller.shown and gone not in labeller.shown)
    labeller.wait(lambda: labeller.verdict("0 new.jpg") == ("predicted", name))
    assert labeller.selected == [kept]


def test_an_unreadable_file_is_listed_with_its_reason(newcomer, folder):
    (folder / "empty.jpg").touch()
    newcomer.open(folder)
    assert newcomer.verdict("empty.jpg") == ("unreadable", None)
    assert newcomer.panels.status.problems.text() == "1 unreadable"
    newcomer.click("empty.jpg")
    assert "empty" in newcomer.panels.inspector.summary.text()
    newcomer.click_on(newcomer.panels.status.problems)
    line = newcomer.dialog.column.itemAt(1).widget().topLevelItem(0)
    assert (line.text(0), "empty" in line.text(1)) == ("empty.jpg", True)


def test_reading_pauses_and_resumes(user, folder):
    user.press("Ctrl+P")
    user.wait(lambda: user.project.snapshot.reading.paused)
    Image.effect_noise((64, 64), 50).save(folder / "noise.png")
    user.wait(lambda: "noise.png" in user.shown)
    assert user.panels.status.progress.text() == "Reading: 48 of 49, paused"
    user.click_on(user.panels.status.pause)
    user.wait(lambda: not user.panels.status.progress.isVisible())


def test_thumbnails_stay_within_their_bytes(user, monkeypatch):
    monkeypatch.setattr(thumbnails, "MAX_BYTES", 4_000_000)
    for keys in ("Ctrl++", "Right", "End", "Ctrl++", "Home", "Ctrl++", "End"):
        user.press(keys)
    assert 0 < user.project.thumbnails.bytes <= 4_000_000
    assert user.project.thumbnails.get_any_size(user.shown[-1]) is not None


def test_every_tile_of_a_million_is_found_where_it_is_drawn():
    tile_layout = GridLayout(count=1_000_000, width=813, wanted_side=124, caption=19)
    for position in (0, 5, 6, 499_999, 999_999):
        tile = tile_layout.tile(position)
        assert tile_layout.position_at(tile.center()) == position
        assert position in tile_layout.between(tile.bottom(), tile.bottom() + 1)
        assert tile.right() < tile_layout.width
    assert tile_layout.position_at(QPoint(800, tile_layout.height - 20)) is None
