"""One folder of the files that break other tools, on the command line and in the window."""

import csv
import io
import shutil
import struct
import sys
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps
from PySide6.QtCore import Qt

from fewshot_gui import Project, export
from fewshot_gui.cli import main

SMOOTH = Qt.TransformationMode.SmoothTransformation
UNREADABLE = {"half.jpg": "damaged", "empty.jpg": "empty", "bomb.png": "too large"}
LOOPS = {} if sys.platform == "win32" else {"照片/loop": "link"}  # a link needs a privilege there


@pytest.fixture
def awkward(folder, kinds):
    """Adds to the folder. Gives each added file that should be sorted, with the file that it is like."""
    original = next(iter(kinds.values()))[4]
    image = Image.open(folder / original).convert("RGB")
    image.convert("L").save(folder / "grey.png")
    grey = np.asarray(image.convert("L"))
    (exif := Image.Exif())[0x0112] = 6
    image.rotate(90).save(folder / "sideways.JPG", exif=exif, quality=95)
    Image.fromarray(grey.astype(np.uint16) * 16).save(folder / "deep.png")
    Image.fromarray(np.where(np.arange(grey.size).reshape(grey.shape), grey / 255, np.nan).astype("f4")).save(
        folder / "float.tif"
    )
    Image.merge("LA", [Image.new("L", image.size), ImageOps.invert(image.convert("L"))]).save(
        folder / "strokes.png"
    )
    image.convert("CMYK").save(folder / "cmyk.Jpeg", quality=95)
    image.save(folder / "dog.jpg", "PNG")
    (folder / "照片").mkdir()
    names = [
        "照片/a.webp",
        "照片/a.avif",
        "cafe\u0301.tif",
        *["caf\udce9.bmp"] * (sys.platform == "linux"),
    ]
    for name in names:
        image.save(folder / name)

    (folder / "half.jpg").write_bytes((folder / original).read_bytes()[:4000])
    (folder / "empty.jpg").touch()
    Image.new("1", (1, 1)).save(png := io.BytesIO(), "PNG")
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + png.getvalue()[24:29]
    (folder / "bomb.png").write_bytes(
        png.getvalue()[:12] + header + zlib.crc32(header).to_bytes(4) + png.getvalue()[33:]
    )
    (folder / "__MACOSX").mkdir()
    for litter in ("._x.jpg", "__MACOSX/x.jpg", "Thumbs.db"):
        (folder / litter).write_bytes(b"\0")
    for path in LOOPS:
        (folder / path).symlink_to(folder)
    coloured = dict.fromkeys(["sideways.JPG", "cmyk.Jpeg", "dog.jpg", *names], original)
    return coloured | dict.fromkeys(["deep.png", "float.tif", "strokes.png"], "grey.png")


def test_classify_sorts_each_like_its_plain_copy(awkward, folder, kinds, tmp_path, capsys):
    for name, paths in kinds.items():
        (tmp_path / "support" / name).mkdir(parents=True)
        for number, path in enumerate(paths[:3]):
            shutil.copy(folder / path, tmp_path / "support" / name / f"{number}.jpg")
    out = tmp_path / "out.csv"
    assert main(["classify", str(folder), "--support", str(tmp_path / "support"), "--out", str(out)]) == 0

    with out.open(encoding="utf-8-sig") as file:
        rows = {row["path"]: row for row in csv.DictReader(file)}
    assert len(rows) == sum(map(len, kinds.values())) + len(awkward) + len(UNREADABLE) + 1
    for path, like in awkward.items():
        assert rows[path.encode(errors="backslashreplace").decode()]["nearest"] == rows[like]["nearest"] != ""
    assert {path for path, row in rows.items() if row["status"] == "unreadable"} == set(UNREADABLE)
    skipped = dict(
        line.split(": ", 2)[1:] for line in capsys.readouterr().err.splitlines() if "Skipped" in line
    )
    assert all(cause in skipped[path] for path, cause in (UNREADABLE | LOOPS).items())


def test_the_window_shows_and_labels_each(awkward, folder, newcomer):
    newcomer.open(folder)

    def seen(path):
        newcomer.click(path)
        preview = newcomer.panels.inspector.preview.large.image.scaled(24, 24)
        return np.array(preview.constBits(), int)

    for path, like in awkward.items():
        assert np.abs(seen(like) - seen(path)).mean() < 4, path
        newcomer.type("b")
        newcomer.answer("beetle")
    assert sorted(newcomer.examples("beetle")) == sorted(awkward)
    assert newcomer.panels.status.problems.text() == "3 unreadable" + ", 1 left out" * len(LOOPS)


@pytest.fixture
def wells(tmp_path):
    """Two-channel images whose second channel is four times as bright in one class, and alike otherwise."""
    (folder := tmp_path / "wells").mkdir()
    for number in range(8):
        noise = np.random.default_rng(number // 2).integers(900, 1000, (2, 32, 32), np.uint16)
        noise[1] *= 4 if number % 2 else 1
        tifffile.imwrite(folder / f"{'bright' if number % 2 else 'dim'}{number}.tif", noise, imagej=True)
    return folder


def test_one_range_lets_brightness_be_the_class_and_reaches_exported_copies(wells, tmp_path):
    with Project.create(tmp_path / "p.fewshot", wells, model="pixels") as project:
        project.embed()
        project.label_many({"dim": ["dim0.tif"], "bright": ["bright1.tif"]})
        project.frame(channels=2, intensity=(0, 5100))
    with Project.open(tmp_path / "p.fewshot") as project:
        project.embed()
        assert all(each.path.startswith(each.nearest) for each in project.predictions())
        export(project, tmp_path / "out", format="folders")
    for name, level in (("dim/dim0.png", 47.5), ("bright/bright1.png", 190)):
        assert np.asarray(Image.open(tmp_path / "out" / name)).mean((0, 1)) == pytest.approx(level, abs=1)


def test_classify_takes_channels_and_a_measured_range_and_names_what_it_cannot_read(wells, tmp_path, capsys):
    for name, file in (("dim", "dim0.tif"), ("bright", "bright1.tif")):
        (tmp_path / "support" / name).mkdir(parents=True)
        shutil.copy(wells / file, tmp_path / "support" / name)
    for number in range(25):
        (wells / f"{number:02}.czi").touch()
    (wells / "film.mkv").touch()
    command = ["classify", wells, "--support", tmp_path / "support", "--out", tmp_path / "out.csv"]
    assert main([*map(str, command), "--model", "pixels", "--channels", "2", "--intensity", "folder"]) == 0

    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert [row["path"].startswith(row["nearest"] or "?") for row in csv.DictReader(file)] == [True] * 8
    said = capsys.readouterr().err
    assert all(words in said for words in ("00.czi: microscope", "5 more: microscope", "1 more: videos"))


def test_the_window_shows_the_chosen_channel_and_range_until_it_is_undone(wells, newcomer, tmp_path):
    Project.create(tmp_path / "p.fewshot", wells, model="pixels").close()
    newcomer.open(tmp_path / "p.fewshot")

    def colours(path):
        """The mean of the preview, and of the thumbnail."""
        newcomer.click(path)
        newcomer.grid.viewport().repaint()
        newcomer.settle()
        pictures = (
            newcomer.panels.inspector.preview.large.image,
            newcomer.project.thumbnails.get_any_size(path),
        )
        return np.array([each.scaled(3, 3, mode=SMOOTH).pixelColor(1, 1).getRgb()[:3] for each in pictures])

    before = colours("dim0.tif")
    newcomer.menu("Channels and Intensity…")
    dialog = newcomer.dialog
    assert "has 2 channels of 16 bits" in newcomer.question
    dialog.channels[0].setValue(3)
    newcomer.settle()
    assert "not channel 3" in newcomer.question
    dialog.channels[0].setValue(2)
    dialog.fixed.setChecked(True)
    newcomer.settle()
    assert (dialog.black.text(), dialog.white.text()) == ("900", "3996")
    dialog.black.setText("4000")
    assert not dialog.ok.isEnabled()
    dialog.black.setText("0")
    newcomer.click_button("Use")

    assert colours("dim0.tif") == pytest.approx(61, abs=3)
    assert colours("bright1.tif") == pytest.approx(242, abs=3)
    newcomer.press("Ctrl+Z")
    assert colours("dim0.tif") == pytest.approx(before, abs=1)
