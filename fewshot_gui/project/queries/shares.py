"""Each class's share of a folder or of its parts, with an interval from a random sample."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.errors import FewshotError
from fewshot_gui.items import Mark, Mask, Rows, Status, counted, short_digests
from fewshot_gui.items.arrays import in_chunks
from fewshot_gui.items.column import NO_VALUE
from fewshot_gui.items.intervals import CONFIDENCE
from fewshot_gui.items.predictions import countable, fully_answered
from fewshot_gui.items.shares import ShareTable
from fewshot_gui.progress import Report, ignore
from fewshot_gui.project import sampling
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.review.shares import FOLDS, Counts, Evidence, Numbers, estimate_counts, to_total

if TYPE_CHECKING:
    from scipy.sparse import csc_array

Level = Literal["class", "group"]

_MOST_RECORDS = 1_000_000
_LEAST_KEPT = 0.02  # of the probabilities, so that N x C of them need little memory
_CHUNK = 16_384


class Shares:
    """Collects what it needs from a project at once. Any thread may then ask for the `table`."""

    def __init__(
        self, pipeline: Pipeline, by: str | None = None, level: Level = "class", within: Mask | None = None
    ) -> None:
        """`within` limits the shares to some rows."""
        self._results = results = pipeline.results()
        self._predictions = predictions = results.predictions
        self._samples = sampling.stored_samples(pipeline)
        counted = countable(predictions)
        if within is not None:
            counted &= within
        self._unjudged = 0
        if results.fit and not self._samples:  # a sample speaks for those images too
            self._unjudged = int(np.sum(counted & (predictions.status == Status.PENDING)))
            counted &= predictions.status != Status.PENDING
        self._rows = np.flatnonzero(counted)
        self._group_names, self._groups = groups_of(pipeline, by, self._rows)
        self._labels: dict[str, list[int]] = {}  # the classes of each
        for index, class_ in enumerate(pipeline.store.state.ordered_classes()):
            label = class_.parent if level == "group" and class_.parent else class_.name
            self._labels.setdefault(label, []).append(index)
        if len(self._group_names) * len(self._labels) > _MOST_RECORDS:
            raise FewshotError(
                f"{by!r} has {len(self._group_names):,} values, which would give more than "
                f"{_MOST_RECORDS:,} shares. Choose a column with fewer."
            )
        self._adapters = pipeline.choice.adapters or 0
        self._examples = pipeline.images.answers.examples
        self._folds = short_digests(pipeline.images.items.digests) % FOLDS

    def table(self) -> ShareTable:
        """Return the shares. With a sample this is slow: it fits the model again, and scores the folder."""
        images = np.bincount(self._groups, minlength=len(self._group_names))
        counts = [self._count(classes) for classes in self._labels.values()]
        shape = len(counts), len(Counts._fields), len(images)
        known, estimate, low, high = np.reshape(counts, shape).transpose(1, 2, 0)
        if self._sample and self._predictions.exclusive:
            estimate = to_total(known, estimate, images - self._count_classless())
        if self._fully_answered.all():
            low = high = estimate = known
        return ShareTable(
            groups=self._group_names,
            labels=tuple(self._labels),
            images=images,
            confirmed=known.astype(np.int64),
            share=estimate / images[:, None],
            low=np.minimum(low, estimate) / images[:, None],
            high=np.maximum(high, estimate) / images[:, None],
            statement=self._statement(),
            unjudged=self._unjudged,
        )

    @cached_property
    def _fully_answered(self) -> Mask:
        return fully_answered(self._predictions)

    @cached_property
    def _sample(self) -> sampling.Sample | None:
        """The sample that promises the narrowest intervals, going by its size alone and never its answers."""
        if not (self._samples and self._labels):
            return None
        widths = np.array(
            [[sample.expected_width(answered) for sample in self._samples] for answered in self._questions()]
        )
        totals = np.where(np.isfinite(widths).any(0), np.minimum(widths, len(self._rows)).sum(0), np.inf)
        return self._samples[totals.argmin()] if np.isfinite(totals).any() else None

    def _questions(self) -> Iterator[Mask]:
        """Yield the answered rows of each question: there is one, or with several labels one a class."""
        if self._predictions.exclusive:
            yield self._all_answered
        else:
            yield from (self._marks([index])[1] for index in range(self._predictions.class_count))

    @cached_property
    def _all_answered(self) -> Mask:
        """Which rows have a label, or a no to every class."""
        noes = np.bincount(self._predictions.rejections().rows, minlength=len(self._fully_answered))
        answered: Mask = self._fully_answered | (noes == self._predictions.class_count)
        return answered

    def _marks(self, classes: Sequence[int]) -> tuple[Mask, Mask, Mask]:
        """Return the rows that a person gave one of these classes, that are settled, and that have one."""
        marks = np.stack([self._predictions.of_class(index)[0] for index in classes])
        yes = (marks == Mark.CONFIRMED).any(0)
        answered = yes | (marks == Mark.REJECTED).all(0) | self._fully_answered
        return yes, answered, marks.min(0) <= Mark.PREDICTED

    def _count(self, classes: Sequence[int]) -> Counts:
        yes, answered, predicted = self._marks(classes)
        # With one label, a no may depend on the image, and so must not decide how much of a draw counts.
        drawn = self._weights if self._predictions.exclusive else self._weights_given(answered)
        if not drawn.any():
            known, model = self._by_group(yes), self._by_group(predicted)
            return Counts(known, model, *np.full((2, len(known)), np.nan))
        return self._estimate(
            Evidence(yes, answered, predicted, self._held_out[:, list(classes)].sum(1), drawn)
        )

    def _count_classless(self) -> Numbers:
        """Return how many images of each group would get a no to every class."""
        yes, nothing = self._all_answered & ~self._fully_answered, np.zeros(len(self._all_answered))
        return self._estimate(Evidence(yes, self._all_answered, yes, nothing, self._weights)).estimate

    def _estimate(self, evidence: Evidence) -> Counts:
        assert self._sample
        evidence = evidence._replace(
            probability=np.where(self._sample.population, evidence.probability, np.nan)
        )
        return estimate_counts(
            Evidence._make(column[self._rows] for column in evidence), self._groups, len(self._group_names)
        )

    def _by_group(self, mask: Mask) -> Numbers:
        return np.bincount(self._groups[mask[self._rows]], minlength=len(self._group_names)).astype(float)

    @cached_property
    def _weights(self) -> Numbers:
        return self._weights_given(self._all_answered)

    def _weights_given(self, answered: Mask) -> Numbers:
        return self._sample.weights(answered) if self._sample else np.zeros(len(answered))

    @cached_property
    def _held_out(self) -> "csc_array[np.float32]":
        """The [N, C] probabilities of the population, each by a fit that has not seen its image's answers.

        No fit learns from what was answered after the draw, apart from the sample itself: a person may have
        looked for more images like the sampled ones, which would make those seem easier than the rest.
        """
        from scipy.sparse import csc_array
        from scipy.special import expit, softmax

        assert self._sample
        results, sample, slots = self._results, self._sample, self._results.slots
        later = results.example_slots[self._examples["serial"] > sample.stored.last_serial]
        unseen = np.setdiff1d(np.intersect1d(later, slots[sample.population]), slots[sample.drawn])
        entries: list[tuple[NDArray[Any], ...]] = [(np.empty(0, np.float32), slots[:0], slots[:0])]
        for fold in range(0 if self._adapted_since_draw else FOLDS):
            own = np.flatnonzero(sample.population & (self._folds == fold))
            fit = results.fit and results.predictor.fit_without(results.fit, np.append(unseen, slots[own]))
            if not fit:
                continue
            for rows in in_chunks(own, _CHUNK):
                logits = fit.logits(slots[rows])
                found = softmax(logits, 1) if fit.given.exclusive else expit(logits)
                places, columns = np.nonzero(found >= _LEAST_KEPT)
                entries.append((found[places, columns], rows[places], fit.classes[columns]))
        values, *where = map(np.concatenate, zip(*entries, strict=True))
        return csc_array((values, tuple(where)), shape=(len(slots), len(results.classes)))

    @property
    def _adapted_since_draw(self) -> bool:
        """Whether the trunk may have learned the sample's labels, which no fit can leave out."""
        return self._sample is not None and self._adapters > self._sample.stored.last_adapters

    def _statement(self) -> str:
        if not len(self._rows):
            return "There is no image to count."
        if self._fully_answered.all():
            return "A person has labelled every image, so the shares are exact."
        sample = self._sample
        if not sample:
            return (
                "These are the model's counts, with no interval: it may count some classes far too often. "
                "Answers to a random sample correct them."
            )
        answered = max(self._questions(), key=lambda rows: rows[sample.drawn].sum())
        kept = answered[sample.drawn][sample.counted(answered)]
        parts = [f"{CONFIDENCE:.0%} intervals, from a random sample of {counted(len(kept), 'image')}."]
        skipped = int((~kept).sum())
        if skipped:
            parts.append(f"No answer for {skipped:,} of them, which widens the intervals.")
        left_out = int((~answered & ~sample.population).sum())
        if left_out:
            parts.append(
                f"It says nothing about {counted(left_out, 'image')} added or unlabelled since, which could "
                "be of any class: label those, or draw again."
            )
        if not all(sample.counted(rows).any() for rows in self._questions()):
            parts.append("A class has no interval until the sampled images have a yes or a no to it.")
        if self._adapted_since_draw:
            parts.append("The model was adapted after the draw, so the intervals rest on the sample alone.")
        return " ".join(parts)


def estimate_shares(
    pipeline: Pipeline, by: str | None, level: Level, report: Report = ignore, within: Mask | None = None
) -> ShareTable:
    """Return the shares, also where the files of a sample have not been read with the present model."""
    if pipeline.store.state.settings.samples:
        sampling.identify_files(pipeline, report)
    return Shares(pipeline, by, level, within).table()


def groups_of(
    pipeline: Pipeline, by: str | None, rows: Rows, *, of_files: bool = False
) -> tuple[tuple[str | None, ...], Rows]:
    """Return the names of the groups that these rows of items or files are in, and each row's group."""
    listing = pipeline.images.files if of_files else pipeline.images.items
    names: Sequence[str | None]
    if by is None:
        names, codes = [None], np.zeros(len(rows), np.int32)
    elif by == "folder":
        names, codes = [folder or "." for folder in listing.subfolders], listing.subfolder[rows]
    else:
        column = pipeline.metadata.file_column(by) if of_files else pipeline.metadata.column(by)
        names, codes = [*column.values, ""], column.codes[rows]
        codes = np.where(codes == NO_VALUE, len(column.values), codes)
    used, groups = np.unique(codes, return_inverse=True)
    return tuple(names[code] for code in used.tolist()), groups
