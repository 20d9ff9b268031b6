"""Clips in projects: their labels, their times, and their place in each export."""

import json
import shutil
from datetime import datetime, timedelta

import pytest

from fewshot_gui import Project, export, import_labels
from fewshot_gui.cli import main
from fewshot_gui.exchange.unattended import UnattendedSort
from tests.cards import STUDY, VISITS, draw_clip, draw_frame, rows, written
from tests.project.plain import with_status

DAWN = datetime(2024, 3, 1, 6)


def records(project, tmp_path, columns=("Station", "Species", "DateTimeOriginal", "Status")):
    table = rows(export(project, tmp_path / "records.csv", "records", overwrite=True).path)
    return [" ".join(row[column] for column in columns) for row in table]


def create(folder, **options):
    return Project.create(folder / "labels.fewshot", folder, model="pixels", **options)


@pytest.fixture
def clips(tmp_path):
    """The path of a clip for each of `VISITS`, in the folder `filmed`."""
    paths = [f"{subfolder}/IMG_{number:04}.MP4" for number, (subfolder, *_) in enumerate(VISITS)]
    for path, (_, start, shown) in zip(paths, VISITS, strict=True):
        draw_clip(tmp_path / "filmed" / path, shown, start and datetime.fromisoformat(start))
    return paths


@pytest.fixture
def filmed(clips, tmp_path):
    with create(tmp_path / "filmed", camera_traps=True) as project:
        project.embed()
        for path, (*_, shown) in zip(clips, VISITS, strict=True):
            project.label_sequence(path, shown[0])
        yield project


def test_filmed_visits_give_the_records_of_the_same_visits_in_stills(filmed, clips, traps, visits, tmp_path):
    for visit in visits:
        traps.label_sequence(*next(iter(visit.items())))
    assert records(filmed, tmp_path) == records(traps, tmp_path) != []
    assert records(filmed, tmp_path, ["FileName"])[0] == "IMG_0000.MP4"
    done = export(filmed, tmp_path / "a.csv", "detections")
    assert rows(done.path) == rows(export(traps, tmp_path / "b.csv", "detections").path)
    assert [(file.path, file.reason) for file in done.left_out] == [(clips[-1], "it has no capture time")]


def test_a_clip_is_one_sequence_whatever_the_gap_and_without_a_time(tmp_path):
    draw_clip(tmp_path / "a.avi", ["fox", "hare"] * 3, None)
    draw_clip(tmp_path / "b.mp4", ["fox", "hare"], DAWN)
    with create(tmp_path, camera_traps=True) as project:
        project.set_sequence_gap(0)
        untimed = [f"a.avi#t={seconds}" for seconds in range(0, 12, 2)]
        assert project.sequences() == [["b.mp4#t=0", "b.mp4#t=2"], untimed]


def test_camtrap_dp_has_a_row_of_media_for_each_clip_and_comes_back(filmed, clips, tables, tmp_path):
    package = export(filmed, tmp_path / "package", "camtrap-dp", **tables, **STUDY).path
    media = rows(package / "media.csv")
    assert [(row["filePath"], row["fileMediatype"]) for row in media] == [
        (at, "video/mp4") for at in clips[:-1]
    ]
    of_first = [row for row in rows(package / "observations.csv") if row["mediaID"] == media[0]["mediaID"]]
    assert [(row["scientificName"], row["eventEnd"][11:19]) for row in of_first] == [
        ("Vulpes vulpes", "06:00:04")
    ]
    with Project.create(tmp_path / "b.fewshot", filmed.folder, model="pixels", camera_traps=True) as other:
        other.label_sequence(clips[0], "fox")
        other.label_sequence(clips[3], "hare")
        import_labels(other, package)
        assert records(other, tmp_path)[:-1] == [
            row for row in records(filmed, tmp_path) if "person" not in row
        ]
        assert other.prediction(f"{clips[2]}#t=2").status != "confirmed"


def test_megadetectors_json_has_an_entry_for_each_clip(filmed, clips, tmp_path):
    entries = json.loads(export(filmed, tmp_path / "md.json", "megadetector").path.read_text())["images"]
    assert [entry["file"] for entry in entries] == clips
    assert (entries[2]["frame_rate"], entries[2]["frames_processed"][:2]) == (5, [0, 10])
    assert [detection["frame_number"] for detection in entries[2]["detections"]] == [0]
    assert entries[5]["detections"] == []
    assert not import_labels(filmed, tmp_path / "md.json").unmatched


def test_sorting_copies_each_clip_once_and_a_guess_stays_a_guess(filmed, clips, tmp_path):
    folder = export(filmed, tmp_path / "sorted", "sorted", min_confidence=0).path
    copies = {file.relative_to(folder).as_posix() for file in folder.rglob("*.MP4")}
    assert copies == {f"{shown[0]}/{path}" for path, (*_, shown) in zip(clips, VISITS, strict=True)}
    assert (folder / "fox" / clips[0]).read_bytes() == (filmed.folder / clips[0]).read_bytes()
    with Project.create(tmp_path / "b.fewshot", filmed.folder, model="pixels") as other:
        import_labels(other, folder)
        assert other.prediction(f"{clips[5]}#t=0").status == "confirmed"
        assert other.prediction(f"{clips[2]}#t=0").status != "confirmed"


def test_any_project_sorts_clips_and_keeps_each_on_one_side_of_a_split(tmp_path):
    folder, names = tmp_path / "belt", ["fox", "hare"] * 3
    for number in range(len(names)):
        draw_clip(folder / f"{number}.avi", ["noise"] * 3, None)
    with create(folder) as project:
        project.label("0.avi", "fox")
        import_labels(project, written(tmp_path / "t.csv", "file,label\n1.avi,hare\n2.avi#t=2,fox\n"))
        project.embed()
        assert [project.prediction(f"{number}.avi#t=4").label for number in (0, 1)] == names[:2]
        assert project.prediction("5.avi#t=4").nearest
        assert project.prediction("2.avi#t=2").status == "confirmed"
        for number, name in enumerate(names):
            project.label(folder / f"{number}.avi", name)
        out = export(project, tmp_path / "set", "folders", val_fraction=0.3, links=True).path
        train, val = ({file.name[0] for file in (out / side).rglob("*.jpg")} for side in ("train", "val"))
        assert val
        assert sorted([*train, *val]) == list("012345")
        with Project.create(tmp_path / "b.fewshot", folder, model="pixels") as other:
            assert import_labels(other, out).matched == len(project.predictions())
    shutil.move(folder / "0.avi", folder / "renamed.avi")
    with Project.open(folder / "labels.fewshot") as project:
        assert project.prediction("renamed.avi#t=0").status == "confirmed"


@pytest.mark.parametrize("with_each_still", [True, False])
def test_clips_in_true_utc_are_moved_to_their_stills_or_else_named(tmp_path, with_each_still):
    for number in range(3):
        time = DAWN + timedelta(minutes=100 * number)
        draw_frame(tmp_path / "north" / f"IMG_{2 * number:04}.JPG", "fox", time)
        later = timedelta(hours=8, seconds=3 if with_each_still else 2500)
        draw_clip(tmp_path / "north" / f"IMG_{2 * number + 1:04}.MP4", ["hare", "empty"], time + later)
    with create(tmp_path, camera_traps=True) as project:
        project.label([f"north/IMG_{number:04}.MP4#t=0" for number in (1, 3, 5)], "hare")
        if not with_each_still:
            done = export(project, tmp_path / "out.csv", "records")
            assert (len(done.left_out), rows(done.path)) == (3, [])
            project.shift_clock("north/IMG_0001.MP4#t=0", -8 * 3600)
        first = records(project, tmp_path, ["Time"])[0]
        assert first == ("06:00:03" if with_each_still else "06:41:40")


@pytest.mark.parametrize("hours_ahead", [0, 8])
def test_a_card_of_clips_alone_is_moved_to_the_times_in_their_names(tmp_path, hours_ahead):
    name = f"north/VID_{DAWN:%Y%m%d_%H%M%S}.mp4"
    draw_clip(tmp_path / name, ["hare", "empty"], DAWN + timedelta(hours=hours_ahead, seconds=4))
    with create(tmp_path, camera_traps=True) as project:
        project.label(f"{name}#t=0", "hare")
        assert records(project, tmp_path, ["Time"]) == ["06:00:04"]


def test_a_named_clip_is_sorted_into_its_class_however_unsure_the_model_is(filmed, clips, tmp_path):
    folder = export(filmed, tmp_path / "sorted", "sorted", min_confidence=1).path
    copies = {file.relative_to(folder).as_posix() for file in folder.rglob("*.MP4")}
    assert copies == {f"{shown[0]}/{path}" for path, (*_, shown) in zip(clips, VISITS, strict=True)}


@pytest.mark.parametrize("format", ["sorted", "xmp"])
@pytest.mark.parametrize("kind", ["stills", "clips"])
def test_named_visits_come_back_from_files_and_settle_no_frame(format, kind, request, visits, tmp_path):
    project = request.getfixturevalue("filmed" if kind == "clips" else "traps")
    for visit in visits if kind == "stills" else ():
        project.label_sequence(*next(iter(visit.items())))
    done = export(project, tmp_path / "out", format, include="predicted")
    assert not (done.path / "unsure").exists()
    with Project.create(tmp_path / "b.fewshot", project.folder, model="pixels", camera_traps=True) as other:
        import_labels(other, done.path)
        other.embed()
        assert records(other, tmp_path) == records(project, tmp_path)
        assert with_status(other, "confirmed").items() <= with_status(project, "confirmed").items()


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_named_visits_come_back_from_a_table(name, filmed, tmp_path):
    with Project.create(tmp_path / "b.fewshot", filmed.folder, model="pixels", camera_traps=True) as other:
        import_labels(other, export(filmed, tmp_path / name).path)
        other.embed()
        assert records(other, tmp_path) == records(filmed, tmp_path)


def test_a_clip_with_a_faulty_frame_is_not_good(tmp_path):
    folder = tmp_path / "belt"
    for number in range(3):
        draw_clip(folder / f"{number}.avi", ["empty"] * 3, None)
    draw_clip(folder / "mixed.avi", ["empty", "fox"], None)
    with create(folder) as project:
        project.label(["0.avi", "1.avi", "2.avi", "mixed.avi#t=0"], "good")
        project.label([row.path for row in project.predictions() if row.status != "confirmed"], "crack")
        project.set_normal("good")
        project.embed()
        export(project, tmp_path / "a", "sorted")
        UnattendedSort(project.pipeline, folder, tmp_path / "b").run(watch=False)
    for target in ("a", "b"):
        assert [file.parent.name for file in (tmp_path / target).glob("*/mixed.avi")] == ["crack"]
        assert (tmp_path / target / "good/0.avi").exists()


def test_sorting_a_card_by_its_project_leaves_out_a_clip_with_a_private_tag(filmed, clips, tmp_path):
    filmed.unlabel(clips[3])
    filmed.tag(clips[3], "nest")
    filmed.set_private("nest")
    support, out = filmed.folder / "labels.fewshot", tmp_path / "sorted"
    assert main(["classify", str(filmed.folder), "--support", str(support), "--sort-into", str(out)]) == 0
    copied = {file.name for file in out.rglob("*.MP4")}
    assert copied == {path.rpartition("/")[2] for path in clips if path != clips[3]}
