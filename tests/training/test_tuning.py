import threading
from dataclasses import replace

import numpy as np
import pytest
import torch

from fewshot_gui.backbones import load_model
from fewshot_gui.backbones.torch_runtime import TorchRuntime
from fewshot_gui.backbones.torch_trunk import build_trunk
from fewshot_gui.progress import ignore
from fewshot_gui.training import adaptation_tuning
from fewshot_gui.training.adaptation_recipe import RECIPE
from fewshot_gui.training.adaptation_tuning import TuningImages, TuningPace
from tests.backbones.stand_in_gpu import GPU, StandInGpu


@pytest.fixture
def model():
    return load_model("default").resized(28)


@pytest.fixture
def images(model, folder, kinds):
    files = [folder / path for paths in list(kinds.values())[:3] for path in paths[:4]]
    pixels = torch.from_numpy(np.stack([model.pixels(model.decode(file).image) for file in files]))
    embeddings = build_trunk(model)(pixels)
    return TuningImages(pixels, embeddings, torch.arange(12) // 4, torch.ones(12, dtype=torch.bool))


def test_tuning_in_bfloat16_moves_the_embeddings_as_float_does(model, images, monkeypatch):
    recipe = replace(RECIPE, steps=4, batch=12)

    def moves(bfloat16):
        monkeypatch.setattr(adaptation_tuning, "find_gpu", lambda: None)
        monkeypatch.setattr(adaptation_tuning, "has_bfloat16", lambda: bfloat16)
        weights = adaptation_tuning.tune(model, images, recipe, ignore)
        return build_trunk(model.adapted(weights))(images.pixels) - images.embeddings

    exact, quick = moves(False), moves(True)
    assert 0 < (quick - exact).norm() < exact.norm() / 2


def test_tuning_on_a_gpu_keeps_its_tensors_there(model, images, monkeypatch):
    monkeypatch.setattr(adaptation_tuning, "run_on", lambda _, work: work())
    with StandInGpu() as gpu:
        adaptation_tuning._tune_on(GPU, model, images, replace(RECIPE, steps=2, batch=4), "Training", ignore)
    assert gpu.operations


def test_tuning_starts_again_on_the_cpu_when_the_gpu_fails(model, images, monkeypatch, caplog):
    """The device "cpu:0" stands in for a GPU. Reading and tuning must reach it from one thread."""
    recipe, threads, tasks = replace(RECIPE, steps=2, batch=12), [], []
    loss = adaptation_tuning.cross_entropy
    monkeypatch.setattr(adaptation_tuning, "find_gpu", lambda: None)
    on_cpu = adaptation_tuning.tune(model, images, recipe, ignore)

    def fail_at_the_second_step(*arguments, **options):
        threads.append(threading.current_thread())
        if len(threads) == 2:
            raise RuntimeError("MPS backend out of memory. Tried to allocate 256 bytes.")
        return loss(*arguments, **options)

    monkeypatch.setattr(adaptation_tuning, "find_gpu", lambda: "cpu:0")
    monkeypatch.setattr(adaptation_tuning, "_is_faster", lambda *_: True)
    monkeypatch.setattr(adaptation_tuning, "cross_entropy", fail_at_the_second_step)
    assert adaptation_tuning.tune(model, images, recipe, lambda each: tasks.append(each.task)) == on_cpu
    assert tasks[-1] == "The GPU failed (MPS backend out of memory), so training on the CPU"
    assert "adapting goes on with the CPU" in caplog.text

    trunk = build_trunk(model)
    trunk.register_forward_pre_hook(lambda *_: threads.append(threading.current_thread()))
    TorchRuntime(trunk, "cpu:0", batch=1)(images.pixels[:1].numpy())
    assert threads[0] is threads[1] is threads[-1] is not threading.current_thread()


@pytest.mark.parametrize(("gpu_seconds", "chosen"), [(0.5, "cpu:0"), (2, "cpu")])
def test_tuning_uses_the_faster_device(model, monkeypatch, gpu_seconds, chosen):
    steps = {"cpu": 1, "cpu:0": gpu_seconds}
    monkeypatch.setattr(adaptation_tuning, "find_gpu", lambda: "cpu:0")
    monkeypatch.setattr(adaptation_tuning, "_pace_on", lambda device, *_: TuningPace(steps[device], 0, 0))
    monkeypatch.setattr(adaptation_tuning, "_tune_on", lambda device, *_: device)
    assert adaptation_tuning.tune(model, None, RECIPE, ignore) == chosen
    assert adaptation_tuning.measure_pace(model, RECIPE, []).step == steps[chosen]
