"""The number of objects of each class in a folder or in its parts, with an interval from a random sample."""

from functools import cached_property, reduce

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.items import Mask, counted
from fewshot_gui.items.counts import CountTable
from fewshot_gui.items.intervals import CONFIDENCE
from fewshot_gui.items.shares import ShareTable
from fewshot_gui.project import image_sampling
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.queries.reviewing import Review
from fewshot_gui.project.queries.shares import groups_of
from fewshot_gui.review.counts import FEWEST_SAMPLED, CountEvidence, estimate_object_counts
from fewshot_gui.review.shares import Numbers

_MOST_RECORDS = 1_000_000
_VOTES_PER_IMAGE = 10  # suggested objects


class ObjectCounts:
    """Collects what it needs from a project at once. Any thread may then ask for the `table`."""

    def __init__(self, pipeline: Pipeline, by: str | None = None, within: Mask | None = None) -> None:
        """`within` limits the counts to some files."""
        self._images = images = image_sampling.CountedImages(pipeline)
        self._labels = tuple(pipeline.results().classes)
        self._rows = np.flatnonzero(images.readable if within is None else images.readable & within)
        self._group_names, self._groups = groups_of(pipeline, by, self._rows, of_files=True)
        if len(self._group_names) * len(self._labels) > _MOST_RECORDS:
            raise FewshotError(
                f"{by!r} has {len(self._group_names):,} values, which would give more than "
                f"{_MOST_RECORDS:,} counts. Choose a column with fewer."
            )
        samples = image_sampling.stored_samples(pipeline, images)
        self._waiting = len(samples[0].waiting(images)) if samples else 0
        usable = (sample for sample in samples if sample.finished(images)[self._rows].sum() >= FEWEST_SAMPLED)
        self._sample = next(usable, None)

    def table(self) -> CountTable:
        images, done = (self._by_group(mask) for mask in (self._images.readable, self._images.done))
        figures: Numbers = np.reshape(
            [self._count(index) for index in range(len(self._labels))], (len(self._labels), 4, len(images))
        )
        found, estimate, low, high = figures.transpose(1, 2, 0)
        is_exact = done == images
        estimate[is_exact] = low[is_exact] = high[is_exact] = found[is_exact]
        np.copyto(estimate, found, where=np.isnan(estimate))
        return CountTable(
            groups=self._group_names,
            labels=self._labels,
            images=images.astype(np.int64),
            done=done.astype(np.int64),
            count=estimate,
            low=low,
            high=high,
            statement=self._statement(),
        )

    def _count(self, index: int) -> list[Numbers]:
        """Return each group's present count of one class, and its estimate with both ends, or NaN."""
        images, sample = self._images, self._sample
        found, named = images.counts(index)
        if sample is None:
            return [self._by_group(found), *np.full((3, len(self._group_names)), np.nan)]
        before = sample.found(images.class_ids[index], images)
        evidence = CountEvidence(
            before, np.where(images.done, found, named), images.done, sample.finished(images), self._commonest
        )
        evidence = CountEvidence._make(column[self._rows] for column in evidence)
        counts = estimate_object_counts(evidence, self._groups, len(self._group_names))
        return [self._by_group(found), counts.estimate, counts.low, counts.high]

    @cached_property
    def _commonest(self) -> Numbers:
        """Each file's count of its commonest class."""
        counts = (self._images.counts(index)[0] for index in range(len(self._labels)))
        return reduce(np.maximum, counts)

    def _by_group(self, values: Numbers | Mask) -> Numbers:
        return np.bincount(self._groups, values[self._rows], len(self._group_names)).astype(float)

    def _statement(self) -> str:
        images, sample, rows = self._images, self._sample, self._rows
        if not len(rows):
            return "There is no image to count."
        if images.done[rows].all():
            return "Every image is done, so the counts are exact."
        if sample is None:
            parts = ["These are the model's counts, with no interval: it may miss or misname many objects."]
            if images.unsearched[rows].any():
                parts.append(f"It has not searched {counted(int(images.unsearched[rows].sum()), 'image')}.")
            if not self._waiting:
                parts.append(f"A random sample of {FEWEST_SAMPLED} or more finished images corrects them.")
        else:
            size = counted(int(sample.finished(images)[rows].sum()), "image")
            parts = [f"{CONFIDENCE:.0%} intervals, from a random sample of {size}."]
            left_out = int((images.unfinished & ~sample.sample.population)[rows].sum())
            if left_out:
                parts.append(
                    f"It says nothing about {counted(left_out, 'image')} added or reopened since, so their "
                    "groups have no interval: finish those, or draw again."
                )
        if self._waiting:
            parts.append(f"Still to finish, in the order of drawing: {counted(self._waiting, 'image')}.")
        return " ".join(parts)


def counts_from_shares(shares: ShareTable) -> CountTable:
    """Return the number of whole images in each class."""
    count, low, high = (share * shares.images[:, None] for share in (shares.share, shares.low, shares.high))
    done = shares.confirmed.sum(1)
    return CountTable(shares.groups, shares.labels, shares.images, done, count, low, high, shares.statement)


def suggest_images(pipeline: Pipeline, count: int) -> list[str]:
    """Return the unfinished images that hold most of the objects whose labels would help most."""
    results, unfinished = pipeline.results(), image_sampling.CountedImages(pipeline).unfinished
    files = results.items.file_rows[Review(results).suggestions(_VOTES_PER_IMAGE * count)]
    votes = np.bincount(files, 1 / np.sqrt(1 + np.arange(len(files))), len(unfinished))
    rows = np.random.default_rng(0).permutation(np.flatnonzero(unfinished))  # ties spread over the folder
    rows = rows[np.argsort(-votes[rows], kind="stable")][:count]
    return [results.items.files.paths[row] for row in rows.tolist()]
