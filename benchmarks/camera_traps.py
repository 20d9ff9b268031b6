"""Accuracy by frame on a trail camera, with examples from half of the days; and the speed on large frames.

python benchmarks/camera_traps.py [--draws 5] [--outside] [--speed]
"""

import argparse
import csv
import io
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from baseline import DATA, baseline_on, features, table
from PIL import Image

from fewshot_gui import Project
from fewshot_gui.images.headers import read_header
from fewshot_gui.training.evaluation import Outcome, judge

CAMERA = DATA / "traps" / "nacti_one_camera"
SHOTS = 5, 16
LARGE_FRAMES, MEGAPIXELS = 100, (2, 8, 20)

with (CAMERA / "labels.csv").open() as file:
    PATHS, LABELS = np.array(sorted((row["path"], row["label"]) for row in csv.DictReader(file))).T


def draws(count: int, shots: int) -> Iterator[tuple[list[str], np.ndarray, np.ndarray]]:
    """The classes, the examples by class, and the queries. No day is on both sides, so no sequence is."""
    days = np.array([read_header(CAMERA / path)["captured"] // 86_400 for path in PATHS])
    for seed in range(count):
        random, distinct = np.random.default_rng(seed), np.unique(days)
        first = np.isin(days, random.permutation(distinct)[: len(distinct) // 2])
        names = [
            name for name in np.unique(LABELS).tolist() if (first & (name == LABELS)).sum() >= max(SHOTS)
        ]
        examples = [random.permutation(np.flatnonzero(first & (name == LABELS)))[:shots] for name in names]
        yield names, np.array(examples), np.flatnonzero(~first & np.isin(LABELS, names))


def judged(project: Project, names: list[str], queries: np.ndarray) -> Outcome:
    results = project.predictions()
    rows = np.array([results.items.row(Path(path).name) for path in PATHS[queries]])
    return judge(torch.from_numpy(results.logits(rows)), answers(names, queries))


def answers(names: list[str], queries: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(np.searchsorted(names, LABELS[queries]))


def in_project(scratch: Path, count: int, *, camera_traps: bool) -> Iterator[list[Outcome]]:
    with Project.create(
        scratch / f"{camera_traps}.fewshot", CAMERA / "images", camera_traps=camera_traps
    ) as project:
        project.embed()
        for shots in SHOTS:
            outcomes = []
            for names, examples, queries in draws(count, shots):
                project.label_many(
                    {
                        name: [CAMERA / path for path in PATHS[own]]
                        for name, own in zip(names, examples, strict=True)
                    }
                )
                outcomes.append(judged(project, names, queries))
                project.undo()
            yield outcomes


def from_outside(scratch: Path, count: int) -> Iterator[list[Outcome]]:
    """The folder holds the queries alone, as with `fewshot classify --support DIR`."""
    for shots in SHOTS:
        outcomes = []
        for names, examples, queries in draws(count, shots):
            folder = Path(tempfile.mkdtemp(dir=scratch))
            for path in PATHS[queries]:
                shutil.copy(CAMERA / path, folder)
            with Project.create(folder / "labels.fewshot", folder, camera_traps=True) as project:
                project.label_many(
                    {
                        name: [CAMERA / path for path in PATHS[own]]
                        for name, own in zip(names, examples, strict=True)
                    }
                )
                project.embed()
                outcomes.append(judged(project, names, queries))
        yield outcomes


def logistic_regression(count: int) -> Iterator[list[Outcome]]:
    classify = baseline_on(features([CAMERA / path for path in PATHS]))
    for shots in SHOTS:
        yield [
            judge(
                classify(
                    torch.from_numpy(examples.ravel()), torch.arange(len(names)).repeat_interleave(shots)
                ).logits[queries],
                answers(names, queries),
            )
            for names, examples, queries in draws(count, shots)
        ]


def large_frames(folder: Path, megapixels: int, mark: int) -> None:
    """Write copies of a trail camera's photo at that size, which differ in two trailing bytes."""
    height, encoded = round((megapixels * 1e6 * 3 / 4) ** 0.5), io.BytesIO()
    with Image.open(next((DATA / "camera").glob("Bushnell*"))) as photo:
        photo.resize((height * 4 // 3, height)).save(encoded, "JPEG", quality=90)
    folder.mkdir()
    for number in range(LARGE_FRAMES):
        (folder / f"{number}.jpg").write_bytes(encoded.getvalue() + bytes([mark, number]))


def speed(scratch: Path) -> None:
    """Time the reading of new frames, once one frame has compiled the trunks."""
    os.environ["FEWSHOT_CACHE"], rates = str(scratch / "cache"), []
    for camera_traps in (False, True):
        (folder := scratch / str(camera_traps)).mkdir()
        with Project.create(folder / "labels.fewshot", folder, camera_traps=camera_traps) as project:
            shutil.copy(CAMERA / PATHS[0], folder)
            project.embed()
            for size in MEGAPIXELS:
                large_frames(folder / str(size), size, mark=camera_traps)
                start = time.perf_counter()
                project.embed()
                rates.append(LARGE_FRAMES / (time.perf_counter() - start))
    rows = zip(MEGAPIXELS, rates, rates[len(MEGAPIXELS) :], strict=False)
    table(["Megapixels", "Frames a second, as whole images", "As a camera trap's"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--outside", action="store_true", help="also with examples from outside the folder")
    parser.add_argument("--no-baseline", action="store_true", help="leave out transformers")
    parser.add_argument("--speed", action="store_true", help="only the speed on large frames")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch, count = Path(temporary), arguments.draws
        if arguments.speed:
            return speed(scratch)
        contenders = {
            "Camera traps": in_project(scratch, count, camera_traps=True),
            "Whole frames": in_project(scratch, count, camera_traps=False),
        }
        if arguments.outside:
            contenders["Camera traps, examples from outside"] = from_outside(scratch, count)
        if not arguments.no_baseline:
            contenders["Logistic regression"] = logistic_regression(count)
        rows = (
            [
                name,
                *np.array([[list(vars(each).values()) for each in own] for own in found]).mean(1).T.ravel(),
            ]
            for name, found in contenders.items()
        )
        measures = "Accuracy", "Mean recall", "Calibration error"
        return table(["", *(f"{measure} at {shots}" for measure in measures for shots in SHOTS)], rows)


if __name__ == "__main__":
    main()
