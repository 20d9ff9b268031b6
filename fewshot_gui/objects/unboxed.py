"""Which unboxed patches may be on objects, and so must not be learned as background.

A person who has not marked an image as done may have boxed all of its objects, or three of thirty. A model
that has not seen the image tells which: of what it takes for objects, the share that has a box is about the
share of all objects that have one. That needs boxes in two images. With one, likeness to the boxed objects
has to do. Shapes: T patches.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from fewshot_gui.objects.features import Features
from fewshot_gui.objects.samples import Samples

_CENTRE = 0.6  # the least heat of an object's centre
_COARSE = 16  # principal components; the later ones tell one example from another
_ALIKE = 0.25  # a cosine
_MAX_CENTRES = 512
_WARM, _WARM_IF_ALIKE = 0.2, 0.01  # of an object's heat: what spares a patch where most objects have no box


def lookalikes(samples: Samples) -> Tensor:
    """Return which of the unknown patches resemble the centre of a boxed object, shape [T]."""
    found, centres = torch.zeros_like(samples.unknown), torch.nonzero(samples.heat > _CENTRE)[:, 0]
    if len(centres) and samples.unknown.any():
        own = Features.own(samples.features)[:, :_COARSE]
        others, examples = own[samples.unknown], own[centres[:: len(centres) // _MAX_CENTRES + 1]]
        others, examples = (functional.normalize(each - others.mean(0), dim=1) for each in (others, examples))
        found[samples.unknown] = (others @ examples.T).amax(1) > _ALIKE
    return found


def has_one_boxed(images: Sequence[Samples]) -> bool:
    return sum(bool(image.heat.any()) for image in images) < 2


def spared(images: Sequence[Samples], samples: Samples, alike: Tensor, seen: Tensor) -> Tensor:
    """Return which patches of the joined `samples` may be on unboxed objects, shape [T].

    `seen` is the heat that each gets from a member that has not learned from its image, where there is one.
    """
    bars = torch.where(alike, _WARM_IF_ALIKE, _WARM)
    if not has_one_boxed(images):
        typical, shares = seen[samples.heat > _CENTRE].mean(), []
        for image, own in zip(images, seen.split([len(image.heat) for image in images]), strict=True):
            hot = image.weight * (own > typical)
            shares.append((hot[~image.unknown].sum() / hot.sum().clamp(min=1)).expand(len(own)))
        bars = typical * (bars + torch.cat(shares) ** 2)
    return samples.unknown & (seen > bars)
