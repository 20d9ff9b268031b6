"""Good and defective images for `inspection.py`: two real sets, and harder ones made from other data."""

import io
import json
import random
from collections.abc import Callable
from pathlib import Path

from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

GOOD = 70  # images of a set at most
DEFECTIVE = 40
_BOARD_CROP = 160  # pixels

Images = tuple[list[bytes], list[bytes]]  # the good files, and the defective ones


def by_folders(folder: Path, good: str) -> Images:
    """Return one class as good, and all the others as defects."""
    files = sorted(path for path in folder.glob("*/*") if path.is_file())
    random.Random(0).shuffle(files)
    goods = [path.read_bytes() for path in files if path.parent.name == good][:GOOD]
    return goods, [path.read_bytes() for path in files if path.parent.name != good][:DEFECTIVE]


def pasted(folder: Path) -> Images:
    """Return a folder's images, of which a third have been given a small stain or a scratch."""
    draw = random.Random(0)
    files = sorted(folder.iterdir())
    draw.shuffle(files)
    images = [Image.open(path).convert("RGB") for path in files[: GOOD + DEFECTIVE]]
    faulty = len(images) // 3
    return list(map(_jpeg, images[faulty:])), [_jpeg(_with_fault(image, draw)) for image in images[:faulty]]


def boards(folder: Path) -> Images:
    """Return squares of circuit boards: those that no box touches, and those that hold a whole box."""
    coco = json.loads((folder / "boxes.json").read_text())
    goods, defects = [], []
    for entry in coco["images"]:
        image = Image.open(folder / "images" / Path(entry["file_name"]).name).convert("RGB")
        boxes = [box["bbox"] for box in coco["annotations"] if box["image_id"] == entry["id"]]
        for left in range(0, image.width, _BOARD_CROP):
            for top in range(0, image.height, _BOARD_CROP):
                right, bottom = left + _BOARD_CROP, top + _BOARD_CROP
                square = _jpeg(image.crop((left, top, right, bottom)))
                if any(left <= x <= right - w and top <= y <= bottom - h for x, y, w, h in boxes):
                    defects.append(square)
                elif not any(left - w < x < right and top - h < y < bottom for x, y, w, h in boxes):
                    goods.append(square)
    draw = random.Random(0)
    return draw.sample(goods, GOOD), draw.sample(defects, DEFECTIVE)


def _with_fault(image: Image.Image, draw: random.Random) -> Image.Image:
    side = min(image.size)
    x, y = draw.uniform(0.3, 0.7) * image.width, draw.uniform(0.3, 0.7) * image.height
    mask = Image.new("L", image.size)
    if draw.random() < 0.5:
        radius = draw.uniform(0.015, 0.03) * side
        ImageDraw.Draw(mask).ellipse((x - radius, y - radius, x + radius, y + radius), 255)
    else:
        end = x + draw.uniform(0.05, 0.12) * side, y + draw.uniform(-0.1, 0.1) * side
        ImageDraw.Draw(mask).line(((x, y), end), 255, 2)
    changed = ImageEnhance.Brightness(image).enhance(draw.choice((0.6, 1.5)))
    return Image.composite(changed, image, mask.filter(ImageFilter.GaussianBlur(0.7)))


def _jpeg(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=92)
    return file.getvalue()


# The method was chosen on these.
TUNING: dict[str, Callable[[Path], Images]] = {
    "cookies": lambda data: by_folders(data / "defects/cookies", "good"),
    "bottles": lambda data: by_folders(data / "defects/mvtec_bottle", "good"),
    "coffee leaves": lambda data: by_folders(data / "train/coffee_leaf", "health"),
    "circuit boards": lambda data: boards(data / "objects/pcb"),
    "bottles, pasted": lambda data: pasted(data / "defects/mvtec_bottle/good"),
}
REPORTING: dict[str, Callable[[Path], Images]] = {
    "steel": lambda data: by_folders(data / "eval/neu_steel", "inclusion"),
    "tomato leaves": lambda data: by_folders(data / "eval/plantvillage_tomato", "healthy"),
    "steel, pasted": lambda data: pasted(data / "eval/neu_steel/rolled-in_scale"),
}
