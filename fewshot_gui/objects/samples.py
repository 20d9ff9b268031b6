"""From views of boxed images to the patches that the head learns from. Shapes: T patches, F features.

Unboxed patches that may be on objects must not be learned as background. A person who has not marked an
image as done may have boxed all of its objects, or three of thirty. A model that has not seen the image tells
which: of what it takes for objects, the share that has a box is about the share of all objects that have
one. That needs boxes in two images. With one, likeness to the boxed objects has to do.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import torch
from torch import Tensor
from torch.nn import functional

from fewshot_gui.objects.features import PatchFeatures
from fewshot_gui.objects.records import BoxedImage
from fewshot_gui.objects.scale import Scale
from fewshot_gui.objects.targets import targets
from fewshot_gui.objects.views import TokenView

_DELETED_WEIGHT = 4.0
_ON_OBJECT = 0.03  # the least heat of a patch on an object
_CENTRE = 0.6  # the least heat of an object's centre
_COARSE = 16  # principal components; the later ones tell one example from another
_ALIKE = 0.25  # a cosine
_MAX_CENTRES = 512
_WARM, _WARM_IF_ALIKE = 0.2, 0.01  # of an object's heat: what spares a patch where most objects have no box


@dataclass(frozen=True)
class Samples:
    features: Tensor  # [T, F]
    heat: Tensor  # [T]
    shape: Tensor  # [T, 4]
    weight: Tensor  # [T]
    unknown: Tensor  # [T]: whether an object without a box might be there
    held_out: Tensor  # [T]: the member that must not learn from the patch, or -1

    def weighted(self, factor: float | Tensor) -> "Samples":
        return replace(self, weight=self.weight * factor)


def sample(
    image: BoxedImage,
    views: Sequence[TokenView],
    scale: Scale,
    features: PatchFeatures,
    held_out: int,
    quota: int,
) -> Samples:
    """Return an image's patches: about `quota` at most on objects, and as many on background."""
    view_targets = [targets(image, view, scale) for view in views]
    on_objects = sum(int((wanted.heat > _ON_OBJECT).sum()) for wanted in view_targets)
    elsewhere = sum(len(wanted.heat) for wanted in view_targets) - on_objects
    generator, parts = torch.Generator().manual_seed(0), []
    for view, wanted in zip(views, view_targets, strict=True):
        heat, shape, ignored, unknown, deleted = map(torch.from_numpy, vars(wanted).values())
        share = torch.where(heat > _ON_OBJECT, quota / max(on_objects, quota), quota / max(elsewhere, quota))
        share[deleted] = 1
        rows = ~ignored & (torch.rand(len(heat), generator=generator) < share)
        weight = torch.where(deleted, _DELETED_WEIGHT, 1 / share)
        member = torch.full_like(rows, held_out, dtype=torch.int8)
        columns = features(view.tokens), heat, shape, weight, unknown, member
        parts.append(Samples(*(column[rows] for column in columns)))
    return join(parts)


def join(parts: Sequence[Samples]) -> Samples:
    return Samples(*(torch.cat([getattr(part, field.name) for part in parts]) for field in fields(Samples)))


def lookalikes(samples: Samples) -> Tensor:
    """Return which of the unknown patches resemble the centre of a boxed object, shape [T]."""
    found, centres = torch.zeros_like(samples.unknown), torch.nonzero(samples.heat > _CENTRE)[:, 0]
    if len(centres) and samples.unknown.any():
        own = PatchFeatures.own(samples.features)[:, :_COARSE]
        others, examples = own[samples.unknown], own[centres[:: len(centres) // _MAX_CENTRES + 1]]
        mean = others.mean(0)
        others = functional.normalize(others - mean, dim=1)
        examples = functional.normalize(examples - mean, dim=1)
        found[samples.unknown] = (others @ examples.T).amax(1) > _ALIKE
    return found


def has_one_boxed(images: Sequence[Samples]) -> bool:
    """Return whether fewer than two images have a box."""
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
