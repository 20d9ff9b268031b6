"""How often the interval of a count holds the truth, and how wide it is beside that of the sample alone.

python benchmarks/counts.py [SET...] [--draws 0] [--samples 1000] [--size 15]

A draw boxes 5 images and has `fewshot find` search all the others. Each sample then corrects `size` of those.
The sample alone is Student's t on its counts, with the finite population correction.
"""

import argparse
import json
from collections import Counter

import numpy as np
from baseline import DATA, table, with_mean
from objects import product, subset
from scipy.stats import t

from fewshot_gui.review.counts import CountEvidence, estimate_object_counts

BOXED = 5


def search(name: str, draw: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the found and the true counts of the images that were not boxed, shape [C, F] each."""
    folder = DATA / "objects" / name
    dataset = json.loads((folder / "boxes.json").read_text())
    images = np.random.default_rng(draw).permutation(np.array(dataset["images"])).tolist()
    found = product(folder / "images", subset(dataset, images[:BOXED]), images[BOXED:])
    classes = sorted({box["category_id"] for box in dataset["annotations"]})

    def tabulate(boxes: list[dict]) -> np.ndarray:
        counts = Counter((box["category_id"], box["image_id"]) for box in boxes)
        return np.array(
            [[counts[class_, image["id"]] for image in images[BOXED:]] for class_ in classes], float
        )

    return tabulate(found), tabulate(dataset["annotations"])


def measure(found: np.ndarray, true: np.ndarray, samples: int, size: int) -> list[float]:
    """Return the coverage, the sample's own, the ratio of their widths, and the errors of the totals."""
    random, images = np.random.default_rng(0), found.shape[1]
    one_group, totals, rows = np.zeros(images, int), true.sum(1), []
    for _ in range(samples):
        drawn = random.permutation(images) < size
        for own_found, own_true, total in zip(found, true, totals, strict=True):
            evidence = CountEvidence(own_found, own_true * drawn, drawn, drawn, true.max(0) * drawn)
            _, (estimate,), (low,), (high,) = estimate_object_counts(evidence, one_group, 1)
            alone = images * own_true[drawn].mean()
            margin = (
                t.ppf(0.975, size - 1) * own_true[drawn].std(ddof=1) * np.sqrt(images * (images / size - 1))
            )
            rows.append(
                [
                    low <= total <= high,
                    abs(alone - total) <= margin,
                    high - low,
                    2 * margin,
                    abs(estimate - total),
                ]
            )
    covered, covered_alone, width, width_alone, error = np.mean(rows, 0)
    errors = np.array([np.abs(found.sum(1) - totals).mean(), error]) / totals.mean()
    return [100 * covered, 100 * covered_alone, 100 * width / width_alone, *100 * errors]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("sets", nargs="*", default=sorted(folder.name for folder in DATA.glob("objects/*/")))
    parser.add_argument("--draws", type=int, nargs="+", default=[0], metavar="SEED")
    parser.add_argument("--samples", type=int, default=1000)
    parser.add_argument("--size", type=int, default=15)
    arguments = parser.parse_args()
    rows = []
    for name in arguments.sets:
        by_draw = [
            measure(*search(name, draw), arguments.samples, arguments.size) for draw in arguments.draws
        ]
        rows.append([name, *np.mean(by_draw, 0)])
    headings = [
        "Set",
        "Coverage",
        "Sample alone",
        "Width, of the sample's",
        "Finder's error",
        "Estimate's error",
    ]
    table(headings, with_mean(rows))


if __name__ == "__main__":
    main()
