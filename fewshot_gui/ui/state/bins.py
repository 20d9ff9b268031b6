"""The rows of the list of bins, and what moving one of them does to the classes. It needs no Qt."""

import enum
import itertools
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from fewshot_gui.engine import edits
from fewshot_gui.engine.calls import Call
from fewshot_gui.project.answer_table import ClassSummary
from fewshot_gui.project.snapshot import Snapshot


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
    bins = []
    for parent, run in itertools.groupby(enumerate(snapshot.classes), lambda each: each[1].parent):
        members = [Bin(Kind.CLASS, each.name, (index,)) for index, each in run]
        if parent is not None:
            bins.append(Bin(Kind.GROUP, parent, tuple(each.classes[0] for each in members)))
        bins += [] if parent in folded else members
    return bins + [Bin(Kind.TAG, each.name) for each in snapshot.tags]


def moved_to(
    classes: Sequence[ClassSummary], moved: Sequence[Bin], target: Bin, *, after: bool
) -> Call[None]:
    """Return the edit that puts bins before or after another.

    Classes join the group that they are put in. A group goes beside another group, and never into it.
    """
    indices = sorted({index for each in moved for index in each.classes})
    parent, beside = classes[target.classes[0]].parent, target.classes
    parents = {}
    if any(each.kind is Kind.GROUP for each in moved):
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
    if moved.kind is Kind.GROUP or (parent := classes[moved.classes[0]].parent) is None:
        beside = _block(classes, Bin(Kind.CLASS, classes[index].name, beside))
    elif classes[index].parent != parent:
        return None
    return _inserted(classes, moved.classes, beside[0] if step < 0 else beside[-1] + 1, {})


def sorted_by_name(classes: Sequence[ClassSummary]) -> Call[None]:
    """Return the edit that sorts groups and classes, with "type 2" before "type 10"."""

    def natural(name: str) -> list[str | int]:
        return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", name.casefold()))]

    ordered = sorted(classes, key=lambda each: (natural(each.parent or each.name), natural(each.name)))
    return edits.arrange_classes("Sort classes by name", [each.name for each in ordered])


def sorted_by_size(classes: Sequence[ClassSummary], sizes: Sequence[int]) -> Call[None]:
    """Return the edit that puts the largest groups and classes first."""
    totals: dict[str, int] = {}
    for each, size in zip(classes, sizes, strict=True):
        totals[each.parent or each.name] = totals.get(each.parent or each.name, 0) + size
    ranked = sorted(
        zip(classes, sizes, strict=True), key=lambda it: (-totals[it[0].parent or it[0].name], -it[1])
    )
    return edits.arrange_classes("Sort classes by size", [each.name for each, _ in ranked])


def _block(classes: Sequence[ClassSummary], member: Bin) -> tuple[int, ...]:
    """Return the classes of a bin's group, or its own if it is in none."""
    parent = classes[member.classes[0]].parent
    return tuple(at for at, each in enumerate(classes) if parent and each.parent == parent) or member.classes


def _inserted(
    classes: Sequence[ClassSummary], indices: Sequence[int], place: int, parents: dict[str, str | None]
) -> Call[None]:
    others = [index for index in range(len(classes)) if index not in indices]
    order = [*(at for at in others if at < place), *indices, *(at for at in others if at >= place)]
    return edits.arrange_classes("Reorder classes", [classes[index].name for index in order], parents)
