"""A detector's best box in each frame of a camera trap, kept as metadata so that it sorts and exports too."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.items import Box, ItemTable
from fewshot_gui.items.column import NO_VALUE
from fewshot_gui.project.metadata import FolderMetadata
from fewshot_gui.sources.source import Detection
from fewshot_gui.storage.edit import Edit
from fewshot_gui.storage.metadata import TableImages, add_table

BOX, CONFIDENCE = "detection box", "detection confidence"


def store_detections(
    edit: Edit, source: str, catalog: ItemTable, best: Mapping[int, Detection | None]
) -> None:
    """Store the detections of some rows. None says that the detector found nothing."""
    rows = list(best)
    images = TableImages(
        [catalog.paths[row] for row in rows], catalog.digests[rows], list(range(len(rows))), {}
    )
    boxes = [" ".join(f"{edge:.5f}" for edge in each.box) if each else "none" for each in best.values()]
    confidences = [f"{each.confidence if each else 0:g}" for each in best.values()]
    add_table(edit, source, images, {BOX: boxes, CONFIDENCE: confidences})


def read_detections(metadata: FolderMetadata) -> dict[int, Detection]:
    """Return the detections by row."""
    if not {BOX, CONFIDENCE} <= set(metadata.imported):
        return {}
    boxes, confidences, found = metadata.column(BOX), metadata.column(CONFIDENCE), {}
    for row in np.flatnonzero(boxes.codes != NO_VALUE).tolist():
        with suppress(FewshotError, ValueError):  # "none", or a column of that name from the user's own table
            box = Box.of([float(edge) for edge in boxes.text(row).split()])
            found[row] = Detection(box, float(np.nan_to_num(float(confidences.text(row))).clip(0, 1)))
    return found
