"""Hashing and decoding a batch of images for a model's trunks. It needs no weights, so a worker can do it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones.known_files import stamp
from fewshot_gui.backbones.model import Model
from fewshot_gui.backbones.random_crops import RandomCrop
from fewshot_gui.backbones.thumbnails import ThumbnailCache
from fewshot_gui.images import UnreadableImage, digest, read_file
from fewshot_gui.images.crops import CropReader
from fewshot_gui.items.box import Crop

Embeddable = Path | bytes | Crop | RandomCrop

Views = dict[int, NDArray[np.uint8]]
"""The V views of n images at each size that a model's trunks take, shape [n, V, size, size, 3]."""


class ImageFacts(NamedTuple):
    """What reading an image has shown."""

    digest: bytes | None
    captured: float | None = None
    error: str | None = None
    stamp: bytes | None = None  # of the file, if the image is a whole file


class TrunkInputs(NamedTuple):
    """A batch of images, ready for the trunks."""

    facts: list[ImageFacts]  # for each source
    digests: list[bytes]  # of the distinct readable images, which are the rows of `views`
    views: Views


def read_inputs(
    model: Model, sources: Sequence[Embeddable], thumbnails: ThumbnailCache, crops: CropReader | None = None
) -> TrunkInputs:
    """Decode each image once, store its thumbnail, and return its views. Only a `Crop` needs `crops`."""
    sizes = {member.card.size for member in model.members}
    facts, views_by_digest = [], {}
    for source in sources:
        content, captured, framing = None, None, model.framing
        file = stamp(source) if isinstance(source, Path) else None
        try:
            if isinstance(source, Crop):
                assert crops
                content, image = crops.read(source, model.largest_size, framing.display)
            elif isinstance(source, RandomCrop):
                framing = source.framing(framing)
                image = model.framed(framing).decode(_whole_image(source)).image
                content = source.digest
            else:
                data = read_file(source) if isinstance(source, Path) else source
                content = digest(data)
                decoded = model.decode(data)
                image, captured = decoded.image, decoded.captured
        except UnreadableImage as error:
            facts.append(ImageFacts(content, error=error.reason))
            continue
        if not isinstance(source, RandomCrop):
            thumbnails.add(content, image, framing.display)
        facts.append(ImageFacts(content, captured, stamp=file))
        views_by_digest[content] = {size: framing.cut(image, size) for size in sizes}
    views = {size: np.array([cut[size] for cut in views_by_digest.values()], np.uint8) for size in sizes}
    return TrunkInputs(facts, list(views_by_digest), views)


def _whole_image(crop: RandomCrop) -> bytes:
    data = read_file(crop.source) if isinstance(crop.source, Path) else crop.source
    if digest(data) != crop.content:
        raise UnreadableImage("the file has changed")
    return data
