"""A project's predictions at one moment, with all that reviewing and plotting them needs."""

import copy
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import overload

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import NO_SLOT, Box, Example, Floats, Mark, Mask, Rows, Status
from fewshot_gui.items.box import WHOLE
from fewshot_gui.items.classes import words_for
from fewshot_gui.items.objects import box_array
from fewshot_gui.items.predictions import (
    ALL,
    NO_CLASS,
    Answers,
    ImageScores,
    Prediction,
    Predictions,
    Threshold,
)
from fewshot_gui.items.replies import Details, Neighbour
from fewshot_gui.methods.table import default_unknown_above
from fewshot_gui.prediction.predictor import Predictor
from fewshot_gui.prediction.rules import Exclusive, Independent
from fewshot_gui.prediction.training_set import BoxSizes, Features, Pairs, Slots, TrainingSet
from fewshot_gui.project.answer_table import NO_VISIT, class_indices
from fewshot_gui.project.inspector import Inspection
from fewshot_gui.project.labelled_folder import LabelledFolder
from fewshot_gui.project.visits import (
    NamedVisits,
    doubt_empty,
    frames_to_learn_from,
    guess_frames,
    most_presence_when_empty,
)
from fewshot_gui.storage.state import State

_BLOCK = 256  # rows whose distances are computed together
_CHUNK = 4096
_NEIGHBOURS = 6


class Results(Sequence[Prediction]):
    """One `Prediction` for each row. Later edits do not change it, and any thread may read it.

    Making it fits the classifier. Nothing is scored until it is asked for.
    """

    def __init__(
        self,
        state: State,
        images: LabelledFolder,
        predictor: Predictor,
        features: Features | None,
        inspection: Inspection | None,
        *,
        wait: bool,
    ) -> None:
        self.predictor, self.prepared = predictor, predictor.prepared
        self.items = items = images.items
        self.slots = items.slots.copy()
        self.sequences = items.sequences
        self.groups = self.sequences.shared
        self.classes = [known.name for known in state.ordered_classes()]
        self.default_unknown_above = default_unknown_above(
            objects=items.kind.has_boxes,
            multi_label=state.multi_label,
            fixed_camera=predictor.model.fixed_camera,
        )
        chosen = state.settings.unknown_above
        self.unknown_above = self.default_unknown_above if chosen is None else chosen
        normal = state.normal_class
        self.normal_class = state.ordered_classes().index(normal) if normal else None
        self.false_alarms = state.settings.false_alarms
        self.inspection = inspection
        self.rule: type[Predictions] = Independent if state.multi_label else Exclusive
        self._table = copy.copy(images.answers)
        self._answers = self._table.answers(state)
        self.former_labels = self._table.answers(state, replaced=True).yeses()  # of replaced pictures
        self._no_image = np.zeros(len(items), np.int8)  # the status of a row that has none, and else 0
        self._no_image[list(items.errors)] = Status.UNREADABLE
        self._no_image[~items.present] = Status.MISSING
        self._block: tuple[int, Floats] | None = None

        # By entry of the table's examples: every yes and no of a person. One that is not learned has NO_SLOT.
        self.example_slots = images.example_slots()
        self.example_classes = class_indices(state)[self._table.examples["class_id"]]
        self.example_is_yes: Mask = self._table.examples["yes"]
        examples, empty = self._table.examples, state.empty_class
        self.presence = images.source.presence()
        learned = frames_to_learn_from(
            examples,
            self.example_slots,
            empty.id if empty else None,
            self.sequences,
            self.prepared,
            self.presence,
        )
        self.example_slots[~learned] = NO_SLOT
        self._visit_slots = self.example_slots[learned & (examples["visit"] != NO_VISIT)]
        self.named_visits = NamedVisits(examples, learned, self.example_classes)
        self._empty_class = state.empty_index
        is_empty = self.example_is_yes & (self.example_classes == self._empty_class) & examples["has_file"]
        of_empty = (
            np.zeros(0, np.float32) if self.presence is None else self.presence[examples["row"][is_empty]]
        )
        self._most_presence = most_presence_when_empty(of_empty)
        self.training_set = self._training_set(state, features)
        sequences_of = None if self.groups is None else self.sequences_of
        self.fit = predictor.fit(self.slots, self.training_set, sequences_of, wait=wait)

    @cached_property
    def predictions(self) -> Predictions:
        """The predictions of every row."""
        if self.fit:
            self.fit.score_folder()
        return self._predict(ALL, self._answers)

    def predictions_of(self, rows: Rows) -> Predictions:
        """Return the predictions of a few rows, without scoring the whole folder."""
        return self._predict(rows, self._answers.at(rows))

    def logits(self, rows: Rows) -> Floats | None:
        """Return the logits of some rows, by column of the fit, or None without a fit."""
        return self.fit.logits(self.slots[rows]) if self.fit else None

    def sequences_of(self, slots: Slots) -> NDArray[np.int64]:
        """Return the sequence or clip of the image in each slot. Any other has a number of its own."""
        numbers = -1 - slots
        if self.groups is not None:
            rows = np.flatnonzero(np.isin(self.slots, slots))
            known, first = np.unique(self.slots[rows], return_index=True)
            inside = np.isin(slots, known)
            numbers[inside] = self.groups[rows[first[known.searchsorted(slots[inside])]]]
        return numbers

    def example(self, entry: int) -> Example:
        return self._table.example(*self._table.examples[["item", "row"]][entry].tolist())

    def distances_to(self, index: int | None) -> Floats:
        """Return each image's distance to one class, or else to its own or nearest; NaN if there is none.

        An image with a no to every class keeps its distance to the nearest of them.
        """
        label, nearest = self.predictions.label, self.predictions.nearest
        wanted = np.where(label == NO_CLASS, nearest, label) if index is None else np.full(len(self), index)
        found = np.full(len(self), np.nan, np.float32)
        if self.fit:
            for start in range(0, len(self), _CHUNK):
                chunk = slice(start, start + _CHUNK)
                distances = self.fit.distances(self.slots[chunk])
                is_wanted = (wanted[chunk, None] == self.fit.classes) | (wanted[chunk, None] == NO_CLASS)
                found[chunk] = np.fmin.reduce(np.where(is_wanted, distances, np.nan), axis=1)
        return found

    def details(self, row: int) -> Details:
        """Return why one image has its prediction."""
        slot, framing = int(self.slots[row]), self.predictor.model.framing
        deciding: dict[str, Box] = {}
        if self.fit and framing.tiled and slot != NO_SLOT:
            views = zip(self.fit.classes.tolist(), self.fit.deciding_views(slot), strict=True)
            deciding = {self.classes[index]: framing.boxes()[view] for index, view in views}
        drawn = {
            self.classes[index]: own[slot] for index, own in self.training_set.boxes.items() if slot in own
        }
        return Details(self[row], self._neighbours(row), deciding, drawn, self._likeliest(row))

    def __len__(self) -> int:
        return len(self.slots)

    def __iter__(self) -> Iterator[Prediction]:
        return map(self._prediction, range(len(self)))

    @overload
    def __getitem__(self, row: int) -> Prediction: ...
    @overload
    def __getitem__(self, row: slice) -> list[Prediction]: ...
    def __getitem__(self, row: int | slice) -> Prediction | list[Prediction]:
        rows = range(len(self))[row]
        return self._prediction(rows) if isinstance(rows, int) else list(map(self._prediction, rows))

    def _sizes(self, state: State) -> BoxSizes:
        """Return the predictor's sizes, with new objects added. An example without a file has no pixels."""
        items, sizes = self.items, self.predictor.sizes
        assert items.sizes is not None
        rows = np.flatnonzero(sizes.lacks(self.slots))
        pixels = items.sizes[items.file_rows[rows]].prod(1, dtype=np.float64)
        sizes.add(self.slots[rows], items.boxes[rows], pixels)
        entries = np.flatnonzero(sizes.lacks(self.example_slots))
        boxes = box_array(
            [state.box_of.get(item, WHOLE) for item in self._table.examples["item"][entries].tolist()]
        )
        sizes.add(self.example_slots[entries], boxes, np.full(len(boxes), np.nan))
        return sizes

    def _training_set(self, state: State, features: Features | None) -> TrainingSet:
        examples, classes, slots = self._table.examples, self.example_classes, self.example_slots
        is_embedded = slots != NO_SLOT
        yes, no = is_embedded & self.example_is_yes, is_embedded & ~self.example_is_yes
        boxes: dict[int, dict[int, tuple[Box, ...]]] = {}
        for entry in np.flatnonzero(yes & examples["boxed"]).tolist():
            item, class_id = examples[["item", "class_id"]][entry].tolist()
            boxes.setdefault(int(classes[entry]), {})[int(slots[entry])] = state.boxes(item, class_id)
        words: dict[int, str] = {}
        if self.predictor.model.reads_words:
            for index, known in enumerate(state.ordered_classes()):
                text = words_for(known.name, known.description)
                if text:
                    words[index] = text
        return TrainingSet(
            class_ids=np.array([entry.id for entry in state.ordered_classes()], np.int64),
            exclusive=self.rule.exclusive,
            yes=Pairs.of(classes[yes], slots[yes]),
            no=Pairs.of(classes[no], slots[no]),
            boxes=boxes,
            words=words,
            features=features,
            sizes=self._sizes(state) if self.items.kind.has_boxes else None,
            names=self.classes if words else [],
        )

    def _predict(self, rows: slice | Rows, answers: Answers) -> Predictions:
        slots, no_image, width = self.slots[rows], self._no_image[rows], self.training_set.score_width
        scores = self.fit.scores(slots) if self.fit else ImageScores.none(len(slots), width)
        if self.fit and self.presence is not None and self._empty_class is not None:
            doubt_empty(
                scores, self.presence[rows], self._empty_class, self._most_presence, self.unknown_above
            )
        if self.fit:
            answers = guess_frames(answers, slots, scores, self.fit, self._empty_class, self._visit_slots)
        threshold: Threshold = self.unknown_above
        if self.fit and self.normal_class is not None:
            scores, threshold = self._inspected(slots, scores, self.normal_class)
        former = self._guesses_from_former_labels(rows, scores)
        predictions = self.rule.of(len(self.classes), answers.joined(former), scores, threshold)
        predictions = replace(predictions, visit_answers=answers.about_visits())
        np.maximum(predictions.status, no_image, out=predictions.status)
        return self.named_visits.only_named(predictions, rows, self.sequences)

    def _guesses_from_former_labels(self, rows: slice | Rows, scores: ImageScores) -> Answers:
        """Return the labels of replaced pictures as guesses, and give those their own confidence in `scores`.

        A fixed camera reuses its names, so there the model guesses afresh.
        """
        former = self.former_labels if isinstance(rows, slice) else self.former_labels.at(rows)
        if self.items.kind.has_sequences or self.normal_class is not None:
            former = former.where(np.empty(0, np.int64))
        scored = former.where(scores.nearest[former.rows] != NO_CLASS)
        if self.fit and self.rule.exclusive and len(scored.rows):
            logits = self.fit.logits(self.slots[rows][scored.rows])
            odds = np.exp(logits - logits.max(1, keepdims=True))
            own = np.where(self.fit.classes == scored.classes[:, None], odds, 0)
            scores.nearest[scored.rows] = scored.classes
            scores.confidence[scored.rows] = own.sum(1) / odds.sum(1)
        return former._replace(marks=np.full_like(former.marks, Mark.PREDICTED))

    def _inspected(self, slots: Slots, scores: ImageScores, normal: int) -> tuple[ImageScores, Threshold]:
        from fewshot_gui.prediction.judge import inspected_scores  # loads torch

        if self.inspection is None:
            return ImageScores.none(len(slots), 0), self.unknown_above
        novelty = self.inspection.novelty(slots)
        is_good_example = np.isin(slots, self.training_set.yes.of_class(normal))
        novelty[is_good_example] = novelty[is_good_example].clip(max=1)
        may_be_good = ~np.isin(slots, self.training_set.no.of_class(normal))
        flaws = self.inspection.assessed(slots)[:, 1:]
        return inspected_scores(scores, novelty, flaws, normal, may_be_good, self.unknown_above)

    def _likeliest(self, row: int) -> tuple[str, ...]:
        logits = self.logits(np.array([row]))
        if logits is None:
            return ()
        columns = np.argsort(-logits[0])
        return tuple(self.fitted_classes[column] for column in columns if np.isfinite(logits[0, column]))

    def _neighbours(self, row: int) -> tuple[Neighbour, ...]:
        if not (self.fit and self.prepared) or self.slots[row] == NO_SLOT:
            return ()
        others = self.example_is_yes & (self.example_slots != NO_SLOT) & (self._table.examples["row"] != row)
        entries = np.flatnonzero(others)
        gaps = self.prepared.gaps(int(self.slots[row]), self.example_slots[entries])
        found: dict[Example, Neighbour] = {}  # an image with several labels comes once
        for place in gaps.argsort(kind="stable"):
            example, name = self.example(entries[place]), self.classes[self.example_classes[entries[place]]]
            found.setdefault(example, Neighbour(example, name, float(gaps[place])))
            if len(found) == _NEIGHBOURS:
                break
        return tuple(found.values())

    def _prediction(self, row: int) -> Prediction:
        predictions, names = self.predictions, self.classes
        labels = tuple(names[index] for index in predictions.labels_of(row))
        nearest, novelty = int(predictions.nearest[row]), float(predictions.novelty[row])
        has_probability = nearest not in (NO_CLASS, self.normal_class)  # the normal class has only a rank
        distances = statuses = confidences = None
        if self.fit and not math.isnan(novelty):
            block, within = divmod(row, _BLOCK)
            last = self._block
            if last is None or last[0] != block:
                last = self._block = block, self.fit.distances(self.slots[block * _BLOCK :][:_BLOCK])
            distances = self._by_name(last[1][within])
        if not predictions.exclusive:
            marks = (Mark(mark).name.lower() for mark in predictions.marks(row).tolist())
            statuses = dict(zip(names, marks, strict=True))
            if self.fit and distances:
                confidences = self._by_name(predictions.probabilities(row)[self.fit.classes])
        return Prediction(
            path=self.items.paths[row],
            label=next(iter(labels), None),
            status=Status(predictions.status[row]).name.lower(),
            nearest=None if nearest == NO_CLASS else names[nearest],
            confidence=float(predictions.confidence[row]) if has_probability else None,
            novelty=novelty if distances else None,
            distances=distances,
            labels=labels,
            statuses=statuses,
            confidences=confidences,
            box=self.items.box(row),
        )

    @cached_property
    def fitted_classes(self) -> list[str]:
        """The names of the fit's columns."""
        return [self.classes[index] for index in self.fit.classes.tolist()] if self.fit else []

    def _by_name(self, columns: Floats) -> dict[str, float]:
        return dict(zip(self.fitted_classes, columns.tolist(), strict=True))
