"""Six kinds of beetle. Colours and proportions overlap between kinds, as they do in a real survey."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from numpy.random import Generator

from fewshot_gui.images.demo.anatomy import Beetle, Colour, Limb, Marking, Plate, Segment

T = TypeVar("T")

BLACK, IVORY, CHESTNUT, TAN = (30, 27, 30), (244, 236, 214), (112, 50, 26), (186, 128, 62)
RED, ORANGE, YELLOW, SKY = (214, 38, 26), (236, 116, 24), (240, 194, 40), (112, 160, 196)
METALS: Sequence[tuple[Colour, Colour]] = (
    ((96, 186, 48), (0, 84, 110)),
    ((20, 164, 120), (28, 44, 150)),
    ((206, 168, 36), (16, 118, 62)),
    ((206, 92, 36), (84, 24, 96)),
    ((36, 116, 206), (66, 20, 124)),
)


def _ladybird(random: Generator) -> Beetle:
    shell, spot = _pick(random, [(RED, BLACK), (RED, BLACK), (ORANGE, BLACK), (YELLOW, BLACK), (BLACK, RED)])
    places = [(0.5, 0.02), (0.42, 0.58), (0.0, -0.58), (0.62, -0.44), (0.18, -0.2), (0.84, 0.2), (0.16, 0.3)]
    count = random.integers(1, len(places) + 1)
    size = random.uniform(0.2, 0.27) - 0.017 * count
    spots = tuple(Marking(x, y + random.normal(0, 0.03), size, size, spot) for x, y in places[:count])
    width = random.uniform(0.39, 0.46)
    plates = (
        Plate(-0.48, 0.15, 0.11, BLACK, marks=(Marking(0.42, -0.5, 0.2, 0.24, IVORY),)),
        Plate(0.12, width, 0.5, shell, gloss=1.0, split=True, marks=spots),
        Plate(-0.35, 0.28, 0.13, BLACK, taper=-0.15, marks=(Marking(0.8, -0.2, 0.3, 0.6, IVORY),)),
    )
    return Beetle(plates, (*_legs(width - 0.14, -0.24, 0.66), _antenna(-0.54, 0.17, 4, club=1.8)), BLACK)


def _stag_beetle(random: Generator) -> Beetle:
    shell = _pick(random, [CHESTNUT, CHESTNUT, (70, 36, 28), BLACK, TAN])
    jaw = _pick(random, [0.4, 0.7, 0.9, 1.0, 1.1])  # a female's are small
    width, front = random.uniform(0.23, 0.27), (48, 34, 32)
    bends = [(34, 0.04, 0.036), (-24, 0.036, 0.03), (-30, 0.03, 0.022), (-42, 0.022, 0.005)]
    jaws = Limb(0.09, -0.42, tuple(Segment(bend, 0.115 * jaw, *radii) for bend, *radii in bends), sway=2)
    tooth = Limb(0.09 + 0.08 * jaw, -0.42 - 0.2 * jaw, (Segment(-68, 0.1 * jaw, 0.022, 0.004),), sway=2)
    plates = (
        Plate(0.33, width, 0.39, shell, squareness=2.7, taper=0.1, gloss=0.6, split=True),
        Plate(-0.36, 0.13 + 0.1 * jaw, 0.11, front, squareness=3.2, taper=0.12, gloss=0.5),
        Plate(-0.15, width - 0.02, 0.13, front, squareness=3.2, gloss=0.6),
    )
    feeler = _antenna(-0.43, 0.22, 4, club=2.2, x=0.11 + 0.06 * jaw, spread=42)
    return Beetle(plates, (*_legs(0.17, -0.14, 1.05), jaws, tooth, feeler), (66, 34, 26))


def _longhorn(random: Generator) -> Beetle:
    shell, band = _pick(random, [(SKY, BLACK), (BLACK, YELLOW), (RED, BLACK), (TAN, CHESTNUT), METALS[1]])
    rows = (-0.55, 0.0, 0.55)[: random.integers(4)]
    bands = tuple(Marking(0.6, y, random.uniform(0.45, 0.9), random.uniform(0.07, 0.16), band) for y in rows)
    width = random.uniform(0.15, 0.2)
    plates = (
        Plate(0.24, width, 0.43, shell, squareness=3.2, taper=0.14, gloss=0.4, split=True, marks=bands),
        Plate(-0.41, 0.09, 0.09, BLACK),
        Plate(-0.26, width - 0.035, 0.11, shell, squareness=2.6, marks=(Marking(0, -0.2, 0.35, 0.4, band),)),
    )
    horn = _antenna(-0.46, random.uniform(0.6, 1.35), 10, club=0.4, curl=random.uniform(11, 17), girth=0.018)
    return Beetle(plates, (*_legs(0.1, -0.22, 1.0), horn), BLACK)


def _weevil(random: Generator) -> Beetle:
    shell, sheen = _pick(random, [(TAN, CHESTNUT), (RED, CHESTNUT), ((128, 120, 104), BLACK), *METALS[:2]])
    snout, width = random.uniform(0.12, 0.34), random.uniform(0.25, 0.32)
    flecks = _flecks(random, int(random.integers(8)), IVORY)
    plates = (
        Plate(-0.4 - snout / 2, 0.034, snout / 2 + 0.04, shell, sheen, squareness=4, taper=-0.05),
        Plate(-0.35, 0.09, 0.09, shell, sheen, marks=(Marking(0.85, -0.2, 0.4, 0.4, BLACK),)),
        Plate(0.26, width, 0.39, shell, sheen, 2.3, 0.1, gloss=0.35, grooves=6, split=True, marks=flecks),
        Plate(-0.19, 0.17, 0.15, shell, sheen, squareness=2.4, taper=-0.22, gloss=0.35),
    )
    elbow = (Segment(80, 0.17, 0.007, 0.011), Segment(-62, 0.12, 0.007, 0.008), Segment(0, 0.04, 0.02, 0.012))
    feeler = Limb(0.02, -0.4 - 0.6 * snout, elbow)
    return Beetle(plates, (*_legs(0.13, -0.16, 1.05, girth=1.2), feeler), _pick(random, [BLACK, CHESTNUT]))


def _jewel_beetle(random: Generator) -> Beetle:
    shell, sheen = _pick(random, METALS)
    stripe = (Marking(0.5, -0.05, 0.13, 0.9, _pick(random, [(196, 60, 40), (226, 160, 30)])),)
    marks = _pick(random, [stripe, stripe, (), _flecks(random, 5, YELLOW)])
    width = random.uniform(0.19, 0.26)
    plates = (
        Plate(-0.54, 0.125, 0.09, shell, sheen, marks=(Marking(0.9, -0.1, 0.4, 0.7, BLACK),)),
        Plate(0.2, width, 0.55, shell, sheen, 2.5, 0.3, grooves=5, split=True, marks=marks),
        Plate(-0.38, width - 0.02, 0.135, shell, sheen, squareness=3.4, taper=-0.18),
    )
    return Beetle(plates, (*_legs(0.14, -0.32, 0.8, girth=0.8), _antenna(-0.58, 0.26, 7)), (22, 58, 56))


def _chafer(random: Generator) -> Beetle:
    front, sheen = _pick(random, METALS)
    shell, edge = _pick(random, [(front, sheen), (front, sheen), (TAN, CHESTNUT)])
    width, flecks = random.uniform(0.28, 0.36), _flecks(random, int(random.integers(7)), IVORY)
    plates = (
        Plate(-0.49, 0.105, 0.11, front, sheen, squareness=2.8, marks=(Marking(1, 0, 0.3, 0.3, BLACK),)),
        Plate(0.22, width, 0.41, shell, edge, 2.9, 0.05, grooves=3, split=True, marks=flecks),
        Plate(-0.27, width - 0.06, 0.18, front, sheen, squareness=2.7, taper=-0.26),
    )
    feeler = _antenna(-0.53, 0.17, 3, club=2.8, x=0.07, spread=58)
    return Beetle(plates, (*_legs(width - 0.12, -0.24, 0.92, girth=1.25), feeler), (40, 44, 36))


def _legs(x: float, y: float, length: float, girth: float = 1.0) -> list[Limb]:
    """Front, middle and hind: each a thigh, a shin and a foot of three beads."""
    legs = []
    for offset, thigh, knee, ankle in [(0.0, 72, -42, 22), (0.25, 88, 46, -18), (0.42, 116, 44, -16)]:
        reach = length * (1 + 0.4 * offset)
        segments = (
            Segment(thigh, 0.2 * reach, 0.032 * girth, 0.02 * girth),
            Segment(knee, 0.19 * reach, 0.011 * girth, 0.019 * girth),
            *(Segment(bend, 0.045 * reach, 0.005, 0.012) for bend in (ankle, 0, 0)),
        )
        legs.append(Limb(x, y + offset, segments))
    return legs


def _antenna(
    y: float,
    length: float,
    joints: int,
    club: float = 1.0,
    curl: float = 5.0,
    girth: float = 0.01,
    x: float = 0.05,
    spread: float = 32.0,
) -> Limb:
    radii = [girth * (1 + (club - 1) * (joint / (joints - 1)) ** 2) for joint in range(joints)]
    bends = [spread, *[curl] * (joints - 1)]
    segments = (Segment(bend, length / joints, 0.6 * r, r) for bend, r in zip(bends, radii, strict=True))
    return Limb(x, y, tuple(segments), sway=4)


def _flecks(random: Generator, count: int, colour: Colour) -> tuple[Marking, ...]:
    places = random.uniform((0.2, -0.5), (0.8, 0.75), (count, 2)).tolist()
    return tuple(
        Marking(x, y, random.uniform(0.07, 0.16), random.uniform(0.02, 0.05), colour) for x, y in places
    )


def _pick(random: Generator, choices: Sequence[T]) -> T:
    return choices[int(random.integers(len(choices)))]


KINDS: dict[str, Callable[[Generator], Beetle]] = {
    "ladybird": _ladybird,
    "stag beetle": _stag_beetle,
    "longhorn": _longhorn,
    "weevil": _weevil,
    "jewel beetle": _jewel_beetle,
    "chafer": _chafer,
}
