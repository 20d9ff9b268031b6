"""What a project's items are called, and what can be done with them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ItemKind:
    """The noun and the abilities that a source declares. Other code asks for an ability, never for a name."""

    noun: str
    plural: str
    has_boxes: bool = False  # an item is a box in a file, so a file has any number of items
    is_searched: bool = False  # a finder proposes the boxes, and a person draws and deletes them
    has_sequences: bool = False  # items have stations and times, and form sequences
    is_inspected: bool = False  # one class is normal, and novelty says how odd an item is beside it
    can_be_framed: bool = True  # a region or tiles can be chosen
    can_adapt: bool = True  # the trunk can be adapted to the examples


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Return a number with its noun, such as "1 image", "2 boxes" or "4,210 classes"."""
    plural = plural or (f"{noun}es" if noun.endswith(("s", "x")) else f"{noun}s")
    return f"{number:,} {noun if number == 1 else plural}"
