"""Models of two trunks. Ours stands in for the second, so only the last test needs a download."""

import numpy as np
import pytest
import torch

from fewshot_gui import FewshotError, Project, export
from fewshot_gui.backbones import embed_files, load_model
from fewshot_gui.backbones.ensemble import Ensemble
from fewshot_gui.backbones.onnx_runtime import OnnxRuntime
from fewshot_gui.methods import METHODS, load_method
from fewshot_gui.project.queries.plots import Plots
from tests.backbones.test_runtimes import by_torch, error

SECOND = {"trunk": "fewshot-small", "preprocessing": {"size": 70}, "features": ["mean:1"]}


def test_the_embedding_joins_those_of_the_members_and_none_is_computed_twice(
    make_model, files, tmp_path, monkeypatch
):
    monkeypatch.setenv("FEWSHOT_CACHE", str(tmp_path))
    first = embed_files(make_model(), files)
    sizes, run = [], Ensemble._run_views
    monkeypatch.setattr(
        Ensemble, "_run_views", lambda self, x, i: sizes.append(x.shape[2]) or run(self, x, i)
    )
    joined = embed_files(make_model(second=SECOND), files)
    second = embed_files(make_model(size=70, features=["mean:1"]), files)
    assert sizes == [70] * len(files)
    np.testing.assert_array_equal(joined, np.hstack([first, second]))


def test_a_project_on_two_trunks_gives_heat_maps_and_an_onnx_model(make_model, demo, tmp_path):
    (folder, kinds), model = demo, make_model(second=SECOND)
    with Project.create(tmp_path / "p.fewshot", folder, model=model.folder) as project:
        project.embed()
        project.label_many({name: paths[:3] for name, paths in kinds.items()})
        assert Plots(project.predictions()).heat(0, None)[1].shape == (4, 4)
        export(project, tmp_path / "model.onnx", format="onnx")
        predictions = [row for row in project.predictions() if row.status == "predicted"]
        exported = OnnxRuntime((tmp_path / "model.onnx").read_bytes())._engine
        images = [np.asarray(model.decode(folder / row.path).image) for row in predictions]
        nearest = [project.classes[exported.run(None, {"image": x})[0].argmax()] for x in images]
    assert np.mean([name == row.nearest for name, row in zip(nearest, predictions, strict=True)]) > 0.85


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (SECOND | {"second": SECOND}, "must be one trunk"),
        ({"trunk": "pixels", "preprocessing": {"size": 17}}, "a multiple"),
        (SECOND | {"trunk": "nothing"}, "the trunk 'nothing'"),
        ("siglip", '"second" is missing or is not'),
    ],
)
def test_a_wrong_second_trunk_is_refused(make_model, second, cause):
    with pytest.raises(FewshotError, match=cause):
        make_model(second=second)


def test_best_is_the_default_trunk_and_siglip_with_the_default_heads():
    best, default = load_model("best"), load_model("default")
    keys = [member.embedding_key for member in best.members]
    assert keys == [default.embedding_key, load_model("siglip").embedding_key]
    assert best.word_columns == slice(9 * 384, 9 * 384 + 768)
    shares = load_method(best).space.part_logits.softmax(0)
    torch.testing.assert_close(shares[9:].view(3, 2).sum(1), shares[:1].expand(3))
    assert all(len(load_method(best, name).space.part_logits) == 15 for name in METHODS)


def test_siglip_in_int8_is_close_to_float(siglip, files):
    model = load_model(siglip)
    assert error(embed_files(model, files).astype(float), by_torch(model, files)) < 0.2
