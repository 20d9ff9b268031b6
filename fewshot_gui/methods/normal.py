"""How odd an image is beside good parts: by its oddest patches, and as a whole.

As in AnomalyDINO (Damm et al. 2024) and PatchCore (Roth et al. 2022), a patch is as odd as it is far from
the nearest good patch. It counts for more if it is closer to the flaw of a known defect.

Shapes: P patches of an image, W the width of a token, D that of an embedding. An image's id is any number.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy.special import stdtrit
from torch import Tensor

from fewshot_gui.items import Floats
from fewshot_gui.methods.spread import unit_parts

NEW_IMAGE = -1  # the id of an image that is no example
NO_FLAW = -1
MOST_PATCHES = 4096

_MOST_WHOLES = 512
_MOST_DEFECTS = 64
_MOST_LEFT_OUT = 400
_LEFT_OUT_PER_ALARM = 4
_ODDEST = 3  # patches, which are 1% of an image's
_NEIGHBOURS = 2
_WHOLE_POWER = 0.3
_LEAST_DISTANCE = 1e-3  # so that identical examples do not make every other image odd
_SAME_FLAW = 0.7  # the most distance to a known flaw, as a share of that to the good patches
_FAR = 2.0  # the largest cosine distance
_PRIOR_SPREAD = 0.15  # of the logarithm of the good images' scores
_PRIOR_EXAMPLES = 2
_THRESHOLD_FOR_ONE_EXAMPLE = 0.2


class InspectedImage(NamedTuple):
    """One image as inspection sees it."""

    tokens: Tensor  # [P, W], of unit length
    embedding: Tensor  # [D]
    id: int = NEW_IMAGE  # an example is never compared with itself


class Assessment(NamedTuple):
    """How odd an image is, and the class of defects whose flaw its oddest patches resemble."""

    score: Tensor
    flaw_class: Tensor  # NO_FLAW if there is none
    flaw_confidence: Tensor


class Bank(NamedTuple):
    """Vectors of unit length, each with the id of its image."""

    vectors: Tensor
    owners: Tensor

    @classmethod
    def of(cls, ids: Sequence[int], groups: Sequence[Tensor]) -> "Bank":
        if not groups:
            return cls(torch.empty(0, 0), torch.empty(0, dtype=torch.int64))
        return cls(torch.cat(list(groups)), torch.tensor(ids).repeat_interleave(len(groups[0])))

    def similarities(self, queries: Tensor, without: int) -> Tensor:
        """Return the cosine of each query to each vector. That to a vector of the image `without` is -1."""
        cosines = queries @ self.vectors.T
        if without != NEW_IMAGE:
            cosines[:, torch.nonzero(self.owners == without)[:, 0]] = -1
        return cosines

    def distances(self, queries: Tensor, without: int = NEW_IMAGE) -> Tensor:
        """Return each query's cosine distance to the nearest vector."""
        if not len(self.vectors):
            return torch.full((len(queries),), _FAR)
        return 1 - self.similarities(queries, without).amax(1)


@dataclass(frozen=True)
class GoodPatches:
    """A bounded bank of the good images' patches. When it is full, those that added the least make room."""

    ids: tuple[int, ...]
    bank: Bank
    gaps: Tensor  # each patch's distance to the bank that it joined

    @classmethod
    def none(cls) -> Self:
        return cls((), Bank.of([], []), torch.empty(0))

    def with_image(self, image: InspectedImage) -> "GoodPatches":
        added = Bank.of([image.id], [image.tokens])
        gaps = torch.cat([self.gaps, self.bank.distances(image.tokens)])
        if not self.ids:
            return GoodPatches((image.id,), added, gaps)
        kept = gaps.argsort(descending=True, stable=True)[:MOST_PATCHES]
        bank = Bank(*(torch.cat(columns)[kept] for columns in zip(self.bank, added, strict=True)))
        return GoodPatches((*self.ids, image.id), bank, gaps[kept])


@dataclass(frozen=True)
class NormalModel:
    """Scores images against good parts. An image whose score is above `threshold` is odd."""

    patches: Bank
    wholes: Bank
    flaws: Bank  # the oddest patches of known defects
    flaw_classes: Tensor  # the index of the class of each; NO_FLAW for an image that is only not good
    parts: int  # of an embedding
    threshold: float = _THRESHOLD_FOR_ONE_EXAMPLE
    usual_distance: float = _THRESHOLD_FOR_ONE_EXAMPLE  # of the oddest patches of a good image

    @classmethod
    def fit(
        cls,
        patches: GoodPatches,
        defects: Mapping[int, int],
        load: Callable[[int], InspectedImage],
        parts: int,
        false_alarms: float,
    ) -> "NormalModel":
        """Fit to good images and to defects, given with their classes. Left-out ones set the threshold."""
        latest = patches.ids[-_MOST_WHOLES:]
        wholes = Bank.of(latest, [unit_parts(load(id).embedding[None], parts) for id in latest])
        flawed = list(defects)[-_MOST_DEFECTS:]
        flaws = []
        for image in map(load, flawed):
            flaws.append(image.tokens[patches.bank.distances(image.tokens).topk(_ODDEST).indices])
        classes = torch.tensor([defects[id] for id in flawed], dtype=torch.int64).repeat_interleave(_ODDEST)
        model = cls(patches.bank, wholes, Bank.of(flawed, flaws), classes, parts)
        if len(patches.ids) == 1:
            return model

        most = min(math.ceil(_LEFT_OUT_PER_ALARM / false_alarms), _MOST_LEFT_OUT)
        places = np.linspace(0, len(patches.ids) - 1, min(len(patches.ids), most)).round().astype(int)
        oddest, scores = [], []
        for place in places.tolist():
            image = load(patches.ids[place])
            oddest.append(model.patch_distances(image).topk(_ODDEST).values.mean().clamp(min=_LEAST_DISTANCE))
            scores.append(float(oddest[-1] * model._whole_factor(image)))
        threshold = threshold_for(np.array(scores), false_alarms)
        return replace(model, threshold=threshold, usual_distance=float(torch.stack(oddest).median()))

    def with_threshold_below(self, bound: float) -> Self:
        return replace(self, threshold=min(self.threshold, bound))

    def patch_distances(self, image: InspectedImage) -> Tensor:
        """Return how odd each patch is, shape [P]."""
        return self._with_flaws(image, self.patches.distances(image.tokens, image.id))

    def assess(self, image: InspectedImage) -> Assessment:
        to_good = self.patches.distances(image.tokens, image.id)
        oddest = self._with_flaws(image, to_good).topk(_ODDEST)
        score = oddest.values.mean().clamp(min=_LEAST_DISTANCE) * self._whole_factor(image)
        if not len(self.flaw_classes):
            return Assessment(score, torch.tensor(NO_FLAW), torch.tensor(0.0))
        cosines = self.flaws.similarities(image.tokens[oddest.indices], image.id)
        share = (1 - cosines.amax(1).mean()) / to_good[oddest.indices].mean().clamp(min=_LEAST_DISTANCE)
        nearest = self.flaw_classes[cosines.amax(0).argmax(0, keepdim=True)][0]
        return Assessment(score, torch.where(share < _SAME_FLAW, nearest, NO_FLAW), 1 - share.clamp(0, 1) / 2)

    def heat(self, image: InspectedImage) -> Floats:
        """Return 0 for each patch that is as a good image's may be, up to 1 for a very odd one, shape [P]."""
        excess = (self.patch_distances(image) / self.usual_distance - 1).clamp(min=0)
        heat: Floats = (excess / excess.max().clamp(min=1)).numpy()
        return heat

    def arrays(self) -> dict[str, Floats]:
        """Return the model without its ids, which mean nothing in another cache."""
        return {
            "patches": self.patches.vectors.half().numpy(),
            "wholes": self.wholes.vectors.half().numpy(),
            "flaws": self.flaws.vectors.half().numpy(),
            "flaw_classes": self.flaw_classes.numpy(),
            "numbers": np.array([self.parts, self.threshold, self.usual_distance]),
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, Floats]) -> Self:
        def bank(name: str) -> Bank:
            vectors = torch.tensor(arrays[name]).float()
            return Bank(vectors, torch.full((len(vectors),), NEW_IMAGE))

        parts, threshold, usual = arrays["numbers"].tolist()
        classes = torch.tensor(arrays["flaw_classes"])
        return cls(bank("patches"), bank("wholes"), bank("flaws"), classes, int(parts), threshold, usual)

    def _with_flaws(self, image: InspectedImage, to_good: Tensor) -> Tensor:
        if not len(self.flaw_classes):
            return to_good
        return to_good + (to_good - self.flaws.distances(image.tokens, image.id)).clamp(min=0)

    def _whole_factor(self, image: InspectedImage) -> Tensor:
        cosines = self.wholes.similarities(unit_parts(image.embedding[None], self.parts), image.id)[0]
        neighbours = max(min(_NEIGHBOURS, len(cosines) - 1), 1)
        factor: Tensor = (1 - cosines.topk(neighbours).values.mean()).clamp(
            min=_LEAST_DISTANCE
        ) ** _WHOLE_POWER
        return factor


def threshold_for(scores: Floats, false_alarms: float) -> float:
    """Return the score that a new good image exceeds with this probability, given those of left-out ones.

    With enough of them that is a rank among them (conformal prediction). With fewer it lies beyond the
    highest, by as much as it would if their upper half were log-normal.
    """
    count = len(scores)
    if false_alarms * (count + 1) >= 1:
        return float(np.quantile(scores, 1 - false_alarms, method="weibull"))
    logs = np.log(scores)
    squares = 2 * np.square((logs - np.median(logs)).clip(0)).sum() + _PRIOR_EXAMPLES * _PRIOR_SPREAD**2
    freedom = count - 1 + _PRIOR_EXAMPLES
    beyond = stdtrit(freedom, 1 - false_alarms) - stdtrit(freedom, count / (count + 1))
    return math.exp(logs.max() + beyond * math.sqrt(squares / freedom))
