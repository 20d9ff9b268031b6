"""The kinds of array that pass between the layers, and a few operations on them."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.int64]
"""Row numbers of a table."""

Floats = NDArray[np.float32]

Mask = NDArray[np.bool_]
"""A yes or no for each row."""

_Scalar = TypeVar("_Scalar", bound=np.generic)


def unit(vectors: NDArray[np.floating]) -> Floats:
    """Return the vectors along the last axis, scaled to unit length. A vector of zeros stays as it is."""
    floats = np.asarray(vectors, np.float32)
    scaled: Floats = floats / np.linalg.norm(floats, axis=-1, keepdims=True).clip(1e-12)
    return scaled


def squared_distances(some: Floats, others: Floats) -> Floats:
    """Return the squared distance from each of [n, E] points to each of [m, E] others, shape [n, m]."""
    lengths = np.square(some).sum(1)[:, None] + np.square(others).sum(1)
    squared: Floats = np.maximum(lengths - 2 * some @ others.T, 0)
    return squared


def in_chunks(values: NDArray[_Scalar], most: int) -> list[NDArray[_Scalar]]:
    """Return an array in nearly equal parts of at most `most` values. An empty array gives one empty part."""
    return np.array_split(values, len(values) // most + 1)


def largest(values: Floats, count: int) -> tuple[Floats, Rows]:
    """Return the largest few values of each row and their columns, the largest first. It overwrites them.

    For up to ten or so, this is twice as fast as `torch.topk`.
    """
    rows, shape = np.arange(len(values)), (len(values), min(count, values.shape[1]))
    found, columns = np.empty(shape, np.float32), np.empty(shape, np.int64)
    for rank in range(shape[1]):
        columns[:, rank] = column = values.argmax(1)
        found[:, rank] = values[rows, column]
        values[rows, column] = -np.inf
    return found, columns


def sorted_unique(values: NDArray[_Scalar]) -> NDArray[_Scalar]:
    """Return `np.unique` of whole numbers. That hashes, which is 50 times as slow on a million of them."""
    values = np.sort(values)
    is_first = np.ones(len(values), bool)
    is_first[1:] = values[1:] != values[:-1]
    return values[is_first]
