"""What int8 costs in accuracy, alone or mixed with float, and how often an ONNX export agrees.

python benchmarks/runtimes.py [int8 onnx]
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from baseline import eval_folders, table, with_mean

from fewshot_gui import Project, export
from fewshot_gui.backbones import load_model
from fewshot_gui.backbones.onnx_runtime import onnxruntime  # with its telemetry off
from fewshot_gui.backbones.torch_trunk import build_trunk
from fewshot_gui.images import decode
from fewshot_gui.methods import load_method
from fewshot_gui.training.datasets import list_images, read_dataset
from fewshot_gui.training.evaluation import classifier_on, draw_examples, evaluate, rest

ASKED = 80  # images of each folder


def int8() -> None:
    model, rows = load_model("default"), []
    trunk, method = build_trunk(model), load_method(model)
    for folder in eval_folders():
        dataset = read_dataset(model, folder)
        pixels = np.stack([model.pixels(model.decode(file).image) for file in list_images(folder)[0]])
        exact = torch.cat([trunk(batch) for batch in torch.from_numpy(pixels).split(16)])
        is_exact = torch.rand(len(exact), 1, generator=torch.Generator().manual_seed(0)) < 0.5
        mixed = torch.where(is_exact, exact, dataset.embeddings.float())  # as when a GPU takes over
        accuracies = []
        for embeddings in (exact, dataset.embeddings, mixed):
            classifier = classifier_on(method, embeddings)
            draws = [evaluate(classifier, dataset, shots, 10) for shots in (1, 5, 16)]
            accuracies.append([np.mean([draw.accuracy for draw in of_shots]) for of_shots in draws])
        rows.append([folder.name, *np.subtract(accuracies[1:], accuracies[0]).ravel()])
    table(["Less float", "int8: 1 example", "5", "16", "Half in int8: 1", "5", "16"], with_mean(rows))


def onnx() -> None:
    """The project has half of a set, with 5 examples a class. The other half is tomorrow's folder."""
    rows = []
    for folder in eval_folders():
        files, labels = list_images(folder)
        examples = draw_examples(labels, 5, 0)
        others = np.random.default_rng(0).permutation(rest(labels, examples).nonzero()[:, 0].numpy())
        with tempfile.TemporaryDirectory() as name:
            scratch, halves = (
                Path(name),
                dict(zip(("today", "tomorrow"), np.array_split(others, 2), strict=True)),
            )
            figures, model = [], None
            for day, half in halves.items():
                (scratch / day).mkdir()
                copies = [
                    Path(shutil.copy(files[row], scratch / day / f"{row}{files[row].suffix}")) for row in half
                ]
                with Project.create(scratch / f"{day}.fewshot", scratch / day) as project:
                    for row in examples:
                        project.label([files[row]], files[row].parent.name)
                    project.embed()
                    window = np.array([project.prediction(copy).nearest for copy in copies[:ASKED]])
                    model = model or onnxruntime.InferenceSession(
                        export(project, scratch / "m.onnx", "onnx").path
                    )
                classes = np.array(json.loads(model.get_modelmeta().custom_metadata_map["classes"]))
                probabilities = [
                    model.run(None, {"image": np.asarray(decode(copy).image)})[0] for copy in copies[:ASKED]
                ]
                exported, truth = (
                    classes[np.argmax(probabilities, 1)],
                    [files[row].parent.name for row in half[:ASKED]],
                )
                figures.append(
                    [(exported == window).mean(), (exported == truth).mean(), (window == truth).mean()]
                )
        rows.append([folder.name, *100 * np.array([figures[0][0], *figures[1]])])
    table(
        ["Set", "Agrees, its own folder", "Agrees, a new one", "Right there", "The window there"],
        with_mean(rows),
    )


if __name__ == "__main__":
    for part in (int8, onnx):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
