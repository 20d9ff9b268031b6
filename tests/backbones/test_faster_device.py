"""The choice between the CPU and a GPU. Functions on a clock of the test's, or torch's CPU, stand in."""

import threading
from types import SimpleNamespace

import numpy as np
import pytest
from safetensors.numpy import load_file

from fewshot_gui.backbones import Cache, Embedder, faster_device
from fewshot_gui.backbones.download import fetch
from fewshot_gui.backbones.faster_device import FasterDevice
from fewshot_gui.backbones.onnx_runtime import OnnxRuntime
from fewshot_gui.backbones.patches import PatchTrunk
from fewshot_gui.backbones.torch_graph import TorchGraph
from fewshot_gui.backbones.torch_runtime import TorchRuntime
from fewshot_gui.outlines.sam_graphs import write_encoder
from fewshot_gui.outlines.weights import RELEASE
from fewshot_gui.progress import ignore
from tests.backbones.test_runtimes import by_torch, error

PIXELS = np.ones((2, 4, 4, 3), np.uint8)


@pytest.fixture(autouse=True)
def _has_gpu(monkeypatch):
    monkeypatch.setattr(faster_device, "seems_to_have_gpu", lambda: True)
    monkeypatch.setattr(faster_device, "find_gpu", lambda: "cpu:0")


@pytest.fixture
def device(monkeypatch):
    """Makes a network that takes so many seconds a call."""
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(faster_device, "time", SimpleNamespace(perf_counter=lambda: clock.now))

    def make(seconds, value=1.0):
        def run(pixels):
            clock.now += seconds
            return np.full((len(pixels), 8), value, np.float32)

        return run

    return make


def await_trial():
    for thread in threading.enumerate():
        if thread.name == "gpu trial":
            thread.join()


def on_trial(cpu, open_gpu):
    network = FasterDevice(cpu, open_gpu)
    network.expect(600)
    network(PIXELS)
    await_trial()
    return network


def test_a_short_job_never_opens_the_gpu_and_one_that_goes_on_does(device):
    opened = []
    network = FasterDevice(device(1), lambda name: opened.append(name) or device(0))
    network.expect(5)
    for calls, expected in (10, []), (30 * faster_device.usable_cores(), ["cpu:0"]):
        for _ in range(calls):
            network(PIXELS)
        await_trial()
        assert opened == expected


def test_the_cpu_works_while_the_gpu_starts(device):
    started = threading.Event()
    network = FasterDevice(device(1), lambda _: started.wait() and device(0, 1.01))
    network.expect(600)
    before = [network(PIXELS)[0, 0] for _ in range(3)]
    started.set()
    await_trial()
    assert [*before, network(PIXELS)[0, 0]] == pytest.approx([1, 1, 1, 1.01])


@pytest.mark.parametrize(("seconds", "is_kept"), [(0.5, True), (2, False)])
def test_the_gpu_is_kept_only_if_it_is_faster(device, seconds, is_kept):
    network = on_trial(device(1), lambda _: device(seconds))
    assert network.is_on_gpu
    for _ in range(100):
        network(PIXELS)
    assert network.is_on_gpu == is_kept


@pytest.mark.parametrize("value", [2, np.nan])
def test_a_gpu_that_disagrees_with_the_cpu_is_not_used(device, caplog, value):
    assert on_trial(device(1), lambda _: device(0, value))(PIXELS)[0, 0] == 1
    assert "differ from the CPU's" in caplog.text


@pytest.mark.parametrize("calls_that_work", [0, 3])
@pytest.mark.parametrize("overflows", [False, True])
def test_the_cpu_takes_over_from_a_gpu_that_fails(device, caplog, calls_that_work, overflows):
    working = iter(range(calls_that_work))

    def gpu(pixels):
        if next(working, None) is not None:
            return device(0)(pixels)
        if overflows:
            return device(0, np.inf)(pixels)
        raise RuntimeError("CUDA out of memory. Tried to allocate 20.00 MiB.")

    network = on_trial(device(1), lambda _: gpu)
    assert all((network(PIXELS) == 1).all() for _ in range(5))
    assert not network.is_on_gpu
    assert len(caplog.messages) == 1


def test_the_embeddings_of_both_devices_share_one_cache(model, files, cache, monkeypatch):
    monkeypatch.setattr(faster_device, "_LONG_JOB_SECONDS", 0)
    on_gpu, run = [], TorchRuntime.__call__
    monkeypatch.setattr(TorchRuntime, "__call__", lambda self, x: on_gpu.append(len(x)) or run(self, x))
    with Embedder(model, cache) as embedder:
        results = list(embedder.embed([(0, files[0])]))
        await_trial()
        results += embedder.embed(list(enumerate(files))[1:])
    assert sum(on_gpu) == len(files)  # the first was the check against the CPU

    monkeypatch.setattr(faster_device, "seems_to_have_gpu", lambda: False)
    with Cache(cache.folder).embeddings(model) as embeddings:
        stored = embeddings.load([result.slot for result in sorted(results, key=lambda result: result.key)])
    assert error(stored[1:], by_torch(model, files[1:])) < 0.005


@pytest.mark.parametrize("final_norm", [False, True])
def test_the_patch_trunk_gives_the_same_tokens_on_either_device(model, files, monkeypatch, final_norm):
    monkeypatch.setattr(faster_device, "_LONG_JOB_SECONDS", 0)
    monkeypatch.setenv("FEWSHOT_PRECISION", "float")
    trunk = PatchTrunk(model, (1, 2), Cache(), final_norm=final_norm)
    pixels = np.array(model.decode(files[0]).image.resize((5 * 14, 3 * 14)))
    on_cpu = trunk(pixels)
    await_trial()
    assert trunk._runtime.is_on_gpu
    assert error(trunk(pixels), on_cpu) < 1e-4


def test_torch_runs_the_outliners_encoder_as_onnx_runtime_does(model, files):
    graph = write_encoder(load_file(fetch(RELEASE, ignore)), 224, False)
    pixels = np.array(model.decode(files[0]).image.resize((224, 224)))
    on_torch = TorchRuntime(TorchGraph(graph), "cpu", batch=1)
    assert error(on_torch(pixels[None]), OnnxRuntime(graph).run_batch(pixels[None])) < 1e-3
