"""Random crops of a folder's images, which show what can change in an embedding while the class stays.

No crop is mirrored, because a mirror image can be another class, as an arrow or a snail's shell is.
"""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones.cache import Cache
from fewshot_gui.backbones.embeddings import Embeddings
from fewshot_gui.backbones.model import Model
from fewshot_gui.images import digest
from fewshot_gui.items import Box, Rows
from fewshot_gui.items.arrays import sorted_unique
from fewshot_gui.items.framing import Framing

CROPPED_IMAGES = 512
CROPS_PER_IMAGE = 2

_LEAST_AREA = 0.5  # of the image
_MOST_STRETCH = 4 / 3


class RandomCrop(NamedTuple):
    """One crop of an image. The image's content and the crop's number decide its box."""

    source: Path | bytes
    content: bytes  # the digest of the image
    number: int

    @property
    def digest(self) -> bytes:
        """The key of the crop's embedding in the cache."""
        return _crop_digest(self.content, self.number)

    def framing(self, whole: Framing) -> Framing:
        """Return the framing that shows this crop of a project's region."""
        random = np.random.default_rng(int.from_bytes(self.digest))
        area = random.uniform(_LEAST_AREA, 1)
        stretch = _MOST_STRETCH ** random.uniform(-1, 1)
        region = whole.region
        width = region.width * min((area * stretch) ** 0.5, 1)
        height = region.height * min((area / stretch) ** 0.5, 1)
        left = region.left + random.random() * (region.width - width)
        top = region.top + random.random() * (region.height - height)
        return replace(whole, region=Box(left, top, min(left + width, 1), min(top + height, 1)))


def rows_to_crop(digests: NDArray[np.void]) -> Rows:
    """Return the rows of the distinct images with the lowest digests.

    The sample does not depend on the order of the files, and a new file replaces at most one member.
    """
    leading_bytes = np.ascontiguousarray(digests).view(">u8")[::2].astype(np.uint64)
    lowest = sorted_unique(leading_bytes)[:CROPPED_IMAGES]
    rows = np.flatnonzero(leading_bytes <= lowest.max(initial=0))
    return rows[np.unique(leading_bytes[rows], return_index=True)[1]]


def load_crops(
    model: Model, embeddings: Embeddings, slots: Rows
) -> tuple[NDArray[np.float16], NDArray[np.float16]]:
    """Return the [M, D] embeddings of some of a folder's images, and of a crop of each, from the cache.

    Only the first trunk of a model sees the crops, so D is its width.
    """
    digests = embeddings.digests(slots)
    rows = np.repeat(rows_to_crop(digests), CROPS_PER_IMAGE)
    keys = [_crop_digest(digests[row].tobytes(), index % CROPS_PER_IMAGE) for index, row in enumerate(rows)]
    with Cache().embeddings(model.first) as table:
        crop_slots = table.slots(np.array(keys, digests.dtype))
        is_cached = crop_slots >= 0
        crops = table.load(crop_slots[is_cached])
    return embeddings.load(slots[rows[is_cached]])[:, : crops.shape[1]], crops


def _crop_digest(content: bytes, number: int) -> bytes:
    return digest(b"%s random crop %d" % (content, number))
