import json
from collections import defaultdict
from datetime import datetime
from pathlib import Path

import pytest
from PIL import ExifTags, Image

from fewshot_gui import FewshotError, Project, export, import_labels
from fewshot_gui.cli import main
from fewshot_gui.exchange.formats.study_tables import read_taxa
from tests.cards import STUDY, label_visits, rows, written


def brief(exported):
    columns = ("Station", "Species", "DateTimeOriginal", "delta.time.secs")
    return [" ".join(row[name] for name in columns) for row in rows(exported.path)]


def test_the_record_table_has_camtraprs_columns(survey, visits, tmp_path):
    survey.set_count(next(iter(visits[1])), 3)
    exported = export(survey, tmp_path / "records.csv", "records")
    assert brief(exported) == [
        "north fox 2024-03-01 06:00:00 0",
        "north fox 2024-03-01 06:40:00 2400",
        "north hare 2024-03-01 06:45:00 0",
        "north hare 2024-03-03 23:59:58 234898",
        "south fox 2024-03-03 06:10:00 0",
        "south hare 2024-03-05 18:00:00 0",
        "south person 2024-03-05 21:00:00 0",
    ]
    first, *_, fourth = rows(exported.path)[:4]
    assert list(fourth.items())[3:] == [
        *{"Date": "2024-03-03", "Time": "23:59:58", "delta.time.secs": "234898"}.items(),
        *{"delta.time.mins": "3915.0", "delta.time.hours": "65.2", "delta.time.days": "2.7"}.items(),
        *{
            "Directory": (survey.folder / "north/DCIM/101RECNX").as_posix(),
            "FileName": "IMG_0012.JPG",
        }.items(),
        *{"n_images": "2", "Count": "", "Status": "confirmed", "Confidence": ""}.items(),
    ]
    assert (first["n_images"], first["Count"]) == ("5", "3")
    assert [(each.path, each.reason) for each in exported.left_out] == [
        (*visits[-1], "it has no capture time")
    ]
    assert "7 records" in str(exported)


@pytest.mark.parametrize(
    ("options", "times"),
    [
        ({"compared_to": "lastRecord"}, ["06:00:00"]),
        ({"independence": 20}, ["06:00:00", "06:20:00", "06:40:00"]),
        ({"independence": 20, "compared_to": "lastRecord"}, ["06:00:00"]),
        ({"shift": "north=-1h 30m"}, ["04:30:00", "05:10:00"]),
        ({"empty": "fox"}, []),
    ],
)
def test_options_change_the_records_and_not_the_project(survey, tmp_path, options, times):
    table = rows(export(survey, tmp_path / "records.csv", "records", **options).path)
    assert [row["Time"] for row in table if (row["Station"], row["Species"]) == ("north", "fox")] == times
    assert survey.undo()
    assert not survey.undo()


@pytest.mark.parametrize(
    ("format", "options", "cause"),
    [
        ("records", {"independence": -1}, "from 0 up"),
        ("records", {"independence": "long"}, "must be a number"),
        ("records", {"compared_to": "last"}, "Choose one of lastIndependentRecord"),
        ("records", {"shift": "north=an hour"}, "not a shift"),
        ("records", {"shift": "west=+1h"}, "no station 'west'"),
        ("records", {"station": "site"}, "no metadata column"),
        ("records", {"independance": 5}, "unexpected keyword"),
        ("csv", {"independence": 5}, "It is for records"),
        ("detections", {"shift": "north=-9000d"}, "1999-07-11 at north"),
    ],
)
def test_a_wrong_option_is_named(survey, tmp_path, format, options, cause):
    with pytest.raises(FewshotError, match=cause):
        export(survey, tmp_path / "out.csv", format, **options)
    assert not (tmp_path / "out.csv").exists()


def test_predicted_records_say_so_and_unlabelled_sequences_are_counted(traps, visits, tmp_path):
    label_visits(traps, [visits[at] for at in (0, 3, 5)])
    assert "6 sequences without a label" in str(export(traps, tmp_path / "a.csv", "records"))
    traps.embed()
    table = rows(export(traps, tmp_path / "b.csv", "records").path)
    assert [row["Status"] for row in table[:2]] == ["confirmed", "predicted"]
    assert len(rows(export(traps, tmp_path / "c.csv", "records", include="confirmed").path)) == 2


def test_records_of_groups_keep_their_counts(survey, visits, tmp_path):
    survey.set_count(next(iter(visits[7])), 4)
    survey.group_classes(["fox", "hare"], "mammal")
    table = rows(export(survey, tmp_path / "records.csv", "records", level="group").path)
    assert [row["Count"] for row in table if row["Species"] == "mammal"] == ["", "", "", "", "4"]


def test_the_command_writes_records(survey, tmp_path, capsys):
    survey.shift_clock("south", 86_400)
    survey.close()
    out = tmp_path / "records.csv"
    main(
        [
            "export",
            str(tmp_path / "survey.fewshot"),
            "--format",
            "records",
            "--out",
            str(out),
            "--independence",
            "60",
        ]
    )
    assert [row["Date"][-2:] for row in rows(out)] == ["01", "01", "03", "04", "06", "06"]
    assert "IMG_0026.JPG" in capsys.readouterr().err


def test_days_on_which_a_camera_did_not_run_are_na(survey, tmp_path):
    def matrix(**options):
        table = rows(export(survey, tmp_path / "days.csv", "detections", overwrite=True, **options).path)
        return list(table[0])[2], [" ".join(row.values()) for row in table[:4]]

    lines = ["fox north 1 0 0 0 NA", "fox south NA 0 1 0 0", "hare north 1 0 1 1 NA", "hare south NA 0 0 0 1"]
    assert matrix() == ("2024-03-01", lines)
    dates = "Station,Setup_date,Retrieval_date\nsouth,2024-02-29,2024-03-02\nsouth,2024-03-05,2024-03-05\n"
    first, (_, fox, _, hare) = matrix(stations=written(tmp_path / "dates.csv", dates))
    assert (first, fox, hare) == ("2024-02-29", "fox south 0 0 0 NA NA 0", "hare south 0 0 0 NA NA 1")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("station,latitude\nnorth,91\n", "line 2: The latitude of north"),
        ("station,latitude\nnorth,46N\n", "not in decimal degrees"),
        ("station,start\nnorth,03/04/2024\n", "day or the month first"),
        ("station,start,end\nnorth,2024-03-02,2024-03-01\n", "ends before it starts"),
        ("station,latitude\nnorth,1\nnorth,2\n", "listed 2 times"),
        ("station,latitude\nwest,1\n", "names no station"),
        ("where,what\nnorth,1\n", "must name the columns"),
    ],
)
def test_a_wrong_table_of_stations_is_explained(survey, tmp_path, text, cause):
    with pytest.raises(FewshotError, match=cause):
        export(survey, tmp_path / "out.csv", "detections", stations=written(tmp_path / "s.csv", text))


def test_a_station_that_the_table_misspells_is_named(survey, tmp_path):
    table = written(tmp_path / "s.csv", "station,start\nnorth,2024-03-01\nsuoth,2024-03-01\n")
    exported = export(survey, tmp_path / "out.csv", "detections", stations=table)
    assert "s.csv has no row for south" in str(exported)


def test_a_scientific_name_has_plain_spaces(tmp_path):
    table = written(tmp_path / "s.csv", "class,scientific name\nfox,Vulpes\N{NO-BREAK SPACE} vulpes\n")
    assert read_taxa(table, ["fox"]) == {"fox": "Vulpes vulpes"}


def test_camtrap_dp_asks_for_all_that_it_cannot_know(survey, tmp_path):
    with pytest.raises(FewshotError) as refusal:
        export(survey, tmp_path / "package", "camtrap-dp")
    for wanted in ("--title", "--time-zone", "coordinates of north, south", "scientific name of fox, hare ("):
        assert wanted in str(refusal.value)
    assert not (tmp_path / "package").exists()


def test_camtrap_dp_tells_people_from_the_model(traps, visits, tables, tmp_path):
    label_visits(traps, [visits[at] for at in (0, 3, 5, 8)])
    traps.set_count(next(iter(visits[0])), 2)
    traps.set_private("person")
    traps.embed()
    folder = export(traps, tmp_path / "package", "camtrap-dp", **STUDY, **tables).path
    deployments, media, observations = (
        rows(folder / f"{name}.csv") for name in ("deployments", "media", "observations")
    )
    assert [(each["locationName"], each["longitude"], each["deploymentStart"]) for each in deployments] == [
        ("north", "-7.25", "2024-03-01T06:00:00-08:00"),
        ("south", "18.4", "2024-03-02T12:00:00-08:00"),
    ]
    assert [each["filePath"] for each in media] == [path for visit in visits[:-1] for path in visit]
    columns = ("observationType", "scientificName", "count", "classificationMethod")
    events = [tuple(each[name] for name in columns) for each in observations if not each["mediaID"]]
    assert events[:2] == [
        ("animal", "Vulpes vulpes", "2", "human"),
        ("animal", "Vulpes vulpes", "", "machine"),
    ]
    assert {("blank", "", "", "human"), ("human", "", "", "human")} <= set(events)
    by_frame = [each for each in observations if each["mediaID"]]
    assert [each["mediaID"] for each in by_frame] == [each["mediaID"] for each in media]
    assert sum(each["classificationMethod"] == "human" for each in by_frame) == 11
    assert len({each["observationID"] for each in observations}) == len(observations)
    descriptor = json.loads((folder / "datapackage.json").read_bytes())
    assert descriptor["taxonomic"] == [
        {"scientificName": "Lepus", "vernacularNames": {"eng": "hare"}},
        {"scientificName": "Vulpes vulpes", "vernacularNames": {"eng": "fox"}},
    ]
    assert descriptor["temporal"] == {"start": "2024-03-01", "end": "2024-03-05"}


def test_megadetectors_json_has_a_classification_for_each_animal(survey, visits, tmp_path):
    survey.unlabel(list(visits[1]))
    exported = export(survey, tmp_path / "out.json", "megadetector")
    found = json.loads(exported.path.read_bytes())
    seen = {
        image["file"]: [
            (found["detection_categories"][each["category"]], found["classification_categories"][id], score)
            for each in image["detections"]
            for id, score in each["classifications"]
        ]
        for image in found["images"]
    }
    assert [seen[path] for path in visits[0]] == [[("animal", "fox", 1)], [("animal", "fox", 1)], []]
    assert seen[next(iter(visits[8]))] == [("person", "person", 1)]
    assert [each.path for each in exported.left_out] == list(visits[1])


def test_the_report_plots_activity_without_private_classes(survey, tmp_path):
    survey.set_private("person")
    page = export(survey, tmp_path / "report.html").path.read_text(encoding="utf-8")
    assert page.count("<figure") == 2
    assert "<title>6:00, 3</title>" in page


def test_the_table_of_images_has_each_frames_sequence_and_imports_back(survey, visits, tmp_path):
    survey.shift_clock("north", 60)
    survey.set_count(next(iter(visits[1])), 3)
    table = rows(export(survey, tmp_path / "out.csv", embed=True).path)
    assert list(table[3].values())[-4:] == ["north", "2024-03-01 06:21:00", "2", "3"]
    assert list(table[-1].values())[-4:] == ["south", "", "", ""]
    assert import_labels(survey, tmp_path / "out.csv").matched == len(table)


@pytest.mark.parametrize("format", ["records", "detections", "camtrap-dp"])
def test_a_folder_without_times_gives_no_table(awkward, tmp_path, format):
    with pytest.raises(FewshotError, match="no capture time"):
        export(awkward, tmp_path / "out", format)


@pytest.mark.parametrize("compared_to", ["lastIndependentRecord", "lastRecord"])
def test_a_real_cameras_records_agree_with_its_labels_and_exif(data, tmp_path, compared_to):
    camera, sightings = data / "traps" / "nacti_one_camera", defaultdict(list)
    for row in rows(camera / "labels.csv"):
        with Image.open(camera / row["path"]) as image:
            stamp = image.getexif().get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal]
        sightings[row["label"]].append(
            (datetime.strptime(stamp, "%Y:%m:%d %H:%M:%S"), Path(row["path"]).name)
        )
    expected = []
    for species in sorted(sightings.keys() - {"empty"}):
        last = None
        for time, file in sorted(sightings[species]):
            pause = (time - last).total_seconds() if last else 0
            if independent := last is None or pause >= 1800:
                expected.append(["images", species, str(time), str(round(pause)), file])
            last = time if independent or compared_to == "lastRecord" else last

    with Project.create(tmp_path / "camera.fewshot", camera, model="pixels", camera_traps=True) as project:
        import_labels(project, camera / "labels.csv")
        exported = export(project, tmp_path / "records.csv", "records", compared_to=compared_to)
    columns = ("Station", "Species", "DateTimeOriginal", "delta.time.secs", "FileName")
    assert [[row[name] for name in columns] for row in rows(exported.path)] == expected
    assert len(expected) > 100


@pytest.mark.parametrize("format", ["records", "detections", "camtrap-dp"])
def test_an_empty_folder_gives_no_table(project_on, tmp_path, format):
    (tmp_path / "card").mkdir()
    with pytest.raises(FewshotError, match="no frame with a time"):
        export(project_on(tmp_path / "card", camera_traps=True), tmp_path / "out", format)


def test_copies_damaged_files_and_odd_names_do_not_change_the_records(survey, visits, tables, tmp_path):
    before = brief(export(survey, tmp_path / "records.csv", "records"))
    first = survey.folder / next(iter(visits[0]))
    first.with_name("a..copy.JPG").write_bytes(first.read_bytes())
    first.with_name("damaged.JPG").write_bytes(b"no picture")
    survey.rename_class("person", "=1+1")
    exported = export(survey, tmp_path / "records.csv", "records", overwrite=True, embed=True)
    assert sorted(brief(exported)) == sorted(each.replace("person", "'=1+1") for each in before)
    assert "unreadable" in exported.left_out[0].reason
    survey.undo()
    package = export(survey, tmp_path / "package", "camtrap-dp", **STUDY, **tables).path
    assert not any(".." in each["filePath"] for each in rows(package / "media.csv"))
