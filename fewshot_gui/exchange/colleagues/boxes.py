"""Joining two people's boxes in one image of a project of objects."""

from collections.abc import Callable

import numpy as np

from fewshot_gui.exchange.colleagues.pairing import ImagePair
from fewshot_gui.exchange.history import History
from fewshot_gui.items import Box, Item
from fewshot_gui.items.objects import DeletedBox, Part, box_array
from fewshot_gui.items.outline import Outline
from fewshot_gui.objects import closest
from fewshot_gui.storage.edit import Edit
from fewshot_gui.storage.state import State

_SAME_OBJECT = 0.5  # intersection over union


class BoxMerger:
    """Brings the boxes of one image up to date with what a colleague drew, outlined, deleted and finished."""

    def __init__(self, edit: Edit, mine: History, theirs: History, pair: ImagePair) -> None:
        self._edit, self._mine, self._theirs, self._pair = edit, mine, theirs, pair
        self._image = edit.item(*pair.mine).image
        self._my_objects = _objects(edit.state, self._image)
        self._their_objects = _objects(theirs.state, pair.theirs.id)
        self._same = self._pair_objects()  # my box, by theirs

    def merge(
        self, merge_item: Callable[[int, Item], None], is_withdrawn: Callable[[int, Item], bool]
    ) -> None:
        """Call `merge_item` with each of their objects and mine, which is made if need be.

        `is_withdrawn` says whether they have taken back, from their object, every answer that mine has.
        """
        my_background = self._edit.state.box_notes(self._image).background
        deleted = _matches(list(self._their_objects), list(my_background))
        lacks_an_object = False  # one that they labelled, and whose label I have taken back
        for box, their_item in self._their_objects.items():
            if box in self._same:
                my_box = self._same[box]
                my_item = self._my_objects[my_box]
                merge_item(their_item.id, my_item)
                they_moved_it = my_box in self._theirs.earlier_boxes(their_item.id)
                is_new_place = box != my_box and box not in self._mine.earlier_boxes(my_item.id)
                mine, outline = self._edit.outline(my_item), self._merged_outline(their_item, my_item)
                keeps_my_outline = mine is not None and outline == mine != self._their_outline(their_item)
                if they_moved_it and is_new_place and not keeps_my_outline:
                    my_item = self._move(my_item, box)
                self._edit.set_outline(my_item, outline)
            elif box not in deleted or self._is_new_since(their_item, deleted[box]):
                my_item = self._item(box, their_item.id in self._theirs.state.drawn_boxes)
                merge_item(their_item.id, my_item)
                if self._edit.answers(my_item.id):
                    self._edit.set_outline(my_item, self._merged_outline(their_item, my_item))
                else:
                    lacks_an_object = True
        self._merge_deleted(is_withdrawn)
        self._merge_detections()
        if not lacks_an_object:
            self._merge_done()

    def _pair_objects(self) -> dict[Box, Box]:
        """Pair the boxes that are or once were the same, and then those that mostly overlap."""
        mine_by_past = {
            earlier: box
            for box, item in self._my_objects.items()
            for earlier in self._mine.earlier_boxes(item.id)
        }
        mine_by_past |= {box: box for box in self._my_objects}
        same = {box: box for box in self._their_objects if box in self._my_objects}
        unpaired = set(self._my_objects) - set(same)
        for box, item in self._their_objects.items():
            past = [box, *sorted(self._theirs.earlier_boxes(item.id))]
            related = [mine_by_past[earlier] for earlier in past if mine_by_past.get(earlier) in unpaired]
            if related and box not in same:
                same[box] = related[0]
                unpaired.remove(related[0])
        return same | _matches([box for box in self._their_objects if box not in same], sorted(unpaired))

    def _their_outline(self, their_item: Item) -> Outline | None:
        drawn = self._theirs.state.outlines.get(their_item.id)
        return drawn.outline if drawn and not self._pair.differs else None

    def _merged_outline(self, their_item: Item, my_item: Item) -> Outline | None:
        """Return theirs if it is new to me, and I have none or the one that they corrected. Or else mine."""
        mine, theirs = self._edit.outline(my_item), self._their_outline(their_item)
        is_new = theirs is not None and theirs not in self._mine.withdrawn_outlines[my_item.image]
        they_corrected_mine = mine in self._theirs.withdrawn_outlines[their_item.image]
        return theirs if is_new and (mine is None or they_corrected_mine) else mine

    def _is_new_since(self, their_item: Item, deleted: Box) -> bool:
        """Return whether they drew an object knowing that a box there had been deleted."""
        they_deleted_it = deleted in self._theirs.state.deleted_boxes.get(their_item.image, {})
        was_that_box = deleted == their_item.box or deleted in self._theirs.earlier_boxes(their_item.id)
        return they_deleted_it and not was_that_box

    def _item(self, box: Box, is_drawn: bool) -> Item:
        image = self._pair.mine
        return self._edit.item(
            image.path, image.digest, image.copy, Part(image.path, image.digest, box, is_drawn)
        )

    def _move(self, item: Item, box: Box) -> Item:
        moved = self._item(box, is_drawn=True)
        for class_id, answer in self._edit.answers(item.id).items():
            self._edit.answers(moved.id)[class_id] = answer._replace(item=moved.id)
        self._edit.withdraw(item)
        self._edit.set_outline(item, None)
        return moved

    def _merge_deleted(self, is_withdrawn: Callable[[int, Item], bool]) -> None:
        """Take over the boxes that they deleted, unless I have given one an answer that they never had."""
        state, their_image = self._theirs.state, self._pair.theirs.id
        background = state.box_notes(their_image).background
        for box in (self._my_objects.keys() & background) - set(self._same.values()):
            their_items = state.items_with_box.get((their_image, box), ())
            if any(is_withdrawn(their_item.id, self._my_objects[box]) for their_item in their_items):
                self._edit.withdraw(self._my_objects[box])
                self._edit.set_outline(self._my_objects[box], None)
        standing = [box for box, item in self._my_objects.items() if self._edit.answers(item.id)]
        answered = _matches(list(background), standing)
        revision = self._edit.stored_image(self._image).revision
        for box in background:
            was_restored = DeletedBox(self._image, *box, revision) in self._mine.withdrawn_marks
            if box not in answered and not was_restored:
                self._edit.add_background(self._image, [box])

    def _merge_detections(self) -> None:
        detections = self._theirs.state.box_notes(self._pair.theirs.id).detections
        if detections is not None and self._edit.state.box_notes(self._image).detections is None:
            self._edit.set_detections(self._image, dict(detections))

    def _merge_done(self) -> None:
        """Take over their mark, or their taking back of mine. A mark holds only for the picture they saw."""
        my_mark, their_image = self._edit.state.done.get(self._image), self._pair.theirs
        if self._theirs.state.is_done(their_image.id):
            mark = self._theirs.state.done[their_image.id]
            revision = self._edit.stored_image(self._image).revision
            was_reopened = mark._replace(image=self._image, revision=revision) in self._mine.withdrawn_marks
            if not (was_reopened or self._pair.differs):
                self._edit.set_done(self._image, done=True, given=(mark.author, mark.time))
        elif my_mark:
            as_theirs = my_mark._replace(image=their_image.id, revision=their_image.revision)
            if as_theirs in self._theirs.withdrawn_marks:
                self._edit.set_done(self._image, done=False)


def _objects(state: State, image: int) -> dict[Box, Item]:
    return {item.box: item for item in state.answered_items(image) if item.box}


def _matches(boxes: list[Box], others: list[Box]) -> dict[Box, Box]:
    """Return, for the boxes that have one, the other box that shows the same object. None is used twice."""
    nearest, overlap = closest(box_array(boxes), box_array(others))
    matches: dict[Box, Box] = {}
    used = set()
    for place in np.argsort(-overlap, kind="stable").tolist():
        if overlap[place] >= _SAME_OBJECT and nearest[place] not in used:
            matches[boxes[place]] = others[nearest[place]]
            used.add(nearest[place])
    return matches
