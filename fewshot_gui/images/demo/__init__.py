"""The demo's folders, drawn from a seed: a survey of beetles, one an image, and trays that hold many."""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from fewshot_gui.images.demo.beetles import KINDS
from fewshot_gui.images.demo.painting import photograph
from fewshot_gui.images.demo.trays import draw_trays

__all__ = ["draw_demo", "draw_trays"]

_SITES = ("meadow", "orchard", "woodland")
_FIRST_MORNING = datetime(2024, 6, 3, 8)


def draw_demo(folder: Path, per_class: int = 30, seed: int = 0) -> dict[str, str]:
    """Fills `folder`, and returns the true class of each relative path. Names and times do not reveal it."""
    random = np.random.default_rng(seed)
    kinds = random.permutation(np.repeat(list(KINDS), per_class)).tolist()
    truth = {}
    for number, kind in enumerate(kinds):
        day = number * len(_SITES) // len(kinds)
        captured = _FIRST_MORNING + timedelta(days=day, seconds=number * 150 + int(random.integers(150)))
        exif = Image.Exif()
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"{captured:%Y:%m:%d %H:%M:%S}"
        path = f"{_SITES[day]}/IMG_{number + 1:04}.jpg"
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        photograph(KINDS[kind](random), random).save(folder / path, quality=90, subsampling=0, exif=exif)
        truth[path] = kind
    return truth
