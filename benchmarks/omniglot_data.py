"""Omniglot (Lake et al. 2015) as 28 px pools: the Vinyals split, Lake's own, and his 20 runs."""

from collections.abc import Iterator
from functools import cache
from zipfile import ZipFile

import numpy as np
import torch
from baseline import DATA
from torch import Tensor

from fewshot_gui.backbones.card import PIXELS
from fewshot_gui.locations import cache_folder
from fewshot_gui.training.episodic import Pool
from fewshot_gui.training.making import untrained

FOLDER = DATA / "omniglot"
SIZE = 28
DRAWERS = 20
_MODEL = untrained(PIXELS, SIZE)


def _pixels(archive: ZipFile, names: list[str]) -> Tensor:
    """As the product reads them."""
    return torch.from_numpy(
        np.stack([_MODEL.pixels(_MODEL.decode(archive.read(name)).image) for name in names])
    )


@cache
def _characters() -> dict[str, Tensor]:
    """By "alphabet/character", [20, 28, 28, 3]."""
    stored = cache_folder() / "omniglot.npy"
    with ZipFile(FOLDER / "characters.zip") as archive:
        names = sorted(name for name in archive.namelist() if name.endswith(".png"))
        if not stored.exists():
            stored.parent.mkdir(parents=True, exist_ok=True)
            np.save(stored, _pixels(archive, names).numpy())
    drawings = torch.from_numpy(np.load(stored)).split(DRAWERS)
    return dict(zip((name.rpartition("/")[0] for name in names[::DRAWERS]), drawings, strict=True))


def _pool(classes: list[tuple[str, int]]) -> Pool:
    images = torch.cat([_characters()[name].rot90(turns, (1, 2)) for name, turns in classes])
    return Pool(images, torch.arange(len(images)).split(DRAWERS))


def vinyals(split: str) -> Pool:
    """Of "train", "val" or "test". Each quarter turn of a character is a class."""
    lines = (FOLDER / "splits" / f"{split}.txt").read_text().split()
    return _pool([(name, int(angle) // 90) for name, angle in (line.split("/rot") for line in lines)])


def background() -> Pool:
    """The 30 alphabets that Lake allows for training."""
    alphabets = (FOLDER / "splits" / "lake_background_alphabets.txt").read_text().split()
    return _pool(
        [(name, turns) for name in _characters() if name.split("/")[0] in alphabets for turns in range(4)]
    )


def runs() -> Iterator[tuple[Tensor, Tensor]]:
    """Each run's 20 examples, and one query for each of them."""
    with ZipFile(FOLDER / "runs.zip") as archive:
        for labels in sorted(name for name in archive.namelist() if name.endswith("class_labels.txt")):
            names = archive.read(labels).decode().split()
            yield _pixels(archive, names[1::2]), _pixels(archive, names[::2])
