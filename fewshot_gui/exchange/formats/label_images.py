"""Label images, as of Cellpose, ilastik and napari: each pixel holds the number of its object, or 0."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.boxed import has_outlines, outlined_files
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.reading.annotations import DONE, OPEN, Annotation, ImageReference, LabelSet
from fewshot_gui.exchange.reading.boxes import from_corner
from fewshot_gui.exchange.reading.source import Source
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import write_table
from fewshot_gui.images import UnreadableImage
from fewshot_gui.images.decoding import read_values
from fewshot_gui.items import CONFIRMED
from fewshot_gui.items.outline import Outline

_TABLE = "objects.csv"
_ENDING = re.compile(
    r"([-_. ](cp_)?(masks?|labels?|seg|segmentation|instances?))?\.(png|tiff?)$", re.IGNORECASE
)
_FLAT_SHARE = 0.7  # of the pixels equal their neighbour, as they do not in a photo
_MOST_OBJECTS = 2**16 - 1


def write(selection: Selection, staged: Staged) -> None:
    rows: list[list[object]] = [["file", "number", "image", "label", "status", "outline"]]
    for image, stem in outlined_files(selection):
        name = f"{stem}_masks.png"
        if len(image.labels) > _MOST_OBJECTS:
            raise FewshotError(f"{image.path} has more objects than a label image can number. Use coco.")
        numbers = np.zeros(image.size[::-1], np.uint16)
        objects = [(number, label.outline) for number, label in enumerate(image.labels, 1) if label.outline]
        for number, measured in sorted(objects, key=lambda pair: -pair[1].shape.area):  # the smaller on top
            x, y, width, height = measured.outline.bounds
            numbers[y : y + height, x : x + width][measured.outline.mask] = number
        Image.fromarray(numbers).save(staged.path / name)
        for number, label in enumerate(image.labels, 1):
            rows.append([name, number, image.path, label.name, label.status, label.outline_status])
        staged.list_file(name, image)
    write_table(staged.path / _TABLE, rows)


def detect(source: Source) -> bool:
    """A folder of flat images of whole numbers, named after the project's images."""
    paths = _label_images(source) if source.objects and source.is_folder else []
    if not paths or source.files(".xml") or source.files(".json"):
        return False
    if paths[0] in source.manifest.images:
        return True
    numbers = _read_numbers(source.folder / paths[0])
    is_flat = numbers is not None and (numbers[:, 1:] == numbers[:, :-1]).sum() > _FLAT_SHARE * numbers.size
    return is_flat and bool(source.matcher.named(Path(_ENDING.sub("", paths[0])).name))


def read(source: Source) -> LabelSet:
    """Return each number's object. Without our list of classes, all are of the project's only class."""
    from scipy import ndimage  # slow to import

    only_class = next(iter(source.classes)) if len(source.classes) == 1 else "object"
    manifest, annotations = source.manifest, []
    for path in _label_images(source):
        numbers = _read_numbers(source.folder / path)
        if numbers is None:
            raise FewshotError(f"{source.folder / path}: not a label image, of one channel of whole numbers.")
        size = numbers.shape[1], numbers.shape[0]
        image = ImageReference(manifest.images.get(path) or _ENDING.sub("", path), size=size)
        values = np.union1d(numbers, [0])
        places = values.searchsorted(numbers)
        if len(values) == 2 and path not in manifest.labels:  # a mask in black and white
            places = ndimage.label(places, np.ones((3, 3)))[0].astype(np.intp)
        for place, (rows, columns) in enumerate(ndimage.find_objects(places), 1):
            outline = Outline.of(places[rows, columns] == place, columns.start, rows.start, size)
            assert outline
            name, status, outline_status = only_class, CONFIRMED, CONFIRMED
            if path in manifest.outlines and values[place] <= len(manifest.labels[path]):
                name, status = manifest.labels[path][values[place] - 1]
                outline_status = manifest.outlines[path][values[place] - 1]
            drawn = outline if outline_status == CONFIRMED else None
            annotations.append(Annotation(image, name, status, from_corner(outline.bounds), outline=drawn))
        annotations.append(Annotation(image, status=OPEN if path in manifest.unfinished else DONE))
    return LabelSet(annotations)


def _label_images(source: Source) -> list[str]:
    """Return the files whose names say that they are label images, or else all that could be."""
    endings = [ending for ending in map(_ENDING.search, source.images) if ending]
    return [ending.string for ending in [ending for ending in endings if ending[1]] or endings]


def _read_numbers(file: Path) -> NDArray[np.int64] | None:
    """Return a label image's numbers, or None for another kind of image."""
    with suppress(OSError, ValueError), Image.open(file, formats=["PNG", "TIFF"]) as opened:
        if opened.mode == "P":  # the colours are only for show
            return np.asarray(opened, np.int64)
    try:
        values = read_values(file).values
    except UnreadableImage:
        return None
    is_whole = values.dtype.kind in "iub" or bool((values % 1 == 0).all())
    return values[0].clip(0).astype(np.int64) if is_whole and (values == values[0]).all() else None


FORMAT = Format(
    "Label images",
    "A 16-bit PNG for each image, whose pixels hold the numbers of its objects, and a table of their classes",
    write,
    objects_only=True,
    is_useful=has_outlines,
    detect=detect,
    read=read,
)
