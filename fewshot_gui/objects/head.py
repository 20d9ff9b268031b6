"""Small networks that say, at each patch, whether an object's centre is near, and where its box is.

Each member of the ensemble learns without some of the images, so that a threshold can be chosen on images
that it has not seen. Shapes: K members, T patches, F features.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fewshot_gui.objects.samples import Samples

MEMBERS = 5

_HIDDEN = 48
_BATCH = 256
_RATE = 4e-3
_DECAY = 0.1
_DROPOUT = 0.2
_MINE_EVERY = 60  # steps
_NEAR = 0.15  # the least heat of a patch that learns a box


class Head(nn.Module):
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
        """Return the logit of the heat and then the shape, as in `Targets`, by each member: [K, T, 5]."""
        x = functional.gelu(torch.addmm(self.first_bias, features, self.first))
        x = x.unflatten(1, (MEMBERS, -1)).transpose(0, 1)
        return torch.baddbmm(self.last_bias, x + functional.gelu(x @ self.second), self.last)


def train(head: Head, samples: Samples, steps: int, generator: torch.Generator) -> None:
    """Fit the head. Half of each batch is on objects, and the rest mostly where the head is wrong."""
    optimiser = torch.optim.AdamW(head.parameters(), _RATE, (0.9, 0.98), weight_decay=_DECAY, fused=True)
    on_object = samples.heat > _NEAR
    mass = (samples.weight * samples.heat).sum()
    members = torch.arange(MEMBERS)[:, None]
    masks = (torch.rand(2 * _BATCH, len(head.first), generator=generator) > _DROPOUT) / (1 - _DROPOUT)
    for step in range(steps):
        if step % _MINE_EVERY == 0:
            chances = _chances(head, samples)
            batches = torch.multinomial(chances, _MINE_EVERY * _BATCH, True, generator=generator)
        rows = batches[step % _MINE_EVERY :: _MINE_EVERY]
        heat, shape = samples.heat[rows], samples.shape[rows]
        output = head(samples.features[rows] * masks[step % _BATCH :][:_BATCH])
        logits = output[..., 0]
        errors = functional.binary_cross_entropy_with_logits(logits, heat.expand_as(logits), reduction="none")
        units = torch.cat([shape[:, 2:].exp().clamp(min=1) / 2, torch.ones(_BATCH, 2)], 1)
        misses = ((output[..., 1:] - shape) / units).abs().sum(-1)
        weight = samples.weight[rows] / (chances[rows] * mass) * (samples.held_out[rows] != members)
        loss = (weight * (errors + on_object[rows] * heat * misses)).mean()
        optimiser.param_groups[0]["lr"] = _RATE * min((step + 1) / 10, 1 - step / steps)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()


@torch.no_grad()
def _chances(head: Head, samples: Samples) -> Tensor:
    """Return the probability of drawing each patch."""
    errors = (head(samples.features)[..., 0].sigmoid().mean(0) - samples.heat).abs()
    parts = [(0.45, samples.heat), (0.4, errors + 1e-6), (0.15, torch.ones_like(errors))]
    return sum(share * functional.normalize(part * samples.weight, 1, 0) for share, part in parts)
