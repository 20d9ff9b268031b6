"""The plain records that every layer shares: box, image, item, class and answer."""

from fewshot_gui.items.answers import ACCEPTED, AUDIT, CONFIRMED, IMPORT, PERSON, REJECTED, Answer
from fewshot_gui.items.box import WHOLE, Box
from fewshot_gui.items.records import OUTSIDE, Class, Example, Image, Item, Picture
from fewshot_gui.items.status import Mark, Status, is_by_person, is_guess, is_known

__all__ = [
    "ACCEPTED", "AUDIT", "CONFIRMED", "IMPORT", "OUTSIDE", "PERSON", "REJECTED", "WHOLE",
    "Answer", "Box", "Class", "Example", "Image", "Item", "Mark", "Picture", "Status",
    "is_by_person", "is_guess", "is_known",
]  # fmt: skip
