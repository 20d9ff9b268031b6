"""Which images an export of boxes takes, and the objects in each."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.copying import Copier
from fewshot_gui.exchange.selection import ExportedImage, Selection, rounded
from fewshot_gui.exchange.splitting import split
from fewshot_gui.images import UnreadableImage, upright_size
from fewshot_gui.index.object_catalog import ObjectCatalog
from fewshot_gui.items import Box
from fewshot_gui.items.objects import Size
from fewshot_gui.progress import Progress
from fewshot_gui.project.object_folder import ImageStatus
from fewshot_gui.project.snapshot import Snapshot


class ExportedObject(NamedTuple):
    """A box with a class. An object with several labels is one of these for each."""

    name: str
    box: Box
    status: str
    score: float  # that it is an object of this class; 1 unless it is predicted


@dataclass(frozen=True, slots=True)
class BoxedFile:
    """One image of an export."""

    image: ExportedImage  # the whole of it
    size: Size
    status: ImageStatus
    objects: list[ExportedObject]
    unlabelled: int  # objects that are unknown, or wait to be read

    @property
    def is_done(self) -> bool:
        return self.status == ImageStatus.DONE

    def pixels(self, box: Box) -> tuple[float, float, float, float]:
        """Return a box's left, top, right and bottom, to a hundredth of a pixel."""
        left, top, right, bottom = (round(x * side, 2) for x, side in zip(box, self.size * 2, strict=True))
        return left, top, right, bottom


def has_objects(snapshot: Snapshot) -> bool:
    return snapshot.image_status is not None


def has_predictions(selection: Selection) -> bool:
    return selection.options.include in ("predicted", "all")


def boxed_files(selection: Selection) -> list[BoxedFile]:
    """Return the readable images that have an included object, or are known to have none."""
    catalog, statuses = selection.pipeline.images.catalog, selection.snapshot.image_status
    if not isinstance(catalog, ObjectCatalog) or statuses is None:
        raise FewshotError(
            "This project labels whole images, so it has no objects to export. Use csv or folders."
        )
    objects: defaultdict[int, list[ExportedObject]] = defaultdict(list)
    unlabelled, changed = np.zeros(len(statuses), int), set()
    for item in selection:
        if box := item.box:
            file, found = catalog.file_row(item.row), float(catalog.scores[item.row])
            objects[file] += [
                ExportedObject(name, box, status, 1.0 if sure is None else rounded(found * sure) or 0.0)
                for name, status, sure in item.labels
            ]
            unlabelled[file] += not item.labels
            if item.changed:
                changed.add(file)
    least = {"all": ImageStatus.NOT_SEARCHED, "predicted": ImageStatus.SEARCHED}
    chosen = statuses >= least.get(selection.options.include, ImageStatus.DONE)
    chosen[catalog.file_rows[selection.labels.rows]] = True
    selection.private = int((chosen & selection.private_files).sum())
    chosen &= ~selection.private_files
    if not chosen.any():
        raise FewshotError("There are no boxes to export. Draw some, or include predictions.")

    files, images = [], catalog.images
    selection.count = int(chosen.sum())
    for file in np.flatnonzero(chosen).tolist():
        image = ExportedImage(
            row=file,
            path=images.paths[file],
            file=images.file(file),
            box=None,
            labels=(),
            status="confirmed",
            digest=images.digest(file),
            changed=file in changed,
            captured=None,
            statuses={},
            tags={},
        )
        try:
            if not images.present[file] or file in images.errors:
                raise UnreadableImage(images.errors.get(file, "the file is missing"))
            size = catalog.size(file) if any(catalog.size(file)) else upright_size(image.file)
        except UnreadableImage as error:
            selection.leave_out(image, error.reason)
        else:
            files.append(
                BoxedFile(image, size, ImageStatus(statuses[file]), objects[file], int(unlabelled[file]))
            )
    if not has_predictions(selection) and (count := sum(not each.is_done for each in files)):
        selection.note = f"{count:,} not marked as done, which may hold objects without a box"
    return files


def copy_files(
    selection: Selection, copier: Copier, folders: dict[str, Path]
) -> Iterator[tuple[BoxedFile, str, Path]]:
    """Copy each image into the folder of its split, "train" or "val". Yield it, the split and the copy."""
    files = boxed_files(selection)
    for done, (each, held_out) in enumerate(zip(files, _held_out(selection, files), strict=True), 1):
        part = "val" if held_out else "train"
        if copy := copier.copy(each.image, folders[part]):
            yield each, part, copy
        selection.report(Progress("Copying", done, len(files)))


def _held_out(selection: Selection, files: list[BoxedFile]) -> list[bool]:
    """Return which images are for validation. Identical files, or whole subfolders, stay together."""
    options = selection.options
    if not (options.val_fraction and files):
        return [False] * len(files)
    keys = (x.image.path.rpartition("/")[0] if options.keep_subfolders else x.image.digest for x in files)
    numbers: dict[object, int] = {}
    groups = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    index = {name: number for number, name in enumerate(selection.classes)}
    classes = [[index[each.name] for each in file.objects] or [-1] for file in files]
    counts = list(map(len, classes))
    held_out = split(groups.repeat(counts), np.concatenate(classes), options.val_fraction)
    if not held_out.any():
        raise FewshotError("No image can be held out while every class stays in training. Box more images.")
    return list(held_out[np.cumsum(counts) - 1])
