"""Folders of class folders, as embeddings with their true classes."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from fewshot_gui.backbones import Model, embed_files
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import class_folders
from fewshot_gui.progress import Report, ignore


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
    """The images under `folder`, and the number of the class folder that holds each."""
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
