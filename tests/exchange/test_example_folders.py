"""Folders of examples as people keep them, for an import and for `classify`."""

import csv
import itertools

import pytest

from fewshot_gui import FewshotError, export, import_labels
from fewshot_gui.cli import main


def tree(*levels):
    return ["/".join(folders) + "/1.png" for folders in itertools.product(*map(str.split, levels))]


TREES = {  # the paths, and the level from 0 that has the classes
    "splits": (tree("train val test", "fox hare"), 1),
    "other split names": (tree("Training_Set seg_test valid2", "fox hare"), 1),
    "one split": (tree("train", "fox hare"), 1),
    "a flat test folder": ([*tree("train", "fox hare"), "test/1.png"], 1),
    "unlabelled beside a split": ([*tree("train", "fox hare"), "unlabelled/1.png"], 1),
    "splits in a wrapper": (tree("dataset", "train test", "0 1"), 2),
    "splits within classes": (tree("fox hare", "train test"), 0),
    "images within classes": (tree("train", "n01 n02", "images"), 1),
    "numbered stations": (tree("site1 Site_02 CAM03", "fox hare"), 1),
    "dates": (tree("2024-05 2024-06", "fox hare"), 1),
    "visits within classes": (tree("fox hare", "may1 june2"), 0),
    "a subfolder in a class": (["fox/1.png", "fox/young/1.png", "hare/1.png", "hare/young/1.png"], 0),
    "only a subfolder in each class": (tree("fox hare", "young"), 0),
    "trains among vehicles": (tree("bus car train"), 0),
}


def classes_at(level, paths):
    return {path: path.split("/")[level] for path in paths if path.count("/") > level}


@pytest.fixture
def classify(photos, tmp_path):
    def classify(support, *words):
        new, out = photos(["1.png"], "new"), tmp_path / "out.csv"
        out.unlink(missing_ok=True)
        if main(
            ["classify", str(new), "--support", str(support), "--out", str(out), "--model", "pixels", *words]
        ):
            return None
        header = next(csv.reader(out.read_text().splitlines()))
        return {name.removeprefix("distance:") for name in header if name.startswith("distance:")}

    return classify


@pytest.mark.parametrize(("paths", "level"), TREES.values(), ids=TREES)
def test_the_level_of_the_classes_is_found(paths, level, photos, project_on, labels_of, classify):
    project = project_on(folder := photos(paths))
    import_labels(project, folder)
    assert labels_of(project) == classes_at(level, paths)
    assert classify(folder) == set(project.classes)


@pytest.mark.parametrize(
    "paths", [tree("ridge creek", "fox hare"), tree("ridge", "fox hare") + tree("creek", "boar")]
)
def test_station_then_species_is_asked_about(paths, photos, project_on, labels_of, classify, capsys):
    project = project_on(folder := photos(paths))
    with pytest.raises(FewshotError, match=r"level 1 \('creek', 'ridge'\) or level 2"):
        import_labels(project, folder)
    assert classify(folder) == {"ridge", "creek"}  # `--support` is meant to hold a subfolder for each class
    assumed = "Assumed: the classes are the folders at level 1 ('creek', 'ridge'). --class-level"
    assert assumed in capsys.readouterr().err

    import_labels(project, folder, class_level=2)
    assert labels_of(project) == classes_at(1, paths)
    assert classify(folder, "--class-level", "2") == set(project.classes)
    assert import_labels(project, folder).replaced == 0  # the project's classes now settle it


def test_splits_alone_are_never_classes(photos, project_on, labels_of, classify):
    project = project_on(folder := photos(["train/1.png", "train/2.png", "valid/1.png"]))
    with pytest.raises(FewshotError, match="are splits"):
        import_labels(project, folder)
    (folder / "train/_classes.csv").write_text("filename, green, ripe\n1.png, 0, 1\n2.png, 1, 0\n")
    (folder / "valid/_classes.csv").write_text("filename, green, ripe\n1.png, 1, 0\n")
    import_labels(project, folder / "valid/_classes.csv")
    assert labels_of(project) == {"valid/1.png": "green"}
    import_labels(project, folder)
    assert labels_of(project) == {"train/1.png": "ripe", "train/2.png": "green", "valid/1.png": "green"}
    assert classify(folder) == {"green", "ripe"}


@pytest.mark.parametrize(
    ("format", "fraction"), [("folders", 0), ("folders", 0.25), ("huggingface", 0.25), ("fiftyone", 0)]
)
def test_an_export_serves_as_examples(format, fraction, photos, project_on, classify, tmp_path):
    paths = [f"{number}.png" for number in range(12)]
    project = project_on(photos(paths))
    project.label_many({"train": paths[:4], "test": paths[4:8], "a/b": paths[8:]})
    assert classify(export(project, tmp_path / "set", format, val_fraction=fraction).path) == {
        "train",
        "test",
        "a/b",
    }


def test_captions_beside_class_folders_are_not_classes(photos, project_on):
    project = project_on(folder := photos(tree("fox hare")))
    (folder / "metadata.csv").write_text("file_name,text\nfox/1.png,at dusk\nhare/1.png,running\n")
    import_labels(project, folder)
    assert project.classes == ["fox", "hare"]
