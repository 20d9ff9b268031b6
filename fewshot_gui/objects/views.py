"""What the head learns from: the levels of each boxed image, and zoomed and turned crops of them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_gui.items import Floats
from fewshot_gui.items.box import areas
from fewshot_gui.objects.geometry import as_array, centres
from fewshot_gui.objects.records import BoxedImage
from fewshot_gui.objects.scale import LARGEST, Grid, Scale
from fewshot_gui.objects.tokens import LazyImage, Tokens, TokenStore, resize
from fewshot_gui.parallel import in_parallel
from fewshot_gui.progress import Progress, Report

_CROP = 18  # patches a side
_ZOOM = 1.0  # octaves, either way
_STRETCH = 0.15  # octaves, either way
_GAIN = 0.3  # octaves of contrast, either way
_TINT = 16  # of 255, either way
_CROPS_A_JOB = 6


@dataclass(frozen=True)
class ViewFrame:
    """A part of an image, perhaps mirrored or transposed, as a grid of patches."""

    grid: Grid  # before it is transposed
    level: int
    region: tuple[float, float, float, float] = (0, 0, 1, 1)
    mirrored: tuple[bool, bool] = (False, False)  # across and down
    transposed: bool = False

    def place(self, boxes: Floats) -> Floats:
        """Return boxes [N, 4], given in shares of the image, in patches of the frame."""
        start, end = np.reshape(self.region, (2, 2))
        corners = (boxes.reshape(-1, 2, 2) - start) / (end - start)
        corners = np.where(self.mirrored, 1 - corners[:, ::-1], corners) * self.grid
        return np.asarray(corners[..., ::-1] if self.transposed else corners, np.float32).reshape(-1, 4)

    def cut(self, image: Image.Image) -> NDArray[np.uint8]:
        left, top, right, bottom = np.multiply(self.region, image.size * 2)
        pixels = resize(image, self.grid, (left, top, right, bottom))
        pixels = pixels[:: -1 if self.mirrored[1] else 1, :: -1 if self.mirrored[0] else 1]
        return pixels.transpose(1, 0, 2) if self.transposed else pixels


@dataclass(frozen=True)
class TokenView:
    """A frame of an image, with its tokens."""

    frame: ViewFrame
    tokens: Tokens


def make_views(
    pictures: Mapping[BoxedImage, LazyImage], scale: Scale, crops: int, store: TokenStore, report: Report
) -> dict[BoxedImage, list[TokenView]]:
    """Return the views of each image: its levels, finest first, and then its share of `crops`."""
    shares = np.sqrt([len(image.boxes) + len(image.deleted) + 1 for image in pictures])
    counts = np.diff(np.round(crops * shares.cumsum() / max(shares.sum(), 1)), prepend=0).astype(int).tolist()
    jobs = [(image, 0) for image in pictures]
    for image, count in zip(pictures, counts, strict=True):
        jobs += [(image, min(left, _CROPS_A_JOB)) for left in range(count, 0, -_CROPS_A_JOB)]

    def run(seed: int) -> list[TokenView]:
        image, count = jobs[seed]
        picture, random = pictures[image], np.random.default_rng(seed)
        own = scale.for_example(as_array(image.boxes), picture.size)
        if not count:
            levels = enumerate(store.pyramid(picture, own))
            return [TokenView(ViewFrame(tokens.grid, level), tokens) for level, tokens in levels]
        pixels = picture.pixels(own)
        frames = [random_frame(image, picture.size, own, random) for _ in range(count)]
        return [TokenView(frame, store.compute(recolour(frame.cut(pixels), random))) for frame in frames]

    views: dict[BoxedImage, list[TokenView]] = {image: [] for image in pictures}
    for done, made in enumerate(in_parallel(run, range(len(jobs)))):
        views[jobs[done][0]] += made
        report(Progress("Learning the boxes", done + 1, len(jobs), "step"))
    return views


def random_frame(
    image: BoxedImage, size: tuple[int, int], scale: Scale, random: np.random.Generator
) -> ViewFrame:
    """Return a frame near one of the image's boxes, at about the level that should find that box."""
    boxes = as_array(image.boxes + image.deleted)
    box = boxes[random.integers(len(boxes))] if len(boxes) else np.tile(random.random(2, np.float32), 2)
    grids = np.array(scale.grids(size))
    fitting = np.sqrt(areas(box) * grids.prod(1)) <= LARGEST
    level = int(fitting.argmax()) if fitting.any() else scale.levels - 1
    patches = grids[level] * 2 ** (random.uniform(-_ZOOM, _ZOOM) + random.uniform(-_STRETCH, _STRETCH, 2))
    grid = patches.astype(int).clip(1, _CROP)
    extent = np.minimum(grid / patches, 1)
    start = (centres(box) - extent * random.uniform(0.15, 0.85, 2)).clip(0, 1 - extent)
    (left, top), (right, bottom) = start, np.minimum(start + extent, 1)
    across, down, transposed, turned = (random.random(4) < 0.5).tolist()
    frame = ViewFrame((int(grid[0]), int(grid[1])), level, (left, top, right, bottom), (across, False))
    return replace(frame, mirrored=(across, down), transposed=transposed) if turned else frame


def recolour(pixels: NDArray[np.uint8], random: np.random.Generator) -> NDArray[np.uint8]:
    """Return the pixels with another contrast and tint."""
    mean = pixels.mean((0, 1), dtype=np.float32)
    gain, tint = 2 ** random.uniform(-_GAIN, _GAIN), random.uniform(-_TINT, _TINT, 3).astype(np.float32)
    return np.asarray(((pixels - mean) * gain + mean + tint).clip(0, 255), np.uint8)
