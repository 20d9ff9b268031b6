"""The four places, the jobs, the menus and Preferences."""

import re
from pathlib import Path

from PySide6.QtCore import Qt

import fewshot_gui
from fewshot_gui.engine import edits
from fewshot_gui.ui.jobs import JOBS
from fewshot_gui.ui.results.classes import ClassesPage
from fewshot_gui.ui.state import screen


def sections(user):
    places = user.panels.places
    return [[type(page).__name__ for page in places.pages_of(place)] for place in range(places.tabs.count())]


def test_no_place_or_section_appears_or_moves_in_mid_work(user, kinds):
    tabs = user.panels.places.tabs
    before = sections(user), [tabs.tabRect(place) for place in range(4)]
    for name, paths in kinds.items():
        user.project.send(edits.label(paths, name))
    visited = []
    for _ in range(4):
        user.press("Ctrl+Tab")
        visited.append(tabs.tabText(tabs.currentIndex()))
    assert visited == ["Check", "Distances", "Results", "Sort"]
    assert (sections(user), [tabs.tabRect(place) for place in range(4)]) == before


def test_a_new_folder_offers_the_jobs_and_any_can_follow_any_other(user):
    cards = list(user.panels.bins.jobs.cards.values())
    assert [card.isChecked() for card in cards[:3]] == [True, False, False]
    for job, first_page in ((1, "ImagesPage"), (2, "SequencesPage"), (0, "GroupsPage")):
        assert cards[job].isVisible()
        user.click_on(cards[job])
        assert [card.isChecked() for card in cards] == [place == job for place in range(len(JOBS))]
        assert (type(user.panels.places.current).__name__, user.warning) == (first_page, None)
    assert user.classes == []


def test_the_inspector_takes_room_only_while_it_has_an_image(labeller):
    inspector, width = labeller.panels.inspector, labeller.grid.width()
    assert not inspector.isVisible()
    labeller.click(labeller.shown[0])
    labeller.wait(lambda: labeller.grid.width() < width)
    assert inspector.isVisible()
    labeller.press("Escape")
    labeller.wait(lambda: labeller.grid.width() == width)


def test_results_tell_guesses_from_labels_and_have_their_export_beside_them(labeller):
    labeller.press("Right")
    labeller.menu("Show Results")
    lines, panel = labeller.panels.view(ClassesPage).plot.lines, labeller.panels.exports
    assert {line.name: line.known for line in lines} == dict.fromkeys(labeller.classes, 2)
    assert [line.total for line in lines] == sorted(labeller.project.counts.by_class, reverse=True)
    assert (
        panel.statement.text() == "You have labelled 12 of 48 images. The other 36 are the model's guesses."
    )
    assert labeller.selected == []
    labeller.click_on(panel.buttons["sorted"])
    assert labeller.dialog.format.currentData() == "sorted"


def test_the_menus_are_short_and_the_settings_are_in_preferences(labeller):
    menus = [title.menu() for title in labeller.window.menuBar().actions()]
    items = [item for menu in menus for item in menu.actions() if item.isVisible() and not item.isSeparator()]
    assert len(items) <= 42
    labeller.menu("Preferences…")
    labeller.pick(labeller.dialog.theme, "Dark")
    assert labeller.window.app.settings.now.theme == "dark"
    assert "Study details" not in labeller.dialog.buttons
    labeller.click_on(labeller.dialog.buttons["Model"])
    assert labeller.dialog.windowTitle() == "Model"


def test_the_inspector_covers_no_tile_and_a_click_as_it_opens_hits_the_tile_that_was_seen(
    labeller, monkeypatch
):
    grid, bins_width = labeller.grid, labeller.panels.bins.width()
    clicked, next_aim, columns = grid.tile_area(10), grid.tile_area(11).center(), grid.tile_layout.columns
    grid.setAttribute(Qt.WidgetAttribute.WA_UnderMouse)
    labeller.click(labeller.shown[10])
    labeller.wait(lambda: grid.tile_layout.columns < columns)
    assert all(
        grid.tile_area(position).right() < grid.viewport().width() for position in range(len(grid.rows))
    )
    assert labeller.panels.bins.width() == bins_width
    assert grid.tile_area(10) != clicked
    assert grid.position_at(next_aim) != 11
    monkeypatch.setattr(screen, "REACTION_SECONDS", 3600)
    assert grid.position_at(next_aim) == 11


def test_the_style_sheet_names_only_widgets_that_exist():
    package = Path(fewshot_gui.__file__).parent
    source = "".join(file.read_text(encoding="utf-8") for file in package.glob("ui/**/*.py"))
    sheet = (Path(__file__).parents[2] / "assets" / "style.qss").read_text(encoding="utf-8")
    selectors = re.sub(r"\{.*?\}|/\*.*?\*/", "", sheet, flags=re.DOTALL)
    names = set(re.findall(r"\b[A-Z][a-z]\w+", selectors))
    assert "ChoiceButton" in names
    assert [name for name in names if f"class {name}(" not in source] == []
