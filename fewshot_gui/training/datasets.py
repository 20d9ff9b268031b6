"""Folders of class folders, as embeddings with their true classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from fewshot_gui.backbones import Cache, Model, embed_files
from fewshot_gui.backbones.embedder import embed_crops
from fewshot_gui.backbones.random_crops import load_crops
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import UnreadableImage, class_folders, digest, read_file
from fewshot_gui.methods.contract import Crops
from fewshot_gui.methods.table import SMALL_FOLDER
from fewshot_gui.progress import Progress, Report, ignore

_MOST_PIXEL_BYTES = 4 * 10**9


@dataclass(frozen=True)
class Dataset:
    """One domain. Every class from 0 to `ways - 1` has at least one image."""

    name: str
    embeddings: Tensor  # [N, D]
    labels: Tensor  # [N] int64
    crops: Crops | None = None

    @property
    def ways(self) -> int:
        return int(self.labels.max()) + 1


def list_images(folder: Path) -> tuple[list[Path], Tensor]:
    """Return the images under `folder`, and the number of the class folder that holds each."""
    classes = list(class_folders(folder).values())
    if sum(len(files) > 1 for files in classes) < 2:
        raise FewshotError(
            f"{folder}: too few images. Give it two class folders with two images or more each."
        )
    labels = torch.repeat_interleave(torch.tensor([len(files) for files in classes]))
    return [file for files in classes for file in files], labels


def read_dataset(model: Model, folder: Path, report: Report = ignore, *, crops: bool = False) -> Dataset:
    """Embed a folder of class folders, through the cache. With `crops`, also those that damping needs."""
    files, labels = list_images(folder)
    embeddings = torch.from_numpy(embed_files(model, files, report))
    cropped = read_crops(model, files, report) if crops else None
    return Dataset(folder.resolve().name, embeddings, labels, cropped)


def read_crops(
    model: Model, files: Sequence[Path | bytes], report: Report, threads: int | None = None
) -> Crops | None:
    """Return the crops that damp some embedded images, or None if they are too few to be damped."""
    if len(files) < SMALL_FOLDER:
        return None
    contents = (read_file(file) if isinstance(file, Path) else file for file in files)
    digests = np.array([digest(data) for data in contents], "V16")
    embed_crops(model, digests, files.__getitem__, report, threads)
    with Cache().embeddings(model) as embeddings:
        whole, cropped = load_crops(model, embeddings, embeddings.slots(digests))
    return Crops(torch.from_numpy(whole), torch.from_numpy(cropped))


def read_pixels(model: Model, folder: Path, report: Report = ignore) -> tuple[Tensor, Tensor]:
    """Return the [N, size, size, 3] uint8 pixels that the model's trunk would see, and their labels."""
    files, labels = list_images(folder)
    return load_pixels(model, folder, files, report), labels


def load_pixels(model: Model, folder: Path, files: list[Path], report: Report) -> Tensor:
    """Return the [N, size, size, 3] uint8 pixels of some of a folder's files."""
    shape = len(files), model.card.size, model.card.size, 3
    if np.prod(shape) > _MOST_PIXEL_BYTES:
        raise FewshotError(
            f"{folder}: {len(files):,} images of {model.card.size} px take more than "
            f"{_MOST_PIXEL_BYTES / 1e9:.0f} GB of memory. Use fewer, or a smaller --size."
        )
    pixels = np.empty(shape, np.uint8)
    for row, file in enumerate(files):
        try:
            pixels[row] = model.pixels(model.decode(file).image)
        except UnreadableImage as error:
            raise FewshotError(f"{file}: {error.reason}. Remove or replace the file.") from error
        report(Progress("Reading", row + 1, len(files)))
    return torch.from_numpy(pixels)
