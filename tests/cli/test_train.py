import json
import shutil
from contextlib import nullcontext

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from fewshot_gui import Project
from fewshot_gui.backbones import load_model
from fewshot_gui.cli import main
from fewshot_gui.methods import METHODS, load_method, method_card
from fewshot_gui.methods.weights import start_of_training
from fewshot_gui.training.datasets import read_dataset
from fewshot_gui.training.episodes import draw_episode
from fewshot_gui.training.meta_training import episode_loss


@pytest.fixture(autouse=True)
def _short_checks(monkeypatch):
    """A training of a few steps would spend most of its time on validating and calibrating."""
    monkeypatch.setattr("fewshot_gui.training.episodic._VALIDATION_EPISODES", 4)
    monkeypatch.setattr("fewshot_gui.training.making._TASKS_PER_EPISODE", 1)


@pytest.fixture
def classes(demo, tmp_path):
    for name, paths in demo[1].items():
        (tmp_path / "sorted" / name).mkdir(parents=True)
        for number, path in enumerate(paths):
            shutil.copy(demo[0] / path, tmp_path / "sorted" / name / f"{number}.jpg")
    return tmp_path / "sorted"


def train(classes, out, *options):
    return main(["train", str(classes), "--out", str(out), *options])


@pytest.mark.parametrize("name", ["prototypical", "matching", "relation"])
def test_training_lowers_the_loss_on_fresh_episodes(classes, tmp_path, name):
    assert train(classes, tmp_path / "mine", "--method", name, "--steps", "12") == 0
    model = load_model(tmp_path / "mine")
    dataset, random = read_dataset(model, classes), np.random.default_rng(99)
    episodes = [draw_episode(dataset.labels.numpy(), random) for _ in range(4)]
    start = method_card(name).build(model.parts) if name == "relation" else start_of_training(model, name)
    with torch.no_grad():
        before, after = (
            sum(episode_loss(method, dataset, each) for each in episodes)
            for method in (start, load_method(model))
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
        (tmp_path / "mine", ["--model", "conv4"], "--overwrite to replace all of it"),
        (tmp_path / "mine", ["--model", "conv4", "--method", "maml", "--overwrite"], "another trunk"),
        (classes, [], "not empty"),
        (tmp_path / "new", ["--end-to-end"], "cannot be trained end to end"),
        (tmp_path / "new", ["--model", "omniglot-proto", "--end-to-end", "--method", "reptile"], "only the"),
        (tmp_path / "new", ["--size", "100"], "multiple of 14"),
        (tmp_path / "new", ["--model", "conv4", "--size", "8"], "from 16 to 128"),
    ]:
        assert train(classes, out, *options) == 1
        assert cause in capsys.readouterr().err
    assert (tmp_path / "mine" / "prototypical.safetensors").read_bytes() == head


@pytest.mark.parametrize(
    "options",
    [
        ["--model", "conv4", "--size", "32"],
        ["--model", "conv4", "--size", "16", "--method", "maml", "--steps", "25"],
        ["--model", "resnet18", "--size", "32", "--end-to-end", "--method", "matching", "--hold-out", "0"],
    ],
    ids=" ".join,
)
def test_a_trunk_trained_end_to_end_makes_a_model_that_a_project_loads(classes, tmp_path, capsys, options):
    assert train(classes, tmp_path / "mine", "--steps", "2", *options) == 0
    assert ("right on held-out classes" in capsys.readouterr().err) == ("--hold-out" not in options)
    with Project.create(tmp_path / "p.fewshot", classes, model=tmp_path / "mine") as project:
        project.embed()
        project.label_many({each.name: [f"{each.name}/0.jpg"] for each in classes.iterdir()})
        right = [each.nearest == each.path.partition("/")[0] for each in project.predictions()]
    assert np.mean(right) > 0.3  # chance is a sixth, and the examples are among them


def test_an_interrupted_training_goes_on_to_the_same_weights(classes, tmp_path, monkeypatch, capsys):
    options = "--model", "conv4", "--size", "16", "--steps", "3", "--method", "leo"
    assert train(classes, tmp_path / "whole", *options) == 0

    def interrupt(progress):
        if (progress.task, progress.done) == ("Training", 1):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("fewshot_gui.cli.train.progress_bars", lambda: nullcontext(interrupt))
        assert train(classes, tmp_path / "elsewhere", *options) != 0
    assert not (tmp_path / "elsewhere").exists()
    assert train(classes, tmp_path / "resumed", *options) == 0
    assert "Resuming after episode 1" in capsys.readouterr().err
    for file in ("model.safetensors", "leo.safetensors"):
        torch.testing.assert_close(*(load_file(tmp_path / each / file) for each in ("whole", "resumed")))


def test_evaluate_prints_a_line_for_each_number_of_examples(classes, capsys):
    assert main(["evaluate", str(classes), "--shots", "1", "3", "--draws", "3"]) == 0
    lines = [line.split() for line in capsys.readouterr().out.splitlines()[1:]]
    assert [line[:2] for line in lines] == [["sorted", "1"], ["sorted", "3"]]
    assert 80 < float(lines[1][2]) <= 100
    assert main(["evaluate", str(classes), "--shots", "50"]) == 1
    assert "leave no image" in capsys.readouterr().err


def test_methods_are_listed_by_name(capsys):
    assert main(["methods"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == list(METHODS)


def test_the_head_for_several_labels_is_trained_and_used(demo, pairs, tmp_path, monkeypatch):
    monkeypatch.setattr("fewshot_gui.training.presence_tasks._LEAST_MOSAICS", 16)
    for name, paths in demo[1].items():
        (tmp_path / "set" / name).mkdir(parents=True)
        for number, path in enumerate(paths[:2]):
            shutil.copy(demo[0] / path, tmp_path / "set" / name / f"{number}.jpg")
    arguments = [tmp_path / "set", "--model", "omniglot-proto", "--method", "presence", "--steps", 4]
    assert main(["train", *map(str, arguments), "--out", str(tmp_path / "model")]) == 0
    with Project.create(
        tmp_path / "p.fewshot", pairs[0], model=tmp_path / "model", multi_label=True
    ) as project:
        project.embed()
        project.label("00.png", "a")
        trained = project.prediction("01.png").confidences["a"]
    (tmp_path / "model" / "presence.safetensors").unlink()
    with Project.open(tmp_path / "p.fewshot") as project:
        project.use(tmp_path / "model")  # its weights have changed
        assert 0 < project.prediction("01.png").confidences["a"] != trained
