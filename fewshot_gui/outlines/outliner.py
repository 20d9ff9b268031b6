"""The outlines of one image's objects: from a box, from a click, or corrected by a click.

The model sees a view of the image. That is all of it, unless the objects would then be only a few pixels.
"""

import math
import threading
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image

from fewshot_gui.items import Box, Floats, Mask
from fewshot_gui.items.objects import pixel_box
from fewshot_gui.items.outline import Area, Outline
from fewshot_gui.outlines.sam import MASK_SIDE, Encoding, Prompt, PromptKind, Sam
from fewshot_gui.outlines.weights import SIZE
from fewshot_gui.progress import Progress, Report, ignore

Pixel = tuple[int, int]

_LEAST_SIDE = 20  # of an object in the model's input, in pixels
_KEPT_VIEWS = 6
_SIZE_PENALTY = 0.3  # of expected IoU, for each factor of e in width between a mask and a usual object
_NEARLY_BEST = 0.7  # of the best expected IoU. Masks below it tend to be ragged.
_SPECK = 0.01  # of a mask's area. Smaller holes and pieces would only lengthen its perimeter.
_RIM = 0.03  # half the width of a rim that a cut takes along, as a share of the object's width
_BRUSH = 0.12  # the radius of a correction that the model does not follow, as a share of the object's width


class Outliner:
    """Keeps the encodings of one image's last few views. Any thread may use it."""

    def __init__(self, sam: Sam, image: Image.Image) -> None:
        self._sam, self._image = sam, image
        self.size = image.size
        self._encodings: dict[Area, Encoding] = {}
        self._lock = threading.Lock()

    def prepare(self, usual_side: float, report: Report = ignore) -> None:
        """Encode the views that clicks on objects of this width need, if they are few."""
        width, height = self.size
        spots = [(x, y, 1, 1) for x in range(0, width, SIZE // 2) for y in range(0, height, SIZE // 2)]
        views = {self._view(spot, usual_side) for spot in [*spots, (width - 1, height - 1, 1, 1)]}
        if len(views) <= _KEPT_VIEWS:
            for done, view in enumerate(views):
                report(Progress("Preparing", done, len(views)))
                self._encoding(view)

    def outline_boxes(self, boxes: Sequence[Box], report: Report = ignore) -> list[Outline]:
        """Return the outline of the object in each box, cut to the box."""
        areas = [pixel_box(box, self.size) for box in boxes]
        views = [self._view(area, _side(area)) for area in areas]
        outlines: dict[int, Outline] = {}
        for index in sorted(range(len(areas)), key=views.__getitem__):
            report(Progress("Outlining", len(outlines), len(areas), "object"))
            masks, _ = self._decode(views[index], _corners(areas[index]))
            logits = _in_area(masks.mean(0), views[index], areas[index])
            inside = logits > 0 if logits.max() > 0 else logits >= np.median(logits)
            outlines[index] = self._outline(_without_specks(inside), areas[index])
        return [outlines[index] for index in range(len(areas))]

    def outline_click(self, pixel: Pixel, usual_side: float) -> Outline | None:
        """Return the object at a pixel. Of a part, a whole and a group, the usual width is preferred."""

        def merit(candidate: tuple[Outline, float]) -> float:
            outline, rating = candidate
            if math.isinf(usual_side):
                return rating
            return rating - _SIZE_PENALTY * abs(math.log(_side(outline.bounds) / usual_side))

        candidates = self._candidates(self._view((*pixel, 1, 1), usual_side), pixel, [])
        return max(candidates, key=merit)[0] if candidates else None

    def add(self, outline: Outline, pixel: Pixel) -> Outline:
        """Return an outline that has gained the least part at a pixel."""
        reach = _union(outline.bounds, (*pixel, 1, 1))
        view = self._view(reach, _side(outline.bounds))
        middle = Prompt(PromptKind.INSIDE, *_deepest(outline))
        candidates = self._candidates(view, pixel, [middle]) + self._candidates(view, pixel, [])
        candidates = [(part, rating) for part, rating in candidates if _side(part.bounds) < 4 * _side(reach)]
        best = max((rating for _, rating in candidates), default=0)
        parts = [part for part, rating in candidates if rating >= _NEARLY_BEST * best]
        gained = [self._joined(outline, part) for part in parts or [self._brush(outline, pixel)]]
        return min(gained, key=lambda joined: joined.mask.sum())

    def cut(self, outline: Outline, pixel: Pixel) -> Outline | None:
        """Return an outline that has lost the least part at a pixel, or None if nothing is left."""
        area, mask = outline.bounds, outline.mask
        if not outline.mask_in((*pixel, 1, 1)).any():
            return outline
        view = self._view(area, _side(area))
        masks, _ = self._decode(view, [*_corners(area), Prompt(PromptKind.OUTSIDE, *pixel)])
        parts = [mask & (_in_area(logits, view, area) <= 0) for logits in masks]
        parts += [mask & part.mask_in(area) for part, _ in self._candidates(view, pixel, [])]
        parts = [_piece_at(part, (pixel[0] - outline.x, pixel[1] - outline.y)) for part in parts]
        parts = [part for part in parts if 0 < part.sum() < 0.8 * mask.sum()]
        lost = min(parts, key=np.count_nonzero) if parts else self._brush(outline, pixel).mask_in(area)
        return Outline.of(_without_part(mask, lost), outline.x, outline.y, self.size)

    def _view(self, area: Area, object_side: float) -> Area:
        """Return the view for an object. Views lie on a few overlapping grids, so that objects share them."""
        side = SIZE
        while side < max(self.size) and object_side * SIZE / (2 * side) >= _LEAST_SIDE:
            side *= 2
        while 1.25 * side < max(self.size):
            x, width = _window(area[0] + area[2] / 2, side, self.size[0])
            y, height = _window(area[1] + area[3] / 2, side, self.size[1])
            if _union((x, y, width, height), area) == (x, y, width, height):
                return x, y, width, height
            side *= 2
        return 0, 0, *self.size

    def _encoding(self, view: Area) -> Encoding:
        encoding = self._encodings.get(view)  # a click does not wait for another view
        if encoding is None:
            with self._lock:
                x, y, width, height = view
                pixels = self._image.crop((x, y, x + width, y + height))
                encoding = self._encodings.get(view) or self._sam.encode(pixels)
                self._encodings = dict([*self._encodings.items(), (view, encoding)][-_KEPT_VIEWS:])
        return encoding

    def _decode(self, view: Area, prompts: Sequence[Prompt]) -> tuple[Floats, Floats]:
        """Return `Sam.decode` for prompts that are in pixels of the image."""
        left, top, width, height = view
        shares = [Prompt(kind, (x - left) / width, (y - top) / height) for kind, x, y in prompts]
        return self._sam.decode(self._encoding(view), shares)

    def _candidates(self, view: Area, pixel: Pixel, others: Sequence[Prompt]) -> list[tuple[Outline, float]]:
        """Return the things that a click may mean, each with its expected IoU. The background is none."""
        masks, ratings = self._decode(
            view, [*others, Prompt(PromptKind.INSIDE, pixel[0] + 0.5, pixel[1] + 0.5)]
        )
        candidates = []
        for logits, rating in zip(masks, ratings.tolist(), strict=True):
            if 0 < (logits > 0).mean() < 0.5:
                area = _union(_bounds_of(logits > 0, view), (*pixel, 1, 1))
                piece = _piece_at(_in_area(logits, view, area) > 0, (pixel[0] - area[0], pixel[1] - area[1]))
                if piece.any():
                    candidates.append((self._outline(_without_specks(piece), area), rating))
        return candidates

    def _brush(self, outline: Outline, pixel: Pixel) -> Outline:
        """Return a disc at a pixel, which is small beside an outline."""
        (x, y), radius = pixel, max(1, round(_BRUSH * _side(outline.bounds)))
        left, top = max(x - radius, 0), max(y - radius, 0)
        rows, columns = np.ogrid[
            top : min(y + radius + 1, self.size[1]), left : min(x + radius + 1, self.size[0])
        ]
        return self._outline(np.hypot(columns - x, rows - y) <= radius, (left, top, 0, 0))

    def _joined(self, first: Outline, second: Outline) -> Outline:
        area = _union(first.bounds, second.bounds)
        return self._outline(first.mask_in(area) | second.mask_in(area), area)

    def _outline(self, mask: Mask, area: Area) -> Outline:
        outline = Outline.of(mask, area[0], area[1], self.size)
        assert outline
        return outline


def _side(area: Area) -> float:
    return math.sqrt(area[2] * area[3])


def _corners(area: Area) -> list[Prompt]:
    x, y, width, height = area
    return [Prompt(PromptKind.TOP_LEFT, x, y), Prompt(PromptKind.BOTTOM_RIGHT, x + width, y + height)]


def _union(first: Area, second: Area) -> Area:
    x, y = min(first[0], second[0]), min(first[1], second[1])
    right = max(first[0] + first[2], second[0] + second[2])
    return x, y, right - x, max(first[1] + first[3], second[1] + second[3]) - y


def _window(centre: float, side: int, length: int) -> tuple[int, int]:
    """Return the start and the length of the nearest of the windows that cover a length and overlap."""
    side = min(side, length)
    starts = np.linspace(0, length - side, math.ceil((length - side) / (0.8 * side)) + 1).astype(int)
    return int(starts[np.abs(starts + side / 2 - centre).argmin()]), side


def _in_area(logits: Floats, view: Area, area: Area) -> Floats:
    """Return the logits of a view's mask at each pixel of an area."""
    across, down = MASK_SIDE / view[2], MASK_SIDE / view[3]
    left, top = (area[0] - view[0] + 0.5) * across - 0.5, (area[1] - view[1] + 0.5) * down - 0.5
    to_mask, flags = np.array([[across, 0, left], [0, down, top]]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(logits, to_mask, area[2:], flags=flags, borderMode=cv2.BORDER_REPLICATE))


def _bounds_of(mask: Mask, view: Area) -> Area:
    """Return the pixels that a view's mask may cover."""
    x, y, width, height = cv2.boundingRect(cv2.dilate(mask.astype(np.uint8), np.ones((3, 3), np.uint8)))
    left, top = x * view[2] // MASK_SIDE, y * view[3] // MASK_SIDE
    right, bottom = (x + width) * view[2] // MASK_SIDE, (y + height) * view[3] // MASK_SIDE
    return view[0] + left, view[1] + top, right - left, bottom - top


def _piece_at(mask: Mask, pixel: Pixel) -> Mask:
    """Return the connected piece of a mask that has a pixel, which is empty if the mask has not."""
    _, pieces = cv2.connectedComponents(mask.astype(np.uint8))
    return np.asarray(mask & (pieces == pieces[pixel[1], pixel[0]]))


def _without_specks(mask: Mask) -> Mask:
    """Return a mask without its tiny pieces and holes."""

    def specks(of: Mask, least: float) -> Mask:
        _, pieces, statistics, _ = cv2.connectedComponentsWithStats(of.astype(np.uint8), connectivity=4)
        areas = statistics[:, cv2.CC_STAT_AREA]
        return np.asarray(of & (areas < min(least, areas[1:].max()))[np.asarray(pieces, np.int32)])

    least = _SPECK * mask.sum()
    holes = specks(np.pad(~mask, 1, constant_values=True), least)[1:-1, 1:-1]
    return np.asarray((mask | holes) & ~specks(mask | holes, least))


def _without_part(mask: Mask, part: Mask) -> Mask:
    """Return a mask without a part, and without the thin rim that is left where their edges differ."""

    def distance_to(pixels: Mask) -> Floats:
        return np.asarray(cv2.distanceTransform((~pixels).astype(np.uint8), cv2.DIST_L2, 3))

    rest, part, radius = np.pad(mask & ~part, 1), np.pad(part, 1), _RIM * math.sqrt(mask.sum())
    is_thin = distance_to(distance_to(~rest) > radius) > radius + 1
    rest &= ~(is_thin & (distance_to(part) <= 3 * radius))
    if rest.any():
        rest &= _without_specks(rest)
    return np.asarray(rest[1:-1, 1:-1])


def _deepest(outline: Outline) -> tuple[float, float]:
    """Return the point that is farthest inside an outline."""
    depths = cv2.distanceTransform(np.pad(outline.mask, 1).astype(np.uint8), cv2.DIST_L2, 3)
    row, column = np.unravel_index(depths.argmax(), depths.shape)
    return outline.x + int(column) - 0.5, outline.y + int(row) - 0.5
