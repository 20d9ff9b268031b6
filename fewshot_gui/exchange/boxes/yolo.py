"""YOLO: one text file an image. A line is a class's number, then centre, width and height, in shares."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.annotations import PREDICTED
from fewshot_gui.exchange.boxed import copy_boxed_images, has_objects
from fewshot_gui.exchange.boxes.records import SourceBox, SourceImage, around, numbers
from fewshot_gui.exchange.copying import ImageCopier
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import read_lines, read_text

NAME_FILES = ("*.yaml", "*.yml", "classes.txt", "*.names", "_darknet.labels")
"""Where Ultralytics, LabelImg, Darknet and Roboflow list the classes."""

_OTHER_TEXTS = ("classes", "labels", "train", "val", "valid", "test", "readme", "license", "requirements")
_MOST = 2.0  # a box may reach outside its image, but larger numbers are pixels


@dataclass(frozen=True)
class Names:
    by_number: dict[int, str]
    has_keypoints: bool = False  # they follow the box on each line


def write(selection: Selection, staged: Staged) -> None:
    copier, root = ImageCopier(selection), staged.path
    indices = {name: index for index, name in enumerate(selection.classes)}
    folders = {split: root / "images" / split for split in ("train", "val")}
    for image, split, copy in copy_boxed_images(selection, copier, folders):
        lines = [
            f"{indices[name]} {(box.left + box.right) / 2:.6f} {(box.top + box.bottom) / 2:.6f} "
            f"{box.width:.6f} {box.height:.6f}\n"
            for name, _, _, box in image.labels
        ]
        file = root / "labels" / split / f"{copy.stem}.txt"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(lines), newline="\n")
        copier.manifest.others.append(file.name)
    settings = {"train": "images/train", "val": "images/val", "names": dict(enumerate(indices))}
    if not folders["val"].exists():
        settings["val"] = "images/train"  # Ultralytics requires one
        selection.add_note(
            "there is no validation split, so Ultralytics' scores would be of the training images"
        )
    (root / "data.yaml").write_bytes(
        yaml.safe_dump(settings, encoding="utf-8", allow_unicode=True, sort_keys=False)
    )
    copier.manifest.others.append("data.yaml")
    copier.manifest.write(root)


def read_names(files: Sequence[Path]) -> Names:
    """Return the classes of the first file that lists any."""
    for file in files:
        if file.suffix not in (".yaml", ".yml"):
            return Names(dict(enumerate(filter(None, map(str.strip, read_lines(file))))))
        try:
            # This loader leaves every value as text, so that a class "no" or "001" stays one.
            match yaml.load(read_text(file), yaml.BaseLoader):
                case {"names": list(names)} as settings:
                    return Names(dict(enumerate(map(str, names))), "kpt_shape" in settings)
                case {"names": dict(names)} as settings:
                    return Names(
                        {int(key): str(name) for key, name in names.items()}, "kpt_shape" in settings
                    )
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            raise FewshotError(f"{file}: not valid YAML with names by number. Correct it.") from error
    return Names({})


def read(files: Sequence[Path], names: Names, image_names: set[str]) -> dict[Path, SourceImage]:
    """Return the image of each file of labels. `image_names` are without suffixes."""
    return {
        file: SourceImage("", _boxes(file, names), in_pixels=False)
        for file in files
        if file.stem in image_names or file.name.partition(".")[0].casefold() not in _OTHER_TEXTS
    }


def _boxes(file: Path, names: Names) -> list[SourceBox]:
    boxes = []
    for line, text in enumerate(read_lines(file), 1):
        if not (words := text.split()):
            continue
        try:
            number, *values = numbers(words)
            if len(values) < 4 or number < 0 or not number.is_integer():
                raise ValueError
        except ValueError:
            raise FewshotError(
                f"{file}, line {line}: not a YOLO box, which is a class's number and four more numbers with "
                "spaces between. Correct or remove the file."
            ) from None
        values = values[:4] if names.has_keypoints else values
        if max(values) > _MOST:
            raise FewshotError(f"{file}, line {line}: YOLO boxes are in shares of the image, from 0 to 1.")
        if names.by_number and number not in names.by_number:
            raise FewshotError(
                f"{file}, line {line}: class {number:g} has no name. Add it to the list of classes."
            )
        score = values.pop() if len(values) % 2 else None  # as `save_conf` writes it
        x, y, width, height = values[:4]
        edges = (
            around(values) if values[4:] else (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
        )
        name = names.by_number.get(int(number), f"class {number:g}")
        boxes.append(SourceBox(name, edges, "confirmed" if score is None else PREDICTED, score))
    return boxes


FORMAT = Format(
    "YOLO",
    "Images, a text file of boxes for each, and data.yaml",
    write,
    copies=True,
    splits=True,
    is_useful=has_objects,
)
