"""The boxes that were found in a project's images, kept in the cache between openings."""

import struct
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones.storage import VERSION, Claim, disk_errors, read_sealed, write_sealed
from fewshot_gui.images import digest
from fewshot_gui.items import Floats, Mask
from fewshot_gui.items.objects import Boxes, Size
from fewshot_gui.objects import closest

NOT_SEARCHED = 0
SAME_OBJECT = 0.4
"""The intersection over union above which two boxes are taken to hold one object."""

_HEAD = struct.Struct("<2IQ")
_ROW = np.dtype([("box", "<f8", 4), ("score", "<f4")])
_BARELY_MOVED = 0.7  # intersection over union


class Searched(NamedTuple):
    """The size of one image, and the boxes of its last search."""

    size: Size
    key: int = NOT_SEARCHED  # of the examples that the finder had learned from
    boxes: Boxes = np.empty((0, 4))  # on whole pixels
    scores: Floats = np.empty(0, np.float32)

    def updated(
        self, key: int, found: NDArray[np.floating], scores: NDArray[np.floating], answered: Boxes
    ) -> Self:
        """Return the result of a new search, whose boxes come best first.

        A box that barely moved stays as it was, so that it keeps its path and its embedding. So does one that
        is among the `answered`, so that it comes back if the answer is withdrawn.
        """
        sides = np.tile(self.size, 2)
        boxes = (np.asarray(found, np.float64).clip(0, 1) * sides).round() / sides
        has_area = (boxes[:, 2:] > boxes[:, :2]).all(1)
        boxes, scores = boxes[has_area], scores[has_area]
        nearest, overlap = closest(boxes, self.boxes)
        barely_moved = overlap >= _BARELY_MOVED
        boxes[barely_moved] = self.boxes[nearest[barely_moved]]
        kept = among(self.boxes, answered)
        boxes, first = np.unique(np.concatenate([boxes, self.boxes[kept]]), axis=0, return_index=True)
        scores = np.append(scores, self.scores[kept])[first]
        return self._replace(key=key, boxes=boxes, scores=scores.astype(np.float32))

    def extended_by(self, later: Self) -> Self:
        """Return a later search with every box of this one, and with only those of its own that are new."""
        is_new = closest(later.boxes, self.boxes)[1] <= SAME_OBJECT
        boxes = np.concatenate([self.boxes, later.boxes[is_new]])
        return later._replace(boxes=boxes, scores=np.append(self.scores, later.scores[is_new]))


def among(boxes: Boxes, others: Boxes) -> Mask:
    """Return which boxes are exactly one of the others."""
    known = {box.tobytes() for box in others}
    return np.array([box.tobytes() in known for box in boxes], bool)


class FoundBoxes:
    """One small file for each image, by its digest. They are never evicted while open."""

    def __init__(self, cache: Path, project: str) -> None:
        self._folder = cache / "tables" / f"objects-{digest(project.encode()).hex()}-{VERSION}"
        self._loaded: dict[bytes, Searched | None] = {}
        with disk_errors(self._folder):
            self._claim = Claim(self._folder)

    def close(self) -> None:
        self._claim.release()

    def get(self, content: bytes) -> Searched | None:
        if content not in self._loaded:
            self._loaded[content] = self._read(content)
        return self._loaded[content]

    def put(self, content: bytes, found: Searched) -> None:
        rows = np.empty(len(found.boxes), _ROW)
        rows["box"], rows["score"] = found.boxes, found.scores
        self._loaded[content] = found
        write_sealed(self._folder / content.hex(), _HEAD.pack(*found.size, found.key) + rows.tobytes())

    def _read(self, content: bytes) -> Searched | None:
        data = read_sealed(self._folder / content.hex())
        if not data:
            return None
        width, height, key = _HEAD.unpack_from(data)
        rows = np.frombuffer(data[_HEAD.size :], _ROW)
        return Searched((width, height), key, rows["box"], rows["score"])
