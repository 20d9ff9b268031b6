"""The first search of a folder, with an empty cache: how long it takes, and what it leaves on disk.

python benchmarks/first_search.py [SET...]

Five images of each set are boxed, and thirty are searched and their objects classified. Blood has the most
objects in an image, and the boards need the finest grid that an image of 640 px gets.
"""

import argparse
import json
import os
import shutil
import tempfile
import time
from pathlib import Path

from baseline import DATA, table
from objects import subset

from fewshot_gui import Project, import_labels
from fewshot_gui.backbones.storage import folder_bytes

BOXED, SEARCHED = 5, 30


def measure(name: str, scratch: Path) -> list[object]:
    source, folder = DATA / "objects" / name, scratch / name
    dataset = json.loads((source / "boxes.json").read_text())
    (boxes := scratch / f"{name}.json").write_text(json.dumps(subset(dataset, dataset["images"][:BOXED])))
    files = [source / "images" / image["file_name"] for image in dataset["images"]]
    folder.mkdir()

    def search(new: list[Path]) -> tuple[float, float, int]:
        """The seconds that adding some images takes, on the clock and of the processor, and the bytes."""
        for file in new:
            shutil.copy(file, folder)
        size, start, used = folder_bytes(scratch / "cache"), time.perf_counter(), time.process_time()
        project.find_objects()
        project.predictions()[0]
        return time.perf_counter() - start, time.process_time() - used, folder_bytes(scratch / "cache") - size

    for file in files[:BOXED]:
        shutil.copy(file, folder)
    with Project.create(scratch / f"{name}.fewshot", folder, objects=True) as project:
        import_labels(project, boxes)
        fit, _, _ = search(files[BOXED : BOXED + 1])
        clock, processor, size = search(files[-SEARCHED:])
    return [name, fit, SEARCHED / clock, f"{processor / SEARCHED:.2f}", round(size / SEARCHED / 1000)]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("sets", nargs="*", default=["blood", "pcb"])
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FEWSHOT_CACHE"] = f"{scratch}/cache"
        rows = [measure(name, Path(scratch)) for name in parser.parse_args().sets]
    table(["Set", "Fit, s", "Images a second", "Processor seconds an image", "kB an image"], rows)


if __name__ == "__main__":
    main()
