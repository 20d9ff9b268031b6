import numpy as np
import pytest
from PIL import Image, ImageDraw

from fewshot_gui.items import WHOLE, Box
from fewshot_gui.items.sequences import Sequences
from fewshot_gui.items.stations import Stations
from fewshot_gui.sequences import change
from fewshot_gui.sequences.change import scene_of, strip_depths
from fewshot_gui.sources.frame_plan import MOST_FRAMES, batches


def test_a_subject_that_stands_still_is_found_against_other_sequences():
    random = np.random.default_rng(0)
    tokens = np.tile(random.normal(size=(change.GRID**2, 32)), (12, 1, 1)).astype(np.float16)
    tokens[:3, [17, 18]] = random.normal(size=32)
    numbers = np.arange(12) // 3
    changes = change.change_maps(tokens, numbers, tokens, numbers)
    assert change.presence(changes).round().tolist() == [1] * 3 + [0] * 9
    assert change.changed_box(changes[0], WHOLE) == pytest.approx(np.array([0.5, 0.5, 3.5, 2.5]) / 16)


def test_a_crop_is_square_and_stays_inside_the_scene():
    scene = Box(0, 0.1, 1, 0.9)
    assert change.square_around(Box(0.9, 0.8, 1.02, 0.9), scene, (400, 200), 0.5) == (320, 100, 400, 180)
    assert change.square_around(WHOLE, scene, (400, 200), 0.5) == (0, 20, 400, 180)


@pytest.mark.parametrize(("paper", "ink"), [("black", "white"), ("white", "black")])
def test_a_strip_is_left_out_and_the_night_is_not(paper, ink):
    frames = [Image.new("RGB", (400, 300), colour) for colour in ("olive", "olive", "black")]
    for frame in frames:
        frame.paste(paper, (0, 282, 400, 300))
        ImageDraw.Draw(frame).text((4, 285), "2024-03-01 06:00:00  12 C", ink)
    assert scene_of(list(map(strip_depths, frames))) == pytest.approx((0, 0, 1, 281 / 300))


def test_batches_keep_stations_apart_and_sequences_whole_and_change_little_with_one_frame():
    random = np.random.default_rng(0)
    times = (random.integers(100, 10**5, 1000).cumsum()[:, None] + np.arange(5.0)).ravel()
    sequences = Sequences.of(Stations.of(["a", "b"], np.arange(5000) // 3000), times)
    found = batches(sequences, np.ones(5000, bool))
    assert np.concatenate(found).tolist() == list(range(5000))
    assert all(
        len(rows) <= MOST_FRAMES and len(rows) % 5 == 0 == np.ptp(sequences.station[rows]) for rows in found
    )
    fewer = batches(sequences, np.arange(5000) != 7)
    assert len({tuple(rows) for rows in fewer} - {tuple(rows) for rows in found}) == 1


def test_an_embedding_gives_back_its_frames_presence():
    subjects = np.random.default_rng(0).normal(size=(3, 2, 384)).astype(np.float32)
    present = np.array([0, 0.25, 1], np.float32)
    embeddings = change.with_sequences(subjects, present, present, np.arange(3))
    assert np.allclose(change.presence_in(embeddings.astype(np.float16)), present, rtol=0.2, atol=0.01)
