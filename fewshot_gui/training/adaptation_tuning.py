"""Tuning low-rank adapters (Hu et al. 2021) in a trunk, under a head that starts from the prototypes."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from safetensors.torch import save
from torch import Tensor, nn
from torch.nn.functional import affine_grid, cross_entropy, grid_sample, normalize, one_hot

from fewshot_gui.backbones import Model
from fewshot_gui.backbones.runtime import usable_cores
from fewshot_gui.backbones.torch_runtime import find_gpu
from fewshot_gui.backbones.torch_trunk import Trunk, build_trunk
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import UnreadableImage
from fewshot_gui.progress import Progress, Report, ignore
from fewshot_gui.training.adaptation_recipe import Recipe

_ADAPTED = "attn.qkv", "mlp.fc1"
_SHARPNESS = 12.0
_INT8_GAIN = 1.5  # how much faster than float a processor reads


@dataclass(frozen=True)
class Lesson:
    pixels: Tensor  # [N, size, size, 3] uint8
    embeddings: Tensor  # [N, D], before adapting
    labels: Tensor  # [N] int64
    given: Tensor  # [N] bool: by a person, and not guessed


@dataclass(frozen=True)
class Pace:
    """Rough seconds on this machine."""

    tuning: float
    loading: float  # an image
    reading: float  # an image


class _Adapted(nn.Module):
    def __init__(self, layer: nn.Linear, rank: int, random: torch.Generator) -> None:
        super().__init__()
        self.layer = layer
        self.down = nn.Parameter(
            torch.randn(rank, layer.in_features, generator=random) / layer.in_features**0.5
        )
        self.up = nn.Parameter(torch.zeros(layer.out_features, rank))

    def forward(self, x: Tensor) -> Tensor:
        flat = x.flatten(0, 1)
        adapted: Tensor = self.layer(flat).addmm_(flat @ self.down.T, self.up.T)
        return adapted.view(*x.shape[:2], -1)


class _Head(nn.Module):
    """Cosines to the classes. It centres each batch, since crops and tuning both shift the embeddings."""

    scale: Tensor

    def __init__(self, lesson: Lesson, parts: int) -> None:
        super().__init__()
        embeddings = lesson.embeddings.float().unflatten(1, (parts, -1))
        self.register_buffer("scale", (embeddings.var(0) + 1e-12) ** -0.25)
        self.prototypes = nn.Parameter(normalize(one_hot(lesson.labels).float().T @ self._unit(embeddings)))

    def forward(self, embeddings: Tensor) -> Tensor:
        return (
            _SHARPNESS * self._unit(embeddings.unflatten(1, self.scale.shape)) @ normalize(self.prototypes).T
        )

    def _unit(self, embeddings: Tensor) -> Tensor:
        return normalize(normalize((embeddings - embeddings.mean(0)) * self.scale, dim=2).flatten(1))


def tune(model: Model, lesson: Lesson, recipe: Recipe, report: Report) -> bytes:
    """Adapters as `Model.adapted` takes them."""
    random, device = torch.Generator().manual_seed(0), find_gpu() or "cpu"
    trunk, size = _small_trunk(model, recipe, report)
    adapters = {
        name: _Adapted(layer, recipe.rank, random)
        for name, layer in trunk.network.named_modules()
        if name.endswith(_ADAPTED) and isinstance(layer, nn.Linear)
    }
    for name, adapter in adapters.items():
        trunk.network.set_submodule(name, adapter)
    network = nn.Sequential(trunk, _Head(lesson, len(model.parts))).to(device)
    optimiser = torch.optim.Adam([each for each in network.parameters() if each.requires_grad])
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, recipe.learning_rate, recipe.steps, pct_start=0.15, div_factor=4, cycle_momentum=False
    )
    chances = _chances(lesson, recipe.guessed_share)
    for step in range(recipe.steps):
        report(Progress("Training", step, recipe.steps, "step"))
        rows = torch.multinomial(chances, recipe.batch, len(chances) < 2 * recipe.batch, generator=random)
        logits = network(_crops(lesson.pixels[rows], size, random).to(device))
        optimiser.zero_grad()
        cross_entropy(logits, lesson.labels[rows].to(device), label_smoothing=0.1).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    factors = {
        f"{name}.{part}": getattr(adapter, part).detach().cpu()
        for name, adapter in adapters.items()
        for part in ("down", "up")
    }
    if not all(each.isfinite().all() for each in factors.values()):
        raise FewshotError("Adapting did not converge, so nothing was changed.")
    return save(factors)


def measure_pace(model: Model, recipe: Recipe, files: Sequence[Path]) -> Pace:
    """From a few images. A step takes two and a half times its forward pass."""
    device, (trunk, size) = find_gpu() or "cpu", _small_trunk(model, recipe, ignore)
    crops = torch.zeros(8, size, size, 3, device=device)
    with torch.no_grad():
        trunk.to(device)(crops).cpu()
        start = time.perf_counter()
        trunk(crops).cpu()
    crop, start = (time.perf_counter() - start) / len(crops), time.perf_counter()
    for file in files[:4]:
        with suppress(UnreadableImage):
            model.decode(file)
    loading = (time.perf_counter() - start) / max(len(files[:4]), 1)
    reading = crop * (model.card.size / size) ** 2 / _INT8_GAIN + loading / usable_cores()
    return Pace(2.5 * crop * recipe.batch * recipe.steps, loading, reading)


def _small_trunk(model: Model, recipe: Recipe, report: Report) -> tuple[Trunk, int]:
    size = min(recipe.size, model.card.size)
    return build_trunk(replace(model, card=replace(model.card, size=size)), report), size


def _chances(lesson: Lesson, guessed_share: float) -> Tensor:
    """[N] of being drawn. Examples and guesses each have their share, in which small classes are lifted."""
    chances = torch.zeros(len(lesson.labels))
    for rows, share in ((lesson.given, 1 - guessed_share), (~lesson.given, guessed_share)):
        labels = lesson.labels[rows]
        chances[rows] = share * normalize(labels.bincount()[labels] ** -0.5, p=1, dim=0)
    return chances


def _crops(pixels: Tensor, size: int, random: torch.Generator) -> Tensor:
    """Each zoomed, shifted, turned and lit a little. Never mirrored, as left and right may differ."""
    zoom, stretch, turn, across, down, light, contrast = torch.rand(7, len(pixels), generator=random) * 2 - 1
    zoom, stretch, turn = 0.85 + 0.15 * zoom, (0.08 * stretch).exp(), 0.15 * turn
    wide, tall, room = zoom * stretch, zoom / stretch, 1.05 - zoom
    maps = (
        wide * turn.cos(),
        -tall * turn.sin(),
        room * across,
        wide * turn.sin(),
        tall * turn.cos(),
        room * down,
    )
    grid = affine_grid(torch.stack(maps, 1).view(-1, 2, 3), [len(pixels), 3, size, size], align_corners=False)
    planes = grid_sample(
        pixels.permute(0, 3, 1, 2).float(), grid, "bilinear", "reflection", align_corners=False
    )
    mean = planes.mean((1, 2, 3), keepdim=True)
    planes = (planes - mean) * (1 + 0.15 * contrast.view(-1, 1, 1, 1)) + mean * (
        1 + 0.15 * light.view(-1, 1, 1, 1)
    )
    return torch.clamp(planes, 0, 255).permute(0, 2, 3, 1)
