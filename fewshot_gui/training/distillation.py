"""Distillation: training DINOv2-S, at few tokens, to see each folder as three larger teachers do.

An episode is a small folder: images of one set, given one look. The teachers read them at 224 px. The
student reads them at its own sizes, and learns from these losses, which need no labels:

    own        its pooled vectors and its patch tokens match those of the published DINOv2-S
    others     for DINOv2-B and for SigLIP 2, a linear map of its vectors matches theirs
    folder     the cosines between an episode's images, centred on the episode, match those of all three

The linear maps are thrown away, so the result is a DINOv2-S with other weights.

Shapes: E episodes of N images, B = E * N, F pooled vectors of W numbers, P patches.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, normalize

from fewshot_gui.backbones import DEFAULT_MODEL, Model, Trained, dinov2, load_model, siglip
from fewshot_gui.backbones.card import Card, Feature
from fewshot_gui.backbones.gpu import find_gpu
from fewshot_gui.backbones.torch_trunk import TokenTrunk, build_trunk
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import scan
from fewshot_gui.progress import Progress, Report
from fewshot_gui.training.datasets import load_pixels
from fewshot_gui.training.looks import draw_episode_images, random_crops, resize, warp
from fewshot_gui.training.loop import Run, optimise

TEACHER_SIZE = 224
OWN_TEACHER = dinov2.SMALL.name
OTHER_TEACHERS = (
    (dinov2.BASE.name, (Feature("class", 12), Feature("centre-mean", 11))),
    (siglip.SECOND.name, (Feature("class", 12), Feature("centre-mean", 7), Feature("centre-mean", 11))),
)

_STUDENT_SIZES = 140, 140, 112, 140, 140, 140, 224  # a step each, in turn
_PATCH_BLOCKS = 7, 12  # whose patch tokens are matched
_OWN_WEIGHT, _FOLDER_WEIGHT = 0.3, 1.5  # of the losses; that of each other teacher is 1
_JITTER = 0.2  # the share of the teachers' view that the student's may lose
_RATE, _MAP_RATE = 6e-5, 3e-5
_RATE_DECAY = 0.93  # for each block below the last


@dataclass(frozen=True)
class BatchSize:
    episodes: int
    images: int  # of an episode
    first_batches: int  # to which the linear maps are fitted before the training


ON_GPU = BatchSize(episodes=8, images=64, first_batches=24)
ON_CPU = BatchSize(episodes=2, images=16, first_batches=4)


@dataclass(frozen=True)
class Lesson:
    """A batch of episodes, and what the teachers see in it."""

    images: Tensor  # [B, 3, 224, 224], from 0 to 1
    own: Tensor  # [E, N, F, W]
    others: list[Tensor]  # likewise
    patches: dict[int, Tensor]  # by block, [B, W, 16, 16]


class Teachers:
    """The frozen teachers, and the sets from which they draw lessons."""

    def __init__(
        self, models: Sequence[Model], sets: Sequence[Tensor], size: BatchSize, device: str, report: Report
    ) -> None:
        self._trunks = [_token_trunk(model, report).to(device) for model in models]
        self._sets, self._size, self._device = sets, size, device

    @torch.no_grad()
    def draw_lesson(self) -> Lesson:
        chances = torch.tensor([len(pixels) for pixels in self._sets]) ** 0.75
        chosen = torch.multinomial(chances, self._size.episodes, replacement=True).tolist()
        images = torch.cat(
            [draw_episode_images(self._sets[i], self._size.images, self._device) for i in chosen]
        )
        with _autocast(self._device):
            tokens = [trunk.tokens(_as_pixels(images)) for trunk in self._trunks]
        own, *others = (
            _pool(trunk, by_block, self._size.episodes)
            for trunk, by_block in zip(self._trunks, tokens, strict=True)
        )
        side = TEACHER_SIZE // dinov2.PATCH
        patches = {
            block: tokens[0][block][:, 1:].float().mT.unflatten(2, (side, side)) for block in _PATCH_BLOCKS
        }
        return Lesson(images, own, others, patches)


class Student(nn.Module):
    """The trunk in training, with a linear map to each other teacher. Its positions are not trained."""

    def __init__(self, model: Model, others: Sequence[Model], report: Report) -> None:
        super().__init__()
        self.trunk = _token_trunk(model, report)
        self.maps = nn.ModuleList(nn.Linear(sum(model.parts), sum(other.parts)) for other in others)
        file = model.fetch_weights(report)
        assert file
        self._positions = {size: torch.from_numpy(dinov2.positions(file, size)) for size in _STUDENT_SIZES}

    def rates(self) -> dict[nn.Parameter, float]:
        """Return the learning rate of each parameter that is trained."""
        network = self.trunk.network
        rates = dict.fromkeys(self.maps.parameters(), _MAP_RATE)
        rates |= dict.fromkeys(network.norm.parameters(), _RATE)
        for below, block in enumerate(reversed(list(network.blocks))):
            rates |= dict.fromkeys(block.parameters(), _RATE * _RATE_DECAY**below)
        assert network.cls_token is not None
        return rates | dict.fromkeys([*network.patch_embed.parameters(), network.cls_token], 0.4 * _RATE)

    def tokens(self, images: Tensor, size: int) -> dict[int, Tensor]:
        """Return the tokens of [B, 3, 224, 224] images that are read at `size` pixels."""
        network = self.trunk.network
        assert network.cls_token is not None
        with _autocast(images.device.type):
            patches = network.patch_embed.proj(self.trunk.normalise(_as_pixels(resize(images, size))))
            tokens = torch.cat([network.cls_token.expand(len(images), -1, -1), patches.flatten(2).mT], 1)
            return self.trunk.run_blocks(tokens + self._positions[size].to(images.device))

    @torch.no_grad()
    def fit_maps(self, teachers: Teachers, batches: int, report: Report) -> None:
        """Start the linear maps at their ridge solutions, so that they do not disturb the first steps."""
        seen = []
        for done in range(1, batches + 1):
            lesson = teachers.draw_lesson()
            vectors = _pool(self.trunk, self.tokens(lesson.images, _STUDENT_SIZES[0]), len(lesson.own))
            seen.append([v.flatten(0, 1).flatten(1).cpu().double() for v in (vectors, *lesson.others)])
            report(Progress("Preparing", done, batches, "batch"))
        inputs, *outputs = map(torch.cat, zip(*seen, strict=True))
        centred = inputs - inputs.mean(0)
        gram = centred.T @ centred
        gram.diagonal().add_(0.1 * gram.diagonal().mean() + 1e-9)
        factor = torch.linalg.cholesky(gram)
        for linear, wanted in zip(self.maps, outputs, strict=True):
            weight = torch.cholesky_solve(centred.T @ wanted, factor)
            linear.load_state_dict({"weight": weight.T, "bias": wanted.mean(0) - inputs.mean(0) @ weight})

    def loss(self, lesson: Lesson, size: int) -> Tensor:
        crops = random_crops(len(lesson.images), 1 - _JITTER, turn=_JITTER / 2, stretch=_JITTER / 3)
        tokens = self.tokens(warp(lesson.images, crops, TEACHER_SIZE), size)
        vectors = _pool(self.trunk, tokens, len(lesson.own))

        own_loss = _unexplained(vectors, lesson.own)
        for block, grid in lesson.patches.items():
            wanted = warp(grid, crops, size // dinov2.PATCH).flatten(2).mT
            own_loss = (
                own_loss + (1 - cosine_similarity(tokens[block][:, 1:].float(), wanted, dim=2)).mean() / 2
            )
        other_losses = [
            _unexplained(linear(vectors.flatten(2)).view_as(wanted), wanted)
            for linear, wanted in zip(self.maps, lesson.others, strict=True)
        ]
        cosines = _cosines([lesson.own, *lesson.others])
        folder_loss = (_cosines([vectors]) - cosines).square().mean() / cosines.square().mean()
        return _OWN_WEIGHT * own_loss + sum(other_losses) + _FOLDER_WEIGHT * folder_loss


def distil(model: Model, folders: Sequence[Path], run: Run) -> Trained:
    """Return the model's trunk, trained further on the images of some folders, on a GPU if it can."""
    if model.trunk not in (dinov2.DISTILLED, dinov2.SMALL) or model.card.second:
        raise FewshotError(f"{model.name} cannot be distilled. Start from default, fast or dinov2.")
    features = load_model(DEFAULT_MODEL).card.features
    own, *others = (
        Model(trunk, Card("", trunk, TEACHER_SIZE, pooled))
        for trunk, pooled in [(OWN_TEACHER, features), *OTHER_TEACHERS]
    )
    sets = [_read_set(own, folder, run.report) for folder in folders]
    device = find_gpu() or "cpu"
    size = ON_CPU if device == "cpu" else ON_GPU
    teachers = Teachers([own, *others], sets, size, device, run.report)
    student = Student(replace(model, card=replace(model.card, features=features)), others, run.report)
    student.to(device)

    torch.default_generator.manual_seed(run.steps)  # the steps take the seeds below this one
    student.fit_maps(teachers, size.first_batches, run.report)
    # The rates were chosen for the GPU's batch. A smaller one has noisier gradients.
    slowing = (size.episodes * size.images / (ON_GPU.episodes * ON_GPU.images)) ** 0.5
    rates = {parameter: slowing * rate for parameter, rate in student.rates().items()}
    for parameter in rates:
        parameter.requires_grad_()

    def loss(step: int) -> Tensor:
        return student.loss(teachers.draw_lesson(), _STUDENT_SIZES[step % len(_STUDENT_SIZES)])

    optimise(student, rates, count(), loss, run, warm_up=True)
    start = model.fetch_weights(run.report)
    assert start
    weights = {name: tensor.cpu().numpy() for name, tensor in student.trunk.network.state_dict().items()}
    return Trained(model, trunk=dinov2.dump(weights, start))


def _read_set(teacher: Model, folder: Path, report: Report) -> Tensor:
    files = [folder / path for path in scan(folder).paths]
    if len(files) < 2:
        raise FewshotError(f"{folder}: too few images. Give it two or more.")
    return load_pixels(teacher, folder, files, report)


def _token_trunk(model: Model, report: Report) -> TokenTrunk:
    trunk = build_trunk(model, report)
    assert isinstance(trunk, TokenTrunk)
    return trunk


def _autocast(device: str) -> torch.autocast:
    return torch.autocast("cuda" if device == "cuda" else "cpu", torch.bfloat16, enabled=device == "cuda")


def _as_pixels(images: Tensor) -> Tensor:
    """Return [B, 3, H, W] images from 0 to 1 as a trunk takes them: [B, H, W, 3], from 0 to 255."""
    return 255 * images.permute(0, 2, 3, 1)


def _pool(trunk: TokenTrunk, tokens: dict[int, Tensor], episodes: int) -> Tensor:
    """Return the pooled vectors, shape [E, N, F, W]."""
    embeddings = trunk.pool({block: by_image.float() for block, by_image in tokens.items()})
    return embeddings.view(episodes, len(embeddings) // episodes, len(trunk.features), -1)


def _cosines(vectors: Sequence[Tensor]) -> Tensor:
    """Return the [E, N, N] cosines between different images of an episode, of some [E, N, F, W] vectors."""
    parts = [normalize(pooled - pooled.mean(1, keepdim=True), dim=3).flatten(2) for pooled in vectors]
    points = normalize(torch.cat(parts, 2), dim=2)
    return (points @ points.mT) * (1 - torch.eye(points.shape[1], device=points.device))


def _unexplained(predicted: Tensor, wanted: Tensor) -> Tensor:
    """Return the share of the variance that is missed: within episodes, and a little of the whole."""
    error = predicted - wanted
    within: Tensor = error.var(1).mean(2) / wanted.var(1).mean(2)
    overall: Tensor = error.square().mean((0, 1, 3)) / wanted.var((0, 1)).mean(1)
    return within.mean() + 0.3 * overall.mean()
