import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from fewshot_gui import Project, export
from fewshot_gui.backbones import load_model, onnx_runtime
from fewshot_gui.backbones.card import CARD_FILE, Feature, write_card
from fewshot_gui.images.crops import cut
from tests.backbones.test_runtimes import adapters
from tests.project.plain import start

PROGRAM = """
import json, sys
import numpy as np, onnxruntime
from PIL import Image

model = onnxruntime.InferenceSession(sys.argv[1])
classes = json.loads(model.get_modelmeta().custom_metadata_map["classes"])
answers = [model.run(None, {"image": np.asarray(Image.open(file))}) for file in sys.argv[2:]]
print(json.dumps([classes, [[output.tolist() for output in each] for each in answers]]))
assert not {"torch", "fewshot_gui"} & set(sys.modules)
"""


def run_alone(model, project, predictions):
    command = [sys.executable, "-c", PROGRAM, model, *(project.folder / each.path for each in predictions)]
    return json.loads(subprocess.check_output(command, env=os.environ | {"ORT_DISABLE_TELEMETRY": "1"}))


def session_of(file):
    return onnx_runtime.onnxruntime.InferenceSession(file)


@pytest.fixture
def shallow(tmp_path, monkeypatch):
    """A model of one block, which is traced in seconds.

    It reads in float, as an export does. Its classes lie so close that int8 alone, whose rounding depends on
    the processor, changes the nearest for some images.
    """
    (folder := tmp_path / "shallow").mkdir()
    write_card(folder / CARD_FILE, replace(load_model("default").card, features=(Feature("mean", 1),)))
    monkeypatch.setenv("FEWSHOT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(onnx_runtime, "_TOLERANCE", 0)
    return folder


@pytest.mark.parametrize("method", ["prototypical", "matching", "maml"])
def test_the_model_runs_alone_and_agrees_with_the_project(
    method, project, kinds, tmp_path, request, monkeypatch
):
    monkeypatch.setattr("fewshot_gui.methods.confidence.LEAST_EVIDENCE", 6)
    project.add_class("without examples")
    project.label_many({name: paths[:3] for name, paths in kinds.items()})
    if method != load_model("default").default_method:
        project.use(request.getfixturevalue("shallow"), method)
        project.embed()
    model = export(project, tmp_path / "beetles.onnx", "onnx").path
    expected = project.predictions()[::4]

    classes, answers = run_alone(model, project, expected)

    assert project.predictions().fit.correction.offset != 0
    assert classes == list(kinds)
    probabilities, distances, novelty = map(np.array, zip(*answers, strict=True))
    agreed = [
        classes[best] == each.nearest for best, each in zip(probabilities.argmax(1), expected, strict=True)
    ]
    assert sum(agreed) >= len(agreed) - 1
    assert (
        np.corrcoef(distances.ravel(), [d for each in expected for d in each.distances.values()])[0, 1] > 0.95
    )
    assert np.corrcoef(novelty, [each.novelty for each in expected])[0, 1] > 0.9
    assert probabilities.max(1).mean() == pytest.approx(
        np.mean([row.confidence for row in expected]), abs=0.03
    )
    assert os.fsencode(sys.prefix) not in model.read_bytes()


def test_the_model_cuts_its_own_region_and_tiles_and_gives_each_class_its_own_probability(
    several, shallow, tmp_path
):
    several.use(shallow)
    several.frame(region=(0.1, 0.2, 1, 0.9), tiles=(3, 2))
    several.embed()
    expected = several.predictions()[::2]
    classes, answers = run_alone(export(several, tmp_path / "pairs.onnx", "onnx").path, several, expected)
    ours = [[each.confidences[name] for name in classes] for each in expected]
    assert np.abs(np.array([each[0] for each in answers]) - ours).mean() < 0.05


def test_the_model_tells_objects_apart_by_their_size_as_the_project_does(tmp_path):
    (tmp_path / "trays").mkdir()
    cells = np.random.default_rng(0).integers(0, 256, (24, 24, 3), np.uint8)
    tray = Image.fromarray(cells).resize((480, 480), Image.Resampling.BICUBIC)
    tray.save(tmp_path / "trays" / "a.png")
    with Project.create(tmp_path / "p.fewshot", tmp_path / "trays", model="pixels", objects=True) as project:
        for left in (0.05, 0.35, 0.65):
            project.label("a.png", "large", box=(left, 0.1, left + 0.25, 0.35))
            project.label("a.png", "small", box=(left, 0.6, left + 0.1, 0.7))
        project.mark_done("a.png")
        project.embed()
        model = session_of(export(project, tmp_path / "m.onnx").path)
        for row in project.predictions():
            probabilities, distances, _ = model.run(None, {"image": np.asarray(cut(tray, row.box))})
            assert distances == pytest.approx(list(row.distances.values()), abs=0.05)
            assert probabilities.max() == pytest.approx(row.confidence, abs=0.01)


def test_the_report_gives_no_figures_from_labels_that_adapted_the_trunk(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "fewshot_gui.exchange.formats.onnx_tracing.write_model",
        lambda selection, judge, staged, report, batches: staged.path.touch(),
    )
    with start(tmp_path, 4, model="default") as project:
        project.label_many({"above": ["0.bmp"], "below": ["1.bmp"]})
        with project.pipeline.edit("Adapt") as edit:
            edit.set_adapters(adapters())
        project.embed()
        export(project, tmp_path / "m.onnx")
    report = (tmp_path / "m.report.md").read_text(encoding="utf-8")
    assert "precision and recall are not known" in report
    assert "Tested on" not in report
