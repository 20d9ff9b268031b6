"""Storing a person's yeses and noes, and what happens to the earlier answers that they contradict."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.items import AUDIT, Answer, Box, ItemTable, Mark, Rows, Status, is_by_person
from fewshot_gui.items.classes import clean_name
from fewshot_gui.items.predictions import NO_CLASS
from fewshot_gui.items.shown import Shown
from fewshot_gui.project.targets import Sources, Targets
from fewshot_gui.storage.edit import Edit

OnConflict = Literal["ask", "keep", "replace"]
PathsByClass = dict[str, list[str]]


@dataclass
class Tally:
    """What `give_answers` has done."""

    answered: set[tuple[str, bool]] = field(default_factory=set)  # each path, with yes or no
    conflicts: set[Answer] = field(default_factory=set)  # a person's earlier answers, replaced or kept
    by_class: Counter[str] = field(default_factory=Counter)  # the yeses


class RollBack(Exception):
    """Ends an edit without storing it."""


def give_answers(
    edit: Edit,
    items: ItemTable,
    yes: Mapping[str, Sources],
    no: Mapping[str, Sources],
    *,
    boxes: Sequence[Box] = (),
    keep_earlier: bool = False,
    on_unreadable: Callable[[str], None] | None = None,
) -> Tally:
    """Say yes and no to classes for images. The edit gets a title that says so, unless it has one."""
    targets, tally = Targets(edit.state, items), Tally()
    for is_yes, by_class in ((True, yes), (False, no)):
        given: set[tuple[int, int]] = set()  # image and class
        for name, sources in by_class.items():
            class_ = edit.ensure_class(name)
            for target, own_boxes in targets.with_boxes(targets.resolve(sources, on_unreadable), boxes):
                image = edit.item(*target)
                earlier = [old for old in edit.conflicts(image, class_, yes=is_yes) if old.origin != AUDIT]
                if not is_yes or class_ == edit.state.empty_class:  # this agrees with the name of its visit
                    earlier = [old for old in earlier if old.visit is None]
                for old in earlier:
                    if (image.id, old.class_id) in given:
                        file, other = target.path.rpartition("/")[2], edit.class_name(old.class_id)
                        raise FewshotError(
                            f"{file} is given as both {other!r} and {class_.name!r}. Keep it in one."
                        )
                tally.conflicts.update(earlier)
                if not (earlier and keep_earlier):
                    edit.answer(image, class_, yes=is_yes, boxes=own_boxes)
                    given.add((image.id, class_.id))
                    tally.answered.add((target.path, is_yes))
                    if is_yes:
                        tally.by_class[name] += 1
    edit.title = edit.title or _title(items.kind.count(len(tally.answered)), yes, no)
    return tally


def shown_answers(shown: Shown) -> tuple[PathsByClass, PathsByClass]:
    """Return the yeses and the noes that confirm what was shown. A changed file's answers are given anew."""
    predictions = shown.predictions
    labels = predictions.labels()
    is_new = ~is_by_person(labels.marks) | shown.edited[labels.rows]
    places, classes = labels.rows[is_new], labels.classes[is_new]
    if shown.confirms_unknown and predictions.exclusive:
        unknown = np.flatnonzero((predictions.status == Status.UNKNOWN) & (predictions.nearest != NO_CLASS))
        places, classes = np.append(places, unknown), np.append(classes, predictions.nearest[unknown])
    yes = _by_class(shown, places, classes)

    rejections = predictions.rejections()
    rejections = rejections.where(shown.edited[rejections.rows])
    places, classes = rejections.rows, rejections.classes.astype(np.int64)
    if not predictions.exclusive:  # with one label an image, a yes implies the other noes
        absent_places, absent_classes = np.nonzero(predictions.marks() == Mark.ABSENT)
        places, classes = np.append(places, absent_places), np.append(classes, absent_classes)
    return yes, _by_class(shown, places, classes)


def shown_guesses(shown: Shown) -> PathsByClass:
    """Return the labels that were shown, and that no person gave."""
    labels = shown.predictions.labels()
    unconfirmed = ~is_by_person(labels.marks)
    return _by_class(shown, labels.rows[unconfirmed], labels.classes[unconfirmed])


def _by_class(shown: Shown, places: Rows, classes: Rows) -> PathsByClass:
    return {shown.classes[index]: shown.paths_at(places[classes == index]) for index in np.unique(classes)}


def _title(images: str, yes: Mapping[str, Sources], no: Mapping[str, Sources]) -> str:
    if no:
        return f"Say no to {', '.join(map(clean_name, no))} for {images}"
    if len(yes) == 1:
        return f"Label {images} as {clean_name(next(iter(yes)))}"
    return f"Label {images}"
