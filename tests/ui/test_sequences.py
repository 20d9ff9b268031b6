import csv

import pytest
from PySide6.QtCore import QEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from fewshot_gui import Project
from fewshot_gui.engine import edits
from fewshot_gui.ui.panels.browser import Browser
from fewshot_gui.ui.panels.clips import Scrubber
from fewshot_gui.ui.results.activity import ActivityPage, RecordsPage, StationsPage
from fewshot_gui.ui.sequences.page import SequencesPage
from tests.cards import draw_clip, label_visits


@pytest.fixture
def page(newcomer, traps, visits, tmp_path):
    """The Sequences tab, with a fox's, a hare's and an empty visit labelled."""
    label_visits(traps, [visits[at] for at in (0, 3, 5)])
    traps.embed()
    traps.close()
    newcomer.window.app.open(tmp_path / "survey.fewshot")
    newcomer.settle()
    page = newcomer.panels.view(SequencesPage)
    assert page.isVisible()
    return page


def click(user, page, position):
    page.grid.reveal(position)
    user.click_on(page.grid.viewport(), page.grid.tile_area(position).center())
    page.grid.setFocus()


def labels(user, visit):
    return [name if status == "confirmed" else None for status, name in map(user.verdict, visit)]


def guesses(user, visit):
    return [name if status == "predicted" else None for status, name in map(user.verdict, visit)]


def key(user, name):
    return user.project.snapshot.keys[name]


def test_a_card_is_offered_the_mode_and_other_folders_are_not(user, traps, tmp_path):
    assert not user.panels.trap_offer.isVisible()
    user.open(traps.folder)
    user.click_on(user.panels.trap_offer.buttons[0])
    assert user.panels.view(SequencesPage).isVisible()
    assert len(user.panels.view(SequencesPage).grid.rows) == 10
    assert user.classes == ["empty"]
    user.press("Ctrl+Z")
    assert (user.project.snapshot.sequences.shared, user.classes) == (None, [])


def test_one_key_names_the_visit_and_leaves_its_frames_as_guesses(newcomer, page, visits):
    click(newcomer, page, 6)
    newcomer.press("+", "+", key(newcomer, "hare"))
    assert guesses(newcomer, visits[6]) == ["hare", "hare", "empty"]
    assert newcomer.selected == list(visits[7])
    newcomer.press("Return", "Left", "Left", key(newcomer, "fox"), "Left")
    assert guesses(newcomer, visits[6] | visits[7]) == ["fox", "fox", "empty", "hare", "hare", "hare"]
    assert (page.individuals.value(), newcomer.project.sequences.new_counts) == (2, {})
    assert page.advice.text() == "5 of 10 sequences confirmed"
    newcomer.click_on(page.confirm_frames)
    assert labels(newcomer, visits[6]) == ["fox", "fox", "empty"]
    newcomer.press("Right", "Delete")
    newcomer.click_button("Remove")
    assert page.advice.text() == "4 of 10 sequences confirmed"


def test_frames_are_flipped_before_or_after_and_corrected_alone(newcomer, page, visits):
    def click_frame(area):
        newcomer.click_on(page.strip.viewport(), area.center())

    click(newcomer, page, 2)
    click_frame(page.strip.switch_area(1))
    assert labels(newcomer, visits[2]) == [None] * 3
    newcomer.press(key(newcomer, "fox"), "Left")
    assert labels(newcomer, visits[2]) == [None, "fox", None]
    click_frame(page.strip.switch_area(0))
    click_frame(page.strip.frame_area(2))
    newcomer.press(key(newcomer, "hare"))
    assert labels(newcomer, visits[2]) == ["empty", "fox", "hare"]
    assert newcomer.selected == list(visits[2])


def test_a_tile_plays_under_the_pointer(newcomer, page, visits):
    QTest.mouseMove(page.grid.viewport(), page.grid.tile_area(1).center())
    for path in visits[1]:
        newcomer.wait(lambda path=path: page.grid.film.shown_frame(page.grid.rows[1]) == newcomer.row(path))
    QApplication.sendEvent(page.grid.viewport(), QEvent(QEvent.Type.Leave))
    assert page.grid.film.playing is None


def test_settings_reach_the_records_and_the_plot(newcomer, page, tmp_path):
    newcomer.menu("Camera Traps…")
    newcomer.dialog.gap.setValue(1500)
    newcomer.dialog.first_frame.setDateTime(newcomer.dialog.first_frame.dateTime().addSecs(3600))
    newcomer.click_button("OK")
    assert len(page.grid.rows) == 7
    newcomer.click_on(page.records)
    newcomer.click_button("Export")
    assert "1 left out" in newcomer.question
    newcomer.close_dialogs()
    with (tmp_path / "survey-records.csv").open(encoding="utf-8") as file:
        exported = list(csv.DictReader(file))
    assert exported[0]["Time"] == "07:00:00"
    newcomer.turn_to(records := newcomer.panels.view(RecordsPage))
    shown = [
        [records.table.index(line, column).data() for column in range(3)]
        for line in range(records.table.rowCount())
    ]
    assert sorted(shown) == sorted(
        [row["Station"], row["Species"], row["DateTimeOriginal"]] for row in exported
    )
    newcomer.turn_to(activity := newcomer.panels.view(ActivityPage))
    assert activity.plot.lines["fox"][6:8] == [
        1,
        1,
    ]  # the unchecked fox at 7:40 is now in a labelled sequence


def test_camtrap_dp_waits_for_the_studys_details(newcomer, page, tmp_path):
    newcomer.menu("Export…")
    newcomer.dialog.format.setCurrentText("Camtrap DP")
    newcomer.click_button("Export")
    dialog = newcomer.dialog
    for field, text in ((dialog.title, "Foxes"), (dialog.contact, "A station"), (dialog.time_zone, "UTC+1")):
        field.setText(text)
    for box in (dialog.design, dialog.trigger, dialog.individuals):
        box.setCurrentIndex(0)
    for row, name in enumerate(["Vulpes vulpes", "Lepus"]):
        dialog.species.item(row, 1).setText(name)
        dialog.stations.item(row, 1).setText("46.5")
    newcomer.settle()
    assert not dialog.ok.isEnabled()
    assert dialog.problem.text() == "Camtrap DP still needs the coordinates of north, south."
    for row in range(2):
        dialog.stations.item(row, 2).setText("7.25")
    newcomer.settle()
    newcomer.click_button("Export")
    assert "46.5,7.25" in (tmp_path / "survey-camtrap-dp" / "deployments.csv").read_text(encoding="utf-8")


def test_at_full_size_the_arrows_go_by_frame_and_a_key_labels_one(newcomer, page, visits):
    click(newcomer, page, 1)
    newcomer.press(",", "Space")
    while newcomer.selected != [list(visits[1])[-1]]:
        newcomer.press("Right")
    newcomer.press(key(newcomer, "hare"))
    assert labels(newcomer, visits[1]) == [None, None, "hare"]
    newcomer.press("Space")
    assert newcomer.selected == list(visits[2])


def test_with_several_labels_two_keys_give_a_sequence_two_species(newcomer, page, visits):
    newcomer.project.send(edits.allow_several_labels())
    newcomer.settle()
    click(newcomer, page, 7)
    newcomer.press(key(newcomer, "hare"), key(newcomer, "fox"))
    named = newcomer.project.snapshot.predictions.visit_answers.at(page.strip.frames)
    assert sorted(newcomer.classes[index] for index in named.classes) == ["fox"] * 3 + ["hare"] * 3


def test_files_may_go_and_the_mode_may_end_under_the_page(newcomer, page, visits):
    click(newcomer, page, 8)
    for path in (path for visit in visits[1:] for path in visit):
        (newcomer.project.snapshot.folder / path).unlink()
    newcomer.wait(lambda: len(page.grid.rows) == 7)  # one sequence, and six labelled frames that are missing
    newcomer.settle()
    page.grid.setFocus()
    newcomer.press("Ctrl+A", "Return", "End", "+", "0")
    newcomer.menu("Camera Traps…")
    newcomer.dialog.on.setChecked(False)
    newcomer.click_button("OK")
    assert not page.isVisible()


def test_results_have_trap_nights_and_each_stations_activity(newcomer, page):
    newcomer.turn_to(stations := newcomer.panels.view(StationsPage))
    lines = map(stations.table.topLevelItem, range(3))
    assert [[line.text(column) for column in range(6)] for line in lines] == [
        ["north", "3 *", "All", "4", "133.3", "2"],
        ["", "", "fox", "2", "66.7", "1"],
        ["", "", "hare", "2", "66.7", "1"],
    ]
    newcomer.turn_to(activity := newcomer.panels.view(ActivityPage))
    assert sum(activity.plot.lines["fox"]) > 2
    newcomer.pick(activity.station, "north")
    assert sum(activity.plot.lines["fox"]) == 2


def test_a_visits_fields_are_typed_in_and_shown(newcomer, page):
    click(newcomer, page, 0)
    newcomer.click_on(page.fields)
    newcomer.dialog.boxes["sex"].setCurrentText("female")
    newcomer.dialog.accept()
    newcomer.settle()
    assert page.about.text().endswith("female")


def test_a_clip_appears_by_itself_plays_on_its_tile_and_scrubs(newcomer, tmp_path):
    draw_clip(tmp_path / "belt" / "a.avi", ["fox", "hare"] * 3, None)
    Project.create(tmp_path / "p.fewshot", tmp_path / "belt", model="pixels").close()
    newcomer.open(tmp_path / "p.fewshot")
    grid = newcomer.panels.view(Browser).grid
    paths = newcomer.project.snapshot.listing.paths
    assert [paths[row] for row in grid.rows] == [f"a.avi#t={seconds}" for seconds in range(0, 12, 2)]
    grid.hovered.emit(4)
    assert paths[grid.tile_painter.shown_frame(int(grid.rows[4]), ahead=1)] == "a.avi#t=10"
    grid.go_to(0)
    newcomer.project.full_size_wanted.emit()
    newcomer.window.findChild(Scrubber).setValue(5)
    assert newcomer.selected == ["a.avi#t=10"]


def test_results_say_how_many_sequences_the_tables_leave_out(newcomer, page):
    newcomer.project.send(edits.set_unknown_threshold(1e-6))
    newcomer.settle()
    newcomer.turn_to(newcomer.panels.view(RecordsPage))
    assert "The tables leave out 7 sequences" in newcomer.panels.exports.statement.text()


def test_a_column_of_dates_follows_a_shifted_clock(newcomer, page):
    project = newcomer.project
    newcomer.wait(lambda: project.order.columns.get("date"))
    before = project.order.columns.get("date").values
    project.send(edits.set_camera_traps(shifts={"south": 400 * 86_400}))
    newcomer.settle()
    newcomer.wait(lambda: project.order.columns.get("date"))
    assert project.order.columns.get("date").values[-1][:4] > before[-1][:4]
