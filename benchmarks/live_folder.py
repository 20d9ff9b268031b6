"""Makes the folders of the live benchmark."""

import os
import shutil
from pathlib import Path

import numpy as np
from baseline import DATA
from PIL import Image

from fewshot_gui import Project
from fewshot_gui.backbones import Cache, Known, embed_files, load_model
from fewshot_gui.images import scan

CROPS = 2000
EVEN_CLASSES = 20
NOISE = 0.3  # of each channel's standard deviation


def draw_sources(classes: int, random: np.random.Generator) -> list[Path]:
    """Return the image that each crop is cut from. Past 20 classes, a class's share is 1 / its rank."""
    sets = [DATA / "train" / "grocery_fruit", DATA / "large" / "grocery81", *sorted(DATA.glob("train/*/"))]
    folders: dict[str, Path] = {}
    for folder in (each for data_set in sets for each in sorted(data_set.glob("*/"))):
        folders.setdefault(folder.name, folder)
    if classes > len(folders):
        raise SystemExit(f"The training sets have {len(folders)} classes.")
    files = [sorted(folder.iterdir()) for folder in list(folders.values())[:classes]]
    originals = [file for own in files for file in own]
    if classes <= EVEN_CLASSES:
        return [originals[row] for row in random.integers(len(originals), size=CROPS)]
    weights = np.concatenate([np.full(len(own), 1 / rank / len(own)) for rank, own in enumerate(files, 1)])
    rows = random.choice(len(originals), CROPS - classes, p=weights / weights.sum())
    return [own[0] for own in files] + [originals[row] for row in rows]


def make_project(scratch: Path, count: int, label_count: int, classes: int) -> None:
    random, model, folder = np.random.default_rng(0), load_model("default"), scratch / "large"
    sources = draw_sources(classes, random)
    (scratch / "crops").mkdir(parents=True)
    crops = [scratch / "crops" / f"{number}.jpg" for number in range(CROPS)]
    for source, crop in zip(sources, crops, strict=True):
        image = Image.open(source).convert("RGB")
        insets = random.uniform(0, 0.2, (2, 2)) * image.size
        image.crop((*insets[0], *(image.size - insets[1]))).save(crop)
    real = embed_files(model, crops).astype(np.float32)

    for row in range(count):
        if row % 1000 == 0:
            (site := folder / f"site {row // 1000:04}").mkdir(parents=True)
        os.link(crops[row % CROPS], site / f"IMG_{row:07}.jpg")
    cache, files = Cache(), scan(folder)
    digests = np.frombuffer(random.bytes(16 * count), "V16")
    cache.files.remember(folder, files, Known(digests, 1.7e9 + 60.0 * random.permutation(count)))
    with cache.embeddings(model) as embeddings:
        for start in range(0, count, CROPS):
            noisy = real + NOISE * real.std(0) * random.standard_normal(real.shape, np.float32)
            embeddings.extend(digests[start : start + CROPS], noisy[: count - start])

    with Project.create(scratch / "large.fewshot", folder) as project:
        labels: dict[str, list[str]] = {}
        for row in random.permutation(count)[:label_count]:
            labels.setdefault(sources[row % CROPS].parent.name, []).append(files.paths[row])
        project.label_many(labels)
        project.predictions()[0]  # prepares the folder, as its first opening would have


def make_new_folder(scratch: Path, classes: int = 5, shots: int = 5) -> None:
    """Copy the crops, and some examples, with trailing bytes so that no cache knows them."""
    copies = {scratch / "new" / crop.name: crop for crop in (scratch / "crops").iterdir()}
    for folder in sorted((DATA / "train" / "grocery_fruit").glob("*/"))[:classes]:
        copies |= {
            scratch / "examples" / folder.name / each.name: each for each in sorted(folder.iterdir())[:shots]
        }
    shutil.rmtree(scratch / "new", ignore_errors=True)
    for copy, original in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(original.read_bytes() + os.urandom(8))


def make_photos(folder: Path, count: int) -> None:
    """Links to six photos. Each is decoded when it is shown, as the window knows images by their paths."""
    shutil.rmtree(folder, ignore_errors=True)
    if count:
        folder.mkdir()
        photos = [Path(shutil.copy(each, folder)) for each in sorted((DATA / "camera").glob("*.jpg"))]
        for number in range(count - len(photos)):
            os.link(photos[number % len(photos)], folder / f"{number:05}.jpg")
