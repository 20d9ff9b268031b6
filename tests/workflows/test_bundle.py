"""What the self-test does not reach, and a packager may leave out. FEWSHOT_BUNDLE names the program."""

import csv
import os
import shutil
import subprocess
from datetime import datetime
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from fewshot_gui.methods import METHODS
from tests.cards import draw_clip

pytestmark = pytest.mark.skipif(
    "FEWSHOT_BUNDLE" not in os.environ, reason="needs a bundle (set FEWSHOT_BUNDLE)"
)


@pytest.fixture
def fewshot(tmp_path):
    """Runs the bundle, with no downloaded weights to fall back on."""

    def run(*words):
        command = [Path(os.environ["FEWSHOT_BUNDLE"]).absolute(), *words]
        offline = {"HF_HOME": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
        finished = subprocess.run(command, env=os.environ | offline, capture_output=True, text=True)
        assert finished.returncode == 0, finished.stderr
        return finished.stdout

    return run


@pytest.fixture
def examples(folder, kinds, tmp_path):
    for name, paths in list(kinds.items())[:2]:
        (tmp_path / "examples" / name).mkdir(parents=True)
        for path in paths:
            shutil.copy(folder / path, tmp_path / "examples" / name)
    return tmp_path / "examples"


def test_every_decoder_and_a_method_that_is_loaded_by_name(fewshot, examples, tmp_path):
    (images := tmp_path / "formats").mkdir()
    shutil.copy(Path(__file__).parents[1] / "images" / "scene.heic", images)
    with Image.open(next(examples.rglob("*.jpg"))) as image:
        for suffix in ("avif", "jp2", "webp", "png"):
            image.save(images / f"a.{suffix}")
        image.convert("L").convert("I;16").save(images / "a.tif", compression="tiff_lzw")
        deep = np.asarray(image.convert("RGB"), np.uint16) * 257
    (images / "deep.png").write_bytes(imagecodecs.png_encode(deep))
    for compression in ("lzw", "zlib", "zstd", "lzma", "jpeg2000", "jpegxl", "lerc"):
        tifffile.imwrite(images / f"{compression}.tif", deep, photometric="rgb", compression=compression)
    out = tmp_path / "out.csv"
    fewshot("classify", images, "--support", examples, "--out", out, "--method", list(METHODS)[-1])
    with out.open(encoding="utf-8-sig", newline="") as file:
        read = {row["path"] for row in csv.DictReader(file) if row["status"] in ("predicted", "unknown")}
    assert read == {each.name for each in images.iterdir()}


def test_a_clip_is_decoded_and_has_its_time(fewshot, examples, tmp_path):
    draw_clip(tmp_path / "clips" / "a.mp4", ["fox", "hare"], datetime(2024, 3, 1, 6))
    fewshot("classify", tmp_path / "clips", "--support", examples, "--out", tmp_path / "out.csv")
    last = (tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines()[-1]
    assert last.startswith("a.mp4#t=2,")
    assert "06:00:02" in last


@pytest.mark.parametrize("name", ["model.onnx", "report.html"])
def test_the_exports_that_need_most(fewshot, labelled, tmp_path, name):
    labelled.close()
    fewshot("export", tmp_path / "beetles.fewshot", "--out", tmp_path / name)
    assert (tmp_path / name).stat().st_size > 10_000


def test_training_a_trunk(fewshot, examples, tmp_path):
    """Adapting uses the same libraries, and takes minutes."""
    options = "--model", "conv4", "--size", "28", "--steps", "2", "--hold-out", "0"
    fewshot("train", examples, "--out", tmp_path / "model", *options)
    assert (tmp_path / "model" / "model.safetensors").is_file()
