"""A fit with one yes-or-no detector for each class, for images with tiles or with several labels."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fewshot_gui.methods.pooled import Detector, MethodDetector, OneLabel, SeveralLabels
from fewshot_gui.methods.presence import BinarySupport, LinearDetector
from fewshot_gui.methods.words import stand_ins
from fewshot_gui.prediction.fit import Fit, Suspect
from fewshot_gui.prediction.training_set import Slots, TrainingSet
from fewshot_gui.review.mistakes import suspect_answers
from fewshot_gui.sequences.folds import NO_FOLD, Numbers, assign_folds

_FOLDS = 5


class _ClassFit(NamedTuple):
    key: object  # all that decides the detectors
    yes: Slots
    no: Slots
    linear: LinearDetector
    detector: Detector  # the same, unless the project uses another method than the default


class DetectorFit(Fit):
    """An edit leaves most classes' answers as they were, so their detectors are taken from the last fit."""

    classifier: SeveralLabels
    _fits: dict[int, _ClassFit]

    @staticmethod
    def key(given: TrainingSet) -> object:
        return Fit.key(given), given.boxes

    def _fit(self, last: Fit | None) -> None:
        earlier = last._fits if isinstance(last, DetectorFit) else {}
        self._fits = {}
        for column, index in enumerate(self.classes.tolist()):
            if not self.support.counts[column]:
                points = self._stand_ins(index)
                self.support = self.support.joined(points, torch.full((len(points),), column))
            self._fits[index] = self._fit_class(index, earlier.get(index))
        detectors = [fit.detector for fit in self._fits.values()]
        boxed = torch.from_numpy(np.isin(self.classes, list(self.given.boxes)))
        self.classifier = (
            OneLabel(detectors, ~boxed & boxed.any()) if self.given.exclusive else SeveralLabels(detectors)
        )

    def queries(self, bags: Tensor) -> Tensor:
        return bags

    def deciding_views(self, slot: int) -> list[int]:
        return self.classifier.deciding_views(self.prepared.bags_of(np.array([slot]))[0])

    def suspects(self, sequences_of: Callable[[Slots], Numbers] | None = None) -> list[Suspect]:
        """Return each yes that looks like a no and each no that looks like a yes, the most doubtful first."""
        found = []
        for index, fit in self._fits.items():
            slots, shots = np.append(fit.yes, fit.no), len(fit.yes)
            linear = fit.linear
            if sequences_of and shots:
                linear = replace(linear, held_out=self._held_out(index, fit, sequences_of(slots)))
            for example, excess in suspect_answers(linear, shots):
                found.append(
                    (excess, Suspect(index, int(slots[example]), None if example < shots else index))
                )
        return [suspect for _, suspect in sorted(found, key=lambda pair: -pair[0])]

    def _fit_class(self, index: int, last: _ClassFit | None) -> _ClassFit:
        heads, given, prepared = self._heads, self.given, self.prepared
        yes, no, boxes = given.yes.of_class(index), given.no.of_class(index), given.boxes.get(index, {})
        if given.exclusive:  # a yes to another class is a no to this one
            no = np.append(given.yes.slots[given.yes.classes != index], no)
            no = no[np.sort(np.unique(no, return_index=True)[1])]
        key = yes.tobytes(), no.tobytes(), boxes, None if len(yes) else given.words[index]
        if last and last.key == key:
            return last
        support = self._support(index, yes, no)
        linear = heads.presence.fit(prepared.statistics, support)
        if heads.method_name == "prototypical":
            return _ClassFit(key, yes, no, linear, linear)
        other = MethodDetector.fit(heads.method, prepared.space, prepared.statistics.images, support, linear)
        return _ClassFit(key, yes, no, linear, other)

    def _support(self, index: int, yes: Slots, no: Slots) -> BinarySupport:
        prepared, framing = self.prepared, self._heads.model.framing
        bags = prepared.bags_of(yes) if len(yes) else self._stand_ins(index)[:, None]
        shown = np.ones((len(bags), framing.views), bool)
        for slot, own in self.given.boxes.get(index, {}).items():
            shown[yes.searchsorted(slot)] = np.any([framing.showing(box) for box in own], 0)
        return BinarySupport(
            bags.expand(-1, framing.views, -1), torch.from_numpy(shown), prepared.bags_of(no)
        )

    def _held_out(self, index: int, fit: _ClassFit, sequences: Numbers) -> Tensor:
        """Return each answer's log-odds, yes first, from other sequences alone. NaN where they have none."""
        slots, shots = np.append(fit.yes, fit.no), len(fit.yes)
        folds = assign_folds((np.arange(len(slots)) < shots).astype(np.int64), _FOLDS, sequences)
        whole, odds = self._support(index, fit.yes, fit.no), torch.full((len(slots),), torch.nan)
        for fold in np.setdiff1d(folds, NO_FOLD):
            kept = torch.from_numpy(folds != fold)
            rest = BinarySupport(whole.yes[kept[:shots]], whole.shown[kept[:shots]], whole.no[kept[shots:]])
            detector = self._heads.presence.fit(self.prepared.statistics, rest)
            odds[~kept] = detector(self.prepared.bags_of(slots[folds == fold]))
        return odds

    def _stand_ins(self, index: int) -> Tensor:
        """Return the [n, E] points that fit the words of a class without examples best."""
        landmarks = self.prepared.space.landmarks
        matches = self.prepared.matches(self._heads.model, [self.given.words[index]])
        return stand_ins(landmarks, matches(landmarks), 0)
