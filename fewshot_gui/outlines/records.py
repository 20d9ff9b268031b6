"""What goes into outlining and what comes out. Importing it loads no library."""

from pathlib import Path
from typing import NamedTuple

from fewshot_gui.items import Box
from fewshot_gui.items.outline import Outline


class Shape(NamedTuple):
    area: float
    equivalent_diameter: float  # of the disc with that area
    longest_width: float  # between the jaws of a calliper: Feret's diameter
    shortest_width: float
    perimeter: float  # that of holes included
    roundness: float  # 4 pi area / perimeter ** 2, and at most 1


class ImageObjects(NamedTuple):
    """An image, and for each object a person's outline, or the box that the model is to outline, or None."""

    file: Path
    content: bytes
    objects: tuple[Outline | Box | None, ...]


class MeasuredOutline(NamedTuple):
    outline: Outline
    shape: Shape
    intensities: list[float]
    is_guess: bool  # the model made it, and no person has corrected it
