import csv
import json
from xml.etree import ElementTree

import pytest

from fewshot_gui import FewshotError, Project, export, import_labels
from fewshot_gui.cli import main

YES = {"a.jpg": {"Löwe, 猫", "=1+1", "a; b"}, "a.png": {"=1+1"}}
NO = {"a.png": {"a; b"}, "spare.jpg": {"Löwe, 猫", "=1+1", "a; b"}}


def with_status(project, status):
    found = {
        p.path: {name for name, its in p.statuses.items() if its == status} for p in project.predictions()
    }
    return {path: names for path, names in found.items() if names}


@pytest.fixture
def answered(blank):
    blank.allow_several_labels()
    for answer, images in ((blank.label, YES), (blank.reject, NO)):
        for path, names in images.items():
            for name in sorted(names):
                answer(path, name)
    return blank


@pytest.fixture
def fresh(answered, tmp_path):
    with Project.create(tmp_path / "fresh.fewshot", answered.folder, multi_label=True) as project:
        yield project


@pytest.mark.parametrize(
    ("format", "noes"),
    [
        ("csv", NO),
        ("jsonl", NO),
        ("huggingface", {"a.png": {"a; b"}}),
        ("fiftyone", {}),
        ("label-studio", NO),
        ("coco-camera-traps", {"spare.jpg": NO["spare.jpg"]}),
        ("xmp", {}),
    ],
)
def test_answers_come_back(format, noes, answered, fresh, tmp_path):
    import_labels(fresh, export(answered, tmp_path / f"out.{format}", format).path)
    assert (with_status(fresh, "confirmed"), with_status(fresh, "rejected")) == (YES, noes)


def test_keywords_annotations_and_counts_hold_every_label(answered, tmp_path):
    export(answered, answered.folder, "xmp")
    answered.reject("a.jpg", "=1+1")
    export(answered, answered.folder, "xmp")
    keywords = ElementTree.parse(answered.folder / "a.jpg.xmp").iterfind(".//{*}li")
    assert {each.text for each in keywords} == {"Löwe, 猫", "a; b"}
    answered.undo()

    coco = json.loads(export(answered, tmp_path / "c.json", "coco-camera-traps").path.read_text())
    names = {each["id"]: each["name"] for each in coco["categories"]}
    found = {(each["image_id"], names[each["category_id"]]) for each in coco["annotations"]}
    assert found == {(path, name) for path in YES for name in YES[path]} | {("spare.jpg", "empty")}
    assert len({each["id"] for each in coco["annotations"]}) == 5

    with export(answered, tmp_path / "n.csv", "counts", include="confirmed").path.open(
        encoding="utf-8-sig"
    ) as file:
        counts = {row["label"]: int(row["confirmed"]) for row in csv.DictReader(file)}
    assert counts == {"Löwe, 猫": 1, "'=1+1": 2, "a; b": 1, "": 1}
    assert "once for each of its classes" in export(answered, tmp_path / "r.html", "html").path.read_text(
        "utf-8"
    )


def test_class_folders_say_that_they_cannot(answered, tmp_path):
    with pytest.raises(FewshotError, match="has one label an image"):
        export(answered, tmp_path / "out", "folders")
    assert not (tmp_path / "out").exists()


def test_a_confirmed_export_leaves_out_the_predicted_labels_of_a_confirmed_image(several, tmp_path):
    several.label("20.png", "new")
    assert len(several.prediction("20.png").labels) > 1
    lines = (
        export(several, tmp_path / "out.jsonl", "jsonl", include="confirmed").path.read_text().splitlines()
    )
    record = json.loads(lines[-1])
    assert (len(lines), record["labels"], set(record["statuses"].values())) == (
        13,
        ["new"],
        {"", "confirmed"},
    )


def test_a_split_has_every_class_on_both_sides(several, tmp_path):
    out = export(several, tmp_path / "out", "huggingface", val_fraction=0.3).path
    for side in ("train", "validation"):
        records = map(json.loads, (out / side / "metadata.jsonl").read_text().splitlines())
        assert {name for each in records for name in each["labels"]} == set(several.classes)


def test_editing_the_labels_in_a_spreadsheet_answers_only_what_was_edited(several, tmp_path):
    with (table := export(several, tmp_path / "out.csv").path).open() as file:
        rows = list(csv.DictReader(file))
    yes, no = with_status(several, "confirmed"), with_status(several, "rejected")
    removed, *kept = rows[20]["labels"].split("; ")
    rows[20]["labels"] = ",".join([*kept, " new "])
    with table.open("w", newline="") as file:
        csv.writer(file, delimiter=";").writerows([rows[0], *(row.values() for row in rows)])
    import_labels(several, table)
    assert with_status(several, "confirmed") == yes | {"20.png": {"new"}}
    assert with_status(several, "rejected") == no | {"20.png": {removed}}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "file,species\na.jpg,wren\na.jpg,great tit\n"),
        ("t.csv", 'file,labels\na.jpg,"wren, great tit"\n'),
        ("t.csv", "file,labels\na.jpg,wren|great tit|\n"),
        ("t.csv", "file,labels\na.jpg,\"['wren', 'great tit']\"\n"),
        ("t.csv", "Path,Label,Status:wren,STATUS: great tit\na.jpg,wren,Confirmed,confirmed\n"),
        ("t.csv", "path,Labels,status:wren\na.jpg,wren; great tit,confirmed\n"),
        ("t.jsonl", '{"file": "a.jpg", "labels": ["wren", "great tit"]}\n'),
    ],
)
def test_several_labels_are_read_as_people_write_them(name, text, blank, tmp_path):
    (source := tmp_path / name).write_text(text)
    file = tmp_path / "new.fewshot"
    assert main(["import", str(file), str(source), "--folder", str(blank.folder), "--multi-label"]) == 0
    with Project.open(file) as project:
        assert with_status(project, "confirmed") == {"a.jpg": {"wren", "great tit"}}


def test_an_edit_that_could_mean_yes_or_no_is_reported_and_a_plain_no_is_taken(answered, tmp_path):
    (table := tmp_path / "t.csv").write_text(
        "path,label,labels,status:x\na.jpg,x,x,rejected\na.png,,,confirmed\nspare.jpg,x,,absent\n"
    )
    imported = import_labels(answered, table)
    assert [each.path for each in imported.unmatched] == ["a.jpg", "a.png"]
    table.write_text("path,label,status\na.jpg,x,rejected\na.png,x,absent\n")
    import_labels(answered, table)
    found = [answered.prediction(path).statuses["x"] for path in ("a.jpg", "a.png", "spare.jpg")]
    assert found == ["rejected", "pending", "confirmed"]


def test_a_class_that_is_unticked_in_label_studio_becomes_a_no(answered, tmp_path):
    file = export(answered, tmp_path / "out", "label-studio", include="confirmed").path / "tasks.json"
    tasks = json.loads(file.read_text())
    tasks[0]["annotations"][0]["result"][0]["value"]["choices"].remove("=1+1")
    file.write_text(json.dumps(tasks))
    import_labels(answered, file)
    assert with_status(answered, "rejected") == NO | {"a.jpg": {"=1+1"}}


def test_a_project_with_one_label_takes_the_noes_and_reports_images_with_several(
    answered, project_on, labels_of, tmp_path
):
    project = project_on(answered.folder)
    (unmatched,) = import_labels(project, export(answered, tmp_path / "out.csv").path).unmatched
    assert (unmatched.path, "allow several labels" in unmatched.reason) == ("a.jpg", True)
    assert labels_of(project) == {"a.png": "=1+1"}
    project.allow_several_labels()
    assert with_status(project, "rejected") == NO
