"""The questions by which a person labels a folder: pages of one class, and single images."""

import math
import weakref
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewshot_gui.items import Floats, Mark, Mask, Rows, short_digests
from fewshot_gui.items.predictions import Answers, is_open
from fewshot_gui.items.questions import CHOICES, Question
from fewshot_gui.prediction.training_set import Slots, TrainingSet
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.queries.reviewing import Review
from fewshot_gui.project.results import Results
from fewshot_gui.review.page_odds import PageOdds
from fewshot_gui.review.pages import BESIDE_CHOICES, BESIDE_TYPING, Candidates, PageRules

MAX_PAGE = 1000  # images
_SMALLEST_ROUND, _LARGEST_ROUND = 4, 24  # single images that are chosen by one fit
_EXAMPLES_PER_QUESTION = 40  # of a round: a model with few examples changes fastest
_RARELY_NEW = 0.12  # the chance of a new class below which pages begin
_MOST_PAIRS = 1_000_000  # of an image and a class, among which a page is chosen
_MOST_IMAGES = 10_000
_MOST_COMPARED = 4000  # examples, and as many noes
_REFIT_AFTER = 0.1  # new answers, as a share of the examples, or of a full batch if that is less


@dataclass(frozen=True)
class _Batch:
    """Distinct open images, scored by one fit."""

    candidates: Candidates
    rows: Rows
    slots: Slots  # in ascending order
    classes: Rows  # by column
    names: list[str]  # by column
    batches: int  # how many such it takes to hold every open image
    examples: int
    version: object  # the pipeline's


class Verifier:
    """Chooses pages within a batch of the folder, which it scores again only when there is enough to learn.

    It keeps no record of what it has offered: an image is open to a class until it has an answer for it.
    """

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._odds = PageOdds()
        self._batch: _Batch | None = None
        self._context: object = None  # all that the batch depends on, but for its own answers
        self._turn = 0

    def next_page(
        self,
        size: int,
        rules: PageRules = BESIDE_TYPING,
        skipped: Rows | None = None,
        other_than: str | None = None,
    ) -> Question | None:
        """Return the best page, or None if none is worth its price.

        `other_than` names the class of a page that awaits its answer. Its next page comes only if no other
        is as good, since that answer would improve it.
        """
        self._pipeline.sync()
        if not self._follow_answers():
            self._start_batch()
        tried = 0
        while self._batch:
            batch = self._batch
            hidden = (
                None if skipped is None else np.isin(batch.slots, self._pipeline.images.items.slots[skipped])
            )
            column = batch.names.index(other_than) if other_than in batch.names else None
            page = batch.candidates.choose(size, rules, hidden, column)
            if page:
                return Question(batch.names[page.column], batch.rows[page.places], page.mostly_right)
            if batch.version == self._pipeline.version:  # only the latest fit may say that none is left
                tried += 1
            if tried >= (batch.batches if rules is BESIDE_TYPING else 1):  # the window cannot wait for all
                break
            self._start_batch()
        return None

    def _follow_answers(self) -> bool:
        """Give the batch its new answers. Return False if it is out of date."""
        batch = self._batch
        if not batch:
            return False
        answers = self._answers()
        if self._context != self._context_of(batch, answers):
            return False
        candidates, (yes, no) = batch.candidates, self._masks(batch, answers)
        if (candidates.yes & ~yes).any() or (candidates.no & ~no).any():
            return False
        candidates.take_answers(yes, no)
        return candidates.news <= _REFIT_AFTER * min(batch.examples, _MOST_IMAGES)

    def _start_batch(self) -> None:
        results, self._batch = self._pipeline.results(), None
        fit = results.fit
        if not fit:
            return
        answers, given, classes = self._answers(), results.training_set, fit.classes.astype(np.int64)
        rows = _open_rows(results, answers)
        batches = math.ceil(len(rows) / min(_MOST_IMAGES, _MOST_PAIRS // len(classes)))
        if not batches:
            return
        self._turn += 1
        rows = rows[self._turn % batches :: batches]
        rows = rows[results.slots[rows].argsort()]
        slots = results.slots[rows]

        def points_of(some: Slots) -> Floats:
            return fit.prepared.points_of(some).numpy()

        examples = np.bincount(given.yes.classes, minlength=given.class_count)[classes]
        candidates = Candidates(
            fit.class_probabilities(slots), points_of(slots), self._odds, examples, exclusive=given.exclusive
        )
        for is_yes, pairs in ((True, given.yes), (False, given.no)):
            most = _MOST_COMPARED // (len(classes) // 4 + 1)  # of a class: few have that many
            for column, index in enumerate(classes.tolist()):
                own = pairs.of_class(index)
                candidates.compare_with(column, points_of(own[:: len(own) // most + 1]), yes=is_yes)
        names, version = results.fitted_classes, self._pipeline.version
        batch = _Batch(candidates, rows, slots, classes, names, batches, len(given.yes.slots), version)
        candidates.yes, candidates.no = self._masks(batch, answers)
        self._batch, self._context = batch, self._context_of(batch, answers)

    def _answers(self) -> Answers:
        return self._pipeline.images.answers.answers(self._pipeline.store.state)

    def _places(self, batch: _Batch, answers: Answers) -> tuple[Rows, Rows, Mask]:
        """Return each answer's place and column in the batch, and whether it has those."""
        slots = self._pipeline.images.items.slots[answers.rows]
        places = batch.slots.searchsorted(slots).clip(max=len(batch.slots) - 1)
        columns = batch.classes.searchsorted(answers.classes).clip(max=len(batch.classes) - 1)
        return places, columns, (batch.slots[places] == slots) & (batch.classes[columns] == answers.classes)

    def _masks(self, batch: _Batch, answers: Answers) -> tuple[Mask, Mask]:
        """Return the batch's [n, C] yeses and noes."""
        places, columns, inside = self._places(batch, answers)
        yes, no = np.zeros((2, *batch.candidates.yes.shape), bool)
        is_no = answers.marks == Mark.REJECTED
        yes[places[inside & ~is_no], columns[inside & ~is_no]] = True
        no[places[inside & is_no], columns[inside & is_no]] = True
        return yes, no

    def _context_of(self, batch: _Batch, answers: Answers) -> object:
        pipeline = self._pipeline
        state, images, others = pipeline.store.state, pipeline.images, ~self._places(batch, answers)[2]
        model = pipeline.predictor, pipeline.predictor.prepared, state.multi_label, state.ordered_classes()
        outside = np.count_nonzero(~images.answers.examples["has_file"])
        return model, images.items, outside, [column.tobytes() for column in answers.where(others)]


_VERIFIERS: weakref.WeakKeyDictionary[Pipeline, Verifier] = weakref.WeakKeyDictionary()


def verifier_of(pipeline: Pipeline) -> Verifier:
    """Return the one verifier of an open project, which lives as long as that does."""
    return _VERIFIERS.setdefault(pipeline, Verifier(weakref.proxy(pipeline)))


def _open_rows(results: Results, answers: Answers) -> Rows:
    """Return one row for each content that the fit could ask about, in order of digest."""
    assert results.fit
    if results.rule.exclusive:
        settled = np.isin(np.arange(len(results)), answers.rows[answers.marks != Mark.REJECTED])
    else:
        answered = answers.rows[np.isin(answers.classes, results.fit.classes)]
        settled = np.bincount(answered, minlength=len(results)) == len(results.fit.classes)
    rows = np.flatnonzero(~settled & results.items.present & (results.fit.prepared.index(results.slots) >= 0))
    distinct: Rows = rows[np.unique(short_digests(results.items.digests)[rows], return_index=True)[1]]
    return distinct


def next_questions(
    pipeline: Pipeline, size: int, skipped: Rows, unanswered: Sequence[Question]
) -> list[Question]:
    """Return a page of up to `size` images, or else some single images, or nothing if none is left.

    `unanswered` holds the questions that are on screen or about to be.
    """
    results = pipeline.results()
    if _is_meeting_new_classes(results.training_set):  # their images would spoil the pages
        return single_questions(pipeline, skipped, unanswered)
    is_excluded, empty = results.predictions.in_named_visit, pipeline.store.state.empty_index
    by_visit = _asks_by_visit(results)
    if by_visit:  # an animal is named for its visit, so only empty frames come on pages
        is_excluded |= results.predictions.label != empty
    excluded = np.concatenate(
        [skipped, np.flatnonzero(is_excluded), *(question.rows for question in unanswered)]
    )
    last_name = unanswered[-1].name if unanswered else None
    page = verifier_of(pipeline).next_page(min(size, MAX_PAGE), BESIDE_CHOICES, excluded, last_name)
    if page is None or (by_visit and results.classes.index(page.name or "") != empty):
        return single_questions(pipeline, skipped, unanswered)
    return [page]


def single_questions(pipeline: Pipeline, skipped: Rows, unanswered: Sequence[Question]) -> list[Question]:
    """Return a few of the images or visits whose labels would help most, with their likeliest classes."""
    results = pipeline.results()
    is_wanted = is_open(results.predictions) & (results.slots >= 0)
    is_wanted[np.concatenate([skipped, *(question.rows for question in unanswered)])] = False
    examples = len(results.training_set.yes.slots)
    count = min(max(examples // _EXAMPLES_PER_QUESTION, _SMALLEST_ROUND), _LARGEST_ROUND)
    rows = Review(results).suggestions(count, among=is_wanted)
    if not len(rows):  # only images with a no to every class can be left
        rows = np.flatnonzero(is_wanted)[:count]
    logits = results.logits(rows)
    questions: dict[int, Question] = {}  # by first row
    for place, row in enumerate(rows.tolist()):
        likeliest: tuple[str, ...] = ()
        if logits is not None:
            columns = np.argsort(-logits[place], kind="stable")[:CHOICES].tolist()
            likeliest = tuple(results.fitted_classes[column] for column in columns)
        if _asks_by_visit(results):
            frames = results.sequences.frames(results.sequences.number[row])
            questions[int(frames[0])] = Question(None, frames, likeliest=likeliest, is_visit=True)
        else:
            questions[row] = Question(None, np.array([row]), likeliest=likeliest)
    return list(questions.values())


def _asks_by_visit(results: Results) -> bool:
    """Return whether one class can stand for a sequence. With several labels, a no is about one frame."""
    return results.items.kind.has_sequences and results.rule.exclusive


def _is_meeting_new_classes(given: TrainingSet) -> bool:
    """Return whether the next answer may well start a class, by Good and Turing's estimate of that chance."""
    with_one_example = np.count_nonzero(np.bincount(given.yes.classes) == 1)
    return given.exclusive and bool(with_one_example > _RARELY_NEW * len(given.yes.classes))
