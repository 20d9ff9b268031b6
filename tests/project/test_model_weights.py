"""A model folder whose weights change is noticed. These tests use public names only."""

import shutil
from pathlib import Path

import pytest
from safetensors.numpy import load_file, save_file

from fewshot_gui import FewshotError, Project
from tests.project.plain import start, with_status


@pytest.fixture
def model(tmp_path):
    return shutil.copytree(Path(__file__).parents[2] / "models" / "omniglot-proto", tmp_path / "mine")


def retrain(file):
    save_file({key: each * 2 if each.ndim else each for key, each in load_file(file).items()}, file)


@pytest.mark.parametrize("reopen", [False, True])
def test_changed_weights_are_used_only_once_they_are_chosen(model, tmp_path, reopen):
    project = start(tmp_path, model=model)
    project.label("0.bmp", "a")
    retrain(model / "model.safetensors")
    if reopen:
        project.close()
        project = Project.open(tmp_path / "p.fewshot")
    with project:
        with pytest.raises(FewshotError, match=r"model\.safetensors has changed"):
            project.embed()
        assert with_status(project, "confirmed") == {"0.bmp": "a"}
        project.use(model)
        project.embed()
        assert not with_status(project, "pending")
    with Project.open(tmp_path / "p.fewshot") as project:
        assert not with_status(project, "pending")


def test_a_new_head_is_no_change_but_a_retrained_one_is(model, tmp_path):
    start(tmp_path, model=model).close()
    head = shutil.copy(model / "model.safetensors", model / "relation.safetensors")
    with Project.open(tmp_path / "p.fewshot") as project:
        project.embed()
        retrain(head)
        with pytest.raises(FewshotError, match=r"relation\.safetensors has changed"):
            project.embed()
