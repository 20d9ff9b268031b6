import contextlib
import itertools
import random
import sys

import pytest
from PIL import Image

from fewshot_gui import Project

CLASSES = [
    "crack/scratch",
    "..",
    "CON",
    "Cat",
    "cat",
    "NA",
    "001",
    "=1+1",
    "'=x",
    "<b>x</b>",
    "Löwe, 猫",
    "猫" * 200,
]
PATHS = [
    *(
        "a/IMG_0001.JPG",
        "b/IMG_0001.JPG",
        "a.jpg",
        "a.png",
        "a_IMG_0001.jpg",
        "照片/猫.jpg",
        "cafe\u0301.jpg",
    ),
    *("=cmd.jpg", "test/my test_1.jpg", "a/100% #1&2.jpg", "v1.2/x.y.tif"),
    "caf\udce9.jpg" if sys.platform == "linux" else "cafe.jpg",
]


@pytest.fixture
def awkward_labels():
    return dict(zip(PATHS, CLASSES, strict=True))


@pytest.fixture
def blank(tmp_path):
    """An unread project with no labels, on small images with awkward names and on `spare.jpg`."""
    folder = tmp_path / "photos"
    for number, path in enumerate([*PATHS, "spare.jpg"]):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (24, 16), (19 * number, 255 - 19 * number, 90)).save(folder / path)
    with Project.create(tmp_path / "photos.fewshot", folder, model="pixels") as project:
        yield project


@pytest.fixture
def awkward(blank, awkward_labels):
    """`blank`, with one image in each of the awkward classes."""
    blank.label_many({name: [path] for path, name in awkward_labels.items()})
    return blank


@pytest.fixture
def labels_of():
    """A project's confirmed labels, by path."""
    return lambda project: {p.path: p.label for p in project.predictions() if p.status == "confirmed"}


@pytest.fixture
def photos(tmp_path):
    """Makes distinct small images at these paths under a folder, and returns the folder."""
    colours = itertools.count(1)

    def photos(paths, folder="images", **options):
        for path in paths:
            (file := tmp_path / folder / path).parent.mkdir(parents=True, exist_ok=True)
            noise = random.Random(next(colours)).randbytes(16 * 16 * 3)
            Image.frombytes("RGB", (16, 16), noise).save(file, **options)
        return tmp_path / folder

    return photos


@pytest.fixture
def project_on(tmp_path):
    """Makes an unread project with the quickest model, and closes it after the test."""
    numbers = itertools.count()
    with contextlib.ExitStack() as projects:
        yield lambda folder, **options: projects.enter_context(
            Project.create(tmp_path / f"{next(numbers)}.fewshot", folder, model="pixels", **options)
        )
