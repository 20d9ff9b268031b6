"""A method fitted to a training set, and the scores that it gives to the images of a prepared folder."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fewshot_gui.backbones import Model
from fewshot_gui.items import Floats, Mask, Rows
from fewshot_gui.methods import load_method
from fewshot_gui.methods.centres import Centres
from fewshot_gui.methods.contract import Classifier, Method, Support
from fewshot_gui.methods.contract import Scores as RawScores
from fewshot_gui.methods.folder import sample_order
from fewshot_gui.methods.presence import Presence
from fewshot_gui.methods.prototypical import beyond_nearest
from fewshot_gui.methods.rejections import MOST_REJECTED, learn_rejections
from fewshot_gui.methods.weights import load_presence, load_words
from fewshot_gui.methods.words import Words
from fewshot_gui.parallel import in_parallel, one_thread
from fewshot_gui.prediction.feature_fit import FeatureFit
from fewshot_gui.prediction.predictions import NO_CLASS, Answers, Mark, Scores
from fewshot_gui.prediction.prepared_folder import PreparedFolder
from fewshot_gui.prediction.training_set import Slots, TrainingSet
from fewshot_gui.review import mistakes
from fewshot_gui.sequences.folds import Numbers

_WORTH_THREADS = 2000  # examples
_WORTH_UPDATING = 256
"""Examples. Fewer are quickly fitted afresh, so that even the rounding does not depend on earlier edits."""


@dataclass(frozen=True)
class Heads:
    """A model's meta-trained heads, each loaded when it is first needed."""

    model: Model
    method_name: str

    @cached_property
    def method(self) -> Method:
        return load_method(self.model, self.method_name)

    @cached_property
    def words(self) -> Words:
        return load_words(self.model)

    @cached_property
    def presence(self) -> Presence:
        return load_presence(self.model)


class Suspect(NamedTuple):
    """An answer that the other answers speak against."""

    class_index: int
    slot: int
    looks_like: int | None  # a class, or None for "not this class"


class Fit:
    """One classifier of whole images over all classes. It stays valid while the prepared folder grows.

    Its K columns are the classes that have examples or words.
    """

    classifier: Classifier
    features: FeatureFit | None = None
    _of_examples: Classifier  # the same, before it learned from the noes

    def __init__(
        self, heads: Heads, prepared: PreparedFolder, given: TrainingSet, last: "Fit | None"
    ) -> None:
        """Fit the classifier. `last`, from the same prepared folder, changes only how long that takes."""
        self.prepared, self.given = prepared, given
        self.classes = np.union1d(given.yes.classes, list(given.words)).astype(np.int16)  # by column
        labels = torch.from_numpy(self.classes.searchsorted(given.yes.classes))
        self._width = given.score_width
        self._by_point = Scores.none(0, self._width)
        self._ruled_out = self._noes_by_point()
        with one_thread() if len(labels) < _WORTH_THREADS else nullcontext():
            self.support = Support(prepared.points_of(given.yes.slots), labels, len(self.classes))
            self._fit(heads, last)
            if given.features:
                examples = given.yes.slots, labels.numpy(), len(self.classes)
                self.features = FeatureFit(
                    prepared, given.features, *examples, last.features if last else None
                )

    @staticmethod
    def key(given: TrainingSet) -> object:
        """Return a value that is equal for training sets that give the same fit."""
        return _key_of_examples(given), np.array(given.no).tobytes(), given.features

    def _fit(self, heads: Heads, last: "Fit | None") -> None:
        """Set `classifier`, and add to `support` the stand-ins of classes that have only words."""
        space = self.prepared.space
        if last and _key_of_examples(last.given) == _key_of_examples(self.given):
            self._of_examples, self.support = last._of_examples, last.support
        elif self.given.words:
            texts = [self.given.words.get(each, self.given.names[each]) for each in self.classes.tolist()]
            matches = self.prepared.matches(heads.model, texts)
            self._of_examples, self.support = heads.words.fit(heads.method, space, self.support, matches)
        else:
            previous = last._of_examples if last and len(self.support.labels) >= _WORTH_UPDATING else None
            self._of_examples = heads.method.refit(space, self.support, previous)
        self.classifier = self._with_noes(self._of_examples)

    def _with_noes(self, classifier: Classifier) -> Classifier:
        """Return the classifier after it has learned from a sample of the images that have only noes."""
        no = self.given.no
        slots = np.setdiff1d(no.slots[np.isin(no.classes, self.classes)], self.given.yes.slots)
        if not len(slots):
            return classifier
        points = self.prepared.points_of(slots)
        chosen = sample_order(points)[:MOST_REJECTED]
        rejected = self._rejected(self.prepared.index(slots[chosen.numpy()]))
        return learn_rejections(classifier, self.support, points[chosen], torch.from_numpy(rejected))

    def queries(self, bags: Tensor) -> Tensor:
        """Return [n, V, E] bags of views as the classifier takes them."""
        return bags[:, 0]

    def deciding_views(self, slot: int) -> list[int]:
        """Return, by column, the view of an image that is most like the class."""
        return [0] * len(self.classes)

    def suspects(self, sequences_of: Callable[[Slots], Numbers] | None = None) -> list[Suspect]:
        """Return the examples that look like another class, the most doubtful first. This is slow.

        With `sequences_of`, each is judged without the other frames of its sequence.
        """
        yes = self.given.yes
        if not len(yes.slots):
            return []
        classes, labels = np.unique(yes.classes, return_inverse=True)
        support = Support(self.prepared.points_of(yes.slots), torch.from_numpy(labels), len(classes))
        sequences = sequences_of(yes.slots) if sequences_of else None
        found, rivals = mistakes.suspects(self.prepared.method, self.prepared.space, support, sequences)
        return list(map(Suspect, *np.array([yes.classes[found], yes.slots[found], classes[rivals]]).tolist()))

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.softmax(1) if self.given.exclusive else logits.sigmoid()

    def score_folder(self) -> None:
        """Score every point that this fit has not scored yet, and keep the result for `scores`."""
        known = self._by_point
        if blocks := self.prepared.blocks(len(known.nearest)):
            starts = np.cumsum([len(known.nearest), *map(len, blocks)])
            places = map(np.arange, starts, starts[1:])
            with one_thread():  # a block on each core is faster than every core on each block
                new = list(in_parallel(self._score_block, zip(blocks, places, strict=True)))
            self._by_point = Scores(*map(np.concatenate, zip(known, *new, strict=True)))

    def scores(self, slots: Slots) -> Scores:
        """Return the scores of some images."""
        known, index = self._by_point, self.prepared.index(slots)
        kept = (index >= 0) & (index < len(known.nearest))
        scores, rows = Scores.none(len(slots), self._width), np.flatnonzero(kept)
        scores.put(rows, known.at(index[rows]))
        with one_thread():
            for rows, logits, novelty in self._classify(np.where(kept, -1, slots)):
                scores.put(rows, self._summarise(logits, novelty))
        return scores

    def logits(self, slots: Slots) -> Floats:
        """Return the [n, K] logits behind `scores`, NaN for an image that has no point."""
        found = np.full((len(slots), len(self.classes)), np.nan, np.float32)
        for rows, logits, _ in self._classify(slots):
            found[rows] = logits.numpy()
        return found

    def class_probabilities(self, slots: Slots) -> Floats:
        """Return the [n, K] probabilities, or zeros for an image with no point or a no to every class."""
        return self.probabilities(torch.from_numpy(self.logits(slots))).nan_to_num().numpy()

    def distances(self, slots: Slots) -> Floats:
        """Return the [n, K] distances to the classes, NaN for an image that has no point."""
        found = np.full((len(slots), len(self.classes)), np.nan, np.float32)
        for rows, bags in self.prepared.chunks(slots):
            distances = self.classifier.distances(self.queries(bags))
            if self.features and self.features.telling:  # the nearest must be the likeliest
                logits = self._raw_scores(bags, self.prepared.index(slots[rows])).logits
                distances = beyond_nearest(RawScores(logits, distances.amin(1)))
            found[rows] = distances.numpy()
        return found

    def centres(self) -> Floats:
        """Return the points of the examples, or a bounded number of means that stand for them."""
        return Centres.of(self.prepared.space, self.support).points.numpy()

    def _noes_by_point(self) -> Answers:
        """Return the noes that rule a class out, by place among the bags and by column.

        None does where classes are independent, since a no then changes no other class's probability.
        """
        no = self.given.no
        kept = np.isin(no.classes, self.classes) & self.given.exclusive
        places, columns = self.prepared.index(no.slots[kept]), self.classes.searchsorted(no.classes[kept])
        marks = np.full(len(places), Mark.REJECTED, np.int8)
        return Answers(places, columns.astype(np.int16), marks).where(places.argsort())

    def _rejected(self, places: Rows) -> Mask:
        """Return which columns are ruled out for the bags at some places, shape [n, K]."""
        rejected, no = np.zeros((len(places), len(self.classes)), bool), self._ruled_out.at(places)
        rejected[no.rows, no.classes] = True
        return rejected

    def _raw_scores(self, bags: Tensor, places: Rows) -> RawScores:
        raw = self.classifier.score(self.queries(bags))
        return self.features(raw, places) if self.features else raw

    def _score(self, bags: Tensor, places: Rows) -> tuple[Tensor, Tensor]:
        """Return the logits and novelty of the bags at some places. A class that is ruled out has -inf."""
        raw = self._raw_scores(bags, places)
        if len(self._ruled_out.rows):
            raw.logits.numpy()[self._rejected(places)] = -np.inf
        return raw.logits, raw.novelty

    def _score_block(self, block: tuple[Tensor, Rows]) -> Scores:
        bags, places = block
        return self._summarise(*self._score(bags.float(), places))

    def _classify(self, slots: Slots) -> Iterator[tuple[Rows, Tensor, Tensor]]:
        """Yield places in `slots` with their logits and novelty."""
        for rows, bags in self.prepared.chunks(slots):
            yield rows, *self._score(bags, self.prepared.index(slots[rows]))

    def _summarise(self, logits: Tensor, novelty: Tensor) -> Scores:
        probabilities, best = self.probabilities(logits).numpy(), logits.numpy().argmax(1)
        confidence = probabilities[np.arange(len(best)), best]  # NaN if every class is ruled out
        kept: NDArray[np.float32] = np.full((len(best), self._width), np.nan, np.float32)
        if self._width:
            kept[:, self.classes] = probabilities
        nearest = np.where(np.isnan(confidence), np.int16(NO_CLASS), self.classes[best])
        return Scores(nearest, confidence, novelty.numpy(), kept)


def _key_of_examples(given: TrainingSet) -> object:
    return given.class_count, given.exclusive, np.array(given.yes).tobytes(), given.words, given.names
