"""What the window shows of an inspection: how far its threshold can be trusted, and where an image is odd."""

import numpy as np

from fewshot_gui.backbones.surface import SIDE
from fewshot_gui.items import Floats, Rows
from fewshot_gui.items.summaries import InspectionSummary
from fewshot_gui.project.results import Results


def summarise(results: Results) -> InspectionSummary | None:
    if results.normal_class is None:
        return None
    inspection = results.inspection
    if inspection is None:
        return InspectionSummary(results.normal_class, results.false_alarms)
    novelty = inspection.novelty(np.array(list(inspection.examples.defects), np.int64))
    defects, missed = int(np.count_nonzero(~np.isnan(novelty))), int(np.count_nonzero(novelty <= 1))
    good = len(inspection.examples.good)
    return InspectionSummary(results.normal_class, results.false_alarms, good, defects, missed)


def odd_patches(results: Results, rows: Rows) -> dict[int, Floats]:
    """Return for each of these rows that has been scored how odd its patches are, from 0 to 1."""
    inspection = results.inspection
    if inspection is None:
        return {}
    scored = rows[~np.isnan(inspection.novelty(results.slots[rows]))].tolist()
    images = (inspection.surfaces.load(int(results.slots[row])) for row in scored)
    return {
        row: inspection.model.heat(image).reshape(SIDE, SIDE)
        for row, image in zip(scored, images, strict=True)
    }
