"""Folders of class folders, as embeddings with their true classes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from fewshot_gui.backbones import Model, embed_files
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import UnreadableImage, class_folders
from fewshot_gui.progress import Progress, Report, ignore

_MOST_PIXEL_BYTES = 4 * 10**9


@dataclass(frozen=True)
class Dataset:
    """One domain. Every class from 0 to `ways - 1` has at least one image."""

    name: str
    embeddings: Tensor  # [N, D]
    labels: Tensor  # [N] int64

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


def read_dataset(model: Model, folder: Path, report: Report = ignore) -> Dataset:
    """Embed a folder of class folders, through the cache."""
    files, labels = list_images(folder)
    return Dataset(folder.resolve().name, torch.from_numpy(embed_files(model, files, report)), labels)


def read_pixels(model: Model, folder: Path, report: Report = ignore) -> tuple[Tensor, Tensor]:
    """Return the [N, size, size, 3] uint8 pixels that the model's trunk would see, and their labels."""
    files, labels = list_images(folder)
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
    return torch.from_numpy(pixels), labels
