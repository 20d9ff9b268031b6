"""What a sequence shows, which of its frames one label reaches, and its count of individuals."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.errors import FewshotError
from fewshot_gui.index.catalog import Catalog
from fewshot_gui.items import AUDIT, Answer, Status
from fewshot_gui.prediction.predictions import NO_CLASS, Mask, Rows
from fewshot_gui.project.edits.answers import PathsByClass
from fewshot_gui.project.shown import Shown, representative_frames
from fewshot_gui.project.targets import Targets
from fewshot_gui.storage.edit import Edit

EMPTY = "empty"  # the name of the empty class, where there is none yet
MAX_COUNT = 100_000


def label_answers(shown: Shown, name: str, empty_name: str) -> PathsByClass:
    """Return the labels that giving a class to whole sequences stores. Empty frames stay empty."""
    usable = shown.predictions.status < Status.UNREADABLE
    if name == empty_name:
        return {name: shown.paths_at(usable)}
    empty = stay_empty(shown) & usable
    return _without_unused({name: shown.paths_at(usable & ~empty), empty_name: shown.paths_at(empty)})


def confirm_answers(shown: Shown, empty_name: str) -> PathsByClass:
    """Return the labels that give whole sequences the class on their tiles. A person's answers stay."""
    status, tile_class = shown.predictions.status, tile_classes(shown)
    is_open = (tile_class != NO_CLASS) & (status != Status.CONFIRMED) & (status < Status.UNREADABLE)
    empty = stay_empty(shown) | (tile_class == shown.empty_class)
    with_animal = is_open & ~empty
    answers = {
        shown.classes[index]: shown.paths_at(with_animal & (tile_class == index))
        for index in np.unique(tile_class[with_animal])
    }
    return _without_unused(answers | {empty_name: shown.paths_at(is_open & empty)})


def tile_classes(shown: Shown) -> NDArray[np.int16]:
    """Return, for each frame, the class on the tile of its sequence."""
    sequence, predictions = sequence_indices(shown), shown.predictions
    tiles = representative_frames(predictions, np.arange(len(sequence)), sequence, shown.empty_class)
    classes: NDArray[np.int16] = predictions.label[tiles][sequence]
    return classes


def stay_empty(shown: Shown) -> Mask:
    """Return which frames stay empty when a person says that their sequences show an animal.

    They are those that are empty or predicted so. Where that is all of a sequence, the model has missed the
    animal, and only a person's word for some of the frames counts. The person's marks outrank both.
    """
    status, sequence = shown.predictions.status, sequence_indices(shown)
    usable, confirmed = status < Status.UNREADABLE, status == Status.CONFIRMED
    empty: Mask = usable & (shown.predictions.label == shown.empty_class)
    animal_missed = np.bincount(sequence, usable & ~empty)[sequence] == 0
    partly_open = np.bincount(sequence, usable & ~confirmed)[sequence] > 0
    empty &= ~animal_missed | (partly_open & confirmed)
    empty[list(shown.marked_empty)] = list(shown.marked_empty.values())
    return empty


def sequence_indices(shown: Shown) -> Rows:
    """Return the sequence of each frame, numbered from 0."""
    if shown.sequence is None:
        raise FewshotError("Only a camera-trap project has sequences. Call set_camera_traps first.")
    return np.unique(shown.sequence, return_inverse=True)[1]


def store_counts(edit: Edit, catalog: Catalog, shown: Shown, name: str | None = None) -> None:
    """Store the counts that sequences had, or were given, before they got a class, or that on their tiles."""
    sequence, tile_class = sequence_indices(shown), tile_classes(shown)
    for place, count in shown.counts.items():
        if name is None and tile_class[place] == NO_CLASS:
            continue
        frames, counted = (
            shown.paths_at(sequence == sequence[place]),
            name or shown.classes[tile_class[place]],
        )
        if _animal_answers(edit, catalog, frames, counted):
            count_individuals(edit, catalog, frames, count, counted)


def count_individuals(
    edit: Edit, catalog: Catalog, frames: Sequence[str], count: int | None, name: str | None
) -> None:
    """Store how many individuals of a class a sequence shows. Without a name, it must have one class."""
    if count is not None and not 1 <= count <= MAX_COUNT:
        raise FewshotError(f"A count must be from 1 to {MAX_COUNT:,}, not {count}.")
    answers = _animal_answers(edit, catalog, frames, name)
    if not answers:
        raise FewshotError("Label the sequence with its animal first, and then count.")
    if len({answer.class_id for answer in answers}) > 1:
        raise FewshotError("This sequence has several classes. Say which one was counted.")
    for answer in answers:
        edit.answers(answer.item)[answer.class_id] = answer._replace(count=count)


def _animal_answers(edit: Edit, catalog: Catalog, frames: Sequence[str], name: str | None) -> list[Answer]:
    """Return a person's yeses for some frames: to the named class, or else to any but the empty one."""
    empty = edit.state.empty_class
    wanted = edit.existing_class(name).id if name else None
    answers = []
    for target in Targets(edit.state, catalog).resolve(frames):
        image = edit.find(target.path, target.digest)
        if image:
            answers += [answer for answer in edit.answers(image.id).values() if answer.yes]
    return [
        answer
        for answer in answers
        if answer.origin != AUDIT and wanted in (None, answer.class_id)
        if not (empty and answer.class_id == empty.id)
    ]


def _without_unused(answers: PathsByClass) -> PathsByClass:
    return {name: paths for name, paths in answers.items() if paths}
