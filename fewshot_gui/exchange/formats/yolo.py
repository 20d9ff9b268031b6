"""YOLO: one text file an image. A line is a class's number, then centre, width and height, or a polygon."""

import re
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import yaml

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.boxed import SPLITS, copy_boxed_images, has_outlines
from fewshot_gui.exchange.copying import ImageCopier
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.reading.annotations import DONE, OPEN, Annotation, ImageReference, LabelSet
from fewshot_gui.exchange.reading.boxes import Copies, around, from_centre, numbers, without_mere_boxes
from fewshot_gui.exchange.reading.source import Source, read_lines, read_text
from fewshot_gui.exchange.selection import Label, Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.items import CONFIRMED, PREDICTED

# Where Ultralytics, LabelImg, Darknet and Roboflow list the classes.
_NAME_FILES = ("*.yaml", "*.yml", "classes.txt", "*.names", "_darknet.labels")
_OTHER_TEXTS = ("classes", "labels", "train", "val", "valid", "test", "readme", "license", "requirements")
_BOX_LINE = re.compile(r"\s*\d[\d.]*(\s+[-+.,\de]+){4,}\s*")
_LARGEST_SHARE = 2.0  # a box may reach outside its image, but larger numbers are pixels
_BODY_KEYPOINTS = 17  # COCO's, which the published pose models give
_VAL_FRACTION = 0.2


@dataclass(frozen=True)
class ClassList:
    """What a data set's settings or list of names say."""

    names: dict[int, str] = field(default_factory=dict)
    keypoint_values: int = 0  # how many numbers follow the box on each line
    root: Path | None = None  # of the data set, if that is elsewhere


class Line(NamedTuple):
    """A line of a file of labels."""

    where: str
    class_number: int
    values: list[float]


def write(selection: Selection, staged: Staged, *, outlined: bool = False) -> None:
    copier, root = ImageCopier(selection, staged), staged.path
    indices = {name: index for index, name in enumerate(selection.classes)}
    folders = {split: root / "images" / split for split in SPLITS}
    copies = copy_boxed_images(selection, copier, folders, outlined=outlined, default_fraction=_VAL_FRACTION)
    for image, split, copy in copies:
        lines = [f"{indices[label.name]} {_shares(label)}\n" for label in image.labels]
        file = root / "labels" / split / f"{copy.stem}.txt"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(lines), newline="\n")
    settings = {"train": "images/train", "val": "images/val", "names": dict(enumerate(indices))}
    if selection.options.val_fraction == 0:
        settings["val"] = "images/train"  # Ultralytics requires one
        selection.add_note(
            "there is no validation split, so Ultralytics' scores would be of the training images"
        )
    elif not folders["val"].exists():
        folders["val"].mkdir(parents=True)
        selection.add_note(
            "none can be held out for validation, which Ultralytics needs: mark more images as done, "
            "or give a validation fraction of 0 to validate on the training images"
        )
    (root / "data.yaml").write_bytes(
        yaml.safe_dump(settings, encoding="utf-8", allow_unicode=True, sort_keys=False)
    )


def _shares(label: Label) -> str:
    """Return the corners of a label's outline if it has one, or else its box."""
    box = label.box
    values = [(box.left + box.right) / 2, (box.top + box.bottom) / 2, box.width, box.height]
    if label.outline:
        from fewshot_gui.outlines.polygons import join_rings, to_polygons  # OpenCV is slow to import

        outline = label.outline.outline
        corners = join_rings(ring for polygon in to_polygons(outline) for ring in polygon)
        values = (corners / outline.size).ravel().tolist()
    return " ".join(f"{value:.6f}" for value in values)


def detect(source: Source) -> bool:
    """A list of classes, or text files of boxes. Without that list, only a project of objects takes them."""
    if source.suffix in (".yaml", ".yml", ".names"):
        return True
    files = _label_files(source)
    if not files or not (source.objects or _class_list(files[0].parent, source.folder).names):
        return False
    first_lines = [line for file in files[:200] for line in _filled_lines(file)[:1]]
    return any(map(_BOX_LINE.fullmatch, first_lines)) if first_lines else source.objects


def read(source: Source) -> LabelSet:
    """Return the boxes of each text file, named by the list of classes that is closest to it."""
    given = None
    if source.suffix in (".yaml", ".yml", ".names"):
        given = _read_class_list(source.path)
        source = source.at(given.root or source.folder)
    by_file = {file: _read_lines(file) for file in _label_files(source)}
    every_line = [line for lines in by_file.values() for line in lines]
    lists = {
        folder: given or _class_list(folder, source.folder) for folder in {file.parent for file in by_file}
    }
    stated = max((class_list.keypoint_values for class_list in lists.values()), default=0)
    layout = _line_layout([line.values for line in every_line], stated)
    copies, manifest, annotations = Copies(source), source.manifest, []
    for file, lines in by_file.items():
        image, names = copies.image_of(file, ImageReference("")), lists[file.parent].names
        copy_name = image.file.name if image.file else ""
        boxes = [_read_box(line, layout, names, image) for line in lines]
        exported = manifest.labels.get(copy_name, [])
        if [name for name, _ in exported] == [box.label for box in boxes]:  # a guess of ours stays one
            boxes = [replace(box, status=status) for box, (_, status) in zip(boxes, exported, strict=True)]
        if PREDICTED in manifest.outlines.get(
            copy_name, ()
        ):  # unless its lines are as we wrote them, any may be
            statuses = manifest.outlines[copy_name]
            for place, box in enumerate(boxes):
                if len(statuses) != len(boxes) or statuses[place] == PREDICTED:
                    boxes[place] = replace(box, outline=None)
        annotations += [*boxes, Annotation(image, status=OPEN if copy_name in manifest.unfinished else DONE)]
    if not manifest.outlines:
        annotations = without_mere_boxes(annotations)
    classes = [name for folder in sorted(lists) for name in lists[folder].names.values()]
    is_named = classes or all(annotation.status != CONFIRMED for annotation in annotations)
    return LabelSet(
        annotations, classes, [] if is_named else ["no file names the classes, so they are numbered"]
    )


def _label_files(source: Source) -> list[Path]:
    """Return the text files that are named after an image, or else are not a list of images or a note."""
    files = source.files(".txt")
    if not (files and source.is_folder):
        return files
    stems = {Path(path).stem for path in source.images}

    def holds_labels(file: Path) -> bool:
        if file.stem in stems or source.matcher.named(file.stem):
            return True
        if file.name.partition(".")[0].casefold() in _OTHER_TEXTS:
            return False
        return all(map(_BOX_LINE.fullmatch, _filled_lines(file)[:1]))

    return list(filter(holds_labels, files))


def _filled_lines(file: Path) -> list[str]:
    return [line.strip() for line in read_lines(file) if line.strip()]


def _class_list(folder: Path, root: Path) -> ClassList:
    """Return the list of classes in a folder, or else the closest above it, or else one beside it."""
    above = [parent for parent in folder.parents if parent.is_relative_to(root)]
    if "labels" in root.parts[-2:]:  # as in labels/train or train/labels
        above += root.parents[:2]
    for place in (folder, *above, *sorted(root.glob("*/"))):
        for file in (file for pattern in _NAME_FILES for file in sorted(place.glob(pattern))):
            class_list = _read_class_list(file)
            if class_list.names:
                return class_list
    return ClassList()


def _read_class_list(file: Path) -> ClassList:
    if file.suffix.lower() not in (".yaml", ".yml"):
        return ClassList(dict(enumerate(_filled_lines(file))))
    try:
        # This loader leaves every value as text, so that a class "no" or "001" stays one.
        settings = yaml.load(read_text(file), yaml.BaseLoader)
        if not (isinstance(settings, dict) and isinstance(settings.get("names"), list | dict)):
            return ClassList()
        listed = settings["names"]
        pairs = enumerate(listed) if isinstance(listed, list) else listed.items()
        names = {int(number): name for number, name in pairs}
        if not all(isinstance(name, str) for name in names.values()):
            raise ValueError("a name that is not text")
        points, values_each = map(int, settings.get("kpt_shape", (0, 0)))
        root = file.parent / settings.get("path", "")
        training = root / settings["train"] if isinstance(settings.get("train"), str) else root
    except (yaml.YAMLError, ValueError, TypeError, RecursionError) as error:
        raise FewshotError(f"{file}: not valid YAML with a name for each number. Correct it.") from error
    # A path that was written on another computer, or from another folder, leads nowhere.
    roots = [root, *(folder.parent for folder in (training, *training.parents) if folder.name == "images")]
    found = (root.resolve() for root in roots if any(root.glob("labels/")) or any(root.glob("*/labels/")))
    return ClassList(names, points * values_each, next(found, None))


def _read_lines(file: Path) -> list[Line]:
    lines = []
    for number, text in enumerate(read_lines(file), 1):
        if not text.strip():
            continue
        try:
            class_number, *values = numbers(text.split())
            if len(values) < 4 or class_number < 0 or not class_number.is_integer():
                raise ValueError
        except ValueError:
            raise FewshotError(
                f"{file}, line {number}: not a YOLO box, which is a class's number and four more numbers "
                "with spaces between. Correct or remove the file."
            ) from None
        lines.append(Line(f"{file}, line {number}", int(class_number), values))
    return lines


class LineLayout(NamedTuple):
    """What a data set's lines hold beside a box or a polygon. A last, odd number is always a score."""

    keypoint_values: int = 0
    has_track: bool = False  # the line ends in a track's number
    score_first: bool = False


def _line_layout(lines: list[list[float]], keypoint_values: int) -> LineLayout:
    """Return the layout that all of a data set's lines have. One line alone can be read in several ways."""
    lengths = {len(values) for values in lines}
    if not keypoint_values and len(lengths) == 1:
        extra = len(lines[0]) - 4
        if extra and extra % 3 == 0 and all(flag in (0, 1, 2) for values in lines for flag in values[6::3]):
            keypoint_values = extra  # each point has a visibility
        elif 0 <= extra - 3 * _BODY_KEYPOINTS <= 2:
            keypoint_values = 3 * _BODY_KEYPOINTS
    lasts = [values[-1] for values in lines if len(values) > 4 + keypoint_values]
    has_track = len(lasts) == len(lines) and all(last.is_integer() and last >= 1 for last in lasts)
    # A polygon may end on the lower edge, at 1.
    has_track = has_track and (keypoint_values > 0 or max(lengths, default=0) <= 6 or max(lasts) > 1)
    outside_as_written = sum(not _is_inside(values[:4]) for values in lines)
    score_first = (
        lengths == {5}
        and not has_track
        and 2 * outside_as_written > len(lines)
        and all(_is_inside(values[1:]) for values in lines)
    )
    return LineLayout(keypoint_values, has_track, score_first)


def _is_inside(centre_and_size: list[float]) -> bool:
    return all(-0.01 <= edge <= 1.01 for edge in from_centre(centre_and_size))


def _read_box(line: Line, layout: LineLayout, names: dict[int, str], image: ImageReference) -> Annotation:
    """Return a line's box. A score, a track, or a visibility between 0 and 1 marks it as a model's."""
    values = line.values[:-1] if layout.has_track else line.values
    if layout.score_first:
        values = [*values[1:], values[0]]
    keypoints = values[4 : 4 + layout.keypoint_values]
    values = values[:4] + values[4 + layout.keypoint_values :]
    score = values.pop() if len(values) % 2 else None
    if max(values) > _LARGEST_SHARE or not 0 <= (score or 0) <= 100:
        raise FewshotError(f"{line.where}: YOLO boxes and scores are in shares of the image, from 0 to 1.")
    if names and line.class_number not in names:
        raise FewshotError(
            f"{line.where}: class {line.class_number} has no name. Add it to the list of classes."
        )
    is_pose_guessed = len(keypoints) == 3 * _BODY_KEYPOINTS and not all(
        map(float.is_integer, keypoints[2::3])
    )
    is_predicted = score is not None or layout.has_track or is_pose_guessed
    return Annotation(
        image,
        names.get(line.class_number, f"class {line.class_number}"),
        PREDICTED if is_predicted else CONFIRMED,
        around(values) if len(values) > 4 else from_centre(values),
        in_pixels=False,
        score=score / 100 if score and score > 1 else score,
        outline=(tuple(values),) if len(values) > 4 else None,
    )


FORMAT = Format(
    "YOLO",
    "Images, a text file of boxes for each, and data.yaml",
    write,
    copies=True,
    splits=True,
    val_fraction=_VAL_FRACTION,
    objects_only=True,
    detect=detect,
    read=read,
)
POLYGONS = Format(
    "YOLO polygons",
    "Images, a text file of outlines for each, and data.yaml",
    partial(write, outlined=True),
    copies=True,
    splits=True,
    val_fraction=_VAL_FRACTION,
    objects_only=True,
    is_useful=has_outlines,
)
