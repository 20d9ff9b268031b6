"""The review loop's questions, put to a project and answered in rows."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones import WORDS_MODEL
from fewshot_gui.backbones.texts import embed_text, unit
from fewshot_gui.errors import FewshotError
from fewshot_gui.items import Example
from fewshot_gui.items.classes import clean_description
from fewshot_gui.prediction.predictions import Status, not_asked
from fewshot_gui.project.workspace import Workspace
from fewshot_gui.review import discovery, repeats, suggestions

Rows = NDArray[np.int64]

_POOL = 1200  # images that suggestions and groups are chosen among
_CHUNK = 4096


class Review:
    """A project at one moment. Make it on the workspace's thread; any thread may then ask it."""

    def __init__(self, workspace: Workspace) -> None:
        self._results = workspace.results()
        self._status = self._results.predictions.status
        self._prepared = workspace.prepared
        self._embeddings = workspace.indexer.embeddings
        self._model = workspace.model
        self._listing = workspace.listing
        self._captured = workspace.indexer.catalog.captured
        self._digests = workspace.indexer.catalog.digests

    def suggestions(self, count: int, skipped: Collection[int] = ()) -> Rows:
        """The unlabelled images whose labels would help most."""
        rows = self._distinct(
            np.setdiff1d(self._placed(self._results.predictions.unanswered()), list(skipped))
        )
        if not len(rows):
            return rows
        fit, doubt = self._results.fit, self._doubt(rows)
        if len(rows) > (size := max(_POOL, count)):
            # Half at random, to stand for the folder, and half from the most doubtful tenth.
            doubtful = np.flatnonzero(doubt >= np.quantile(doubt, 0.9))[: size // 2]
            pool = np.concatenate([doubtful, np.setdiff1d(np.arange(size), doubtful)])[:size]
            rows, doubt = rows[pool], doubt[pool]
        if fit and not fit.several:
            doubt = suggestions.doubt(
                fit.logits(self._results.slots[rows]), self._status[rows] == Status.UNKNOWN
            )
        points, sketches = self._points(rows), self._sketches(self._results.slots[rows])
        examples, near = fit.covered() if fit else points[:0], self._near_cosine()
        return rows[
            suggestions.choose_questions(
                points, doubt, examples, count, lambda row: sketches @ sketches[row] >= near
            )
        ]

    def groups(self) -> list[Rows]:
        """Candidate classes among the unknown images, or among all while no class has an example.

        The largest group comes first, and in each the most typical images.
        """
        rows = self._placed(self._status == (Status.UNKNOWN if self._results.fit else Status.PENDING))
        if not len(rows):
            return []
        centres = discovery.find_centres(self._points(self._distinct(rows)[:_POOL]))
        chunks = np.array_split(rows, len(rows) // _CHUNK + 1)
        found = (discovery.nearest_centre(self._points(chunk), centres) for chunk in chunks)
        group, gap = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(gap, kind="stable")
        return sorted(_split(rows[order], group[order]), key=len, reverse=True)

    def search(self, text: str, count: int) -> Rows:
        """The images with the view that a text describes best."""
        if not self._model.reads_words:
            raise FewshotError(f"The model {self._model.name} cannot read words. Switch to {WORDS_MODEL}.")
        if not (text := clean_description(text)):
            raise FewshotError("Type what to search for.")
        rows, wanted = np.flatnonzero(self._results.slots >= 0), embed_text(text)
        chunks = np.array_split(self._results.slots[rows], len(rows) * self._embeddings.views // _CHUNK + 1)
        match = np.concatenate([(unit(self._embeddings.load_views(each)) @ wanted).max(1) for each in chunks])
        return rows[np.argsort(-match, kind="stable")][: max(count, 0)]

    def suspects(self) -> list[tuple[Example, str]]:
        """Examples that look like something else, with what; the most doubtful first."""
        fit, training_set, names = self._results.fit, self._results.training_set, self._results.classes
        found = []
        for own, slot, rival in fit.doubts() if fit else ():
            given = (
                training_set.rejections if rival == own and training_set.several else training_set.examples
            )
            said = (given.slots == slot) & (
                (given.class_indices == own) | (not training_set.several and rival == own)
            )
            looks = f"not {names[own]}" if rival is None else names[rival]
            found += [(given.examples[each], looks) for each in np.flatnonzero(said)]
        return found

    def repeat_numbers(self) -> NDArray[np.int32]:
        """By row, a number that copies, near-copies and the frames of a burst share."""
        read = np.flatnonzero(self._results.slots >= 0)
        slots, first, content = np.unique(self._results.slots[read], return_index=True, return_inverse=True)
        near = self._near_cosine() if len(slots) else 1
        alike = repeats.near_copies(len(slots), lambda block: self._sketches(slots[block]), near)
        identical = np.column_stack([read, read[first][content]])
        together = repeats.bursts(self._captured, self._listing.subfolder)
        return repeats.join(len(self._status), np.concatenate([identical, read[first][alike], together]))

    def repeats(self) -> list[Rows]:
        """The groups of two or more, in order of path."""
        numbers = self.repeat_numbers()
        rows = np.flatnonzero(np.bincount(numbers)[numbers] > 1)
        return _split(rows, numbers[rows])

    def _placed(self, wanted: NDArray[np.bool_]) -> Rows:
        """Those of the wanted rows that have a point."""
        if self._prepared is None:
            return np.empty(0, np.int64)
        return np.flatnonzero(wanted & (self._prepared.index(self._results.slots) >= 0))

    def _doubt(self, rows: Rows) -> NDArray[np.float32]:
        """From 0 to 1. With several labels, that about the most doubtful class that nobody has answered."""
        predictions = self._results.predictions
        if self._results.fit and self._results.multi_label:
            by_class = 1 - np.abs(2 * np.nan_to_num(predictions.probabilities[rows]) - 1)
            return np.max(by_class * not_asked(predictions.marks[rows]), 1).astype(np.float32)
        return np.where(
            self._status[rows] == Status.UNKNOWN, 1, np.nan_to_num(1 - predictions.confidence[rows], nan=1)
        )

    def _distinct(self, rows: Rows) -> Rows:
        """One row per content, in order of digest: random, but the same every time, whatever the names."""
        return rows[np.unique(self._digests.view(np.uint64)[2 * rows], return_index=True)[1]]

    def _points(self, rows: Rows) -> NDArray[np.float32]:
        assert self._prepared is not None
        return self._prepared.points_of(self._results.slots[rows]).numpy()

    def _near_cosine(self) -> float:
        slots = self._results.slots[self._results.slots >= 0]
        return repeats.near_cosine(self._sketches(slots[:: len(slots) // 256 + 1]))

    def _sketches(self, slots: NDArray[np.int64]) -> NDArray[np.float32]:
        return repeats.sketch(self._embeddings.load(slots), self._model.parts)


def _split(rows: Rows, numbers: NDArray[np.integer]) -> list[Rows]:
    """The rows of each number, in the order that they came."""
    order = np.argsort(numbers, kind="stable")
    return np.split(rows[order], np.flatnonzero(np.diff(numbers[order])) + 1) if len(rows) else []
