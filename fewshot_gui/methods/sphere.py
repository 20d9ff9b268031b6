"""The plain space that most methods share: the folder, centred, reduced and scaled to unit length."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from fewshot_gui.methods.contract import Rows, Space
from fewshot_gui.methods.folder import map_rows, sample_rows

SAMPLE = 2048
WIDTH = 384


@dataclass
class Sphere(Space):
    """Unit vectors along the folder's principal axes."""

    centre: Tensor  # [D]
    axes: Tensor  # [D, E]
    points: Tensor

    def place(self, embeddings: Tensor) -> Tensor:
        return normalize((embeddings.float() - self.centre) @ self.axes, dim=1)


class SphereMaker(nn.Module):
    """Learns how much each part of the embedding counts."""

    def __init__(self, parts: tuple[int, ...]) -> None:
        super().__init__()
        self.parts = parts
        self.log_weights = nn.Parameter(torch.zeros(len(parts)))

    def forward(self, embeddings: Rows) -> Sphere:
        sample = sample_rows(embeddings, SAMPLE)
        centre = sample.sum(0) / (len(sample) + 1)
        spread = torch.stack([part.square().sum(1).mean() for part in (sample - centre).split(self.parts, 1)])
        scale = (self.log_weights.exp() * (spread + 1e-12).rsqrt()).repeat_interleave(
            torch.tensor(self.parts)
        )
        axes = scale[:, None] * principal_axes((sample - centre) * scale, WIDTH)
        sphere = Sphere(centre, axes, torch.empty(0))
        sphere.points = map_rows(sphere.place, embeddings)
        return sphere


@torch.no_grad()
def principal_axes(sample: Tensor, width: int) -> Tensor:
    """[D, width] orthonormal axes that hold most of the [n, D] sample's variance."""
    if sample.shape[1] <= width:
        return torch.eye(sample.shape[1])
    axes = torch.randn(sample.shape[1], width, generator=torch.Generator().manual_seed(0))
    for _ in range(2):
        axes = torch.linalg.qr(sample.T @ (sample @ axes) / len(sample) + 1e-5 * axes).Q
    return axes
