import json
import shutil

import numpy as np
import pytest
import torch

from fewshot_gui.backbones import load_model
from fewshot_gui.cli import main
from fewshot_gui.methods import METHODS, load_method, method_card
from fewshot_gui.training.datasets import read_dataset
from fewshot_gui.training.episodes import draw_episode
from fewshot_gui.training.meta_training import episode_loss


@pytest.fixture
def classes(demo, tmp_path):
    for name, paths in demo[1].items():
        (tmp_path / "sorted" / name).mkdir(parents=True)
        for number, path in enumerate(paths):
            shutil.copy(demo[0] / path, tmp_path / "sorted" / name / f"{number}.jpg")
    return tmp_path / "sorted"


def train(classes, out, *options):
    return main(["train", str(classes), "--out", str(out), *options])


@pytest.mark.parametrize("name", METHODS)
def test_training_lowers_the_loss_on_fresh_episodes(classes, tmp_path, name):
    assert train(classes, tmp_path / "mine", "--method", name, "--steps", "12") == 0
    model = load_model(tmp_path / "mine")
    dataset, random = read_dataset(model, classes), np.random.default_rng(99)
    episodes = [draw_episode(dataset.labels.numpy(), random) for _ in range(4)]
    with torch.no_grad():
        before, after = (
            sum(episode_loss(method, dataset, each) for each in episodes)
            for method in (method_card(name).build(model.parts), load_method(model))
        )
    assert after < before
    assert model.default_method == name
    assert str(tmp_path) not in json.dumps(model.card.commands)


def test_training_costs_no_file_that_is_there(classes, tmp_path, capsys):
    assert train(classes, tmp_path / "mine", "--steps", "1") == 0
    head = (tmp_path / "mine" / "prototypical.safetensors").read_bytes()
    for out, options, cause in [
        (tmp_path / "mine", [], "add --overwrite"),
        (tmp_path / "mine", ["--model", "fast", "--overwrite"], "another trunk"),
        (classes, [], "not empty"),
    ]:
        assert train(classes, out, *options) == 1
        assert cause in capsys.readouterr().err
    assert (tmp_path / "mine" / "prototypical.safetensors").read_bytes() == head


def test_evaluate_prints_a_line_for_each_number_of_examples(classes, capsys):
    assert main(["evaluate", str(classes), "--shots", "1", "3", "--draws", "3"]) == 0
    lines = [line.split() for line in capsys.readouterr().out.splitlines()[1:]]
    assert [line[:2] for line in lines] == [["sorted", "1"], ["sorted", "3"]]
    assert 80 < float(lines[1][2]) <= 100
    assert main(["evaluate", str(classes), "--shots", "50"]) == 1
    assert "leave no image" in capsys.readouterr().err


def test_methods_are_listed_by_name(capsys):
    assert main(["methods"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["prototypical", "matching"]
