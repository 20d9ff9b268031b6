"""A detector's best box in each frame of a camera trap. It is kept as metadata, for sorting and export."""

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


def store_detections(edit: Edit, source: str, items: ItemTable, best: Mapping[int, Detection | None]) -> None:
    """Store the detections of some rows. None says that the detector found nothing."""
    rows = list(best)
    images = TableImages([items.paths[row] for row in rows], items.digests[rows], list(range(len(rows))), {})
    boxes, confidences = [], []
    for detection in best.values():
        boxes.append(" ".join(f"{edge:.5f}" for edge in detection.box) if detection else "none")
        confidences.append(f"{detection.confidence:g}" if detection else "0")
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
