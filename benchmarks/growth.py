"""Seconds of processor time for pages, shares and sequences, at a usual size and at ten times that.

python benchmarks/growth.py
"""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
from live_folder import make_project

from fewshot_gui import Project
from fewshot_gui.items.sequences import Sequences
from fewshot_gui.items.stations import Stations
from fewshot_gui.sequences.records import independent_records

SIZES = 10_000, 100_000


def seconds(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def pages_and_shares(scratch: Path, count: int) -> dict[str, float]:
    make_project(scratch, count, 200, 20)
    with Project.open(scratch / "large.fewshot") as project:
        predicted = {each.path: each.nearest for each in project.predictions()}
        figures, later = {"The first page": seconds(project.next_page)}, []
        for _ in range(20):
            name, paths = project.next_page()
            project.label(paths, name)
            later.append(seconds(project.next_page))
        figures["A later page, median"] = median(later)
        drawn: list[str] = []
        figures["Drawing a sample of 200"] = seconds(lambda: drawn.extend(project.sample(200)))
        for path in drawn:
            project.label(path, predicted[path])
        return figures | {"Shares by folder": seconds(lambda: project.shares("folder"))}


def sequences(count: int) -> dict[str, float]:
    """Bursts of three frames, over a year, at one station for each thousand."""
    random = np.random.default_rng(0)
    times = (random.uniform(0, 3e7, count // 3 + 1)[:, None] + np.arange(3)).ravel()[:count]
    station, species = np.arange(count) // 1000, np.arange(count) // 3 % 12
    stations = Stations.of([str(each) for each in range(count // 1000)], station)
    return {
        "Grouping frames into sequences": seconds(lambda: Sequences.of(stations, times)),
        "Finding the independent records": seconds(lambda: independent_records(station, species, times)),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["FEWSHOT_CACHE"] = f"{temporary}/cache"
        columns = [pages_and_shares(Path(temporary, str(size)), size) | sequences(size) for size in SIZES]
    print("| Seconds |", " | ".join(f"{size:,} images" for size in SIZES), "|\n|---|---|---|")
    for name in columns[0]:
        print(f"| {name} |", " | ".join(f"{column[name]:.3f}" for column in columns), "|")
