import gc
import json
import shutil

import pytest
from PIL import Image

from fewshot_gui import FewshotError, Project, export, import_labels
from fewshot_gui.exchange.reading.source import MAX_ROWS, MAX_SOURCE_BYTES

CLEAN = "path,label\na/IMG_0001.JPG,Löwe\nb/IMG_0001.JPG,001\nspare.jpg,NA\n"
LABELS = {"a/IMG_0001.JPG": "Löwe", "b/IMG_0001.JPG": "001", "spare.jpg": "NA"}
BODY = CLEAN.partition("\n")[2]


def below(root):
    return "path,label\n" + "".join(f"{root}{line}\n" for line in BODY.splitlines())


SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").replace("/", "\\").encode("utf-8-sig"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "title": "Survey, June; by site\n\n" + CLEAN,
    "empty rows and columns": CLEAN.replace("\n", ",,\n,,,\n\n"),
    "spaces": CLEAN.replace(",", " , "),
    "other names": "File Name,SPECIES\n" + BODY,
    "unknown names": "Bild,Art\n" + BODY,
    "no header": BODY,
    "other order": "n,Class,Image\n1,Löwe,a/IMG_0001.JPG\n2,001,b/IMG_0001.JPG\n3,NA,spare.jpg\n",
    "joined files": CLEAN + CLEAN,
    "letter case": CLEAN.replace("IMG_0001.JPG", "img_0001.jpg"),
    "no suffix": CLEAN.replace(".JPG", "").replace(".jpg", ""),
    "dot": below("./"),
    "folder's name": below("photos/"),
    "other computer": below("D:/Field work/2024/").replace("/", "\\"),
    "unlabelled rows": CLEAN + "a.jpg,\na.png\n",
}


@pytest.fixture
def take(blank, tmp_path):
    def take(content, name="labels.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return import_labels(blank, tmp_path / name)

    return take


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_csv_as_people_save_it_gives_the_same_labels(content, take, blank, labels_of):
    assert str(take(content)) == "3 matched, 0 not matched"
    assert labels_of(blank) == LABELS


def test_absolute_paths_bare_names_and_accents_are_found(take, blank, labels_of):
    take(f"path,label\n{blank.folder / 'b/IMG_0001.JPG'},x\n猫.jpg,x\ncaf\u00e9.jpg,x\n")
    assert sorted(labels_of(blank)) == ["b/IMG_0001.JPG", "cafe\u0301.jpg", "照片/猫.jpg"]


def test_what_is_in_doubt_is_reported_and_not_guessed(take, blank, labels_of):
    imported = take(CLEAN + "IMG_0001.JPG,x\na,x\nelsewhere/a.jpg,x\na.png,x\na.png,y\n")
    assert {each.path: each.reason.partition(";")[0] for each in imported.unmatched} == {
        "IMG_0001.JPG": "could be a/IMG_0001.JPG or b/IMG_0001.JPG",
        "a": "could be a.jpg or a.png",
        "elsewhere/a.jpg": "no such image in the folder",
        "a.png": "listed as both 'x' and 'y'",
    }
    assert labels_of(blank) == LABELS
    assert blank.classes == list(LABELS.values())


def test_another_sites_images_of_the_same_name_are_not_taken(take, blank, labels_of):
    imported = take(below("D:/photos/") + "".join(f"D:/other/{path},fox\n" for path in [*LABELS, "a.jpg"]))
    assert (labels_of(blank), len(imported.unmatched)) == (LABELS, 4)
    with pytest.raises(FewshotError, match="0 matched"):
        take("path,label\nD:/north/a.jpg,fox\nD:/south/a.png,fox\n")


def test_classes_that_differ_only_in_case_are_pointed_out(project, tmp_path):
    one, other = (each.path for each in project.predictions()[:2])
    (tmp_path / "in.csv").write_text(f"path,label\n{one},CAT\n{other},cat\n")
    assert "'CAT' and 'cat' are two classes" in str(import_labels(project, tmp_path / "in.csv"))


def test_an_import_is_one_undo_step(take, awkward, awkward_labels, labels_of):
    classes = awkward.classes
    take(CLEAN)
    assert labels_of(awkward) == awkward_labels | LABELS
    awkward.undo()
    assert (labels_of(awkward), awkward.classes) == (awkward_labels, classes)


def test_a_lone_column_of_predictions_is_taken_as_labels_only_when_asked(take, blank, labels_of, tmp_path):
    with pytest.raises(FewshotError, match="a model's predictions"):
        take("path,prediction\na.jpg,wren\na.png,tit\n")
    import_labels(blank, tmp_path / "labels.csv", label_column="prediction")
    assert labels_of(blank) == {"a.jpg": "wren", "a.png": "tit"}
    with pytest.raises(FewshotError, match="holds no labels"):
        take("path,probability\na.jpg,0.9\na.png,0.2\n")


def test_a_prediction_corrected_in_a_spreadsheet_is_a_label(take, blank, labels_of):
    imported = take("path,label,status,nearest\na.jpg,wren,predicted,wren\na.png,tit,predicted,wren\n")
    assert (labels_of(blank), imported.predictions) == ({"a.png": "tit"}, 1)


def test_an_accepted_label_stays_accepted_and_yields_to_a_confirmed_one(take, blank):
    blank.label("a.jpg", "wren")
    take("path,label,status\na.jpg,tit,accepted\na.png,tit,accepted\n")
    found = [(each.label, each.status) for each in map(blank.prediction, ["a.jpg", "a.png"])]
    assert found == [("wren", "confirmed"), ("tit", "accepted")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.csv", "", "is empty"),
        ("x.csv", "path,label\n", "holds no labels"),
        ("x.csv", "one,two,three\na.jpg,wren,tit\n", "'two' or 'three'"),
        ("x.csv", "path,class,species\na.jpg,Aves,wren\n", "'class' or 'species'"),
        ("x.csv", "path,label\na.jpg,wren, young\n", "line 2: more cells"),
        ("x.csv", 'path,label\na.jpg,"wren\na.png,tit\n', "never closed"),
        ("x.csv", "path,label\nIMG_0001.JPG,wren\n", "could be a/IMG_0001.JPG or b/"),
        ("x.csv", "path,label,status\na.jpg,wren,predicted\n", "only predictions"),
        ("x.csv", "path,label\na.jpg," + "x" * 201, "longer than 200"),
        ("x.csv", "path,label\n" + "".join(f"a.jpg,{n}\n" for n in range(1001)), "limit is 1,000"),
        ("x.xlsx", b"PK\x03\x04" + bytes(range(256)), "Save it as CSV"),
        ("x.jsonl", '{"path": "a.jpg", "label": "wren"}\n{"path"', "line 2: not valid JSON"),
        ("x.jsonl", '{"path": "a.jpg", "label": ["wren", "tit"]}', "allow several labels"),
        ("x.json", "[" * 100_000, "not valid JSON"),
        ("x.json", '{"images": []}', "not COCO"),
        ("x.json", '{"classes": ["wren"], "labels": {"spare": -1}}', "not valid as FiftyOne"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_source_that_cannot_be_used_is_named_and_changes_nothing(name, content, message, take, blank):
    gc.collect()  # or an earlier test's garbage may be finalised where deep JSON has used up the stack
    with pytest.raises(FewshotError, match=message) as raised:
        take(content, name)
    assert name in str(raised.value)
    assert "\n" not in str(raised.value)
    assert not blank.undo()


def test_sources_past_the_limits_are_refused(take, blank, tmp_path):
    with pytest.raises(FewshotError, match="more than 2,000,000 rows"):
        take("path,label\n" + "a,b\n" * (MAX_ROWS + 1))
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MAX_SOURCE_BYTES + 1)
    with pytest.raises(FewshotError, match="limit is 1 GiB"):
        import_labels(blank, tmp_path / "huge.csv")


@pytest.mark.parametrize("splits", [("", ""), ("train", "val")])
def test_copies_in_class_folders_are_matched_by_content_and_not_by_name(splits, blank, labels_of, tmp_path):
    wren, tit = tmp_path / "sorted" / splits[0] / "wren", tmp_path / "sorted" / splits[1] / "tit"
    for folder, source in [(wren, "a.jpg"), (tit, "b/IMG_0001.JPG")]:
        folder.mkdir(parents=True)
        shutil.copy(blank.folder / source, folder / "renamed.jpg")
    Image.new("RGB", (24, 16)).save(wren / "spare.jpg")
    assert str(import_labels(blank, tmp_path / "sorted")) == "2 matched, 1 not matched"
    assert labels_of(blank) == {"a.jpg": "wren", "b/IMG_0001.JPG": "tit"}


def test_class_folders_relabelled_exported_and_imported_keep_every_image(awkward, labels_of, tmp_path):
    first = export(awkward, tmp_path / "first", "folders").path
    with Project.create(tmp_path / "second.fewshot", first) as project:
        import_labels(project, first)
        assert project.classes == awkward.classes
        project.label("NA/照片_猫.jpg", "cat")
        expected = labels_of(project)
        second = export(project, tmp_path / "second", "folders").path
    with Project.create(tmp_path / "third.fewshot", first) as project:
        import_labels(project, second)
        assert labels_of(project) == expected
        assert len(expected) == len(labels_of(awkward))


def test_a_converted_image_moved_to_another_class_folder_is_relabelled(awkward, tmp_path):
    out = export(awkward, tmp_path / "out", "folders").path
    next(out.glob("*/v1.2_x.y.png")).rename(out / "NA" / "v1.2_x.y.png")
    import_labels(awkward, out)
    assert awkward.prediction("v1.2/x.y.tif").label == "NA"


def test_label_studios_own_export_is_read(take, blank, labels_of):
    def task(image, name, **more):
        result = [{"type": "textarea", "value": {}}, {"type": "choices", "value": {"choices": [name]}}]
        return {"data": {"image": image}, "annotations": [{"result": result, **more}], "predictions": [7]}

    tasks = [
        task("/data/local-files/?d=field%20work/a/IMG_0001.JPG", "wren"),
        task("/data/upload/3/8f2c01ab-spare.jpg", "tit"),
        task("/data/local-files/?d=field%20work/a.jpg", "tit", was_cancelled=True),
    ]
    take(json.dumps(tasks), "project-3.json")
    assert labels_of(blank) == {"a/IMG_0001.JPG": "wren", "spare.jpg": "tit"}
