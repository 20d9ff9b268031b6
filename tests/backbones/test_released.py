"""What version 0.1 made on the published DINOv2-S scores as it did then. See `released/make.py`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import constants

from fewshot_gui import Project
from fewshot_gui.backbones import load_model
from fewshot_gui.progress import ignore
from tests.storage.released.photos import image_bytes

RELEASED = Path(__file__).with_name("released")
USERS_MODEL = Path(__file__).parents[1] / "methods" / "released" / "model"
DISTANCES = json.loads((RELEASED / "distances.json").read_text())


@pytest.fixture
def open_released(tmp_path, monkeypatch):
    monkeypatch.setenv("FEWSHOT_PRECISION", "float")
    (tmp_path / "photos").mkdir()
    for number in range(18):
        (tmp_path / "photos" / f"{number}.pgm").write_bytes(image_bytes(number))
    return lambda name: Project.open(shutil.copy(RELEASED / f"{name}.fewshot", tmp_path))


def distances(project):
    project.embed()
    return np.array([list(prediction.distances.values()) for prediction in project.predictions()])


@pytest.mark.parametrize("name", ["default", "fast"])
def test_an_adapted_project_keeps_its_trunk_until_the_adaptation_is_removed(open_released, name):
    with open_released(name) as project:
        np.testing.assert_allclose(distances(project), DISTANCES[name], atol=2e-3)
        project.remove_adaptation()
        assert project.pipeline.model.card == load_model(name).card
        project.undo()
        np.testing.assert_allclose(distances(project), DISTANCES[name], atol=2e-3)


def test_a_users_model_folder_scores_as_before_with_its_own_heads_and_borrowed_ones(open_released):
    with open_released("fast") as project:
        for method in ("prototypical", "maml"):
            project.use(USERS_MODEL, method)
            np.testing.assert_allclose(distances(project), DISTANCES[method], atol=2e-3)


@pytest.mark.parametrize("name", ["default", "fast"])
def test_the_shipped_trunk_needs_no_download(name, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    model = load_model(name)
    assert model.fetch_weights(ignore).is_relative_to(model.folder.parent)
    assert model.lender.trunk is model.trunk  # which finds objects and compares frames
