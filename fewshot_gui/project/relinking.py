"""Keeping image records on their pictures when files are renamed, moved, edited or deleted."""

import base64
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.index.catalog import Catalog, short_digests
from fewshot_gui.items import Image
from fewshot_gui.storage.state import State

LAST_SCAN = "last_scan"


@dataclass(frozen=True, eq=False)
class LastScan:
    """What the folder held before, which tells an edited file from another picture that took its name."""

    digests: NDArray[np.uint64]  # from `short_digests`
    complete: bool  # whether those are of every file
    missing: set[bytes]  # the recorded pictures that no file held
    originals: dict[bytes, list[bytes]]  # the earlier contents of each edited picture, the oldest first

    @classmethod
    def of(cls, state: State) -> Self:
        """Return the stored one, or an empty one if there is none that can be read."""
        try:
            stored = state.setting(LAST_SCAN)
            return cls(
                np.frombuffer(base64.b64decode(stored["digests"]), "<u8"),
                stored["complete"],
                set(map(bytes.fromhex, stored["missing"])),
                {bytes.fromhex(now): [*map(bytes.fromhex, old)] for now, *old in stored["originals"]},
            )
        except (KeyError, TypeError, ValueError):
            return cls(np.empty(0, np.uint64), False, set(), {})

    def setting(self) -> dict[str, Any]:
        return {
            "digests": base64.b64encode(self.digests.astype("<u8").tobytes()).decode(),
            "complete": self.complete,
            "missing": sorted(each.hex() for each in self.missing),
            "originals": [[now.hex(), *map(bytes.hex, old)] for now, old in sorted(self.originals.items())],
        }

    def held(self, digest: bytes) -> bool:
        (short,) = np.frombuffer(digest[:8], np.uint64)
        at = self.digests.searchsorted(short)
        return bool(at < len(self.digests) and self.digests[at] == short)


def displaced(state: State, catalog: Catalog) -> Iterator[Image]:
    """Yield the records whose path has lost their picture."""
    for image in state.images.values():
        if not image.is_outside and not image.is_set_aside and _content_at(image, catalog) != image.digest:
            yield image


def follow_content(state: State, catalog: Catalog) -> tuple[list[Image], LastScan]:
    """Return the records that must change to match the folder, and what to remember of it.

    A record follows its content. If no file holds that any more, and its path holds something new to the
    folder, the file was edited and the record stays with a new revision. Otherwise the picture is missing.
    """
    last = LastScan.of(state)
    pictures: dict[bytes, list[Image]] = defaultdict(list)
    for image in state.images.values():
        if not image.is_outside and (digest := image.digest or _content_at(image, catalog)):
            pictures[digest].append(image._replace(digest=digest))
    originals = {digest: old for digest, old in last.originals.items() if digest in pictures}
    _return_to_originals(state, catalog, pictures, originals)

    files = _files_holding(catalog, pictures)
    lost = [digest for digest in pictures if not files[digest]]
    # Without a list of what the folder held, a picture that is new to a path may be one of those renamed.
    renamed = any(files[each.digest] for each in displaced(state, catalog) if each.digest in files)
    for digest in lost if last.complete or not renamed else ():
        found = (_content_at(image, catalog) for image in pictures[digest])
        new = next((each for each in found if each and each not in pictures and not last.held(each)), None)
        if new and new not in state.images_with and digest not in last.missing:
            pictures[new] = _revised(pictures.pop(digest), new, 1)
            originals[new] = [*originals.pop(digest, ()), digest]

    files = _files_holding(catalog, pictures)
    placed = (each for digest, own in pictures.items() for each in _place(own, files[digest], catalog))
    digests, complete = short_digests(catalog.digests[catalog.identified()]), not len(catalog.unidentified())
    now = LastScan(
        np.unique(digests) if complete else np.union1d(digests, last.digests),
        complete or last.complete,
        {digest for digest in pictures if not files[digest]},
        originals,
    )
    return [image for image in placed if image != state.images[image.id]], now


def _return_to_originals(
    state: State, catalog: Catalog, pictures: dict[bytes, list[Image]], originals: dict[bytes, list[bytes]]
) -> None:
    """Give a label that stayed with an edited file back to the picture that was labelled, if that is back."""
    rows = catalog.rows_holding(each for old in originals.values() for each in old)
    for digest, old in list(originals.items()):
        labels = ((image, label) for image in pictures[digest] for label in state.stored_labels(image.id))
        edits = min((image.revision - label.revision for image, label in labels), default=0)
        if 0 < edits <= len(old) and rows[original := old[-edits]] and original not in pictures:
            pictures[original] = _revised(pictures.pop(digest), original, -edits)
            if earlier := originals.pop(digest)[:-edits]:
                originals[original] = earlier


def _revised(images: list[Image], digest: bytes, edits: int) -> list[Image]:
    return [image._replace(digest=digest, revision=image.revision + edits) for image in images]


def _files_holding(catalog: Catalog, pictures: dict[bytes, list[Image]]) -> dict[bytes, set[str]]:
    """Return the paths that hold each picture. A file that cannot be opened is taken to be unchanged."""
    return {
        digest: {catalog.paths[row] for row in rows}
        | {image.path for image in pictures[digest] if _content_at(image, catalog) == digest}
        for digest, rows in catalog.rows_holding(pictures).items()
    }


def _place(images: list[Image], files: set[str], catalog: Catalog) -> Iterator[Image]:
    """Yield one picture's records, each at one of its files as far as they go."""
    free = sorted(files - {image.path for image in images}, reverse=True)
    for image in images:
        if image.path in files:
            yield image
        elif free:
            yield image._replace(path=free.pop())
        else:
            yield image.set_aside() if files or _content_at(image, catalog) else image


def _content_at(image: Image, catalog: Catalog) -> bytes | None:
    """Return the digest of the file at a record's path, or None if there is no file."""
    row = catalog.row(image.path)
    return catalog.digest(row) or image.digest if row is not None and catalog.present[row] else None
