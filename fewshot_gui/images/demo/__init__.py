"""The demo's folders, drawn from a seed: a survey of beetles, one an image, and trays that hold many."""

import shutil
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from fewshot_gui.filesystem import scratch_folder
from fewshot_gui.images.demo.beetles import KINDS
from fewshot_gui.images.demo.painting import photograph
from fewshot_gui.images.demo.trays import draw_trays
from fewshot_gui.locations import shipped

__all__ = ["demo_classes", "draw_demo", "draw_trays", "place", "place_demo"]

_SITES = ("meadow", "orchard", "woodland")
_PER_CLASS = 30
_FIRST_MORNING = datetime(2024, 6, 3, 8)


def place_demo(folder: Path) -> None:
    """Make the demo's folder, unless it exists. A bundle has the images ready."""
    ready = shipped("demo")
    place(folder, partial(shutil.copytree, ready) if ready.is_dir() else draw_demo)


def place(folder: Path, fill: Callable[[Path], object]) -> None:
    """Make a folder with `fill`, whole or not at all, unless it exists."""
    if folder.exists():
        return
    folder.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(folder.parent) as scratch:
        fill(scratch / folder.name)
        (scratch / folder.name).rename(folder)


def demo_classes() -> dict[str, str]:
    """Return the true class of each relative path in the folder that `place_demo` makes."""
    return _shuffled_classes(_PER_CLASS, np.random.default_rng(0))


def draw_demo(folder: Path, per_class: int = _PER_CLASS, seed: int = 0) -> dict[str, str]:
    """Fills `folder`, and returns the true class of each relative path. Names and times do not reveal it."""
    random = np.random.default_rng(seed)
    truth = _shuffled_classes(per_class, random)
    for number, (path, kind) in enumerate(truth.items()):
        day = _SITES.index(path.partition("/")[0])
        captured = _FIRST_MORNING + timedelta(days=day, seconds=number * 150 + int(random.integers(150)))
        exif = Image.Exif()
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"{captured:%Y:%m:%d %H:%M:%S}"
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        photograph(KINDS[kind](random), random).save(folder / path, quality=90, subsampling=0, exif=exif)
    return truth


def _shuffled_classes(per_class: int, random: np.random.Generator) -> dict[str, str]:
    kinds = random.permutation(np.repeat(list(KINDS), per_class)).tolist()
    return {
        f"{_SITES[number * len(_SITES) // len(kinds)]}/IMG_{number + 1:04}.jpg": kind
        for number, kind in enumerate(kinds)
    }
