"""The columns that a camera-trap project adds to its table of images."""

import numpy as np

from fewshot_gui.exchange.selection import ExportedImage, Selection
from fewshot_gui.project.queries.sightings import individuals
from fewshot_gui.sequences import NO_STATION
from fewshot_gui.sequences.clocks import to_datetime


def frame_titles(selection: Selection) -> list[str]:
    return ["station", "corrected_time", "sequence", "individuals"] if selection.snapshot.sequences else []


def frame_cells(selection: Selection, item: ExportedImage) -> list[object]:
    if not (sequences := selection.snapshot.sequences):
        return []
    station, time, pipeline = sequences.station[item.row], sequences.time[item.row], selection.pipeline
    (count,) = individuals(pipeline.store.state, pipeline.images.catalog, [item.row], [item.label or ""])
    return [
        None if station == NO_STATION else sequences.stations[station],
        None if np.isnan(time) else to_datetime(time),
        None if station == NO_STATION or np.isnan(time) else int(sequences.number[item.row]) + 1,
        count or None,
    ]
