"""Storing what a person says of whole visits: their class, and their count of individuals."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.items import AUDIT, CONFIRMED, Answer, Class, Item, ItemTable, Status, is_by_person
from fewshot_gui.items.answers import EMPTY, MAX_COUNT, visit_id
from fewshot_gui.items.shown import Shown, representative_frames
from fewshot_gui.project.targets import Targets
from fewshot_gui.storage.edit import Edit


@dataclass(frozen=True)
class ShownVisit:
    """One sequence as a person saw it."""

    paths: list[str]  # of the frames that can be read, in order
    tile_classes: list[str]
    is_settled: bool  # a person has named it, or answered for every frame
    marked_empty: dict[str, bool]  # the frames that the person has flipped, by path
    count: int | None


def shown_visits(shown: Shown) -> Iterator[ShownVisit]:
    """Yield the sequences that some frames fill."""
    if shown.sequence is None:
        raise FewshotError("Only a camera-trap project has sequences. Call set_camera_traps first.")
    predictions, paths = shown.predictions, list(shown.paths)
    usable = np.flatnonzero(predictions.status < Status.UNREADABLE)
    usable = usable[shown.sequence[usable].argsort(kind="stable")]
    tiles = representative_frames(predictions, usable, shown.sequence[usable], shown.empty_class)
    is_open = ~(is_by_person(predictions.status) | predictions.in_named_visit) | shown.edited
    starts = np.flatnonzero(np.diff(shown.sequence[usable])) + 1
    for tile, frames in zip(tiles.tolist(), np.split(usable, starts), strict=False):
        places = frames.tolist()
        classes = predictions.likeliest_of(tile) if predictions.exclusive else predictions.labels_of(tile)
        animals = [index for index in classes if index != shown.empty_class]
        yield ShownVisit(
            paths=[paths[place] for place in places],
            tile_classes=[shown.classes[index] for index in animals or classes],
            is_settled=not is_open[frames].any(),
            marked_empty={paths[at]: shown.marked_empty[at] for at in places if at in shown.marked_empty},
            count=max((shown.counts[at] for at in places if at in shown.counts), default=None),
        )


class VisitNamer:
    """Gives classes to visits within one edit.

    "Empty" is true of every frame, and is stored so. An animal is an answer about the visit, and a frame gets
    an answer of its own only where the person has settled it.
    """

    def __init__(self, edit: Edit, items: ItemTable, on_unreadable: Callable[[str], None]) -> None:
        self._edit, self._on_unreadable = edit, on_unreadable
        self._targets = Targets(edit.state, items)
        self._empty_name = edit.state.empty_class.name if edit.state.empty_class else EMPTY

    def name(self, visit: ShownVisit, name: str, *, replaces: bool) -> bool:
        """Give a visit a class, and return whether that contradicts a person. Then it needs `replaces`."""
        edit = self._edit
        targets = list(self._targets.resolve(visit.paths, self._on_unreadable))
        if not targets:
            return False
        frames = {target.path: edit.item(*target) for target in targets}
        class_ = edit.ensure_class(name)
        if class_.name == self._empty_name:
            contradicts = any(self._person_says_otherwise(frame, class_) for frame in frames.values())
            if replaces or not contradicts:
                for frame in frames.values():
                    edit.answer(frame, class_)
            return contradicts

        corrected = visit.tile_classes[0] if visit.tile_classes else None
        shows = {path: self._shows_animal(frame, class_, corrected) for path, frame in frames.items()}
        shows |= {path: not empty for path, empty in visit.marked_empty.items() if path in frames}
        if all(shown is False for shown in shows.values()):  # the person has missed the animal until now
            unflipped = [path for path in frames if path not in visit.marked_empty]
            shows |= dict.fromkeys(unflipped or frames)
        candidates = [path for path, shown in shows.items() if shown is not False]
        contradicts = any(self._person_says_otherwise(frames[path], class_) for path in candidates)
        if contradicts and not replaces:
            return True
        id = visit_id("\0".join(target.digest.hex() if target.digest else target.path for target in targets))
        for path, frame in frames.items():
            if path in candidates:
                is_certain = shows[path] or len(candidates) == 1
                edit.answer(frame, class_, visit=None if is_certain else id, count=visit.count)
            elif visit.marked_empty.get(path):
                edit.answer(frame, edit.ensure_class(self._empty_name))
        return contradicts

    def _shows_animal(self, frame: Item, class_: Class, corrected: str | None) -> bool | None:
        """Return whether a person has said that a frame shows the visit's animal, or None if nobody has.

        That animal may have had the name `corrected`. A frame of a second species does not show it.
        """
        for answer in self._edit.conflicts(frame, class_):
            if is_by_person(answer.status):
                name = self._edit.class_name(answer.class_id)
                return answer.status == CONFIRMED and name == corrected and name != self._empty_name
        own = self._edit.current_answers(frame).get(class_.id)
        return True if own and own.status == CONFIRMED else None

    def _person_says_otherwise(self, frame: Item, class_: Class) -> bool:
        return any(answer.origin != AUDIT for answer in self._edit.conflicts(frame, class_))


def check_count(count: int | None) -> None:
    if count is not None and not 1 <= count <= MAX_COUNT:
        raise FewshotError(f"A count must be from 1 to {MAX_COUNT:,}, not {count}.")


def count_individuals(
    edit: Edit, items: ItemTable, frames: Sequence[str], count: int | None, name: str | None
) -> None:
    """Store how many individuals of a class a sequence shows. Without a name, it must have one class."""
    check_count(count)
    answers = _animal_answers(edit, items, frames, name)
    if not answers:
        raise FewshotError("Label the sequence with its animal first, and then count.")
    if len({answer.class_id for answer in answers}) > 1:
        raise FewshotError("This sequence has several classes. Say which one was counted.")
    for answer in answers:
        edit.answers(answer.item)[answer.class_id] = answer._replace(count=count)


def _animal_answers(edit: Edit, items: ItemTable, frames: Sequence[str], name: str | None) -> list[Answer]:
    """Return a person's yeses for some frames: to the named class, or else to any but the empty one."""
    empty = edit.state.empty_class
    wanted = edit.existing_class(name).id if name else None
    answers = []
    for target in Targets(edit.state, items).resolve(frames):
        frame = edit.find(target.path, target.digest)
        if frame:
            answers += [answer for answer in edit.current_answers(frame).values() if answer.yes]
    return [
        answer
        for answer in answers
        if answer.origin != AUDIT and wanted in (None, answer.class_id)
        if not (empty and answer.class_id == empty.id)
    ]
