import copy
from dataclasses import replace

import pytest

from fewshot_gui.errors import FewshotError
from fewshot_gui.images import UnreadableImage
from fewshot_gui.objects import BoxedImage, overlaps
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
    assert not finder.is_fitted
    with pytest.raises(FewshotError, match="Draw a box"):
        finder.find(boxed[0].source)
