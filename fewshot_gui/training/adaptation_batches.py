"""What the adapters learn from: labelled images, and random batches of crops of them."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample, normalize

from fewshot_gui.training.adaptation_recipe import Recipe


@dataclass(frozen=True)
class TrainingSet:
    pixels: Tensor  # [N, size, size, 3] uint8
    embeddings: Tensor  # [N, D], before adapting
    labels: Tensor  # [N] int64
    given: Tensor  # [N] bool: by a person, and not guessed


def batches(
    images: TrainingSet, recipe: Recipe, size: int, random: torch.Generator
) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield batches of crops and their labels, without end."""
    weights = _sampling_weights(images, recipe.guessed_share)
    while True:
        rows = torch.multinomial(weights, recipe.batch, len(weights) < 2 * recipe.batch, generator=random)
        yield _crops(images.pixels[rows], size, random), images.labels[rows]


def _sampling_weights(images: TrainingSet, guessed_share: float) -> Tensor:
    """Return each image's probability of being drawn, shape [N].

    Examples and guesses each have a fixed share, within which small classes are drawn more often.
    """
    weights = torch.zeros(len(images.labels))
    for rows, share in ((images.given, 1 - guessed_share), (~images.given, guessed_share)):
        labels = images.labels[rows]
        weights[rows] = share * normalize(labels.bincount()[labels] ** -0.5, p=1, dim=0)
    return weights


def _crops(pixels: Tensor, size: int, random: torch.Generator) -> Tensor:
    """Return crops that are zoomed, shifted, turned and lit a little. Not mirrored, as sides may differ."""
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
