"""The rows of an export of boxes: one for each image, with a label for each of its boxes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.copying import ImageCopier, UniqueNames
from fewshot_gui.exchange.selection import CHANGED, MISSING, ExportedImage, Label, Selection, rounded
from fewshot_gui.exchange.splitting import split_boxed_images
from fewshot_gui.images import UnreadableImage, upright_size
from fewshot_gui.items import ImageStatus
from fewshot_gui.items.snapshot import Snapshot
from fewshot_gui.progress import Progress

SPLITS = ("train", "val", "unfinished")


def has_outlines(snapshot: Snapshot) -> bool:
    return bool(snapshot.outline_version)


def boxed_images(
    selection: Selection, *, counted_only: bool = False, lists_changed: bool = False
) -> list[ExportedImage]:
    """Return the readable, unchanged images that have an included box, or are known to have none.

    A predicted box's confidence is the finder's score times the probability of its class. With
    `counted_only`, the boxes are those that the project's rule for the border counts. With `lists_changed`,
    a changed image is returned too, without its boxes and as not searched.
    """
    items, statuses = selection.pipeline.images.items, selection.snapshot.image_status
    least = {"all": ImageStatus.NOT_SEARCHED, "predicted": ImageStatus.SEARCHED}
    chosen = statuses >= least.get(selection.options.include, ImageStatus.DONE)
    chosen[items.file_rows[selection.labels.rows]] = True
    changed = {items.file_row(row) for row in selection.snapshot.replaced}
    chosen[list(changed)] = True
    selection.count_private(np.flatnonzero(chosen))
    chosen &= ~selection.private_files
    if not chosen.any():
        raise FewshotError("There are no boxes to export. Draw some, or include predictions.")

    labels: defaultdict[int, list[Label]] = defaultdict(list)
    unlabelled: Counter[int] = Counter()
    is_included = items.is_counted(selection.snapshot.border if counted_only else "all")
    for item in selection:
        if not (item.crop and is_included[item.row]):
            continue
        file, score = items.file_row(item.row), float(items.scores[item.row])
        for label in item.labels:
            confidence = None if label.confidence is None else rounded(score * label.confidence)
            labels[file].append(label._replace(confidence=confidence, box=item.crop))
        if not item.labels:
            unlabelled[file] += 1

    images, files = [], items.files
    for file in np.flatnonzero(chosen).tolist():
        image = ExportedImage(
            row=file,
            path=files.paths[file],
            file=files.full_path(file),
            status=ImageStatus(statuses[file]).name.lower().replace("_", " "),
            digest=files.digest(file),
            changed=file in changed,
            labels=tuple(labels[file]),
            unlabelled=unlabelled[file],
        )
        try:
            if not files.present[file] or file in files.errors:
                raise UnreadableImage(files.errors.get(file, MISSING))
            if image.changed and lists_changed:
                size = upright_size(image.file)
                images.append(replace(image, status="not searched", labels=(), unlabelled=0, size=size))
            if image.changed:
                raise UnreadableImage(CHANGED)
            size = items.size(file) if any(items.size(file)) else upright_size(image.file)
            images.append(replace(image, size=size))
        except UnreadableImage as error:
            selection.leave_out(image, error.reason)
    selection.count, selection.missing = int(chosen.sum()), len(selection.left_out)
    unfinished = sum(not (image.is_done or image.changed) for image in images)
    if unfinished and not selection.options.has_guesses:
        selection.add_note(f"{unfinished:,} not marked as done, which may hold objects without a box")
    return images


def with_outlines(
    selection: Selection, images: Sequence[ExportedImage], *, required: bool
) -> list[ExportedImage]:
    """Return the images with the outline of each box that has one. If they are `required`, all must."""
    outlines, items = selection.pipeline.outlines, selection.pipeline.images.items
    outlines.complete(items, [image.row for image in images if image.labels], selection.report)
    outlined = []
    for image in images:
        found = outlines.of_file(items, image.row) if image.labels else []
        by_box = dict(zip(map(items.box, items.rows_of(image.row)), found, strict=False))
        labels = tuple(label._replace(outline=by_box[label.box]) for label in image.labels)
        outlined.append(replace(image, labels=labels))
    used = [label.outline for image in outlined for label in image.labels]
    if required and None in used:
        raise FewshotError(
            f"{used.count(None):,} of the objects have no outline. Choose Label > Outline Objects first "
            "(in Python, outline_objects), or export boxes."
        )
    guesses = sum(outline.is_guess for outline in used if outline)
    if guesses:
        selection.add_note(f"{guesses:,} of the outlines are the model's, and are marked as predicted")
    return outlined


def outlined_files(selection: Selection) -> list[tuple[ExportedImage, str]]:
    """Return each image with its outlines, and a name without a suffix for a file about it."""
    names = UniqueNames()
    images = with_outlines(selection, boxed_images(selection), required=True)
    return [(image, names.take(image.path.rpartition(".")[0])) for image in images]


def copy_boxed_images(
    selection: Selection,
    copier: ImageCopier,
    folders: Mapping[str, Path],
    *,
    outlined: bool = False,
    default_fraction: float = 0.0,
) -> Iterator[tuple[ExportedImage, str, Path]]:
    """Copy each image into the folder of its split, one of `SPLITS`. Yield it, the split and the copy."""
    boxed = boxed_images(selection)
    if outlined:
        boxed = with_outlines(selection, boxed, required=True)
    finished = [image for image in boxed if is_fully_boxed(selection, image)]
    splits = split_boxed_images(selection, finished, default_fraction)
    splits["unfinished"] = [image for image in boxed if not is_fully_boxed(selection, image)]
    if splits["unfinished"]:
        selection.add_note(f"{len(splits['unfinished']):,} set aside as unfinished, outside the training set")
    if not finished:
        selection.add_note("the training set is empty until you mark images as done")
    jobs = [(image, split) for split, images in splits.items() for image in images]
    for done, (image, split) in enumerate(jobs, 1):
        copy = copier.copy(image, folders[split])
        if copy:
            yield image, split, copy
        selection.report(Progress("Copying", done, len(jobs)))


def is_fully_boxed(selection: Selection, image: ExportedImage) -> bool:
    """Return whether the export has a box for every object. A detector would learn any other as background.

    An export that includes predictions takes the finder's word for it.
    """
    if selection.options.has_guesses:
        return image.status != "not searched"
    objects = selection.pipeline.images.items.rows_of(image.row)
    return image.is_done and len({label.box for label in image.labels}) == len(objects)
