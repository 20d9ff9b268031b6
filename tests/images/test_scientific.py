"""Files as microscopes, scanners and GIS tools write them."""

import io
import struct

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from fewshot_gui import FewshotError
from fewshot_gui.images import Display, UnreadableImage, decode, measure_intensity

Y, X = np.mgrid[:64, :80]
WAVES = np.stack([(1 + np.sin(X / 3)) / 2, (1 + np.sin(Y / 4)) / 2, (1 + np.sin((X + Y) / 5)) / 2])  # 0 to 1
DEEP = np.rint(WAVES * 4095).astype("u2")
EIGHT = np.rint(WAVES * 255).astype("u1")


def last(values):
    return np.moveaxis(values, 0, -1)


def tiff(values, **options):
    tifffile.imwrite(file := io.BytesIO(), values, **options)
    return file.getvalue()


def pages(*pages):
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        for values, options in pages:
            writer.write(values, metadata=None, **options)
    return file.getvalue()


def seen(data, **display):
    """[3, H, W]"""
    return np.moveaxis(np.asarray(decode(data, display=Display.of(**display)).image, int), -1, 0)


def assert_shows(data, wanted, **display):
    found = seen(data, **display)
    assert found.shape[1:] == wanted.shape[-2:]
    assert np.abs(found - wanted).max() <= 2


def focus(values):
    """A z-stack, on a new first axis, whose first slice is empty."""
    return np.stack([values * 0, values // 2, values, values // 3])


GREY = {"photometric": "minisblack"}
COLOUR = {
    "planar": lambda: tiff(DEEP, photometric="rgb", planarconfig="separate"),
    "tiled BigTIFF": lambda: tiff(
        last(DEEP), photometric="rgb", tile=(32, 32), bigtiff=True, compression="zstd"
    ),
    "big-endian float": lambda: tiff(last(WAVES), photometric="rgb", byteorder=">", compression="lzw"),
    "a fourth band called alpha": lambda: tiff(last(DEEP[[0, 1, 2, 0]]), photometric="rgb", extrasamples=[2]),
    "GIS bands": lambda: tiff(last(DEEP).astype("i2"), **GREY, planarconfig="contig", compression="zlib"),
    "8-bit bands": lambda: tiff(EIGHT, **GREY, planarconfig="separate"),
    "six bands": lambda: tiff(last(DEEP.repeat(2, 0)), **GREY, planarconfig="contig"),
    "an array with its bands last": lambda: tiff(last(DEEP.repeat(2, 0)), **GREY),
    "ImageJ channels": lambda: tiff(DEEP, imagej=True, metadata={"axes": "CYX"}),
    "8-bit ImageJ channels": lambda: tiff(EIGHT, imagej=True, metadata={"axes": "CYX"}),
    "channels of unlike brightness": lambda: tiff(DEEP >> np.uint16([4, 0, 2])[:, None, None], imagej=True),
    "ImageJ hyperstack": lambda: tiff(np.stack([focus(DEEP), focus(~DEEP)]), imagej=True),
    "OME": lambda: tiff(focus(DEEP).swapaxes(0, 1), ome=True, **GREY, metadata={"axes": "CZYX"}),
    "RGB z-stack": lambda: tiff(focus(last(EIGHT)), imagej=True, metadata={"axes": "ZYXS"}),
    "unnamed pages": lambda: pages(*((plane, {}) for plane in DEEP)),
    "a preview first": lambda: pages(
        (last(EIGHT)[::2, ::2], {"subfiletype": 1}), (last(DEEP), {"photometric": "rgb"})
    ),
    "an unmarked preview first": lambda: pages((last(EIGHT)[::8, ::8], {}), (last(EIGHT), {})),
    "a preview with the image beneath it": lambda: pages(
        (last(EIGHT)[::4, ::4], {"subfiletype": 1, "subifds": 1}), (last(EIGHT), {})
    ),
    "12-bit JPEG 2000": lambda: imagecodecs.jpeg2k_encode(last(DEEP).copy(), level=0),
    "16-bit PNG with alpha": lambda: imagecodecs.png_encode(
        np.dstack([*DEEP, DEEP[0] * 0 + 65535]).astype("u2")
    ),
}
SINGLE = {
    "12 packed bits": lambda: tiff(DEEP[0], bitspersample=12),
    "half floats": lambda: tiff(WAVES[0].astype("f2")),
    "doubles far from zero": lambda: tiff(1e9 + WAVES[0]),
    "signed": lambda: tiff(DEEP[0].astype("i4") - 2000),
    "zero is white": lambda: tiff(4095 - DEEP[0], photometric="miniswhite"),
    "z-stack": lambda: tiff(focus(DEEP[0]), imagej=True, metadata={"axes": "ZYX"}),
    "z-stack with a colour table": lambda: tiff(
        focus(EIGHT[0]), imagej=True, metadata={"axes": "ZYX"}, colormap=np.zeros((3, 256), "u2")
    ),
    "many unnamed pages": lambda: pages(*((plane, {}) for plane in focus(DEEP[0]).repeat(2, 0))),
    "an ImageJ stack with no axes": lambda: pages(
        *((plane, {"description": "ImageJ=1.54f\nimages=4\n"}) for plane in focus(DEEP[0]))
    ),
    "time series": lambda: tiff(DEEP, imagej=True, metadata={"axes": "TYX"}),
    "pages of a document": lambda: pages(*((plane, {}) for plane in EIGHT)),
    "a palette after a preview": lambda: pages(
        (EIGHT[1, ::8, ::8], {}), (EIGHT[0], {"colormap": np.tile(np.arange(256, dtype="u2") * 257, (3, 1))})
    ),
}


@pytest.mark.parametrize("kind", COLOUR)
def test_three_channels_are_red_green_and_blue(kind):
    assert_shows(COLOUR[kind](), EIGHT)


@pytest.mark.parametrize("kind", SINGLE)
def test_one_channel_is_grey(kind):
    assert_shows(SINGLE[kind](), EIGHT[0])


def test_two_channels_are_magenta_and_green():
    assert_shows(tiff(DEEP[:2], imagej=True), EIGHT[[0, 1, 0]])


@pytest.mark.parametrize("count", [4, 5, 13])
def test_no_band_is_hidden(count):
    values = np.zeros((count, *X.shape), "u2")
    values[-1] = DEEP[0]
    assert (
        np.corrcoef(seen(tiff(values, **GREY, planarconfig="separate"))[2].ravel(), WAVES[0].ravel())[0, 1]
        > 0.99
    )


def test_an_ome_file_opens_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planes = "".join(
        f'<TiffData FirstC="{c}" IFD="0" PlaneCount="1">'
        f'<UUID FileName="{c}.ome.tif">urn:uuid:{c}</UUID></TiffData>'
        for c in range(2)
    )
    for channel in range(2):
        text = (
            f'<?xml version="1.0"?><OME UUID="urn:uuid:{channel}"><Image ID="Image:0"><Pixels Type="uint16" '
            f'DimensionOrder="XYCZT" SizeX="80" SizeY="64" SizeC="2" SizeZ="1" SizeT="1">'
            f"{planes}</Pixels></Image></OME>"
        )
        (tmp_path / f"{channel}.ome.tif").write_bytes(pages((DEEP[channel], {"description": text})))
    assert_shows((tmp_path / "1.ome.tif").read_bytes(), EIGHT[1])


@pytest.mark.parametrize(
    ("dtype", "nodata"),
    [
        ("f4", "-9999"),
        ("f4", "-3.4028234663852886e+38"),
        ("f8", "-1.7976931348623157e+308"),
        ("f4", "nan"),
        ("u2", "65535"),
        ("i2", "-32768"),
    ],
)
def test_declared_no_data_is_black_and_sets_no_range(dtype, nodata):
    values = DEEP[0].astype(dtype)
    values[:40] = float(nodata)
    assert_shows(tiff(values, extratags=[(42113, "s", 0, nodata)]), EIGHT[0] * (Y >= 40))


@pytest.mark.parametrize(("dark", "span", "speck"), [(150, 200, 2100), (300, 120, 65535), (2000, 300, 4095)])
def test_a_bright_speck_does_not_hide_dim_fluorescence(dark, span, speck):
    values = (dark + span * WAVES[0]).astype("u2")
    clean = seen(tiff(values))
    values[:3, :3] = speck
    assert np.ptp(clean) >= 63
    assert np.abs(seen(tiff(values)) - clean)[:, 3:].max() <= 2


def test_the_lowest_float_is_no_data_even_if_undeclared():
    assert_shows(tiff(np.where(Y < 40, np.finfo("f4").min, WAVES[0]).astype("f4")), EIGHT[0] * (Y >= 40))


def test_a_few_spots_on_nothing_stay_visible():
    assert seen(tiff(((X == 9) & (Y == 9)).astype("u2") * 3000))[0, 9, 9] > 128


def test_a_dim_image_stays_darker_than_a_bright_one():
    means = [seen(tiff(WAVES[0] * gain)).mean() for gain in (0.2, 0.5, 1)]
    assert means[0] < 0.6 * means[1] < 0.36 * means[2]


@pytest.mark.parametrize(
    "data", [tiff(DEEP, imagej=True), tiff(last(DEEP), photometric="rgb", compression="zlib")], ids=len
)
def test_half_a_tiff_is_damaged(data):
    with pytest.raises(UnreadableImage, match="damaged"):
        decode(data[: len(data) // 2])


@pytest.mark.parametrize(("side", "limit"), [(20_000, "300 megapixels"), (15_000, "2 GiB unpacked")])
def test_a_huge_tiff_is_refused_from_its_header(side, limit):
    data = pages((last(WAVES), {"photometric": "rgb", "compression": "zlib"}))
    for tag, value in ((256, 80), (257, 64), (278, 64)):
        data = data.replace(struct.pack("<HHII", tag, 4, 1, value), struct.pack("<HHII", tag, 4, 1, side))
    with pytest.raises(UnreadableImage, match=limit):
        decode(data)


@pytest.mark.parametrize(("channels", "shown"), [(3, [2]), ((3, 1), [2, 0, 2]), ((3, 2, 1), [2, 1, 0])])
def test_chosen_channels_are_shown_in_their_order(channels, shown):
    for data in (tiff(DEEP, imagej=True), imagecodecs.png_encode(last(EIGHT).copy())):
        assert_shows(data, EIGHT[shown], channels=channels)


def test_a_channel_that_a_file_lacks_is_named():
    with pytest.raises(UnreadableImage, match="has 3 channels, so not channel 4"):
        seen(tiff(DEEP, imagej=True), channels=4)


def test_one_range_keeps_brightness_and_is_measured_over_the_folder(tmp_path):
    for name, gain in (("dim.tif", 1), ("bright.tif", 4)):
        (tmp_path / name).write_bytes(tiff(np.stack([DEEP[1] * 16, DEEP[0] * gain]), imagej=True))
    (tmp_path / "empty.tif").touch()
    low, high = measure_intensity(tmp_path, ["dim.tif", "empty.tif", "bright.tif"], 2)
    assert (low, high) == (DEEP[0].min(), 4 * DEEP[0].max())
    for name, share in (("dim.tif", 0.25), ("bright.tif", 1)):
        assert_shows((tmp_path / name).read_bytes(), EIGHT[0] * share, channels=2, intensity=(low, high))
    with pytest.raises(FewshotError, match=r"cannot be measured: dim\.tif: has 2 channels"):
        measure_intensity(tmp_path, ["dim.tif"], 3)


def test_a_small_copy_is_not_scaled_twice():
    display = Display.of(2, (0, 8190))
    copy = decode(tiff(DEEP, imagej=True), display=display).small_copy(448)
    assert np.abs(seen(copy, channels=2, intensity=(0, 8190)) - EIGHT[1] / 2).mean() < 1
    Image.fromarray(last(EIGHT)).save(photo := io.BytesIO(), "PNG")
    assert np.abs(seen(decode(photo.getvalue()).small_copy(448), channels=2) - EIGHT[1]).mean() < 10


@pytest.mark.parametrize("channels", [0, (), (1, 2, 3, 4), "red", 1.5, (1, None)])
def test_bad_channels_are_refused(channels):
    with pytest.raises(FewshotError, match="not a choice of channels"):
        Display.of(channels)


@pytest.mark.parametrize("intensity", [5, (5, 5), (9, 1), (0, np.inf), (np.nan, 1), "all", (1, 2, 3)])
def test_a_bad_range_is_refused(intensity):
    with pytest.raises(FewshotError, match="not an intensity range"):
        Display.of(intensity=intensity)
