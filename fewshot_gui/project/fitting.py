"""From what a project has been taught to a classifier: of whole images, or of tiles and several labels."""

from functools import cached_property, partial

import numpy as np
import torch
from numpy.typing import NDArray

from fewshot_gui.backbones import Box, Model
from fewshot_gui.backbones.texts import embed_text
from fewshot_gui.methods.contract import Classifier, Support
from fewshot_gui.methods.linear import Linear
from fewshot_gui.methods.pooled import Detector, MethodDetector, OneLabel, SeveralLabels
from fewshot_gui.methods.presence import BinarySupport, LinearDetector, Presence
from fewshot_gui.methods.weights import load_presence, load_words
from fewshot_gui.methods.words import Words, stand_ins
from fewshot_gui.project.answers import Teaching
from fewshot_gui.project.fit import Doubt, Fit, one_thread
from fewshot_gui.project.geometry import Geometry
from fewshot_gui.review import mistakes, wrong_answers

_DetectorKey = tuple[Geometry, tuple[tuple[int, tuple[Box, ...]], ...], tuple[int, ...], str | None]
"""All that decides a detector: the slots of yes with their boxes, those of no, and words if it needs them."""

_Detectors = tuple[LinearDetector, Detector]
"""A class's linear detector, and the one that the project uses: the same, or another method's."""


class Fitter:
    def __init__(self, model: Model, method: str) -> None:
        self._model = model
        self._by_prototypes = method == "prototypical"
        self._detectors: dict[_DetectorKey, _Detectors] = {}  # of the last fit; an edit changes few
        self._last: dict[Geometry, Classifier] = {}  # likewise

    def fit(self, geometry: Geometry, teaching: Teaching) -> Fit | None:
        """None while no class has an example, or words that the model can read."""
        given = teaching.examples.distinct()
        bins = np.union1d(given[:, 0], list(teaching.words)).astype(np.int16)
        if not len(bins):
            return None
        labels = torch.from_numpy(bins.searchsorted(given[:, 0]))
        support = Support(geometry.points_of(given[:, 1]), labels, len(bins))
        if teaching.several or self._model.framing.tiled:
            with one_thread():
                return self._fit_each_class(geometry, teaching, bins, support)
        if teaching.words:
            texts = teaching.words | teaching.undescribed
            matches = _matches(geometry, [texts[bin] for bin in bins.tolist()])
            with one_thread():
                classifier, support = self._words.fit(geometry.method, geometry.space, support, matches)
        else:
            with one_thread():
                classifier = geometry.method.refit(geometry.space, support, self._last.get(geometry))
            self._last = {geometry: classifier}
        return Fit(geometry, classifier, bins, support, partial(_mistaken_classes, geometry, given))

    @cached_property
    def _words(self) -> Words:
        return load_words(self._model)

    @cached_property
    def _presence(self) -> Presence:
        return load_presence(self._model)

    def _fit_each_class(
        self, geometry: Geometry, teaching: Teaching, bins: NDArray[np.int16], support: Support
    ) -> Fit:
        given, boxes = teaching.examples.distinct(), teaching.examples.drawn
        rejected = teaching.rejections.distinct()
        keys: dict[int, _DetectorKey] = {}
        for column, bin in enumerate(bins.tolist()):
            yes = tuple((slot, boxes.get((bin, slot), ())) for slot in given[given[:, 0] == bin, 1].tolist())
            no = rejected[rejected[:, 0] == bin, 1] if teaching.several else given[given[:, 0] != bin, 1]
            keys[bin] = geometry, yes, tuple(no.tolist()), None if yes else teaching.words[bin]
            if not yes:
                found = self._binary_support(keys[bin]).yes[:, 0]
                support = support.joined(found, torch.full((len(found),), column))
        self._detectors = {
            each: self._detectors.get(each) or self._fit_class(geometry, self._binary_support(each))
            for each in keys.values()
        }
        detectors = [self._detectors[each][1] for each in keys.values()]
        boxed = torch.from_numpy(np.isin(bins, [bin for bin, _ in boxes]))
        classifier = (
            SeveralLabels(detectors) if teaching.several else OneLabel(detectors, ~boxed & boxed.any())
        )
        doubts = partial(_mistaken_answers, keys, self._detectors)
        return Fit(geometry, classifier, bins, support, doubts, teaching.several)

    def _binary_support(self, key: _DetectorKey) -> BinarySupport:
        geometry, yes, no, words = key
        framing, landmarks = self._model.framing, geometry.space.landmarks
        if words:
            found = stand_ins(landmarks, _matches(geometry, [words])(landmarks), 0)
            bags = found[:, None].expand(-1, framing.views, -1)
            shown = np.ones(bags.shape[:2], bool)
        else:
            bags = geometry.bags_of(np.array([slot for slot, _ in yes], np.int64))
            everywhere = [np.ones(framing.views, bool)]
            shown = np.stack([np.any([*map(framing.showing, boxes)] or everywhere, 0) for _, boxes in yes])
        return BinarySupport(bags, torch.from_numpy(shown), geometry.bags_of(np.array(no, np.int64)))

    def _fit_class(self, geometry: Geometry, support: BinarySupport) -> _Detectors:
        folder = geometry.survey
        linear = self._presence.fit(folder, support)
        if self._by_prototypes:
            return linear, linear
        return linear, MethodDetector.fit(geometry.method, geometry.space, folder.images, support, linear)


def _mistaken_answers(
    keys: dict[int, _DetectorKey], detectors: dict[_DetectorKey, _Detectors]
) -> list[Doubt]:
    """Return each yes that looks like a no and each no that looks like a yes, the most doubtful first."""
    found: list[tuple[float, Doubt]] = []
    for bin, each in keys.items():
        _, yes, no, _ = each
        for example, excess in wrong_answers.suspect_answers(detectors[each][0], len(yes)):
            doubt = (bin, yes[example][0], None) if example < len(yes) else (bin, no[example - len(yes)], bin)
            found.append((excess, doubt))
    return [doubt for _, doubt in sorted(found, key=lambda each: -each[0])]


def _matches(geometry: Geometry, texts: list[str]) -> Linear:
    return geometry.bridge.matches(torch.from_numpy(np.stack([embed_text(text) for text in texts])))


def _mistaken_classes(geometry: Geometry, given: NDArray[np.int64]) -> list[Doubt]:
    if not len(given):
        return []
    bins, labels = np.unique(given[:, 0], return_inverse=True)
    support = Support(geometry.points_of(given[:, 1]), torch.from_numpy(labels), len(bins))
    found, rivals = mistakes.suspects(geometry.method, geometry.space, support)
    return [
        (bin, slot, rival)
        for (bin, slot), rival in zip(given[found].tolist(), bins[rivals].tolist(), strict=True)
    ]
