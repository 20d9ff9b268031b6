"""From what a project has been taught to a classifier: of whole images, or of tiles and several labels."""

from functools import cached_property, partial

import numpy as np
import torch
from numpy.typing import NDArray

from fewshot_gui.backbones import Box, Model
from fewshot_gui.backbones.texts import embed_text
from fewshot_gui.methods.contract import Classifier, Support
from fewshot_gui.methods.linear import Linear
from fewshot_gui.methods.pooled import ByMethod, Detects, OneLabel, SeveralLabels
from fewshot_gui.methods.presence import Presence, Question
from fewshot_gui.methods.weights import load_presence, load_words
from fewshot_gui.methods.words import Words, stand_ins
from fewshot_gui.project.answers import Teaching
from fewshot_gui.project.fit import Doubt, Fit, one_thread
from fewshot_gui.project.geometry import Geometry
from fewshot_gui.review import mistakes, wrong_answers

_Asked = tuple[Geometry, tuple[tuple[int, Box | None], ...], tuple[int, ...], str | None]
"""All that decides a detector: the slots of yes with their boxes, those of no, and words if it needs them."""


class Fitter:
    def __init__(self, model: Model, method: str) -> None:
        self._model = model
        self._by_prototypes = method == "prototypical"
        self._detectors: dict[_Asked, Detects] = {}  # of the last fit, since an edit leaves most as they were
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
        given, boxes = teaching.examples.distinct(), teaching.examples.boxes
        rejected = teaching.rejections.distinct()
        asked: dict[int, _Asked] = {}
        for column, bin in enumerate(bins.tolist()):
            yes = tuple((slot, boxes.get((bin, slot))) for slot in given[given[:, 0] == bin, 1].tolist())
            no = rejected[rejected[:, 0] == bin, 1] if teaching.several else given[given[:, 0] != bin, 1]
            asked[bin] = geometry, yes, tuple(no.tolist()), None if yes else teaching.words[bin]
            if not yes:
                found = self._question(asked[bin]).yes[:, 0]
                support = support.joined(found, torch.full((len(found),), column))
        self._detectors = {
            each: self._detectors.get(each) or self._detect(geometry, self._question(each))
            for each in asked.values()
        }
        detectors = [self._detectors[each] for each in asked.values()]
        boxed = torch.from_numpy(np.isin(bins, [bin for bin, _ in boxes]))
        classifier = (
            SeveralLabels(detectors) if teaching.several else OneLabel(detectors, ~boxed & boxed.any())
        )
        return Fit(
            geometry, classifier, bins, support, partial(self._mistaken_answers, asked), teaching.several
        )

    def _question(self, asked: _Asked) -> Question:
        geometry, yes, no, words = asked
        framing, landmarks = self._model.framing, geometry.space.landmarks
        if words:
            found = stand_ins(landmarks, _matches(geometry, [words])(landmarks), 0)
            bags = found[:, None].expand(-1, framing.views, -1)
            shown = np.ones(bags.shape[:2], bool)
        else:
            bags = geometry.bags_of(np.array([slot for slot, _ in yes], np.int64))
            shown = np.stack(
                [framing.showing(box) if box else np.ones(framing.views, bool) for _, box in yes]
            )
        return Question(bags, torch.from_numpy(shown), geometry.bags_of(np.array(no, np.int64)))

    def _detect(self, geometry: Geometry, question: Question) -> Detects:
        detector = self._presence.fit(geometry.survey, question)
        if self._by_prototypes:
            return detector
        return ByMethod.fit(geometry.method, geometry.space, question, detector)

    def _mistaken_answers(self, asked: dict[int, _Asked]) -> list[Doubt]:
        """A yes that looks like no, or a no that looks like yes."""
        found: list[tuple[float, Doubt]] = []
        for bin, each in asked.items():
            geometry, yes, no, _ = each
            if yes:
                detect = partial(self._presence.fit, geometry.survey)
                for example, lead in wrong_answers.contrary(detect, self._question(each)):
                    doubt = (
                        (bin, yes[example][0], None)
                        if example < len(yes)
                        else (bin, no[example - len(yes)], bin)
                    )
                    found.append((lead, doubt))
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
