import io
import os
import pickle
import struct
import zlib
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms, ImageDraw, ImageOps

from fewshot_gui.images import (
    MAX_FILE_BYTES,
    THUMBNAIL_SIDE,
    UnreadableImage,
    decode,
    is_plain,
    scan,
    thumbnail,
)

RAMP = np.tile(np.arange(256, dtype=np.uint8), (32, 1))
SCENE = Image.fromarray(np.dstack([RAMP, RAMP[:, ::-1], np.sort(RAMP.ravel()).reshape(RAMP.shape)]))


def encoded(image, format="PNG", **options):
    buffer = io.BytesIO()
    image.copy().save(buffer, format, **options)  # saving leaves its options on the image
    return buffer.getvalue()


def png(width, height, depth, colour_type, rows):
    """Written by hand, for what Pillow cannot write."""
    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(b"".join(b"\0" + row for row in rows)), b"IEND"]
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def difference(image, other):
    return np.abs(np.asarray(image, int) - np.asarray(other.convert("RGB"), int)).mean()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_comes_out_upright(format, orientation):
    stored = SCENE.resize((60, 20))
    stored.getexif()[ExifTags.Base.Orientation] = orientation
    upright = ImageOps.exif_transpose(stored)

    decoded = decode(encoded(stored, format, exif=stored.getexif().tobytes()))

    assert decoded.size == decoded.image.size == ((20, 60) if orientation > 4 else (60, 20))
    assert difference(decoded.image, upright) < 8
    assert ExifTags.Base.Orientation not in decoded.image.getexif()


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_reduction_keeps_both_sides_long_enough_and_reports_the_full_size(format):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    decoded = decode(encoded(SCENE.resize((1600, 900)), format, exif=exif), at_least=224)
    assert (decoded.image.size, decoded.size) == ((225, 400), (900, 1600))


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_deep_grey_looks_like_its_eight_bit_copy(bits, format):
    dim = RAMP // 2 + 20
    deep = np.rint(dim / 255 * (2**bits - 1)).astype(np.uint16)
    assert difference(decode(encoded(Image.fromarray(deep), format)).image, Image.fromarray(dim)) == 0


def test_twelve_bit_colour_looks_like_its_eight_bit_copy():
    deep = np.rint(np.asarray(SCENE) / 255 * 4095).astype(">u2")
    assert difference(decode(png(*SCENE.size, 16, 2, [row.tobytes() for row in deep])).image, SCENE) == 0


@pytest.mark.parametrize(("low", "high"), [(0, 1), (0, 255), (-3, 3), (29000, 29500), (0, 1e-4), (0, 20)])
def test_floats_fill_the_range_despite_values_that_are_not_numbers(low, high):
    values = (low + RAMP / 255 * (high - low)).astype(np.float32)
    values[0, 0], values[0, -1] = np.nan, np.inf
    assert difference(decode(encoded(Image.fromarray(values), "TIFF")).image, Image.fromarray(RAMP)) == 0


@pytest.mark.parametrize("value", [np.nan, 0.0, -5.0])
def test_a_float_image_of_one_dark_value_is_black(value):
    assert decode(encoded(Image.new("F", (4, 4), value), "TIFF")).image.getbbox() is None


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
@pytest.mark.parametrize(("ink", "paper"), [(0, 255), (255, 0)])
def test_strokes_on_transparency_stay_visible(mode, ink, paper):
    drawing = Image.new("RGBA", (64, 64), (ink, ink, ink, 0))
    ImageDraw.Draw(drawing).line((0, 32, 64, 32), (ink, ink, ink, 255), width=8)
    image = decode(encoded(drawing.convert(mode)), at_least=32).image
    assert (image.getpixel((16, 16)), image.getpixel((16, 2))) == ((ink,) * 3, (paper,) * 3)


def test_cmyk_keeps_its_colours():
    assert difference(decode(encoded(SCENE.convert("CMYK"), "JPEG", quality=95)).image, SCENE) < 2


def test_a_colour_profile_is_applied():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_for_blue = srgb.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    decoded = decode(encoded(SCENE, "JPEG", quality=95, icc_profile=red_for_blue))
    assert difference(decoded.image, Image.merge("RGB", SCENE.split()[::-1])) < 3


def test_damaged_metadata_is_ignored():
    decoded = decode(encoded(SCENE, icc_profile=b"nonsense", exif=b"Exif\0\0nonsense"))
    assert (difference(decoded.image, SCENE), decoded.captured) == (0, None)


@pytest.mark.parametrize("format", ["PNG", "AVIF", "WEBP", "MPO", "GIF", "TIFF"])
def test_the_first_frame_opens_whatever_the_file_is_called(format, tmp_path):
    path = tmp_path / "dog.jpg"
    path.write_bytes(encoded(SCENE, format, save_all=True, append_images=[ImageOps.invert(SCENE)]))
    assert difference(decode(path).image, SCENE) < 8


def test_heic_opens_by_its_first_frame():
    """The file holds SCENE and its negative. It is stored because pi-heif only decodes."""
    assert difference(decode(Path(__file__).with_name("scene.heic")).image, SCENE) < 8


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (encoded(SCENE.resize((600, 400)), "JPEG")[:4000], "damaged or incomplete"),
        (b"<html>Not found</html>", "not an image"),
        (encoded(SCENE, "EPS"), "not an image"),
        (png(60_000, 60_000, 8, 2, []), "too large"),
        (png(20_000, 20_000, 8, 2, []), "too large"),
    ],
    ids=["empty", "half", "text", "postscript", "huge", "just too large"],
)
def test_an_unreadable_file_gives_its_name_and_the_reason(content, reason, tmp_path):
    path = tmp_path / "x.jpg"
    path.write_bytes(content)
    with pytest.raises(UnreadableImage, match=reason) as raised:
        decode(path)
    copy = pickle.loads(pickle.dumps(raised.value))
    assert str(copy) == f"{path}: {raised.value.reason}"


@pytest.mark.skipif(os.name != "posix", reason="needs sparse files and pipes")
def test_a_huge_file_and_a_pipe_are_refused_without_reading(tmp_path):
    with (tmp_path / "huge.tif").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    os.mkfifo(tmp_path / "pipe.jpg")
    for name, reason in [("huge.tif", "too large"), ("pipe.jpg", "not a regular"), ("gone.jpg", "No such")]:
        with pytest.raises(UnreadableImage, match=reason):
            decode(tmp_path / name)


def test_a_200_megapixel_photo_opens():
    assert decode(encoded(Image.new("L", (16320, 12240), 90), "JPEG"), at_least=224).size == (16320, 12240)


@pytest.mark.parametrize(
    ("text", "captured"),
    [
        ("2024:06:03 08:15:30", datetime(2024, 6, 3, 8, 15, 30, tzinfo=UTC).timestamp()),
        ("0000:00:00 00:00:00", None),
    ],
)
def test_capture_time_is_read_on_the_cameras_clock(text, captured):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = text
    assert decode(encoded(SCENE, "JPEG", exif=exif)).captured == captured


@pytest.mark.parametrize(
    "note",
    [
        b"\x01\xf1\x03\0".ljust(22, b"\0") + struct.pack("<6H", 9, 42, 5, 6, 11, 2021),
        b"\x01\xf1\x03\0".ljust(22, b"\0") + struct.pack(">6H", 9, 42, 5, 6, 11, 2021),
        b"RECONYXH2".ljust(62, b"\0") + struct.pack("<6H", 9, 42, 5, 11, 6, 2021),
        b"RECONYXUF".ljust(59, b"\0") + struct.pack("<5BH", 9, 42, 5, 11, 6, 2021),
    ],
    ids=["HyperFire", "big-endian", "HyperFire 2", "UltraFire"],
)
def test_a_time_in_the_maker_note_comes_before_that_of_a_later_edit(note):
    def captured(note):
        exif = Image.Exif()
        exif[ExifTags.Base.DateTime] = "2024:01:01 00:00:00"
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.MakerNote] = note
        return datetime.fromtimestamp(decode(encoded(SCENE, "JPEG", exif=exif)).captured, UTC)

    assert captured(note) == datetime(2021, 6, 11, 5, 42, 9, tzinfo=UTC)
    assert captured(note[:-3]).year == 2024


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}], ids=str)
@pytest.mark.parametrize("padding", [b"", b"\xff", bytes(500)], ids=len)
def test_a_jpeg_opens_without_its_end_marker_but_not_without_pixels(options, padding):
    noise = Image.fromarray(np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8))
    whole = encoded(noise, "JPEG", **options)
    assert difference(decode(whole[:-2] + padding).image, decode(whole).image) == 0
    for length in range(700, len(whole) - 10, 13) if len(padding) < 2 else ():
        with pytest.raises(UnreadableImage, match="damaged"):
            decode(whole[:length] + padding)


def test_a_jpeg_without_its_end_marker_is_converted_for_training_loaders(tmp_path):
    whole, file = encoded(SCENE, "JPEG"), tmp_path / "a.jpg"
    for data, plain in [(whole, True), (whole + b"a trailer", True), (whole[:-2], False)]:
        file.write_bytes(data)
        assert is_plain(file) == plain


@pytest.mark.parametrize(("size", "expected"), [((5000, 2), (THUMBNAIL_SIDE, 1)), ((30, 20), (30, 20))])
def test_a_thumbnail_shows_the_whole_image_and_never_enlarges(size, expected):
    assert decode(thumbnail(Image.new("RGB", size))).size == expected


def test_every_sample_file_opens(data):
    folder = data / "formats"
    paths = scan(folder).paths
    assert len(paths) == sum(path.suffix != ".txt" for path in folder.glob("*/*"))
    assert {decode(folder / path, at_least=64).image.mode for path in paths} == {"RGB"}
