"""Finding subjects of 64 to 256 px that are pasted into crops of camera photos, with and without tiles.

python benchmarks/small_subjects.py

Each set gives four classes, and each is a decoy for the others. The examples and the queries have their
backgrounds from different photos.
"""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from baseline import DATA, eval_folders, table, with_mean
from PIL import Image
from sklearn.metrics import roc_curve

from fewshot_gui import Project
from fewshot_gui.images import class_folders, decode

WIDTH, HEIGHT, TILES = 1280, 960, (6, 4)
CLASSES, SHOTS, QUERIES = 4, 10, 100
EXAMPLES = CLASSES * SHOTS // 2  # with two subjects each


@dataclass(frozen=True)
class Scene:
    file: Path
    boxes: dict[str, tuple[float, float, float, float]]


def compose(folder: Path, into: Path, photos: list[Image.Image]) -> list[Scene]:
    """The examples, then the queries, which have from no subject to two. No subject is used twice."""
    random, scenes = np.random.default_rng(0), []
    ample = {name: files for name, files in class_folders(folder).items() if len(files) >= 30}
    names = random.permutation(list(ample))[:CLASSES].tolist()
    decks = {name: random.permutation(np.array(ample[name])).tolist() for name in names}
    for number in range(EXAMPLES + QUERIES):
        if number < EXAMPLES:
            photo, shown = photos[number % 3], [names[number % 4], names[(number + 1 + number // 4 % 3) % 4]]
        else:
            photo, shown = photos[3 + number % 3], random.permutation(names)[: random.integers(3)].tolist()
        left, top = random.integers(photo.width - WIDTH), random.integers(photo.height - HEIGHT)
        scene, boxes = photo.crop((left, top, left + WIDTH, top + HEIGHT)), {}
        for name, half in zip(shown, random.permutation(2), strict=False):
            if decks[name]:
                side = round(64 * 4 ** random.random())
                x, y = half * WIDTH // 2 + random.integers(WIDTH // 2 - side), random.integers(HEIGHT - side)
                scene.paste(decode(decks[name].pop()).image.resize((side, side)), (x, y))
                boxes[name] = x / WIDTH, y / HEIGHT, (x + side) / WIDTH, (y + side) / HEIGHT
        scene.save(file := into / f"{number:03}.jpg", quality=92)
        scenes.append(Scene(file, boxes))
    return scenes


def recalls(project: Project, scenes: list[Scene], *, boxed: bool) -> list[float]:
    """At 5% false alarms, as means over the classes: of all, of the larger subjects, and with no decoys."""
    examples, queries = scenes[:EXAMPLES], scenes[EXAMPLES:]
    names = sorted({name for scene in examples for name in scene.boxes})
    project.unlabel([scene.file for scene in examples])
    for name in names:
        project.reject([scene.file for scene in examples if name not in scene.boxes], name)
        for scene in examples:
            if name in scene.boxes:
                project.label(scene.file, name, box=scene.boxes[name] if boxed else None)
    distances, found = [project.prediction(scene.file).distances for scene in queries], []
    for name in names:
        truth = np.array([name in scene.boxes for scene in queries])
        scores = np.array([-each[name] for each in distances])
        sides = np.array(
            [WIDTH * (box[2] - box[0]) if (box := scene.boxes.get(name)) else 0 for scene in queries]
        )
        empty = np.array([not scene.boxes for scene in queries])
        for rows in (np.ones_like(truth), ~truth | (sides >= 128), truth | empty):
            false_alarms, hits, _ = roc_curve(truth[rows], scores[rows], drop_intermediate=False)
            found.append(hits[false_alarms <= 0.05].max())
    return (100 * np.reshape(found, (-1, 3)).mean(0)).tolist()


def main() -> None:
    photos, rows = [decode(file).image for file in sorted((DATA / "camera").glob("*.jpg"))], []
    for folder in eval_folders():
        with tempfile.TemporaryDirectory() as scratch:
            (images := Path(scratch, "scenes")).mkdir()
            scenes = compose(folder, images, photos)
            with Project.create(Path(scratch, "p.fewshot"), images, multi_label=True) as project:
                row: list[object] = [folder.name]
                for tiles, boxing in ((None, [False]), (TILES, [False, True])):
                    project.frame(tiles=tiles)
                    project.embed()
                    row += [each for boxed in boxing for each in recalls(project, scenes, boxed=boxed)]
        rows.append(row)
    ways = "Whole image", "Tiles", "Tiles and boxes"
    headings = [way + which for way in ways for which in ("", ", from 128 px", ", no decoys")]
    table(["Recall at 5% false alarms", *headings], with_mean(rows))


if __name__ == "__main__":
    main()
