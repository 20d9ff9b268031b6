"""Folders of small generated pictures whose classes overlap as much as a test needs."""

import numpy as np
from PIL import Image

from fewshot_gui import Project

CLASSES = "abcd"


def draw_patterns(folder, numbers, *, classes=CLASSES, noise=0.7, side=12):
    """Write `<class><number>.png` for each number, and return the names. A class is a pattern of colours."""
    folder.mkdir(parents=True, exist_ok=True)
    names = []
    for number in numbers:
        name = classes[number % len(classes)]
        pattern = np.random.default_rng(ord(name)).normal(size=(4, 4, 3))
        varied = pattern + noise * np.random.default_rng([1, number]).normal(size=pattern.shape)
        picture = Image.fromarray((128 + 50 * varied / (1 + noise)).clip(0, 255).astype(np.uint8))
        names.append(f"{name}{number}.png")
        picture.resize((side, side), Image.Resampling.BICUBIC).save(folder / names[-1])
    return names


def by_class(names):
    return {name: [path for path in names if path[0] == name] for name in sorted({path[0] for path in names})}


def start_project(file, folder, **options):
    """Return a project that has read its folder, with the default method on bare pixels."""
    project = Project.create(file, folder, model="pixels", method="prototypical", **options)
    project.embed()
    return project
