import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fewshot_gui import FewshotError
from fewshot_gui.backbones import Framing, load_model
from fewshot_gui.items import Box

starts, lengths, tiles = st.floats(0, 0.5), st.floats(0.1, 0.5), st.integers(1, 6)


@given(starts, starts, lengths, lengths, tiles, tiles)
def test_each_view_shows_what_lies_in_its_box(left, top, width, height, columns, rows):
    framing = Framing.of((left, top, left + width, top + height), (columns, rows))
    y, x = np.mgrid[:256, :256]
    image = Image.fromarray(np.dstack([x, y, x]).astype(np.uint8)).resize((768, 512))
    views, boxes = framing.cut(image, 28), np.array(framing.boxes())
    assert len(views) == framing.views
    centres = np.array([view.mean((0, 1))[:2] for view in views])
    assert np.allclose(centres, 128 * (boxes[:, :2] + boxes[:, 2:]), atol=1.5)
    assert np.allclose(boxes[-1, 2:], framing.region[2:])


@given(st.floats(0, 0.95), st.floats(0, 0.95))
def test_a_small_box_lies_whole_in_one_of_the_tiles_that_show_it(x, y):
    framing, box = Framing.of(tiles=4), Box(x, y, x + 0.05, y + 0.05)
    shown = np.array(framing.boxes())[framing.showing(box)]
    assert len(shown) <= 4
    assert ((shown[:, :2] <= box[:2]) & (shown[:, 2:] + 1e-9 >= box[2:])).all(1).any()


def test_a_large_box_is_shown_by_the_whole_image():
    assert Framing.of(tiles=4).showing(Box(0.05, 0.05, 1, 0.9)).nonzero()[0].tolist() == [0]


def test_a_photo_is_decoded_with_the_detail_that_its_tiles_need(tmp_path):
    Image.new("RGB", (4000, 3000)).save(file := tmp_path / "a.jpg")
    model = load_model("default")
    tiled = model.framed(Framing.of((0, 0, 0.5, 0.5), 6))
    assert (model.decode(file).image.size, tiled.decode(file).image.size) == ((500, 375), (2000, 1500))
    assert tiled.embedding_key != model.embedding_key


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"region": (10, 10, 200, 200)}, "shares of the image"),
        ({"region": (0.5, 0, 0.5, 1)}, "not a box"),
        ({"region": (0, 0, float("nan"), 1)}, "not a box"),
        ({"region": "left"}, "not a box"),
        ({"region": (0, 0, 0.001, 1)}, "at least 2%"),
        ({"tiles": 0}, "not a number of tiles"),
        ({"tiles": 2.5}, "not a number of tiles"),
        ({"tiles": (1, 2, 3)}, "not a number of tiles"),
        ({"tiles": 17}, "the most is 256"),
    ],
)
def test_a_bad_framing_is_refused_by_name(arguments, cause):
    with pytest.raises(FewshotError, match=cause):
        Framing.of(**arguments)
