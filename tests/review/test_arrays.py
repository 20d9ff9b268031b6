import numpy as np
import pytest
import torch

from fewshot_gui.items.arrays import largest, sorted_unique
from fewshot_gui.review import repeats, tsne
from fewshot_gui.review.layout import MapLayout
from fewshot_gui.review.suggestions import choose_questions

RANDOM = np.random.default_rng(0)
KIND = np.arange(240) % 4
BLOBS = (4 * RANDOM.normal(size=(4, 16))[KIND] + RANDOM.normal(size=(240, 16))).astype(np.float32)


def test_questions_go_where_no_example_is():
    chosen = choose_questions(BLOBS, np.ones(240), BLOBS[KIND == 0][:10], 3, lambda _: np.zeros(240, bool))
    assert sorted(KIND[chosen]) == [1, 2, 3]


def test_no_two_questions_are_copies_of_each_other():
    chosen = choose_questions(BLOBS, np.ones(240), BLOBS[:0], 10, lambda row: KIND[row] == KIND)
    assert sorted(KIND[chosen]) == [0, 1, 2, 3]


def test_a_burst_is_short_and_within_one_subfolder():
    captured = np.array([0, 1, 2, 60, 61, np.nan, np.nan, *range(100, 130)])
    subfolder = np.array([0, 0, 0, 0, 1, 0, 0, *[0] * 30], np.int32)
    assert repeats.bursts(captured, subfolder).tolist() == [[0, 1], [1, 2]]


@pytest.mark.parametrize(("count", "least_found"), [(1, 1), (300, 300), (4000, 3900)])
def test_near_copies_are_found_among_few_or_many_and_nothing_else(count, least_found):
    random = np.random.default_rng(0)
    originals = random.normal(size=(40, 64))[np.arange(count) % 40] + random.normal(size=(count, 64))
    copies = originals + 0.15 * random.normal(size=originals.shape)
    sketches = repeats.sketch(np.concatenate([originals, copies]), (64,)).astype(np.float16)
    pairs = np.unique(np.sort(repeats.near_copies(sketches, 0.97), 1), axis=0)
    assert set(pairs[:, 1] - pairs[:, 0]) == {count}
    assert len(pairs) >= least_found


def test_narrowing_down_many_centres_loses_few_near_copies(monkeypatch):
    monkeypatch.setattr(repeats, "_AROUND_HUB", 40)  # of 179
    test_near_copies_are_found_among_few_or_many_and_nothing_else(4000, 3800)


def test_the_largest_values_and_the_distinct_ones_are_numpys():
    found, columns = largest(BLOBS.copy(), 5)
    assert np.array_equal(columns, np.argsort(-BLOBS)[:, :5])
    assert np.array_equal(found, -np.sort(-BLOBS)[:, :5])
    for values in (KIND, KIND[:0]):
        assert np.array_equal(sorted_unique(values), np.unique(values))


def test_the_repulsion_is_the_sum_over_all_pairs():
    places = torch.from_numpy(BLOBS[:, :2].copy())
    gaps = places[:, None] - places
    kernel = (1 / (1 + gaps.square().sum(2))).fill_diagonal_(0)
    expected = (kernel.square()[:, :, None] * gaps).sum(1) / kernel.sum()
    assert torch.allclose(tsne._repulsion(places), expected, atol=1e-6)


def test_each_of_many_blank_images_has_a_near_copy():
    sketches = repeats.sketch(np.ones((6000, 8)), (8,))
    assert len(np.unique(repeats.near_copies(sketches, 0.99))) == 6000


def test_near_copies_do_not_chain():
    chain = np.column_stack([np.arange(29), np.arange(1, 30)])
    merged = repeats.around_centres(np.arange(30, dtype=np.int32), chain, np.full(30, np.nan))
    assert all(np.ptp(np.flatnonzero(merged == each)) <= 2 for each in merged)
    assert merged[0] == merged[1] == merged[2]


def test_the_map_keeps_kinds_together_and_holds_still_for_a_few_arrivals():
    layout, ids = MapLayout(), np.arange(240)
    layout.cover(ids[:200], lambda some: torch.from_numpy(BLOBS[some]))
    before = layout.spots(ids)
    layout.cover(ids, lambda some: torch.from_numpy(BLOBS[some]))
    spots = layout.spots(ids)
    assert np.isnan(before[200:]).all()
    assert np.array_equal(spots[:200], before[:200])
    assert np.array_equal(KIND[np.abs(spots[:, None] - spots).argsort(1)[:, 1]], KIND)
