"""Hashing and decoding a batch of images for a model's trunks. It needs no weights, so a worker can do it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_gui.backbones.known_files import stamp
from fewshot_gui.backbones.model import Model
from fewshot_gui.backbones.random_crops import RandomCrop
from fewshot_gui.backbones.thumbnails import ThumbnailCache
from fewshot_gui.images import Decoded, UnreadableImage, digest, read_file
from fewshot_gui.images.crops import CropReader
from fewshot_gui.items.box import Crop
from fewshot_gui.items.display import Display

K = TypeVar("K")

Embeddable = Path | bytes | Crop | RandomCrop

Views = dict[int, NDArray[np.uint8]]
"""The V views of n images at each size that a model's trunks take, shape [n, V, size, size, 3]."""


@dataclass(frozen=True)
class EmbeddingResult(Generic[K]):
    """The result for one image: a `slot` in the model's `Embeddings`, or -1 and an `error`."""

    key: K
    digest: bytes | None
    captured: float | None
    slot: int
    error: str | None = None


class ImageFacts(NamedTuple):
    """What reading an image has shown."""

    digest: bytes | None
    captured: float | None = None
    error: str | None = None
    stamp: bytes | None = None  # of the file, if the image is a whole file

    def result(self, key: K, slot: int) -> EmbeddingResult[K]:
        return EmbeddingResult(key, self.digest, self.captured, slot, self.error)


class TrunkInputs(NamedTuple):
    """A batch of images, ready for the trunks."""

    facts: list[ImageFacts]  # for each source
    digests: list[bytes]  # of the distinct readable images, which are the rows of `views`
    views: Views


def read_image(
    source: Path | bytes, decode: Callable[[bytes], Decoded], thumbnails: ThumbnailCache, display: Display
) -> tuple[ImageFacts, Decoded | None]:
    """Hash and decode a whole image, and store its thumbnail. An unreadable one has only its facts."""
    content = None
    file = stamp(source) if isinstance(source, Path) else None
    try:
        data = read_file(source) if isinstance(source, Path) else source
        content = digest(data)
        decoded = decode(data)
    except UnreadableImage as error:
        return ImageFacts(content, error=error.reason), None
    thumbnails.add(content, decoded.image, display)
    return ImageFacts(content, decoded.captured, stamp=file), decoded


def read_inputs(
    model: Model, sources: Sequence[Embeddable], thumbnails: ThumbnailCache, crops: CropReader | None = None
) -> TrunkInputs:
    """Return the views of some images, with one decoding of each file. `crops` may hold files decoded."""
    sizes = {member.card.size for member in model.members}
    crops = crops or CropReader()
    all_facts, views_by_digest = [], {}
    for source in sources:
        facts, image = _read_source(model, source, thumbnails, crops)
        all_facts.append(facts)
        if facts.digest and image:
            framing = source.framing(model.framing) if isinstance(source, RandomCrop) else model.framing
            views_by_digest[facts.digest] = {size: framing.cut(image, size) for size in sizes}
    views = {size: np.array([cut[size] for cut in views_by_digest.values()], np.uint8) for size in sizes}
    return TrunkInputs(all_facts, list(views_by_digest), views)


def _read_source(
    model: Model, source: Embeddable, thumbnails: ThumbnailCache, crops: CropReader
) -> tuple[ImageFacts, Image.Image | None]:
    display = model.framing.display
    if isinstance(source, Path | bytes):
        facts, decoded = read_image(source, model.decode, thumbnails, display)
        return facts, decoded.image if decoded else None
    try:
        if isinstance(source, RandomCrop):
            zoomed = model.framed(source.framing(model.framing))
            return ImageFacts(source.digest), zoomed.decode(_whole_image(source)).image
        content, image = crops.read(source, model.largest_size, display)
    except UnreadableImage as error:
        return ImageFacts(None, error=error.reason), None
    thumbnails.add(content, image, display)
    return ImageFacts(content), image


def _whole_image(crop: RandomCrop) -> bytes:
    data = read_file(crop.source) if isinstance(crop.source, Path) else crop.source
    if digest(data) != crop.content:
        raise UnreadableImage("the file has changed")
    return data
