"""Choosing a page, on plain arrays."""

import numpy as np

from fewshot_gui.review.page_odds import PageOdds
from fewshot_gui.review.pages import BESIDE_TYPING, Candidates


def test_a_page_that_is_mostly_wrong_is_not_filled_with_hopeless_images():
    chances = np.array([0.15] * 12 + [0.001] * 36, np.float32)[:, None]
    candidates = Candidates(
        chances, np.eye(48, dtype=np.float32), PageOdds(), np.ones(1, int), exclusive=False
    )
    page = candidates.choose(48, BESIDE_TYPING)
    assert (page.places.tolist(), page.mostly_right) == (list(range(12)), False)
