"""The calibration error of a project's confidence, before and after its answers have corrected it.

python benchmarks/confidence.py [few missing answers] [--sets train/clothing ...] [--draws 5]
"""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from baseline import DATA, eval_folders, table

from fewshot_gui import Project
from fewshot_gui.items import Status
from fewshot_gui.methods.confidence import TestedPredictions
from fewshot_gui.training.datasets import list_images
from fewshot_gui.training.evaluation import calibration_error, draw_examples

SHOTS = 5, 16
ANSWERS, PAGE, AT_ONCE = 200, 20, 1200
PAGES_AFTER = 2


@contextmanager
def project_on(folder: Path) -> Iterator[Project]:
    with TemporaryDirectory() as scratch, Project.create(Path(scratch, "p.fewshot"), folder) as project:
        project.embed()
        yield project


def answer(project: Project, paths: list[str]) -> None:
    by_class: dict[str, list[str]] = {}
    for path in paths:
        by_class.setdefault(path.partition("/")[0], []).append(path)
    project.label_many(by_class)


def errors_and_reset(project: Project) -> list[float]:
    """Return the errors without the correction and with it, the accuracy and the share of unknown images.

    They are of the unlabelled images. Then undo every label.
    """
    results = project.predictions()
    assert results.fit
    uncorrected = results.predictor.fit_without(results.fit, np.empty(0, np.int64))
    assert uncorrected
    rows = np.flatnonzero(results.predictions.unanswered())
    truth = [project.pipeline.images.items.paths[row].partition("/")[0] for row in rows]
    errors = []
    for scores in (uncorrected.scores(results.slots[rows]), results.fit.scores(results.slots[rows])):
        is_right = np.array(results.classes)[scores.nearest] == truth
        errors.append(
            100 * calibration_error(torch.from_numpy(scores.confidence), torch.from_numpy(is_right))
        )
    unknown = results.predictions.status[rows] == Status.UNKNOWN
    while project.undo():
        pass
    project.predictions()  # so that the next answers test no earlier fit
    results.predictor.confidence_tests.tested = TestedPredictions.none()
    return [*errors, 100 * is_right.mean(), 100 * unknown.mean()]


def few(folders: list[Path], draws: int) -> None:
    """So many examples of each class, given at once."""
    rows = []
    for folder in folders:
        files, labels = list_images(folder)
        paths = [file.relative_to(folder).as_posix() for file in files]
        found = np.zeros((draws, len(SHOTS), 2))
        with project_on(folder) as project:
            for draw, column in np.ndindex(draws, len(SHOTS)):
                answer(project, [paths[row] for row in draw_examples(labels, SHOTS[column], draw)])
                found[draw, column] = errors_and_reset(project)[:2]
        rows.append([folder.name, *found.mean(0).ravel()])
    rows.append(["Mean", *np.mean([row[1:] for row in rows], 0)])
    table(
        ["Examples a class", *(f"{shots}: {side}" for shots in SHOTS for side in ("before", "after"))], rows
    )


def missing(folders: list[Path], draws: int) -> None:
    """Five examples of two thirds of the classes, then answers to the project's own questions."""
    rows = []
    for folder in folders:
        files, labels = list_images(folder)
        paths = [file.relative_to(folder).as_posix() for file in files]
        classes = int(max(labels)) + 1
        found = np.zeros((draws, 2, 2))
        with project_on(folder) as project:
            for draw, column in np.ndindex(draws, 2):
                left_out = np.random.default_rng(draw).permutation(classes)[: round(classes / 3)]
                examples = draw_examples(labels, SHOTS[0], draw)
                answer(project, [paths[row] for row in examples if int(labels[row]) not in left_out])
                for _ in range(column * PAGES_AFTER):
                    answer(project, project.suggest(PAGE))
                found[draw, column] = errors_and_reset(project)[:2]
        rows.append([folder.name, *found.mean(0).ravel()])
    rows.append(["Mean", *np.mean([row[1:] for row in rows], 0)])
    headings = (
        f"{count} answers: {side}" for count in (0, PAGES_AFTER * PAGE) for side in ("before", "after")
    )
    table(["A third of the classes missing", *headings], rows)


def answers(folders: list[Path], draws: int) -> None:
    """Answers to a page at a time: of random images, or of the project's own questions. Then many at once."""
    rows = []
    for folder in folders:
        at_random, to_questions, at_once = [], [], []
        with project_on(folder) as project:
            paths = list(project.pipeline.images.items.paths)
            for draw in range(draws):
                chosen = np.random.default_rng(draw).permutation(paths)[:AT_ONCE].tolist()
                for start in range(0, ANSWERS, PAGE):
                    project.predictions()
                    answer(project, chosen[start : start + PAGE])
                at_random.append(errors_and_reset(project))
                answer(project, chosen[:PAGE])  # or every draw would ask the same
                for _ in range(PAGE, ANSWERS, PAGE):
                    answer(project, project.suggest(PAGE))
                to_questions.append(errors_and_reset(project))
                answer(project, chosen)
                at_once.append(errors_and_reset(project))
        ways = {"random": at_random, "its questions": to_questions, f"{AT_ONCE} at once": at_once}
        rows += [[f"{folder.name}, {way}", *np.mean(found, 0)] for way, found in ways.items()]
    table([f"{ANSWERS} answers", "Error before", "after", "Accuracy", "Unknown"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=["few", "missing", "answers"])
    parser.add_argument("--sets", nargs="+", help="by default the evaluation sets, then the large ones")
    parser.add_argument("--draws", type=int, default=5)
    arguments = parser.parse_args()
    chosen = [DATA / name for name in arguments.sets or ()]
    if "few" in arguments.parts:
        few(chosen or eval_folders(), arguments.draws)
    if "missing" in arguments.parts:
        missing(chosen or eval_folders(), arguments.draws)
    if "answers" in arguments.parts:
        answers(chosen or sorted((DATA / "large").glob("*/")), arguments.draws)


if __name__ == "__main__":
    main()
