"""Meta-training the yes-or-no head, on mosaics that are composed from folders of class folders."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from sklearn.cluster import KMeans
from sklearn.metrics import average_precision_score
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from fewshot_gui.backbones import Framing, Model, embed_files
from fewshot_gui.methods import load_method
from fewshot_gui.methods.contract import Method
from fewshot_gui.methods.presence import SURVEYED, Presence, Question, Survey
from fewshot_gui.progress import Report
from fewshot_gui.training.datasets import list_images
from fewshot_gui.training.loop import Run, optimise
from fewshot_gui.training.mosaics import compose_mosaics

_MOSAICS = 200  # of a set
_FRAMING = Framing(columns=2, rows=2)
_CLUTTER = 10  # views from other sets, among which a mosaic is a small subject
_CLUSTERS = 12
_SHOTS = 1, 2, 3, 5, 10, 10, 25
_CORRECTING = 0.35  # the share of tasks
_TASKS = 6  # a step
_LEARNING_RATE = 0.03


@dataclass(frozen=True)
class Mosaics:
    embeddings: Tensor  # [N, V, D]
    truth: Tensor  # [N, C] bool

    def clearer(self, share: float) -> "Mosaics":
        """An easier set: each view is drawn towards what is typical of one of its image's classes."""
        embeddings, truth = self.embeddings.float(), self.truth.float()
        whole = embeddings.mean(1)
        typical = torch.linalg.lstsq(truth / truth.sum(1, keepdim=True), whole).solution  # [C, D]
        order = truth.argsort(dim=1, descending=True, stable=True)
        shown = order.gather(1, torch.arange(embeddings.shape[1]) % self.truth.sum(1, keepdim=True))
        return Mosaics(torch.lerp(embeddings, typical[shown], share), self.truth)


@dataclass(frozen=True)
class Folder:
    """Prepared once, since the space is not trained."""

    survey: Survey
    bags: Tensor  # [N, V, E]
    truth: Tensor  # [N, C] bool

    @classmethod
    def of(cls, method: Method, mosaics: Mosaics) -> "Folder":
        space = method.prepare(mosaics.embeddings.flatten(0, 1))
        bags = space.points.unflatten(0, mosaics.embeddings.shape[:2])
        return cls(Survey.of(space, bags[:SURVEYED]), bags, mosaics.truth)


def read_mosaics(model: Model, folder: Path, report: Report) -> Mosaics:
    files, labels = list_images(folder)
    with tempfile.TemporaryDirectory() as scratch:
        mosaics, truth = compose_mosaics(files, labels.numpy(), Path(scratch), _MOSAICS)
        embeddings = torch.from_numpy(embed_files(model.framed(_FRAMING), mosaics, report))
    return Mosaics(embeddings.unflatten(0, (len(mosaics), -1)), torch.from_numpy(truth))


def training_folders(model: Model, sets: Sequence[Mosaics]) -> list[Folder]:
    """Each set as it is, made easier, without its tiles, and lost among the views of the next set."""
    method, random, folders = load_method(model, "prototypical"), np.random.default_rng(0), []
    for index, mosaics in enumerate(sets):
        embeddings, foreign = mosaics.embeddings, sets[(index + 1) % len(sets)].embeddings.flatten(0, 1)
        clutter = foreign[random.integers(len(foreign), size=(len(embeddings), _CLUTTER))]
        clearer = mosaics.clearer(random.uniform(0.15, 0.5)).embeddings
        variants = [embeddings, clearer, embeddings[:, :1]]
        if len(sets) > 1:
            variants.append(torch.cat([clutter, embeddings], 1))
        tiled, *others = (Folder.of(method, Mosaics(each, mosaics.truth)) for each in variants)
        folders += [tiled, tiled, *others]
    return folders


def self_supervised(folder: Folder) -> Folder:
    """Questions that need no labels: whether an image has a view in some cluster of the folder's views."""
    views = folder.bags.flatten(0, 1).numpy()
    cluster = torch.from_numpy(KMeans(_CLUSTERS, random_state=0).fit_predict(views))
    truth = (cluster.view(len(folder.bags), -1, 1) == torch.arange(_CLUSTERS)).any(1)
    return Folder(folder.survey, folder.bags, truth)


def train_presence(folders: Sequence[Folder], held_out: Sequence[Folder], run: Run) -> Presence:
    """The held-out folders give average precision, with ten examples of yes and ten of no."""
    head = Presence()

    def validate() -> float:
        random = np.random.default_rng(0)
        tasks = (_draw(folder, random, 10, 10) for folder in held_out for _ in range(20))
        return 100 * fmean(average_precision_score(*_answer(head, *task)) for task in tasks if task)

    optimise(
        head,
        dict.fromkeys(head.parameters(), _LEARNING_RATE),
        _lessons(folders),
        lambda tasks: sum(
            (_loss(*_answer(head, *task)) for task in tasks), torch.zeros((), requires_grad=True)
        ),
        run,
        validate=validate if held_out else None,
    )
    return head.requires_grad_(False)


_Task = tuple[Folder, Question, Tensor, Tensor]
"""A question about a folder, and the rows and the answers of its queries."""


def _lessons(folders: Sequence[Folder]) -> Iterator[list[_Task]]:
    random = np.random.default_rng(0)
    for shots in cycle(_SHOTS):
        tasks = (
            _draw(folders[each], random, shots, random.choice([0, shots // 2, shots, shots, 2 * shots]))
            for each in random.integers(len(folders), size=_TASKS)
        )
        yield [task for task in tasks if task]


def _draw(folder: Folder, random: np.random.Generator, yes: int, no: int) -> _Task | None:
    """None if the class that was drawn is in too few images, or in too many."""
    order = torch.from_numpy(random.permutation(len(folder.truth)))
    truth = folder.truth[:, int(random.integers(folder.truth.shape[1]))]
    present, absent = order[truth[order]], order[~truth[order]]
    yes, no = min(yes, 2 * len(present) // 3), min(no, 2 * len(absent) // 3)
    if not (yes and len(absent)):
        return None
    if random.random() < _CORRECTING:  # people say no to what was suggested, so to what looks like a yes
        likeness = (folder.bags[absent] @ folder.bags[present[:yes]].mean((0, 1))).amax(1)
        noise = likeness.std(correction=0) * torch.from_numpy(random.normal(size=len(absent)))
        absent = absent[(likeness + noise).argsort(descending=True)]
    bags, queries = folder.bags, torch.cat([present[yes:], absent[no:]])
    question = Question(
        bags[present[:yes]], torch.ones(yes, bags.shape[1], dtype=torch.bool), bags[absent[:no]]
    )
    return folder, question, queries, truth[queries]


def _answer(
    head: Presence, folder: Folder, question: Question, queries: Tensor, answers: Tensor
) -> tuple[Tensor, Tensor]:
    return answers, head.fit(folder.survey, question)(folder.bags)[queries]


def _loss(answers: Tensor, logits: Tensor) -> Tensor:
    """Cross-entropy makes the odds true. A soft rank of each yes among the noes makes the order good."""
    ahead = (logits[~answers] - logits[answers, None]) / (logits.std() + 1e-6)
    rank = softplus(4 * ahead).mean(1).add(0.02).log().mean()
    return binary_cross_entropy_with_logits(logits, answers.float()) + rank / 4
