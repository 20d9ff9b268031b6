"""The plain records that every layer shares: box, image, item, class and answer."""

from fewshot_gui.items.answers import ACCEPTED, AUDIT, CONFIRMED, IMPORT, PERSON, REJECTED, Answer
from fewshot_gui.items.arrays import Floats, Mask, Rows
from fewshot_gui.items.box import WHOLE, Box
from fewshot_gui.items.kind import ItemKind
from fewshot_gui.items.records import OUTSIDE, Class, Example, Image, Item, Picture
from fewshot_gui.items.status import Mark, Status, is_by_person, is_guess, is_known

__all__ = [
    "ACCEPTED", "AUDIT", "CONFIRMED", "IMPORT", "OUTSIDE", "PERSON", "REJECTED", "WHOLE",
    "Answer", "Box", "Class", "Example", "Floats", "Image", "Item", "ItemKind", "Mark", "Mask", "Picture",
    "Rows", "Status",
    "is_by_person", "is_guess", "is_known",
]  # fmt: skip
