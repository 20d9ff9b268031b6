"""Keeping images at the right paths when files are renamed, moved, edited or deleted."""

from collections.abc import Iterator

import numpy as np

from fewshot_gui.items import OUTSIDE, FileTable, Image, short_digests
from fewshot_gui.storage.state import LastScan, State


def displaced(state: State, files: FileTable) -> Iterator[Image]:
    """Yield the images that are no longer at one of their paths in the folder."""
    for image in state.images.values():
        inside = () if image.is_set_aside else (path for path in image.paths if not path.startswith(OUTSIDE))
        if any(_digest_at(path, image, files) != image.digest for path in inside):
            yield image


def follow_content(state: State, files: FileTable) -> tuple[list[Image], LastScan]:
    """Return the images that must change to match the folder, and what to remember of it.

    An image follows its content. If no file holds that any more, and its path holds something new to the
    folder, the file was edited and the image stays with a new revision. Otherwise it is missing.
    """
    last, seen = state.last_scan, np.frombuffer(state.last_scan.digests, "<u8")
    images = {
        image.id: image._replace(digest=digest)
        for image in state.images.values()
        if (digest := image.digest or _digest_at(image.paths[0], image, files))
    }
    known, paths_of = {image.digest for image in images.values()}, _files_holding(files, images)
    earlier = files.rows_holding(digest for image in images.values() for digest in image.earlier)
    # Without a list of what the folder held, a picture that is new to a path may be one of those renamed.
    unsure = not last.complete and any(paths_of.get(image.id) for image in displaced(state, files))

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
        elif not (paths_of[id] or image.missing or unsure):
            found = filter(None, (_digest_at(path, image, files) for path in image.paths))
            if new := next(filter(is_new, found), None):
                before += (image.digest,)
                images[id] = image._replace(digest=new, revision=image.revision + 1, earlier=before)
        known.add(images[id].digest)

    placed = (_place(images[id], own, files) for id, own in _files_holding(files, images).items())
    digests, complete = short_digests(files.digests[files.identified()]), not len(files.unidentified())
    digests = np.unique(digests) if complete else np.union1d(digests, seen)
    now = LastScan(digests.astype("<u8").tobytes(), complete or last.complete)
    return [image for image in placed if image != state.images[image.id]], now


def _files_holding(files: FileTable, images: dict[int, Image]) -> dict[int, set[str]]:
    """Return the paths in the folder that hold each image."""
    rows = files.rows_holding(image.digest or b"" for image in images.values())
    return {
        id: {files.paths[row] for row in rows[image.digest or b""]}
        | {path for path in image.paths if _digest_at(path, image, files) == image.digest}
        for id, image in images.items()
    }


def _place(image: Image, holding: set[str], files: FileTable) -> Image:
    """Return an image at its files. A missing one keeps the paths that no other picture has taken."""
    found = holding | {path for path in image.paths if path.startswith(OUTSIDE)}
    free = {path for path in image.paths if not found and not _digest_at(path, image, files)}
    return image.at(found or free)._replace(missing=not found)


def _digest_at(path: str, image: Image, files: FileTable) -> bytes | None:
    """Return the digest of the file at an image's path. One that cannot be opened counts as unchanged."""
    row = files.row(path)
    return files.digest(row) or image.digest if row is not None and files.present[row] else None
