"""Trays of beetles among seeds, for finding and counting objects."""

from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw

from fewshot_gui.images.demo.beetles import KINDS
from fewshot_gui.images.demo.painting import cut_out, on_card
from fewshot_gui.items import Box

_WIDTH, _HEIGHT = 640, 480
_KINDS = ("ladybird", "stag beetle", "jewel beetle")
_TRIES = 30  # to find room for a thing


def draw_trays(folder: Path, count: int = 24, seed: int = 0) -> dict[str, list[tuple[str, Box]]]:
    """Fills `folder`, and returns the class and box of every beetle in each relative path."""
    folder.mkdir(parents=True, exist_ok=True)
    random, truth = np.random.default_rng(seed), {}
    for number in range(count):
        path = f"tray_{number + 1:02}.jpg"
        picture, truth[path] = _tray(random)
        picture.save(folder / path, quality=90, subsampling=0)
    return truth


def _tray(random: Generator) -> tuple[Image.Image, list[tuple[str, Box]]]:
    layer = Image.new("RGBA", (_WIDTH, _HEIGHT))
    taken: list[Box] = []
    beetles = []
    for kind in (*_KINDS, *random.choice(_KINDS, random.integers(2, 8)).tolist()):
        beetle = cut_out(KINDS[kind](random), random.uniform(62, 84), random)
        box = _place(beetle, layer, taken, random)
        if box:
            beetles.append((kind, box))
    for _ in range(random.integers(4, 10)):
        _place(_seed(random), layer, taken, random)
    return on_card(layer, random), beetles


def _place(thing: Image.Image, layer: Image.Image, taken: list[Box], random: Generator) -> Box | None:
    """Paste a thing where nothing else is, and return its box, or None if there was no room."""
    for x, y in random.integers(
        4, (_WIDTH - thing.width - 4, _HEIGHT - thing.height - 4), (_TRIES, 2)
    ).tolist():
        box = Box(x / _WIDTH, y / _HEIGHT, (x + thing.width) / _WIDTH, (y + thing.height) / _HEIGHT)
        if not any(map(box.meets, taken)):
            layer.alpha_composite(thing, (x, y))
            taken.append(box)
            return box
    return None


def _seed(random: Generator) -> Image.Image:
    """A seed's husk. Painted at twice the size, because Pillow does not smooth edges."""
    length, width = int(random.integers(40, 80)), int(random.integers(16, 30))
    colour = np.array([168, 134, 84]) * random.uniform(0.6, 1.15)
    husk = Image.new("RGBA", (length, width))
    draw = ImageDraw.Draw(husk)
    draw.ellipse((0, 0, length - 1, width - 1), tuple(colour.astype(int).tolist()))
    draw.line((4, width // 2, length - 5, width // 2), tuple((0.7 * colour).astype(int).tolist()), 2)
    return husk.rotate(random.uniform(0, 180), Image.Resampling.BILINEAR, expand=True).reduce(2)
