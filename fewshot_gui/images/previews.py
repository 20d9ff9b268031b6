"""The large preview that many cameras store after a JPEG, listed in its multi-picture index (CIPA DC-007).

Unpacking a JPEG costs by the byte at any reduction, so the preview is several times quicker. An editor may
leave the preview of an earlier picture behind, so one is used only if it passes the checks here.
"""

import io
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.MpoImagePlugin import MpoImageFile

JPEG_END = b"\xff\xd9"

_ENTRIES = 0xB002  # the index's tag for its list of pictures
_PADDING = 1024  # bytes that a camera may add to a picture
_SHAPE_TOLERANCE = 0.005  # cameras round a preview's width to whole blocks
_CHECKED_SHARE = 1 / 12  # of the main picture's bytes
_CELLS = 32  # across the picture, in which the two are compared
_TOLERANCE = 8  # levels of 255, in any cell and colour


def read_preview(data: bytes, at_least: int) -> Image.Image | None:
    """Return a preview of the file's main picture with sides of `at_least` or more, if it has one."""
    with suppress(Exception):  # the readers raise a dozen kinds on a stale index
        file = _open(data)
        if not isinstance(file, MpoImageFile) or not file.mpinfo:
            return None
        _, *others = file.mpinfo[_ENTRIES]
        shape = file.width / file.height
        # An editor that saves the picture again moves its end, and leaves the index as it was. New metadata
        # outdates only the main picture's stated size, since offsets count from the index.
        file.seek(1)
        end = file.offset
        if not data[max(end - _PADDING, 0) : end].rstrip(b"\0\xff").endswith(JPEG_END):
            return None
        for frame, entry in enumerate(others, 1):
            if not entry["Attribute"]["MPType"].startswith("Large Thumbnail"):
                continue
            file.seek(frame)
            preview = _open(data[file.offset : file.offset + entry["Size"]])
            is_same_shape = abs(preview.width / preview.height / shape - 1) < _SHAPE_TOLERANCE
            if is_same_shape and min(preview.size) >= at_least:
                preview.draft(None, (at_least, at_least))
                return preview if _starts_alike(data[: int(end * _CHECKED_SHARE)], preview) else None
    return None


def _starts_alike(start: bytes, preview: Image.Image) -> bool:
    """Return whether the rows that the start of a JPEG holds look like the top of the preview."""
    main = _open(start + JPEG_END)
    main.draft(None, (1, 1))
    pixels = np.asarray(main)
    has_data = (pixels != pixels[-1]).any(axis=(1, 2))  # the decoder fills the rest with grey
    rows = int(np.flatnonzero(has_data)[-1]) - 2  # the last row of blocks is cut short
    if rows < 2:
        return False
    cells = _CELLS, max(round(_CELLS * rows / main.width), 1)

    def top_of(image: Image.Image) -> NDArray[np.int64]:
        box = 0, 0, image.width, image.height * rows / main.height
        return np.asarray(image.resize(cells, Image.Resampling.BOX, box), np.int64)

    return bool(np.abs(top_of(main) - top_of(preview)).max() <= _TOLERANCE)


def _open(data: bytes) -> Image.Image:
    return Image.open(io.BytesIO(data), formats=["JPEG"])
