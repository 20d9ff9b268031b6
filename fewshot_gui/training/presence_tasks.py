"""Yes-or-no tasks for meta-training: folders of mosaics or of single images, and answers drawn from them."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torch.nn.functional import one_hot

from fewshot_gui.backbones import Framing, Model, embed_files
from fewshot_gui.images import decode
from fewshot_gui.methods import load_method
from fewshot_gui.methods.contract import Method
from fewshot_gui.methods.presence import SAMPLED_IMAGES, BinarySupport, FolderStatistics
from fewshot_gui.progress import Report
from fewshot_gui.training.datasets import list_images

_MOSAIC_SIDE = 448
_LEAST_MOSAICS = 200  # of a set
_FRAMING = Framing(columns=2, rows=2)
_CLUTTER = 10  # views from other sets, among which a mosaic is a small subject
_SHOTS = 1, 2, 3, 5, 10, 10, 25, 60, 250
_LARGE = 1000  # images


@dataclass(frozen=True)
class Bags:
    """Embedded images, and the classes in each."""

    embeddings: Tensor  # [N, V, D]
    truth: Tensor  # [N, C] bool

    def easier(self, share: float) -> "Bags":
        """Return these with each view moved towards what is typical of one of its image's classes."""
        embeddings, truth = self.embeddings.float(), self.truth.float()
        typical = torch.linalg.pinv(truth / truth.sum(1, keepdim=True)) @ embeddings.mean(1)  # [C, D]
        order = truth.argsort(dim=1, descending=True, stable=True)
        shown = order.gather(1, torch.arange(embeddings.shape[1]) % self.truth.sum(1, keepdim=True))
        return Bags(torch.lerp(embeddings, typical[shown], share), self.truth)

    def long_tailed(self, random: np.random.Generator) -> "Bags":
        """Return a subset in which the class of rank r keeps 1 / r of its images."""
        ranks = torch.from_numpy(random.permutation(self.truth.shape[1]) + 1)
        kept = torch.from_numpy(random.random(len(self.truth))) * (self.truth * ranks).amax(1) < 1
        return Bags(self.embeddings[kept], self.truth[kept])


@dataclass(frozen=True)
class MosaicSet:
    """A folder of class folders, as mosaics with their tiles and as single images."""

    mosaics: Bags
    singles: Bags


@dataclass(frozen=True)
class BagFolder:
    """Bags in the method's space, which is prepared once, since it is not trained."""

    statistics: FolderStatistics
    bags: Tensor  # [N, V, E]
    truth: Tensor  # [N, C] bool

    @classmethod
    def of(cls, method: Method, images: Bags) -> "BagFolder":
        space = method.prepare(images.embeddings.flatten(0, 1))
        bags = space.points.unflatten(0, images.embeddings.shape[:2])
        sample = np.random.default_rng(0).permutation(len(bags))[:SAMPLED_IMAGES]
        return cls(FolderStatistics.of(space, bags[sample]), bags, images.truth)

    def support(self, yes: Tensor, no: Tensor) -> BinarySupport:
        """Return the examples at these rows."""
        shown = torch.ones(len(yes), self.bags.shape[1], dtype=torch.bool)
        return BinarySupport(self.bags[yes], shown, self.bags[no])


@dataclass(frozen=True)
class PresenceTask:
    """One class's answers, and the images to ask about."""

    statistics: FolderStatistics
    support: BinarySupport
    queries: Tensor  # [Q, V, E]
    truth: Tensor  # [Q] bool, with some of each


def read_mosaics(model: Model, folder: Path, report: Report) -> MosaicSet:
    """Compose and embed mosaics of a folder of class folders, and embed its images."""
    files, labels = list_images(folder)
    count = max(_LEAST_MOSAICS, min(len(files) // 3, 10 * len(labels.unique())))
    mosaics = embed_mosaics(model, folder, count, report)
    singles = torch.from_numpy(embed_files(model, files, report))
    return MosaicSet(mosaics, Bags(singles[:, None], one_hot(labels).bool()))


def embed_mosaics(model: Model, folder: Path, count: int, report: Report) -> Bags:
    """Return `count` mosaics of a folder of class folders, each embedded whole and as four tiles."""
    files, labels = list_images(folder)
    with tempfile.TemporaryDirectory() as scratch:
        mosaics, truth = compose_mosaics(files, labels.numpy(), Path(scratch), count)
        views = torch.from_numpy(embed_files(model.framed(_FRAMING), mosaics, report))
    return Bags(views.unflatten(0, (count, -1)), torch.from_numpy(truth))


def compose_mosaics(
    files: Sequence[Path], labels: NDArray[np.int64], folder: Path, count: int
) -> tuple[list[Path], NDArray[np.bool_]]:
    """Write mosaics of two to four images into `folder`. Return them, and [count, C] the classes in each.

    No image is used twice until all have been. The cuts fall at random, so they do not follow any tiles.
    """
    random = np.random.default_rng(0)
    deck = iter(np.concatenate([random.permutation(len(files)) for _ in range(4 * count // len(files) + 1)]))
    mosaics = [folder / f"{number:04}.jpg" for number in range(count)]
    truth = np.zeros((count, labels.max() + 1), bool)
    folder.mkdir(parents=True, exist_ok=True)
    for file, classes in zip(mosaics, truth, strict=True):
        mosaic = Image.new("RGB", (_MOSAIC_SIDE, _MOSAIC_SIDE))
        for (left, top, right, bottom), row in zip(_cells(random), deck, strict=False):
            piece = decode(files[row], _MOSAIC_SIDE).image
            mosaic.paste(piece.resize((right - left, bottom - top), Image.Resampling.BICUBIC), (left, top))
            classes[labels[row]] = True
        mosaic.save(file, quality=92)
    return mosaics, truth


def _cells(random: np.random.Generator) -> list[tuple[int, int, int, int]]:
    """Return two to four boxes: one cut across the square, and perhaps one across each side of it."""
    side = _MOSAIC_SIDE
    first_cut, *second_cuts = (random.uniform(0.35, 0.65, 3) * side).astype(int).tolist()
    is_cut_again = random.permutation(np.arange(2) < random.integers(3))
    cells = []
    for half, (left, right) in enumerate([(0, first_cut), (first_cut, side)]):
        edges = [0, second_cuts[half], side] if is_cut_again[half] else [0, side]
        cells += [(left, top, right, bottom) for top, bottom in pairwise(edges)]
    if random.random() < 0.5:
        return cells
    return [(top, left, bottom, right) for left, top, right, bottom in cells]


def training_folders(model: Model, sets: Sequence[MosaicSet]) -> list[BagFolder]:
    """Return each set as it is, made easier, tiny, long-tailed, and among the views of the next set."""
    method = load_method(model, "prototypical")
    random = np.random.default_rng(0)
    folders = []
    for index, images in enumerate(sets):
        mosaics = images.mosaics
        easier = mosaics.easier(random.uniform(0.15, 0.5))
        few = random.integers(20, 60)
        tiny = Bags(easier.embeddings[:few], easier.truth[:few])
        variants = [easier, tiny, images.singles.long_tailed(random)]
        if len(sets) > 1:
            foreign = sets[(index + 1) % len(sets)].mosaics.embeddings.flatten(0, 1)
            clutter = foreign[random.integers(len(foreign), size=(len(mosaics.truth), _CLUTTER))]
            variants.append(Bags(torch.cat([clutter, mosaics.embeddings], 1), mosaics.truth))
        tiled, singles = BagFolder.of(method, mosaics), BagFolder.of(method, images.singles)
        folders += [tiled, tiled, singles, *(BagFolder.of(method, bags) for bags in variants)]
        if len(singles.truth) > _LARGE:  # only a large set has tasks with hundreds of answers
            folders += [tiled, singles, singles]
    return folders


def draw_tasks(folders: Sequence[BagFolder], seed: int) -> Iterator[PresenceTask | None]:
    """Yield tasks without end, and None where a class was in too few images or in too many."""
    random = np.random.default_rng(seed)
    while True:
        yield _draw(folders[int(random.integers(len(folders)))], random)


def _draw(folder: BagFolder, random: np.random.Generator) -> PresenceTask | None:
    truth = folder.truth[:, int(random.integers(folder.truth.shape[1]))]
    rows, statistics = torch.from_numpy(random.permutation(len(truth))), folder.statistics
    if random.random() < 0.2:  # most classes of a real folder are rarer than those of mosaics
        rows = rows[~truth[rows] | torch.from_numpy(random.random(len(rows)) < random.uniform(0.1, 0.6))]
        statistics = replace(statistics, images=folder.bags[rows[:SAMPLED_IMAGES]])
    present, absent = rows[truth[rows]], rows[~truth[rows]]
    if min(len(present), len(absent)) < 2:
        return None
    shots = min(random.choice(_SHOTS), 2 * len(present) // 3)
    yes, no = present[:shots], absent[: 2 * len(absent) // 3]
    similarity = (folder.bags @ (folder.bags[yes].mean((0, 1)) - statistics.centre)).amax(1)
    similarity += similarity.std() * torch.from_numpy(random.normal(size=len(truth))) / 2
    match random.choice(["chosen", "chosen", "corrected", "random", "random", "suggested"]):
        case "chosen":  # a person picks some of each
            no = no[: random.choice([0, 0, shots // 2, shots, shots, 2 * shots])]
        case "corrected":  # and says no to what looks like a yes
            no = no[similarity[no].argsort(descending=True)[: random.choice([shots, 2 * shots])]]
        case "random":  # answers every class for random images
            no = no[: round(shots * len(absent) / len(present) * random.lognormal(0, shots**-0.5))]
        case "suggested":  # starts from a few examples, and answers the top of the ranking
            asked = rows[similarity[rows].argsort(descending=True)[:shots]]
            yes, no = torch.cat([yes[:3], asked[truth[asked]]]).unique(), asked[~truth[asked]]
    queries = rows[~torch.isin(rows, torch.cat([yes, no]))]
    if truth[queries].all() or not truth[queries].any():
        return None
    return PresenceTask(statistics, folder.support(yes, no), folder.bags[queries], truth[queries])
