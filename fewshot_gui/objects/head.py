"""Small networks that say, at each patch, whether an object's centre is near, and where its box is.

Each member of the ensemble learns without some of the images, so that a threshold can be chosen on images
that it has not seen. Shapes: K members, T patches, F features.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from fewshot_gui.objects.samples import Samples, has_one_boxed, join, lookalikes, spared
from fewshot_gui.progress import Progress, Report

MEMBERS = 5
ROUND = 60  # steps between two looks at all the patches

_HIDDEN = 48
_BATCH = 256
_RATE = 4e-3
_DECAY = 0.1
_DROPOUT = 0.2
_DOUBTFUL = 0.1  # the weight, in the first round, of an unboxed patch that looks like an object
_NEAR = 0.15  # the least heat of a patch that learns a box


class FinderHead(nn.Module):
    """The ensemble: `MEMBERS` networks of two hidden layers, computed together."""

    def __init__(self, width: int, generator: torch.Generator) -> None:
        super().__init__()

        def weights(*shape: int, gain: float = 1) -> nn.Parameter:
            return nn.Parameter(gain * shape[-2] ** -0.5 * torch.randn(shape, generator=generator))

        self.first = weights(width, MEMBERS * _HIDDEN, gain=0.3)
        self.second = weights(MEMBERS, _HIDDEN, _HIDDEN)
        self.last = weights(MEMBERS, _HIDDEN, 5, gain=0.1)
        self.first_bias = nn.Parameter(torch.zeros(MEMBERS * _HIDDEN))
        self.last_bias = nn.Parameter(torch.tensor([-2.0, 0, 0, 1, 1]).repeat(MEMBERS, 1, 1))

    def forward(self, features: Tensor) -> Tensor:
        """Return each member's logit of the heat, and then the shape as in `PatchTargets`: [K, T, 5]."""
        hidden = functional.gelu(torch.addmm(self.first_bias, features, self.first))
        hidden = hidden.unflatten(1, (MEMBERS, -1)).transpose(0, 1)
        return torch.baddbmm(self.last_bias, hidden + functional.gelu(hidden @ self.second), self.last)


def train(
    head: FinderHead,
    images: Sequence[Samples],
    steps: int,
    generator: torch.Generator,
    report: Report,
    *,
    is_new: bool,
) -> None:
    """Fit the head. About half of each batch is on objects, and the rest mostly where the head is wrong."""
    optimiser = torch.optim.AdamW(head.parameters(), _RATE, (0.9, 0.98), weight_decay=_DECAY, fused=True)
    masks = (torch.rand(2 * _BATCH, len(head.first), generator=generator) > _DROPOUT) / (1 - _DROPOUT)
    samples = join(images)
    mass = (samples.weight * samples.heat).sum().clamp(min=1)
    alike = lookalikes(samples)
    weights = samples.weight * torch.where(alike, 0 if has_one_boxed(images) else _DOUBTFUL, 1)
    seen = torch.zeros_like(samples.heat)
    for step in range(steps):
        if step % ROUND == 0:
            report(Progress("Learning the boxes", step, steps, "step"))
            if step or not is_new:
                seen, unbiased = _heat(head, samples)
                # Only once, or each round would wear down what the last had spared.
                if step == (ROUND if is_new else 0):
                    weights = samples.weight * ~spared(images, samples, alike, unbiased)
            chances = _chances(samples.heat, seen, weights)
            batches = torch.multinomial(chances, ROUND * _BATCH, True, generator=generator)
        rows = batches[step % ROUND :: ROUND]
        output = head(samples.features[rows] * masks[step % _BATCH :][:_BATCH])
        learns = samples.held_out[rows] != torch.arange(MEMBERS)[:, None]
        losses = _losses(output, samples.heat[rows], samples.shape[rows])
        optimiser.param_groups[0]["lr"] = _RATE * min((step + 1) / 10, 1 - step / steps)
        optimiser.zero_grad()
        (losses * learns * weights[rows] / (chances[rows] * mass)).mean().backward()
        optimiser.step()


def _losses(output: Tensor, heat: Tensor, shape: Tensor) -> Tensor:
    """Return each member's loss at each patch, shape [K, T]."""
    logits = output[..., 0]
    errors = functional.binary_cross_entropy_with_logits(logits, heat.expand_as(logits), reduction="none")
    units = torch.cat([shape[:, 2:].exp().clamp(min=1) / 2, torch.ones(len(shape), 2)], 1)
    return errors + (heat > _NEAR) * heat * ((output[..., 1:] - shape) / units).abs().sum(-1)


@torch.no_grad()
def _heat(head: FinderHead, samples: Samples) -> tuple[Tensor, Tensor]:
    """Return each patch's heat by the ensemble, and by the member that does not learn from it, if any."""
    heat = torch.cat([head(part)[..., 0] for part in samples.features.split(2048)], 1).sigmoid()
    heat = torch.cat([heat, heat.mean(0, keepdim=True)])
    return heat[-1], heat[samples.held_out.long(), torch.arange(heat.shape[1])]


def _chances(heat: Tensor, seen: Tensor, weights: Tensor) -> Tensor:
    """Return the probability of drawing each patch, given the heat that it should have and that it has."""
    parts = torch.stack([heat, (seen - heat).abs() + 0.002, torch.ones_like(heat)]) * weights
    return torch.tensor([0.4, 0.45, 0.15]) @ functional.normalize(parts, 1, 1)
