"""Starting from another project's classes and examples."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from fewshot_gui.backbones import Framing
from fewshot_gui.errors import FewshotError
from fewshot_gui.items import AUDIT, IMPORT, OUTSIDE, Answer, Box, Class, Item, ItemTable, Picture
from fewshot_gui.project.choice import check_size
from fewshot_gui.project.copies import reduced
from fewshot_gui.project.edits.boxes import start_finding
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.targets import Targets
from fewshot_gui.storage.edit import Edit
from fewshot_gui.storage.state import State


def borrow(edit: Edit, catalog: ItemTable, other: Pipeline) -> None:
    """Copy in the other project's classes and examples. The answers that this one has already stay."""
    other.refresh()
    theirs, file = other.store.state, other.store.database.file
    if not edit.state.classes:
        check_size(theirs.framing, len(catalog))
        edit.settings.model, edit.settings.method = theirs.settings.model, theirs.settings.method
        alike = theirs.multi_label or (
            not edit.multi_label and theirs.framing.tiled >= edit.state.framing.tiled
        )
        edit.settings.unknown_above = theirs.settings.unknown_above if alike else None  # the scales differ
        if theirs.objects:
            start_finding(edit)
        if edit.state.objects:
            edit.settings.framing = Framing(display=theirs.framing.display)
        elif theirs.multi_label or theirs.framing.setting():
            edit.settings.framing = theirs.framing
        adapters = theirs.settings.adapters
        edit.set_adapters(adapters and other.store.adapters(adapters))
    if theirs.multi_label:
        if edit.state.classes and not edit.multi_label:
            raise FewshotError(f"{file} gives an image several labels. Allow that in this project first.")
        edit.allow_several_labels()
    classes = {each.id: take_over(edit, each) for each in theirs.ordered_classes()}

    # A project of whole images takes each object's crop.
    as_objects = theirs.objects and (edit.state.objects or not edit.state.classes)
    copy = _copy_objects if as_objects else _copy_examples
    if not copy(edit, Targets(edit.state, catalog), other, classes) and not (
        classes and other.model.reads_words
    ):
        raise FewshotError(f"{file} has no examples. Label a few of its images first.")


def _copy_examples(edit: Edit, targets: Targets, other: Pipeline, classes: dict[int, Class]) -> int:
    theirs, answers, copied = other.store.state, other.images.answers, 0
    in_order = np.sort(answers.examples, order="serial")[["item", "image", "row"]].tolist()
    for item, (image, row) in {item: rest for item, *rest in in_order}.items():
        example = answers.example(item, row)
        if data := _small_copy(other, item, example.path):
            copied += 1
            (target,) = targets.resolve(Picture(example.path, data))
            ours = edit.item(*target)
            _copy_private_tags(edit, ours, theirs, image)
            for each in theirs.answers[item].values():
                _copy_answer(edit, ours, each, classes, theirs.boxes(item, each.class_id))
    return copied


def _copy_objects(edit: Edit, targets: Targets, other: Pipeline, classes: dict[int, Class]) -> int:
    """Copy each image that holds an example, with all that the finder learns from it."""
    theirs, copied = other.store.state, 0
    for image in map(theirs.images.__getitem__, np.unique(other.images.answers.examples["image"]).tolist()):
        if not (data := _small_copy(other, image.id, image.paths[0])):
            continue
        copied += 1
        (whole,), notes = targets.resolve(Picture(image.paths[0], data)), theirs.box_notes(image.id)
        for item, _, box in theirs.answered_items(image.id):
            target = targets.boxed(whole, box) if box else whole
            if target.part or whole.path.startswith(OUTSIDE):
                part = target.part and target.part._replace(is_new=item in notes.drawn)
                ours = edit.item(*target._replace(part=part))
                for each in theirs.answers[item].values():
                    _copy_answer(edit, ours, each, classes)
        _copy_private_tags(edit, ours := edit.item(*whole), theirs, image.id)
        own = ours.id
        edit.add_background(own, notes.background)
        # What an audit accepted is not copied, and must not become background.
        answers = (
            each for item, *_ in theirs.answered_items(image.id) for each in theirs.answers[item].values()
        )
        if theirs.is_done(image.id) and all(each.origin != AUDIT for each in answers):
            edit.set_done(own, done=True)
    return copied


def _copy_answer(
    edit: Edit, ours: Item, answer: Answer, classes: dict[int, Class], boxes: Sequence[Box] = ()
) -> None:
    if answer.origin != AUDIT and edit.is_open(ours, to := classes[answer.class_id], yes=answer.yes):
        edit.answer(ours, to, yes=answer.yes, origin=IMPORT, boxes=boxes, given=(answer.author, answer.time))


def _copy_private_tags(edit: Edit, ours: Item, theirs: State, image: int) -> None:
    for each in theirs.tagged.get(image, {}).values():
        if (tag := theirs.tags[each.class_id]).is_private:
            edit.tag(ours, take_over(edit, tag), given=(each.author, each.time))


def take_over(edit: Edit, theirs: Class) -> Class:
    """Return our class or tag of that name, with the details that it lacked. It is private if either is."""
    ours = edit.ensure_tag(theirs.name) if theirs.is_tag else edit.ensure_class(theirs.name, theirs.colour)
    stored = edit.state.classes | edit.state.tags
    is_free = all(each.key != theirs.key for each in stored.values())
    ours = ours._replace(
        description=ours.description or theirs.description,
        parent=ours.parent or theirs.parent,
        key=ours.key or (theirs.key if is_free else None),
        is_private=ours.is_private or theirs.is_private,
    )
    edit.change_class(ours)
    return ours


def _small_copy(pipeline: Pipeline, image: int, path: str) -> bytes | None:
    """The stored copy may be from before there were tiles, and too small for them."""
    state = pipeline.store.state
    if image in state.copies and not state.framing.setting():
        return pipeline.store.copy(image)
    with suppress(FewshotError):
        return reduced(pipeline.images.content(path), pipeline.model, objects=state.objects)
    return None
