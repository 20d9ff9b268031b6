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

    @property
    def size_columns(self) -> tuple[str, str, str]:
        """The names of the metadata columns that hold an item's true width, height and size."""
        noun = "object" if self.has_boxes else "image"
        return f"{noun} width", f"{noun} height", f"{noun} size"

    @property
    def copy_side(self) -> int:
        """The least short side of an example's copy, in pixels. A box is only a small part of it."""
        return 1024 if self.has_boxes else 448

    def count(self, number: int) -> str:
        """Return a number of items in words, such as "3 frames"."""
        return counted(number, self.noun, self.plural)


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Return a number with its noun, such as "1 image", "2 boxes" or "4,210 classes"."""
    plural = plural or (f"{noun}es" if noun.endswith(("s", "x")) else f"{noun}s")
    return f"{number:,} {noun if number == 1 else plural}"
