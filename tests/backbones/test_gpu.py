"""Each network that can run on a GPU keeps its tensors there."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from fewshot_gui.backbones import torch_runtime
from fewshot_gui.backbones.download import fetch
from fewshot_gui.backbones.onnx_graph import write_patch_graph
from fewshot_gui.backbones.onnx_runtime import OnnxRuntime
from fewshot_gui.backbones.torch_graph import TorchGraph
from fewshot_gui.backbones.torch_runtime import TorchRuntime
from fewshot_gui.backbones.torch_trunk import build_trunk
from fewshot_gui.methods import method_card
from fewshot_gui.methods.table import METHODS
from fewshot_gui.outlines.sam_graphs import write_encoder
from fewshot_gui.outlines.weights import RELEASE
from fewshot_gui.progress import ignore
from fewshot_gui.training import episodic, making
from fewshot_gui.training.loop import Run
from tests.backbones.stand_in_gpu import GPU, StandInGpu, is_on_gpu
from tests.backbones.test_runtimes import by_torch, error, pixels

RECIPE = episodic.EpisodeRecipe(ways=2, shots=(2,), queries=1)


@pytest.fixture(scope="module")
def patch_graph(model):
    weights = model.trunk.onnx_weights(model.fetch_weights(ignore), 56)
    return write_patch_graph(model.trunk, weights, (1, 2), quantised=False, final_norm=True)


@pytest.fixture
def pools():
    return [episodic.Pool.of(torch.randint(256, (6, 16, 16, 3), dtype=torch.uint8), torch.arange(6) // 3)]


def test_the_stand_in_refuses_what_a_gpu_would():
    with StandInGpu():
        there = torch.ones(2).to(GPU)
        assert (there + there.new_ones(2) + torch.ones(2, device=there.device)).cpu().numpy().sum() == 6
        with pytest.raises(AssertionError, match="mixes devices"):
            there * 2 + torch.ones(2)
        with pytest.raises(AssertionError, match="NumPy"):
            there.numpy()


def test_a_trunk(model, files, monkeypatch):
    monkeypatch.setattr(torch_runtime, "run_on", lambda _, work: work())
    trunk = build_trunk(model)
    with StandInGpu() as gpu:
        embeddings = TorchRuntime(trunk, GPU, batch=4)(pixels(model, files[:3]))
    assert gpu.operations
    assert error(embeddings, by_torch(model, files[:3])) < 1e-4


def test_the_graphs_of_patches_and_outlines(patch_graph):
    for graph, side in (patch_graph, 42), (write_encoder(load_file(fetch(RELEASE, ignore)), 224, False), 224):
        with StandInGpu():
            network = TorchGraph(graph).to(GPU)
            assert is_on_gpu(network(torch.zeros(1, side, side, 3, dtype=torch.uint8, device=GPU)))


@pytest.mark.parametrize(("half", "tolerance"), [(False, 1e-4), (True, 0.01)])
def test_windows_of_several_shapes_are_batched_by_shape(patch_graph, half, tolerance):
    random = np.random.default_rng(0)
    windows = [random.integers(256, size=(2, 28, 14 * width, 3), dtype=np.uint8) for width in (2, 3) * 3]
    with ThreadPoolExecutor(6) as threads:
        outputs = threads.map(TorchRuntime(TorchGraph(patch_graph), "cpu", batch=4, half=half), windows)
    for output, expected in zip(outputs, map(OnnxRuntime(patch_graph).run_batch, windows), strict=True):
        assert error(output, expected) < tolerance


@pytest.mark.parametrize("name", [name for name in METHODS if method_card(name).whole] + ["matching-fce"])
def test_training_on_pixels(name, pools, monkeypatch):
    monkeypatch.setattr(making, "find_gpu", lambda: GPU)
    monkeypatch.setattr(episodic, "_VALIDATION_EPISODES", 1)
    told = []
    with StandInGpu() as gpu:
        head, _ = making.train_together(
            making.conv4_for(name, 16), name, pools, pools, RECIPE, Run(1, tell=told.append)
        )
    assert gpu.operations
    assert not any("GPU" in line for line in told)
    assert not any(map(is_on_gpu, head.parameters()))


def test_training_goes_on_with_the_cpu_if_the_gpu_fails(pools, monkeypatch):
    monkeypatch.setattr(making, "find_gpu", lambda: "cuda:99")
    monkeypatch.setattr(torch.cuda, "_lazy_init", lambda: torch.empty(-1))  # a RuntimeError on any build
    told = []
    run = Run(1, tell=told.append)
    making.train_together(making.conv4_for("matching", 16), "matching", pools, [], RECIPE, run)
    assert told[0].startswith("The GPU failed")
