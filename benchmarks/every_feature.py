"""The seconds that each feature takes from Python and from the command, on a small and a large folder.

python benchmarks/every_feature.py [SET ...]

Each set is a folder of class folders, and a seventh of its images get their labels. Embeddings come from the
cache, so run it twice: `reading.py` times the first pass over a folder, and `live.py` the window.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from baseline import DATA

from fewshot_gui import Project, export, import_labels
from fewshot_gui.images import scan

SETS = DATA / "eval" / "gtsrb", DATA / "large" / "plankton121"
EXPORTS = {
    "csv": "labels.csv",
    "jsonl": "labels.jsonl",
    "counts": "counts.csv",
    "shares": "shares.csv",
    "sorted": "sorted",
    "folders": "folders",
    "huggingface": "huggingface",
    "fiftyone": "fiftyone",
    "label-studio": "tasks",
    "ecotaxa": "ecotaxa.zip",
    "xmp": "sidecars",
    "html": "report.html",
    "onnx": "model.onnx",
}

Step = tuple[str, Callable[[], object]]


def class_of(path: str) -> str:
    return path.split("/")[0]


def audit(project: Project, most_answers: int = 20) -> None:
    project.start_audit(0.5)
    for _ in range(most_answers):
        question = project.audits[-1].question
        if question is None:
            break
        project.answer_audit(class_of(question))


def python_steps(project: Project, scratch: Path) -> Iterator[Step]:
    paths = list(scan(project.folder).paths)
    random.Random(0).shuffle(paths)
    examples = defaultdict(list)
    for path in paths[: len(paths) // 7]:
        examples[class_of(path)].append(path)
    last = paths[-1]

    def correct() -> None:
        project.label([last], class_of(last))
        project.prediction(paths[-2])

    def label_a_sample() -> None:
        for path in project.sample(30):
            project.label([path], class_of(path))

    yield "embed, from the cache", project.embed
    yield "label_many", partial(project.label_many, examples)
    yield "The first prediction", partial(project.prediction, last)
    yield "Every prediction", lambda: list(project.predictions())
    yield "A correction, and a prediction", correct
    yield "undo", project.undo
    yield "suggest", partial(project.suggest, 20)
    yield "next_page", project.next_page
    yield "groups", project.groups
    yield "repeats", project.repeats
    yield "suspects", project.suspects
    yield "30 labels of a sample", label_a_sample
    yield "shares", project.shares
    yield "An audit's first 20 answers", partial(audit, project)
    for name, target in EXPORTS.items():
        yield f"export {name}", partial(export, project, scratch / target, name)
    yield "import_labels", partial(import_labels, project, scratch / "labels.csv")


def command_steps(folder: Path, scratch: Path) -> Iterator[Step]:
    project, out = scratch / "project.fewshot", scratch / "out.csv"
    commands = {
        "models": ["models"],
        "embed, from the cache": ["embed", folder],
        "classify by examples": ["classify", folder, "--support", scratch / "folders", "--out", out],
        "classify by a project": ["classify", folder, "--support", project, "--out", out, "--overwrite"],
        "import": ["import", scratch / "new.fewshot", scratch / "labels.csv", "--folder", folder],
        "metadata": ["metadata", project],
        "export csv": ["export", project, "--out", out, "--overwrite"],
    }
    for name, arguments in commands.items():
        command = [sys.executable, "-m", "fewshot_gui", *arguments]
        yield f"fewshot {name}", partial(subprocess.run, command, check=True, capture_output=True)


def seconds_of(steps: Iterator[Step]) -> dict[str, float]:
    seconds = {}
    for name, step in steps:
        start = time.perf_counter()
        step()
        seconds[name] = time.perf_counter() - start
    return seconds


def time_features(folder: Path) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        with Project.create(scratch / "project.fewshot", folder) as project:
            seconds = seconds_of(python_steps(project, scratch))
        return seconds | seconds_of(command_steps(folder, scratch))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", nargs="*", type=Path, default=SETS)
    folders = parser.parse_args().sets
    columns = [time_features(folder) for folder in folders]
    print("| Seconds |", " | ".join(folder.name for folder in folders), "|")
    print("|---" * (len(folders) + 1) + "|")
    for name in sorted(columns[-1], key=columns[-1].__getitem__, reverse=True):
        print(f"| {name} |", " | ".join(f"{seconds[name]:.2f}" for seconds in columns), "|")


if __name__ == "__main__":
    main()
