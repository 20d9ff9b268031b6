"""Paints a beetle as if it were photographed from above, on tinted card, lit from the top left."""

import cmath
import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFilter

from fewshot_gui.images.demo.anatomy import Beetle, Colour, Limb, Plate
from fewshot_gui.items import Floats

_SIDE = 384
_CARDS = [(238, 230, 212), (214, 226, 204), (208, 222, 228), (236, 218, 202), (226, 224, 218)]
_TO_LIGHT = complex(-0.36, -0.48)  # in the picture's plane; points and directions are x + iy
_LIGHT_HEIGHT = 0.8


@dataclass(frozen=True)
class _Pose:
    """Takes a point of the beetle to `centre + turn * point`, in pixels."""

    centre: complex
    turn: complex


def photograph(beetle: Beetle, random: Generator) -> Image.Image:
    """The beetle in a random pose."""
    centre = _SIDE * complex(*random.normal(0.5, 0.012, 2))
    pose = _Pose(centre, cmath.rect(_SIDE / 2 * random.uniform(0.92, 1.1), random.normal(0, 0.55)))
    return on_card(_paint(beetle, pose, _SIDE, random), random)


def cut_out(beetle: Beetle, length: float, random: Generator) -> Image.Image:
    """The beetle facing any way, about `length` pixels long, on as small a transparent ground as holds it."""
    side = round(2 * length)
    pose = _Pose(side * (0.5 + 0.5j), cmath.rect(0.7 * length, random.uniform(0, math.tau)))
    body = _paint(beetle, pose, side, random)
    return body.crop(body.getchannel("A").point(lambda alpha: alpha // 64).getbbox())


def on_card(bodies: Image.Image, random: Generator) -> Image.Image:
    """RGBA beetles on their background."""
    picture = _card(bodies.getchannel("A"), random)
    picture.paste(bodies, mask=bodies)
    return picture


def _paint(beetle: Beetle, pose: _Pose, side: int, random: Generator) -> Image.Image:
    """The beetle alone, as an RGBA square."""
    layer = np.array(_paint_limbs(beetle, pose, side, random))
    pixels = np.arange(side, dtype=np.float32)
    points = ((pixels + 1j * pixels[:, None] - pose.centre) / pose.turn).ravel()
    x, y = points.real.astype(np.float32), points.imag.astype(np.float32)
    for plate in beetle.plates:
        near = np.flatnonzero((np.abs(y - plate.y) < plate.length) & (np.abs(x) < plate.width * 1.2))
        paint, cover = _paint_plate(plate, x[near], y[near], pose, random)
        under = layer.reshape(-1, 4)[near]
        layer.reshape(-1, 4)[near] = under + (paint - under) * cover[:, None]
    return Image.frombytes("RGBa", (side, side), layer.tobytes()).convert("RGBA")


def _card(outline: Image.Image, random: Generator) -> Image.Image:
    """The background, with the beetle's shadow. Both are soft, so they are painted at a quarter size."""
    small = outline.reduce(4)
    shadow = np.asarray(small.rotate(0, translate=(2, 3)).filter(ImageFilter.GaussianBlur(1.7))) / 255
    across, down = (np.linspace(-1, 1, side) for side in small.size)
    light = 1.03 - 0.05 * ((across + 0.3) ** 2 + (down[:, None] + 0.4) ** 2)
    light += random.normal(0, 0.004, light.shape)
    tint = np.array(_CARDS[random.integers(len(_CARDS))]) + random.normal(0, 2, 3)
    card = tint * (light * (1 - 0.5 * shadow))[..., None]
    return Image.fromarray(card.clip(0, 255).astype(np.uint8)).resize(outline.size, Image.Resampling.BILINEAR)


def _paint_limbs(beetle: Beetle, pose: _Pose, size: int, random: Generator) -> Image.Image:
    """Premultiplied RGBA. Painted at twice the size, because Pillow does not smooth edges."""
    layer = Image.new("RGBA", (2 * size, 2 * size))
    draw = ImageDraw.Draw(layer)
    scale = 2 * abs(pose.turn)
    for limb in beetle.limbs:
        for side in (1, -1):
            joints = [2 * (pose.centre + pose.turn * joint) for joint in _joints(limb, side, random)]
            for segment, start, end in zip(limb.segments, joints, joints[1:], strict=False):
                base, tip = segment.base * scale, segment.tip * scale
                # Narrower, paler strokes towards the light make the limb look round.
                for width, paler in [(1.0, 0), (0.6, 22), (0.22, 70)]:
                    shift = _TO_LIGHT * (1 - width)
                    outline = _capsule(start + shift * base, base * width, end + shift * tip, tip * width)
                    draw.polygon(outline, fill=tuple(channel + paler for channel in beetle.limb_colour))
    return layer.convert("RGBa").reduce(2)


def _joints(limb: Limb, side: int, random: Generator) -> list[complex]:
    joints, heading = [complex(side * limb.x, limb.y)], 0.0
    for segment in limb.segments:
        heading += math.radians(segment.bend + random.normal(0, limb.sway))
        joints.append(joints[-1] + segment.length * complex(side * math.sin(heading), -math.cos(heading)))
    return joints


def _capsule(start: complex, base: float, end: complex, tip: float) -> list[tuple[float, float]]:
    along = cmath.phase(end - start)
    arc = [along + math.pi * (step / 4 - 0.5) for step in range(5)]
    points = [end + cmath.rect(tip, angle) for angle in arc] + [start - cmath.rect(base, a) for a in arc]
    return [(point.real, point.imag) for point in points]


def _paint_plate(plate: Plate, x: Floats, y: Floats, pose: _Pose, random: Generator) -> tuple[Floats, Floats]:
    """The opaque colour [n, 4] at n points, and how much of each pixel the plate covers [n]."""
    along = (y - plate.y) / plate.length
    across = x / (plate.width * (1 - plate.taper * along))
    edge = np.abs(across) ** plate.squareness + np.abs(along) ** plate.squareness  # 1 on the outline
    pixels = abs(pose.turn) * min(plate.width, plate.length)
    cover = ((1 - edge) * pixels / plate.squareness).clip(0, 1)

    # The surface's normal: that of a dome, with pits, grooves and the seam between the wing cases.
    pits = random.standard_normal((2, len(x)), dtype=np.float32) * (0.05 - 0.04 * plate.gloss)
    meridian = across / np.sqrt((1 - 0.7 * along**2).clip(0.1))
    groove = np.sin(2 * math.pi * plate.grooves * meridian)
    seam = np.exp(-np.abs(x) / 0.009) * plate.split
    normal_x = 0.92 * across + 0.022 * plate.grooves * groove - np.sign(x) * seam + pits[0]
    normal_y = 0.92 * along * np.abs(along) ** (0.6 * (plate.squareness - 2)) + pits[1]
    normal = np.stack([normal_x, normal_y, np.sqrt((1 - edge).clip(0.02))])
    normal /= np.sqrt((normal**2).sum(0))

    light = _TO_LIGHT * abs(pose.turn) / pose.turn
    lit = (_direction(light, _LIGHT_HEIGHT) @ normal).clip(0)
    mirrored = (_direction(light, _LIGHT_HEIGHT + 1) @ normal).clip(0.5)
    bounced = (_direction(-light, 0.3) @ normal).clip(0.1) ** 8
    shine = plate.gloss * (0.62 * mirrored**110 + 0.16 * mirrored**14 + 0.13 * bounced)
    colour = _pigment(plate, np.abs(across), along, normal[2]) * (0.3 + 0.82 * lit) * (1 - 0.75 * seam)
    colour += (255 - colour) * shine
    return np.vstack([colour.clip(0, 255), np.full_like(x, 255)]).T, cover


def _pigment(plate: Plate, across: Floats, along: Floats, facing: Floats) -> Floats:
    """[3, n] before lighting."""
    colour = _column(plate.colour) + np.zeros_like(along)
    if plate.sheen:
        colour += (_column(plate.sheen) - colour) * (1.25 * (1 - facing**2)).clip(0, 1)
    for mark in plate.marks:
        distance = np.sqrt(((across - mark.x) / mark.width) ** 2 + ((along - mark.y) / mark.length) ** 2)
        colour += (_column(mark.colour) - colour) * ((1 - distance) * 7 + 0.5).clip(0, 1)
    return colour


def _column(colour: Colour) -> Floats:
    return np.array(colour, np.float32)[:, None]


def _direction(planar: complex, height: float) -> Floats:
    return np.array([planar.real, planar.imag, height], np.float32) / math.hypot(abs(planar), height)
