"""The window's questions about outlines. A function that one returns may run on any thread."""

import math
from collections.abc import Callable

import numpy as np

from fewshot_gui.backbones.download import find
from fewshot_gui.errors import FewshotError
from fewshot_gui.items import Box, ItemTable
from fewshot_gui.items.outline import Outline, ShownOutline
from fewshot_gui.outlines.weights import MEGABYTES, RELEASE
from fewshot_gui.progress import Report, ignore
from fewshot_gui.project.pipeline import Pipeline


def megabytes_to_ask_for(pipeline: Pipeline) -> int:
    """Return the size of the model's download, or 0 if it is on this machine."""
    return 0 if find(RELEASE) else MEGABYTES


def outlines_in(
    pipeline: Pipeline, path: str, report: Report = ignore
) -> Callable[[], dict[Box, ShownOutline]]:
    """Return the outlines of an image's objects, by box. This also prepares the image for clicks."""
    items, outlines, file = pipeline.images.items, pipeline.outlines, _read_file(pipeline, path)

    def work() -> dict[Box, ShownOutline]:
        if file is None:
            return {}
        if outlines.uses_model:
            outliner = outlines.cache.outliner(outlines.objects_in(items, file), report)
            outliner.prepare(_usual_side(items, file), report)
        pairs = zip(map(items.box, items.rows_of(file)), outlines.of_file(items, file, report), strict=True)
        return {box: _shown(found.outline, found.is_guess) for box, found in pairs if box and found}

    return work


def click_outline(
    pipeline: Pipeline,
    path: str,
    point: tuple[float, float],
    outline: Outline | None = None,
    adds: bool = True,
) -> Callable[[], ShownOutline | None]:
    """Return the object at a point, or else an `outline` that has gained or lost the part there."""
    items, outlines, file = pipeline.images.items, pipeline.outlines, _read_file(pipeline, path)
    if file is None or not outlines.uses_model:
        raise FewshotError(f"{path} is not ready for outlines yet. Try again in a moment.")

    def work() -> ShownOutline | None:
        outliner = outlines.cache.outliner(outlines.objects_in(items, file), ignore)
        x, y = (min(int(share * side), side - 1) for share, side in zip(point, outliner.size, strict=True))
        if outline is None:
            result = outliner.outline_click((x, y), _usual_side(items, file))
        else:
            result = outliner.add(outline, (x, y)) if adds else outliner.cut(outline, (x, y))
        return _shown(result, is_guess=False) if result else None

    return work


def _read_file(pipeline: Pipeline, path: str) -> int | None:
    """Return the row of a file that has been read, or None."""
    files = pipeline.images.files
    file = files.row(path)
    return None if file is None or file in files.errors or not files.digest(file) else file


def _usual_side(items: ItemTable, file: int) -> float:
    """Return the median width in pixels of a file's objects, or else of the folder's, or else infinity."""
    rows = items.rows_of(file) or range(0, len(items), len(items) // 1000 + 1)
    boxes, sizes = items.boxes[list(rows)], [items.size(items.file_row(row)) for row in rows]
    areas = ((boxes[:, 2:] - boxes[:, :2]) * np.reshape(sizes, (-1, 2))).prod(1)
    return math.sqrt(np.median(areas[areas > 0])) if areas.any() else math.inf


def _shown(outline: Outline, is_guess: bool) -> ShownOutline:
    from fewshot_gui.outlines.polygons import to_polygons  # the window does without OpenCV

    rings = [ring / outline.size for polygon in to_polygons(outline) for ring in polygon]
    return ShownOutline(outline, rings, is_guess)
