"""Giving a project of objects the boxes that were read from a source."""

from collections import defaultdict
from collections.abc import Mapping

from fewshot_gui.exchange.annotations import PREDICTED
from fewshot_gui.exchange.boxes.placing import PlacedBox, PlacedImage
from fewshot_gui.items.objects import box_array
from fewshot_gui.objects import overlaps
from fewshot_gui.project.edits.boxes import set_detections, set_done
from fewshot_gui.project.targets import Target, Targets
from fewshot_gui.storage.edit import Edit
from fewshot_gui.storage.state import State

_SAME_OBJECT = 0.7  # the overlap from which an imported box is one that the project has already


def labelled_objects(
    state: State, targets: Targets, image: Target, placed: PlacedImage
) -> dict[Target, list[PlacedBox]]:
    """Return an image's objects that a person labelled, and what the source says of each."""
    stored = state.answered_items(state.image_with.get(image.digest or b"", 0))
    known = [box for *_, box in stored if box]
    labelled = [each for each in placed.boxes if each.status != PREDICTED]
    fits = overlaps(box_array([each.box for each in labelled]), box_array(known))
    objects = defaultdict(list)
    for each, fit in zip(labelled, fits, strict=True):
        box = known[fit.argmax()] if fit.max(initial=0) >= _SAME_OBJECT else each.box
        objects[targets.boxed(image, box)].append(each)
    return objects


def note_images(edit: Edit, images: Mapping[Target, PlacedImage], *, from_detector: bool) -> None:
    """Store a detector's boxes, to be classified here, and mark complete images as done."""
    for image, placed in images.items():
        found = [(x.box, 1.0 if x.score is None else x.score) for x in placed.boxes if x.status == PREDICTED]
        if found or from_detector:
            set_detections(edit, image, sorted(found, key=lambda each: each[1]))  # of twins, the best is kept
        elif placed.complete:
            set_done(edit, image)
