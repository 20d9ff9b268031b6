"""What a training set may hold: whose labels, on which side of a split, and nothing of where it was taken."""

import csv
import io
import json
import os
import re
import shutil
import sys
import zipfile

import numpy as np
import pytest
from PIL import ExifTags, Image, PngImagePlugin
from torchvision.datasets import VOCDetection

from fewshot_gui import FewshotError, Project, export, import_labels, import_metadata
from fewshot_gui.exchange.formats import onnx_tracing

BOX = (0.1, 0.1, 0.5, 0.5)
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><d drone:GpsLatitude="46.51194"/></x:xmpmeta>'


def noise(seed, band=0):
    pixels = np.random.default_rng(seed).integers(0, 120, (8, 8, 3), np.uint8).repeat(4, 0).repeat(4, 1)
    pixels[:, 16 * band : 16 * band + 16] += 130
    return Image.fromarray(pixels)


def manifest_of(folder):
    return json.loads((folder / "fewshot-export.json").read_text())


@pytest.fixture
def half_labelled(tmp_path, project_on):
    """Forty images of two classes. A person has labelled the first ten."""
    (folder := tmp_path / "images").mkdir()
    names = [f"{number:02}.png" for number in range(40)]
    for number, name in enumerate(names):
        noise(number, number % 2).save(folder / name)
    project = project_on(folder)
    project.embed()
    project.label_many({"left": names[0:10:2], "right": names[1:10:2]})
    return project


@pytest.fixture
def learned_by_model(monkeypatch, tmp_path):
    """Exports a project's model without tracing it, and returns the paths that its fit learned from."""
    fits = []

    def keep_fit(selection, judge, staged, report, batches):
        rows = np.flatnonzero(np.isin(selection.results.slots, judge.fit.given.yes.slots))
        fits.append({selection.results[row].path for row in rows.tolist()})
        staged.path.touch()

    def learned(project, **options):
        export(project, tmp_path / "model.onnx", overwrite=True, **options)
        return fits[-1]

    monkeypatch.setattr(onnx_tracing, "write_model", keep_fit)
    return learned


def validation_of(project, out, **options):
    export(project, out, "folders", val_fraction=0.4, overwrite=True, **options)
    return {file.name for file in out.glob("val/*/*")}


def test_only_a_persons_labels_are_held_out(half_labelled, labels_of, tmp_path):
    (tmp_path / "in.csv").write_text("path,label,status\n10.png,left,accepted\n")
    import_labels(half_labelled, tmp_path / "in.csv")
    held_out = validation_of(half_labelled, tmp_path / "out", include="predicted")
    assert len(held_out) == 4
    assert held_out < set(labels_of(half_labelled))
    assert held_out == validation_of(half_labelled, tmp_path / "other", include="confirmed")
    statuses = {image.path: image.status for image in half_labelled.predictions() if image.label}
    listed = {name: labels[0][1] for name, labels in manifest_of(tmp_path / "out")["labels"].items()}
    assert listed == statuses
    assert set(listed.values()) == {"confirmed", "accepted", "predicted"}


def test_a_guess_that_is_related_to_a_validation_image_is_in_neither_split(project_on, tmp_path):
    for number in range(16):
        (tmp_path / "images" / f"plot{number // 4}").mkdir(parents=True, exist_ok=True)
        noise(number, number % 2).save(tmp_path / "images" / f"plot{number // 4}" / f"{number % 4}.png")
    project = project_on(tmp_path / "images")
    project.embed()
    project.label_many({str(at): [f"plot{plot}/{at}.png" for plot in range(4)] for at in (0, 1)})
    options = {"include": "all", "val_fraction": 0.25, "keep_subfolders": True}
    exported = export(project, tmp_path / "out", "huggingface", **options)
    train, validation = ({file.name[:5] for file in exported.path.glob(f"{x}*/*.png")} for x in "tv")
    assert (len(train), len(validation), train & validation) == (3, 1, set())
    assert exported.images == len(list(exported.path.rglob("*.png"))) == 14
    assert "2 unconfirmed left out" in str(exported)


def test_a_held_out_image_with_several_labels_keeps_only_a_persons(half_labelled, tmp_path):
    half_labelled.allow_several_labels()
    half_labelled.embed()
    out = export(half_labelled, tmp_path / "out", "huggingface", include="all", val_fraction=0.4).path
    records = list(map(json.loads, (out / "validation" / "metadata.jsonl").read_text().splitlines()))
    assert [len(record["labels"]) for record in records] == [1] * 4
    assert {status for record in records for status in record["statuses"].values()} <= {
        "confirmed",
        "rejected",
        "",
    }


def test_the_model_has_not_learned_from_the_split(half_labelled, labels_of, learned_by_model, tmp_path):
    held_out = validation_of(half_labelled, tmp_path / "out")
    half_labelled.close()
    with Project.open(tmp_path / "0.fewshot") as project:
        project.embed()
        assert learned_by_model(project) == set(labels_of(project)) - held_out
        assert learned_by_model(project, all_labels=True) == set(labels_of(project))


def test_a_later_split_avoids_what_the_model_learned(half_labelled, learned_by_model, tmp_path):
    learned = learned_by_model(half_labelled, val_fraction=0.4)
    half_labelled.label_many(
        {"left": ["20.png", "22.png", "24.png"], "right": ["21.png", "23.png", "25.png"]}
    )
    held_out = validation_of(half_labelled, tmp_path / "out")
    assert (len(learned), len(held_out), learned & held_out) == (6, 6, set())


def test_a_split_names_an_earlier_model_that_knows_it(half_labelled, learned_by_model, tmp_path):
    learned_by_model(half_labelled)
    assert "learned from 4 of" in str(export(half_labelled, tmp_path / "out", "folders", val_fraction=0.4))


def test_boxes_are_held_out_from_finished_images(photos, project_on, tmp_path):
    names = [f"{number}.png" for number in range(10)]
    project = project_on(photos(names), objects=True)
    for name in names:
        project.label(name, "seed", box=BOX)
    project.mark_done(names[:4])
    out = export(project, tmp_path / "out", "yolo", val_fraction=0.5).path
    held_out = {file.name for file in (out / "images" / "val").iterdir()}
    assert len(held_out) == 2
    assert held_out < set(names[:4])
    assert manifest_of(out)["unfinished"] == names[4:]


def test_unfinished_images_are_in_no_split_and_yolo_has_one_by_default(photos, project_on, tmp_path):
    names = [f"{number}.png" for number in range(7)]
    project = project_on(photos(names), objects=True)
    for name in names:
        project.label(name, "seed", box=BOX)
    with pytest.raises(FewshotError, match="as done"):
        export(project, tmp_path / "refused", "yolo", val_fraction=0.5)
    out = export(project, tmp_path / "none done", "yolo").path
    assert "val: images/val" in (out / "data.yaml").read_text()
    assert not list((out / "images/val").iterdir())

    project.mark_done(names[:5])
    out = export(project, tmp_path / "yolo", "yolo").path
    counts = {folder.name: len(list(folder.iterdir())) for folder in (out / "images").iterdir()}
    assert counts == {"train": 4, "val": 1, "unfinished": 2}
    assert import_labels(project_on(project.folder, objects=True), out).matched == 7
    lists = export(project, tmp_path / "voc", "voc").path / "ImageSets/Main"
    assert (lists / "trainval.txt").read_text().split() == list("01234")


def test_a_training_set_holds_the_audit(half_labelled, tmp_path):
    audit = half_labelled.start_audit(0.5, min_confidence=0.0)
    while audit.question:
        audit = half_labelled.answer_audit(["left", "right"][int(audit.question[:2]) % 2])
    assert audit.holds
    assert manifest_of(export(half_labelled, tmp_path / "out", "fiftyone").path)["audits"] == [
        audit.statement
    ]


def located_files():
    exif = Image.Exif()
    exif[ExifTags.Base.Make] = "Camera"
    exif.get_ifd(ExifTags.IFD.GPSInfo).update({1: "N", 2: (46.0, 30.0, 43.0)})
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", XMP.decode(), zip=True)
    return {
        "exif.jpg": {"exif": exif},
        "progressive.jpg": {"exif": exif, "progressive": True},
        "xmp.jpg": {"xmp": XMP},
        "pair.jpg": {"format": "MPO", "save_all": True, "append_images": [noise(99)], "xmp": XMP},
        "exif.png": {"exif": exif},
        "xmp.png": {"pnginfo": text},
        "exif.webp": {"exif": exif},
        "xmp.webp": {"xmp": XMP},
    }


@pytest.mark.parametrize(("format", "links"), [("folders", False), ("fiftyone", True)])
def test_no_copy_says_where_it_was_taken(format, links, project_on, labels_of, tmp_path):
    if links and sys.platform == "win32" and "FEWSHOT_WINE" in os.environ:
        pytest.skip("Wine reports a symbolic link as made, and makes none")
    (folder := tmp_path / "images").mkdir()
    for seed, (name, options) in enumerate(located_files().items()):
        noise(seed).save(folder / name, **options)
    noise(50).save(folder / "clip.jpg")
    with (folder / "clip.jpg").open("ab") as file:
        file.write(b"ftypmp42\xa9xyz+46.51194+007.2511/")
    noise(51).save(folder / "plain.jpg")
    project = project_on(folder)
    project.label([file.name for file in folder.iterdir()], "nest")

    exported = export(project, tmp_path / "out", format, links=links)
    assert exported.left_out == ()
    out = exported.path

    originals = manifest_of(out)["images"]
    assert len(originals) == 10
    for name, path in originals.items():
        (copy,) = out.rglob(name)
        with Image.open(copy) as copied, Image.open(folder / path) as original:
            assert np.array_equal(copied, original)
            assert copied.format != "MPO"
            assert not copied.getexif().get_ifd(ExifTags.IFD.GPSInfo)
            assert "46.51194" not in repr(copied.info) + repr(copy.read_bytes())
        assert (copy.read_bytes() == (folder / path).read_bytes()) == (path == "plain.jpg")
    fresh = project_on(folder)
    import_labels(fresh, out)
    assert labels_of(fresh) == labels_of(project)


def test_hugging_face_gets_one_type_a_column_and_no_coordinates(half_labelled, tmp_path):
    facts = "path,seen,raw_file_name,GPS lat,plate\n00.png,2024-03-01,0.nef,46.5,P1\n"
    (tmp_path / "facts.csv").write_text(facts)
    import_metadata(half_labelled, tmp_path / "facts.csv", key_column="path")
    out = export(half_labelled, tmp_path / "out", "huggingface", val_fraction=0.4).path
    lines = [line for file in out.glob("*/metadata.jsonl") for line in file.read_text().splitlines()]
    values = {record["file_name"]: record["metadata"] for record in map(json.loads, lines)}
    assert values["00.png"] == {"seen": "2024/03/01", "raw_file_name_": "0.nef", "plate": "P1"}
    assert values["01.png"] == {"seen": "", "raw_file_name_": "", "plate": ""}


def test_torchvision_opens_every_image_of_a_voc_export(photos, project_on, tmp_path):
    names = ["A.JPG", "b.png", "c d.jpeg", "e.webp"]
    project = project_on(photos(names), objects=True)
    for name in names:
        project.label(name, "seed", box=BOX)
    project.mark_done(names)
    export(project, tmp_path / "VOCdevkit" / "VOC2012", "voc")
    loaded = [
        (image.size, target["annotation"]["object"][0]["name"]) for image, target in VOCDetection(tmp_path)
    ]
    assert loaded == [((16, 16), "seed")] * 4


@pytest.mark.parametrize("format", ["coco-draft", "image-counts"])
def test_boxes_are_not_put_on_a_changed_picture(format, photos, project_on, tmp_path):
    project = project_on(folder := photos(["a.png", "b.png", "c.png"]), objects=True)
    for name in ("a.png", "b.png", "c.png"):
        project.label(name, "seed", box=BOX)
    noise(1).save(folder / "b.png")
    exported = export(project, tmp_path / "out", format)
    assert [image.path for image in exported.left_out] == ["b.png"]
    if format == "coco-draft":
        dataset = json.loads(exported.path.read_text())
        assert dataset["images"][1] == {
            "id": 2,
            "file_name": "b.png",
            "width": 32,
            "height": 32,
            "done": False,
        }
        assert [annotation["image_id"] for annotation in dataset["annotations"]] == [1, 3]
    else:
        assert "b.png" not in exported.path.read_text()


def test_counts_of_zero_replace_earlier_ones(photos, project_on, tmp_path):
    project = project_on(photos(["a.png"]), objects=True)
    project.add_class("seed")
    project.mark_done(["a.png"])
    for _ in range(2):
        exported = export(project, tmp_path / "out.csv", "image-counts", overwrite=True)
    assert exported.path.read_text().splitlines()[1] == "a.png,seed,0,0,0,0,done"


def test_new_images_are_read_before_private_ones_could_leave(half_labelled, tmp_path):
    half_labelled.set_private("right")
    noise(100, 1).save(half_labelled.folder / "new right.png")
    noise(101, 0).save(half_labelled.folder / "new left.png")
    with zipfile.ZipFile(export(half_labelled, tmp_path / "out.zip", copy_unchecked=True).path) as archive:
        assert [name for name in archive.namelist() if "new" in name] == ["new left.png"]


def test_shares_count_new_images_and_say_what_they_rest_on(half_labelled, tmp_path):
    for number in range(10):
        noise(100 + number).save(half_labelled.folder / f"new {number}.png")
    rows = csv.DictReader(io.StringIO(export(half_labelled, tmp_path / "out.csv", "shares").path.read_text()))
    assert [(row["images"], row["status"]) for row in rows] == [("50", "predicted")] * 2


def test_the_report_gives_a_private_class_no_part_of_its_groups_share(half_labelled, tmp_path):
    half_labelled.add_class("dog")
    half_labelled.set_private("right")
    half_labelled.group_classes(["right", "dog"], "visitors")
    page = export(half_labelled, tmp_path / "out.html", level="group").path.read_text("utf-8")
    assert "visitors</td><td>0%" in page


def test_ecotaxa_gets_the_columns_that_it_requires(half_labelled, tmp_path):
    facts = {"lat": "43,5 S", "lon": "7.3° E", "depth_max": "deep", "sample": "-80C", "acq_lens": "4x"}
    facts |= {f"note{number}": "fine" for number in range(22)}
    (tmp_path / "facts.tsv").write_text(
        "\t".join(["path", *facts]) + "\n" + "\t".join(["00.png", *facts.values()]), "utf-8"
    )
    import_metadata(half_labelled, tmp_path / "facts.tsv", key_column="path")
    exported = export(half_labelled, tmp_path / "out.zip", copy_unchecked=True)
    with zipfile.ZipFile(exported.path) as archive:
        _, row, *_ = csv.DictReader(
            archive.read("ecotaxa_export.tsv").decode("utf-8-sig").splitlines(), delimiter="\t"
        )
    wanted = {"object_lat": "-43.5", "object_lon": "7.3", "object_depth_max_text": "deep", "acq_id": "-80C"}
    assert wanted.items() <= row.items()
    assert sum(name.startswith("object_note") for name in row) == 19
    assert "the last 3 are left out" in str(exported)


def test_the_class_joins_and_leaves_each_list_of_keywords_that_a_sidecar_has(half_labelled):
    lists = {"lr:hierarchicalSubject": "Places|Alps", "digiKam:TagsList": "Places/Alps"}
    sidecar = half_labelled.folder / "00.png.xmp"
    sidecar.write_text(
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description xmlns:lr="http://ns.adobe.com/lightroom/1.0/" '
        'xmlns:digiKam="http://www.digikam.org/ns/1.0/">'
        + "".join(f"<{tag}><rdf:Bag><rdf:li>{own}</rdf:li></rdf:Bag></{tag}>" for tag, own in lists.items())
        + "</rdf:Description></rdf:RDF></x:xmpmeta>"
    )
    for name in ("left", "right"):
        half_labelled.label(["00.png"], name)
        export(half_labelled, half_labelled.folder, "xmp")
        for own in lists.values():
            assert f"<rdf:li>{own}</rdf:li><rdf:li>{name}</rdf:li></rdf:Bag>" in sidecar.read_text()
    half_labelled.unlabel(["00.png"])
    export(half_labelled, half_labelled.folder, "xmp")
    assert re.findall("<rdf:li>(.*?)<", sidecar.read_text()) == list(lists.values())


def test_the_next_export_deletes_what_a_killed_one_left_but_not_a_running_ones(half_labelled, tmp_path):
    (killed := tmp_path / ".fewshot-export-0" / "new").mkdir(parents=True)
    shutil.copy(half_labelled.folder / "00.png", killed)

    def export_meanwhile(progress):
        if progress.done == 5:
            export(half_labelled, tmp_path / "other.csv", overwrite=True)

    exported = export(half_labelled, tmp_path / "out", "folders", report=export_meanwhile)
    assert len(list(exported.path.rglob("*.png"))) == 10
    assert not list(tmp_path.glob(".fewshot*"))


def test_every_image_means_every_image(half_labelled, tmp_path):
    half_labelled.set_unknown_threshold(0.001)
    for format in ("folders", "huggingface"):
        out = export(half_labelled, tmp_path / format, format, include="all").path
        assert len(list(out.rglob("*.png"))) == 40
    assert len(list((tmp_path / "folders" / "unsure").iterdir())) == 30


def test_sorting_keeps_every_file_as_it_is(half_labelled, tmp_path):
    folder = half_labelled.folder
    (folder / "card").mkdir()
    noise(100).save(folder / "card" / "00.jpg", **located_files()["exif.jpg"])
    (folder / "card" / "broken.jpg").write_bytes(b"\xff\xd8")
    (folder / "card" / "clip.avi").write_bytes(b"RIFF")
    half_labelled.rename_class("right", "Unsure")

    for _ in range(2):
        exported = export(half_labelled, tmp_path / "out", "sorted", overwrite=True)

    expected = {"card/clip.avi": "unsure_2"}
    for image in half_labelled.predictions():
        is_sure = image.status == "confirmed" or (image.status == "predicted" and image.confidence >= 0.8)
        expected[image.path] = image.label if is_sure else "unsure_2"
    copies = [file for file in exported.path.glob("*/**/*") if file.is_file()]
    assert exported.images == len(copies) == 43
    for path, name in expected.items():
        copy, original = exported.path / name / path, folder / path
        assert (copy.read_bytes(), copy.stat().st_mtime_ns) == (
            original.read_bytes(),
            original.stat().st_mtime_ns,
        )
    assert manifest_of(exported.path)["labels"]["00.png"] == [["left", "confirmed"]]
