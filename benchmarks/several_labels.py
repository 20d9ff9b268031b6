"""Several labels an image, on mosaics that are composed from two to four images of each set.

python benchmarks/several_labels.py [--draws 5] [--self-supervised]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import torch
from baseline import DATA, baseline_on, eval_folders, features, table, with_mean
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, precision_recall_curve, roc_auc_score

from fewshot_gui import Project
from fewshot_gui.backbones import load_model
from fewshot_gui.methods import load_method
from fewshot_gui.methods.presence import Presence, Question
from fewshot_gui.progress import ignore
from fewshot_gui.training import presence_training as training
from fewshot_gui.training.datasets import list_images
from fewshot_gui.training.evaluation import interval
from fewshot_gui.training.loop import Run
from fewshot_gui.training.mosaics import compose_mosaics

MOSAICS, SHOTS = 200, 10
COLUMNS = ["Average precision", "Precision at 50% recall", "At 75%", "ROC-AUC"]

Rows = NDArray[np.int64]
Draw = list[tuple[Rows, Rows]]
"""For each class, the rows of its examples of yes and of no."""


def draw_examples(truth: NDArray[np.bool_], seed: int) -> Draw:
    random = np.random.default_rng(seed)
    return [
        (random.permutation(np.flatnonzero(has))[:SHOTS], random.permutation(np.flatnonzero(~has))[:SHOTS])
        for has in truth.T
    ]


def judge(scores: NDArray[np.floating], truth: NDArray[np.bool_], draw: Draw) -> NDArray[np.float64]:
    """The figures of `COLUMNS` from [N, C] scores, as means over the classes, without their examples."""
    figures = []
    for column, examples in enumerate(draw):
        asked = np.setdiff1d(np.arange(len(truth)), np.concatenate(examples))
        has, score = truth[asked, column], scores[asked, column]
        precision, recall, _ = precision_recall_curve(has, score)
        at_recalls = [precision[recall >= least][-1] for least in (0.5, 0.75)]
        figures.append([average_precision_score(has, score), *at_recalls, roc_auc_score(has, score)])
    return 100 * np.mean(figures, 0)


def by_baseline(tokens: torch.Tensor, draw: Draw) -> NDArray[np.float32]:
    classify = baseline_on(tokens)
    answers = (
        classify(torch.tensor([*no, *yes]), torch.tensor([0] * len(no) + [1] * len(yes))) for yes, no in draw
    )
    return np.column_stack([each.logits[:, 1] - each.logits[:, 0] for each in answers])


def by_project(project: Project, files: list[Path], draw: Draw, *, noes: bool = True) -> NDArray[np.float64]:
    project.unlabel(files)
    for column, (yes, no) in enumerate(draw):
        project.label([files[row] for row in yes], str(column))
        project.reject([files[row] for row in no if noes], str(column))
    return -np.array([list(each.distances.values()) for each in project.predictions()])


def one_set(folder: Path, draws: int) -> dict[str, NDArray[np.float64]]:
    """[draws, COLUMNS] for each way of answering."""
    images, labels = list_images(folder)
    with tempfile.TemporaryDirectory() as scratch:
        files, truth = compose_mosaics(images, labels.numpy(), Path(scratch, "mosaics"), MOSAICS)
        truth = truth[:, truth.sum(0) >= SHOTS + 5]
        tokens, drawn = features(files), [draw_examples(truth, seed) for seed in range(draws)]
        scores = {"Baseline": [by_baseline(tokens, draw) for draw in drawn]}
        with Project.create(Path(scratch, "p.fewshot"), files[0].parent, multi_label=True) as project:
            project.embed()
            scores["Default"] = [by_project(project, files, draw) for draw in drawn]
            scores["With no example of no"] = [by_project(project, files, draw, noes=False) for draw in drawn]
            project.frame()
            project.embed()
            scores["Without tiles"] = [by_project(project, files, draw) for draw in drawn]
    return {
        name: np.array([judge(each, truth, draw) for each, draw in zip(found, drawn, strict=True)])
        for name, found in scores.items()
    }


def compare(draws: int) -> None:
    sets = {folder.name: one_set(folder, draws) for folder in eval_folders()}
    means = {way: np.mean([each[way] for each in sets.values()], 0) for way in next(iter(sets.values()))}
    table(["", *COLUMNS], ([way, *figures.mean(0)] for way, figures in means.items()))
    rows = []
    for name, ways in (sets | {"Mean": means}).items():
        base, ours = ways["Baseline"][:, 0], ways["Default"][:, 0]
        rows.append(
            [name, base.mean(), ours.mean(), f"{(ours - base).mean():+.1f} ± {interval([*ours - base]):.1f}"]
        )
    table(["Average precision", "Baseline", "Default", "Gain"], rows)


def ablate(draws: int, steps: int = 300) -> None:
    """The head untrained, meta-trained on the classes, and on clusters of tiles as well."""
    model = load_model("default")
    sets = [training.read_mosaics(model, each, ignore) for each in sorted((DATA / "train").glob("*/"))]
    folders = training.training_folders(model, sets)
    extra = [training.self_supervised(each) for each in folders[::5] * 2]
    heads = {
        "Untrained": Presence().requires_grad_(False),
        "Classes": training.train_presence(folders, [], Run(steps)),
        "Classes and clusters": training.train_presence(folders + extra, [], Run(steps)),
    }
    rows = []
    for path in eval_folders():
        folder = training.Folder.of(load_method(model), training.read_mosaics(model, path, ignore))
        bags, truth = folder.bags, folder.truth.numpy()
        truth = truth[:, truth.sum(0) >= SHOTS + 5]
        found = np.zeros((draws, len(heads)))
        for seed in range(draws):
            draw = draw_examples(truth, seed)
            questions = [
                Question(bags[yes], torch.ones(bags[yes].shape[:2]).bool(), bags[no]) for yes, no in draw
            ]
            for column, head in enumerate(heads.values()):
                scores = np.column_stack([head.fit(folder.survey, each)(bags) for each in questions])
                found[seed, column] = judge(scores, truth, draw)[0]
        rows.append([path.name, *found.mean(0)])
    table(["Average precision", *heads], with_mean(rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--self-supervised", action="store_true", help="what such tasks add to meta-training")
    arguments = parser.parse_args()
    (ablate if arguments.self_supervised else compare)(arguments.draws)
