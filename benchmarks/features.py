"""What numbers beside the embedding gain, in points of accuracy, on the draws of learning_curve.py.

python benchmarks/features.py [size hidden synthetic] [--draws 3]

`size` is the true size of plankton121's images. `hidden` is the same for every third of them, all first
scaled to one size, so that blur does not give it away. `synthetic` is made-up columns on grocery81.
"""

import argparse
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from baseline import DATA, table
from learning_curve import Folder, means
from PIL import Image, ImageOps
from torch import Tensor

from fewshot_gui.backbones import load_model
from fewshot_gui.images.headers import read_header
from fewshot_gui.methods import load_method
from fewshot_gui.methods.contract import Scores
from fewshot_gui.methods.features import FeatureScores, fit_evidence
from fewshot_gui.project.file_columns import sizes_of
from fewshot_gui.training.datasets import list_images, read_dataset

PLANKTON = DATA / "large" / "plankton121"
HIDDEN_SIDE = 32

Evidence = Callable[[FeatureScores, np.ndarray, np.ndarray], np.ndarray]


def prepared(path: Path, draws: int) -> Folder:
    method = load_method(model := load_model("default"), "prototypical")
    dataset = read_dataset(model, path)
    space = method.prepare(dataset.embeddings)
    return Folder(
        path, model, "prototypical", method, space, dataset.embeddings, dataset.labels, range(draws)
    )


def nothing(features: FeatureScores, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.zeros(1)


def fewshot(features: FeatureScores, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    columns = torch.from_numpy(features.scores), torch.from_numpy(features.expected)
    evidence = fit_evidence(features.at(rows), labels, labels.max() + 1)
    return sum((column(*columns).numpy() for column in evidence), np.zeros(1))


def naive_bayes(features: FeatureScores, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The plain way: a normal distribution for each class and column, with one variance a column."""
    total = np.zeros((len(features.scores), labels.max() + 1))
    for scores in np.nan_to_num(features.scores).T:
        centres = np.bincount(labels, scores[rows]) / np.bincount(labels)
        variance = (np.square(scores[rows] - centres[labels]).sum() + 1) / (len(rows) - len(centres) + 1)
        total -= np.square(scores[:, None] - centres) / (2 * variance)
    return total


def compare(folder: Folder, columns: dict[str, list[np.ndarray]], counts: tuple[int, ...]) -> None:
    @cache
    def alone(count: int, draw: int) -> Scores:
        examples = folder.random_rows(count, draw)
        return folder.classify(examples, folder.labels[examples].unique(return_inverse=True)[1])

    def figures(evidence: Evidence, features: FeatureScores) -> np.ndarray:
        """Return the accuracy, mean recall and calibration error at each count, shape [3, K]."""

        def outcome(count: int, draw: int):
            def classify(examples: Tensor, labels: Tensor) -> Scores:
                added = torch.from_numpy(evidence(features, examples.numpy(), labels.numpy())).float()
                return Scores(alone(count, draw).logits + added, alone(count, draw).novelty)

            return folder.outcome(classify, folder.random_rows(count, draw))

        return np.array([means(outcome(count, draw) for draw in folder.draws) for count in counts]).T

    points, rows = folder.space.points.numpy(), []
    scored = {
        name: FeatureScores.of(np.column_stack(own), points.__getitem__) for name, own in columns.items()
    }
    base = figures(nothing, next(iter(scored.values())))
    rows += [
        ["Without: accuracy", *base[0]],
        ["Without: mean recall", *base[1]],
        ["Without: calibration error", *base[2]],
    ]
    for name, features in scored.items():
        gains = figures(fewshot, features) - base
        rows.append([f"{name}: gain", *gains[0]])
        if len(columns) < 3:
            print(f"{name}: the images leave {features.spreads[0]:.0%} of its variance unexplained")
            rows += [["  in mean recall", *gains[1]], ["  in calibration error", *gains[2]]]
        rows.append(["  by naive Bayes", *(figures(naive_bayes, features) - base)[0]])
    table([f"{folder.path.name}, random labels", *map(str, counts)], rows)


def size(draws: int) -> None:
    folder = prepared(PLANKTON, draws)
    headers = np.array([read_header(file) for file in list_images(folder.path)[0]])
    columns = {"Size": [sizes_of(headers)], "Width and height": [headers["width"], headers["height"]]}
    compare(folder, columns, (100, 400, 1200, 3000))


def hidden(draws: int) -> None:
    originals = {}
    with TemporaryDirectory() as scratch:
        for file in list_images(PLANKTON)[0][::3]:
            (copy := Path(scratch, "scaled", file.parent.name, f"{file.stem}.png")).parent.mkdir(
                parents=True, exist_ok=True
            )
            ImageOps.contain(Image.open(file), (HIDDEN_SIDE, HIDDEN_SIDE)).save(copy)
            originals[copy] = file
        folder = prepared(Path(scratch, "scaled"), draws)
        headers = np.array([read_header(originals[copy]) for copy in list_images(folder.path)[0]])
    compare(folder, {"Size": [sizes_of(headers)]}, (100, 400, 1200))


def synthetic(draws: int) -> None:
    folder, random = prepared(DATA / "large" / "grocery81", draws), np.random.default_rng(1)
    labels, points = folder.labels.numpy(), folder.space.points.numpy()

    def noise() -> np.ndarray:
        return random.normal(size=len(labels))

    telling, shown = random.normal(size=labels.max() + 1)[labels] + noise() / 2, points @ (noise() @ points)
    columns = {
        "Informative and skewed": [np.exp(2 * telling)],
        "The same, half missing": [np.where(noise() > 0, telling, np.nan)],
        "The same, five times": [telling + noise() / 10 for _ in range(5)],
        "The same, after 20 useless": [*(noise() for _ in range(20)), telling],
        "20 useless": [noise() for _ in range(20)],
        "Shown by the image": [shown / shown.std() + 0.3 * noise()],
    }
    compare(folder, columns, (100, 400, 1200))


def main() -> None:
    parts = {each.__name__: each for each in (size, hidden, synthetic)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--draws", type=int, default=3)
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments.draws)


if __name__ == "__main__":
    main()
