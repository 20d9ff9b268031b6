"""How often the intervals of class shares hold the truth, and how wide they are beside Wilson's.

python benchmarks/shares.py [--sets plankton121 ...] [--draws 20] [--public 3]

Each draw starts with labels that favour some classes, then takes a random sample. Every class of the set
counts, also one that has no label yet. The draws run on arrays; `--public` makes some through `Project` too.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import torch
from baseline import DATA, table
from numpy.typing import NDArray

from fewshot_gui import Project
from fewshot_gui.backbones import load_model
from fewshot_gui.methods import load_method
from fewshot_gui.methods.contract import Support
from fewshot_gui.review.shares import FOLDS, Evidence, Numbers, estimate_counts, to_total
from fewshot_gui.training.datasets import list_images, read_dataset

Rows = NDArray[np.int64]

EARLIER, SAMPLED = (100, 1200), (200, 500)
BANDS = {"Under 0.2%": (0, 0.002), "0.2 to 1%": (0.002, 0.01), "1 to 3%": (0.01, 0.03), "More": (0.03, 1)}
STATIONS, LATER = 10, 500


class Outcome(NamedTuple):
    """Shares, one for each class in each group."""

    truth: Numbers
    share: Numbers
    low: Numbers
    high: Numbers
    model: Numbers  # its plain count
    sample: Numbers  # the labels, and the sample's proportions for the rest
    wilson: Numbers  # the width of its interval

    @classmethod
    def joined(cls, parts: list["Outcome"]) -> "Outcome":
        return cls._make(np.concatenate(parts, axis=1))

    def coverage(self, least: float = -1, most: float = 1) -> float | str:
        held = (self.low - 1e-9 <= self.truth) & (self.truth <= self.high + 1e-9)
        band = (least < self.truth) & (self.truth <= most)
        return 100 * float(held[band].mean()) if band.any() else ""

    def width(self) -> str:
        return f"{(self.high - self.low).mean() / self.wilson.mean():.2f}"

    def errors(self) -> list[str]:
        """Return the root mean square errors, in percentage points."""
        found = (self.share, self.model, self.sample)
        return [f"{100 * np.sqrt(np.mean((each - self.truth) ** 2)):.2f}" for each in found]


class Folder:
    def __init__(self, path: Path) -> None:
        model = load_model("default")
        self.path, self.method = path, load_method(model, "prototypical")
        dataset = read_dataset(model, path)
        self.space, self.labels = self.method.prepare(dataset.embeddings), dataset.labels.numpy()
        self.size, self.ways = len(self.labels), dataset.ways

    def by_hand(self, count: int, among: Rows, random: np.random.Generator) -> Rows:
        """Return images that are no random sample: some classes are picked far more readily than others."""
        odds = np.exp(random.normal(size=self.ways))[self.labels[among]]
        return random.choice(among, count, replace=False, p=odds / odds.sum())

    def stations(self, random: np.random.Generator) -> Rows:
        """Return a station for each image. Each class is common at a few, and absent from others."""
        odds = random.dirichlet(np.full(STATIONS, 0.3), self.ways).cumsum(1)[self.labels]
        stations: Rows = (random.random((self.size, 1)) > odds[:, :-1]).sum(1)
        return stations

    def probabilities(self, examples: Rows, queries: Rows) -> Numbers:
        known, given = np.unique(self.labels[examples], return_inverse=True)
        support = Support(self.space.points[examples], torch.from_numpy(given), len(known))
        found = np.zeros((len(queries), self.ways))
        found[:, known] = (
            self.method.fit(self.space, support).score(self.space.points[queries]).logits.softmax(1)
        )
        return found


class Draw:
    """Earlier labels and a sample, with the fits that `Project.shares` would make."""

    def __init__(self, folder: Folder, earlier: Rows, sample: Rows, random: np.random.Generator) -> None:
        self.folder, self.sample, self.labelled = folder, sample, np.append(earlier, sample)
        self.rest = np.setdiff1d(np.arange(folder.size), self.labelled)
        self.now = folder.probabilities(self.labelled, np.arange(folder.size))
        self.held_out = np.full((folder.size, folder.ways), np.nan)
        for own in np.array_split(random.permutation(np.append(self.rest, sample)), FOLDS):
            self.held_out[own] = folder.probabilities(np.setdiff1d(self.labelled, own), own)

    def outcome(self, groups: Rows | None = None, later: Rows | None = None) -> Outcome:
        labels, rows = self.folder.labels, np.arange(self.folder.size)
        groups = np.zeros_like(rows) if groups is None else np.unique(groups, return_inverse=True)[1]
        answered = np.isin(rows, self.labelled if later is None else np.append(self.labelled, later))
        predicted, drawn = np.where(answered, labels, self.now.argmax(1)), np.isin(rows, self.sample) * 1.0
        evidence = (
            Evidence(answered & (labels == each), answered, predicted == each, self.held_out[:, each], drawn)
            for each in range(self.folder.ways)
        )
        counts = np.array([estimate_counts(each, groups, groups.max() + 1) for each in evidence])
        (known, estimate, low, high), sizes = counts.transpose(1, 2, 0), np.bincount(groups)
        estimate = to_total(known, estimate, sizes * 1.0)

        def count(classes: Rows, among: Rows) -> Numbers:
            cells = groups[among] * self.folder.ways + classes[among]
            return np.bincount(cells, minlength=known.size).reshape(known.shape) * 1.0

        found = estimate, np.minimum(low, estimate), np.maximum(high, estimate)
        shares = np.array([count(labels, rows), *found, count(predicted, rows)]) / sizes[:, None]
        seen = count(labels, self.sample)
        sampled = np.maximum(seen.sum(1, keepdims=True), 1e-9)
        alone = (known + (sizes - known.sum(1))[:, None] * seen / sampled) / sizes[:, None]
        return Outcome._make(each.ravel() for each in (*shares, alone, wilson(seen / sampled, sampled)))


def wilson(share: Numbers, count: Numbers) -> Numbers:
    z = 1.96
    width: Numbers = 2 * z * np.sqrt(share * (1 - share) / count + (z / count) ** 2 / 4) / (1 + z**2 / count)
    return width


def on_arrays(folder: Folder, draws: int) -> None:
    rows, everything = [], np.arange(folder.size)
    cases: dict[str, list[Outcome]] = {}
    for earlier_count in EARLIER:
        for sampled in SAMPLED:
            found = []
            for seed in range(draws):
                random = np.random.default_rng([1, seed, earlier_count, sampled])
                earlier = folder.by_hand(earlier_count, everything, random)
                sample = random.choice(np.setdiff1d(everything, earlier), sampled, replace=False)
                found.append((draw := Draw(folder, earlier, sample, random)).outcome())
                for name, outcome in harder_cases(draw, random):
                    cases.setdefault(name, []).append(outcome)
            rows.append(summary(f"{earlier_count:,} labels, sample of {sampled}", Outcome.joined(found)))
    rows += [summary(name, Outcome.joined(found)) for name, found in cases.items()]
    table([folder.path.name, "Covered", *BANDS, "Width / Wilson's", "Error", "Model's", "Sample's"], rows)


def harder_cases(draw: Draw, random: np.random.Generator) -> Iterator[tuple[str, Outcome]]:
    folder, by_doubt = draw.folder, draw.rest[draw.now[draw.rest].max(1).argsort()]
    yield f"Then {LATER} by hand", draw.outcome(later=folder.by_hand(LATER, draw.rest, random))
    yield f"Then the {LATER} most doubtful", draw.outcome(later=by_doubt[:LATER])
    right = draw.rest[draw.now[draw.rest].argmax(1) == folder.labels[draw.rest]]
    yield "Then all that the model has right", draw.outcome(later=right)
    yield f"By {STATIONS} stations", draw.outcome(folder.stations(random))
    yield "By class folder", draw.outcome(folder.labels)


def summary(name: str, found: Outcome) -> list[object]:
    bands = (found.coverage(*band) for band in BANDS.values())
    return [name, found.coverage(), *bands, found.width(), *found.errors()]


def through_project(folder: Folder, draws: int) -> None:
    """Start with answers to `suggest`, and work out each sample's shares both ways."""
    paths = [file.relative_to(folder.path).as_posix() for file in list_images(folder.path)[0]]
    row_of, names = {path: row for row, path in enumerate(paths)}, [path.partition("/")[0] for path in paths]
    classes, public, arrays = list(dict.fromkeys(names)), [], []
    with TemporaryDirectory() as scratch, Project.create(Path(scratch, "p"), folder.path) as project:

        def answer(asked: list[str]) -> Rows:
            given = {name: [path for path in asked if names[row_of[path]] == name] for name in classes}
            project.label_many(given)
            return np.array([row_of[path] for path in asked])

        project.embed()
        earlier = np.concatenate([answer(project.suggest(EARLIER[0] // 4)) for _ in range(4)])
        for seed in range(draws):
            sample = answer(project.sample(SAMPLED[0]))
            arrays.append(Draw(folder, earlier, sample, np.random.default_rng(seed)).outcome())
            found = {each.label: (each.share, each.low, each.high) for each in project.shares()}
            share, low, high = np.array([found[name] for name in classes]).T
            public.append(arrays[-1]._replace(share=share, low=low, high=high))
            project.undo()
    both = {"Through Project": Outcome.joined(public), "On arrays": Outcome.joined(arrays)}
    rows = ([name, each.coverage(), each.width(), each.errors()[0]] for name, each in both.items())
    table([f"{folder.path.name}, the same {draws} samples", "Covered", "Width / Wilson's", "Error"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sets", nargs="+", default=["plankton121", "grocery81", "eurosat10"])
    parser.add_argument("--draws", type=int, default=20, help="for each row of the table")
    parser.add_argument("--public", type=int, default=3, help="draws through the public calls")
    arguments = parser.parse_args()
    torch.set_grad_enabled(False)
    for name in arguments.sets:
        folder = Folder(next(DATA.glob(f"*/{name}")))
        if arguments.draws:
            on_arrays(folder, arguments.draws)
        if arguments.public:
            through_project(folder, arguments.public)


if __name__ == "__main__":
    main()
