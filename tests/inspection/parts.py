"""Drawn washers on a belt, some of them with a fault."""

import numpy as np
from PIL import Image, ImageDraw

from fewshot_gui import Project

FAULT = 0.72, 0.5  # where it is, in shares of the image


def draw_part(file, seed, fault=None):
    """Draw a washer. The fault "stain" is a dark spot on its right, and "paint" a red square there."""
    noise = np.random.default_rng(seed)
    image = Image.new("RGB", (112, 112), (40, 60, 50))
    pen, (x, y) = ImageDraw.Draw(image), 56 + noise.integers(-2, 3, 2)
    pen.ellipse((x - 42, y - 42, x + 42, y + 42), (190, 190, 180))
    pen.ellipse((x - 12, y - 12, x + 12, y + 12), (40, 60, 50))
    if fault == "stain":
        pen.ellipse((76, 52, 85, 61), (70, 50, 30))
    if fault == "paint":
        pen.rectangle((72, 48, 88, 64), (220, 30, 30))
    pixels = np.asarray(image) + noise.normal(0, 3, (112, 112, 3))
    file.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file)


GOOD = [f"good{number}.png" for number in range(16)]
STAINED = ["stain0.png", "stain1.png", "stain2.png"]
PAINTED = ["paint0.png", "paint1.png"]


def parts_project(root):
    """Return a read project of washers, in which ten are labelled good and no class is normal yet."""
    for seed, name in enumerate([*GOOD, *STAINED, *PAINTED]):
        draw_part(root / "parts" / name, seed, name[:5])
    project = Project.create(root / "parts.fewshot", root / "parts")
    project.label(GOOD[:10], "good")
    project.embed()
    return project
