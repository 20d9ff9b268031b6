"""By default an import replaces a person's answer only with a later one."""

import json
import os
import re
import shutil
import time

import pytest
from PIL import Image

from fewshot_gui import Project, export, import_labels

BOX, OTHER_BOX = (0.125, 0.125, 0.375, 0.375), (0.5, 0.5, 0.875, 0.875)


@pytest.fixture
def project(photos, project_on):
    project = project_on(photos(["a.png", "b.png", "c.png"]))
    project.label(["a.png", "b.png", "c.png"], "fox")
    return project


def edit(file, old, new):
    file.write_text(file.read_text().replace(old, new))


def test_a_row_fixed_in_a_spreadsheet_comes_back_and_its_stale_rows_do_not(project, labels_of, tmp_path):
    table = export(project, tmp_path / "out.csv").path
    project.label("b.png", "hare")
    project.unlabel("c.png")
    edit(table, "a.png,fox", "a.png,deer")
    imported = import_labels(project, table)
    assert labels_of(project) == {"a.png": "deer", "b.png": "hare"}
    assert (imported.replaced, imported.kept) == (1, 2)
    assert "--on-conflict replace" in str(imported)
    import_labels(project, table, on_conflict="replace")
    assert labels_of(project) == {"a.png": "deer", "b.png": "fox", "c.png": "fox"}


@pytest.mark.parametrize("format", ["jsonl", "folders", "huggingface", "fiftyone", "label-studio", "xmp"])
def test_an_older_export_loses_no_correction(project, labels_of, tmp_path, format):
    older = export(project, tmp_path / ("out.jsonl" if format == "jsonl" else "out"), format).path
    project.label("b.png", "hare")
    project.rename_class("fox", "red fox")
    import_labels(project, older)
    assert labels_of(project) == {"a.png": "red fox", "b.png": "hare", "c.png": "red fox"}


def test_an_older_export_brings_back_no_tag(project, tmp_path):
    project.tag(["a.png", "b.png"], "blurred")
    older = export(project, tmp_path / "out.csv").path
    project.untag("a.png", "blurred")
    import_labels(project, older)
    assert list(project.tags["blurred"]) == ["b.png"]


def test_a_file_moved_in_an_exported_folder_is_a_correction(project, labels_of, tmp_path):
    out = export(project, tmp_path / "out", "folders").path
    (out / "hare").mkdir()
    (out / "fox/b.png").rename(out / "hare/b.png")
    import_labels(project, out)
    assert labels_of(project)["b.png"] == "hare"


def test_an_export_that_was_saved_before_my_answer_does_not_replace_it(project, labels_of, tmp_path):
    table = export(project, tmp_path / "out.csv").path
    edit(table, "a.png,fox", "a.png,deer")
    os.utime(table, (1e9, 1e9))
    assert import_labels(project, table).kept == 1
    assert labels_of(project)["a.png"] == "fox"


def test_a_row_that_states_an_earlier_time_than_my_answer_does_not_replace_it(project, labels_of, tmp_path):
    table = export(project, tmp_path / "out.csv", authors=True).path
    edit(table, "a.png,fox", "a.png,deer")
    fixed = table.read_text()
    table.write_text(re.sub(r"\d{4}(?=-\d\d-\d\d)", "2001", fixed))
    assert import_labels(project, table).kept == 1
    table.write_text(fixed)
    import_labels(project, table)
    assert labels_of(project)["a.png"] == "deer"


@pytest.mark.parametrize(("saved", "stands"), [(1e9, "fox"), (None, "hare")])
def test_another_tools_table_replaces_only_earlier_answers(project, labels_of, tmp_path, saved, stands):
    (table := tmp_path / "t.csv").write_text("file,species\na.png,hare\n")
    os.utime(table, saved and (saved, saved))
    import_labels(project, table)
    assert labels_of(project)["a.png"] == stands


def test_a_table_that_is_kept_elsewhere_may_go_back_to_its_earlier_label(project, labels_of, tmp_path):
    for name in ("hare", "deer", "hare"):
        (tmp_path / "t.csv").write_text(f"file,species\na.png,{name}\n")
        import_labels(project, tmp_path / "t.csv")
        assert labels_of(project)["a.png"] == name


def test_the_later_of_my_answer_and_a_colleagues_stands(project, labels_of, tmp_path, monkeypatch):
    project.unlabel("c.png")
    file, now = project.pipeline.store.database.file, time.time()
    project.close()
    with Project.open(shutil.copy(file, tmp_path / "theirs.fewshot")) as theirs, Project.open(file) as mine:
        mine.label("b.png", "deer")
        monkeypatch.setattr(time, "time", lambda: now + 60)
        theirs.label(["a.png", "b.png", "c.png"], "hare")
        monkeypatch.setattr(time, "time", lambda: now + 120)
        mine.label("c.png", "deer")
        imported = import_labels(mine, tmp_path / "theirs.fewshot")
        assert labels_of(mine) == {"a.png": "hare", "b.png": "hare", "c.png": "deer"}
        assert (imported.replaced, imported.kept) == (2, 1)


def boxes_of(project):
    return {(row.path.partition("#")[0], tuple(row.box)) for row in project.predictions()}


def test_an_older_file_of_boxes_undoes_no_move_and_no_reopening(photos, project_on, tmp_path):
    project = project_on(photos(["a.png"]), objects=True)
    project.label("a.png", "cell", box=BOX)
    project.mark_done("a.png")
    older = export(project, tmp_path / "out.json", "coco").path
    project.move_object(project.predictions()[0].path, OTHER_BOX)
    project.mark_done("a.png", False)
    import_labels(project, older)
    assert boxes_of(project) == {("a.png", OTHER_BOX)}
    assert project.unfinished_images() == ["a.png"]


@pytest.fixture
def turned(tmp_path, project_on):
    """Photos that are stored 80 x 40, and one that is square, each named after its EXIF orientation."""
    (tmp_path / "turned").mkdir()
    for name, orientation in {"3": 3, "6": 6, "8": 8, "square": 6}.items():
        exif = Image.Exif()
        exif[0x0112] = orientation
        size = (40, 40) if name == "square" else (80, 40)
        Image.new("RGB", size, (20 * orientation, 0, 0)).save(tmp_path / f"turned/{name}.jpg", exif=exif)
    return project_on(tmp_path / "turned", objects=True)


def coco_with(tmp_path, sizes, bbox=(0, 0, 20, 10)):
    images = [
        {"id": name, "file_name": f"{name}.jpg", "width": w, "height": h} for name, (w, h) in sizes.items()
    ]
    boxes = [{"image_id": name, "category_id": 1, "bbox": bbox} for name in sizes]
    dataset = {"images": images, "annotations": boxes, "categories": [{"id": 1, "name": "cell"}]}
    (tmp_path / "in.json").write_text(json.dumps(dataset))
    return tmp_path / "in.json"


def test_yolo_boxes_are_in_the_upright_photo_as_ultralytics_reads_them(turned):
    (turned.folder / "6.txt").write_text("0 0.25 0.125 0.5 0.25\n")
    import_labels(turned, turned.folder)
    assert boxes_of(turned) == {("6.jpg", (0, 0, 0.5, 0.25))}


def test_a_tool_that_ignores_exif_does_so_on_square_and_upside_down_photos_too(turned, tmp_path):
    import_labels(turned, coco_with(tmp_path, {"3": (80, 40), "6": (80, 40), "square": (40, 40)}))
    assert boxes_of(turned) == {
        ("3.jpg", (0.75, 0.75, 1, 1)),
        ("6.jpg", (0.75, 0, 1, 0.25)),
        ("square.jpg", (0.75, 0, 1, 0.5)),
    }


def test_a_source_with_both_ways_leaves_an_upside_down_photo_out(turned, tmp_path):
    imported = import_labels(turned, coco_with(tmp_path, {"3": (80, 40), "6": (80, 40), "8": (40, 80)}))
    assert [image.path for image in imported.unmatched] == ["3.jpg"]
    assert boxes_of(turned) == {("6.jpg", (0.75, 0, 1, 0.25)), ("8.jpg", (0, 0, 0.5, 0.125))}


def test_upright_boxes_beside_the_stored_size_are_not_turned(turned, tmp_path):
    import_labels(turned, coco_with(tmp_path, {"6": (80, 40)}, bbox=(0, 60, 20, 20)))
    assert boxes_of(turned) == {("6.jpg", (0, 0.75, 0.5, 1))}
