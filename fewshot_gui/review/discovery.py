"""Candidate classes among images that have none."""

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items.arrays import squared_distances

_MOST_GROUPS = 20
_LEAST_MEMBERS = 3


def find_centres(points: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the [G, E] centres of groups of up to a few thousand [n, E] points, by Ward's method.

    It makes more groups than there are likely to be classes: two groups are quickly dragged to one class,
    while a mixed group has to be picked apart.
    """
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    if len(points) < 2 * _LEAST_MEMBERS:
        return np.stack([points.mean(0)])
    gaps = np.sqrt(squared_distances(points, points))
    wanted = min(round(0.6 * len(points) ** 0.5), _MOST_GROUPS)
    group = fcluster(linkage(squareform(gaps, checks=False), "ward"), max(wanted, 2), "maxclust")
    sizes = np.bincount(group)
    kept = np.flatnonzero(sizes >= min(_LEAST_MEMBERS, sizes.max()))
    return np.stack([points[group == number].mean(0) for number in kept])


def nearest_centre(
    points: NDArray[np.float32], centres: NDArray[np.float32]
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Return each point's group, and its squared distance from that group's centre."""
    gaps = squared_distances(points, centres)
    return gaps.argmin(1), gaps.min(1)
