"""An edited file keeps a person's answer. In a file that shows another picture, the label is a guess."""

import csv
import json
import os
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import datetime, timedelta

import numpy as np
import pytest
from PIL import Image, ImageEnhance

from fewshot_gui import Project, export, import_labels
from fewshot_gui.backbones import Cache
from tests.project.plain import as_window, snapshot_of, with_status

START = datetime(2024, 3, 1, 12)


def write_picture(file, seed, taken=None):
    """Write a picture that is bright above for an even seed, and below for an odd one."""
    cells = np.random.default_rng(seed).integers(20, 120, (4, 4, 3), np.uint8)
    cells[2 * (seed % 2) :][:2] += 100
    save(Image.fromarray(cells).resize((64, 64)), file, taken)


def save(image, file, taken=None):
    exif = Image.Exif()
    if taken:
        exif.get_ifd(0x8769)[0x9003] = f"{taken:%Y:%m:%d %H:%M:%S}"
    file.parent.mkdir(parents=True, exist_ok=True)
    image.save(file, exif=exif.tobytes())


def retouch(file):
    with Image.open(file) as image:
        brighter = ImageEnhance.Brightness(image).enhance(1.1)
    save(brighter, file)


def set_clock(file, taken):
    with Image.open(file) as image:
        pixels = image.copy()
    save(pixels, file, taken)


def rows_of(project, target, format="csv", **options):
    with export(project, target, format, overwrite=True, **options).path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def examples(project):
    return {example.path for summary in snapshot_of(project).classes for example in summary.examples}


def signature_count(file):
    with closing(sqlite3.connect(file)) as connection:
        return connection.execute("SELECT count(*) FROM signatures").fetchone()[0]


@pytest.fixture
def photos(tmp_path):
    for number in range(8):
        write_picture(tmp_path / "photos" / f"{number}.png", number)
    return tmp_path / "photos"


@pytest.fixture
def project(photos, tmp_path):
    with Project.create(tmp_path / "p.fewshot", photos, model="pixels") as project:
        project.embed()
        project.label_many({"up": ["0.png", "2.png"], "down": ["1.png", "3.png"]})
        yield project


@pytest.fixture
def survey(tmp_path):
    """A fox's visit of two frames, with a count and a field, and an empty frame."""
    for number, seconds in enumerate([0, 1, 86400]):
        write_picture(tmp_path / "card" / f"{number}.png", number, START + timedelta(seconds=seconds))
    with Project.create(
        tmp_path / "p.fewshot", tmp_path / "card", model="pixels", camera_traps=True
    ) as project:
        project.embed()
        project.label_sequence("2.png", "empty")
        project.label_sequence("0.png", "fox", count=3)
        project.set_fields("0.png", {"sex": "male"})
        yield project


def test_a_retouched_file_stays_confirmed_everywhere_without_the_cache_or_a_copy(project, photos, tmp_path):
    project.close()
    Cache().thumbnails.shrink(0)
    with closing(sqlite3.connect(tmp_path / "p.fewshot")) as connection, connection:
        connection.execute("DELETE FROM copies")
    retouch(photos / "0.png")
    with Project.open(tmp_path / "p.fewshot") as reopened:
        reopened.embed()
        assert with_status(reopened, "confirmed")["0.png"] == "up"
        assert "0.png" in examples(reopened)
        assert (snapshot_of(reopened).edited, snapshot_of(reopened).replaced) == ({0}, {})
        export(reopened, tmp_path / "set", "folders")
    assert (tmp_path / "set" / "up" / "0.png").is_file()


def test_the_label_of_a_replaced_file_is_a_guess_until_it_is_confirmed(project, photos, tmp_path):
    write_picture(photos / "0.png", 11)
    project.embed()
    guess = project.prediction("0.png")
    assert (guess.label, guess.status, guess.nearest) == ("up", "predicted", "up")
    assert guess.confidence < 0.5
    assert examples(project) == {"1.png", "2.png", "3.png"}
    assert snapshot_of(project).replaced == {0: ("up",)}
    row = rows_of(project, tmp_path / "all.csv", authors=True)[0]
    assert (row["status"], row["answered"]) == ("predicted", "")
    export(project, tmp_path / "known.jsonl", include="accepted")
    assert "0.png" not in (tmp_path / "known.jsonl").read_text()
    assert {share.label: share.confirmed for share in project.shares()} == {"up": 1, "down": 2}

    project.confirm("0.png")
    assert with_status(project, "confirmed")["0.png"] == "up"
    assert not snapshot_of(project).edited
    project.undo()
    assert project.prediction("0.png").status == "predicted"


def test_naming_replaced_files_contradicts_nobody(project, photos):
    write_picture(photos / "0.png", 11)
    write_picture(photos / "2.png", 13)
    project.embed()
    answered = project.answer(yes={"down": ["0.png", "2.png"]})
    assert (answered.stored, answered.conflicts) == (True, 0)
    assert set(with_status(project, "confirmed").values()) == {"down"}


def test_a_pause_does_not_hold_up_the_signatures(project, tmp_path):
    project.pipeline.runner.pause(True)
    project.label("4.png", "up")
    assert signature_count(tmp_path / "p.fewshot") == 5


def test_a_no_does_not_bind_another_picture(project, photos):
    project.reject("5.png", "up")
    write_picture(photos / "5.png", 10)
    project.embed()
    assert project.prediction("5.png").nearest == "up"


def test_a_replaced_picture_leaves_only_its_private_tags(project, photos):
    project.tag("0.png", "blurred")
    project.tag("0.png", "person")
    project.set_private("person")
    write_picture(photos / "0.png", 11)
    project.embed()
    assert project.tags == {"blurred": [], "person": ["0.png"]}
    project.tag("0.png", "blurred")
    assert project.tags["blurred"] == ["0.png"]


def test_a_retouch_does_not_hide_an_earlier_replacement(project, photos):
    write_picture(photos / "0.png", 11)
    project.embed()
    retouch(photos / "0.png")
    project.embed()
    assert project.prediction("0.png").status == "predicted"


@pytest.mark.parametrize("meanwhile", ["half written", "replaced", "restored", "gone"])
def test_a_picture_that_comes_back_with_an_edit_is_confirmed_again(project, photos, meanwhile):
    file = photos / "0.png"
    if meanwhile == "half written":
        file.write_bytes(file.read_bytes()[:200])
    elif meanwhile == "gone":
        file.unlink()
    else:
        write_picture(file, 11)
    project.embed()
    write_picture(file, 0)
    if meanwhile == "restored":
        project.embed()
    retouch(file)
    project.embed()
    assert with_status(project, "confirmed")["0.png"] == "up"
    assert "0.png" in examples(project)


def test_other_channels_do_not_make_an_edit_look_like_another_picture(project, photos):
    project.frame(channels=(3, 1))
    project.embed()
    set_clock(photos / "0.png", START)
    project.embed()
    assert project.prediction("0.png").status == "confirmed"


def test_an_export_about_the_old_picture_does_not_confirm_the_new_one(project, photos, tmp_path):
    table = export(project, tmp_path / "old.csv").path
    write_picture(photos / "0.png", 11)
    project.embed()
    assert import_labels(project, table).kept == 1
    assert project.prediction("0.png").status == "predicted"

    (tmp_path / "new.csv").write_text("file,species\n0.png,up\n")
    os.utime(tmp_path / "new.csv", (time.time() + 60,) * 2)
    import_labels(project, tmp_path / "new.csv")
    assert project.prediction("0.png").status == "confirmed"


def test_an_export_of_the_old_pictures_boxes_does_not_finish_the_new_one(photos, tmp_path):
    for number in range(1, 8):
        (photos / f"{number}.png").unlink()
    with Project.create(tmp_path / "p.fewshot", photos, model="pixels", objects=True) as project:
        project.label("0.png", "cell", box=(0, 0, 0.5, 0.5))
        project.mark_done("0.png")
        older = export(project, tmp_path / "old.json", "coco").path
        write_picture(photos / "0.png", 11)
        import_labels(project, older)
        assert not with_status(project, "confirmed")
        assert project.unfinished_images() == ["0.png"]


def test_a_signature_goes_with_the_edit_that_makes_its_picture_private(project, tmp_path):
    store = project.pipeline.store
    digest = store.state.images[store.state.image_at["0.png"]].digest
    signature = store.signature(digest)
    as_window(project).set_private("up")
    assert signature_count(tmp_path / "p.fewshot") == 2
    store.put_signatures({digest: signature})  # as from a task that was under way
    assert signature.levels not in (tmp_path / "p.fewshot").read_bytes()
    project.undo()
    project.embed()
    assert signature_count(tmp_path / "p.fewshot") == 4


def test_a_picture_that_nobody_has_answered_gets_no_signature(project, photos, tmp_path):
    write_picture(photos / "0.png", 11)
    project.embed()
    project.label("4.png", "up")
    assert signature_count(tmp_path / "p.fewshot") == 5


def test_each_answer_stays_with_its_picture_through_undo_and_a_restored_file(project, photos):
    write_picture(photos / "0.png", 11)
    project.embed()
    project.label("0.png", "down")
    project.undo()
    write_picture(photos / "0.png", 0)
    project.embed()
    assert with_status(project, "confirmed")["0.png"] == "up"
    project.redo()
    write_picture(photos / "0.png", 12)
    project.embed()
    assert project.prediction("0.png").status == "predicted"


def test_a_change_that_nothing_can_judge_makes_a_guess(photos, tmp_path):
    Cache().thumbnails.shrink(0)
    with Project.create(tmp_path / "p.fewshot", photos, model="pixels") as project:
        write_picture(photos / "0.png", 100)
        project.label("0.png", "up")
    with closing(sqlite3.connect(tmp_path / "p.fewshot")) as connection, connection:
        connection.execute("DELETE FROM copies")
    retouch(photos / "0.png")
    with Project.open(tmp_path / "p.fewshot") as project:
        project.embed()
        assert with_status(project, "predicted") == {"0.png": "up"}


def test_a_private_picture_has_no_signature_and_its_file_stays_private(survey, tmp_path):
    assert signature_count(tmp_path / "p.fewshot") == 3
    survey.set_private("fox")
    assert signature_count(tmp_path / "p.fewshot") == 1
    for number in range(2):
        write_picture(tmp_path / "card" / f"{number}.png", 20 + 2 * number, START)
    assert export(survey, tmp_path / "sorted", "sorted").private == 2


def test_a_corrected_clock_keeps_a_visit_and_a_reused_card_does_not(survey, tmp_path):
    for number in range(2):
        set_clock(tmp_path / "card" / f"{number}.png", START + timedelta(hours=1, seconds=number))
    (record,) = rows_of(survey, tmp_path / "records.csv", "records")
    assert [record[name] for name in ("Species", "Status", "Time", "Count", "sex")] == [
        *("fox", "confirmed", "13:00:00", "3", "male")
    ]

    for number in range(3):
        write_picture(
            tmp_path / "card" / f"{number}.png", 30 + number, START + timedelta(days=9, seconds=number)
        )
    survey.embed()
    assert not with_status(survey, "confirmed")
    assert not any(row["visit_label"] for row in rows_of(survey, tmp_path / "frames.csv"))
    survey.label_sequence("0.png", "fox")
    (record,) = rows_of(survey, tmp_path / "records.csv", "records")
    assert not record.get("Count")
    assert not record.get("sex")
    export(survey, tmp_path / "frames.json", "coco-camera-traps")
    annotations = json.loads((tmp_path / "frames.json").read_text())["annotations"]
    assert all(annotation["sequence_level_annotation"] for annotation in annotations)


def test_boxes_and_the_done_mark_outlast_a_retouch_and_not_a_turn(photos, tmp_path):
    for number in range(2, 8):
        (photos / f"{number}.png").unlink()
    with Project.create(tmp_path / "p.fewshot", photos, model="pixels", objects=True) as project:
        project.label(["0.png", "1.png"], "cell", box=(0, 0, 0.5, 0.5))
        project.mark_done(["0.png", "1.png"])
        retouch(photos / "0.png")
        with Image.open(photos / "1.png") as image:
            image.rotate(90).save(photos / "1.png")
        project.pipeline.refresh()
        assert project.unfinished_images() == ["1.png"]
        assert [path.partition("#")[0] for path in with_status(project, "confirmed")] == ["0.png"]
        project.mark_done("1.png", confirm=False)
        assert len(project.predictions()) == 1


def test_deleted_and_detected_boxes_say_nothing_of_another_picture(photos, tmp_path):
    boxes = [{"category": "1", "conf": 0.9, "bbox": [left, 0, 0.5, 0.5]} for left in (0, 0.5)]
    found = {"detection_categories": {"1": "animal"}, "images": [{"file": "0.png", "detections": boxes}]}
    (tmp_path / "found.json").write_text(json.dumps(found))
    with Project.create(tmp_path / "p.fewshot", photos, model="pixels", objects=True) as project:
        import_labels(project, tmp_path / "found.json")
        project.delete_objects(project.predictions()[0].path)
        project.embed()
        retouch(photos / "0.png")
        project.embed()
        assert len(project.predictions()) == 1
        write_picture(photos / "0.png", 11)
        project.embed()
        assert len(project.predictions()) == 0
        import_labels(project, tmp_path / "found.json")
        assert len(project.predictions()) == 2


def test_a_colleagues_answer_about_the_old_picture_is_not_mine_about_the_new(project, photos, tmp_path):
    shutil.copy(tmp_path / "p.fewshot", tmp_path / "theirs.fewshot")
    with Project.open(tmp_path / "theirs.fewshot") as theirs:
        theirs.label(["4.png", "6.png"], "up")
    for number in (0, 4):
        write_picture(photos / f"{number}.png", 11 + number)
    retouch(photos / "6.png")
    project.embed()
    for _ in range(2):  # before and after they have seen the change
        import_labels(project, tmp_path / "theirs.fewshot")
        assert set(with_status(project, "confirmed")) == {"1.png", "2.png", "3.png", "6.png"}
        with Project.open(tmp_path / "theirs.fewshot") as theirs:
            theirs.embed()
