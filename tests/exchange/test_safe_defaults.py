"""Under the defaults, an export trains no detector on missed objects, and copies no missed person."""

import json

import pytest

from fewshot_gui import FewshotError, export, import_labels
from fewshot_gui.cli import main
from fewshot_gui.exchange import FORMATS
from tests.exchange.test_groups_tags_and_privacy import shown
from tests.project.plain import drawn, start, write

BOX = (0.25, 0.25, 0.75, 0.75)


@pytest.fixture
def boxed(photos, project_on):
    """Two images with a box each. Neither is done."""
    project = project_on(photos(["a.png", "b.png"]), objects=True)
    for path in ("a.png", "b.png"):
        project.label(path, "cell", box=BOX)
    return project


def trained_on(project, format, target):
    """The names of the images that a loader of the export takes."""
    export(project, target, format, overwrite=True)
    if format == "coco":
        return [image["file_name"][0] for image in json.loads(target.read_text())["images"]]
    if format == "voc":
        return (target / "ImageSets/Main/trainval.txt").read_text().split()
    return [file.stem for split in ("train", "val") for file in target.glob(f"images/{split}/*")]


@pytest.mark.parametrize("format", ["coco", "yolo", "voc"])
def test_a_detector_trains_only_on_images_that_are_done(boxed, tmp_path, format):
    target = tmp_path / f"out{FORMATS[format].suffix}"
    if format == "coco":
        with pytest.raises(FewshotError, match="No image is marked as done"):
            trained_on(boxed, format, target)
    else:
        assert trained_on(boxed, format, target) == []
    boxed.mark_done("b.png")
    assert trained_on(boxed, format, target) == ["b"]


def test_a_coco_draft_keeps_the_unfinished_images(boxed, tmp_path):
    boxed.mark_done("b.png")
    export(boxed, tmp_path / "draft.json", "coco-draft")
    images = json.loads((tmp_path / "draft.json").read_text())["images"]
    assert {image["file_name"]: image["done"] for image in images} == {"a.png": False, "b.png": True}


@pytest.fixture
def with_people(tmp_path):
    """The model takes odd images for foxes. Only 1.bmp is known to be one, so 3.bmp may be a person."""
    with start(tmp_path, 4) as project:
        project.embed()
        project.label_many({"person": "0.bmp", "fox": "1.bmp"})
        project.set_unknown_threshold(100)
        project.set_private("person")
        yield project


@pytest.mark.parametrize("format", ["sorted", "ecotaxa", "folders", "huggingface", "fiftyone"])
def test_with_a_private_class_only_checked_images_are_copied(with_people, tmp_path, format):
    target = tmp_path / f"out{FORMATS[format].suffix}"
    options = {"include": "all", "overwrite": True}
    exported = export(with_people, target, format, **options)
    assert (shown(target), exported.private) == ({1}, 3)
    assert "1 count as private until you check them" in exported.note
    assert shown(export(with_people, target, format, copy_unchecked=True, **options).path) == {1, 3}
    with_people.reject("3.bmp", "person")
    assert shown(export(with_people, target, format, **options).path) == {1, 3}


def test_a_checked_file_that_was_replaced_is_not_sorted(with_people, tmp_path):
    with_people.confirm("3.bmp")
    write(with_people.folder / "3.bmp", drawn(11))
    assert shown(export(with_people, tmp_path / "out", "sorted").path) == {1}


def test_without_a_private_class_every_file_is_sorted(with_people, tmp_path):
    with_people.set_private("person", False)
    assert shown(export(with_people, tmp_path / "out", "sorted").path) == {0, 1, 2, 3}


def test_an_unfinished_image_may_hold_a_private_object(boxed, tmp_path):
    boxed.add_class("face")
    boxed.set_private("face")
    boxed.mark_done("b.png")
    export(boxed, tmp_path / "out", "yolo")
    assert [file.name for file in (tmp_path / "out").rglob("*.png")] == ["b.png"]


def test_an_unattended_sort_must_be_told_to_copy_unchecked_images(with_people, tmp_path, capsys):
    command = (
        f"classify {with_people.folder} --support {tmp_path}/p.fewshot --sort-into {tmp_path}/out".split()
    )
    assert main(command) == 1
    assert "'person' is private" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
    assert main([*command, "--copy-unchecked"]) == 0
    assert shown(tmp_path / "out") == {1, 3}


@pytest.mark.parametrize(("name", "encoding"), [("лиса", "cp1251"), ("jeřáb", "cp1250"), ("狐", "shift_jis")])
def test_an_older_encoding_is_named_and_never_garbled(photos, project_on, tmp_path, name, encoding):
    project = project_on(photos(["a.png"]))
    (tmp_path / "t.csv").write_text(f"path,label\na.png,{name}\n", encoding)
    with pytest.raises(FewshotError, match="line 2: the text's encoding is not UTF-8"):
        import_labels(project, tmp_path / "t.csv")
    tags = f'<annotations><image name="a.png"><tag label="{name}"/></image></annotations>'
    (tmp_path / "t.xml").write_text(f'<?xml version="1.0" encoding="{encoding}"?>{tags}', encoding)
    import_labels(project, tmp_path / "t.xml")
    assert project.classes == [name]
