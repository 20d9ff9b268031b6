"""What a simulated user meets in a trail camera's sequences, and the speed at a million frames.

python benchmarks/sequences.py [--speed]
"""

import argparse
import csv
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from baseline import DATA

from fewshot_gui import Project
from fewshot_gui.items.camera_traps import SOMETHING_ABOVE
from fewshot_gui.items.sequences import Sequences
from fewshot_gui.items.shown import representative_frames
from fewshot_gui.items.stations import Stations
from fewshot_gui.sequences.records import independent_records

CAMERA = DATA / "traps" / "nacti_one_camera"
COMMON = "cattle", "elk", "bobcat", "squirrel", "striped_skunk", "mountain_lion"

Verdicts = list[list[tuple[str, str | None]]]


def review(project: Project, truth: dict[str, str]) -> Counter[str]:
    """Name each visit in turn. Count the tiles that needed only Enter, and the frames guessed right after."""
    met: Counter[str] = Counter()
    empty_class = project.classes.index("empty")
    in_animal_visit = []
    for paths in project.sequences():
        rows = np.array([project.pipeline.images.items.row(path) for path in paths])
        shown, places = project.predictions().predictions_of(rows), np.arange(len(rows))
        name = species_of(paths, truth)
        (tile,) = representative_frames(shown, places, np.zeros_like(places), empty_class)
        met["sequences"] += 1
        met["tiles that were right"] += [project.classes[index] for index in shown.labels_of(tile)] == [name]
        project.label_sequence(paths[0], name)
        if name != "empty":
            in_animal_visit += paths
    for path in in_animal_visit:
        guess = project.prediction(path).label or "empty"
        met["frames of visits with an animal"] += 1
        met["animals guessed to be empty"] += guess == "empty" != truth[path]
        met["empty frames guessed to show the animal"] += guess != "empty" == truth[path]
    return met


def species_of(paths: list[str], truth: dict[str, str]) -> str:
    animals = Counter(truth[path] for path in paths if truth[path] != "empty")
    return animals.most_common(1)[0][0] if animals else "empty"


def after_teaching(project: Project, truth: dict[str, str], wanted: dict[str, int], seed: int) -> Verdicts:
    """Name some random visits of each class. Return the true and the predicted labels of the others."""
    visits, left, others = project.sequences(), dict(wanted), []
    for place in np.random.default_rng(seed).permutation(len(visits)):
        name = species_of(visits[place], truth)
        if left.get(name):
            left[name] -= 1
            project.label_sequence(visits[place][0], name)
        else:
            others.append(visits[place])
    labels = {found.path: found.label for found in project.predictions()}
    for _ in range(sum(wanted.values()) - sum(left.values())):
        project.undo()
    return [[(truth[path], labels[path]) for path in paths] for paths in others]


def first_minutes(project: Project, truth: dict[str, str]) -> None:
    """Print what is set aside with no labels, what five visits teach, and where an untaught species goes."""
    results = project.predictions()
    presence = dict(zip(results.items.paths, results.presence, strict=True))
    shows = Counter(
        (species_of(paths, truth) != "empty", bool(max(map(presence.get, paths)) > SOMETHING_ABOVE))
        for paths in project.sequences()
    )
    print(f"Visits by (shows something, is put first): {dict(shows)}")
    for seed in range(5):
        calls = Counter(
            (any(true != "empty" for true, _ in visit), all(label == "empty" for _, label in visit))
            for visit in after_teaching(project, truth, {"empty": 4, "bobcat": 1}, seed)
        )
        print(f"Five taught; visits by (shows something, is called empty): {dict(calls)}")
    for untaught in COMMON[:3]:
        taught = {"empty": 4} | {name: 3 for name in COMMON if name != untaught}
        visits = [visit for seed in range(3) for visit in after_teaching(project, truth, taught, seed)]
        frames = [frame for visit in visits for frame in visit]
        new = np.mean([label is None for true, label in frames if true == untaught])
        known = np.mean([label is None for true, label in frames if true in taught])
        print(f"Untaught {untaught}: {new:.0%} of its frames are unknown, and {known:.0%} of taught classes'")


def speed() -> None:
    random, count = np.random.default_rng(0), 1_000_000
    stations = Stations.of([str(number) for number in range(100)], np.arange(count) // 10_000)
    captured = random.integers(0, 365 * 86_400, count // 5).repeat(5) + np.arange(count) % 5.0
    start = time.process_time()
    sequences = Sequences.of(stations, captured)
    grouped = time.process_time()
    records = independent_records(sequences.station, sequences.number % 20, sequences.time)
    print(f"{sequences.count:,} sequences in {grouped - start:.2f} s of CPU")
    print(f"{len(records.first):,} records in {time.process_time() - grouped:.2f} s of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speed", action="store_true")
    if parser.parse_args().speed:
        speed()
        return
    with (CAMERA / "labels.csv").open() as file:
        truth = {row["path"]: row["label"] for row in csv.DictReader(file)}
    with (
        tempfile.TemporaryDirectory() as scratch,
        Project.create(Path(scratch, "camera.fewshot"), CAMERA, camera_traps=True) as project,
    ):
        project.set_camera_traps()  # makes the empty class
        project.embed()
        first_minutes(project, truth)
        for name, count in review(project, truth).items():
            print(f"{count:6,} {name}")


if __name__ == "__main__":
    main()
