"""A project's tags as arrays over the rows of its folder."""

from collections.abc import Iterable

import numpy as np

from fewshot_gui.items import FileTable, ItemTable
from fewshot_gui.items.summaries import TagSummary
from fewshot_gui.storage.state import State

_ENTRY = np.dtype([("image", "i4"), ("row", "i4"), ("tag", "i4"), ("replaced", "?")])


class TagTable:
    """An update loops only over the images that changed."""

    def __init__(self, files: FileTable) -> None:
        self._files = files
        self._entries = np.empty(0, _ENTRY)
        self._summaries: tuple[object, tuple[TagSummary, ...]] | None = None

    def update(self, state: State, images: Iterable[int]) -> None:
        """Take in these images' tags."""
        files, images, added = self._files, list(images), set[tuple[int, int, int, bool]]()
        tagged = [state.images[image] for image in images if image in state.tagged]
        holding = files.rows_holding(image.digest for image in tagged if image.digest)
        for image in tagged:
            at_paths = (row for row in map(files.row, image.paths) if row is not None)
            rows = [row for row in at_paths if not (image.digest and files.digest(row))]
            rows += holding.get(image.digest or b"", [])
            for tag, given in state.tagged[image.id].items():
                added.update((image.id, row, tag, not image.shows(given.revision)) for row in rows)
        stale = np.isin(self._entries["image"], images)
        if added != set(self._entries[stale].tolist()):
            self._entries = np.concatenate([self._entries[~stale], np.array(list(added), _ENTRY)])
            self._summaries = None

    def summaries(self, state: State, listed: ItemTable) -> tuple[TagSummary, ...]:
        """Return the tags, as the same object for as long as they do not change.

        They are on the rows of `listed`: an object has the tags of its image. A replaced picture leaves only
        its private tags on the file.
        """
        tags, files = state.ordered_tags(), self._entries["row"]
        key = tags, tags and listed
        if self._summaries is None or self._summaries[0] != key:
            summaries = []
            for tag in tags:
                holds = ~self._entries["replaced"] | bool(tag.is_private)
                tagged = np.unique(files[holds & (self._entries["tag"] == tag.id)]).astype(np.int64)
                rows = np.flatnonzero(np.isin(listed.file_rows, tagged))
                summaries.append(
                    TagSummary(tag.name, tag.colour, rows, tagged, tag.key, bool(tag.is_private))
                )
            self._summaries = key, tuple(summaries)
        return self._summaries[1]
