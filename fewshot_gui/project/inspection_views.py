"""What the window shows of an inspection: how far its threshold can be trusted, and where an image is odd."""

import math
from dataclasses import dataclass

import numpy as np

from fewshot_gui.backbones.surface import SIDE
from fewshot_gui.items import Floats, Rows
from fewshot_gui.project.results import Results
from fewshot_gui.review.audit import share_interval


@dataclass(frozen=True)
class InspectionSummary:
    """The normal class, and what its examples and the labelled defects say of the threshold."""

    normal: int  # the index of the class
    false_alarms: float
    good: int = 0  # examples
    defects: int = 0
    missed: int = 0  # of the defects, each judged as if it had no label

    @property
    def good_needed(self) -> int:
        """The fewest good examples among which one is expected beyond the threshold."""
        return math.ceil(1 / self.false_alarms) - 1

    def about_false_alarms(self) -> str:
        if self.good < self.good_needed:
            return (
                f"Too few good examples to know the false alarms: {self.good:,}, "
                f"and {100 * self.false_alarms:g}% needs {self.good_needed:,}."
            )
        return f"About {100 * self.false_alarms:g}% of good parts are flagged, by {self.good:,} examples."

    def about_misses(self) -> str:
        if not self.defects:
            return "Label some defects to see how many would be missed."
        low, high = share_interval(self.missed, self.defects)
        return (
            f"It would miss {self.missed:,} of {self.defects:,} labelled defects "
            f"(95% interval: {low:.0%} to {high:.0%})."
        )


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
