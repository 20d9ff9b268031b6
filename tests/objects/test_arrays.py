import numpy as np
import pytest
from PIL import Image

from fewshot_gui.items.box import overlaps
from fewshot_gui.objects.geometry import closest, match
from fewshot_gui.objects.records import COUNTED
from fewshot_gui.objects.scale import Scale
from fewshot_gui.objects.threshold import (
    USUAL,
    choose_threshold,
    for_image,
    rescale,
)
from fewshot_gui.objects.tokens import Tokens
from fewshot_gui.objects.views import ViewFrame


def squares(side, count=1):
    return np.float32([[0, 0, side, side]] * count)


def test_a_true_box_is_hit_once_by_the_best_box_with_its_centre_inside():
    true = np.float32([[0, 0, 4, 4], [3, 0, 7, 4]])
    found = np.float32([[2, 0, 6, 4], [4, 0, 7, 4], [9, 9, 10, 10], [1, 1, 2, 2]])
    assert match(found, true).tolist() == [1, -1, -1, 0]


def test_smaller_examples_get_finer_grids_up_to_a_bound():
    sides = [Scale.of([squares(x)], [(8000, 8000)]).grids((8000, 8000))[0][0] for x in (0.5, 0.036, 0.001)]
    assert sides == [23, 64, 181]
    assert Scale.of([squares(0.001)], [(640, 640)]).grids((640, 640)) == [(45, 45)]


def test_examples_of_many_sizes_get_more_levels():
    assert Scale.of([np.vstack([squares(0.05, 9), squares(0.4)])], [(640, 640)]).levels == 3


def test_many_boxes_move_the_threshold_to_where_false_alarms_end():
    true = np.float32([[0, 0, 1, 1]])
    trial = np.float32([[0, 0, 1, 1], [2, 2, 3, 3]]), np.float32([0.9, 0.5]), true
    assert choose_threshold([], 1) < choose_threshold([], 100) < USUAL
    assert choose_threshold([trial], 1) < 0.3
    assert 0.5 < (threshold := choose_threshold([trial] * 500, 500)) < 0.9
    assert rescale(np.float32([threshold]), threshold) == pytest.approx(COUNTED)


def test_an_image_has_a_higher_threshold_the_better_its_best_box_and_an_empty_one_stays_empty():
    empty, faint, dim, clear = (for_image(USUAL, np.float32(each)) for each in ([], [0.15], [0.6], [0.2, 1]))
    assert 0.15 < empty == faint < dim < USUAL < clear


def test_tokens_take_four_bits_and_lose_a_ninth_of_their_spread():
    values = np.random.default_rng(0).normal(5, 2, (20, 30, 8)).astype(np.float32)
    tokens = Tokens.of(values)
    assert tokens.codes.nbytes == values.size / 2
    assert (tokens.values() - values.reshape(-1, 8)).std() < 0.12 * 2


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("mirrored", [(False, False), (True, False), (False, True)])
def test_a_box_stays_on_its_pixels_in_a_turned_crop(mirrored, transposed):
    (image := Image.new("RGB", (280, 140))).paste((255, 255, 255), (154, 14, 196, 42))
    frame = ViewFrame((10, 5), 0, (0.5, 0, 1, 0.5), mirrored, transposed)
    rows, columns = np.nonzero(frame.cut(image)[..., 0] > 127)
    [box] = frame.place(np.float32([[154 / 280, 0.1, 196 / 280, 0.3]])) * 14
    assert box == pytest.approx([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], abs=0.01)


def test_the_closest_boxes_of_a_crowd_are_those_of_comparing_every_pair():
    random = np.random.default_rng(0)
    corners = random.random((2, 900, 2))
    boxes, others = np.concatenate([corners, corners + 0.1 * random.random((2, 900, 2))], -1)
    places, most = closest(boxes, others)
    every_pair = overlaps(boxes, others)
    assert np.array_equal(most, every_pair.max(1))
    assert np.array_equal(every_pair[np.arange(900), places], most)
    assert closest(boxes, others[:0])[1].tolist() == [0] * 900
