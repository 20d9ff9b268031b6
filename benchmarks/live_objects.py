"""The real window on a large project of objects: how soon a correction shows, and the memory.

xvfb-run -s "-screen 0 1366x768x24" python benchmarks/live_objects.py [--images 5000] [--objects 100]

The first 15 images are blood smears, of which 5 are boxed and 10 are searched. Each further image is a copy
of one with a few bytes added. The cache is given random boxes for it, whose embeddings are those of real
cells with noise added, so that the folder takes a minute to make and not hours.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from baseline import DATA
from live import Watch, note

BOXED, REAL = 5, 15
NOISE = 0.3  # of each channel's standard deviation


def make_project(scratch: Path, images: int, objects: int) -> None:
    from fewshot_gui import Project
    from fewshot_gui.backbones import Cache, Known
    from fewshot_gui.images import digest, scan
    from fewshot_gui.items.objects import object_digest
    from fewshot_gui.sources.found_boxes import FoundBoxes

    source, random = DATA / "objects" / "blood", np.random.default_rng(0)
    coco = json.loads((source / "boxes.json").read_text())
    names = {each["id"]: each["name"] for each in coco["categories"]}
    originals = [(source / "images" / each["file_name"]).read_bytes() for each in coco["images"][:REAL]]
    (folder := scratch / "large").mkdir(parents=True)
    for number, data in enumerate(originals):
        (folder / f"{number:05}.jpg").write_bytes(data)
    with Project.create(scratch / "large.fewshot", folder, objects=True) as project:
        for number, image in enumerate(coco["images"][:BOXED]):
            sides = np.tile([image["width"], image["height"]], 2)
            for each in (each for each in coco["annotations"] if each["image_id"] == image["id"]):
                x, y, width, height = each["bbox"]
                box = (np.array([x, y, x + width, y + height]) / sides).clip(0, 1)
                project.label(f"{number:05}.jpg", names[each["category_id"]], box=box)
            project.mark_done(f"{number:05}.jpg")
        project.find_objects()
        cache, indexer = Cache(), project.pipeline.images.indexer
        real = indexer.embeddings.load(indexer.items.slots).astype(np.float32)
        found = FoundBoxes(cache.folder, project.pipeline.choice.objects)
        searched, digests = found.get(digest(originals[-1])), list(map(digest, originals))
        for number in range(REAL, images):
            (folder / f"{number:05}.jpg").write_bytes(data := originals[number % REAL] + b"%d" % number)
            digests.append(content := digest(data))
            corners = random.integers(0, np.array(searched.size) - 60, (objects, 2))
            boxes = np.hstack([corners, corners + random.integers(20, 60, (objects, 2))]) / np.tile(
                searched.size, 2
            )
            found.put(content, searched._replace(boxes=boxes, scores=np.ones(objects, np.float32)))
            keys = b"".join([content, *(object_digest(content, box) for box in boxes.tolist())])
            cells = real[random.integers(len(real), size=objects + 1)]
            noise = NOISE * real.std(0) * random.standard_normal(cells.shape, np.float32)
            indexer.embeddings.extend(np.frombuffer(keys, "V16"), cells + noise)
        found.close()
        known = Known(np.frombuffer(b"".join(digests), "V16"), np.full(images, np.nan))
        cache.files.remember(folder, scan(folder), known)
    with Project.open(scratch / "large.fewshot") as project:
        project.predictions()[0]  # prepares the folder, as its first opening would have


def use(scratch: Path) -> None:
    from fewshot_gui.engine.process import EngineProcess

    process, start = EngineProcess(), time.perf_counter()
    from live_steps import settle

    from fewshot_gui.engine import edits
    from fewshot_gui.items import Box, ImageStatus, Status
    from fewshot_gui.ui.application import open_window
    from fewshot_gui.ui.objects.images import ImagesPage

    _, window = open_window(process, scratch / "large.fewshot")
    watch, app = Watch(), window.app
    watch.until(lambda: app.project and app.project.snapshot.predictions.nearest.max(initial=-1) >= 0)
    note("Launch to predictions on screen", f"{time.perf_counter() - start:.1f} s")
    project, page = app.project, window.panels.view(ImagesPage)
    seconds: dict[str, list[float]] = {}
    watch.rest(30)  # as a person looks at the first image, the finder is fitted

    def timed(what: str, request: object, shown: object) -> float:
        start = time.perf_counter()
        project.send(request)
        seconds.setdefault(what, []).append(watch.until(shown))
        return start

    def is_current() -> bool:
        searched = project.snapshot.image_status[page.editor.file] == ImageStatus.SEARCHED
        return searched and Status.PENDING not in project.snapshot.predictions.status[page.editor.rows]

    for number in range(BOXED, REAL):
        page.show_image(f"{number:05}.jpg")
        settle(window, watch)
        row, name = page.editor.rows[0], project.snapshot.classes[0].name
        timed(
            "A changed class, on screen",
            edits.answer({name: [project.snapshot.listing.paths[row]]}),
            lambda row=row: project.snapshot.predictions.status[row] == Status.CONFIRMED,
        )
        settle(window, watch)
        watch.rest(0.3)

    for number in range(BOXED, BOXED + 6):
        page.show_image(path := f"{number:05}.jpg")
        watch.until(is_current)
        settle(window, watch)
        listing = project.snapshot.listing
        drawn = edits.label(path, name, box=Box(0.4, 0.4, 0.55, 0.6))
        request = drawn if number % 2 else edits.delete_objects(listing.paths[page.editor.rows[-1]])
        start = timed(
            "A drawn or deleted box, on screen",
            request,
            lambda old=listing: project.snapshot.listing is not old,
        )
        watch.until(is_current)
        seconds.setdefault("The same, to the image searched again and classified", []).append(
            time.perf_counter() - start
        )
        watch.rest(1)
    watch.rest(30)  # the full fit, and the start of the folder's search
    for what, each in seconds.items():
        note(what, f"{1000 * median(each):.0f} ms (worst {1000 * max(each):.0f})")
    note("Peak memory", f"{watch.peak:.2f} GB")
    app.engine.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--images", type=int, default=5000)
    parser.add_argument("--objects", type=int, default=100, help="in each image")
    parser.add_argument("--keep", type=Path, help="make the folder here, or use the one that is here")
    parser.add_argument("--use", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.use:
        use(arguments.use)
        return
    with tempfile.TemporaryDirectory() as temporary:
        scratch = (arguments.keep or Path(temporary)).resolve()
        os.environ |= {"FEWSHOT_CACHE": str(scratch / "cache"), "FEWSHOT_HOME": str(scratch / "home")}
        if not (scratch / "large.fewshot").exists():
            make_project(scratch, arguments.images, arguments.objects)
        print(f"| {arguments.images:,} images of {arguments.objects} objects | |\n|---|---|", flush=True)
        subprocess.run([sys.executable, __file__, "--use", scratch], check=True)


if __name__ == "__main__":
    main()
