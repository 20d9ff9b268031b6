"""A file of each released format, which every later version must open whole. The files never change."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image

from fewshot_gui import Project, export
from fewshot_gui.project.snapshot import take_snapshot
from tests.project.plain import with_status
from tests.storage.released.frames import write_frames
from tests.storage.released.photos import write_photos
from tests.storage.released.reports import report, report_history

RELEASED = Path(__file__).with_name("released")
RED, BLUE = "rouge", "Löwe, 猫"


@pytest.fixture
def photos(tmp_path):
    (photos := tmp_path / "photos").mkdir()
    for n in range(6):
        Image.new("RGB", (8, 8), (250 - n, 0, 0)).save(photos / f"red {n}.png")
        Image.new("RGB", (8, 8), (0, 0, 250 - n)).save(photos / f"blue {n}.png")
    (photos / "empty.png").touch()
    return photos


def test_format_1_opens_whole(photos, tmp_path):
    with Project.open(shutil.copy(RELEASED / "format-1.fewshot", tmp_path)) as project:
        project.relink(photos)
        project.embed()
        pipeline = project.pipeline
        assert {each.path: (each.label, each.status) for each in project.predictions()} == {
            **{f"blue {n}.png": (BLUE, "confirmed" if n < 5 else "accepted") for n in range(6)},
            **{f"red {n}.png": (RED, "confirmed" if n == 0 else "accepted") for n in range(6)},
            "empty.png": (None, "unreadable"),
        }
        assert [(each.name, each.colour) for each in pipeline.images.classes] == [
            (RED, "#e69f00"),
            (BLUE, "#56b4e9"),
            ("=1+1", "#123456"),
        ]
        (outside,) = (each.path for each in pipeline.images.classes[0].examples if each.row is None)
        assert pipeline.images.content(outside).startswith(b"\x89PNG")
        assert [(each.outcome, each.size, each.right) for each in project.audits] == [("passed", 10, 4)]
        assert (take_snapshot(pipeline).unknown_above, pipeline.model.adapters is None) == (5, False)

        project.redo()
        assert project.classes[0] == "red"
        project.remove_adaptation()
        assert (take_snapshot(pipeline).adapted, pipeline.model.adapters) == (False, None)
        project.undo()
        assert take_snapshot(pipeline).adapted
        while project.undo():
            pass
        assert (project.classes, pipeline.model.adapters) == ([], None)
    assert (tmp_path / "format-1.fewshot.format-1.backup").is_file()


def test_format_2_opens_whole(photos, tmp_path):
    with Project.open(shutil.copy(RELEASED / "format-2.fewshot", tmp_path)) as project:
        project.relink(photos)
        project.embed()
        pipeline = project.pipeline
        assert project.prediction("red 0.png").statuses == {RED: "confirmed", BLUE: "confirmed"}
        assert project.prediction("blue 0.png").statuses[RED] == "rejected"
        assert project.predictions().details(pipeline.images.items.row("red 0.png")).drawn == {
            BLUE: ((0.25, 0.5, 0.75, 1),)
        }
        assert [each.description for each in pipeline.images.classes] == ["a red square", ""]
        assert pipeline.model.framing.setting() == [[0, 0.25, 1, 1], [3, 2]]

        project.redo()
        assert project.prediction("red 0.png").labels == (BLUE,)
        while project.undo():
            pass
        assert (project.classes, project.multi_label, take_snapshot(pipeline).framing.setting()) == (
            [],
            False,
            None,
        )


def test_format_3_opens_whole(tmp_path):
    write_photos(tmp_path / "photos")
    with Project.open(shutil.copy(RELEASED / "format-3.fewshot", tmp_path)) as project:
        project.embed()
        pipeline = project.pipeline
        ups, others = ["0.pgm", "again/0.pgm", "2.pgm", "4.pgm"], ["1.pgm", "again/1.pgm", "3.pgm"]
        assert with_status(project, "confirmed") == dict.fromkeys(ups, "up") | dict.fromkeys(others, BLUE)
        assert project.predictions().details(pipeline.images.items.row("4.pgm")).drawn == {
            "up": ((0, 0, 0.5, 0.5),)
        }
        assert [(each.description, each.rejections) for each in pipeline.images.classes] == [
            ("bright above", 1),
            ("", 0),
        ]

        project.redo()
        assert project.classes == ["up"]
        assert sum(iter(project.undo, False)) == 5
        assert project.classes == []


@pytest.mark.parametrize("kind", ["images", "objects", "sequences"])
def test_format_4_reports_every_step_as_the_release_did(kind, tmp_path):
    write_frames(tmp_path / "frames")
    expected = json.loads((RELEASED / f"format-4-{kind}.json").read_text())
    named_by_sequence = [f"north/{number}.png" for number in (6, 7, 8)] + [
        f"south/{number}.png" for number in (9, 10, 11)
    ]
    for step in expected if kind == "sequences" else []:  # their records stay, and their frames are guesses
        step["confirmed"] = {
            path: name for path, name in step["confirmed"].items() if path not in named_by_sequence
        }
    with Project.open(shutil.copy(RELEASED / f"format-4-{kind}.fewshot", tmp_path)) as project:
        assert report(project, tmp_path) == expected[2]  # two steps were undone
        assert report_history(project, tmp_path) == expected
        assert report_history(project, tmp_path) == expected  # after redoing them all


def test_format_4_keeps_a_cameras_detections_as_rows_through_undo(tmp_path):
    write_frames(tmp_path / "frames")
    file = shutil.copy(RELEASED / "format-4-sequences.fewshot", tmp_path)

    def exported_box():
        export(project, tmp_path / "md.json", "megadetector", overwrite=True)
        images = {image["file"]: image for image in json.loads((tmp_path / "md.json").read_text())["images"]}
        return images["north/6.png"]["detections"][0]["bbox"]

    with Project.open(file) as project:
        project.embed()
        assert exported_box() == [0.5, 0, 0.5, 1]
        assert project.metadata("north/1.png")["detection box"] == "none"
        project.undo()
        assert exported_box() == [0, 0, 1, 1]
        project.redo()
        assert exported_box() == [0.5, 0, 0.5, 1]
        project.remove_metadata("detection box")
        assert exported_box() == [0, 0, 1, 1]
    with closing(sqlite3.connect(file)) as connection:
        assert [row[2:] for row in connection.execute("SELECT * FROM frame_detections")] == [
            (0.5, 0, 1, 1, 0.75)
        ]
        assert not connection.execute("SELECT 1 FROM metadata WHERE name LIKE 'detection%'").fetchall()


def test_format_4_keeps_drawn_and_deleted_boxes_and_its_sample(tmp_path):
    write_frames(tmp_path / "frames")
    with Project.open(shutil.copy(RELEASED / "format-4-objects.fewshot", tmp_path)) as project:
        state = project.pipeline.store.state
        notes = {path: state.box_notes(image) for path, image in state.image_at.items()}
        assert (len(notes["north/3.png"].drawn), notes["north/3.png"].background) == (2, ((0.5, 0.5, 1, 1),))
        assert notes["north/6.png"].detections == (((0.5, 0, 1, 1), 0.75),)
        assert (notes["north/1.png"].detections, notes["north/0.png"].detections) == ((), None)
    with Project.open(shutil.copy(RELEASED / "format-4-images.fewshot", tmp_path)) as project:
        assert [sample.ends for sample in project.pipeline.store.state.settings.samples] == [[4]]
