"""Metadata in the window, and the other ways to find images."""

import os
import sys

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt

from fewshot_gui import Project
from fewshot_gui.engine import edits
from fewshot_gui.items.column import Column
from fewshot_gui.ui.panels.scale_bar import scale_bar
from fewshot_gui.ui.state.column_view import in_groups
from fewshot_gui.ui.tables import ShortTable

TABLE = "file;station;depth\na.png;A10;2,5\nb.png;A2;10\nc.png;A10;NA\nSea/Löwe 1.png;A2;7\n"


@pytest.fixture
def surveyor(newcomer, tmp_path):
    """Someone at five images of different sizes, with a table beside them."""
    (folder := tmp_path / "survey" / "Sea").mkdir(parents=True)
    colours = {"a": "red", "b": "navy", "c": "blue", "d": "darkred", "Sea/Löwe 1": "green"}
    for number, (name, colour) in enumerate(colours.items()):
        Image.new("RGB", (16 << number, 12), colour).save(folder.parent / f"{name}.png")
    (folder.parent / "stations.csv").write_text(TABLE, "utf-8")
    Project.create(tmp_path / "p.fewshot", folder.parent, model="pixels").close()
    newcomer.open(tmp_path / "p.fewshot")
    return newcomer


def headings(user):
    grid = user.grid
    return [" ".join(grid.headings.title_and_note(each)) for each in range(len(grid.tile_layout.starts) - 1)]


def test_a_table_is_offered_and_then_filters_sorts_and_groups(surveyor):
    user, browser = surveyor, surveyor.panels.browser
    assert browser.filters.column.isHidden()
    user.menu("Import Metadata…")
    assert user.dialog.found.currentItem().text() == "stations.csv"
    user.click_button("Import")
    assert "2 columns for 4 images" in user.said
    user.click("a.png")
    assert user.panels.inspector.metadata.values == {"station": "A10", "depth": "2,5"}

    for name in ("station", "depth"):
        user.pick(browser.filters.column, name)
    station, depth = browser.columns.lines.values()
    user.pick(browser.filters.sort, "By depth")
    assert user.shown == ["a.png", "Sea/Löwe 1.png", "b.png", "c.png", "d.png"]
    station.groups.click()
    user.settle()
    assert user.shown == ["Sea/Löwe 1.png", "b.png", "a.png", "c.png", "d.png"]
    assert headings(user) == ["station: A2 2 images", "station: A10 2 images", "No station 1 image"]
    depth.high.setFocus()
    user.type("7,5")
    user.press("Return")
    assert user.shown == ["Sea/Löwe 1.png", "a.png"]
    user.pick(station.value, "A10")
    assert user.shown == ["a.png"]

    folder = user.project.snapshot.folder
    (folder / "a.png").rename(folder / "z.png")
    user.wait(lambda: user.shown == ["z.png"])
    user.press("Ctrl+Z")
    assert (browser.columns.lines, len(user.shown), user.grid.headings) == ({}, 5, None)


def test_many_numbers_are_grouped_in_ranges():
    depths = np.append(np.geomspace(0.001, 4000, 1000), np.nan)
    groups = in_groups(Column.of_numbers("depth", depths))
    assert (len(groups.values), groups.text(1000)) == (12, "")
    low, _, _, high = groups.text(500).split()
    assert float(low) <= depths[500] < float(high)


def test_search_by_name_and_find_similar(surveyor):
    user = surveyor
    user.click("a.png")
    user.press("Ctrl+F")
    user.type("sea/l*1")
    user.press("Return")
    assert user.shown == ["Sea/Löwe 1.png"]
    user.press("Ctrl+0")
    assert user.panels.browser.filters.name.text() == ""
    user.click("b.png")
    user.press("Ctrl+J")
    assert user.shown[:2] == ["b.png", "c.png"]


@pytest.mark.skipif(sys.platform != "linux", reason="stands in for Linux's file manager")
def test_show_in_folder_names_the_file(surveyor, tmp_path, monkeypatch):
    (fake := tmp_path / "bin" / "dbus-send").parent.mkdir()
    fake.write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/asked\n')
    fake.chmod(0o755)
    monkeypatch.setenv("PATH", f"{fake.parent}{os.pathsep}{os.environ['PATH']}")
    surveyor.click("Sea/Löwe 1.png")
    surveyor.menu("Show in Folder")
    assert (
        f"array:string:{tmp_path.as_uri()}/survey/Sea/L%C3%B6we%201.png " in (tmp_path / "asked").read_text()
    )


def test_true_size_draws_every_image_at_the_scale_of_the_bar(surveyor):
    def painted_width(path):
        area = surveyor.grid.tile_area(surveyor.shown.index(path))
        picture, y = surveyor.grid.viewport().grab(area).toImage(), 5 + surveyor.grid.tile_layout.side // 2
        return sum(picture.pixelColor(x, y).saturation() > 128 for x in range(area.width()))

    surveyor.press("Ctrl+U")
    bar = surveyor.grid.scale_bar
    per_pixel = bar.length / float(bar.text.removesuffix(" px"))
    for path, width in [("b.png", 32), ("d.png", 128)]:
        painted_width(path)
        surveyor.settle()
        assert painted_width(path) == pytest.approx(width * per_pixel, abs=2.5)
    surveyor.project.send(edits.set_pixel_size(10.0))
    surveyor.settle()
    assert bar.text == "2 mm"
    surveyor.press("Ctrl+U")
    assert bar.isHidden()
    assert scale_bar(2.0, 0.004) == (pytest.approx(100), "200 nm")


def test_size_is_chosen_as_a_feature_and_undone(surveyor):
    surveyor.menu("Size and Other Features…")
    surveyor.dialog.findChild(ShortTable).lines[0].setCheckState(0, Qt.CheckState.Checked)
    surveyor.click_button("Use")
    assert surveyor.project.snapshot.features == ("image size",)
    surveyor.press("Ctrl+Z")
    assert surveyor.project.snapshot.features == ()
