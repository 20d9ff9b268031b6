"""Files that only accompany another image: its thumbnail, or the mask that marks something in it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from fewshot_gui.images.decoding import FORMATS

_GUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$")  # MetaXpress ends each name with its own
_THUMBNAIL_NAME = re.compile(r"[-_. ](thumb(nail)?|preview)$|^thumb(nail)?[-_]")
_THUMBNAIL_FOLDER = re.compile(r"_?(thumbs|thumbnails?|thumbimages|previews)")
_MASK_NAME = re.compile(r"[-_.](mask|gt|label|seg)$")
_MASK_FOLDER = re.compile(r"(\w+[-_ ])?(ground[-_ ]?truth|gt|masks?)|labels|annotations|segmentations?")
_HINTS = ("thumb", "preview", "mask", "gt.", "gt/", "truth", "label", "annotations", "seg.", "segmentation")
_MOST_MASK_COLOURS = 32
_MASKS_OPENED = 3  # in each folder


def find_companions(root: Path, paths: Sequence[str], sizes: Sequence[int]) -> dict[str, str]:
    """Return why each thumbnail and mask is no image of its own.

    A name alone is not enough, since a class may be called thumbs or masks. There must be an image of the
    same name. A thumbnail must be much smaller than that, and a mask must have few colours.
    """
    all_paths = "\n".join(paths).lower()
    if not any(hint in all_paths for hint in _HINTS):
        return {}
    largest: defaultdict[str, int] = defaultdict(int)  # among the other images, by name
    thumbnails, masks = {}, {}  # the name of the image that each would accompany
    for path, size in zip(paths, sizes, strict=True):
        *folders, name = path.lower().split("/")
        stem = _GUID.sub("", name.rpartition(".")[0])
        if _THUMBNAIL_NAME.search(stem) or any(map(_THUMBNAIL_FOLDER.fullmatch, folders)):
            thumbnails[path] = _THUMBNAIL_NAME.sub("", stem), size
        elif _MASK_NAME.search(stem) or any(map(_MASK_FOLDER.fullmatch, folders)):
            masks[path] = _MASK_NAME.sub("", stem)
        else:
            largest[stem] = max(largest[stem], size)

    reasons = {
        path: "a thumbnail of another image"
        for path, (stem, size) in thumbnails.items()
        if 2 * size < largest.get(stem, 0)
    }
    masks_by_folder = defaultdict(list)
    for path, stem in masks.items():
        if stem in largest:
            masks_by_folder[path.rpartition("/")[0]].append(path)
    for candidates in masks_by_folder.values():
        if all(_has_few_colours(root / path) for path in sorted(candidates)[:_MASKS_OPENED]):
            reasons |= dict.fromkeys(candidates, "the mask of another image")
    return reasons


def _has_few_colours(file: Path) -> bool:
    if not file.is_file():  # opening a pipe would never end
        return False
    try:
        with Image.open(file, formats=FORMATS) as image:
            return image.format != "JPEG" and image.convert("RGB").getcolors(_MOST_MASK_COLOURS) is not None
    except Exception:  # it stays an image, and decoding it will say what is wrong
        return False
