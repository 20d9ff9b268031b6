"""Distillation, with our own trunk as every teacher, so that it needs no download."""

import json

import numpy as np
import pytest
import torch
from safetensors.numpy import load, load_file

from fewshot_gui.backbones import dinov2, load_model
from fewshot_gui.backbones.card import Feature
from fewshot_gui.cli import main
from fewshot_gui.progress import ignore
from fewshot_gui.training import distillation

START = load_model("default").fetch_weights(ignore)


def test_a_student_at_few_tokens_comes_to_see_a_folder_as_its_teacher_does(demo, tmp_path, monkeypatch):
    monkeypatch.setattr(distillation, "TEACHER_SIZE", 56)
    monkeypatch.setattr(distillation, "OWN_TEACHER", "fewshot-small")
    monkeypatch.setattr(distillation, "OTHER_TEACHERS", [("fewshot-small", (Feature("mean", 2),))])
    monkeypatch.setattr(distillation, "_STUDENT_SIZES", [28])
    monkeypatch.setattr(distillation, "ON_CPU", distillation.BatchSize(1, 8, 2))
    monkeypatch.setattr("fewshot_gui.training.loop._save", lambda *_: None)  # 260 MB each
    out = tmp_path / "mine"
    assert main(["train", str(demo[0]), "--distil", "--size", "28", "--steps", "10", "--out", str(out)]) == 0

    teacher = load_model("default").resized(56)
    pixels = distillation._read_set(teacher, demo[0], ignore)
    teachers = distillation.Teachers([teacher], [pixels], distillation.BatchSize(4, 8, 0), "cpu", ignore)

    def loss_on_a_new_lesson(model):
        torch.manual_seed(99)
        return distillation.Student(model, [], ignore).loss(teachers.draw_lesson(), 28)

    assert loss_on_a_new_lesson(load_model(out)) < 0.95 * loss_on_a_new_lesson(load_model("default"))
    assert "--distil" in json.loads((out / "card.json").read_text())["commands"][0]
    positions = "embeddings.position_embeddings"
    np.testing.assert_array_equal(
        load_file(out / "model.safetensors")[positions], load_file(START)[positions]
    )


def test_weights_are_saved_in_the_layout_that_they_were_read_from():
    weights = dinov2.DISTILLED.onnx_weights(START, 28)
    weights["blocks.3.attn.qkv.bias"][384:768] = 1
    saved, start = load(dinov2.dump(weights, START)), load_file(START)
    changed = [name for name in start if not np.array_equal(saved[name], start[name])]
    assert changed == ["encoder.layer.3.attention.attention.key.bias"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--model", "pixels"], "cannot be distilled"),
        (["--method", "maml"], "trains no head"),
        ([], "too few"),
    ],
)
def test_what_cannot_be_distilled_is_refused_before_any_download(tmp_path, capsys, options, cause):
    assert main(["train", str(tmp_path), "--distil", "--out", str(tmp_path / "mine"), *options]) == 1
    assert cause in capsys.readouterr().err
