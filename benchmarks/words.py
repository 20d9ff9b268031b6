"""What class names give, on the two sets that the head for words was not trained on.

python benchmarks/words.py [--model best] [--draws 10]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import torch
from baseline import DATA, table

from fewshot_gui import Project
from fewshot_gui.images import class_folders
from fewshot_gui.training.datasets import list_images
from fewshot_gui.training.evaluation import draw_examples, rest

SETS = "flowers5", "clothing"
SHOTS = 0, 1, 5


def accuracy(project: Project, files: list[Path], labels: torch.Tensor, shots: int, draws: int) -> float:
    names, found = project.classes, []
    for draw in range(draws if shots else 1):
        examples = draw_examples(labels, shots, draw)
        project.unlabel(files)
        project.label_many(
            {name: [files[row] for row in examples if labels[row] == n] for n, name in enumerate(names)}
        )
        nearest = {project.folder / each.path: each.nearest for each in project.predictions()}
        found.append(
            np.mean(
                [nearest[files[row]] == names[labels[row]] for row in rest(labels, examples).nonzero()[:, 0]]
            )
        )
    return 100 * float(np.mean(found))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--model", default="best")
    arguments = parser.parse_args()
    draws, rows = arguments.draws, []
    for folder in ((DATA / "train" / name).resolve() for name in SETS):
        (files, labels), names = list_images(folder), list(class_folders(folder))
        numbered = [f"class {number + 1}" for number in range(len(names))]
        # The product does not read a name such as "class 1", unless it is given as a description.
        ways = {"No words": [""] * len(names), "Names": names, "“class 1”, read": numbered}
        ways["Names of other classes"] = [*names[1:], names[0]]
        with (
            tempfile.TemporaryDirectory() as scratch,
            Project.create(Path(scratch, "p.fewshot"), folder, model=arguments.model) as project,
        ):
            project.embed()
            for way, texts in ways.items():
                for name, text in zip(numbered, texts, strict=True):
                    project.describe(name, text)
                figures = [
                    accuracy(project, files, labels, k, draws) if k or way == "Names" else "" for k in SHOTS
                ]
                rows.append([folder.name, way, *figures])
    table(["Set", "Examples a class", *map(str, SHOTS)], rows)


if __name__ == "__main__":
    main()
