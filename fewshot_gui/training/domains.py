"""New domains made from the training sets' embeddings: harder, easier, or with many fine classes.

A few public sets cover too little of what users bring. These widen the range over which class weights and
confidence are learned.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from fewshot_gui.methods.contract import Support
from fewshot_gui.training.datasets import Dataset

Random = np.random.Generator
Labelled = tuple[Tensor, Tensor]
"""[N, D] embeddings and [N] labels."""

MOST_WAYS = 120


def vary(dataset: Dataset, others: Sequence[Dataset], random: Random, *, hard: bool = False) -> Dataset:
    """Return the data set as it is, or one of its variants. A `hard` one has many classes that overlap."""
    other = others[int(random.integers(len(others)))]
    variant = list(_VARIANTS)[random.choice(len(_VARIANTS), p=list(_VARIANTS.values()))]
    if hard:
        variant = (_crossed, _split, _split)[random.integers(3)]
    embeddings, labels = variant((dataset.embeddings.float(), dataset.labels), other, random)
    return Dataset(dataset.name, embeddings, labels.unique(return_inverse=True)[1], dataset.crops)


def _unchanged(given: Labelled, other: Dataset, random: Random) -> Labelled:
    return given


def _cluttered(given: Labelled, other: Dataset, random: Random) -> Labelled:
    """Blend in unrelated images, which gives clusters that are not classes."""
    embeddings, labels = given
    return _blend(embeddings, other, random.integers(len(other.labels), size=len(labels)), random), labels


def _easier(given: Labelled, other: Dataset, random: Random) -> Labelled:
    """Move each image towards the mean of its class."""
    embeddings, labels = given
    means = Support(embeddings, labels, int(labels.max()) + 1).means
    return torch.lerp(means[labels], embeddings, random.uniform(0.5, 0.85)), labels


def _crossed(given: Labelled, other: Dataset, random: Random) -> Labelled:
    """Make each class a pair of one from each set, so that most classes have near relatives."""
    embeddings, labels = given
    ways = min(other.ways, max(2, MOST_WAYS // (int(labels.max()) + 1)))
    usable = torch.isin(other.labels, torch.from_numpy(random.permutation(other.ways)[:ways]))
    rows = random.choice(usable.nonzero()[:, 0].numpy(), len(labels))
    return _blend(embeddings, other, rows, random, (0.5, 1.2)), labels * other.ways + other.labels[rows]


def _split(given: Labelled, other: Dataset, random: Random) -> Labelled:
    """Split each class into several of unequal size, which overlap as those of a fine taxonomy do."""
    embeddings, labels = given
    most = max(2, min(MOST_WAYS, len(labels) // 15) // (int(labels.max()) + 1))
    overlap = random.uniform(0.1, 0.7)
    parts = torch.zeros_like(labels)
    for label in labels.unique():
        rows = torch.nonzero(labels == label)[:, 0]
        centred = normalize(embeddings[rows] - embeddings[rows].mean(0), dim=1)
        leaders = random.integers(len(rows), size=(random.integers(most // 2, 3 * most // 2 + 1), 3))
        scores = (centred @ centred[leaders].sum(1).T).numpy()
        scores = scores / (scores.std() + 1e-9) + random.normal(0, 0.7, len(leaders))
        parts[rows] = torch.from_numpy((scores + overlap * random.gumbel(size=scores.shape)).argmax(1))
    return embeddings, labels * (2 * most) + parts


def _merged(given: Labelled, other: Dataset, random: Random) -> Labelled:
    """Join some classes at random, as in a bin called "other", so that they have several modes."""
    embeddings, labels = given
    ways = int(labels.max()) + 1
    return embeddings, torch.from_numpy(random.permutation(ways) % max(2, round(0.7 * ways)))[labels]


def _joined(given: Labelled, other: Dataset, random: Random) -> Labelled:
    """Put two sets side by side, so that some classes are far apart and others close."""
    embeddings, labels = given
    if torch.equal(embeddings[0], other.embeddings[0].float()):
        return given
    return torch.cat([embeddings, other.embeddings]), torch.cat([labels, other.labels + labels.max() + 1])


def _blend(
    embeddings: Tensor,
    other: Dataset,
    rows: np.ndarray,
    random: Random,
    weights: tuple[float, float] = (0.6, 2),
) -> Tensor:
    foreign = other.embeddings.float()
    return embeddings + random.uniform(*weights) * (foreign[rows] - foreign.mean(0))


_VARIANTS = {
    _unchanged: 0.52,
    _cluttered: 0.12,
    _easier: 0.08,
    _crossed: 0.09,
    _split: 0.09,
    _merged: 0.05,
    _joined: 0.05,
}
"""With the probability of each."""
