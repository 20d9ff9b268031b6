import copy
import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from fewshot_gui.backbones import Cache
from fewshot_gui.backbones.patches import PatchTrunk
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import UnreadableImage, decode
from fewshot_gui.items import Box
from fewshot_gui.items.box import overlaps
from fewshot_gui.objects import BoxedImage
from fewshot_gui.objects.finder import Finder
from fewshot_gui.objects.geometry import as_array


def f1(finder, images):
    """A hit overlaps a true box by half."""
    hits = total = 0
    for image in images:
        found = finder.find(image.source).boxes
        hits += (overlaps(as_array(image.boxes), found).max(1, initial=0) >= 0.5).sum()
        total += len(found) + len(image.boxes)
    return 2 * hits / total


def test_three_boxed_trays_find_the_beetles_of_the_others_and_not_the_seeds(fitted, boxed):
    assert f1(fitted, boxed[3:]) > 0.9


def test_two_boxes_in_an_incomplete_image_find_more_at_once(boxed):
    finder = Finder(Cache())
    finder.update([BoxedImage(boxed[0].source, boxed[0].boxes[:2])])
    assert f1(finder, boxed[:1]) > 0.6


def test_a_deleted_box_is_not_found_again_and_the_others_are(fitted, boxed):
    finder, image = copy.copy(fitted), boxed[3]
    finder.update([*boxed[:3], BoxedImage(image.source, deleted=image.boxes[:1])])
    assert overlaps(as_array(image.boxes[:1]), finder.find(image.source).boxes).max() < 0.3
    assert f1(finder, [replace(image, boxes=image.boxes[1:])]) > 0.7


def test_an_unreadable_image_is_reported_and_the_search_goes_on(fitted, boxed):
    results = dict(fitted.search([("bad", b"not an image"), ("good", boxed[3].source)]))
    assert isinstance(results["bad"], UnreadableImage)
    assert results["good"].size == (640, 480)


def test_without_a_readable_box_there_is_nothing_to_look_for(fitted, boxed):
    finder = copy.copy(fitted)
    finder.update([BoxedImage(b"not an image", boxed[0].boxes), BoxedImage(boxed[0].source, complete=True)])
    with pytest.raises(FewshotError, match="Draw a box"):
        finder.find(boxed[0].source)


def png(image):
    image.save(file := io.BytesIO(), "PNG", compress_level=0)
    return file.getvalue()


def test_a_larger_image_may_show_more_objects_or_the_same_ones_larger(fitted, boxed):
    mosaic, boxes = Image.new("RGB", (1280, 960)), []
    for index, image in enumerate(boxed[2:]):
        corner = np.array([index % 2, index // 2])
        mosaic.paste(decode(image.source).image, (corner * (640, 480)).tolist())
        boxes += [Box(*each) for each in (as_array(image.boxes) + np.tile(corner, 2)) / 2]
    assert f1(fitted, [BoxedImage(png(mosaic), tuple(boxes))]) > 0.9
    enlarged = decode(boxed[3].source).image.resize((1280, 960))
    assert f1(fitted, [BoxedImage(png(enlarged), boxed[3].boxes)]) > 0.9


@pytest.mark.parametrize("size", [(1, 1), (3, 900)])
def test_a_blank_image_of_any_shape_holds_nothing(fitted, size):
    assert fitted.find(png(Image.new("RGB", size, (226, 224, 218)))).boxes.shape == (0, 4)


def test_a_second_search_needs_no_trunk_and_finds_the_same(fitted, boxed, monkeypatch):
    first = fitted.find(boxed[4].source)
    monkeypatch.delattr(PatchTrunk, "__call__")
    assert np.array_equal(fitted.find(boxed[4].source).boxes, first.boxes)
