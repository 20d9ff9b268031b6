"""A project's labels with each group of classes taken as one class. A class in no group stays as it is."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Floats, Mark, Status, is_known
from fewshot_gui.items.predictions import NO_CLASS, Answers, ImageScores, Prediction, Predictions, Threshold
from fewshot_gui.items.snapshot import Snapshot
from fewshot_gui.items.summaries import ClassSummary, Examples
from fewshot_gui.project.results import Results

_CHUNK = 8192


def at_group_level(snapshot: Snapshot, results: Results) -> tuple[Snapshot, Results]:
    """Return a snapshot and its results with groups in place of classes."""
    members: dict[str, list[ClassSummary]] = {}
    for class_ in snapshot.classes:
        members.setdefault(class_.parent or class_.name, []).append(class_)
    grouped = GroupResults(results, [class_.parent or class_.name for class_ in snapshot.classes])
    classes = tuple(_as_one_class(name, own) for name, own in members.items())
    return replace(snapshot, classes=classes, predictions=grouped.predictions), grouped


def _as_one_class(name: str, members: Sequence[ClassSummary]) -> ClassSummary:
    """Return a group as a class. Its examples take turns by member, so that the first few show its range."""
    ranked = ((place, example) for class_ in members for place, example in enumerate(class_.examples))
    examples = dict.fromkeys(example for _, example in sorted(ranked, key=lambda pair: pair[0]))
    is_private = all(class_.is_private for class_ in members)
    return ClassSummary(name, members[0].colour, Examples(list(examples)), is_private=is_private)


class GroupResults(Results):
    """Results whose classes and predictions are those of groups. The fit is still that of the classes.

    An image has the group of its class. It has a no to a group if it has one to every member. A group is as
    near as its nearest member. Its probability is the sum of theirs, or with several labels the highest.
    """

    def __init__(self, by_class: Results, groups: Sequence[str]) -> None:
        """`groups` names the group of each class."""
        vars(self).update(vars(by_class))
        vars(self).pop("predictions", None)
        self._by_class = by_class
        self._group_named = dict(zip(by_class.classes, groups, strict=True))
        self.classes = list(dict.fromkeys(groups))
        self._group_of = np.array([*map(self.classes.index, groups), NO_CLASS], np.int16)  # by class index
        if by_class.normal_class is not None:
            self.normal_class = int(self._group_of[by_class.normal_class])

    @cached_property
    def predictions(self) -> Predictions:
        own = self._by_class.predictions
        nearest = self._group_of[own.nearest]
        if own.exclusive:
            scores = ImageScores(
                nearest, self._summed(nearest), own.novelty, np.empty((len(self), 0), np.float32)
            )
        else:
            scores = ImageScores(nearest, own.confidence, own.novelty, self._highest())
        threshold: Threshold = self.unknown_above
        if self.normal_class is not None:
            threshold = np.where(own.status == Status.UNKNOWN, -np.inf, np.inf).astype(np.float32)
        grouped = self.rule.of(len(self.classes), self._group_answers(), scores, threshold)
        np.copyto(grouped.status, own.status, where=own.status > Status.PENDING)
        return grouped

    def _group_answers(self) -> Answers:
        own, count = self._by_class.predictions, max(len(self.classes), 1)
        labels, noes = own.labels(), own.rejections()
        given = np.flatnonzero(is_known(labels.marks))
        given = given[labels.marks[given].argsort(kind="stable")]  # a person's label outranks an accepted one
        yes, first = np.unique(
            labels.rows[given] * count + self._group_of[labels.classes[given]], return_index=True
        )
        no, times = np.unique(noes.rows * count + self._group_of[noes.classes], return_counts=True)
        no = no[times == np.bincount(self._group_of[:-1])[no % count]]
        pairs = np.concatenate([yes, no])
        marks = np.concatenate([labels.marks[given][first], np.full(len(no), Mark.REJECTED, np.int8)])
        visits = own.visit_answers.where(own.visit_answers.marks.argsort(kind="stable"))
        named, first = np.unique(visits.rows * count + self._group_of[visits.classes], return_index=True)
        is_new = ~np.isin(named, pairs)
        pairs, marks = np.append(pairs, named[is_new]), np.append(marks, visits.marks[first][is_new])
        return Answers(pairs // count, (pairs % count).astype(np.int16), marks).where(pairs.argsort())

    def _summed(self, nearest: NDArray[np.int16]) -> Floats:
        """Return the probability of each image's nearest group."""
        found, scored = np.full(len(self), np.nan, np.float32), np.flatnonzero(nearest != NO_CLASS)
        for start in range(0, len(scored), _CHUNK):
            rows = scored[start : start + _CHUNK]
            logits = self._by_class.logits(rows)
            if self.fit and logits is not None:
                odds = np.exp(logits - logits.max(1, keepdims=True))
                inside = self._group_of[self.fit.classes] == nearest[rows, None]
                found[rows] = (odds * inside).sum(1) / odds.sum(1)
        return found

    def _highest(self) -> Floats:
        """Return each group's highest probability among the members that have no no, shape [N, G]."""
        own, found = self._by_class.predictions, np.full((len(self), len(self.classes)), np.nan, np.float32)
        for index, group in enumerate(self._group_of[:-1].tolist()):
            marks, probabilities = own.of_class(index)
            is_ruled_out = (marks == Mark.REJECTED) & ~np.isnan(probabilities)
            found[:, group] = np.fmax(found[:, group], np.where(is_ruled_out, 0, probabilities))
        return found

    def _prediction(self, row: int) -> Prediction:
        prediction, predictions = self._by_class[row], self.predictions
        labels = tuple(self.classes[index] for index in predictions.labels_of(row))
        distances: dict[str, float] = {}
        for name, distance in (prediction.distances or {}).items():
            group = self._group_named[name]
            distances[group] = min(distance, distances.get(group, distance))
        prediction = replace(
            prediction,
            label=next(iter(labels), None),
            labels=labels,
            nearest=prediction.nearest and self._group_named[prediction.nearest],
            confidence=None if prediction.confidence is None else float(predictions.confidence[row]),
            distances=distances or None,
        )
        if predictions.exclusive:
            return prediction
        marks = (Mark(mark).name.lower() for mark in predictions.marks(row).tolist())
        probabilities = zip(self.classes, predictions.probabilities(row).tolist(), strict=True)
        return replace(
            prediction,
            statuses=dict(zip(self.classes, marks, strict=True)),
            confidences={name: value for name, value in probabilities if name in distances} or None,
        )
