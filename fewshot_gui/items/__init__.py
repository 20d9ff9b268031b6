"""The plain records that every layer shares: box, image, item, class and answer."""

from fewshot_gui.items.answers import ACCEPTED, AUDIT, CONFIRMED, IMPORT, PERSON, REJECTED, Answer
from fewshot_gui.items.box import WHOLE, Box
from fewshot_gui.items.records import OUTSIDE, Class, Example, Image, Item, Picture

__all__ = [
    "ACCEPTED", "AUDIT", "CONFIRMED", "IMPORT", "OUTSIDE", "PERSON", "REJECTED", "WHOLE",
    "Answer", "Box", "Class", "Example", "Image", "Item", "Picture",
]  # fmt: skip
