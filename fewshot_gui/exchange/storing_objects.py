"""Storing a source's matched annotations as objects: their boxes, classes and outlines."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import compress

import numpy as np

from fewshot_gui.exchange.reading.annotations import DONE, OPEN, SEARCHED, Annotation
from fewshot_gui.exchange.storing import LabelImport, detections_among
from fewshot_gui.items import IMPORT, PREDICTED, Box, Item, Mask
from fewshot_gui.items.objects import box_array
from fewshot_gui.items.outline import Outline
from fewshot_gui.objects import closest
from fewshot_gui.project.edits.boxes import delete_object, set_detections, set_done
from fewshot_gui.project.targets import Target

_SAME_OBJECT = 0.7  # the overlap from which an imported box is one that the project has already
_CORRECTED_OBJECT = 0.3  # the same, for a box that an earlier import brought


class ObjectImport(LabelImport):
    """Adds each picture's labelled boxes and a detector's to one edit, and whether it is done."""

    def _store_picture(self, twins: Sequence[Target], annotations: Sequence[Annotation]) -> bool:
        image, notes = twins[0], self._matched.notes
        statuses = {annotation.status for annotation in annotations}
        detections = detections_among(annotations)
        is_searched = bool(detections) or SEARCHED in statuses or self._matched.is_from_detector
        is_done = DONE in statuses and OPEN not in statuses and not is_searched
        labelled = [
            annotation for annotation in annotations if annotation.box and annotation.status != PREDICTED
        ]
        objects = self._by_object(image, labelled, is_done=is_done)
        stored = [self._store_item([target], said) for target, said in objects.items()]
        for target, said in compress(objects.items(), stored):
            self._store_outline(target, said)
        notes["box", "labelled"] += sum(stored)
        notes["box", "to classify"] += len(detections)
        if is_searched:
            set_detections(self._edit, image, detections)
        elif is_done and all(stored) and (not self._was_reopened(image) or self._rule.settle_removal()):
            set_done(self._edit, image)
        if not (labelled or is_searched):
            notes["image", "taken as empty" if is_done else "without a box left open"] += 1
        return True

    def _by_object(
        self, image: Target, labelled: list[Annotation], *, is_done: bool
    ) -> dict[Target, list[Annotation]]:
        """Return the annotations by their object, which is one that the project has or else a new one."""
        state, targets = self._edit.state, self._matched.targets
        boxes = [Box(*annotation.box) for annotation in labelled if annotation.box]
        stored = {item.box: item for item in state.answered_items(self._id_of(image)) if item.box}
        deleted = state.box_notes(self._id_of(image)).background
        was_deleted = _overlaps(boxes, deleted) & ~_overlaps(boxes, list(stored))

        least_overlap = dict.fromkeys(stored, _SAME_OBJECT)
        for box in self._outdated_boxes(image, stored, boxes) if is_done else []:
            # A source that still has a deleted box is an older one.
            is_later = all(map(self._rule.is_later, state.answers[stored[box].id].values()))
            if self._rule.settle(is_correction=is_later and not was_deleted.any()):
                delete_object(self._edit, targets.boxed(image, box))
                del least_overlap[box]
            else:
                least_overlap[box] = _CORRECTED_OBJECT

        known, objects = list(least_overlap), defaultdict(list)
        nearest, overlap = closest(box_array(boxes), box_array(known))
        for index, (annotation, box) in enumerate(zip(labelled, boxes, strict=True)):
            if known and overlap[index] >= least_overlap[known[nearest[index]]]:
                objects[targets.boxed(image, known[nearest[index]])].append(annotation)
            elif not was_deleted[index] or self._rule.settle_removal():
                objects[targets.boxed(image, box)].append(annotation)
        return objects

    def _outdated_boxes(self, image: Target, stored: dict[Box, Item], boxes: Sequence[Box]) -> list[Box]:
        """Return the boxes that an earlier import brought, and that this one has moved or no longer has.

        Boxes that were drawn or answered here stay, and so do those of classes that the source does not know.
        """
        state, names, outdated = self._edit.state, set(self._matched.names.values()), []
        pixels = np.tile(self._matched.targets.size(image), 2) if stored else 1
        old, incoming = box_array(list(stored)), box_array(boxes)
        unmoved = np.zeros(len(old), bool)
        if len(incoming):  # formats round differently
            unmoved[:] = (np.abs(incoming[closest(old, incoming)[0]] - old) * pixels <= 1).all(axis=1)
        for (box, item), is_unmoved in zip(stored.items(), unmoved.tolist(), strict=True):
            answers = state.answers[item.id].values()
            is_theirs = all(
                answer.origin == IMPORT and state.classes[answer.class_id].name in names for answer in answers
            )
            if is_theirs and not is_unmoved:
                outdated.append(box)
        return outdated

    def _store_outline(self, target: Target, said: list[Annotation]) -> None:
        outlines = [annotation.outline for annotation in said if isinstance(annotation.outline, Outline)]
        if not outlines:
            return
        item = self._edit.item(*target)
        answers = self._edit.answers(item.id).values()
        if not answers:
            return
        if self._edit.outline(item) not in (None, outlines[0]):
            is_new = outlines[0] not in self._rule.history.withdrawn_outlines[item.image]
            if not self._rule.settle(is_correction=is_new and all(map(self._rule.is_later, answers))):
                return
        self._edit.set_outline(item, outlines[0])
        self._matched.notes["outline", "stored"] += 1

    def _was_reopened(self, image: Target) -> bool:
        """Return whether an image's mark of being done was taken back, or was about another picture."""
        state, id = self._edit.state, self._id_of(image)
        if state.is_done(id):
            return False
        if id in state.done:
            return self._rule.may_be_as_old_as(state.done[id].time)
        return id in self._rule.history.once_done

    def _id_of(self, image: Target) -> int:
        """Return the id that an image had before this edit, or 0."""
        return self._edit.state.image_with.get(image.digest or b"", 0)


def _overlaps(boxes: Sequence[Box], others: Sequence[Box]) -> Mask:
    """Return which boxes show the same object as one of the others."""
    return closest(box_array(boxes), box_array(others))[1] >= _SAME_OBJECT
