"""The plain records that every layer shares: box, item, class and answer."""

from fewshot_gui.items.box import WHOLE, Box
from fewshot_gui.items.records import (
    ACCEPTED,
    CONFIRMED,
    OUTSIDE,
    REJECTED,
    Class,
    Example,
    Image,
    Label,
    Picture,
)

__all__ = [
    "ACCEPTED",
    "CONFIRMED",
    "OUTSIDE",
    "REJECTED",
    "WHOLE",
    "Box",
    "Class",
    "Example",
    "Image",
    "Label",
    "Picture",
]
