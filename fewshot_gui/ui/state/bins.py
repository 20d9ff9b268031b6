"""The rows of the list of bins, and what moving one of them does to the classes. It needs no Qt."""

import enum
import itertools
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from fewshot_gui.engine.calls import Call
from fewshot_gui.engine.remote import edits
from fewshot_gui.items.snapshot import Snapshot
from fewshot_gui.items.summaries import ClassSummary


class Kind(enum.Enum):
    CLASS = "Class"
    GROUP = "Group"
    TAG = "Tag"


class Bin(NamedTuple):
    """A class, a group of classes, or a tag."""

    kind: Kind
    name: str
    classes: tuple[int, ...] = ()  # the indices of the class, or of the group's members


def list_bins(snapshot: Snapshot, folded: Collection[str]) -> list[Bin]:
    """Return the classes, each group's after its heading unless it is folded, and then the tags."""
    bins, classes = [], snapshot.classes
    for parent, run in itertools.groupby(range(len(classes)), lambda index: classes[index].parent):
        indices = tuple(run)
        if parent is not None:
            bins.append(Bin(Kind.GROUP, parent, indices))
        if parent not in folded:
            bins += [Bin(Kind.CLASS, classes[index].name, (index,)) for index in indices]
    return bins + [Bin(Kind.TAG, tag.name) for tag in snapshot.tags]


def moved_to(
    classes: Sequence[ClassSummary], moved: Sequence[Bin], target: Bin, *, after: bool
) -> Call[None]:
    """Return the edit that puts bins before or after another.

    Classes join the group that they are put in. A group goes beside another group, and never into it.
    """
    indices = sorted({index for entry in moved for index in entry.classes})
    parent, beside = classes[target.classes[0]].parent, target.classes
    parents = {}
    if any(entry.kind is Kind.GROUP for entry in moved):
        beside = _block(classes, target)
    elif target.kind is Kind.GROUP:  # above its heading is outside it, and below is its first place
        parents, after = {classes[index].name: parent if after else None for index in indices}, False
    else:
        parents = {classes[index].name: parent for index in indices}
    return _inserted(classes, indices, beside[-1] + 1 if after else beside[0], parents)


def moved_by_one(classes: Sequence[ClassSummary], moved: Bin, step: int) -> Call[None] | None:
    """Return the edit that moves a bin up (-1) or down (1) past its neighbour, or None at the end.

    A class stays in its group, and anything else passes a whole group at once.
    """
    index = moved.classes[0] - 1 if step < 0 else moved.classes[-1] + 1
    if not 0 <= index < len(classes):
        return None
    beside: tuple[int, ...] = (index,)
    parent = classes[moved.classes[0]].parent
    if moved.kind is Kind.GROUP or parent is None:
        beside = _block(classes, Bin(Kind.CLASS, classes[index].name, beside))
    elif classes[index].parent != parent:
        return None
    return _inserted(classes, moved.classes, beside[0] if step < 0 else beside[-1] + 1, {})


def sorted_by_name(classes: Sequence[ClassSummary]) -> Call[None]:
    """Return the edit that sorts groups and classes, with "type 2" before "type 10"."""

    def natural(name: str) -> list[str | int]:
        return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name.casefold())]

    ordered = sorted(
        classes, key=lambda class_: (natural(class_.parent or class_.name), natural(class_.name))
    )
    return edits.arrange_classes("Sort classes by name", [class_.name for class_ in ordered])


def sorted_by_size(classes: Sequence[ClassSummary], sizes: Sequence[int]) -> Call[None]:
    """Return the edit that puts the largest groups and classes first."""
    groups = [class_.parent or class_.name for class_ in classes]
    totals: Counter[str] = Counter()
    for group, size in zip(groups, sizes, strict=True):
        totals[group] += size
    order = sorted(range(len(classes)), key=lambda index: (-totals[groups[index]], -sizes[index]))
    return edits.arrange_classes("Sort classes by size", [classes[index].name for index in order])


def _block(classes: Sequence[ClassSummary], member: Bin) -> tuple[int, ...]:
    """Return the classes of a bin's group, or its own if it is in none."""
    parent = classes[member.classes[0]].parent
    if parent is None:
        return member.classes
    return tuple(index for index, class_ in enumerate(classes) if class_.parent == parent)


def _inserted(
    classes: Sequence[ClassSummary], indices: Sequence[int], place: int, parents: dict[str, str | None]
) -> Call[None]:
    before = [index for index in range(place) if index not in indices]
    after = [index for index in range(place, len(classes)) if index not in indices]
    names = [classes[index].name for index in (*before, *indices, *after)]
    return edits.arrange_classes("Reorder classes", names, parents)
