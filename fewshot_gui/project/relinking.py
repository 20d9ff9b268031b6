"""Keeping images at the right paths when files are renamed, moved, edited or deleted."""

from collections.abc import Callable, Iterator

import numpy as np

from fewshot_gui.items import OUTSIDE, FileTable, Image, short_digests
from fewshot_gui.items.arrays import sorted_unique
from fewshot_gui.storage.state import LastScan, State

IsSamePicture = Callable[[Image, int], bool | None]
"""Tells whether the file in a row shows an image's picture. None means that this is not known."""


def displaced(state: State, files: FileTable) -> Iterator[Image]:
    """Yield the images that are no longer at one of their paths in the folder."""
    for image in state.images.values():
        inside = (path for path in image.paths if not path.startswith(OUTSIDE))
        if not image.is_set_aside and any(_digest_at(path, image, files) != image.digest for path in inside):
            yield image


def follow_content(state: State, files: FileTable, is_same: IsSamePicture) -> tuple[list[Image], LastScan]:
    """Return the images that must change to match the folder, and what to remember of the folder.

    An image follows its content. If no file holds that any more, and its path holds something new to the
    folder, the file was edited or replaced, and the image stays with a new revision. Otherwise it is missing,
    until a file at its path shows its picture again.
    """
    images: dict[int, Image] = {}
    for image in _unsettled(state, files):
        digest = image.digest or _digest_at(image.paths[0], image, files)
        if digest:
            images[image.id] = image._replace(digest=digest)
    _follow_edits(images, state, files, is_same)
    placed = (_place(images[image], paths, files) for image, paths in _files_holding(files, images).items())
    changed = [image for image in placed if image != state.images[image.id]]
    return changed, _remembered(files, state.last_scan)


def _unsettled(state: State, files: FileTable) -> Iterator[Image]:
    """Yield the images that may have to change: all but the unedited ones that are where they were."""
    holding = files.rows_holding(image.digest for image in state.images.values() if image.digest)
    for image in state.images.values():
        found = tuple(files.paths.at(holding.get(image.digest or b"", ())))
        if not found or found != image.paths or image.earlier or image.missing:
            yield image


def _follow_edits(images: dict[int, Image], state: State, files: FileTable, is_same: IsSamePicture) -> None:
    """Give another digest and revision to each image whose file was edited, or has been restored."""
    seen = np.frombuffer(state.last_scan.digests, "<u8")
    taken = {image.digest for image in (state.images | images).values()}
    paths_of = _files_holding(files, images)
    holding_earlier = files.rows_holding(digest for image in images.values() for digest in image.earlier)
    # Without a list of what the folder held, a picture that is new to a path may be one of those renamed.
    is_unsure = not state.last_scan.complete and any(
        paths_of.get(image.id) for image in displaced(state, files)
    )

    def is_new(digest: bytes) -> bool:
        (short,) = np.frombuffer(digest[:8], "<u8")
        return digest not in taken and short not in seen[seen.searchsorted(short) :][:1]

    for image in images.values():
        if image.outside_path or not image.digest:
            continue
        revision = max(state.answered_revisions(image.id), default=image.revision)
        labelled = image.digest_at(revision)
        if labelled and labelled not in taken and holding_earlier[labelled]:
            # The picture that was labelled is back, and takes its answers from the edited file.
            images[image.id] = _revised(image, labelled, is_replaced=not image.shows(revision))
        elif not (paths_of[image.id] or is_unsure):
            for row in map(files.row, image.paths):
                new = files.digest(row) if row is not None and files.present[row] else None
                if row is not None and new and is_new(new):
                    images[image.id] = _with_new_content(image, revision, new, row, is_same)
                    break
        taken.add(images[image.id].digest)


def _with_new_content(image: Image, answered: int, new: bytes, row: int, is_same: IsSamePicture) -> Image:
    """Return an image whose path now holds something new. `answered` is its last answer's revision."""
    if is_same(image, row):
        return _revised(image, new, is_replaced=False)
    labelled = image.digest_at(answered)
    if labelled and not image.shows(answered) and is_same(image._replace(digest=labelled), row):
        # The labelled picture is back with an edit, as when the last scan met a half-written file.
        restored = _revised(image, labelled, is_replaced=True)
        return _revised(restored, new, is_replaced=False)
    return image if image.missing else _revised(image, new, is_replaced=True)


def _revised(image: Image, digest: bytes, *, is_replaced: bool) -> Image:
    """Return an image whose file has taken this content."""
    assert image.digest
    revised = image._replace(
        digest=digest, revision=image.revision + 1, earlier=(*image.earlier, image.digest)
    )
    return revised._replace(replaced_at=revised.revision) if is_replaced else revised


def _remembered(files: FileTable, last: LastScan) -> LastScan:
    """Return the contents of the folder. Until every file is read, those of the last scan are kept too."""
    digests, is_complete = short_digests(files.digests[files.identified()]), not len(files.unidentified())
    if not is_complete:
        digests = np.append(digests, np.frombuffer(last.digests, "<u8"))
    return LastScan(sorted_unique(digests).astype("<u8").tobytes(), is_complete or last.complete)


def _files_holding(files: FileTable, images: dict[int, Image]) -> dict[int, set[str]]:
    """Return the paths in the folder that hold each image."""
    rows = files.rows_holding(image.digest or b"" for image in images.values())
    return {
        image.id: {files.paths[row] for row in rows[image.digest or b""]}
        | {path for path in image.paths if _digest_at(path, image, files) == image.digest}
        for image in images.values()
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
