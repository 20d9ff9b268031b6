"""Numeric columns as evidence beside the embedding."""

import io
import json
from zipfile import ZipFile

import numpy as np
import pytest
import torch
from PIL import Image

from fewshot_gui import FewshotError, Project, export, import_metadata
from fewshot_gui.exchange.unattended import UnattendedSort
from fewshot_gui.methods.features import FeatureScores, fit_evidence
from tests.cards import rows
from tests.exchange.test_onnx_model import session_of

RANDOM = np.random.default_rng(0)
LABELS = np.arange(600) % 6
POINTS = RANDOM.normal(size=(600, 20)) / 4
TELLING = np.exp(LABELS + RANDOM.normal(size=600) / 4)


def used(*columns):
    scores = FeatureScores.of(np.column_stack(columns), POINTS.__getitem__)
    return [each.column for each in fit_evidence(scores.at(np.arange(90)), LABELS[:90], 6)]


def test_only_a_column_that_tells_something_new_is_used():
    useless = [RANDOM.normal(size=600), np.ones(600), np.full(600, np.nan), POINTS @ RANDOM.normal(size=20)]
    assert used(*useless) == []
    assert used(*useless, TELLING, 3 * TELLING) == [4]


def logits_of(evidence, images):
    return evidence(torch.tensor(images.scores), torch.tensor(images.expected)).numpy()


def test_a_missing_value_is_no_evidence():
    values = np.where(np.arange(600) % 5, TELLING, np.nan)
    scores = FeatureScores.of(values[:, None], POINTS.__getitem__)
    (evidence,) = fit_evidence(scores.at(np.arange(90)), LABELS[:90], 7)  # the last class has no values
    logits, known = logits_of(evidence, scores), np.isfinite(values)
    assert not logits[~known].any()
    assert not logits_of(evidence, scores.at(np.array([-1]))).any()
    assert (logits[known, :6].argmax(1) == LABELS[known]).mean() > 0.9


@pytest.fixture
def eggs(tmp_path):
    """Two kinds that differ only in size: the model sees 32 px of noise either way."""
    (folder := tmp_path / "eggs").mkdir()
    random = np.random.default_rng(1)
    for number in range(80):
        side = 64 * (1 + 3 * (number % 2)) + number // 2
        colours = random.integers(0, 255, (4, 4, 3), np.uint8)
        Image.fromarray(colours).resize((side, side), Image.Resampling.BICUBIC).save(
            folder / f"{number:02}.png"
        )
    with Project.create(tmp_path / "eggs.fewshot", folder, model="pixels") as project:
        project.embed()
        for start, name in enumerate(["small", "large"]):
            project.label([f"{number:02}.png" for number in range(start, 30, 2)], name)
        yield project


def accuracy(project):
    found = project.predictions()[30:]
    return np.mean([each.nearest == ["small", "large"][int(each.path[:2]) % 2] for each in found])


def test_true_size_separates_what_resizing_hides(eggs, tmp_path):
    before = accuracy(eggs)
    Image.new("RGB", (20, 20), "red").save(tmp_path / "outside.png")
    eggs.use_features("image size")
    assert accuracy(eggs) > max(0.85, before + 0.2)
    assert all(each.nearest == min(each.distances, key=each.distances.get) for each in eggs.predictions())
    with Project.open(tmp_path / "eggs.fewshot") as again:
        assert (again.features, accuracy(again)) == (["image size"], accuracy(eggs))
    eggs.undo()
    assert (eggs.features, accuracy(eggs)) == ([], before)
    eggs.redo()
    eggs.label(tmp_path / "outside.png", "red")
    assert accuracy(eggs) > 0.85


def test_a_sort_uses_the_features_of_new_files(eggs, tmp_path):
    eggs.use_features("image size")
    expected = {row.path: row.nearest for row in eggs.predictions()[60:]}
    (tmp_path / "new").mkdir()
    for path in expected:
        (eggs.folder / path).rename(tmp_path / "new" / path)
    UnattendedSort(eggs.pipeline, tmp_path / "new", tmp_path / "sorted").run(watch=False)
    found = {row["path"]: row["nearest"] for row in rows(tmp_path / "sorted/sorted.csv")}
    assert sum(found[path] == nearest for path, nearest in expected.items()) >= 19


def test_an_onnx_export_takes_the_features_and_agrees_with_the_project(eggs, tmp_path):
    eggs.use_features("image size")
    model = session_of(export(eggs, tmp_path / "eggs.onnx", batches=True).path)
    assert json.loads(model.get_modelmeta().custom_metadata_map["features"]) == ["image size"]
    for row in eggs.predictions()[60:]:
        image = np.asarray(Image.open(eggs.folder / row.path))
        sizes = np.array([[len(image)], [np.nan]], np.float32)
        probabilities, distances, *_ = model.run(None, {"image": np.stack([image, image]), "features": sizes})
        assert eggs.classes[probabilities[0].argmax()] == eggs.classes[distances[0].argmin()] == row.nearest
        assert probabilities[0].max() == pytest.approx(row.confidence, abs=0.03)
        assert probabilities[1].sum() == pytest.approx(1)


def test_columns_that_cannot_help_change_nothing(eggs, tmp_path):
    rows = "".join(f"{number:02}.png,5,{number * 7 // 2 % 11},A\n" for number in range(70))
    (tmp_path / "t.csv").write_text(f"file,same,noise,net\n{rows}")
    import_metadata(eggs, tmp_path / "t.csv")
    before = list(eggs.predictions())
    eggs.use_features(["same", "noise"])
    assert list(eggs.predictions()) == before
    for name, cause in [("net", "holds text, such as 'A'"), ("depth", "no metadata column 'depth'")]:
        with pytest.raises(FewshotError, match=cause):
            eggs.use_features(name)
    eggs.remove_metadata("noise")
    assert eggs.features == ["same"]
    eggs.allow_several_labels()
    assert eggs.features == []
    with pytest.raises(FewshotError, match="several labels an image"):
        eggs.use_features("same")


def test_an_object_has_its_images_values_and_its_own_size(eggs, tmp_path):
    with Project.create(tmp_path / "o.fewshot", eggs.folder, model="pixels", objects=True) as project:
        project.label("00.png", "yolk", box=(0, 0, 0.5, 0.125))
        (tmp_path / "t.csv").write_text("file,net\n00.png,A\n02.png,B\n")
        import_metadata(project, tmp_path / "t.csv")
        project.label("00.png", "yolk", box=(0.5, 0.5, 1, 1))
        project.label("02.png", "yolk", box=(0, 0, 1, 1))
        assert [project.metadata(each.path)["net"] for each in project.predictions()] == ["A", "A", "B"]
        assert project.pipeline.metadata.column("object size").numbers.tolist() == [16, 32, 65]
        with ZipFile(export(project, tmp_path / "out.zip").path) as archive:
            assert Image.open(io.BytesIO(archive.read("00.png#xywh=0,0,32,8.png"))).width in range(
                32, 40
            )  # with a margin
