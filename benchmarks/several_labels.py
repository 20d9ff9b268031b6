"""Several labels an image: whether the yes or no is right, how the classes rank, and how honest the odds are.

python benchmarks/several_labels.py [--draws 5]               mosaics of two to four images of each set
python benchmarks/several_labels.py --curve SET [--draws 5]   a large set, as a yes or no for each class
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from baseline import DATA, eval_folders, table
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score

from fewshot_gui.backbones import load_model
from fewshot_gui.methods import UNKNOWN_ABOVE, load_method
from fewshot_gui.methods.pooled import SeveralLabels
from fewshot_gui.methods.presence import LinearDetector
from fewshot_gui.methods.weights import load_presence
from fewshot_gui.progress import ignore
from fewshot_gui.review.mistakes import suspect_answers
from fewshot_gui.training.datasets import read_dataset
from fewshot_gui.training.presence_tasks import BagFolder, Bags, embed_mosaics

MODEL = load_model("default")
METHOD, HEAD = load_method(MODEL), load_presence(MODEL)
MOSAICS, SHOTS = 200, 10
ANSWERED = 100, 400, 1200, 3000  # images, each answered for every class
MISTAKES = 0.05  # the share of a class's yes answers that are swapped with a no
COLUMNS = ["F1", "Mean F1 of the classes", "No label", "Calibration error", "Average precision"]
FLAGGED = ["Flagged: right answers", "Right yeses", "Wrong yeses", "Wrong noes"]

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


def by_baseline(images: Bags, yes: Mask, no: Mask) -> Result:
    """Return the result of one logistic regression for each class on the whole image's class token."""
    tokens, probabilities = images.embeddings[:, 0, : MODEL.parts[0]].float().numpy(), np.zeros(yes.shape)
    for column in np.flatnonzero(yes.any(0)):
        rows = yes[:, column] | no[:, column]
        fitted = LogisticRegression(max_iter=1000).fit(tokens[rows], yes[rows, column])
        probabilities[:, column] = fitted.predict_proba(tokens)[:, 1]
    return probabilities, probabilities >= 0.5


def fit(folder: BagFolder, yes: NDArray[np.bool_], no: NDArray[np.bool_]) -> LinearDetector:
    rows = (torch.from_numpy(np.flatnonzero(each)) for each in (yes, no))
    return HEAD.fit(folder.statistics, folder.support(*rows))


def by_head(folder: BagFolder, yes: Mask, no: Mask) -> Result:
    """Return the result of the default model, at a project's own threshold."""
    probabilities, labels, known = np.zeros(yes.shape), np.zeros(yes.shape, bool), np.flatnonzero(yes.any(0))
    classifier = SeveralLabels([fit(folder, yes[:, column], no[:, column]) for column in known])
    probabilities[:, known] = classifier.score(folder.bags).logits.sigmoid().numpy()
    labels[:, known] = classifier.distances(folder.bags).numpy() <= UNKNOWN_ABOVE
    return probabilities, labels


def some_of_each(candidates: Mask, count: int | NDArray[np.int64], random: np.random.Generator) -> Mask:
    """Return `count` random candidates of each class."""
    keys = np.where(candidates, random.random(candidates.shape), 2)
    return candidates & (keys.argsort(0).argsort(0) < count)


def suspect_rates(folder: BagFolder, yes: Mask, no: Mask, random: np.random.Generator) -> list[float]:
    """Swap some answers in the classes with four yeses or more, and return the figures of `FLAGGED`."""
    counts = random.binomial(yes.sum(0), MISTAKES) * (yes.sum(0) >= 4)
    wrong_no, wrong_yes = some_of_each(yes, counts, random), some_of_each(no, counts, random)
    wrong, flagged = wrong_no | wrong_yes, np.zeros(yes.shape, bool)
    for column in np.flatnonzero(yes.any(0)):
        said = (yes ^ wrong)[:, column], (no ^ wrong)[:, column]
        rows = np.concatenate([np.flatnonzero(each) for each in said])
        flagged[
            rows[[each for each, _ in suspect_answers(fit(folder, *said), int(said[0].sum()))]], column
        ] = True
    return [100 * flagged[each].mean() for each in ((yes | no) & ~wrong, yes & ~wrong, wrong_yes, wrong_no)]


def on_mosaics(draws: int) -> None:
    results: dict[str, list[list[float]]] = {}
    by_set, rates = [], []
    for path in eval_folders():
        mosaics = embed_mosaics(MODEL, path, MOSAICS, ignore)
        tiled = BagFolder.of(METHOD, mosaics)
        whole, truth = (
            BagFolder.of(METHOD, Bags(mosaics.embeddings[:, :1], mosaics.truth)),
            mosaics.truth.numpy(),
        )
        shots = np.minimum(SHOTS, truth.sum(0) // 2)
        for random in map(np.random.default_rng, range(draws)):
            yes, no = some_of_each(truth, shots, random), some_of_each(~truth, shots, random)
            found = {
                "Baseline": by_baseline(mosaics, yes, no),
                "Fewshot": by_head(tiled, yes, no),
                "With no example of no": by_head(tiled, yes, np.zeros_like(no)),
                "Without tiles": by_head(whole, yes, no),
            }
            for name, result in found.items():
                results.setdefault(name, []).append(judge(result, truth, ~(yes | no)))
        by_set.append([path.name, *np.mean(results["Fewshot"][-draws:], 0)])
        rates.append(suspect_rates(tiled, truth, ~truth, np.random.default_rng(0)))
    table(["", *COLUMNS], ([name, *np.mean(figures, 0)] for name, figures in results.items()))
    table(["Fewshot", *COLUMNS], by_set)
    table(FLAGGED, [np.mean(rates, 0)])


def learning_curve(path: Path, draws: int) -> None:
    dataset = read_dataset(MODEL, path)
    images = Bags(dataset.embeddings[:, None], dataset.labels[:, None] == torch.arange(dataset.ways))
    folder, truth = BagFolder.of(METHOD, images), images.truth.numpy()
    sizes = [size for size in ANSWERED if size < 0.8 * len(truth)]
    figures, rates = np.zeros((draws, len(sizes), 2, len(COLUMNS))), []
    for draw, random in enumerate(map(np.random.default_rng, range(draws))):
        rank = random.permutation(len(truth))[:, None]
        asked = np.broadcast_to(rank >= sizes[-1], truth.shape)
        for step, size in enumerate(sizes):
            yes, no = truth & (rank < size), ~truth & (rank < size)
            found = by_baseline(images, yes, no), by_head(folder, yes, no)
            figures[draw, step] = [judge(result, truth, asked) for result in found]
        rates.append(suspect_rates(folder, yes, no, random))
    for name, rows in zip(("Baseline", "Fewshot"), figures.mean(0).transpose(1, 0, 2), strict=True):
        table([name, *COLUMNS], ([size, *row] for size, row in zip(sizes, rows, strict=True)))
    table(FLAGGED, [np.mean(rates, 0)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--curve", metavar="SET", help="one of the large sets")
    arguments = parser.parse_args()
    if arguments.curve:
        learning_curve(DATA / "large" / arguments.curve, arguments.draws)
    else:
        on_mosaics(arguments.draws)
