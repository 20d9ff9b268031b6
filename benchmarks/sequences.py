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
from fewshot_gui.project.edits.sequences import stay_empty
from fewshot_gui.project.shown import representative_frames
from fewshot_gui.sequences import Sequences, Stations
from fewshot_gui.sequences.records import independent_records

CAMERA = DATA / "traps" / "nacti_one_camera"


def review(project: Project, truth: dict[str, str]) -> Counter[str]:
    """Count what the user meets: tiles that need only Enter, and frames whose mark must be flipped."""
    met: Counter[str] = Counter()
    project.add_class("empty")
    for paths in project.sequences():
        rows = np.array([project.pipeline.images.items.row(path) for path in paths])
        shown, own = project.pipeline.results().predictions_of(rows), np.arange(len(rows))
        labels = np.array([truth[path] for path in paths])
        species = Counter(labels[labels != "empty"].tolist()).most_common(1)
        tile = shown.label[representative_frames(shown, own, 0 * own, 0)[0]]
        met["sequences"] += 1
        met["tiles that are right"] += tile >= 0 and project.classes[tile] == (species or [("empty",)])[0][0]
        if species:
            empty = stay_empty(shown, own, 0 * own, 0)
            met["frames of sequences with an animal"] += len(rows)
            met["animals marked as empty"] += int((empty & (labels != "empty")).sum())
            met["empty frames marked as animals"] += int((~empty & (labels == "empty")).sum())
        project.label_many({name: np.array(paths)[labels == name].tolist() for name in set(labels.tolist())})
    return met


def speed() -> None:
    random, count = np.random.default_rng(0), 1_000_000
    stations = Stations.of([str(each) for each in range(100)], np.arange(count) // 10_000)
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
        project.embed()
        for name, count in review(project, truth).items():
            print(f"{count:6,} {name}")


if __name__ == "__main__":
    main()
