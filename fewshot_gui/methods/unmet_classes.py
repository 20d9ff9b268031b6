"""The images of classes that have no example yet: their share of a folder, and which they may be.

A classifier gives each of them a known name, so its confidence holds only for the other images. Answers show
the share. Before there are any, the folder does: a kind without an example forms a group in which every image
is unfamiliar, whereas an odd image of a known class has some familiar neighbour.
"""

from typing import NamedTuple

import numpy as np

from fewshot_gui.items import Floats, Rows
from fewshot_gui.items.arrays import squared_distances

SAMPLE_SIZE = 768

_NEIGHBOURS = 10
_UNFAMILIAR, _UNFAMILIAR_SPREAD = 0.74, 0.05  # the novelty of an image's most familiar neighbour
_WITH_ONE_EXAMPLE = 0.15  # more, since parts of a known class then look unfamiliar too
_USUAL_SHARE = 0.02  # that looks unmet in a folder whose classes all have examples
_MOST_SHARE = 0.6


class FolderSample(NamedTuple):
    """How a fit scores a sample of the folder's n unlabelled images."""

    log_odds: Floats  # [n], from `log_odds_of_likeliest`
    novelty: Floats  # [n]
    least_novelty_nearby: Floats  # [n], among each image's `nearest_neighbours`
    shots: float  # the fit's mean number of examples in a class


def nearest_neighbours(points: Floats) -> Rows:
    """Return the rows of each point's nearest others, shape [n, k]."""
    ranked: Rows = squared_distances(points, points).argsort(axis=1, kind="stable")
    return ranked[:, 1 : _NEIGHBOURS + 1].copy()


def share_in_unfamiliar_groups(folder: FolderSample) -> float:
    """Return the share of the folder that looks like classes without an example."""
    threshold = _UNFAMILIAR + _WITH_ONE_EXAMPLE / folder.shots
    is_in_group = _sigmoid((folder.least_novelty_nearby - threshold) / _UNFAMILIAR_SPREAD)
    return max(float(is_in_group.mean()) - _USUAL_SHARE, 0)


def offset_for_share(log_odds: Floats, share: float) -> float:
    """Return what to add to the log-odds of some images, so that their mean probability is `share`."""
    offsets = np.linspace(-20, 10, 61, dtype=np.float32)
    shares = _sigmoid(offsets[:, None] + log_odds).mean(1)
    return float(np.interp(min(share, _MOST_SHARE), shares, offsets))


def _sigmoid(log_odds: Floats) -> Floats:
    probabilities: Floats = (1 + np.tanh(log_odds / 2)) / 2
    return probabilities
