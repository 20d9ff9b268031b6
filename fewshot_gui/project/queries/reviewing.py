"""The lists of the review pages, and of images that look alike, as rows of a project's folder."""

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones import WORDS_MODEL
from fewshot_gui.backbones.texts import embed_text
from fewshot_gui.errors import FewshotError
from fewshot_gui.items import Example, Floats, Mark, Mask, Rows, Status, short_digests
from fewshot_gui.items.arrays import in_chunks, unit
from fewshot_gui.items.classes import clean_description
from fewshot_gui.parallel import in_parallel, one_thread
from fewshot_gui.prediction.training_set import Slots
from fewshot_gui.project.results import Results
from fewshot_gui.review import discovery, repeats, suggestions
from fewshot_gui.review.repeats import Pairs

_POOL = 1200  # images that suggestions and groups are chosen among
_SCORED = 5  # times as many unanswered images, of which the pool takes the most doubtful
_CHUNK = 4096
_SKETCHED_AT_ONCE = 256
_MAX_QUERIES = 64  # images; an even sample stands in for more


class Review:
    """Questions about one `Results`. Any thread may ask them."""

    def __init__(self, results: Results) -> None:
        self._results, self._slots = results, results.slots
        self._model, self._embeddings = results.predictor.model, results.predictor.embeddings

    def suggestions(self, count: int, among: Mask | None = None) -> Rows:
        """Return the unlabelled images whose labels would help most. Only a sample is scored."""
        results, fit, size = self._results, self._results.fit, max(_POOL, count)
        candidates = self._distinct(self._placed(np.ones(len(results), bool) if among is None else among))
        rows, doubt = candidates[:0], np.empty(0, np.float32)
        for chunk in in_chunks(candidates, _CHUNK):
            if len(rows) >= _SCORED * size:
                break
            predictions = results.predictions_of(chunk)
            unanswered = predictions.unanswered()
            rows = np.append(rows, chunk[unanswered])
            doubt = np.append(doubt, predictions.doubt()[unanswered])
        rows = rows[suggestions.choose_pool(doubt, size)]
        if not len(rows):
            return rows
        doubt = results.predictions_of(rows).doubt(results.logits(rows))
        points, sketches, near = self._points(rows), self._sketches(self._slots[rows]), self._near_cosine()
        examples = fit.centres() if fit else points[:0]
        sequence = results.sequences_of(self._slots[rows])
        chosen = suggestions.choose_questions(
            points,
            doubt,
            examples,
            count,
            lambda row: (sketches @ sketches[row] >= near) | (sequence == sequence[row]),
        )
        return rows[chosen]

    def groups(self) -> list[Rows]:
        """Return candidate classes among the unknown images, or among all while there is no example.

        The largest group comes first, and in each the most typical images.
        """
        wanted = Status.UNKNOWN if self._results.fit else Status.PENDING
        rows = self._placed(self._results.predictions.status == wanted)
        if not len(rows):
            return []
        centres = discovery.find_centres(self._points(self._distinct(rows)[:_POOL]))
        chunks = in_chunks(rows, _CHUNK)
        found = (discovery.nearest_centre(self._points(chunk), centres) for chunk in chunks)
        group, gap = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(gap, kind="stable")
        return sorted(_split(rows[order], group[order]), key=len, reverse=True)

    def search(self, text: str, count: int) -> Rows:
        """Return the images with the view that a text describes best."""
        if not self._model.reads_words:
            raise FewshotError(f"The model {self._model.name} cannot read words. Switch to {WORDS_MODEL}.")
        text = clean_description(text)
        if not text:
            raise FewshotError("Type what to search for.")
        rows = np.flatnonzero(self._slots >= 0)
        wanted, columns = embed_text(self._model.members[-1].trunk, text), self._model.word_columns
        chunks = np.array_split(self._slots[rows], len(rows) * self._embeddings.views // _CHUNK + 1)
        views = (unit(self._embeddings.load_views(slots)[..., columns]) for slots in chunks)
        match = np.concatenate([(vectors @ wanted).max(1) for vectors in views])
        return rows[np.argsort(-match, kind="stable")][: max(count, 0)]

    def suspects(self) -> list[tuple[Example, str]]:
        """Return the answers that look wrong, each with what it looks like; the most doubtful first."""
        results, found = self._results, []
        classes, is_yes = results.example_classes, results.example_is_yes
        sequences_of = None if results.groups is None else results.sequences_of
        for index, slot, looks_like in results.fit.suspects(sequences_of) if results.fit else ():
            entries = np.flatnonzero(results.example_slots == slot)
            if looks_like != index and looks_like in classes[entries]:
                continue  # a person has said no to that class too
            # A no that nobody gave follows from a yes to another class.
            own = entries[classes[entries] == index].tolist() or entries[is_yes[entries]].tolist()
            name = f"not {results.classes[index]}" if looks_like is None else results.classes[looks_like]
            found += [(results.example(entry), name) for entry in own]
        return found

    def related_numbers(self) -> NDArray[np.int32]:
        """Return a number for each row, shared by all that a split must keep together.

        Those are copies and sequences, or else any chain of copies, near-copies, bursts and clips.
        """
        pairs, groups = [self._identical()], self._results.groups
        if groups is not None:
            _, first, place = np.unique(groups, return_index=True, return_inverse=True)
            pairs.append(np.column_stack([np.arange(len(groups)), first[place]]))
        if not self._results.sequences.stations:
            pairs += [self._near_copies(), self._bursts()]
        return repeats.join(len(self._slots), np.concatenate(pairs))

    def repeats(self) -> list[Rows]:
        """Return the sets of copies, near-copies and bursts, in order of path."""
        numbers = repeats.join(len(self._slots), np.concatenate([self._identical(), self._bursts()]))
        numbers = repeats.around_centres(numbers, self._near_copies(), self._results.items.captured)
        rows = np.flatnonzero(np.bincount(numbers)[numbers] > 1)
        return sorted(_split(rows, numbers[rows]), key=lambda group: group[0])

    def _identical(self) -> Pairs:
        rows = np.flatnonzero(self._slots >= 0)
        _, first, content = np.unique(self._slots[rows], return_index=True, return_inverse=True)
        return np.column_stack([rows, rows[first][content]])

    def _near_copies(self) -> Pairs:
        rows = np.flatnonzero(self._slots >= 0)
        slots, first = np.unique(self._slots[rows], return_index=True)
        if not len(slots):
            return np.empty((0, 2), np.int64)
        blocks = np.split(slots, range(_SKETCHED_AT_ONCE, len(slots), _SKETCHED_AT_ONCE))
        with one_thread():
            sketches = list(in_parallel(lambda block: self._sketches(block).astype(np.float16), blocks))
        return rows[first][repeats.near_copies(np.concatenate(sketches), self._near_cosine())]

    def _bursts(self) -> Pairs:
        return repeats.bursts(self._results.items.captured, self._results.items.subfolder)

    def _placed(self, wanted: Mask) -> Rows:
        """Return those of the wanted rows that have a point."""
        prepared = self._results.prepared
        return np.flatnonzero(wanted & (prepared.index(self._slots) >= 0 if prepared else False))

    def _distinct(self, rows: Rows) -> Rows:
        """Return one row for each content, in order of digest: random, but the same whatever the names."""
        return rows[np.unique(short_digests(self._results.items.digests)[rows], return_index=True)[1]]

    def _points(self, rows: Rows) -> Floats:
        assert self._results.prepared
        return self._results.prepared.points_of(self._slots[rows]).numpy()

    def _near_cosine(self) -> float:
        slots = self._slots[self._slots >= 0]
        return repeats.near_cosine(self._sketches(slots[:: len(slots) // 256 + 1]))

    def _sketches(self, slots: Slots) -> Floats:
        return repeats.sketch(self._embeddings.load(slots), self._model.parts)


def _split(rows: Rows, numbers: NDArray[np.integer]) -> list[Rows]:
    """Return the rows of each number, in the order in which they came."""
    order = np.argsort(numbers, kind="stable")
    return np.split(rows[order], np.flatnonzero(np.diff(numbers[order])) + 1) if len(rows) else []


def most_similar(results: Results, rows: Rows, count: int) -> Rows:
    """Return the given rows, then the `count` that are closest to any of them, the closest first."""
    prepared, slots = results.prepared, results.slots
    embedded = rows[prepared.index(slots[rows]) >= 0] if prepared else rows[:0]
    if prepared is None or not len(embedded):
        raise FewshotError("There is nothing to compare: this image has not been read.")
    step = len(embedded) // (_MAX_QUERIES + 1) + 1
    queries = prepared.points_of(slots[embedded[::step]]).numpy()
    query_norms = np.square(queries).sum(1)
    distances = np.full(len(slots), np.inf, np.float32)  # squared, to the closest query
    for chunk, bags in prepared.chunks(slots):
        points = bags[:, 0].numpy()
        distances[chunk] = np.square(points).sum(1) + (query_norms - 2 * points @ queries.T).min(1)
    distances[rows] = np.inf
    closest = np.argsort(distances, kind="stable")[:count]
    return np.concatenate([rows, closest[np.isfinite(distances[closest])]])


def largest_repeats(results: Results, count: int) -> list[Rows]:
    """Return the largest groups of copies, near-copies and bursts."""
    return sorted(Review(results).repeats(), key=len, reverse=True)[:count]


def side_by_side(results: Results, one: str, other: str) -> tuple[Rows, Rows]:
    """Return the images of two classes, each beginning with those that are most like the other."""
    return rows_most_like(results, one, other), rows_most_like(results, other, one)


def rows_most_like(results: Results, name: str, other: str) -> Rows:
    """Return the images that have a class, beginning with those that are most like another class."""
    if name not in results.classes:
        return np.empty(0, np.int64)
    marks, _ = results.predictions.of_class(results.classes.index(name))
    rows = np.flatnonzero(marks <= Mark.PREDICTED)
    if not (results.fit and {name, other} <= set(results.fitted_classes)):
        return rows
    columns = [results.fitted_classes.index(name), results.fitted_classes.index(other)]
    chunks = in_chunks(results.slots[rows], _CHUNK)
    own, rival = np.concatenate([results.fit.distances(chunk)[:, columns] for chunk in chunks]).T
    return rows[np.argsort(rival - own, kind="stable")]
