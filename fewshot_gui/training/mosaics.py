"""Images of several classes, composed from images of one."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_gui.images import decode

SIDE = 448

Cell = tuple[int, int, int, int]


def compose_mosaics(
    files: Sequence[Path], labels: NDArray[np.int64], folder: Path, count: int
) -> tuple[list[Path], NDArray[np.bool_]]:
    """Write mosaics of two to four images into `folder`. Returns them, and [count, C] the classes in each.

    No image is used twice until all have been. The cuts fall at random, so they do not follow any tiles.
    """
    random = np.random.default_rng(0)
    deck = iter(np.concatenate([random.permutation(len(files)) for _ in range(4 * count // len(files) + 1)]))
    mosaics = [folder / f"{number:04}.jpg" for number in range(count)]
    truth = np.zeros((count, labels.max() + 1), bool)
    folder.mkdir(parents=True, exist_ok=True)
    for file, classes in zip(mosaics, truth, strict=True):
        mosaic = Image.new("RGB", (SIDE, SIDE))
        for (left, top, right, bottom), row in zip(_cells(random), deck, strict=False):
            piece = decode(files[row], SIDE).image
            mosaic.paste(piece.resize((right - left, bottom - top), Image.Resampling.BICUBIC), (left, top))
            classes[labels[row]] = True
        mosaic.save(file, quality=92)
    return mosaics, truth


def _cells(random: np.random.Generator) -> list[Cell]:
    """Return two to four cells: one cut across the square, and perhaps one across each side of it."""
    cut, *second_cuts = (random.uniform(0.35, 0.65, 3) * SIDE).astype(int).tolist()
    split = random.permutation(np.arange(2) < random.integers(3))
    cells: list[Cell] = []
    for (left, right), at, twice in zip(((0, cut), (cut, SIDE)), second_cuts, split, strict=True):
        cells += [(left, 0, right, at), (left, at, right, SIDE)] if twice else [(left, 0, right, SIDE)]
    return (
        cells if random.random() < 0.5 else [(top, left, bottom, right) for left, top, right, bottom in cells]
    )
