"""Masks, polygons and measurements, against scikit-image, pycocotools and Shapely."""

import io

import numpy as np
import pytest
import shapely
import tifffile
from PIL import Image, ImageOps
from pycocotools import mask as coco_masks
from skimage import draw, measure

from fewshot_gui.exchange.reading.boxes import from_runs
from fewshot_gui.images.decoding import read_values
from fewshot_gui.images.headers import read_header
from fewshot_gui.items.outline import Outline
from fewshot_gui.outlines.measuring import mean_intensities, measure_shape
from fewshot_gui.outlines.polygons import from_polygons, join_rings, to_polygons

SIZE = 90, 70


def ellipse(short, long, turn):
    mask = np.zeros(SIZE[::-1], bool)
    mask[draw.ellipse(35, 44, short, long, rotation=turn)] = True
    return mask


def specks(seed):
    """Pieces and holes that touch at their corners, and reach the border."""
    rng = np.random.default_rng(seed)
    return np.pad(rng.random((12, 15)) < rng.uniform(0.3, 0.9), ((0, 58), (75, 0)))


MASKS = [
    ellipse(20, 20, 0),
    ellipse(9, 30, 0.5),
    ellipse(25, 30, 1) & ~ellipse(6, 9, 0),
    ellipse(0.6, 0.6, 0),
]
MASKS += [specks(seed) for seed in range(12)]


@pytest.mark.parametrize("mask", MASKS)
def test_measurements_agree_with_scikit_image(mask):
    values = np.random.default_rng(0).integers(4096, size=(3, *mask.shape), dtype=np.uint16)
    file = io.BytesIO()
    tifffile.imwrite(file, values, imagej=True, metadata={"axes": "CYX"})
    (region,) = measure.regionprops(mask.astype(int), np.moveaxis(values, 0, -1))
    outline = Outline.of(mask, 0, 0, SIZE)
    shape = measure_shape(outline.mask)
    assert shape.area == region.area
    assert shape.equivalent_diameter == pytest.approx(region.equivalent_diameter_area)
    assert shape.perimeter == pytest.approx(region.perimeter_crofton)
    assert shape.longest_width == pytest.approx(
        region.feret_diameter_max, abs=1
    )  # it rounds the hull to pixels
    assert shape.roundness == pytest.approx(min(4 * np.pi * region.area / region.perimeter_crofton**2, 1))
    assert mean_intensities(outline, read_values(file.getvalue())) == pytest.approx(region.intensity_mean)


def test_an_ellipse_has_its_axes_as_widths_and_a_disc_is_round():
    shape = measure_shape(ellipse(9, 30, 0.5))
    assert (shape.shortest_width, shape.longest_width) == pytest.approx((18, 60), abs=1)
    assert measure_shape(ellipse(20, 20, 0)).roundness > 0.97 > 0.7 > shape.roundness


@pytest.mark.filterwarnings("ignore:__array__ implementation")  # of pycocotools
@pytest.mark.parametrize("mask", MASKS)
def test_polygons_and_runs_hold_exactly_the_pixels(mask):
    outline = Outline.of(mask, 0, 0, SIZE)
    polygons = to_polygons(outline)
    shape = shapely.MultiPolygon([(rings[0], rings[1:]) for rings in polygons])
    assert (shape.is_valid, shape.area) == (True, mask.sum())
    assert from_polygons([join_rings(ring for rings in polygons for ring in rings)], SIZE) == outline
    lists = [join_rings(rings).ravel().tolist() for rings in polygons]
    runs = coco_masks.merge(coco_masks.frPyObjects(lists, *mask.shape))
    assert np.array_equal(coco_masks.decode(runs), mask)
    assert from_runs({"size": runs["size"], "counts": runs["counts"].decode()}) == outline


@pytest.mark.parametrize("orientation", range(1, 9))
def test_values_are_measured_upright(orientation):
    file, exif = io.BytesIO(), Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(np.arange(6, dtype="u1").reshape(2, 3)).save(file, "PNG", exif=exif)
    assert np.array_equal(read_values(file.getvalue()).values[0], ImageOps.exif_transpose(Image.open(file)))


@pytest.mark.parametrize(
    ("options", "micrometres"),
    [
        ({"ome": True, "metadata": {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25}}, 0.25),
        ({"imagej": True, "resolution": (4, 4), "metadata": {"unit": "\\u00B5m"}}, 0.25),
        ({"imagej": True, "resolution": (0.5, 0.5), "metadata": {"unit": "nm"}}, 0.002),
        ({"resolution": (20_000, 20_000), "resolutionunit": "CENTIMETER"}, 0.5),
        ({"resolution": (300, 300), "resolutionunit": "INCH"}, np.nan),
        ({"imagej": True, "resolution": (4, 2), "metadata": {"unit": "um"}}, np.nan),
        ({}, np.nan),
    ],
)
def test_a_tiff_states_the_size_of_its_pixels(tmp_path, options, micrometres):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((8, 8), "u2"), **options)
    assert read_header(tmp_path / "a.tif")["pixel_size"] == pytest.approx(micrometres, nan_ok=True)
