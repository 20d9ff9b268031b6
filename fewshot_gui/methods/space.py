"""The space that the methods share: each image beside a summary of its neighbourhood in the folder.

An image's own half is its embedding, standardised on the folder and reduced to the principal axes. The
other half is the same for its nearest landmarks, diffused over their neighbour graph, so images that a
chain of neighbours connects lie close together. The landmarks are a sample of fixed size. The cost is
therefore linear in the folder, and an image that arrives later is placed just as the first ones were.

Shapes: L landmarks, P parts of an embedding, A principal axes, and E = A + the width of the summary.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, normalize

from fewshot_gui.methods.contract import Crops, EmbeddingRows, Method, Space
from fewshot_gui.methods.damping import Damping, principal_axes
from fewshot_gui.methods.folder import map_rows, sample_rows
from fewshot_gui.methods.linear import product

LANDMARKS = 2048
AXES = 192
SUMMARY = 64
_NEIGHBOURS = 11  # a landmark is among its own
_DIFFUSIONS = 4
_STRENGTH_UNIT = 20  # so that one learning rate suits the strength of damping too


@dataclass
class Neighbourhoods(Space):
    """A space whose points join an image's own vector and its neighbourhood's, each of unit length."""

    centre: Tensor  # [P, D / P]
    scale: Tensor  # [P, D / P]
    axes: Tensor  # [D, A], with the weight of each part folded in
    part_shares: Tensor  # [P, A, A], how much of each direction comes from each part; they sum to I
    damping: Tensor  # [A], which keeps the widest axes from choosing the neighbours alone
    sharpness: Tensor  # of the weights of neighbours
    keys: Tensor  # [L, A], the landmarks as neighbours are looked up
    edges: Tensor  # of the landmarks' graph: each one's neighbours in turn
    edge_weights: Tensor  # which sum to 1 for each landmark
    first_edges: Tensor  # [L]
    summaries: Tensor  # [L, SUMMARY]
    landmarks: Tensor  # [L, E]
    moments: Tensor  # [E, E], of the landmarks
    points: Tensor

    def place(self, embeddings: Tensor) -> Tensor:
        return self.join(product(_standardise(embeddings, self.centre, self.scale).flatten(1), self.axes))

    def smooth(self, values: Tensor) -> Tensor:
        """Return each landmark's mean of [L, n] values over its neighbours."""
        return embedding_bag(
            self.edges, values, self.first_edges, mode="sum", per_sample_weights=self.edge_weights
        )

    def join(self, own: Tensor) -> Tensor:
        """Return the [n, E] points of images whose own vectors are [n, A]."""
        weights, nearest = _neighbours(normalize(own * self.damping, dim=1), self.keys, self.sharpness)
        summary = (weights[:, :, None] * self.summaries[nearest]).sum(1)
        return torch.cat([normalize(own, dim=1), normalize(summary, dim=1)], 1)


class NeighbourhoodsMaker(nn.Module):
    """Builds a folder's space. It learns the weight of each part of an embedding, and of neighbours."""

    def __init__(self, parts: tuple[int, ...]) -> None:
        super().__init__()
        self._shape = len(parts), parts[0]  # the parts of one trunk have one width
        self.part_logits = nn.Parameter(torch.zeros(len(parts)))
        self.log_damping = nn.Parameter(torch.tensor(3.0))
        self.log_sharpness = nn.Parameter(torch.tensor(2.0))
        self.spread_logit = nn.Parameter(torch.tensor(0.5))
        self.crop_strength = nn.Parameter(torch.tensor(0.0))  # of damping, where 0 turns it off

    @property
    def uses_crops(self) -> bool:
        return bool(self.crop_strength > 0)

    def forward(self, embeddings: EmbeddingRows, crops: Crops | None = None) -> Neighbourhoods:
        sample = sample_rows(embeddings, LANDMARKS).unflatten(1, self._shape)
        centre = sample.sum(0) / (len(sample) + 0.01)  # so that a lone image is not the centre itself
        variance = (sample - centre).square().mean(0)
        scale = (variance + variance.mean(1, keepdim=True) / 10 + 1e-20) ** -0.25  # half-way to whitening
        weights = self.part_logits.softmax(0).sqrt()[:, None]
        mixed = (_standardise(sample.flatten(1), centre, scale) * weights).flatten(1)
        damp = Damping.none(mixed.shape[1])
        if crops and self.uses_crops:
            changes = _changes(crops, centre, scale)
            changes = changes * weights[: changes.shape[1]]
            damp = Damping.fit(mixed, changes.flatten(1), _STRENGTH_UNIT * self.crop_strength)
        mixed = damp(mixed)
        axes, variances = principal_axes(mixed.detach(), AXES)
        own = product(mixed, axes)
        by_part = axes.unflatten(0, self._shape)
        damped_axes = damp(axes.T).T  # so that placing an image stays one product

        damping, sharpness = (1 + self.log_damping.exp() * variances).rsqrt(), self.log_sharpness.exp()
        keys = normalize(own * damping, dim=1)
        links, nearest = _neighbours(keys, keys, sharpness)
        graph = torch.zeros(len(keys), len(keys)).scatter(1, nearest, links)
        graph = normalize(graph + graph.T, p=1, dim=1)
        summaries = start = (own * damping)[:, :SUMMARY]
        for _ in range(_DIFFUSIONS):
            summaries = torch.lerp(start, product(graph, summaries), self.spread_logit.sigmoid())

        (heads, tails), later = graph.nonzero().T, torch.empty(0)
        space = Neighbourhoods(
            centre=centre,
            scale=scale,
            axes=(damped_axes.unflatten(0, self._shape) * weights[:, :, None]).flatten(0, 1),
            part_shares=by_part.mT @ by_part,
            damping=damping,
            sharpness=sharpness,
            keys=keys,
            edges=tails.contiguous(),
            edge_weights=graph[heads, tails],
            first_edges=torch.searchsorted(heads.contiguous(), torch.arange(len(keys))),
            summaries=summaries,
            landmarks=later,
            moments=later,
            points=later,
        )
        space.landmarks = space.join(own)
        space.moments = space.landmarks.T @ space.landmarks / len(own)
        space.points = map_rows(space.place, embeddings)
        return space


class InNeighbourhoods(Method):
    """A method that works in this space, and has only to `fit`."""

    def __init__(self, parts: tuple[int, ...]) -> None:
        super().__init__(parts)
        self.space = NeighbourhoodsMaker(parts)

    @property
    def uses_crops(self) -> bool:
        return self.space.uses_crops

    def prepare(self, embeddings: EmbeddingRows, crops: Crops | None = None) -> Space:
        return self.space.forward(embeddings, crops)

    def restore(self, state: Mapping[str, Tensor]) -> Space:
        return Neighbourhoods(**state)


def _standardise(embeddings: Tensor, centre: Tensor, scale: Tensor) -> Tensor:
    """Return [n, D] embeddings as [n, P, D / P] standardised parts of unit length."""
    return normalize((embeddings.float().unflatten(1, centre.shape) - centre) * scale, dim=2)


def _changes(crops: Crops, centre: Tensor, scale: Tensor) -> Tensor:
    """Return how each crop differs from its image once they are standardised, shape [M, its parts, D / P]."""
    parts = crops.whole.shape[1] // centre.shape[1]
    cropped = _standardise(crops.cropped, centre[:parts], scale[:parts])
    whole = _standardise(crops.whole, centre[:parts], scale[:parts])
    return cropped - whole


def _neighbours(queries: Tensor, keys: Tensor, sharpness: Tensor) -> tuple[Tensor, Tensor]:
    """Return [n, k] weights and rows. The first counts as the second does: it may be the image itself."""
    similarity, nearest = product(queries, keys.T).topk(min(_NEIGHBOURS, len(keys)))
    similarity = torch.minimum(similarity, similarity[:, :2].amin(1, keepdim=True))
    return (sharpness * similarity).softmax(1), nearest
