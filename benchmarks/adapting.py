"""What adapting gains, whether its check keeps the right adapters, and how long it takes.

python benchmarks/adapting.py [SET ...] [--shots 16 | --labels 1200] [--draws 1]

A set is a folder in the data, such as large/grocery81. The default is every evaluation set.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from baseline import DATA, eval_folders, table

from fewshot_gui import Project
from fewshot_gui.progress import ignore
from fewshot_gui.project.edits.adapting import AdaptationRun
from fewshot_gui.training.datasets import list_images
from fewshot_gui.training.evaluation import draw_examples

COLUMNS = ["Held out", "Right before", "Right after", "p", "Kept", "Accuracy", "With the adapters", "Seconds"]


def trial(folder: Path, examples: list[Path], queries: list[Path]) -> list[object]:
    """Return the figures of `COLUMNS`. Adapters that the check refuses are measured too."""

    def class_of(file: Path) -> str:
        return file.relative_to(folder).parts[0]

    def accuracy() -> float:
        project.embed()
        return 100 * float(np.mean([project.prediction(file).nearest == class_of(file) for file in queries]))

    with (
        tempfile.TemporaryDirectory() as scratch,
        Project.create(Path(scratch, "p.fewshot"), folder) as project,
    ):
        project.embed()
        names = sorted({class_of(file) for file in examples})
        project.label_many({name: [file for file in examples if class_of(file) == name] for name in names})
        before, start, adapting = accuracy(), time.process_time(), AdaptationRun(project.pipeline)
        weights, found = adapting.run(ignore)
        seconds = round(time.process_time() - start)
        adapting.conclude(weights, replace(found, kept=True))
        check = found.held_out, found.right_before, found.right_after, f"{found.p_value:.3f}"
        return [*check, "yes" if found.kept else "no", before, accuracy(), seconds]


def trials(folders: list[Path], shots: int, count: int | None, draws: int) -> Iterator[list[object]]:
    for draw in range(draws):
        for folder in folders:
            files, labels = list_images(folder)
            at_random = np.random.default_rng(draw).permutation(len(files))[:count]
            chosen = set((at_random if count else draw_examples(labels, shots, draw)).tolist())
            examples = [file for row, file in enumerate(files) if row in chosen]
            queries = [file for row, file in enumerate(files) if row not in chosen]
            yield [folder.name, *trial(folder, examples, queries)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", nargs="*", metavar="SET")
    parser.add_argument("--shots", type=int, default=16, help="examples a class")
    parser.add_argument("--labels", type=int, help="instead, so many examples drawn at random")
    parser.add_argument("--draws", type=int, default=1)
    arguments = parser.parse_args()
    sets = [each.resolve() for each in [DATA / name for name in arguments.sets] or eval_folders()]
    table(["", *COLUMNS], trials(sets, arguments.shots, arguments.labels, arguments.draws))
