"""Storing a person's yeses and noes, and what happens to the earlier answers that they contradict."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from fewshot_gui.errors import FewshotError
from fewshot_gui.index.catalog import Catalog
from fewshot_gui.items import AUDIT, Answer, Box
from fewshot_gui.items.classes import clean_name
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.targets import Sources, Targets, count_images
from fewshot_gui.storage.edit import Edit

OnConflict = Literal["ask", "keep", "replace"]


@dataclass(frozen=True)
class Answered:
    """The outcome of `answer_or_ask`."""

    stored: bool  # False: there are conflicts, so nothing was changed until the user chooses
    changed: bool  # False also if the project held these answers already
    images: int
    conflicts: int  # earlier answers of a person that the new ones contradict
    yes: bool  # whether any answer was a yes
    unreadable: tuple[str, ...]  # a message for each file that was skipped


class _RollBack(Exception):
    """Ends an edit without storing it."""


@dataclass
class Tally:
    answered: set[tuple[str, bool]] = field(default_factory=set)  # each path, with yes or no
    conflicts: set[Answer] = field(default_factory=set)  # a person's earlier answers, replaced or kept


def give_answers(
    edit: Edit,
    catalog: Catalog,
    yes: Mapping[str, Sources],
    no: Mapping[str, Sources],
    *,
    boxes: Sequence[Box] = (),
    keep_earlier: bool = False,
    on_unreadable: Callable[[str], None] | None = None,
) -> Tally:
    """Say yes and no to classes for images. The edit gets a title that says so, unless it has one."""
    targets, tally, objects = Targets(edit.state, catalog), Tally(), edit.state.objects
    for said, by_class in ((True, yes), (False, no)):
        given: set[tuple[int, int]] = set()  # image and class
        for name, sources in by_class.items():
            to = edit.ensure_class(name)
            named = targets.resolve(sources, on_unreadable)
            for target in (
                (targets.boxed(each, box) for each in named for box in boxes) if objects and boxes else named
            ):
                image = edit.image(*target)
                earlier = [each for each in edit.conflicts(image, to, yes=said) if each.origin != AUDIT]
                if twice := [each for each in earlier if (image.id, each.class_id) in given]:
                    file, other = target.path.rpartition("/")[2], edit.class_name(twice[0].class_id)
                    raise FewshotError(f"{file} is given as both {other!r} and {to.name!r}. Keep it in one.")
                tally.conflicts.update(earlier)
                if not (earlier and keep_earlier):
                    edit.answer(image, to, yes=said, boxes=() if objects else boxes)
                    given.add((image.id, to.id))
                    tally.answered.add((target.path, said))
    images, names = count_images(len(tally.answered), objects=objects), ", ".join(map(clean_name, no or yes))
    label = f"Label {images} as {names}" if len(yes) == 1 else f"Label {images}"
    edit.title = edit.title or (f"Say no to {names} for {images}" if no else label)
    return tally


def answer_or_ask(
    pipeline: Pipeline,
    yes: Mapping[str, Sources],
    no: Mapping[str, Sources],
    on_conflict: OnConflict,
    title: str = "",
) -> Answered:
    """Store answers as one undo step, skipping unreadable files.

    With "ask", store none if they contradict earlier ones, unless they correct a single image.
    """
    unreadable: list[str] = []
    with suppress(_RollBack), pipeline.edit(title) as edit:
        catalog, keep = pipeline.images.catalog, on_conflict == "keep"
        tally = give_answers(edit, catalog, yes, no, keep_earlier=keep, on_unreadable=unreadable.append)
        counts = len(tally.answered), len(tally.conflicts)
        if tally.conflicts and on_conflict == "ask" and len(tally.answered) > 1:
            raise _RollBack
        return Answered(True, any(edit.changes()), *counts, bool(yes), tuple(unreadable))
    return Answered(False, False, *counts, bool(yes), ())
