"""What `Project.adapt` gains, and how long it takes, on the draws of the accuracy benchmark.

python benchmarks/adapting.py [--shots 5 16] [--draws 3] [--examples-only]
"""

import argparse
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from baseline import baseline_on, eval_sets, table

from fewshot_gui import Project
from fewshot_gui.training import adaptation_recipe
from fewshot_gui.training.datasets import list_images
from fewshot_gui.training.evaluation import draw_examples, interval, judge, rest

COLUMNS = ["Baseline", "Default", "Adapted", "Its mean recall", "Unknown, %", "Kept, %", "Seconds"]


def trial(folder: Path, examples: list[Path], queries: list[Path]) -> list[float]:
    """The figures of `COLUMNS`, after the first."""
    truth = np.array([file.relative_to(folder).parts[0] for file in queries])
    with (
        tempfile.TemporaryDirectory() as scratch,
        Project.create(Path(scratch, "p.fewshot"), folder) as project,
    ):
        project.embed()
        for file in examples:
            project.label([file], file.relative_to(folder).parts[0])
        before = truth == [project.prediction(file).nearest for file in queries]
        start = time.perf_counter()
        kept = project.adapt().kept
        seconds = time.perf_counter() - start
        predictions = [project.prediction(file) for file in queries]
    after = truth == [each.nearest for each in predictions]
    recall = np.mean([after[truth == each].mean() for each in set(truth)])
    unknown = np.mean([each.status == "unknown" for each in predictions])
    return [*(100 * float(each) for each in (before.mean(), after.mean(), recall, unknown, kept)), seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--shots", type=int, nargs="+", default=[5, 16])
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--examples-only", action="store_true", help="learn from no unlabelled image")
    arguments, sets = parser.parse_args(), list(eval_sets())
    if arguments.examples_only:
        adaptation_recipe.RECIPE = replace(adaptation_recipe.RECIPE, trusted=0)
    found = np.zeros((len(arguments.shots), arguments.draws, len(sets), len(COLUMNS)))
    for draw, column, number in np.ndindex(arguments.draws, len(arguments.shots), len(sets)):
        (folder, tokens), shots = sets[number], arguments.shots[column]
        files, labels = list_images(folder.resolve())
        examples = draw_examples(labels, shots, draw)
        queries = rest(labels, examples).nonzero()[:, 0]
        base = judge(
            baseline_on(tokens)(examples, labels[examples]).logits[queries], labels[queries]
        ).accuracy
        ours = trial(folder.resolve(), *([files[row] for row in rows] for rows in (examples, queries)))
        found[column, draw, number] = base, *ours
        print(folder.name, shots, draw, found[column, draw, number].round(1).tolist(), file=sys.stderr)

    for shots, figures in zip(arguments.shots, found, strict=True):
        rows = []
        for name, draws in [
            *((s[0].name, figures[:, n]) for n, s in enumerate(sets)),
            ("Mean", figures.mean(1)),
        ]:
            gains = draws[:, 2] - draws[:, 0]
            rows.append([name, f"{gains.mean():+.1f} ± {interval(gains.tolist()):.1f}", *draws.mean(0)])
        table([f"{shots} examples", "Over the baseline", *COLUMNS], rows)


if __name__ == "__main__":
    main()
