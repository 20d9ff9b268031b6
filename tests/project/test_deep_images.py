"""A folder of deep images shares its ranges, so that brightness tells classes apart."""

import csv

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

from fewshot_gui import Project
from fewshot_gui.cli import main
from fewshot_gui.images import decode

PATTERN = np.linspace(0, 1, 256).reshape(16, 16)
PEAKS = {"weak": 1000, "strong": 4000}  # each nearly fills a range of its own, of 10 and 12 bits


def write(file, peak, seed=0):
    """The second channel is alike in all files, and far brighter."""
    noise = np.random.default_rng(seed).uniform(0.98, 1, PATTERN.shape)
    file.parent.mkdir(parents=True, exist_ok=True)
    values = np.stack([peak * PATTERN * noise, 60_000 * PATTERN]).astype(np.uint16)
    tifffile.imwrite(file, values, imagej=True, metadata={"axes": "CYX"})
    return file


@pytest.fixture
def plate(tmp_path):
    for name, peak in PEAKS.items():
        for number in range(4):
            write(tmp_path / "plate" / name / f"{number}.tif", peak, number)
    with Project.create(tmp_path / "p.fewshot", tmp_path / "plate", model="pixels") as project:
        yield project


def brightest(project, file):
    """The highest level of the first two channels, as the model sees them."""
    display = project.pipeline.store.state.framing.display
    return pytest.approx(np.asarray(decode(file, display=display).image).max((0, 1))[:2].tolist(), abs=3)


def test_a_dim_image_looks_dim_and_each_channel_has_its_own_range(plate, tmp_path):
    plate.frame(tiles=2)
    with Project.open(tmp_path / "p.fewshot") as reopened:
        assert brightest(reopened, plate.folder / "weak/0.tif") == [64, 255]
        assert brightest(reopened, plate.folder / "strong/0.tif") == [255, 255]
    plate.frame(intensity="each")
    assert brightest(plate, plate.folder / "weak/0.tif") == [248, 233]


def test_a_brighter_image_is_not_cut_off_and_a_photo_stays_as_it_is(plate, tmp_path):
    display = plate.pipeline.store.state.framing.display
    brighter = np.asarray(decode(write(tmp_path / "brighter.tif", 16_000), display=display).image)
    assert brighter[..., 0].mean() == pytest.approx(127, abs=3)
    Image.new("RGB", (8, 8), (90, 30, 0)).save(tmp_path / "photo.png")
    assert brightest(plate, tmp_path / "photo.png") == [90, 30]


def test_a_photo_among_deep_images_keeps_its_colour_profile(plate, tmp_path):
    display = plate.pipeline.store.state.framing.display
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"####").replace(b"bXYZ", b"rXYZ").replace(b"####", b"bXYZ")
    Image.new("RGB", (8, 8), (200, 0, 0)).save(tmp_path / "photo.png", icc_profile=swapped)
    assert decode(tmp_path / "photo.png", display=display).image.getpixel((0, 0)) == (0, 0, 200)


@pytest.mark.parametrize("support", ["plate", "p.fewshot"])
def test_a_batch_of_dim_images_is_judged_by_the_ranges_of_the_examples(plate, tmp_path, support):
    plate.label_many({name: [f"{name}/{number}.tif" for number in range(4)] for name in PEAKS})
    for number in range(8):
        write(tmp_path / "batch" / f"{number}.tif", PEAKS["weak"], 10 + number)
    command = f"classify {tmp_path}/batch --support {tmp_path}/{support} --out {tmp_path}/out.csv"
    assert main([*command.split(), "--model", "pixels"]) == 0
    with (tmp_path / "out.csv").open() as table:
        assert {row["nearest"] for row in csv.DictReader(table)} == {"weak"}
