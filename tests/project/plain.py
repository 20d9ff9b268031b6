"""A small folder and its project, for tests that use public names only."""

import io
import json
import os

import numpy as np
from PIL import Image

from fewshot_gui import Project, import_labels
from fewshot_gui.project.snapshot import take_snapshot


def drawn(seed):
    """Return a BMP file of one fixed size: bright above for an even seed, and below for an odd one."""
    pixels = np.random.default_rng(seed).integers(0, 50, (8, 8, 3), np.uint8)
    pixels[4 * (seed % 2) :][:4] += 200
    Image.fromarray(pixels).save(file := io.BytesIO(), "BMP")
    return file.getvalue()


def write(file, data):
    """Give the file the same modification time as all others, as an instrument or an archive does."""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(data)
    os.utime(file, (1.7e9, 1.7e9))


def start(root, count=6, **options):
    """Return an unread project on `photos/0.bmp`, `photos/1.bmp` and so on."""
    for number in range(count):
        write(root / "photos" / f"{number}.bmp", drawn(number))
    return Project.create(root / "p.fewshot", root / "photos", **{"model": "pixels"} | options)


def with_status(project, status):
    return {each.path: each.label for each in project.predictions() if each.status == status}


def snapshot_of(project):
    """Return the project as the window sees it."""
    project.drain()
    return take_snapshot(project.pipeline)


def as_window(project):
    """Return the same open project as the engine uses it: no call waits for the background."""
    return Project(project.pipeline, is_blocking=False)


def import_detections(project, boxes):
    """Give images a detector's boxes, by path, so that they are not searched."""
    images = [
        {
            "file": path,
            "detections": [
                {"category": "1", "conf": 0.8, "bbox": [*box[:2], box[2] - box[0], box[3] - box[1]]}
                for box in own
            ],
        }
        for path, own in boxes.items()
    ]
    file = project.folder.with_name("detections.json")
    file.write_text(json.dumps({"detection_categories": {"1": "animal"}, "images": images}))
    import_labels(project, file)


def done_images(project):
    """Return the images that a person has marked as done."""
    return sorted(set(snapshot_of(project).listing.files.paths) - set(project.unfinished_images()))
