"""When cameras ran, what their clocks said, and that every export agrees on it."""

import json
import re
import shutil
from collections import Counter
from datetime import datetime

import pytest

from fewshot_gui import FewshotError, Project, export, import_labels, import_metadata
from fewshot_gui.exchange.formats.record_table import round_as_r
from fewshot_gui.project.queries.camera_traps import activity
from tests.cards import STUDY, draw_clip, draw_frame, label_visits, rows, written


def table(project, tmp_path, format, **options):
    exported = export(project, tmp_path / f"{format}.csv", format, overwrite=True, **options)
    return rows(exported.path)


def fox_days(project, tmp_path, stations=None, **options):
    """Each station's row of the fox's matrix, with - for NA."""
    if stations:
        options["stations"] = written(tmp_path / "stations.csv", stations)
    found = (list(row.values()) for row in table(project, tmp_path, "detections", **options))
    return {row[1]: "".join(row[2:]).replace("NA", "-") for row in found if row[0] == "fox"}


def times(project, tmp_path):
    return sorted(row["DateTimeOriginal"] for row in table(project, tmp_path, "records"))


@pytest.mark.parametrize(
    ("stations", "north", "south"),
    [
        (
            "Station,Setup_date,Retrieval_date,Problem1_from,Problem1_to,Problem2_from,Problem2_to\n"
            "north,2024-03-01,2024-03-08,2024-03-05,2024-03-05,2024-03-07,NA\nsouth,2024-03-02,2024-03-06,,,,\n",
            "1000-0--",
            "-01000--",
        ),
        ("Station;Setup_date;Retrieval_date\nnorth;29/02/2024;04/03/2024\n", "01000-", "--0100"),
        (
            "deployment_id,placename,start_date,end_date\n"
            "north,ridge,2024-03-01 00:00:00,2024-03-06 00:00:00\n"
            "south,creek,2024-03-02 00:00:00,2024-03-05 00:00:00\n",
            "100000",
            "-0100-",
        ),
    ],
)
def test_other_tools_tables_of_stations_give_the_days(survey, tmp_path, stations, north, south):
    assert fox_days(survey, tmp_path, stations) == {"north": north, "south": south}


def test_a_station_without_frames_saw_nothing_unless_it_may_be_misspelt_or_filmed(survey, tmp_path):
    listed = "station,start,end\nnorth,,\n{},,\nwest,2024-03-02,2024-03-03\n"
    assert fox_days(survey, tmp_path, listed.format("south"))["west"] == "-00--"
    assert fox_days(survey, tmp_path, listed.format("sooth"))["west"] == "-----"
    (survey.folder / "west").mkdir()
    (survey.folder / "west" / "IMG_0001.AVI").write_bytes(b"RIFF")
    assert fox_days(survey, tmp_path, listed.format("south"))["west"] == "-----"
    (survey.folder / "west" / "IMG_0001.AVI").rename(survey.folder / "west" / "IMG_0001.ASF")
    assert fox_days(survey, tmp_path, listed.format("south"))["west"] == "-----"
    assert "videos" in str(export(survey, tmp_path / "out.csv", "records"))


def test_a_long_silence_is_known_only_where_the_dates_are_given(survey, tmp_path):
    draw_frame(survey.folder / "north/IMG_0100.JPG", "fox", datetime(2024, 4, 10))
    survey.embed()
    survey.label("north/IMG_0100.JPG", "fox")
    assert fox_days(survey, tmp_path)["north"] == "1000" + "-" * 36 + "1"
    stations = "station,start,end\nnorth,2024-03-01,2024-04-10\n"
    assert fox_days(survey, tmp_path, stations)["north"] == "1000" + "0" * 36 + "1"


def test_times_in_utc_move_to_the_cameras_zone(survey, tmp_path):
    stations = "locationName,deploymentStart,deploymentEnd\nnorth,2024-03-01T03:00:00Z,2024-03-05T07:00:00Z\n"
    assert fox_days(survey, tmp_path, stations, time_zone="UTC-8")["north"] == "01000-"
    with pytest.raises(FewshotError, match="time zone of the cameras"):
        fox_days(survey, tmp_path, stations)


def test_frames_after_a_reset_wait_for_their_true_time(survey, tmp_path):
    before, names = (
        times(survey, tmp_path),
        [f"north/DCIM/101RECNX/IMG_00{number}.JPG" for number in (15, 16)],
    )
    for day, name in enumerate(names):
        draw_frame(survey.folder / name, "fox", datetime(2019, 1, 1 + day, 8))
    survey.embed()
    survey.label(names, "fox")
    exported = export(survey, tmp_path / "out.csv", "records")
    assert times(survey, tmp_path) == before
    assert [file.path for file in exported.left_out if "reset" in file.reason] == names
    stations = "station,start,end\nnorth,2024-03-01,2024-03-08\n"
    assert fox_days(survey, tmp_path, stations)["north"] == "1000----"
    survey.shift_clock(names[0], (datetime(2024, 3, 6) - datetime(2019, 1, 1)).total_seconds())
    assert fox_days(survey, tmp_path, stations)["north"] == "10000110"


def test_a_shift_follows_its_frames(survey, tmp_path):
    survey.shift_clock("north", 7200)
    shifted = times(survey, tmp_path)
    import_metadata(survey, written(tmp_path / "sites.csv", "station,site\nnorth,A\nsouth,A\n"))
    survey.set_stations("site")
    assert times(survey, tmp_path) == shifted
    survey.undo()
    for old, new in (("north", "ridge"), ("south", "north")):
        (survey.folder / old).rename(survey.folder / new)
    survey.embed()
    assert times(survey, tmp_path) == shifted
    draw_frame(survey.folder / "ridge/DCIM/102RECNX/IMG_0100.JPG", "fox", datetime(2024, 4, 1))
    survey.embed()
    survey.label("ridge/DCIM/102RECNX/IMG_0100.JPG", "fox")
    assert times(survey, tmp_path)[-1] == "2024-04-01 02:00:00"


def test_a_shift_comes_with_a_colleagues_half_and_an_old_copy_does_not_undo_a_correction(survey, tmp_path):
    shutil.copytree(survey.folder / "south", tmp_path / "card")
    with Project.create(
        tmp_path / "half.fewshot", tmp_path / "card", model="pixels", camera_traps=True
    ) as half:
        half.label("IMG_0018.JPG", "fox")
        half.shift_clock("card", 3600)
    before = times(survey, tmp_path)
    assert "shifted by +1h" in str(import_labels(survey, tmp_path / "half.fewshot"))
    assert set(times(survey, tmp_path)) - set(before) == {
        "2024-03-03 07:10:00",
        "2024-03-05 19:00:00",
        "2024-03-05 22:00:00",
    }
    survey.shift_clock("south", 0)
    import_labels(survey, tmp_path / "half.fewshot")
    assert times(survey, tmp_path) == before


def test_every_export_has_the_same_stations_times_and_records(traps, visits, tables, tmp_path):
    label_visits(traps, [visits[at] for at in (0, 3, 5, 8)])
    traps.embed()
    traps.label_sequence(next(iter(visits[2])), "fox")
    traps.shift_clock("north", 5 * 3600)
    import_metadata(
        traps,
        written(tmp_path / "sites.csv", "station,site\nnorth,south\nsouth,north\n"),
        key_column="station",
    )
    traps.set_stations("site")
    traps.set_independence(10)

    frames = {row["path"]: (row["station"], row["corrected_time"]) for row in table(traps, tmp_path, "csv")}
    frames = {path: place for path, place in frames.items() if place[1]}
    assert frames[next(iter(visits[0]))] == ("south", "2024-03-01 11:00:00")
    coco = json.loads(
        export(traps, tmp_path / "c.json", "coco-camera-traps", include="all").path.read_bytes()
    )
    dated = (image for image in coco["images"] if "datetime" in image)
    assert {image["file_name"]: (image["location"], image["datetime"]) for image in dated} == frames
    package = export(traps, tmp_path / "package", "camtrap-dp", **STUDY, **tables).path
    station = {row["deploymentID"]: row["locationName"] for row in rows(package / "deployments.csv")}

    def place(row, column):
        return station[row["deploymentID"]], row[column][:19].replace("T", " ")

    assert {row["filePath"]: place(row, "timestamp") for row in rows(package / "media.csv")} == frames

    records = table(traps, tmp_path, "records")
    found = {(row["Species"], row["Station"], row["DateTimeOriginal"]) for row in records}
    assert len(found) == 8
    events = [row for row in rows(package / "observations.csv") if row["observationLevel"] == "event"]
    species = (re.match(r"class:(\w+)", row["observationTags"])[1] for row in events)
    observed = {(name, *place(row, "eventStart")) for name, row in zip(species, events, strict=True)}
    assert {event for event in observed if event[0] != "empty"} == found
    matrix = table(traps, tmp_path, "detections", include="predicted")
    ones = {
        (row["Species"], row["Station"], day) for row in matrix for day, cell in row.items() if cell == "1"
    }
    assert {(name, at, time[:10]) for name, at, time in found} == ones - {("hare", "south", "2024-03-05")}

    hours = Counter((row["Species"], int(row["Time"][:2])) for row in records)
    traps.drain()
    plot = activity(traps.pipeline)()
    names = [plot.classes[index] for index in plot.species]
    assert Counter(zip(names, plot.times % 86_400 // 3600, strict=True)) == hours
    page = export(traps, tmp_path / "report.html").path.read_text(encoding="utf-8")
    assert "10 minutes apart" in page
    bars = [(int(hour), int(count)) for hour, count in re.findall(r"<title>(\d+):00, (\d+)</title>", page)]
    assert sorted(bars) == sorted((hour, count) for (_, hour), count in hours.items())


@pytest.mark.parametrize(
    ("number", "rounded"), [(1857 / 60, 31), (0.15, 0.1), (0.25, 0.2), (0.35, 0.3), (2.26, 2.3)]
)
def test_rounding_is_that_of_r(number, rounded):
    assert round_as_r(number) == rounded


@pytest.mark.parametrize("taxon", ["Homo sapiens", "homo_sapiens", "Homo", "animal", "Primates"])
def test_people_are_never_animals(survey, tables, tmp_path, taxon):
    name = "walker" if "omo" in taxon else "People"
    survey.rename_class("person", name)
    written(tables["species"], f"class,scientific name\nfox,Vulpes\nhare,blank\n{name},{taxon}\n")
    package = export(survey, tmp_path / "package", "camtrap-dp", **STUDY, **tables).path
    observations = rows(package / "observations.csv")
    assert {row["observationType"] for row in observations if name in row["observationTags"]} == {"human"}
    assert max(Counter(row["eventID"] for row in observations if not row["mediaID"]).values()) == 1


def test_a_package_is_valid_by_the_standards_own_schemas(traps, visits, tables, data, tmp_path, monkeypatch):
    frictionless, jsonschema = pytest.importorskip("frictionless"), pytest.importorskip("jsonschema")
    referencing = pytest.importorskip("referencing")
    schemas = data / "schemas" / "camtrap-dp"
    if not schemas.is_dir():
        pytest.skip(f"{schemas} is absent")
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("the validator used the network"))
    label_visits(traps, [visits[at] for at in (0, 3, 5, 8)])
    draw_clip(traps.folder / "south" / "clip.mov", ["fox", "empty"], datetime(2024, 3, 4))
    traps.embed()
    traps.label_sequence(next(iter(visits[2])), "fox", count=2)
    traps.set_fields("south/clip.mov", {"sex": "Male", "age": "cub", "behaviour": "digging"})
    stations = "Station,lat,lon,start,end,Problem1_from,Problem1_to\nnorth,1,2,,,2024-03-02,2024-03-02\n"
    written(tables["stations"], stations + "south,3,4,,,,\nwest,5,6,2024-03-01,2024-03-09,,\n")
    package = export(traps, tmp_path / "package", "camtrap-dp", **STUDY, **tables).path
    assert [row["locationID"] for row in rows(package / "deployments.csv")] == [
        "north",
        "north",
        "south",
        "west",
    ]

    descriptor = json.loads((package / "datapackage.json").read_bytes())
    profile = json.loads((schemas / "camtrap-dp-profile.json").read_bytes())
    # The profile refers to two schemas of other standards. frictionless stands in for that of a package.
    anything = referencing.Resource.opaque({})
    others = referencing.Registry(retrieve=lambda _: anything)
    jsonschema.Draft4Validator(profile, registry=others).validate(descriptor)
    resources = [
        resource | {"schema": json.loads((schemas / resource["schema"].rpartition("/")[2]).read_bytes())}
        for resource in descriptor["resources"]
    ]
    for resource in resources:
        resource["schema"].pop("$schema", None)

    def errors():
        report = frictionless.Package({"resources": resources}, basepath=str(package)).validate()
        return report.flatten(["type", "note"])

    assert errors() == []
    media = package / "media.csv"
    media.write_text(media.read_text().replace(",d1,", ",d9,"))
    assert errors()


def test_coco_camera_traps_has_the_empty_class_and_the_named_visits(traps, visits, tmp_path):
    traps.label(list(visits[5]), "nothing")
    traps.set_empty_class("nothing")
    traps.label_sequence(next(iter(visits[0])), "fox", count=2)
    dataset = json.loads(export(traps, tmp_path / "out.json", "coco-camera-traps").path.read_bytes())
    assert dataset["categories"] == [{"id": 0, "name": "empty"}, {"id": 1, "name": "fox"}]
    found = [
        (row["category_id"], row.get("sequence_level_annotation"), row.get("count"))
        for row in dataset["annotations"]
    ]
    assert found == [(1, True, 2)] * 3 + [(0, None, None)] * 3
    assert [(image["frame_num"], image["seq_num_frames"]) for image in dataset["images"][:3]] == [
        (0, 3),
        (1, 3),
        (2, 3),
    ]


def test_timelapse_finds_no_detection_category_first_among_the_classes(traps, visits, tmp_path):
    traps.label(list(visits[8]), "person")
    for expected in ("other", "fox"):
        results = json.loads(
            export(traps, tmp_path / "out.json", "megadetector", overwrite=True).path.read_bytes()
        )
        assert min(results["classification_categories"].items())[1] == expected
        traps.label(list(visits[1]), "fox")
