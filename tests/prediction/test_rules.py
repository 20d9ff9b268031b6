import pickle

import numpy as np
import pytest

from fewshot_gui.items import Mark, Status
from fewshot_gui.items.predictions import NO_CLASS, Answers, ImageScores
from fewshot_gui.prediction.rules import Exclusive, Independent

IMAGES, CLASSES = 40, 5
both_rules = pytest.mark.parametrize("rule", [Exclusive, Independent])


def random_inputs(rule, seed):
    """Return answers for half of the images, and scores for all but the last few."""
    random = np.random.default_rng(seed)
    marks = np.where(random.random((IMAGES, CLASSES)) < 0.2, Mark.REJECTED, Mark.PENDING).astype(np.int8)
    marks[np.arange(0, IMAGES, 4), random.integers(CLASSES, size=IMAGES // 4)] = seed % 2
    marks[1::2] = Mark.PENDING
    rows, classes = np.nonzero(marks != Mark.PENDING)
    probabilities = random.random((IMAGES, CLASSES), np.float32)
    best = np.where(marks == Mark.REJECTED, 0, probabilities).argmax(1)
    novelty = 1.3 * random.random(IMAGES, np.float32)
    width = 0 if rule.exclusive else CLASSES
    scores = ImageScores(
        best.astype(np.int16), probabilities[range(IMAGES), best], novelty, probabilities[:, :width]
    )
    scores.put(slice(-5, None), ImageScores.none(5, width))
    return Answers(rows, classes.astype(np.int16), marks[rows, classes]), scores


@both_rules
@pytest.mark.parametrize("seed", range(4))
def test_every_view_of_the_predictions_agrees_with_their_marks(rule, seed):
    answers, scores = random_inputs(rule, seed)
    predictions = rule.of(CLASSES, answers, scores, 1)
    marks, probabilities, labels = predictions.marks(), predictions.probabilities(), predictions.labels()
    np.testing.assert_array_equal(marks[answers.rows, answers.classes], answers.marks)
    np.testing.assert_array_equal(labels[:2], np.nonzero(marks <= Mark.PREDICTED))
    np.testing.assert_array_equal(labels[2:], [marks[labels[:2]], probabilities[labels[:2]]])
    np.testing.assert_array_equal(predictions.rejections(), answers.rejected())
    groups = [[0], [1, CLASSES - 1], []]
    assert predictions.count_with(groups) == [
        len(set(labels.rows[np.isin(labels.classes, each)])) for each in groups
    ]
    for index in range(CLASSES):
        np.testing.assert_array_equal(predictions.of_class(index), [marks[:, index], probabilities[:, index]])
    for row in range(IMAGES):
        np.testing.assert_array_equal(predictions.marks(row), marks[row])
        own = predictions.labels_of(row)
        assert sorted(own) == labels.classes[labels.rows == row].tolist()
        assert predictions.label[row] == next(iter(own), NO_CLASS)
    assert predictions.status[-1] == Status.PENDING


@both_rules
def test_patched_rows_take_the_newer_predictions_and_the_rest_stay(rule):
    old, new = (rule.of(CLASSES, *random_inputs(rule, seed), 1) for seed in (0, 1))
    (answers, scores), rows = random_inputs(rule, 1), np.array([30, 2, 8, 39, 6])
    few = rule.of(CLASSES, answers.at(rows), scores.at(rows), 1)
    expected = old.marks().copy()
    expected[rows] = new.marks(rows)
    np.testing.assert_array_equal(old.patched(rows, few).marks(), expected)
    assert (old.marks() != expected).any()


@both_rules
def test_changes_are_counted_in_the_models_labels_wherever_their_classes_have_moved(rule):
    answers, scores = random_inputs(rule, 0)
    old, places = rule.of(CLASSES, answers, scores, 1), np.array([3, 0, 4, 1, 2], np.int16)
    nearest = np.append(places, NO_CLASS)[scores.nearest]
    probabilities = scores.probabilities if rule.exclusive else scores.probabilities[:, places.argsort()]
    moved = (
        answers._replace(classes=places[answers.classes]),
        ImageScores(nearest, *scores[1:3], probabilities),
    )
    assert not rule.of(CLASSES, *moved, 1).changes_since(old, places.tolist()).any()
    nothing_predicted = rule.of(CLASSES, answers, scores, -1)
    expected = (old.marks() == Mark.PREDICTED).sum(1)
    np.testing.assert_array_equal(nothing_predicted.changes_since(old), expected)
    assert expected.any()


def test_one_label_predictions_do_not_grow_with_the_classes():
    answers, scores = random_inputs(Exclusive, 0)
    few, many = (len(pickle.dumps(Exclusive.of(count, answers, scores, 1))) for count in (CLASSES, 1000))
    assert many < few + 10
