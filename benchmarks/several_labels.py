"""Several labels an image: whether the yes or no is right, how the classes rank, and how honest the odds are.

python benchmarks/several_labels.py [--draws 5]            mosaics of two to four images of each set
python benchmarks/several_labels.py --curve SET [--draws 1]   a large set, as a yes or no for each class
"""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from baseline import DATA, eval_folders, table
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score

from fewshot_gui import Project
from fewshot_gui.backbones import embed_files, load_model
from fewshot_gui.training.datasets import list_images
from fewshot_gui.training.mosaics import compose_mosaics

MOSAICS, SHOTS = 200, 10
ANSWERED = 100, 400, 1200, 3000  # images, each answered for every class
MISTAKES = 0.05  # the share of a class's yes answers that are swapped with a no
COLUMNS = ["F1", "Mean F1 of the classes", "No label", "Calibration error", "Average precision"]

Mask = NDArray[np.bool_]  # [N, C]
Result = tuple[NDArray[np.float64], Mask]  # the probabilities, and the labels


def judge(result: Result, truth: Mask, asked: Mask) -> list[float]:
    """Return the figures of `COLUMNS` in percent, on the pairs of image and class that are `asked`."""
    probabilities, labels = result
    by_class = [
        (
            f1_score(truth[rows, c], labels[rows, c]),
            average_precision_score(truth[rows, c], probabilities[rows, c]),
        )
        for c, rows in enumerate(asked.T)
        if truth[rows, c].any()
    ]
    mean_f1, precision = np.mean(by_class, 0)
    bins = np.minimum(10 * probabilities[asked], 9).astype(int)
    error = np.abs(np.bincount(bins, probabilities[asked] - truth[asked])).sum() / len(bins)
    unlabelled = ~np.where(asked, labels, truth)[asked.any(1)].any(1)
    return [
        100 * x for x in (f1_score(truth[asked], labels[asked]), mean_f1, unlabelled.mean(), error, precision)
    ]


def by_baseline(tokens: NDArray[np.float32], yes: Mask, no: Mask) -> Result:
    """Return the result of one logistic regression for each class, at a threshold of a half."""
    probabilities = np.zeros(yes.shape)
    for column in np.flatnonzero(yes.any(0)):
        rows = yes[:, column] | no[:, column]
        fitted = LogisticRegression(max_iter=1000).fit(tokens[rows], yes[rows, column])
        probabilities[:, column] = fitted.predict_proba(tokens)[:, 1]
    return probabilities, probabilities >= 0.5


def class_tokens(files: list[Path]) -> NDArray[np.float32]:
    """Return the first part of the default model's embeddings."""
    model = load_model("default")
    return embed_files(model, files)[:, : model.parts[0]].astype(np.float32)


@contextmanager
def project_on(folder: Path, *, tiles: bool) -> Iterator[Project]:
    with (
        tempfile.TemporaryDirectory() as scratch,
        Project.create(Path(scratch, "p.fewshot"), folder, multi_label=True) as project,
    ):
        if not tiles:
            project.frame()
        project.embed()
        yield project


def by_project(project: Project, files: list[Path], yes: Mask, no: Mask) -> Result:
    """Replace the project's answers by these, and return its result."""
    project.unlabel(files)
    for column in np.flatnonzero(yes.any(0)):
        project.label([files[row] for row in np.flatnonzero(yes[:, column])], str(column))
        project.reject([files[row] for row in np.flatnonzero(no[:, column])], str(column))
    predictions, names = [project.prediction(file) for file in files], [str(c) for c in range(yes.shape[1])]
    probabilities = np.array([[each.confidences.get(name, 0) for name in names] for each in predictions])
    return np.nan_to_num(probabilities), np.array([np.isin(names, each.labels) for each in predictions])


def some_of_each(candidates: Mask, count: int | NDArray[np.int64], random: np.random.Generator) -> Mask:
    """Return `count` random candidates of each class."""
    keys = np.where(candidates, random.random(candidates.shape), 2)
    return candidates & (keys.argsort(0).argsort(0) < count)


def suspect_rates(project: Project, files: list[Path], yes: Mask, no: Mask) -> list[float]:
    """Swap some answers. Return the percentages flagged: of right answers, of wrong yeses, of wrong noes."""
    random, answered = np.random.default_rng(0), yes | no
    counts = random.binomial(yes.sum(0), MISTAKES) * (yes.sum(0) >= 4)
    wrong_no, wrong_yes = some_of_each(yes, counts, random), some_of_each(no, counts, random)
    wrong = wrong_no | wrong_yes
    by_project(project, files, yes ^ wrong, no ^ wrong)
    suspects = project.suspects()  # names an image once, so images are counted
    flagged = np.array([file.relative_to(project.folder).as_posix() in suspects for file in files])
    groups = answered.any(1) & ~wrong.any(1), wrong_yes.any(1), wrong_no.any(1)
    return [100 * flagged[rows].mean() for rows in groups]


def on_mosaics(draws: int) -> None:
    results: dict[str, list[list[float]]] = {}
    by_set = []
    for folder in eval_folders():
        images, labels = list_images(folder)
        with tempfile.TemporaryDirectory() as scratch:
            files, truth = compose_mosaics(images, labels.numpy(), Path(scratch).resolve(), MOSAICS)
            tokens, shots = class_tokens(files), np.minimum(SHOTS, truth.sum(0) // 2)
            with (
                project_on(files[0].parent, tiles=True) as tiled,
                project_on(files[0].parent, tiles=False) as whole,
            ):
                for random in map(np.random.default_rng, range(draws)):
                    yes, no = some_of_each(truth, shots, random), some_of_each(~truth, shots, random)
                    found = {
                        "Baseline": by_baseline(tokens, yes, no),
                        "Fewshot": by_project(tiled, files, yes, no),
                        "With no example of no": by_project(tiled, files, yes, no & False),
                        "Without tiles": by_project(whole, files, yes, no),
                    }
                    for name, result in found.items():
                        results.setdefault(name, []).append(judge(result, truth, ~(yes | no)))
        by_set.append([folder.name, *np.mean(results["Fewshot"][-draws:], 0)])
    table(["", *COLUMNS], ([name, *np.mean(figures, 0)] for name, figures in results.items()))
    table(["Fewshot", *COLUMNS], by_set)


def learning_curve(folder: Path, draws: int) -> None:
    files, labels = list_images(folder.resolve())
    truth, tokens = labels.numpy()[:, None] == np.arange(labels.max() + 1), class_tokens(files)
    sizes = [size for size in ANSWERED if size < 0.8 * len(files)]
    figures, rates = np.zeros((draws, len(sizes), 2, len(COLUMNS))), np.zeros((draws, 3))
    with project_on(folder.resolve(), tiles=False) as project:
        for draw in range(draws):
            rank = np.random.default_rng(draw).permutation(len(files))[:, None]
            asked = np.broadcast_to(rank >= sizes[-1], truth.shape)
            for step, size in enumerate(sizes):
                yes, no = truth & (rank < size), ~truth & (rank < size)
                found = by_baseline(tokens, yes, no), by_project(project, files, yes, no)
                figures[draw, step] = [judge(result, truth, asked) for result in found]
            rates[draw] = suspect_rates(project, files, yes, no)
    for name, rows in zip(("Baseline", "Fewshot"), figures.mean(0).transpose(1, 0, 2), strict=True):
        table([name, *COLUMNS], ([size, *row] for size, row in zip(sizes, rows, strict=True)))
    table(["Flagged: right images", "With a wrong yes", "With a wrong no"], [rates.mean(0)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--curve", metavar="SET", help="one of the large sets")
    arguments = parser.parse_args()
    if arguments.curve:
        learning_curve(DATA / "large" / arguments.curve, arguments.draws)
    else:
        on_mosaics(arguments.draws)
