"""Keeping images at the right paths when files are renamed, moved, edited or deleted."""

from collections.abc import Iterator

import numpy as np

from fewshot_gui.index.catalog import Catalog, short_digests
from fewshot_gui.items import OUTSIDE, Image
from fewshot_gui.storage.state import LastScan, State


def displaced(state: State, catalog: Catalog) -> Iterator[Image]:
    """Yield the images that are no longer at one of their paths in the folder."""
    for image in state.images.values():
        inside = () if image.is_set_aside else (path for path in image.paths if not path.startswith(OUTSIDE))
        if any(_digest_at(path, image, catalog) != image.digest for path in inside):
            yield image


def follow_content(state: State, catalog: Catalog) -> tuple[list[Image], LastScan]:
    """Return the images that must change to match the folder, and what to remember of it.

    An image follows its content. If no file holds that any more, and its path holds something new to the
    folder, the file was edited and the image stays with a new revision. Otherwise it is missing.
    """
    last, seen = state.last_scan, np.frombuffer(state.last_scan.digests, "<u8")
    images = {
        image.id: image._replace(digest=digest)
        for image in state.images.values()
        if (digest := image.digest or _digest_at(image.paths[0], image, catalog))
    }
    known, files = {image.digest for image in images.values()}, _files_holding(catalog, images)
    earlier = catalog.rows_holding(digest for image in images.values() for digest in image.earlier)
    # Without a list of what the folder held, a picture that is new to a path may be one of those renamed.
    unsure = not last.complete and any(files.get(each.id) for each in displaced(state, catalog))

    def is_new(digest: bytes) -> bool:
        (short,) = np.frombuffer(digest[:8], "<u8")
        return digest not in known and short not in seen[seen.searchsorted(short) :][:1]

    for id, image in images.items():
        if image.outside_path or not image.digest:
            continue
        revision = max((each.revision for each in state.answers.get(id, {}).values()), default=image.revision)
        edits, before = image.revision - revision, image.earlier
        if 0 < edits <= len(before) and earlier[old := before[-edits]] and old not in known:
            # The picture that was labelled is back, and takes its answers from the edited file.
            images[id] = image._replace(digest=old, revision=revision, earlier=before[:-edits])
        elif not (files[id] or image.missing or unsure):
            found = filter(None, (_digest_at(path, image, catalog) for path in image.paths))
            if new := next(filter(is_new, found), None):
                before += (image.digest,)
                images[id] = image._replace(digest=new, revision=image.revision + 1, earlier=before)
        known.add(images[id].digest)

    placed = (_place(images[id], own, catalog) for id, own in _files_holding(catalog, images).items())
    digests, complete = short_digests(catalog.digests[catalog.identified()]), not len(catalog.unidentified())
    digests = np.unique(digests) if complete else np.union1d(digests, seen)
    now = LastScan(digests.astype("<u8").tobytes(), complete or last.complete)
    return [image for image in placed if image != state.images[image.id]], now


def _files_holding(catalog: Catalog, images: dict[int, Image]) -> dict[int, set[str]]:
    """Return the paths in the folder that hold each image."""
    rows = catalog.rows_holding(image.digest or b"" for image in images.values())
    return {
        id: {catalog.paths[row] for row in rows[image.digest or b""]}
        | {path for path in image.paths if _digest_at(path, image, catalog) == image.digest}
        for id, image in images.items()
    }


def _place(image: Image, files: set[str], catalog: Catalog) -> Image:
    """Return an image at its files. A missing one keeps the paths that no other picture has taken."""
    found = files | {path for path in image.paths if path.startswith(OUTSIDE)}
    free = {path for path in image.paths if not found and not _digest_at(path, image, catalog)}
    return image.at(found or free)._replace(missing=not found)


def _digest_at(path: str, image: Image, catalog: Catalog) -> bytes | None:
    """Return the digest of the file at an image's path. One that cannot be opened counts as unchanged."""
    row = catalog.row(path)
    return catalog.digest(row) or image.digest if row is not None and catalog.present[row] else None
