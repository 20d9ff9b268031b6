"""Telling which format a file or folder of boxes has, and reading it."""

import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.annotations import PREDICTED
from fewshot_gui.exchange.boxes import coco, megadetector, voc, yolo
from fewshot_gui.exchange.boxes.records import BoxSet, SourceImage
from fewshot_gui.exchange.manifest import MANIFEST, Manifest
from fewshot_gui.exchange.text import check_size, read_json, read_text
from fewshot_gui.images import scan

_BOX_FOLDERS = ("labels", "annotations", "xmls", "xml")
_IMAGE_FOLDERS = ("images", "jpegimages", "imgs", "img")


def read_boxes(path: Path) -> BoxSet | None:
    """Return the boxes in a file or below a folder, or None if it is in no format of boxes."""
    try:
        if path.is_dir():
            return _read_files(path, _files(path))
        path.stat()  # names the cause if it is absent
        match path.suffix.lower():
            case ".json":
                return _read_json(path)
            case ".yaml" | ".yml" | ".names":
                return _read_files(path.parent, _files(path.parent), path)
            case ".xml" | ".txt" if "#xywh=" not in read_text(path):  # which would be a table of objects
                return _read_files(path.parent, [path])
    except OSError as error:
        raise FewshotError(f"{error.filename or path}: {error.strerror}. Check the path.") from error
    return None


def detections_in(path: Path) -> BoxSet | None:
    """Return MegaDetector's boxes, or None if that is not what the path holds."""
    if path.suffix.lower() == ".json" and path.is_file():
        check_size(path)
        match [value for _, value in read_json(path)]:
            case [results] if megadetector.is_megadetector(results):
                return megadetector.read(results, path)
    return None


def _read_json(path: Path) -> BoxSet | None:
    check_size(path)
    match [value for _, value in read_json(path)]:
        case [results] if megadetector.is_megadetector(results):
            return megadetector.read(results, path)
        case [{"images": _} as dataset]:
            return coco.read(dataset, path)
        case [[{"image_id": _}, *_]]:
            raise FewshotError(
                f"{path}: a list of COCO results names no files. Put it under annotations, in a COCO file "
                "that lists the images and categories."
            )
    return None


def _files(root: Path) -> list[Path]:
    """Return the files below a folder, without those that systems hide there."""
    files = []
    for parent, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        files += [Path(parent, name) for name in names if not name.startswith(".") and name != MANIFEST]
    return sorted(files)


def _read_files(root: Path, files: list[Path], names_file: Path | None = None) -> BoxSet | None:
    by_suffix = defaultdict(list)
    for file in files:
        by_suffix[file.suffix.lower()].append(file)
    pictures = _Pictures(root)
    datasets = [x for x in by_suffix[".json"] if x.match("*coco*.json") or x.match("instances*.json")]
    if not names_file and (parts := {file: part for file in datasets if (part := _read_json(file))}):
        images = [pictures.beside(file, image) for file, part in parts.items() for image in part.images]
        classes = [name for part in parts.values() for name in part.classes]
        return BoxSet(images, classes, all(part.from_detector for part in parts.values()))

    names = yolo.Names({})
    if names_file or not (found := voc.read(by_suffix[".xml"])):
        above = root.parents[:2] if "labels" in root.parts[-2:] else ()  # as in labels/train or train/labels
        near = (root, *sorted(root.glob("*/")), *above)
        lists = [
            file for folder in near for pattern in yolo.NAME_FILES for file in sorted(folder.glob(pattern))
        ]
        names = yolo.read_names([names_file] if names_file else lists)
        found = yolo.read(by_suffix[".txt"], names, pictures.stems)
    if not found:
        return _read_json(by_suffix[".json"][0]) if len(by_suffix[".json"]) == 1 else None
    images = [pictures.named_like(file, image) for file, image in found.items()]
    statuses = {box.status for image in images for box in image.boxes}
    unnamed = not names.by_number and not images[0].in_pixels
    assumed = "no file names the classes, so they are numbered" if unnamed else ""
    return BoxSet(images, list(names.by_number.values()), statuses == {PREDICTED}, assumed)


class _Pictures:
    """The images that came with a folder of boxes."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._manifest = Manifest.read(root)
        paths = [Path(path) for path in scan(root).paths]
        self.stems = {path.stem for path in paths}
        self._by_key: defaultdict[tuple[str, ...], list[Path]] = defaultdict(list)
        for path in paths:
            self._by_key[_key(path.with_suffix("").parts)].append(path)

    def beside(self, dataset: Path, image: SourceImage) -> SourceImage:
        """Return the image with its file, if that is where a COCO file's own folder says."""
        file = dataset.parent / image.reference
        return replace(image, file=file) if os.path.isfile(file) else image  # noqa: PTH113 (Path's may raise)

    def named_like(self, file: Path, image: SourceImage) -> SourceImage:
        """Return the image that a file of boxes is named after. The name inside one is often out of date."""
        key = _key(file.relative_to(self._root).with_suffix("").parts)
        paths = self._by_key.get(key, [])
        paths = [path for path in paths if path.name == image.reference] or paths
        if len(paths) != 1:
            suffix = Path(image.reference).suffix if Path(image.reference).stem == key[-1] else ""
            return replace(image, reference="/".join(key) + suffix)
        name, manifest = paths[0].name, self._manifest
        reference = manifest.images.get(name, paths[0].as_posix())
        return replace(
            image, reference=reference, file=self._root / paths[0], original=manifest.converted.get(name)
        )


def _key(parts: tuple[str, ...]) -> tuple[str, ...]:
    """Return a path without the folders that only keep boxes and images apart."""
    kept = [part for part in parts[:-1] if part.casefold() not in (*_BOX_FOLDERS, *_IMAGE_FOLDERS)]
    return *kept, *parts[-1:]
