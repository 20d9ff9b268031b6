"""Drawing images at random, and finding a stored sample again among the folder's present files.

A sample's population is the files that lacked a person's answer when it was started. Identical files count
one each, as they do in a share. An audit of all classes asks in a sample's order, so each answer serves both.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.errors import FewshotError
from fewshot_gui.items import Mask, Rows, short_digests
from fewshot_gui.items.predictions import countable, fully_answered
from fewshot_gui.items.questions import SAMPLE_ROUND
from fewshot_gui.progress import Report, ignore
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.review.shares import Numbers, counted, expected_width
from fewshot_gui.storage.draws import add_sample, put_sample, read_order
from fewshot_gui.storage.settings import StoredSample

MOST_DRAWN = 100_000
_FEW_SKIPPED = 10  # images
_NARROWER = 1.02  # how many times narrower a new sample's intervals must be to replace an earlier one


class Sample:
    """A stored sample, by the rows that hold its images now. Files that have gone are no part of it."""

    def __init__(self, stored: StoredSample, order: NDArray[np.void], contents: "Contents") -> None:
        self.stored, self._contents = stored, contents
        found = contents.find(order)
        self._places = np.flatnonzero(found >= 0)  # in the stored order
        self._order = found[self._places]
        self.ends: list[int] = self._places.searchsorted(stored.ends).tolist()
        self.rows: Rows = contents.first_rows[self._order]
        """A row for each file of the population, in the order of drawing."""
        self.drawn = self.rows[: max(self.ends, default=0)]

    @cached_property
    def population(self) -> Mask:
        """Which rows the sample speaks for. A copy that was made after it is not among them."""
        return self._contents.copy_numbers < self._contents.by_row(self._copies)

    def counted(self, answered: Mask) -> Mask:
        """Return which of `drawn` count as the sample, given the rows that have an answer."""
        return counted(answered[self.drawn], self.ends, len(self.rows))

    def weights(self, answered: Mask) -> Numbers:
        """Return how often each row counts as drawn. Identical files share their draws evenly."""
        kept = self._order[: len(self.drawn)][self.counted(answered)]
        draws = np.bincount(kept, minlength=len(self._copies)) / np.maximum(self._copies, 1)
        return self._contents.by_row(draws) * self.population

    def expected_width(self, answered: Mask, more: int = 0) -> float:
        """Return roughly how wide its intervals are, or would be with `more` images drawn and answered."""
        is_answered = answered[self.drawn][self.counted(answered)]
        size = len(is_answered)
        if more:
            size += self.end_after(more, answered) - len(self.drawn)
        if not size:
            return np.inf
        left_out = int(np.count_nonzero(~answered & ~self.population))
        return float(expected_width(len(self.rows), size, (~is_answered).sum(), left_out))

    def end_after(self, count: int, answered: Mask) -> int:
        """Return where a draw of `count` more unanswered pictures ends. The answered ones in it are free."""
        places = self.open_places(answered, len(self.drawn))
        return int(places[count]) if count < len(places) else len(self.rows)

    def open_places(self, answered: Mask, start: int = 0, end: int | None = None) -> Rows:
        """Return the places in the order, from `start` on, at which an unanswered picture first comes."""
        first = np.sort(np.unique(self._order[:end], return_index=True)[1])
        return first[(first >= start) & ~answered[self.rows[first]]]

    def drawn_to(self, end: int) -> StoredSample:
        """Return the stored sample with one more draw, which ends at this place."""
        return self.stored._replace(ends=[*self.stored.ends, int(self._places[end - 1]) + 1])

    @cached_property
    def _copies(self) -> NDArray[np.int64]:
        return np.bincount(self._order, minlength=len(self._contents.first_rows))


class Contents:
    """The distinct pictures among some rows of a folder, numbered from 0."""

    def __init__(self, digests: NDArray[np.void], among: Mask) -> None:
        keys = short_digests(digests)
        self._rows = np.flatnonzero(among & (keys != 0))
        self._keys, first, self._numbers = np.unique(keys[self._rows], True, True)
        self.first_rows: Rows = self._rows[first]
        self._row_count = len(keys)

    def find(self, digests: NDArray[np.void]) -> Rows:
        """Return the number of each digest's picture, or -1."""
        keys = short_digests(digests)
        places = self._keys.searchsorted(keys)
        return np.where(np.append(self._keys, np.uint64(0))[places] == keys, places, -1)

    def by_row(self, values: NDArray[np.number]) -> Numbers:
        """Return each row's picture's value, or 0 for a row that has none."""
        spread = np.zeros(self._row_count)
        spread[self._rows] = values[self._numbers]
        return spread

    @cached_property
    def copy_numbers(self) -> Rows:
        """For each row, how many rows before it hold the same picture."""
        order = self._numbers.argsort(kind="stable")
        ranked = self._numbers[order]
        numbers = np.zeros(self._row_count, np.int64)
        numbers[self._rows[order]] = np.arange(len(order)) - ranked.searchsorted(ranked)
        return numbers


def identify_files(pipeline: Pipeline, report: Report = ignore) -> None:
    """Hash the files that have not been read yet, since a sample knows its images by their content."""
    items = pipeline.images.items
    items.hash_files(items.unidentified().tolist(), report)


def stored_samples(pipeline: Pipeline) -> list[Sample]:
    """Return the project's samples, the oldest first."""
    stored = pipeline.store.state.settings.samples
    if not stored:
        return []
    contents = _contents(pipeline)
    return [Sample(sample, read_order(pipeline.store, sample), contents) for sample in stored]


def unanswered_rows(pipeline: Pipeline) -> Rows:
    """Return the population that a new sample would have."""
    return np.flatnonzero(
        ~fully_answered(pipeline.results().predictions) & pipeline.images.items.identified()
    )


def start_sample(pipeline: Pipeline, order: Rows) -> None:
    """Store a population in a random order, and draw one round of it.

    The size is fixed, since intervals would miss too often if an audit's answers decided it.
    """
    stored = add_sample(pipeline.store, pipeline.images.items.digests[order])
    put_sample(pipeline.store, stored._replace(ends=[min(SAMPLE_ROUND, len(order))]))


def draw(pipeline: Pipeline, count: int, report: Report = ignore) -> list[str]:
    """Draw up to `count` unanswered pictures, record that, and return their paths in the order of drawing."""
    if not 1 <= count <= MOST_DRAWN:
        raise FewshotError(f"A sample holds from 1 to {MOST_DRAWN:,} images, not {count:,}.")
    identify_files(pipeline, report)
    items, population = pipeline.images.items, unanswered_rows(pipeline)
    if not len(population):
        return []
    sample = sample_to_extend(pipeline, count)
    if sample is None:
        order = items.digests[np.random.default_rng().permutation(population)]
        sample = Sample(add_sample(pipeline.store, order), order, _contents(pipeline))
    answered = fully_answered(pipeline.results().predictions)
    end = sample.end_after(count, answered)
    put_sample(pipeline.store, sample.drawn_to(end))
    return [items.paths[row] for row in sample.rows[sample.open_places(answered, len(sample.drawn), end)]]


def sample_to_extend(pipeline: Pipeline, count: int) -> Sample | None:
    """Return the earlier sample to draw more from, or None if a new one would give narrower intervals."""
    answered = fully_answered(pipeline.results().predictions)
    best, best_width = None, _NARROWER * float(expected_width(len(unanswered_rows(pipeline)), count))
    for sample in stored_samples(pipeline):
        width = sample.expected_width(answered, count)
        if width <= best_width and len(sample.open_places(answered, len(sample.drawn))) >= count:
            best, best_width = sample, width
    return best


def waiting(pipeline: Pipeline) -> Rows:
    """Return the drawn rows of the newest sample that need an answer, in the order of drawing.

    There are none if only a few were skipped, so that those do not stand in the way of another draw.
    """
    samples = stored_samples(pipeline)
    if not samples:
        return np.empty(0, np.int64)
    sample, answered = samples[-1], fully_answered(pipeline.results().predictions)
    places = sample.open_places(answered, 0, len(sample.drawn))
    stopped_early = len(sample.drawn) - 1 in places
    return sample.rows[places] if stopped_early or len(places) > _FEW_SKIPPED else np.empty(0, np.int64)


def count_answered_and_waiting(pipeline: Pipeline) -> tuple[int, int]:
    """Return how many drawn images of the newest sample have an answer, and how many are `waiting`."""
    samples, answered = stored_samples(pipeline), fully_answered(pipeline.results().predictions)
    return (int(answered[samples[-1].drawn].sum()) if samples else 0), len(waiting(pipeline))


def _contents(pipeline: Pipeline) -> Contents:
    return Contents(pipeline.images.items.digests, countable(pipeline.results().predictions))
