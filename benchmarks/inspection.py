"""Inspection: how well it ranks defects, whether its threshold holds, what verdicts add, and what it costs.

    python benchmarks/inspection.py accuracy|threshold|loop|speed|watch

It needs the data sets that `docs/development/building.md` describes.
"""

import argparse
import os
import resource
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import torch
from inspection_data import REPORTING, TUNING
from PIL import Image

from fewshot_gui import Project
from fewshot_gui.exchange.ledger import Entry, Ledger
from fewshot_gui.exchange.unattended import TABLE, UnattendedSort
from fewshot_gui.images.files import image_version
from fewshot_gui.methods.normal import threshold_for
from fewshot_gui.methods.spread import unit_parts
from fewshot_gui.progress import Progress

DATA = Path(os.environ.get("FEWSHOT_DATA", "../shared/data"))
SETS = TUNING | REPORTING
EXAMPLES = 16


@contextmanager
def project_of(name: str) -> Iterator[tuple[Project, list[str], list[str]]]:
    """Yield a project of a set's images, with the paths of the good and of the defective ones."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "parts")
        folder.mkdir()
        paths: list[list[str]] = [[], []]
        for kind, files in enumerate(SETS[name](DATA)):
            for number, data in enumerate(dict.fromkeys(files)):
                paths[kind].append(f"{number}-{kind}.jpg")
                (folder / paths[kind][-1]).write_bytes(data)
        with Project.create(Path(scratch, "p.fewshot"), folder) as project:
            yield project, paths[0], paths[1]


def auroc(good: np.ndarray, defective: np.ndarray) -> float:
    return 100 * float(np.mean(defective[:, None] > good))


def novelties(project: Project, paths: list[str]) -> np.ndarray:
    by_path = {prediction.path: prediction.novelty for prediction in project.predictions()}
    return np.array([by_path[path] for path in paths])


def accuracy(draws: int = 5) -> None:
    """Draw the good examples, and judge the other images with and without a normal class."""
    print("| Set | AUROC, plain | AUROC, normal | Good flagged, plain | Normal |")
    rows = []
    for name in SETS:
        figures = []
        with project_of(name) as (project, good, defective):
            project.embed()
            for seed in range(draws):
                order = np.random.default_rng(seed).permutation(good).tolist()
                examples, others = order[:EXAMPLES], order[EXAMPLES:]
                project.label(examples, "good")
                plain = novelties(project, others), novelties(project, defective)
                plain_flagged = np.mean(plain[0] > project.predictions().unknown_above)
                project.set_normal("good")
                normal = novelties(project, others), novelties(project, defective)
                flagged = [plain_flagged, np.mean(normal[0] > 1)]
                figures.append([auroc(*plain), auroc(*normal), *(100 * share for share in flagged)])
                project.delete_class("good")
        rows.append(np.mean(figures, 0))
        print(f"| {name} |", " | ".join(f"{value:.1f}" for value in rows[-1]), "|", flush=True)
    print("| Mean |", " | ".join(f"{value:.1f}" for value in np.mean(rows, 0)), "|")


def threshold(draws: int = 300) -> None:
    """Count the good images beyond the threshold that few examples set.

    So many draws are quick only from a table of distances between images, so this repeats the model's score.
    """
    cases = (8, 0.05), (16, 0.05), (16, 0.2)
    print("| Set |", " | ".join(f"{share:.0%}, {count} examples" for count, share in cases), "|")
    for name in SETS:
        with project_of(name) as (project, good, _):
            project.label(good[0], "good")
            project.set_normal("good")
            project.embed()
            results = project.predictions()
            assert results.inspection
            images = [
                results.inspection.surfaces.load(results.slots[results.items.row(path)]) for path in good
            ]
            wholes = unit_parts(
                torch.stack([image.embedding for image in images]), results.inspection.model.parts
            )
            project.delete_class("good")
        tokens = torch.stack([image.tokens for image in images])
        patches = torch.stack(
            [1 - (tokens @ other.T).amax(2) for other in tokens], 1
        )  # [image, other, patch]
        patches[range(len(good)), range(len(good))] = 2
        whole = (1 - wholes @ wholes.T).fill_diagonal_(2)
        cells = []
        for count, share in cases:
            flagged = []
            for seed in range(draws):
                examples, others = np.split(np.random.default_rng(seed).permutation(len(good)), [count])
                oddest = patches[:, examples].amin(1).topk(3).values.mean(1).clamp(min=1e-3)
                nearest = whole[:, examples].topk(2, largest=False).values.mean(1).clamp(min=1e-3)
                scores = (oddest * nearest**0.3).numpy()
                flagged.append(100 * np.mean(scores[others] > threshold_for(scores[examples], share)))
            cells.append(f"{np.mean(flagged):.1f} (up to {np.quantile(flagged, 0.9):.0f})")
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


def loop(draws: int = 2, verdicts: int = 12) -> None:
    """Answer the oddest images of one half of a set, and measure on the other half."""
    print("| Set | AUROC before | After | Good flagged before | After | Defects missed before | After |")
    rows = []
    for name in SETS:
        figures = []
        with project_of(name) as (project, good, defective):
            project.embed()
            for seed in range(draws):
                draw = np.random.default_rng(seed)
                goods, defects = draw.permutation(good).tolist(), draw.permutation(defective).tolist()
                test_good, test_defects = goods[EXAMPLES + 1 :: 2], defects[verdicts // 2 :]
                truth = dict.fromkeys(goods[EXAMPLES::2], "good") | dict.fromkeys(
                    defects[: verdicts // 2], "bad"
                )
                project.label(goods[:EXAMPLES], "good")
                project.set_normal("good")
                before = _quality(project, test_good, test_defects)
                paths = list(truth)
                for place in np.argsort(-novelties(project, paths))[:verdicts].tolist():
                    project.label(paths[place], truth[paths[place]])
                figures.append(np.array([before, _quality(project, test_good, test_defects)]).T.ravel())
                for label in project.classes:
                    project.delete_class(label)
        rows.append(np.mean(figures, 0))
        print(f"| {name} |", " | ".join(f"{value:.1f}" for value in rows[-1]), "|", flush=True)
    print("| Mean |", " | ".join(f"{value:.1f}" for value in np.mean(rows, 0)), "|")


def _quality(project: Project, good: list[str], defective: list[str]) -> list[float]:
    passes = {prediction.path: prediction.label == "good" for prediction in project.predictions()}
    flagged, missed = (
        np.mean([not passes[path] for path in good]),
        np.mean([passes[path] for path in defective]),
    )
    return [auroc(novelties(project, good), novelties(project, defective)), 100 * flagged, 100 * missed]


def speed() -> None:
    """Time the first reading of the bottles, and the way from a verdict to the scores of the first page."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = DATA / "defects/mvtec_bottle"
        good = sorted(path.relative_to(folder).as_posix() for path in folder.glob("good/*"))
        with Project.create(Path(scratch, "p.fewshot"), folder) as project:
            project.label(good[:20], "good")
            project.set_normal("good")
            started = time.perf_counter()
            project.embed()
            seconds = time.perf_counter() - started
            print(f"{len(project.predictions()) / seconds:.0f} images a second (use an empty cache)")
            for count in (20, 50, 220):
                project.label(good[:count], "good")
                project.predictions()
                project.label(good[count], "good")
                started = time.perf_counter()
                inspector, page = project.pipeline.inspector, 0.0
                inspector.update(wait=False)
                while inspector.progress:
                    if not page and inspector.progress.done >= 40:
                        page = time.perf_counter() - started
                    time.sleep(0.01)
                    inspector.update(wait=False)
                print(f"{count} examples: 40 in {page:.2f} s, all in {time.perf_counter() - started:.2f} s")


def watch(files: int = 100_000, earlier: int = 0) -> None:
    """Sort many small files with the model `pixels`, and then time the verdicts of single new ones.

    The folder begins with `earlier` files, which are entered in the ledger as if a run had sorted them.
    """
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        for name in ("own", "new"):
            (root / name).mkdir()
        noise = np.random.default_rng(0)
        for number in range(12):
            pixels = noise.integers(100, size=(16, 16, 3), dtype=np.uint8) + np.uint8(150 * (number % 2))
            Image.fromarray(pixels).save(root / f"own/{number}.png")
        with Project.create(root / "p.fewshot", root / "own", model="pixels") as project:
            project.label_many({"dark": ["0.png", "2.png"], "light": ["1.png", "3.png"]})
            sort = UnattendedSort(project.pipeline, root / "new", root / "sorted")
            _add_sorted_files(root, earlier)
            stop = threading.Event()

            def report(progress: Progress) -> None:
                if stop.is_set():
                    raise CancelledError

            def run() -> None:
                with suppress(CancelledError):
                    sort.run(report, watch=True)

            def arrive(count: int) -> float:
                start = sort.summary.sorted
                for number in range(start, start + count):
                    shutil.copyfile(root / f"own/{number % 12}.png", root / f"new/{number}.png")
                started = time.perf_counter()
                while sort.summary.sorted < start + count:
                    time.sleep(0.01)
                return time.perf_counter() - started

            thread = threading.Thread(target=run)
            thread.start()
            for _ in range(5):
                arrive(files // 5)
                waits = [arrive(1) for _ in range(5)]
                peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
                print(f"{sort.summary.sorted:,} files: {peak:.0f} MB, a verdict in {np.median(waits):.2f} s")
            stop.set()
            thread.join()


def _add_sorted_files(root: Path, count: int) -> None:
    (root / "sorted").mkdir()
    with Ledger(root / "sorted", root / "sorted" / TABLE) as ledger:
        for start in range(0, count, 5000):
            files = [root / f"new/old{number}.png" for number in range(start, min(start + 5000, count))]
            for file in files:
                file.touch()
            ledger.begin([Entry(file.name, b"", image_version(file), file.name, [], b"") for file in files])
            ledger.finish()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parts = {"accuracy": accuracy, "threshold": threshold, "loop": loop, "speed": speed, "watch": watch}
    parser.add_argument("part", choices=parts)
    parser.add_argument("count", type=int, nargs="*", help="of draws, or for watch of new and earlier files")
    arguments = parser.parse_args()
    parts[arguments.part](*arguments.count)
