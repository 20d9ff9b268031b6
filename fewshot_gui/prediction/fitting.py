"""From what a project has been taught to a classifier: of whole images, or of tiles and several labels."""

from functools import cached_property, partial

import numpy as np
import torch
from numpy.typing import NDArray

from fewshot_gui.backbones import Model
from fewshot_gui.backbones.texts import embed_text
from fewshot_gui.items import Box
from fewshot_gui.methods.contract import Classifier, Support
from fewshot_gui.methods.linear import Linear
from fewshot_gui.methods.pooled import Detector, MethodDetector, OneLabel, SeveralLabels
from fewshot_gui.methods.presence import BinarySupport, LinearDetector, Presence
from fewshot_gui.methods.weights import load_presence, load_words
from fewshot_gui.methods.words import Words, stand_ins
from fewshot_gui.prediction.fit import Doubt, Fit, one_thread
from fewshot_gui.prediction.prepared_folder import PreparedFolder
from fewshot_gui.prediction.training_set import TrainingSet
from fewshot_gui.review import mistakes, wrong_answers

_DetectorKey = tuple[PreparedFolder, tuple[tuple[int, tuple[Box, ...]], ...], tuple[int, ...], str | None]
"""All that decides a detector: the slots of yes with their boxes, those of no, and words if it needs them."""

_Detectors = tuple[LinearDetector, Detector]
"""A class's linear detector, and the one that the project uses: the same, or another method's."""


class Fitter:
    def __init__(self, model: Model, method: str) -> None:
        self._model = model
        self._by_prototypes = method == "prototypical"
        self._detectors: dict[_DetectorKey, _Detectors] = {}  # of the last fit; an edit changes few
        self._last: dict[PreparedFolder, Classifier] = {}  # likewise

    def fit(self, prepared: PreparedFolder, training_set: TrainingSet) -> Fit | None:
        """None while no class has an example, or words that the model can read."""
        given = training_set.examples.distinct()
        class_indices = np.union1d(given[:, 0], list(training_set.words)).astype(np.int16)
        if not len(class_indices):
            return None
        labels = torch.from_numpy(class_indices.searchsorted(given[:, 0]))
        support = Support(prepared.points_of(given[:, 1]), labels, len(class_indices))
        if training_set.several or self._model.framing.tiled:
            with one_thread():
                return self._fit_each_class(prepared, training_set, class_indices, support)
        if training_set.words:
            texts = training_set.words | training_set.undescribed
            matches = _matches(prepared, [texts[class_index] for class_index in class_indices.tolist()])
            with one_thread():
                classifier, support = self._words.fit(prepared.method, prepared.space, support, matches)
        else:
            with one_thread():
                classifier = prepared.method.refit(prepared.space, support, self._last.get(prepared))
            self._last = {prepared: classifier}
        return Fit(prepared, classifier, class_indices, support, partial(_mistaken_classes, prepared, given))

    @cached_property
    def _words(self) -> Words:
        return load_words(self._model)

    @cached_property
    def _presence(self) -> Presence:
        return load_presence(self._model)

    def _fit_each_class(
        self,
        prepared: PreparedFolder,
        training_set: TrainingSet,
        class_indices: NDArray[np.int16],
        support: Support,
    ) -> Fit:
        given, boxes = training_set.examples.distinct(), training_set.examples.drawn
        rejected = training_set.rejections.distinct()
        keys: dict[int, _DetectorKey] = {}
        for column, class_index in enumerate(class_indices.tolist()):
            yes = tuple(
                (slot, boxes.get((class_index, slot), ()))
                for slot in given[given[:, 0] == class_index, 1].tolist()
            )
            no = (
                rejected[rejected[:, 0] == class_index, 1]
                if training_set.several
                else given[given[:, 0] != class_index, 1]
            )
            keys[class_index] = (
                prepared,
                yes,
                tuple(no.tolist()),
                None if yes else training_set.words[class_index],
            )
            if not yes:
                found = self._binary_support(keys[class_index]).yes[:, 0]
                support = support.joined(found, torch.full((len(found),), column))
        self._detectors = {
            each: self._detectors.get(each) or self._fit_class(prepared, self._binary_support(each))
            for each in keys.values()
        }
        detectors = [self._detectors[each][1] for each in keys.values()]
        boxed = torch.from_numpy(np.isin(class_indices, [class_index for class_index, _ in boxes]))
        classifier = (
            SeveralLabels(detectors) if training_set.several else OneLabel(detectors, ~boxed & boxed.any())
        )
        doubts = partial(_mistaken_answers, keys, self._detectors)
        return Fit(prepared, classifier, class_indices, support, doubts, training_set.several)

    def _binary_support(self, key: _DetectorKey) -> BinarySupport:
        prepared, yes, no, words = key
        framing, landmarks = self._model.framing, prepared.space.landmarks
        if words:
            found = stand_ins(landmarks, _matches(prepared, [words])(landmarks), 0)
            bags = found[:, None].expand(-1, framing.views, -1)
            shown = np.ones(bags.shape[:2], bool)
        else:
            bags = prepared.bags_of(np.array([slot for slot, _ in yes], np.int64))
            everywhere = [np.ones(framing.views, bool)]
            shown = np.stack([np.any([*map(framing.showing, boxes)] or everywhere, 0) for _, boxes in yes])
        return BinarySupport(bags, torch.from_numpy(shown), prepared.bags_of(np.array(no, np.int64)))

    def _fit_class(self, prepared: PreparedFolder, support: BinarySupport) -> _Detectors:
        folder = prepared.survey
        linear = self._presence.fit(folder, support)
        if self._by_prototypes:
            return linear, linear
        return linear, MethodDetector.fit(prepared.method, prepared.space, folder.images, support, linear)


def _mistaken_answers(
    keys: dict[int, _DetectorKey], detectors: dict[_DetectorKey, _Detectors]
) -> list[Doubt]:
    """Return each yes that looks like a no and each no that looks like a yes, the most doubtful first."""
    found: list[tuple[float, Doubt]] = []
    for class_index, each in keys.items():
        _, yes, no, _ = each
        for example, excess in wrong_answers.suspect_answers(detectors[each][0], len(yes)):
            doubt = (
                (class_index, yes[example][0], None)
                if example < len(yes)
                else (class_index, no[example - len(yes)], class_index)
            )
            found.append((excess, doubt))
    return [doubt for _, doubt in sorted(found, key=lambda each: -each[0])]


def _matches(prepared: PreparedFolder, texts: list[str]) -> Linear:
    return prepared.bridge.matches(torch.from_numpy(np.stack([embed_text(text) for text in texts])))


def _mistaken_classes(prepared: PreparedFolder, given: NDArray[np.int64]) -> list[Doubt]:
    if not len(given):
        return []
    class_indices, labels = np.unique(given[:, 0], return_inverse=True)
    support = Support(prepared.points_of(given[:, 1]), torch.from_numpy(labels), len(class_indices))
    found, rivals = mistakes.suspects(prepared.method, prepared.space, support)
    return [
        (class_index, slot, rival)
        for (class_index, slot), rival in zip(
            given[found].tolist(), class_indices[rivals].tolist(), strict=True
        )
    ]
