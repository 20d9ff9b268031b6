"""The parts of a drawn beetle.

A beetle is symmetric, so only its right half is described. x runs outward from the midline and y from
head to tail, in units of half the picture's side.
"""

from dataclasses import dataclass

Colour = tuple[int, int, int]


@dataclass(frozen=True)
class Marking:
    """An elliptical spot, band or stripe, in its plate's own coordinates, which run from -1 to 1."""

    x: float
    y: float
    width: float
    length: float
    colour: Colour


@dataclass(frozen=True)
class Plate:
    """A domed piece of shell: the wing cases, the thorax or the head."""

    y: float
    width: float  # from the centre, as is the length
    length: float
    colour: Colour
    sheen: Colour | None = None  # what a metallic shell turns to where it curves away
    squareness: float = 2.0  # the exponent of a superellipse
    taper: float = 0.0  # positive: narrower towards the tail
    gloss: float = 0.8
    grooves: int = 0
    split: bool = False
    marks: tuple[Marking, ...] = ()


@dataclass(frozen=True)
class Segment:
    """One joint of a limb. It turns by `bend` degrees towards the tail, and swells from base to tip."""

    bend: float
    length: float
    base: float
    tip: float


@dataclass(frozen=True)
class Limb:
    """A leg, an antenna or a jaw. Before its first bend it points straight ahead."""

    x: float
    y: float
    segments: tuple[Segment, ...]
    sway: float = 7.0  # degrees by which each joint differs between poses


@dataclass(frozen=True)
class Beetle:
    """Plates are painted in order, over the limbs."""

    plates: tuple[Plate, ...]
    limbs: tuple[Limb, ...]
    limb_colour: Colour
