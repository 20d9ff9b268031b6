"""A method fitted to a training set, and the scores that it gives to the images of a prepared folder."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fewshot_gui.backbones import Model
from fewshot_gui.items import Floats, Mark, Mask, Rows
from fewshot_gui.items.predictions import NO_CLASS, Answers, ImageScores
from fewshot_gui.methods import load_method
from fewshot_gui.methods.calibration import corrected_logits
from fewshot_gui.methods.centres import Centres
from fewshot_gui.methods.confidence import MOST_NOVELTY, NO_CORRECTION, TYPICAL_NOVELTY, log_odds_of_likeliest
from fewshot_gui.methods.contract import Classifier, Method, Scores, Support
from fewshot_gui.methods.folder import sample_order
from fewshot_gui.methods.presence import Presence
from fewshot_gui.methods.prototypical import beyond_nearest
from fewshot_gui.methods.rejections import MOST_REJECTED, Corrected, known_probability, learn_rejections
from fewshot_gui.methods.sizes import SizeEvidence
from fewshot_gui.methods.spread import ExampleSpread, needs_spread
from fewshot_gui.methods.table import SMALL_FOLDER
from fewshot_gui.methods.unmet_classes import FolderSample
from fewshot_gui.methods.weights import load_presence, load_words
from fewshot_gui.methods.words import Words
from fewshot_gui.parallel import in_parallel, one_thread, spare_cores, torch_threads
from fewshot_gui.prediction.feature_fit import FeatureFit
from fewshot_gui.prediction.prepared_folder import PreparedFolder
from fewshot_gui.prediction.training_set import Slots, TrainingSet
from fewshot_gui.review import mistakes
from fewshot_gui.sequences.folds import Numbers

_WORTH_THREADS = 2000  # examples
_WORTH_UPDATING = 256
"""Examples. Fewer are quickly fitted afresh, so that even the rounding does not depend on earlier edits."""

_LEAST_SHARPNESS = 0.05  # of the logits of an image that is unlike every example
_FEWEST_SAMPLED = 30  # unlabelled images that say something about the folder
_COMPARED_AXES = 16  # enough to recognise an example among the landmarks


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

    Its K columns are the classes that have examples or words. A place is a row of the prepared folder.
    """

    classifier: Classifier
    correction = NO_CORRECTION  # `Predictor` sets it before any image is scored
    features: FeatureFit | None = None
    sizes: SizeEvidence | None = None
    _before_noes: Classifier
    _spread: ExampleSpread | None = None  # gives the novelty where the space cannot

    def __init__(
        self, heads: Heads, prepared: PreparedFolder, given: TrainingSet, last: "Fit | None"
    ) -> None:
        """Fit the classifier. `last`, from the same prepared folder, changes only how long that takes."""
        self.prepared = prepared
        self.given = given
        self.classes = np.union1d(given.yes.classes, list(given.words)).astype(np.int16)  # by column
        self._heads = heads
        self._by_place = ImageScores.none(0, given.score_width)
        self._noes = self._noes_by_place()
        labels = self.classes.searchsorted(given.yes.classes)
        ways = len(self.classes)
        # An update is hundreds of small steps, each of which would wait for a core that the window is using.
        threads = spare_cores() if last else None
        with torch_threads(1 if len(labels) < _WORTH_THREADS else threads):
            self.support = Support(prepared.points_of(given.yes.slots), torch.from_numpy(labels), ways)
            if given.sizes and self._is_of_objects:
                self.sizes = SizeEvidence.of(given.sizes.at(given.yes.slots), labels, ways)
            self._fit(last)
            if given.features:
                earlier = last.features if last else None
                self.features = FeatureFit(prepared, given.features, given.yes.slots, labels, ways, earlier)

    @staticmethod
    def key(given: TrainingSet) -> object:
        """Return a value that is equal for training sets that give the same fit."""
        return _key_of_examples(given), np.array(given.no).tobytes(), given.features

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
        columns = yes.classes[found].tolist(), yes.slots[found].tolist(), classes[rivals].tolist()
        return [Suspect(*values) for values in zip(*columns, strict=True)]

    def judge(
        self, embeddings: Tensor, values: Tensor | None = None, size: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the [K] probabilities, [K] distances and novelty of one new image's [V, D] embeddings.

        `values` are its features, shape [F], and `size` is an object's log size in both units.
        """
        queries = self.queries(self.prepared.space.place(embeddings)[None])
        if self._spread:
            scores = self._scores_by_spread(queries, embeddings)
            distances = beyond_nearest(scores)
        else:
            scores = self.classifier.score(queries)
            distances = self.classifier.distances(queries)
        if self._is_of_objects:
            scores = Scores(scores.logits, _below_two(scores.novelty))
            if self.sizes and size is not None:
                scores = Scores(scores.logits + self.sizes(size[None]), scores.novelty)
            distances = beyond_nearest(scores)
        if self.features and self.features.columns_used and values is not None:
            scores = self.features.of_new(scores, queries, values[None])
            distances = beyond_nearest(Scores(scores.logits, distances.amin(1)))
        confidences = self._confidences(self._corrected_logits(scores), scores.novelty)
        return confidences[0], distances[0], scores.novelty[0]

    def score_folder(self) -> None:
        """Score every point that this fit has not scored yet, and keep the result for `scores`."""
        known = self._by_place
        blocks = self.prepared.blocks(len(known.nearest))
        if not blocks:
            return
        starts = np.cumsum([len(known.nearest), *map(len, blocks)])
        places = map(np.arange, starts, starts[1:])
        with one_thread():  # a block on each core is faster than every core on each block
            new = list(in_parallel(self._score_block, zip(blocks, places, strict=True)))
        self._by_place = ImageScores(*map(np.concatenate, zip(known, *new, strict=True)))

    def scores(self, slots: Slots) -> ImageScores:
        """Return the scores of some images."""
        known = self._by_place
        places = self.prepared.index(slots)
        is_known = (places >= 0) & (places < len(known.nearest))
        scores = ImageScores.none(len(slots), self.given.score_width)
        known_rows = np.flatnonzero(is_known)
        scores.put(known_rows, known.at(places[known_rows]))
        with one_thread():
            for rows, logits, novelty in self._classify(np.where(is_known, -1, slots)):
                scores.put(rows, self._summarise(logits, novelty))
        return scores

    def logits(self, slots: Slots) -> Floats:
        """Return the [n, K] logits behind `scores`, NaN for an image that has no point."""
        found = np.full((len(slots), len(self.classes)), np.nan, np.float32)
        for rows, logits, _ in self._classify(slots):
            found[rows] = logits.numpy()
        return found

    def uncorrected(self, slots: Slots) -> tuple[Floats, Floats]:
        """Return the [n, K] logits before `correction` and the [n] novelty, of images that have a point."""
        logits = np.zeros((len(slots), len(self.classes)), np.float32)
        novelty = np.zeros(len(slots), np.float32)
        for rows, bags in self.prepared.chunks(slots):
            scores = self._raw_scores(bags, self.prepared.index(slots[rows]))
            logits[rows], novelty[rows] = self._softened_logits(scores).numpy(), scores.novelty.numpy()
        return logits, novelty

    def folder_sample(self) -> FolderSample | None:
        """Return the uncorrected scores of some unlabelled images, or None if too few can be scored.

        They are landmarks, so a project gives the same confidence in whichever folder it is used.
        """
        if self._spread or self._heads.model.framing.tiled:
            return None
        neighbours = self.prepared.landmark_neighbours
        points = self.prepared.space.landmarks[: len(neighbours)].float()
        with one_thread():
            is_example = _is_among(points[:, :_COMPARED_AXES], self.support.points[:, :_COMPARED_AXES])
            scores = self.classifier.score(points)
        rows = np.flatnonzero(~is_example.numpy())
        if len(rows) < _FEWEST_SAMPLED:
            return None
        logits, novelty = scores.logits.numpy(), scores.novelty.numpy()
        nearby, shots = novelty[neighbours[rows]].min(1), len(self.support.labels) / len(self.classes)
        return FolderSample(log_odds_of_likeliest(logits[rows]), novelty[rows], nearby, shots)

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.softmax(1) if self.given.exclusive else logits.sigmoid()

    def class_probabilities(self, slots: Slots) -> Floats:
        """Return the [n, K] probabilities, or zeros for an image with no point or a no to every class."""
        return self.probabilities(torch.from_numpy(self.logits(slots))).nan_to_num().numpy()

    def distances(self, slots: Slots) -> Floats:
        """Return the [n, K] distances to the classes, NaN for an image that has no point."""
        found = np.full((len(slots), len(self.classes)), np.nan, np.float32)
        for rows, bags in self.prepared.chunks(slots):
            places = self.prepared.index(slots[rows])
            if self._spread or self._is_of_objects:
                distances = beyond_nearest(self._raw_scores(bags, places))
            else:
                distances = self.classifier.distances(self.queries(bags))
                if self.features and self.features.columns_used:  # the nearest must be the likeliest
                    logits = self._raw_scores(bags, places).logits
                    distances = beyond_nearest(Scores(logits, distances.amin(1)))
            found[rows] = distances.numpy()
        return found

    def centres(self) -> Floats:
        """Return the points of the examples, or a bounded number of means that stand for them."""
        return Centres.of(self.prepared.space, self.support).points.numpy()

    @property
    def _is_of_objects(self) -> bool:
        return self.given.sizes is not None and self.given.exclusive

    def _fit(self, last: "Fit | None") -> None:
        """Set `classifier`, and add to `support` the stand-ins of classes that have only words."""
        heads, given, space = self._heads, self.given, self.prepared.space
        self._spread = self._fit_spread()
        if last and _key_of_examples(last.given) == _key_of_examples(given):
            self._before_noes = last._before_noes
            self.support = last.support
        elif given.words:
            texts = [given.words.get(index, given.names[index]) for index in self.classes.tolist()]
            matches = self.prepared.matches(heads.model, texts)
            self._before_noes, self.support = heads.words.fit(heads.method, space, self.support, matches)
        else:
            previous = last._before_noes if last and len(given.yes.slots) >= _WORTH_UPDATING else None
            self._before_noes = heads.method.refit(space, self.support, previous)
        self.classifier = self._before_noes
        self._learn_noes()

    def _fit_spread(self) -> ExampleSpread | None:
        """Return the rule for novelty where the space cannot give it alone."""
        prepared, support = self.prepared, self.support
        if not support.counts.all():
            return None
        is_needed = needs_spread(prepared.space, support)
        # A small folder's space has no axis for what is new in an image, so any would look familiar there.
        is_small = max(len(prepared.space.landmarks), len(support.labels)) < SMALL_FOLDER
        if not (is_needed or (is_small and prepared.is_borrowed)):
            return None
        slots = self.given.yes.slots[sample_order(support.points)[:SMALL_FOLDER].numpy()]
        embeddings = prepared.embeddings_at(prepared.index(slots))
        return ExampleSpread.of(embeddings, len(self._heads.model.parts), is_guard=not is_needed)

    def _learn_noes(self) -> None:
        """Correct `classifier` by a sample of the images that have only noes."""
        no = self.given.no
        slots = np.unique(
            no.slots[np.isin(no.classes, self.classes) & ~np.isin(no.slots, self.given.yes.slots)]
        )
        if not len(slots):
            return
        points = self.prepared.points_of(slots)
        chosen = sample_order(points)[:MOST_REJECTED]
        places = self.prepared.index(slots[chosen.numpy()])
        scores = self._raw_scores(points[chosen, None], places)
        rejected = torch.from_numpy(self._rejected(places))
        self.classifier = learn_rejections(self.classifier, self.support, points[chosen], scores, rejected)

    def _noes_by_place(self) -> Answers:
        """Return the noes that rule a class out, by place and by column.

        None does where classes are independent, since a no then changes no other class's probability.
        """
        no = self.given.no
        rules_out = np.isin(no.classes, self.classes) & self.given.exclusive
        places = self.prepared.index(no.slots[rules_out])
        columns = self.classes.searchsorted(no.classes[rules_out]).astype(np.int16)
        marks = np.full(len(places), Mark.REJECTED, np.int8)
        return Answers(places, columns, marks).where(places.argsort())

    def _rejected(self, places: Rows) -> Mask:
        """Return which columns are ruled out for the bags at some places, shape [n, K]."""
        rejected = np.zeros((len(places), len(self.classes)), bool)
        noes = self._noes.at(places)
        rejected[noes.rows, noes.classes] = True
        return rejected

    def _scores_by_spread(self, points: Tensor, embeddings: Tensor) -> Scores:
        assert self._spread
        by_method = self._before_noes.score(points)
        scores = Scores(by_method.logits, self._spread(embeddings, by_method.novelty))
        return self.classifier.shift(scores, points) if isinstance(self.classifier, Corrected) else scores

    def _raw_scores(self, bags: Tensor, places: Rows) -> Scores:
        if self._spread:
            scores = self._scores_by_spread(self.queries(bags), self.prepared.embeddings_at(places))
        else:
            scores = self.classifier.score(self.queries(bags))
        if self._is_of_objects:
            scores = Scores(scores.logits, _below_two(scores.novelty))
        if self.sizes and self.given.sizes:
            sizes = self.given.sizes.at(self.prepared.slots_at(places))
            scores = Scores(scores.logits + self.sizes(torch.from_numpy(sizes)), scores.novelty)
        return self.features(scores, places) if self.features else scores

    def _corrected_logits(self, scores: Scores) -> Tensor:
        return corrected_logits(Scores(self._softened_logits(scores), scores.novelty), self.correction)

    def _softened_logits(self, scores: Scores) -> Tensor:
        if self._spread and not self._spread.is_guard:
            return scores.logits * known_probability(scores.novelty).clamp(min=_LEAST_SHARPNESS)[:, None]
        return scores.logits

    def _confidences(self, logits: Tensor, novelty: Tensor) -> Tensor:
        """Return the [n, K] probabilities. What they lack of 1 is that of a class without an example."""
        probabilities = self.probabilities(logits)
        if self.given.exclusive and len(self.classes) == 1:
            return probabilities * known_probability(novelty)[:, None]
        offset, slope = self.correction.unmet_offset, self.correction.unmet_by_novelty
        if not slope:
            return probabilities
        unmet = offset + slope * (novelty.clamp(max=MOST_NOVELTY) - TYPICAL_NOVELTY)
        return probabilities * (-unmet).sigmoid()[:, None]

    def _score(self, bags: Tensor, places: Rows) -> tuple[Tensor, Tensor]:
        """Return the logits and novelty of the bags at some places. A class that is ruled out has -inf."""
        scores = self._raw_scores(bags, places)
        logits = self._corrected_logits(scores)
        if len(self._noes.rows):
            logits.numpy()[self._rejected(places)] = -np.inf
        return logits, scores.novelty

    def _score_block(self, block: tuple[Tensor, Rows]) -> ImageScores:
        bags, places = block
        return self._summarise(*self._score(bags.float(), places))

    def _classify(self, slots: Slots) -> Iterator[tuple[Rows, Tensor, Tensor]]:
        """Yield rows of `slots` with their logits and novelty."""
        for rows, bags in self.prepared.chunks(slots):
            yield rows, *self._score(bags, self.prepared.index(slots[rows]))

    def _summarise(self, logits: Tensor, novelty: Tensor) -> ImageScores:
        probabilities = self._confidences(logits, novelty).numpy()
        best = logits.numpy().argmax(1)
        confidence = probabilities[np.arange(len(best)), best]  # NaN if every class is ruled out
        by_class = np.full((len(best), self.given.score_width), np.nan, np.float32)
        if self.given.score_width:
            by_class[:, self.classes] = probabilities
        nearest = np.where(np.isnan(confidence), np.int16(NO_CLASS), self.classes[best])
        return ImageScores(nearest, confidence, novelty.numpy(), by_class)


def _below_two(novelty: Tensor) -> Tensor:
    """Return novelties in the same order, bent from 1.5 on, so that by default no found object is unknown."""
    return torch.where(novelty > 1.5, 2 - 0.25 / (novelty.clamp(1.5, 1000.0) - 1), novelty)


def _is_among(points: Tensor, others: Tensor) -> Tensor:
    """Return which points are within 0.01 of one of the others. `torch.cdist` takes four times as long."""
    least = [
        torch.addmm(part.square().sum(1), points, part.T, alpha=-2).amin(1) for part in others.split(256)
    ]
    return torch.stack(least).amin(0) + points.square().sum(1) <= 1e-4


def _key_of_examples(given: TrainingSet) -> object:
    return given.class_ids.tobytes(), given.exclusive, np.array(given.yes).tobytes(), given.words, given.names
