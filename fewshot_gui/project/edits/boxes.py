"""The edits that only objects have: deleting and moving boxes, and marking images as done."""

import itertools
import uuid
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from fewshot_gui.backbones import Framing
from fewshot_gui.errors import FewshotError
from fewshot_gui.items import AUDIT, Box, Item, is_by_person
from fewshot_gui.items.objects import DrawnBox, Part
from fewshot_gui.items.shown import Shown
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.results import Results
from fewshot_gui.project.targets import Target, Targets
from fewshot_gui.storage.edit import Edit


def require_objects(pipeline: Pipeline) -> None:
    """Raise unless a person can draw and delete the project's items."""
    pipeline.sync()
    if not pipeline.kind.is_searched:
        raise FewshotError("This project labels whole images. To find objects, create one with objects=True.")


def new_setting() -> str:
    """Return a value for the setting `objects`, which names the project's found boxes in the cache."""
    return uuid.uuid4().hex


def start_finding(edit: Edit) -> None:
    """Make a project of whole images one of objects. Its boxes become objects, and its labels stay unused."""
    state = edit.state
    if state.objects:
        return
    if state.camera_traps:
        raise FewshotError("A camera-trap project counts sequences. Find objects in a project of its own.")
    edit.settings.objects = new_setting()
    edit.settings.framing = Framing(display=state.framing.display)
    edit.settings.unknown_above = None  # distances are on another scale now
    for items in state.box_items.values():
        for item in items:
            edit.put(DrawnBox(item.id))


def add_object(edit: Edit, targets: Targets, image: Target, box: Box, name: str) -> None:
    """Give an image an object of a class, which is created if need be."""
    edit.answer(edit.item(*targets.boxed(image, box)), edit.ensure_class(name))


def set_detections(edit: Edit, image: Target, detections: Iterable[tuple[Box, float]]) -> None:
    """Store another detector's boxes and scores, to be classified. The image is then not searched."""
    edit.set_detections(_whole(edit, image).id, dict(detections))


def delete_object(edit: Edit, target: Target) -> None:
    """Withdraw an object's answers, and remember its box as background."""
    part = _part(target)
    image = edit.item(part.file, part.digest)
    stored = edit.find(target.path, target.digest)
    if stored:
        edit.withdraw(stored)
        edit.set_outline(stored, None)
    edit.add_background(image.id, [part.box])


def move_object(edit: Edit, targets: Targets, target: Target, box: Box, predicted: Iterable[str]) -> Target:
    """Return an object at another box. It keeps its answers, or gains the `predicted` classes.

    A person's outline is cut to the box.
    """
    part = _part(target)
    moved = targets.boxed(Target(part.file, part.digest), box)
    if moved.digest != target.digest:
        stored = edit.find(target.path, target.digest)
        given = edit.current_answers(stored).values() if stored else ()
        answers = [(edit.state.classes[old.class_id], old.yes) for old in given if old.origin != AUDIT]
        if not any(yes for _, yes in answers):
            answers += [(edit.existing_class(name), True) for name in predicted]
        if not answers:
            raise FewshotError(f"{target.path} has no class yet. Give it one, then move it.")
        delete_object(edit, target)
        for class_, yes in answers:
            edit.answer(edit.item(*moved), class_, yes=yes)
        outline = edit.outline(stored) if stored else None
        edit.set_outline(edit.item(*moved), outline.cut_to(box) if outline else None)
    return moved


def likeliest_classes(results: Results, row: int) -> list[str]:
    """Return an object's classes, or else the nearest, if it has been scored."""
    return [results.classes[index] for index in results.predictions_of(np.array([row])).likeliest_of(0)]


def set_done(edit: Edit, image: Target, *, done: bool = True) -> None:
    edit.set_done(_whole(edit, image).id, done=done)


def confirm_objects(edit: Edit, targets: Targets, classes: Mapping[str, Sequence[str]]) -> None:
    """Give objects, by path, these classes, unless a person has said otherwise."""
    for path, names in classes.items():
        (target,) = targets.resolve(path)
        part = _part(target)
        image = edit.item(part.file, part.digest)
        deleted = edit.state.deleted_boxes.get(image.id, {}).get(part.box)
        if part.is_new and deleted and edit.stored_image(image.id).shows(deleted.revision):
            continue  # deleted since it was seen
        item = edit.item(*target)
        if not names and not edit.answers(item.id):
            raise FewshotError(f"{path} has no class yet. Give it one, or wait until it has been read.")
        for class_ in map(edit.existing_class, names):
            if all(earlier.origin == AUDIT for earlier in edit.conflicts(item, class_)):
                edit.answer(item, class_)


def unconfirmed_objects(results: Results, image: Target) -> dict[str, list[str]]:
    """Return the likeliest classes of an image's objects that no person has named, by path."""
    items, file = results.items, results.items.files.row(image.path)
    rows = [] if file is None else [row for row in items.rows_by_box(file).values() if items.box(row)]
    status = results.predictions_of(np.array(rows, np.int64)).status
    wanted = itertools.compress(rows, ~is_by_person(status))
    return {items.paths[row]: likeliest_classes(results, row) for row in wanted}


def unconfirmed_among(shown: Shown) -> dict[str, list[str]]:
    """Return the likeliest classes of the shown objects that no person has named, by path."""
    return {
        path: [shown.classes[index] for index in shown.predictions.likeliest_of(place)]
        for place, path in enumerate(shown.paths)
        if not is_by_person(shown.predictions.status[place])
    }


def forget_boxes(edit: Edit, target: Target) -> None:
    """Follow an `unlabel`: the image is no longer done, and a whole one loses its deleted boxes."""
    part = target.part
    image = edit.find(part.file, part.digest) if part else edit.find(target.path, target.digest)
    if image:
        edit.set_done(image.id, done=False)
        for item in edit.state.box_items.get(image.id, ()):
            if item.id in edit.state.outlines and not edit.answers(item.id):
                edit.set_outline(item, None)
        if not target.part:
            edit.clear_background(image.id)


def _part(target: Target) -> Part:
    if not target.part:
        raise FewshotError(f"{target.path} is an image. Give an object's path, as in a.jpg#xywh=10,20,30,40.")
    return target.part


def _whole(edit: Edit, target: Target) -> Item:
    if target.part:
        raise FewshotError(f"{target.path} is an object. Give the path of its image.")
    if not target.digest:
        raise FewshotError(f"{target.path} cannot be opened, so its objects cannot be stored.")
    return edit.item(*target)
