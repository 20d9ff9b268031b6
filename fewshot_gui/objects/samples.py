"""From views of boxed images to the patches that the head learns from. Shapes: T patches, F features."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import torch
from torch import Tensor

from fewshot_gui.objects.features import Features
from fewshot_gui.objects.records import BoxedImage
from fewshot_gui.objects.scale import Scale
from fewshot_gui.objects.targets import targets
from fewshot_gui.objects.views import View

_DELETED_WEIGHT = 4.0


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
    image: BoxedImage, views: Sequence[View], scale: Scale, features: Features, held_out: int, quota: int
) -> Samples:
    """Return an image's patches: about `quota` at most on objects, and as many on background."""
    wanted = [targets(image, view, scale) for view in views]
    on_objects = sum(int((each.heat > 0.03).sum()) for each in wanted)
    elsewhere = sum(len(each.heat) for each in wanted) - on_objects
    generator, parts = torch.Generator().manual_seed(0), []
    for view, each in zip(views, wanted, strict=True):
        heat, shape, ignored, unknown, deleted = map(torch.from_numpy, vars(each).values())
        share = torch.where(heat > 0.03, quota / max(on_objects, quota), quota / max(elsewhere, quota))
        share[deleted] = 1
        rows = ~ignored & (torch.rand(len(heat), generator=generator) < share)
        weight = torch.where(deleted, _DELETED_WEIGHT, 1 / share)
        columns = (
            features(view.tokens),
            heat,
            shape,
            weight,
            unknown,
            torch.full_like(rows, held_out, dtype=torch.int8),
        )
        parts.append(Samples(*(column[rows] for column in columns)))
    return join(parts)


def join(parts: Sequence[Samples]) -> Samples:
    return Samples(*(torch.cat([getattr(part, field.name) for part in parts]) for field in fields(Samples)))
