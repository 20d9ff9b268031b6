import csv

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from fewshot_gui import Project

CONTROL, SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier


def first_predicted(user):
    return next(path for path in user.shown if user.verdict(path)[0] == "predicted")


def test_a_key_corrects_moves_on_and_is_undone_and_redone(labeller):
    path = first_predicted(labeller)
    before = {each: labeller.verdict(each) for each in labeller.shown}
    other = next(name for name in labeller.classes if name != before[path][1])
    labeller.click(path)
    labeller.press(str(labeller.classes.index(other) + 1))
    assert labeller.verdict(path) == ("confirmed", other)
    assert labeller.selected == [labeller.shown[labeller.shown.index(path) + 1]]
    changed = sum(labeller.verdict(each)[1] != before[each][1] for each in before if each != path)
    assert labeller.said.startswith(f"Labelled 1 image as {other}  ·  {changed or 'no'} other prediction")

    labeller.press("Ctrl+Z")
    assert {each: labeller.verdict(each) for each in before} == before
    labeller.press("Ctrl+Shift+Z")
    assert labeller.verdict(path) == ("confirmed", other)


def test_enter_confirms_what_is_shown_as_one_step_and_delete_removes(labeller):
    before = {each: labeller.verdict(each) for each in labeller.shown}
    labeller.press(*["PgDown"] * 4, "Ctrl+A", "Return")
    for path, (_, name) in before.items():
        assert name is None or labeller.verdict(path) == ("confirmed", name)
    labeller.press("Ctrl+Z")
    assert {each: labeller.verdict(each) for each in before} == before
    labeller.press("Ctrl+A", "Delete")
    assert "labels of 12 images" in labeller.question
    labeller.click_button("Remove")
    assert not any(map(labeller.examples, labeller.classes))


def test_a_folder_is_labelled_by_keyboard_alone(user):
    first, second, third, fourth = user.shown[:4]
    user.press("Right", "Shift+Right")
    user.type("wren")
    user.press("Return")
    user.type("wrong")
    user.press("Return")
    user.type("on")  # from the middle of a name
    user.press("Return")
    assert user.examples("wren") == [first, second]
    assert user.examples("wrong") == [third, fourth]

    user.press("Ctrl+1", "Home", "F2")
    user.answer("robin")
    user.press("Return")
    assert user.classes == ["robin", "wrong"]
    assert {user.verdict(path)[1] for path in user.shown} == {"robin"}
    user.press("Delete", "Return")
    assert user.classes == ["wrong"]
    assert len(user.shown) == 48


def test_keys_pressed_faster_than_the_engine_answers_all_count(labeller):
    paths = labeller.shown[:12]
    labeller.click(paths[0])
    labeller.type("123456123456")
    labeller.settle()
    assert [labeller.verdict(path) for path in paths] == [
        ("confirmed", name) for name in labeller.classes * 2
    ]


def test_clicks_select_one_several_or_a_run(user):
    shown = user.shown
    user.click(shown[1])
    user.click(shown[4], SHIFT)
    user.click(shown[2], CONTROL)
    assert user.selected == [shown[1], shown[3], shown[4]]
    user.click(shown[3])
    assert user.selected == [shown[3]]
    user.press("Esc")
    assert user.selected == []


def test_the_visible_tiles_are_answered_before_the_whole_folder(labeller):
    heard, path = [], first_predicted(labeller)
    labeller.click(path)
    labeller.project.visible_updated.connect(lambda: heard.append(("tiles", labeller.verdict(path)[0])))
    labeller.project.changed.connect(lambda fields: heard.append(("folder", "listing" in fields)))
    labeller.press("1")
    assert heard[:2] == [("tiles", "confirmed"), ("folder", False)]


def test_the_export_and_python_agree_with_the_window(labeller, tmp_path):
    labeller.click(first_predicted(labeller))
    labeller.press("2", "Ctrl+E")
    labeller.choose_path(tmp_path / "out.csv")
    shown = {path: labeller.verdict(path) for path in labeller.shown}
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert {row["path"]: (row["status"], row["label"] or None) for row in csv.DictReader(file)} == shown
    with Project.open(tmp_path / "beetles.fewshot") as project:
        assert {each.path: (each.status, each.label) for each in project.predictions()} == shown


def test_the_selected_image_shows_its_distances_and_nearest_examples(labeller):
    path, inspector = first_predicted(labeller), labeller.panels.inspector
    labeller.click(path)
    names, distances = zip(*inspector.chart.distances, strict=True)
    assert names[0] == labeller.verdict(path)[1]
    assert sorted(names) == sorted(labeller.classes)
    assert list(distances) == sorted(distances)
    assert inspector.preview.large.file.name in path
    nearest = inspector.neighbours.neighbours[0].example.path
    labeller.click_on(inspector.neighbours, inspector.neighbours.rect().adjusted(9, 9, 0, 0).topLeft())
    assert labeller.selected == [nearest]


def test_full_size_zooms_and_keeps_the_labelling_keys(labeller):
    first, second = labeller.shown[:2]
    viewer = labeller.panels.viewer
    labeller.click(first)
    labeller.press("Space", "+")
    assert viewer.isVisible()
    assert viewer.zoom > 1
    labeller.press("3")
    assert labeller.verdict(first) == ("confirmed", labeller.classes[2])
    assert viewer.large.file.name in second
    labeller.press("Left", "0")
    assert (labeller.selected, viewer.zoom) == ([first], 1)
    labeller.press("Space")
    assert not viewer.isVisible()
    assert labeller.grid.hasFocus()


def test_a_name_that_is_being_typed_gets_the_keyboard_without_waiting_for_the_window_manager(labeller):
    labeller.click(labeller.shown[0])
    labeller.type("w")
    assert QApplication.activePopupWidget() is labeller.dialog
    assert labeller.dialog.focusWidget() is labeller.dialog.field
