"""Folders of real size, from a few labels to thousands, beside plain heads on the same embeddings.

python benchmarks/learning_curve.py [curve balanced questions unknown mistakes] [--model M] [--method M]
    [--sets plankton121 ...] [--draws 3] [--figure curve.png]
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from baseline import DATA, baseline_on, table
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from fewshot_gui import Project
from fewshot_gui.backbones import Model, load_model
from fewshot_gui.methods import UNKNOWN_ABOVE, load_method
from fewshot_gui.methods.contract import Method, Scores, Space, Support
from fewshot_gui.review.mistakes import suspects
from fewshot_gui.training.datasets import list_images, read_dataset
from fewshot_gui.training.evaluation import Classify, Outcome, draw_examples, judge, rest

LABELS = 50, 100, 200, 400, 800, 1200, 2000, 3000
SHOTS = 1, 2, 4, 8, 16, 32, 64, 128
QUESTIONS, PAGE = 400, 20


@dataclass(frozen=True)
class Folder:
    """One set, embedded and prepared."""

    path: Path
    model: Model
    method_name: str
    method: Method
    space: Space
    embeddings: Tensor
    labels: Tensor
    draws: range

    def classify(self, examples: Tensor, labels: Tensor) -> Scores:
        support = Support(self.space.points[examples], labels, int(labels.max()) + 1)
        return self.method.fit(self.space, support).score(self.space.points)

    def random_rows(self, count: int, draw: int) -> Tensor:
        return torch.from_numpy(np.random.default_rng(draw).permutation(len(self.labels))[:count])

    def outcome(self, classify: Classify, examples: Tensor, queries: Tensor | None = None) -> Outcome:
        """Return the figures on the unlabelled images. One whose class has no example counts as wrong."""
        known, given = self.labels[examples].unique(return_inverse=True)
        logits = torch.full((len(self.labels), int(self.labels.max()) + 1), -torch.inf)
        logits[:, known] = classify(examples, given).logits
        queries = rest(self.labels, examples) if queries is None else queries
        return judge(logits[queries], self.labels[queries])


def plain_heads(folder: Folder) -> dict[str, Classify]:
    """Return the heads that one would try first."""
    parts = folder.embeddings.float().unflatten(1, (len(folder.model.parts), -1))
    joined = normalize(normalize(parts - parts.mean(0), dim=2).flatten(1), dim=1)

    def nearest_mean(examples: Tensor, labels: Tensor) -> Scores:
        means = Support(joined[examples], labels, int(labels.max()) + 1).means
        return Scores(logits := joined @ normalize(means, dim=1).T, -logits.amax(1))

    def kernel_ridge(examples: Tensor, labels: Tensor) -> Scores:
        kernel = rbf_kernel(joined, joined[examples], gamma=0.5)
        fitted = KernelRidge(0.03, kernel="precomputed").fit(kernel[examples], one_hot(labels))
        return Scores(logits := torch.from_numpy(fitted.predict(kernel)).float(), -logits.amax(1))

    return {
        "Logistic regression on the class token": baseline_on(parts[:, 0]),
        "Nearest class mean": nearest_mean,
        "Kernel ridge regression": kernel_ridge,
    }


def means(outcomes: Iterator[Outcome]) -> list[float]:
    return np.mean([[each.accuracy, each.recall, each.calibration_error] for each in outcomes], 0).tolist()


def curve(folder: Folder, *, plain: bool = True) -> dict[str, dict[int, float]]:
    """Labels drawn at random."""
    counts = [each for each in LABELS if each <= 0.75 * len(folder.labels)]
    rows, accuracies = [], {}
    for name, classify in ({"Fewshot": folder.classify} | (plain_heads(folder) if plain else {})).items():
        found = [
            means(folder.outcome(classify, folder.random_rows(count, draw)) for draw in folder.draws)
            for count in counts
        ]
        accuracy, recall, error = zip(*found, strict=True)
        accuracies[name] = dict(zip(counts, accuracy, strict=True))
        rows += [[name, *accuracy]]
        rows += [["Its mean recall", *recall], ["Its calibration error", *error]] * (name == "Fewshot")
    table([f"{folder.path.name}, random labels", *map(str, counts)], rows)
    return accuracies


def balanced(folder: Folder) -> None:
    """So many labels a class, or up to half of a small one. The queries are the other halves."""
    found = np.zeros((len(folder.draws), len(SHOTS), 3))
    for draw in folder.draws:
        every = draw_examples(folder.labels, len(folder.labels), draw)
        classes = folder.labels[every]
        rank = torch.arange(len(every)) - torch.searchsorted(classes, classes)
        offered = rank < folder.labels.bincount()[classes] / 2
        for column, shots in enumerate(SHOTS):
            outcome = folder.outcome(folder.classify, every[offered & (rank < shots)], every[~offered])
            found[draw, column] = means(iter([outcome]))
    names = "Accuracy", "Mean recall", "Calibration error"
    rows = [[name, *each] for name, each in zip(names, found.mean(0).T, strict=True)]
    table([f"{folder.path.name}, labels a class", *map(str, SHOTS)], rows)


def questions(folder: Folder) -> None:
    """A project that starts from nothing, and whose suggestions are answered a page at a time."""
    files = list_images(folder.path)[0]
    row_of = {file.relative_to(folder.path).as_posix(): row for row, file in enumerate(files)}
    count = min(QUESTIONS, len(files) // 6)
    with (
        TemporaryDirectory() as scratch,
        Project.create(
            Path(scratch, "p"), folder.path, model=folder.model.name, method=folder.method_name
        ) as project,
    ):
        project.embed()
        asked: list[int] = []
        while len(asked) < count:
            answers: dict[str, list[str]] = {}
            for path in project.suggest(PAGE):
                answers.setdefault(path.partition("/")[0], []).append(path)
                asked.append(row_of[path])
            project.label_many(answers)
    rare, rows = folder.labels.bincount() < folder.labels.bincount().median(), []
    for name, draws in {
        "Suggested": [torch.tensor(asked)],
        "Random": [folder.random_rows(len(asked), draw) for draw in folder.draws],
    }.items():
        met = np.mean(
            [[len(met), int(rare[met].sum())] for met in (folder.labels[each].unique() for each in draws)], 0
        )
        rows.append([name, *means(folder.outcome(folder.classify, each) for each in draws), *met])
    headings = "Accuracy", "Mean recall", "Calibration error", "Classes met", f"Of the {rare.sum()} rarest"
    table([f"{folder.path.name}, {len(asked)} labels", *headings], rows)


def unknown(folder: Folder) -> None:
    """A third of the classes lose their examples."""
    rows, ways = [], int(folder.labels.max()) + 1
    choices: dict[str, Callable[[int], Tensor]] = {
        "5 a class": lambda draw: draw_examples(folder.labels, 5, draw),
        "1,200 at random": lambda draw: folder.random_rows(1200, draw),
    }
    for name, choose in choices.items():
        found = []
        for draw in folder.draws:
            every, left_out = choose(draw), np.random.default_rng(draw).permutation(ways)[: round(ways / 3)]
            some = every[~torch.isin(folder.labels[every], torch.from_numpy(left_out))]
            novel, queries = ~torch.isin(folder.labels, folder.labels[some]), rest(folder.labels, some)
            novelty, with_all = (
                folder.classify(each, folder.labels[each].unique(return_inverse=True)[1]).novelty
                for each in (some, every)
            )
            flagged = novelty[novel], novelty[queries & ~novel], with_all[rest(folder.labels, every)]
            shares = ((each > UNKNOWN_ABOVE).float().mean() for each in flagged)
            found.append([roc_auc_score(novel[queries], novelty[queries]), *shares])
        rows.append([name, *100 * np.mean(found, 0)])
    table([folder.path.name, "AUROC", "Their images flagged", "Others flagged", "With none left out"], rows)


def mistakes(folder: Folder) -> None:
    """Of some random labels, one in twenty gets another class at random."""
    rows = []
    for count in (450, 1200):
        found = []
        for draw in folder.draws:
            examples, random = folder.random_rows(count, draw), np.random.default_rng(draw)
            known, labels = folder.labels[examples].unique(return_inverse=True)
            planted = random.permutation(len(examples)) < len(examples) // 20
            given = (labels + torch.from_numpy(planted * random.integers(1, len(known), len(planted)))) % len(
                known
            )
            kept, given = given.unique(return_inverse=True)
            support = Support(folder.space.points[examples], given, len(kept))
            flagged = np.isin(np.arange(len(planted)), suspects(folder.method, folder.space, support)[0])
            found.append([flagged[planted].mean(), flagged[~planted].mean()])
        rows.append([count, *100 * np.mean(found, 0)])
    table([f"{folder.path.name}, labels", "Planted mistakes found", "Right labels flagged"], rows)


def draw_figure(curves: dict[str, dict[str, dict[int, float]]], file: Path) -> None:
    from matplotlib import pyplot

    figure, (panels,) = pyplot.subplots(
        1, len(curves), figsize=(11, 3.5), layout="constrained", squeeze=False
    )
    for panel, (name, heads) in zip(panels, curves.items(), strict=True):
        for (head, points), marker in zip(heads.items(), "osv^", strict=False):
            style = (
                {"linewidth": 2.5, "zorder": 3} if head == "Fewshot" else {"linewidth": 1, "markersize": 4}
            )
            panel.semilogx(list(points), list(points.values()), marker=marker, label=head, **style)
        ticks = [each for each in (100, 400, 1200, 3000) if each in points]
        panel.set_xticks(ticks, [f"{each:,}" for each in ticks])
        panel.set(title=name + " (trained on)" * (name != "plankton121"), xlabel="Labels, drawn at random")
        panel.minorticks_off()
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("Unlabelled images right, %")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(file, dpi=100)


def main() -> None:
    parts = {each.__name__: each for each in (curve, balanced, questions, unknown, mistakes)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--model", default="default")
    parser.add_argument("--method", default="prototypical")
    parser.add_argument("--sets", nargs="+", default=["plankton121", "grocery81", "eurosat10"])
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--figure", type=Path, help="add the plain heads to the curves, and draw them here")
    arguments, curves = parser.parse_args(), {}
    model = load_model(arguments.model)
    method = load_method(model, arguments.method)
    for name in arguments.sets:
        path = next(DATA.glob(f"*/{name}"))
        dataset = read_dataset(model, path, crops=method.uses_crops)
        space, draws = method.prepare(dataset.embeddings, dataset.crops), range(arguments.draws)
        folder = Folder(
            path, model, arguments.method, method, space, dataset.embeddings, dataset.labels, draws
        )
        for part in arguments.parts:
            if part == "curve":
                curves[name] = curve(folder, plain=bool(arguments.figure))
            else:
                parts[part](folder)
    if arguments.figure:
        draw_figure(curves, arguments.figure)


if __name__ == "__main__":
    main()
