import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save
from timm.layers import resample_abs_pos_embed

from fewshot_gui.backbones import embed_files, load_model, onnx_writer
from fewshot_gui.backbones.onnx_graph import write_graph
from fewshot_gui.backbones.onnx_runtime import OnnxRuntime
from fewshot_gui.backbones.runtime import open_runtime
from fewshot_gui.backbones.torch_runtime import TorchRuntime
from fewshot_gui.backbones.torch_trunk import build_trunk
from fewshot_gui.errors import FewshotError
from fewshot_gui.progress import ignore


def pixels(model, files):
    return np.stack([model.pixels(model.decode(file).image) for file in files])


def by_torch(model, files):
    return build_trunk(model)(torch.from_numpy(pixels(model, files))).numpy()


def error(embeddings, exact):
    return (np.linalg.norm(embeddings - exact, axis=-1) / np.linalg.norm(exact, axis=-1)).max()


def adapters(layer="blocks.0.attn.qkv", outputs=1152):
    random = np.random.default_rng(0)
    down, up = random.normal(0, 0.1, (4, 384)), random.normal(0, 0.1, (outputs, 4))
    return save({f"{layer}.down": down, f"{layer}.up": up})


def test_the_default_model_in_int8_is_close_to_float(files):
    model = load_model("default")
    assert error(embed_files(model, files), by_torch(model, files)) < 0.08


def test_the_float_graph_is_timms_model(make_model, files):
    model = make_model(features=["mean:1", "std:2", "centre-mean:2", "centre-std:1", "class:3"])
    weights = model.trunk.onnx_weights(model.fetch_weights(ignore), 56)
    runtime = OnnxRuntime(write_graph(model.trunk, weights, 56, model.card.features, quantised=False))
    assert error(np.stack([*map(runtime, pixels(model, files))]), by_torch(model, files)) < 1e-4


def test_positions_are_resampled_as_in_training(model):
    path = model.fetch_weights(ignore)
    published = torch.from_numpy(load_file(path)["embeddings.position_embeddings"]).float()
    expected = resample_abs_pos_embed(published, [10, 10], antialias=False)
    np.testing.assert_allclose(model.trunk.onnx_weights(path, 140)["pos_embed"], expected, atol=1e-5)


def test_no_two_neighbouring_weights_can_saturate_16_bits():
    integers, _ = onnx_writer.quantise(np.random.default_rng(0).normal(size=(2000, 64)))
    assert 255 * np.abs(integers[0::2].astype(int) + integers[1::2]).max() < 2**15


def test_a_processor_whose_int8_is_off_reads_in_float(model, files, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("FEWSHOT_CACHE", str(tmp_path))
    quantise = onnx_writer.quantise
    monkeypatch.setattr(onnx_writer, "quantise", lambda w: (quantise(w)[0].clip(-40, 40), quantise(w)[1]))
    runtime = open_runtime(model, tmp_path, ignore)
    assert error(runtime(pixels(model, files[:1])), by_torch(model, files[:1])) < 1e-4
    assert "read in float" in caplog.text


def test_float_and_int8_embeddings_of_one_image_are_stored_apart(model, files, monkeypatch):
    monkeypatch.setenv("FEWSHOT_DEVICE", "cpu")
    exact, int8 = by_torch(model, files), embed_files(model, files)
    with monkeypatch.context() as patch:
        patch.setenv("FEWSHOT_PRECISION", "float")
        assert error(embed_files(model, files), exact) < 1e-3 < error(int8, exact)
    np.testing.assert_array_equal(embed_files(model, files), int8)


def test_weights_that_change_under_an_open_model_are_not_stored_as_its_own(files, tmp_path, monkeypatch):
    monkeypatch.setenv("FEWSHOT_CACHE", str(tmp_path / "cache"))
    model = load_model(shutil.copytree(load_model("omniglot-proto").folder, tmp_path / "model"))
    before = embed_files(model, files[:1])
    weights = {
        name: -each if name == "0.weight" else each for name, each in load_file(model.own_weights).items()
    }
    model.own_weights.write_bytes(save({name: np.asarray(each) for name, each in weights.items()}))
    with pytest.raises(FewshotError, match="have changed"):
        embed_files(model, files)
    assert error(embed_files(load_model(model.folder), files[:1]).astype(float), before.astype(float)) > 0.1


def test_adapters_move_both_runtimes_alike(model, files):
    adapted = model.adapted(adapters())
    exact = by_torch(adapted, files)
    assert error(embed_files(adapted, files), exact) < 0.5 * error(embed_files(model, files), exact)


@pytest.mark.parametrize("weights", [b"junk", adapters("no.such.layer"), adapters(outputs=1)], ids=len)
def test_adapters_that_do_not_fit_are_refused(model, files, weights):
    with pytest.raises(FewshotError, match="do not fit"):
        embed_files(model.adapted(weights), files)


def test_a_timm_model_embeds(files):
    model = load_model("resnet18.a1_in1k")
    assert error(embed_files(model, files[:2]), by_torch(model, files[:2])) < 1e-3


@pytest.mark.parametrize("fields", [{}, {"trunk": "resnet18", "features": []}])
def test_a_pickle_in_place_of_weights_is_refused(make_model, files, fields):
    model = make_model(**fields)
    (model.folder / "model.safetensors").write_bytes(pickle.dumps({"weight": [1.0]}))
    with pytest.raises(FewshotError, match="does not hold the weights"):
        embed_files(model, files)


def test_a_batched_embedding_does_not_depend_on_its_company(model, files):
    runtime, images = TorchRuntime(build_trunk(model), "cpu", batch=4), pixels(model, files)
    with ThreadPoolExecutor(3) as pool:
        together = np.concatenate(list(pool.map(runtime, np.split(images, [1, 4]))))
    np.testing.assert_allclose(together, [runtime(image[None])[0] for image in images], atol=1e-5)


def test_half_precision_is_closer_to_float_than_int8_is(model, files):
    half = TorchRuntime(build_trunk(model), "cpu", batch=4, half=True)(pixels(model, files))
    exact = by_torch(model, files)
    assert 1e-5 < error(half, exact) < error(embed_files(model, files), exact)


def test_the_model_pixels_is_the_same_in_numpy_and_torch(files):
    model = load_model("pixels")
    np.testing.assert_allclose(embed_files(model, files), by_torch(model, files), atol=1e-3)
