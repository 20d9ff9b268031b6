import io
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image, ImageEnhance

from fewshot_gui.images import decode, thumbnail
from fewshot_gui.images.signature import Signature


def scene(seed=0, animal=None):
    """Return a frame of one fixed camera, with its own sensor noise."""
    y, x = np.mgrid[:240, :320]
    pixels = np.stack([40 + 0.6 * y, 50 + 0.4 * x, 170 - 0.5 * y], -1)
    pixels += np.random.default_rng(seed).normal(0, 6, (240, 320, 1))
    if animal:
        pixels[150:160, animal : animal + 14] = 20
    return Image.fromarray(pixels.astype(np.uint8))


def signed(image, captured=None, quality=95):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return Signature.of(thumbnail(decode(file.getvalue()).image), captured)


def is_same(one, other, fixed_camera=False, may_be_turned=True):
    return one.shows_same(other, fixed_camera=fixed_camera, may_be_turned=may_be_turned)


@pytest.mark.parametrize("fixed_camera", [False, True])
@pytest.mark.parametrize(
    "edit",
    [
        lambda image: image,
        lambda image: image.resize((160, 120)),
        lambda image: ImageEnhance.Brightness(image).enhance(1.15),
        lambda image: ImageEnhance.Contrast(image).enhance(0.85),
        lambda image: image.rotate(90, expand=True),
    ],
)
def test_a_mild_edit_keeps_the_picture(edit, fixed_camera):
    before = scene(animal=40)
    assert is_same(signed(before, 10.0), signed(edit(before), 10.0, quality=75), fixed_camera)


@pytest.mark.parametrize("captured", [None, 10.0])
def test_a_small_animal_makes_another_picture(captured):
    assert not is_same(signed(scene(), captured), signed(scene(animal=40), captured))


def test_a_corrected_clock_keeps_the_picture_and_the_next_frame_does_not():
    assert is_same(signed(scene(), 10.0), signed(scene(), 3610.0, quality=90), fixed_camera=True)
    assert not is_same(signed(scene(), 10.0), signed(scene(seed=1), 11.0))
    assert not is_same(signed(scene()), signed(scene(seed=1)), fixed_camera=True)


def test_boxes_do_not_fit_a_turned_picture():
    assert not is_same(signed(scene()), signed(scene().rotate(180)), may_be_turned=False)


def test_plain_colours_of_one_brightness_differ():
    assert not is_same(*(signed(Image.new("RGB", (32, 32), colour)) for colour in ("#c83232", "#1e961e")))


def test_no_frame_of_a_real_camera_is_taken_for_the_one_before(data):
    files = sorted((data / "traps" / "nacti_one_camera" / "images").iterdir())[:400]
    frames = [Signature.of(thumbnail(frame.image), frame.captured) for frame in map(decode, files)]
    pairs = [pair for pair in pairwise(frames) if pair[0].captured != pair[1].captured]
    assert len(pairs) > 300
    assert not any(is_same(*pair) for pair in pairs)
