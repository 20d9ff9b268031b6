"""Fit the starting weights of `review/page_odds.py`, on folders made from the sets that are for tuning.

python benchmarks/page_weights.py

A simulated person verifies each folder on plain arrays, and the regression is fitted to the pairs of an image
and a class that were open along the way. The pages depend on the present weights, so run it twice.
"""

from collections.abc import Iterator

import numpy as np
import torch
from baseline import DATA, table
from sklearn.linear_model import LogisticRegression

from fewshot_gui.backbones import load_model
from fewshot_gui.methods import load_method
from fewshot_gui.methods.contract import Space, Support
from fewshot_gui.methods.rejections import MOST_REJECTED, learn_rejections
from fewshot_gui.review.page_odds import WEIGHTS, PageOdds
from fewshot_gui.review.pages import BESIDE_TYPING, Candidates
from fewshot_gui.review.suggestions import choose_questions
from fewshot_gui.training.datasets import read_dataset

NAMING = 3  # actions
MODEL = load_model("default")
METHOD = load_method(MODEL)
Pairs = list[tuple[np.ndarray, np.ndarray]]


def folders() -> Iterator[tuple[str, Space, np.ndarray]]:
    """Each set as it is, and made as hard as a folder of plankton."""
    random = np.random.default_rng(0)
    grocery = read_dataset(MODEL, DATA / "large" / "grocery81")
    embeddings, labels = grocery.embeddings.float(), grocery.labels.numpy()
    yield "grocery81", METHOD.prepare(embeddings), labels
    mixes = torch.from_numpy(random.standard_normal((len(labels), len(labels)), np.float32))
    noise = mixes @ (embeddings - embeddings.mean(0)) / len(labels) ** 0.5
    yield "grocery81, with as much noise as signal", METHOD.prepare(embeddings + noise), labels

    eurosat = read_dataset(MODEL, DATA / "large" / "eurosat10")
    space, labels = METHOD.prepare(eurosat.embeddings), eurosat.labels.numpy()
    yield "eurosat10", space, labels
    fine = 20 * labels
    for each in range(eurosat.ways):
        own = space.points[labels == each].numpy()
        own, ways = own - own.mean(0), random.integers(5, 16)
        likeness = own @ own[random.choice(len(own), ways, replace=False)].T
        scores = 3 * likeness / likeness.std() - 2.4 * np.log(np.arange(ways) + 1)
        fine[labels == each] += (scores + 0.7 * random.gumbel(size=scores.shape)).argmax(1)
    yield "eurosat10, cut into overlapping classes with a long tail", space, fine


def verify(space: Space, labels: np.ndarray, pairs: Pairs) -> float:
    """Return the actions an image, and add some of the open pairs at each fit to `pairs`."""
    points, random, odds = space.points.numpy(), np.random.default_rng(0), PageOdds()
    pool = random.permutation(len(labels))[:1200]
    first = pool[choose_questions(points[pool], np.ones(len(pool), np.float32), points[:0], 100)]
    classes = np.unique(labels[first])
    truth, actions = labels[:, None] == classes, NAMING * len(first)
    yes, no = truth & np.isin(np.arange(len(labels)), first)[:, None], np.zeros_like(truth)
    while not (done := yes.any(1)).all():
        support = Support(space.points[done], torch.from_numpy(yes[done].argmax(1)), len(classes))
        classifier, rows = METHOD.fit(space, support), np.flatnonzero(~done)
        if len(some := random.permutation(rows[no[rows].any(1)])[:MOST_REJECTED]):
            rejected, scores = torch.from_numpy(no[some]), classifier.score(space.points[some])
            classifier = learn_rejections(classifier, support, space.points[some], scores, rejected)
        logits = classifier.score(space.points[rows]).logits.masked_fill(torch.from_numpy(no[rows]), -1e9)
        left = Candidates(logits.softmax(1).numpy(), points[rows], odds, yes.sum(0), exclusive=True)
        left.no, before = no[rows], actions
        for column in range(len(classes)):
            left.compare_with(column, points[yes[:, column]], yes=True)
            left.compare_with(column, points[no[:, column]], yes=False)
        features = left.features(np.arange(len(rows)))
        share = (10 * odds(features)).clip(0.03, 1) * min(1, 500 / len(rows))  # as pages would meet them
        met = (random.random(share.shape) < share) & ~left.no
        pairs.append(
            (np.stack([np.broadcast_to(each, met.shape)[met] for each in features], 1), truth[rows][met])
        )
        while left.news <= 0.1 * done.sum() and (page := left.choose(48, BESIDE_TYPING)):
            shown = rows[page.places]
            right = truth[shown, page.column]
            yes[shown, page.column], no[shown, page.column] = right, ~right
            actions += 1 + min(right.sum(), (~right).sum())
            left.take_answers(yes[rows], no[rows])
        if actions == before:
            break
    return (actions + NAMING * np.count_nonzero(~yes.any(1))) / len(labels)


if __name__ == "__main__":
    found: Pairs = []
    costs = [[name, f"{verify(space, labels, found):.3f}"] for name, space, labels in folders()]
    table(["Folder", "Actions an image"], costs)
    fitted = LogisticRegression(fit_intercept=False).fit(*map(np.concatenate, zip(*found, strict=True)))
    print({name: round(weight, 2) for name, weight in zip(WEIGHTS, fitted.coef_[0].tolist(), strict=True)})
