"""Each format, read by the tool that it is for. Those that `dev` does not install are skipped."""

import json
import os
import shutil
import subprocess
import sys
from urllib.parse import parse_qs, urlparse
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import ExifTags, Image
from torchvision.datasets import ImageFolder

from fewshot_gui import Project, export, import_labels
from fewshot_gui.images import decode
from fewshot_gui.items.paths import printable

_QUIET = {"FIFTYONE_DO_NOT_TRACK": "true", "HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}


@pytest.fixture
def read_with(tmp_path):
    """Runs a program that leaves a value in `found`, with the Python that FEWSHOT_READERS names."""

    def read_with(package, program, *arguments):
        python = os.environ.get("FEWSHOT_READERS", sys.executable)
        probe = f"import importlib.util as u; raise SystemExit(not u.find_spec({package!r}))"
        if subprocess.call([python, "-c", probe]):
            pytest.skip(f"needs {package} (set FEWSHOT_READERS to a Python that has it)")
        program = f"import json, sys\n{program}\nprint('\\nfound', json.dumps(found))"
        homes = {name: str(tmp_path / name) for name in ("HF_HOME", "FIFTYONE_DATABASE_DIR")}
        output = subprocess.check_output([python, "-c", program, *arguments], env=os.environ | _QUIET | homes)
        return json.loads(output.rpartition(b"\nfound")[2].splitlines()[0])

    return read_with


@pytest.fixture
def exiftool():
    if not shutil.which("exiftool"):
        pytest.skip("needs exiftool")
    return lambda *arguments: subprocess.check_output(["exiftool", "-q", *arguments], encoding="utf-8")


@pytest.mark.parametrize("links", [False, True])
def test_torchvision_finds_every_class_and_image(links, awkward, awkward_labels, tmp_path, request):
    if links:
        request.getfixturevalue("symbolic_links")
    out = export(awkward, tmp_path / "out", "folders", links=links).path
    dataset = ImageFolder(out)
    names = json.loads((out / "fewshot-export.json").read_text())["classes"]
    found = {names[dataset.classes[index]]: image.tobytes() for image, index in dataset}
    assert found == {
        name: decode(awkward.folder / path).image.tobytes() for path, name in awkward_labels.items()
    }
    assert len({folder.casefold() for folder in dataset.classes}) == len(awkward_labels)
    assert {"crack_scratch", "unnamed", "CON_", "Cat", "cat_2", "001"} <= set(dataset.classes)
    assert (out / "CON_" / "a.jpg").is_symlink() == links


def test_torchvision_sees_rotated_deep_and_transparent_images_as_the_window_does(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    ramp = Image.linear_gradient("L").resize((60, 20))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    ramp.save(folder / "rotated.jpg", exif=exif)
    Image.fromarray(np.asarray(ramp).astype(np.uint16) * 16).save(folder / "deep.png")
    Image.merge("LA", [Image.new("L", ramp.size), ramp]).save(folder / "transparent.png")
    ramp.save(folder / "unlisted.avif")
    files = sorted(folder.iterdir())
    with Project.create(tmp_path / "photos.fewshot", folder) as project:
        project.label(files, "ramp")
        dataset = ImageFolder(export(project, tmp_path / "out", "folders", links=True).path)
    for (image, _), file in zip(dataset, files, strict=True):
        assert np.abs(np.asarray(image, int) - np.asarray(decode(file).image)).max() <= 3


def test_datasets_loads_the_imagefolder(read_with, awkward, awkward_labels, tmp_path):
    program = (
        "import datasets\n"
        "splits = datasets.load_dataset('imagefolder', data_dir=sys.argv[1])\n"
        "found = {k: sorted([r['label'], r['image'].width] for r in rows) for k, rows in splits.items()}"
    )
    found = read_with("datasets", program, export(awkward, tmp_path / "out", "huggingface").path)
    assert found == {"train": sorted([name, 24] for name in awkward_labels.values())}


def test_datasets_finds_both_splits(read_with, labelled, tmp_path):
    exported = export(labelled, tmp_path / "out", "huggingface", include="predicted", val_fraction=0.25)
    found = read_with(
        "datasets", "import datasets\nfound = datasets.load_dataset(sys.argv[1]).num_rows", exported.path
    )
    assert (list(found), sum(found.values())) == (["train", "validation"], exported.images)


def test_fiftyone_reads_labels_and_predictions_and_we_read_what_it_writes(
    read_with, labelled, labels_of, tmp_path
):
    program = (
        "import fiftyone as fo\n"
        "kind = fo.types.FiftyOneImageClassificationDataset\n"
        "dataset = fo.Dataset.from_dir(sys.argv[1], kind)\n"
        "found = dataset.values('ground_truth.label')\n"
        "dataset.export(sys.argv[2], kind, include_attributes=True)"
    )
    out, before = export(labelled, tmp_path / "out", "fiftyone", include="all").path, labels_of(labelled)
    assert read_with("fiftyone", program, out, tmp_path / "back") == [p.label for p in labelled.predictions()]
    labelled.undo()
    import_labels(labelled, tmp_path / "back")
    assert labels_of(labelled) == before


def test_label_studio_accepts_every_task(read_with, labelled, tmp_path):
    program = (
        "from pathlib import Path\n"
        "from label_studio_sdk.label_interface import LabelInterface\n"
        "interface = LabelInterface(Path(sys.argv[1], 'config.xml').read_text())\n"
        "interface.validate()\n"
        "tasks = json.loads(Path(sys.argv[1], 'tasks.json').read_text())\n"
        "answers = [a for task in tasks for a in task.get('annotations', []) + task.get('predictions', [])]\n"
        # The SDK's `validate_task` fails by itself on any task that has annotations.
        "checks = [interface.validate_task({'data': task['data']}) for task in tasks]\n"
        "checks += map(interface.validate_annotation, answers)\n"
        "checks += [interface.validate_prediction({'task': 1, **a}) for a in answers if 'score' in a]\n"
        "found = [interface.get_control('label').labels, len(answers), all(checks)]"
    )
    labelled.rename_class(labelled.classes[0], "<b>Löwe</b> & 猫")
    found = read_with("label_studio_sdk", program, export(labelled, tmp_path / "out", "label-studio").path)
    assert found == [labelled.classes, sum(p.label is not None for p in labelled.predictions()), True]


def test_label_studio_addresses_lead_to_the_images(awkward, tmp_path):
    out = export(awkward, tmp_path / "out", "label-studio").path
    assert [
        each.get("value") for each in ElementTree.parse(out / "config.xml").iter("Choice")
    ] == awkward.classes
    for task in json.loads((out / "tasks.json").read_text()):
        (path,) = parse_qs(urlparse(task["data"]["image"]).query, errors="surrogateescape")["d"]
        assert (awkward.folder.parent / path).is_file()


def test_camera_traps_ids_are_text_and_category_0_is_empty(awkward, awkward_labels, tmp_path):
    awkward.label("spare.jpg", "Empty")
    dataset = json.loads(export(awkward, tmp_path / "out.json", "coco-camera-traps").path.read_text())
    names = {each["id"]: each["name"] for each in dataset["categories"]}
    files = {each["id"]: each["file_name"] for each in dataset["images"]}
    found = {files[each["image_id"]]: names[each["category_id"]] for each in dataset["annotations"]}
    assert found == {printable(path): name for path, name in awkward_labels.items()} | {"spare.jpg": "empty"}
    assert names[0] == "empty"
    assert all(isinstance(each["id"], str) for each in dataset["images"] + dataset["annotations"])
    assert {(each["width"], each["height"]) for each in dataset["images"]} == {(24, 16)}


def test_pycocotools_indexes_camera_traps(read_with, labelled, labels_of, tmp_path):
    program = (
        "from pycocotools.coco import COCO\n"
        "coco = COCO(sys.argv[1])\n"
        "found = {coco.imgs[i]['file_name']: coco.cats[a['category_id']]['name']"
        " for i, (a,) in coco.imgToAnns.items()}"
    )
    out = export(labelled, tmp_path / "out.json", "coco-camera-traps").path
    assert read_with("pycocotools", program, out) == labels_of(labelled)


def test_exiftool_reads_each_class_as_a_keyword(exiftool, awkward, awkward_labels, tmp_path):
    out = export(awkward, tmp_path / "out", "xmp").path
    sidecars = [out / f"{path}.xmp" for path in awkward_labels]
    assert exiftool("-s3", "-XMP-dc:Subject", *sidecars).splitlines() == list(awkward_labels.values())


def test_a_sidecar_keeps_what_others_wrote_and_follows_a_new_label(exiftool, awkward):
    sidecar, damaged = awkward.folder / "a.jpg.xmp", awkward.folder / "a.png.xmp"
    exiftool("-Subject=holiday", "-Subject=NA", "-Rating=4", sidecar)
    damaged.write_text("<not xmp")

    def exported_as(name):
        awkward.label("a.jpg", name)
        assert [each.path for each in export(awkward, awkward.folder, "xmp").left_out] == ["a.png"]
        exiftool("-overwrite_original", "-Title=rewritten by another program", sidecar)
        return exiftool("-s3", "-Subject", "-Rating", sidecar).splitlines()

    assert exported_as("wren") == ["holiday, NA, wren", "4"]
    assert exported_as("NA") == ["holiday, NA", "4"]
    assert exported_as("tit") == ["holiday, NA, tit", "4"]
    assert damaged.read_text() == "<not xmp"


def test_datasets_and_fiftyone_read_several_labels(read_with, several, tmp_path):
    expected = sorted(sorted(each.labels) for each in several.predictions()[:12])
    program = "import datasets\nfound = list(datasets.load_dataset(sys.argv[1])['train']['labels'])"
    found = read_with("datasets", program, export(several, tmp_path / "hf", "huggingface").path)
    assert sorted(map(sorted, found)) == expected
    program = (
        "from fiftyone.utils.data import FiftyOneImageClassificationDatasetImporter as Importer\n"
        "with Importer(sys.argv[1]) as samples:\n"
        "    found = [[each.label for each in labels.classifications] for *_, labels in samples]"
    )
    found = read_with("fiftyone", program, export(several, tmp_path / "fo", "fiftyone").path)
    assert sorted(map(sorted, found)) == expected
