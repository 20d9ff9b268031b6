"""What has changed in a fixed camera's frames: where the subject is, and whether there is one.

A patch's change is its distance from the same patch in the most similar frames of other sequences, which
takes out light and season. Its distance from the rest of its own sequence is added, since a subject moves.

Shapes: N frames, B frames of background, P patches of a square grid, W channels.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageStat

from fewshot_gui.items import WHOLE, Box, Floats
from fewshot_gui.items.arrays import unit

Tokens = NDArray[np.float16]
Numbers = NDArray[np.integer]

GRID = 16  # patches a side

_NEAREST = 8  # frames of background
_MOTION = 0.5  # the weight of the distance from a frame's own sequence
_ALONE = 1.4  # makes up for that distance, in a frame that has no sequence
_PRESENT_ABOVE = 0.4
_SOFTNESS = 0.05
_EDGE = 0.55  # of the largest change, where the subject ends
LEAST_CROP = 0.25  # of the scene's shorter side
_DEEPEST_STRIP = 0.1  # of the height
_INK = 24  # levels from black or white
_BRIGHTNESS = 0.35
_LEAST_GAMMA = 0.45


def strip_depths(frame: Image.Image) -> tuple[float, float]:
    """Return the shares of the height, at the top and at the bottom, that look like black and white print."""
    grey = np.asarray(frame.convert("L"))
    depth = round(_DEEPEST_STRIP * len(grey))

    def printed(rows: np.ndarray) -> float:
        inked = ((rows < _INK) | (rows > 255 - _INK)).mean(1) > 0.6
        return (int(np.flatnonzero(inked)[-1]) + 2) / len(grey) if inked.any() else 0

    return printed(grey[:depth]), printed(grey[::-1][:depth])


def scene_of(depths: Sequence[tuple[float, float]], region: Box = WHOLE) -> Box:
    """Return the part of a region between the strips. Night looks like a strip, so the shallowest decide."""
    top, bottom = np.quantile(depths, 0.05, axis=0).tolist()
    scene = region._replace(top=max(region.top, top), bottom=min(region.bottom, 1 - bottom))
    return scene if scene.height > region.height / 2 else region


def brightened(frame: Image.Image) -> Image.Image:
    """Return a dark frame with its shadows lifted, and any other as it is."""
    brightness = min(max(ImageStat.Stat(frame.convert("L")).mean[0] / 255, 0.01), _BRIGHTNESS)
    gamma = max(math.log(_BRIGHTNESS) / math.log(brightness), _LEAST_GAMMA)
    return frame.point([round(255 * (level / 255) ** gamma) for level in range(256)] * 3)


def change_maps(tokens: Tokens, numbers: Numbers, background: Tokens, background_numbers: Numbers) -> Floats:
    """Return each patch's change, shape [N, P], from [N, P, W] and [B, P, W] tokens and their sequences."""
    same, fellows = numbers[:, None] == background_numbers, numbers[:, None] == numbers
    np.fill_diagonal(fellows, False)
    nearest = min(_NEAREST, len(background))
    usable = np.arange(nearest) < (~same).sum(1, keepdims=True)  # [N, nearest]
    from_background, from_sequence = np.zeros((2, *tokens.shape[:2]), np.float32)
    for patch in range(tokens.shape[1]):
        own = unit(tokens[:, patch])
        distances = np.where(same, np.float32(2), 1 - own @ unit(background[:, patch]).T)
        from_background[:, patch] = _masked_mean(np.sort(distances)[:, :nearest], usable)
        from_sequence[:, patch] = _masked_mean(1 - own @ own.T, fellows)
    changes = np.where(
        fellows.any(1, keepdims=True),
        _above_median(from_background) + _MOTION * _above_median(from_sequence),
        _ALONE * _above_median(from_background),
    )
    return changes.astype(np.float32)


def strength(changes: Floats) -> Floats:
    """Return how much each frame has changed where it has changed most, shape [N]."""
    strongest: Floats = np.sort(changes)[:, -2:].mean(1)
    return strongest


def presence(changes: Floats) -> Floats:
    """Return how surely each frame holds a subject, from 0 to 1."""
    sure: Floats = 1 / (1 + np.exp((_PRESENT_ABOVE - strength(changes)) / _SOFTNESS))
    return sure


def patches_in(box: Box, scene: Box) -> NDArray[np.bool_]:
    """Return which patches of the scene a box touches, shape [P]."""
    edges = np.linspace(0, 1, GRID + 1)
    across, down = scene.left + scene.width * edges, scene.top + scene.height * edges
    rows = (down[:-1] < box.bottom) & (down[1:] > box.top)
    return np.outer(rows, (across[:-1] < box.right) & (across[1:] > box.left)).ravel()


def pool(tokens: Tokens, change: Floats) -> Floats:
    """Return the mean of one frame's [P, W] tokens, weighted towards those that changed most."""
    weights = np.exp((change - change.max()) / _SOFTNESS)
    pooled: Floats = (weights / weights.sum()) @ tokens.astype(np.float32)
    return pooled


def changed_box(change: Floats, scene: Box) -> Box:
    """Return the box of the connected patches around the largest change, with half a patch of margin."""
    from scipy.ndimage import label

    grid = change.reshape(GRID, GRID)
    regions = label(grid >= _EDGE * grid.max(), np.ones((3, 3)))[0]
    rows, columns = np.nonzero(regions == regions.flat[grid.argmax()])
    left, right = (scene.left + scene.width * x / GRID for x in (columns.min() - 0.5, columns.max() + 1.5))
    top, bottom = (scene.top + scene.height * y / GRID for y in (rows.min() - 0.5, rows.max() + 1.5))
    return Box(left, top, right, bottom)


def square_around(box: Box, scene: Box, size: tuple[int, int], least: float) -> tuple[int, int, int, int]:
    """Return the pixel edges of a square around a box, inside the scene, of at least a share of its side."""
    width, height = size
    side = max(
        box.width * width, box.height * height, least * min(scene.width * width, scene.height * height)
    )

    def span(centre: float, start: float, stop: float) -> tuple[int, int]:
        first = max(min(centre - side / 2, stop - side), start)
        return math.floor(first), math.ceil(min(first + side, stop))

    left, right = span((box.left + box.right) / 2 * width, scene.left * width, scene.right * width)
    top, bottom = span((box.top + box.bottom) / 2 * height, scene.top * height, scene.bottom * height)
    return left, top, right, bottom


def with_sequences(subjects: Floats, present: Floats, weights: Floats, numbers: Numbers) -> Floats:
    """Return the frames' embeddings, shape [N, 2 * K * W], from K vectors of each subject, [N, K, W].

    A sequence agrees on which species, but not on whether it is still there. So beside its own vectors a
    frame gets its sequence's weighted means as far as it holds a subject, and else a constant.
    """
    own = unit(subjects)
    shares = np.where(numbers[:, None] == numbers, weights + 1e-9, 0)
    shared = np.tensordot(shares / shares.sum(1, keepdims=True), own, 1)
    nothing = _nothing(own.shape[2])
    mixed = nothing + present[:, None, None] * (shared - nothing)
    return np.concatenate([own, mixed], 1).reshape(len(own), -1).astype(np.float32)


def presence_in(embeddings: NDArray[np.floating]) -> Floats:
    """Return the `presence` of frames from their embeddings: exactly near 0, and within a fifth near 1."""
    mixed = np.split(embeddings.astype(np.float32).reshape(len(embeddings), 4, -1), 2, axis=1)[1]
    nothing = _nothing(mixed.shape[2])
    present: Floats = 1 - (mixed @ nothing).mean(1) / (nothing @ nothing)
    return present.clip(0, 1)


def _nothing(width: int) -> Floats:
    """Return the vector of a frame without a subject, which is far from any direction of the trunk's."""
    return 0.5 * unit(np.cos(np.arange(width) ** 2))


def _masked_mean(values: Floats, mask: NDArray[np.bool_]) -> Floats:
    mean: Floats = (values * mask).sum(1) / np.maximum(mask.sum(1), 1)
    return mean


def _above_median(distances: Floats) -> Floats:
    """Take out what the whole frame has changed by."""
    above: Floats = distances - np.median(distances, axis=1, keepdims=True)
    return above
