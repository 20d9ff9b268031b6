"""Exports at group level, with tags, and without private images."""

import base64
import csv
import re
import zipfile

import pytest

from fewshot_gui import FewshotError, Project, export, import_labels
from fewshot_gui.cli import main
from fewshot_gui.exchange import FORMATS
from fewshot_gui.images import THUMBNAIL_SIDE, decode, thumbnail
from tests.project.plain import drawn, start, with_status, write


@pytest.fixture(params=[False, True], ids=["one label", "several"])
def project(request, tmp_path):
    """Even images are of one kind and odd ones of another. The odd kind has two classes."""
    with start(tmp_path, 12, multi_label=request.param) as project:
        project.embed()
        project.label_many({"person": ["0.bmp", "2.bmp"], "fox": "1.bmp", "cub": "3.bmp"})
        if request.param:
            project.reject(["1.bmp", "3.bmp"], "person")
        project.set_unknown_threshold(1 if request.param else 100)
        yield project


def table(project, file, **options):
    export(project, file, overwrite=True, **options)
    with file.open(encoding="utf-8-sig") as lines:
        return {row["path"]: row for row in csv.DictReader(lines)}


def test_a_group_takes_the_place_of_its_classes(project, tmp_path):
    with pytest.raises(FewshotError, match="No class is in a group"):
        export(project, tmp_path / "a.csv", level="group")
    project.group_classes(["fox", "cub"], "foxes")
    project.reject(["5.bmp", "7.bmp"], "fox")
    project.reject("5.bmp", "cub")
    by_class, by_group = (table(project, tmp_path / "a.csv", level=each) for each in ("class", "group"))
    assert [name for name in by_group["0.bmp"] if "distance" in name] == ["distance:person", "distance:foxes"]
    for path, row in by_class.items():
        grouped = by_group[path]
        assert (grouped["label"], grouped["status"]) == (
            project.parents.get(row["label"], row["label"]),
            row["status"],
        )
        assert float(grouped["distance:foxes"]) == min(
            float(row[f"distance:{each}"]) for each in ("fox", "cub")
        )
        assert (grouped["status:foxes"] == "rejected") == (path == "5.bmp")
    if not project.multi_label:
        assert float(by_group["9.bmp"]["confidence"]) > float(by_class["9.bmp"]["confidence"])
        export(project, tmp_path / "folders", "folders", level="group")
        assert sorted(file.name for file in (tmp_path / "folders/foxes").iterdir()) == ["1.bmp", "3.bmp"]


@pytest.mark.parametrize(("format", "name"), [("csv", "a.csv"), ("jsonl", "a.jsonl"), ("huggingface", "hf")])
def test_tags_are_exported_and_come_back_as_tags(project, tmp_path, format, name):
    project.tag(["1.bmp", "2.bmp"], "blurred")
    project.tag("2.bmp", "très sombre")
    export(project, tmp_path / name, format)
    with start(tmp_path / "new", 12, multi_label=project.multi_label) as new:
        import_labels(new, tmp_path / name)
        assert (new.tags, set(new.classes)) == (project.tags, set(project.classes))
        assert with_status(new, "confirmed") == with_status(project, "confirmed")


def test_a_sidecar_gains_and_loses_a_tag(project, tmp_path):
    for edit, expected in ((project.tag, ["fox", "blurred"]), (project.untag, ["fox"])):
        edit("1.bmp", "blurred")
        export(project, tmp_path / "xmp", "xmp")
        keywords = re.findall(r"<rdf:li>(\w+)", (tmp_path / "xmp/1.bmp.xmp").read_text(encoding="utf-8"))
        assert keywords == expected


def contents(path):
    if path.is_dir():
        return [file.read_bytes() for file in path.rglob("*") if file.is_file()]
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return list(map(archive.read, archive.namelist()))
    return [*map(base64.b64decode, re.findall(rb"base64,([^\"]+)", path.read_bytes()))]


def shown(path):
    """The numbers of the images that an export holds as a copy, a conversion or a thumbnail."""
    pictures = [each for each in contents(path) if each.startswith((b"BM", b"\x89PNG", b"\xff\xd8"))]
    pixels = {decode(each).image.tobytes() for each in pictures}
    originals = {number: decode(drawn(number), THUMBNAIL_SIDE).image for number in (*range(12), 100)}
    return {n for n, each in originals.items() if each.tobytes() in pixels or thumbnail(each) in pictures}


@pytest.mark.parametrize("format", ["folders", "huggingface", "fiftyone", "ecotaxa", "html"])
def test_private_images_are_left_out_and_counted(project, tmp_path, format):
    if FORMATS[format].one_label_only and project.multi_label:
        return
    write(outside := tmp_path / "visitor.bmp", drawn(100))
    project.label(outside, "person")
    project.tag("3.bmp", "number plate")
    options = {"format": format, "include": "all", "copy_unchecked": None if format == "html" else True}
    everything = export(project, tmp_path / f"all{FORMATS[format].suffix}", **options)
    assert (everything.private, {0, 1, 3} <= shown(everything.path)) == (0, True)
    for name in ("person", "number plate"):
        project.set_private(name)
    people = {int(each.path[:-4]) for each in project.predictions() if "person" in each.labels}
    assert people > {0, 2}  # some are only predicted
    public = export(project, tmp_path / f"public{FORMATS[format].suffix}", **options)
    assert shown(public.path) == shown(everything.path) - people - {3, 100}
    assert (public.private, public.images) == (len(people | {3}), everything.images - len(people | {3}))


def test_a_borrowed_example_keeps_its_private_tag(project, tmp_path):
    project.tag("3.bmp", "number plate")
    project.set_private("number plate")
    for number in (20, 21):
        write(tmp_path / "later" / f"{number}.bmp", drawn(number))
    with Project.create(tmp_path / "later.fewshot", tmp_path / "later", model="pixels") as later:
        later.add_examples_from(tmp_path / "p.fewshot")
        later.embed()
        assert {1, 3} & shown(export(later, tmp_path / "report.html").path) == {1}


def test_an_unknown_image_that_is_nearest_to_a_private_class_is_left_out(tmp_path):
    with start(tmp_path, 8) as project:
        project.embed()
        project.label_many({"person": "0.bmp", "fox": "1.bmp"})
        project.set_private("person")
        project.set_unknown_threshold(1e-9)
        assert len(with_status(project, "unknown")) == 6
        assert shown(export(project, tmp_path / "out.zip", copy_unchecked=True).path) == {1, 3, 5, 7}


def test_privacy_outlasts_grouping_and_merging_and_tables_keep_every_row(project, tmp_path, capsys):
    project.set_private("person")
    project.add_class("walker")
    project.merge_classes("person", "walker")
    project.reject(["1.bmp", "3.bmp"], "walker")
    project.group_classes(["walker", "fox"], "mammals")
    assert len(table(project, tmp_path / "a.csv")) == 12
    command = f"export {tmp_path}/p.fewshot --format huggingface --level group --out {tmp_path}/hf"
    assert main(command.split()) == 0
    assert "; 2 private images left out." in capsys.readouterr().err
    assert shown(tmp_path / "hf") == {1, 3}
    project.set_private("fox")
    project.set_private("cub")
    with pytest.raises(FewshotError, match="all of the chosen images are private"):
        export(project, tmp_path / "none", "huggingface")
