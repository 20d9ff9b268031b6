"""The columns that a camera-trap project adds to its table of images."""

from fewshot_gui.exchange.formats.survey import group_frames, has_sequences
from fewshot_gui.exchange.selection import ExportedImage, Selection
from fewshot_gui.items.clocks import to_datetime
from fewshot_gui.items.stations import NO_STATION
from fewshot_gui.project.queries.sightings import individuals


class FrameColumns:
    """Each frame's station, corrected time and sequence, and what a person said of its visit."""

    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self._sequences = group_frames(selection)[1] if has_sequences(selection.snapshot) else None
        self.header = (
            ["visit_label", "station", "corrected_time", "sequence", "individuals"] if self._sequences else []
        )

    def cells(self, image: ExportedImage) -> list[object]:
        sequences, row, pipeline = self._sequences, image.row, self._selection.pipeline
        if not sequences:
            return []
        names = self._selection.visit_labels(row)
        counted = names[0] if names else image.label or ""
        (count,) = individuals(pipeline.store.state, pipeline.images.items, [row], [counted])
        station, time = sequences.station[row], sequences.true_time(row)
        return [
            "; ".join(names) or None,
            None if station == NO_STATION else sequences.stations[station],
            None if time is None else to_datetime(time),
            int(sequences.number[row]) + 1 if sequences.is_grouped(row) else None,
            count or None,
        ]
