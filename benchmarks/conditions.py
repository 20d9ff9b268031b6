"""Accuracy in the conditions that real use brings, beside the baseline.

python benchmarks/conditions.py [--draws 10]
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from dataclasses import astuple
from pathlib import Path

import numpy as np
import torch
from baseline import baseline_on, eval_sets, features, table
from PIL import Image, ImageEnhance, ImageFilter
from torch import Tensor

from fewshot_gui.backbones import embed_files, load_model
from fewshot_gui.locations import cache_folder
from fewshot_gui.methods import load_method
from fewshot_gui.methods.contract import Method, Support
from fewshot_gui.methods.table import SMALL_FOLDER
from fewshot_gui.training.datasets import list_images, read_dataset
from fewshot_gui.training.evaluation import classifier_on, draw_examples, judge, rest

SHOTS = 5
ALTERED_DRAWS = 2  # each has to be embedded

Task = tuple[Tensor, Tensor, Tensor]
"""The rows of the examples, their labels, and the rows of the folder's other images."""


def plain(labels: Tensor, draw: int) -> Task:
    examples = draw_examples(labels, SHOTS, draw)
    return examples, labels[examples], shuffled(rest(labels, examples).nonzero()[:, 0], draw)


def twenty_images(labels: Tensor, draw: int) -> Task:
    examples, given, others = plain(labels, draw)
    return examples, given, others[:20]


def lopsided(labels: Tensor, draw: int) -> Task:
    """All of the largest class, another at 1% or one image, and the remaining ones at 9% together."""
    examples, given, others = plain(labels, draw)
    common = labels[others] == labels.bincount().argmax()
    rare = labels[others] == labels[others[~common][0]]
    size = int(common.sum()) / 0.9
    parts = (
        others[common],
        others[rare][: max(1, round(size / 100))],
        others[~common & ~rare][: round(0.09 * size)],
    )
    return examples, given, torch.cat(parts)


def uneven(labels: Tensor, draw: int) -> Task:
    """The largest class has 50 examples, or all but 10 of its images; a random other one has 1."""
    sizes, order = labels.bincount(), shuffled(torch.arange(len(labels)), draw)
    shots = torch.full_like(sizes, SHOTS)
    shots[labels[order][labels[order] != sizes.argmax()][0]], shots[sizes.argmax()] = (
        1,
        min(50, sizes.max() - 10),
    )
    examples = torch.cat([order[labels[order] == each][:count] for each, count in enumerate(shots)])
    return examples, labels[examples], rest(labels, examples).nonzero()[:, 0]


def mislabelled(labels: Tensor, draw: int) -> Task:
    examples, given, others = plain(labels, draw)
    wrong, ways = shuffled(torch.arange(len(given)), draw)[: round(len(given) / 10)], int(labels.max()) + 1
    given[wrong] = (
        given[wrong] + torch.from_numpy(np.random.default_rng(draw).integers(1, ways, len(wrong)))
    ) % ways
    return examples, given, others


def blurred(image: Image.Image) -> Image.Image:
    return image.filter(ImageFilter.GaussianBlur(min(image.size) / 100))


def recoloured(image: Image.Image) -> Image.Image:
    """Warmer, more saturated and harder, as a picture from the web may be."""
    warm = image.convert("RGB", (1.15, 0, 0, 0, 0, 1.0, 0, 0, 0, 0, 0.8, 0))
    return ImageEnhance.Contrast(ImageEnhance.Color(warm).enhance(1.4)).enhance(1.2)


def shuffled(rows: Tensor, draw: int) -> Tensor:
    return rows[np.random.default_rng(1000 + draw).permutation(len(rows))]


def altered(file: Path, change: Callable[[Image.Image], Image.Image]) -> Path:
    copy = cache_folder() / "altered" / change.__name__ / Path(*file.parts[-3:]).with_suffix(".png")
    if not copy.exists():
        copy.parent.mkdir(parents=True, exist_ok=True)
        change(Image.open(file).convert("RGB")).save(copy)
    return copy


def ours(method: Method, examples: Tensor, given: Tensor, folder: Tensor) -> Tensor:
    """The folder's logits from examples outside it, as `fewshot classify` gives them."""
    space = method.prepare(torch.cat([folder, examples]) if len(folder) < SMALL_FOLDER else folder)
    classifier = method.fit(space, Support(space.place(examples), given, int(given.max()) + 1))
    return classifier.score(space.points[: len(folder)]).logits


def theirs(examples: Tensor, given: Tensor, folder: Tensor) -> Tensor:
    return baseline_on(torch.cat([examples, folder]))(torch.arange(len(given)), given).logits[len(given) :]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=10)
    draws, model = parser.parse_args().draws, load_model("default")
    method, found, growth = load_method(model), defaultdict(list), []
    conditions = {
        "A folder of 20 images": (twenty_images, None),
        "One class at 90%, one at 1%": (lopsided, None),
        "1 example of one class, 50 of another": (uneven, None),
        "A tenth of the examples mislabelled": (mislabelled, None),
        "Blurred examples": (plain, blurred),
        "Recoloured examples": (plain, recoloured),
    }
    for folder, tokens in eval_sets():
        dataset, files = read_dataset(model, folder), list_images(folder)[0]
        labels, embeddings = dataset.labels, dataset.embeddings
        for name, (make, change) in conditions.items():
            for draw in range(ALTERED_DRAWS if change else draws):
                examples, given, others = make(labels, draw)
                mine, base = embeddings[examples], tokens[examples]
                if change:
                    copies = [altered(files[row], change) for row in examples]
                    mine, base = torch.from_numpy(embed_files(model, copies)), features(copies)
                both = ours(method, mine, given, embeddings[others]), theirs(base, given, tokens[others])
                found[name].append([astuple(judge(logits, labels[others]))[:2] for logits in both])

        classify, accuracies = classifier_on(method, embeddings), np.zeros(3)
        for draw in range(draws):
            queries = rest(labels, draw_examples(labels, 20, draw))
            for column, examples in enumerate(draw_examples(labels, k, draw) for k in (5, 10, 20)):
                logits = classify(examples, labels[examples]).logits
                accuracies[column] += judge(logits[queries], labels[queries]).accuracy / draws
        growth.append([folder.name, *accuracies])

    headings = ["Condition", "Accuracy", "Baseline", "Mean recall", "Baseline"]
    table(headings, ([name, *np.mean(each, 0).T.ravel()] for name, each in found.items()))
    table(["On fixed queries", "5 examples", "10", "20"], growth)


if __name__ == "__main__":
    main()
