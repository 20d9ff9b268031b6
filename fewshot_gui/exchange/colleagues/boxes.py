"""Joining two people's boxes in one image of a project of objects."""

from collections.abc import Iterator, Sequence

import numpy as np

from fewshot_gui.exchange.colleagues.pairing import Pair
from fewshot_gui.items import Box, Item
from fewshot_gui.items.objects import Part, box_array
from fewshot_gui.objects import overlaps
from fewshot_gui.storage.edit import Edit
from fewshot_gui.storage.state import State

_SAME_OBJECT = 0.5  # intersection over union


def pair_objects(edit: Edit, theirs: State, pair: Pair) -> Iterator[tuple[int, Item, Box]]:
    """Yield each of their answered objects with mine, which is made if need be, and its box.

    Two people never draw quite the same box, so mine stands for one of theirs that mostly overlaps it. An
    object that I have deleted is passed over.
    """
    image = edit.item(*pair.mine)
    mine, others = _answered_boxes(edit.state, image.id), _answered_boxes(theirs, pair.theirs.id)
    same = _same(list(others.values()), list(mine.values()))
    deleted = _same(list(others.values()), edit.state.box_notes(image.id).background)
    drawn = theirs.box_notes(pair.theirs.id).drawn
    for place, (item, box) in enumerate(others.items()):
        if place in same or place not in deleted:
            part = Part(
                pair.mine.path, pair.mine.digest, same.get(place, box), place not in same and item in drawn
            )
            yield item, edit.item(*pair.mine[:3], part), part.box


def merge_notes(edit: Edit, theirs: State, pair: Pair) -> None:
    """Take over the boxes that they deleted, unless I have answered them, and whether the image is done."""
    image = edit.item(*pair.mine).id
    mine, others = edit.state.box_notes(image), theirs.box_notes(pair.theirs.id)
    kept = _same(others.background, list(_answered_boxes(edit.state, image).values()))
    deleted = (box for place, box in enumerate(others.background) if place not in kept)
    edit.add_background(image, deleted)
    if mine.detections is None and others.detections is not None:
        edit.set_detections(image, dict(others.detections))
    if done := theirs.done.get(pair.theirs.id):
        edit.set_done(image, done=True, given=(done.author, done.time))


def _answered_boxes(state: State, image: int) -> dict[int, Box]:
    items: list[Item] = state.answered_items(image)
    return {each.id: each.box for each in items if each.box}


def _same(boxes: Sequence[Box], others: Sequence[Box]) -> dict[int, Box]:
    """Return, by place in `boxes`, the other box that shows the same object. None is used twice."""
    overlap, found = overlaps(box_array(boxes), box_array(others)), dict[int, int]()
    close = np.argwhere(overlap >= _SAME_OBJECT)
    for place, other in close[np.argsort(-overlap[tuple(close.T)], kind="stable")].tolist():
        if other not in found.values():
            found.setdefault(place, other)
    return {place: others[other] for place, other in found.items()}
