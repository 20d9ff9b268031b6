import io
import struct

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from fewshot_gui.images import decode

FULL_HD_PREVIEW, STEREO_PARTNER = 0x010002, 0x020002
MARK = (0, 255, 0)


def jpeg(image, **options):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=92, **options)
    return file.getvalue()


def with_index(main, second, kind=FULL_HD_PREVIEW):
    """Return two JPEGs as one file, with the index of CIPA DC-007 after the first one's start marker."""
    tags = struct.pack(
        "<H" + "HHI4s" + 2 * "HHII" + "I", 3, 0xB000, 7, 4, b"0100", 0xB001, 4, 1, 2, 0xB002, 7, 32, 50, 0
    )
    head = b"MPF\0II*\0" + struct.pack("<I", 8) + tags
    size = len(main) + 4 + len(head) + 32
    entries = struct.pack("<3I4x3I4x", 0xA0030000, size, 0, 0x40000000 | kind, len(second), size - 10)
    return main[:2] + b"\xff\xe2" + struct.pack(">H", 2 + len(head) + 32) + head + entries + main[2:] + second


@pytest.fixture(scope="module")
def photo():
    random = np.random.default_rng(0)
    smooth = Image.fromarray(random.integers(60, 200, (16, 24, 3), dtype=np.uint8))
    return smooth.resize((1536, 1024), Image.Resampling.BICUBIC)


def marked_preview(photo, size=(480, 320)):
    """Return a small copy with a mark near its bottom, which shows whether it was the one decoded."""
    small = photo.resize(size)
    ImageDraw.Draw(small).rectangle((200, 240, 280, 300), MARK)
    return jpeg(small)


def shows_mark(image):
    return (np.abs(np.asarray(image, int) - MARK).max(2) < 20).any()


def test_a_small_copy_comes_from_the_preview_with_the_main_pictures_size_and_orientation(photo):
    exif = Image.Exif()
    exif[0x0112] = 6
    data = with_index(jpeg(photo, exif=exif), marked_preview(photo))
    small = decode(data, 256)
    assert shows_mark(small.image)
    assert (small.size, small.image.size) == ((1024, 1536), (320, 480))
    assert not shows_mark(decode(data, 400).image)
    assert not shows_mark(decode(data).image)


def test_new_metadata_before_the_index_does_not_change_the_small_copy(photo):
    data = with_index(jpeg(photo), marked_preview(photo))
    comment = b"\xff\xfe" + struct.pack(">H", 3002) + 3000 * b"k"
    assert decode(data[:2] + comment + data[2:], 256).image == decode(data, 256).image


def edited_under_the_old_index(photo):
    original, edited = with_index(jpeg(photo), marked_preview(photo)), photo.copy()
    ImageDraw.Draw(edited).rectangle((600, 500, 900, 900), "black")
    index_end = original.index(b"\xff\xe0")
    main = original[:index_end] + jpeg(edited)[2:]
    preview_start = len(original) - len(marked_preview(photo))
    return main.ljust(preview_start, b"\0") + marked_preview(photo)


OTHER_PICTURES = {
    "edited low down, under the old index": edited_under_the_old_index,
    "turned": lambda photo: with_index(jpeg(photo.rotate(180)), marked_preview(photo)),
    "mirrored": lambda photo: with_index(jpeg(ImageOps.mirror(photo)), marked_preview(photo)),
    "brightened": lambda photo: with_index(jpeg(photo.point(lambda x: x + 20)), marked_preview(photo)),
    "cropped": lambda photo: with_index(jpeg(photo.crop((0, 0, 1536, 900))), marked_preview(photo)),
    "a stereo pair": lambda photo: with_index(jpeg(photo), marked_preview(photo), STEREO_PARTNER),
    "a damaged preview": lambda photo: with_index(jpeg(photo), marked_preview(photo))[:-2000],
    "no preview left": lambda photo: with_index(jpeg(photo), bytes(9000)),
}


@pytest.mark.parametrize("kind", OTHER_PICTURES)
def test_a_preview_that_may_show_something_else_is_passed_over(photo, kind):
    image = decode(OTHER_PICTURES[kind](photo), 256).image
    assert image.width == 384 or kind == "cropped"
    assert not shows_mark(image)
