"""Changing the order of classes, and the groups that they are in."""

from collections.abc import Iterable, Mapping

from fewshot_gui.items.classes import clean_name, in_order
from fewshot_gui.storage.edit import Edit


def arrange(edit: Edit, first: Iterable[str], parents: Mapping[str, str | None]) -> None:
    """Put some classes first, in that order, and give some a group, or with None take theirs away."""
    before = edit.state.ordered_classes()
    groups = {
        edit.existing_class(name).id: None if parent is None else clean_name(parent)
        for name, parent in parents.items()
    }
    wanted = dict.fromkeys([*map(edit.existing_class, first), *before])
    after = in_order(
        each._replace(position=at, parent=groups.get(each.id, each.parent)) for at, each in enumerate(wanted)
    )
    if [(each.id, each.parent) for each in after] != [(each.id, each.parent) for each in before]:
        for at, each in enumerate(after):
            edit.change(edit.state.classes[each.id], each._replace(position=at))
