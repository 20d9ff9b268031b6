"""Small copies of a project's examples, which keep it working when their files are gone."""

import io
from collections import Counter
from contextlib import suppress
from pathlib import Path

from PIL import ImageOps

from fewshot_gui.images import UnreadableImage, decode, digest, read_file
from fewshot_gui.project.marks import Marks
from fewshot_gui.project.records import Image, State

_MOST_PER_CLASS = 100
_KEPT_WHOLE = 100_000  # bytes
_SHORT_SIDE = 448  # more than any shipped model takes in


def uncopied(state: State, marks: Marks) -> list[Image]:
    """The examples that should have a copy and have none."""
    counts = Counter(label.class_id for label, _ in marks.examples.values() if label.image in state.copies)
    wanted = []
    for label, _ in marks.examples.values():
        if label.image not in state.copies and counts[label.class_id] < _MOST_PER_CLASS:
            counts[label.class_id] += 1
            wanted.append(state.images[label.image])
    return wanted


def make_copies(folder: Path, images: list[Image]) -> dict[int, bytes]:
    """By image id. Leaves out a file that cannot be read, or is no longer the one that was labelled."""
    copies = {}
    for image in images:
        with suppress(UnreadableImage):
            data = read_file(folder / image.path)
            if digest(data) == image.digest:
                copies[image.id] = reduced(data)
    return copies


def reduced(data: bytes) -> bytes:
    picture = decode(data, at_least=_SHORT_SIDE).image
    if len(data) <= _KEPT_WHOLE:
        return data
    if min(picture.size) > _SHORT_SIDE:
        picture = ImageOps.cover(picture, (_SHORT_SIDE, _SHORT_SIDE))
    picture.save(file := io.BytesIO(), "JPEG", quality=92)
    return file.getvalue()
