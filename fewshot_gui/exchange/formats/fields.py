"""The fields of an image's row in CSV and JSON Lines, and the metadata that other formats carry too."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from fewshot_gui.exchange.formats.survey import group_frames
from fewshot_gui.exchange.options import Option
from fewshot_gui.exchange.reading.tables import CONFIDENCE, DISTANCE, STATUS, TAG
from fewshot_gui.exchange.selection import ExportedImage, Selection, rounded
from fewshot_gui.items import is_by_person
from fewshot_gui.items.clocks import to_datetime
from fewshot_gui.items.objects import pixel_box
from fewshot_gui.items.paths import printable
from fewshot_gui.items.sequences import Sequences
from fewshot_gui.items.stations import NO_STATION
from fewshot_gui.project.queries.sightings import individuals

PREFIX = "metadata:"

FILE_METADATA = Option(
    "file_metadata",
    "add columns for folder levels, image size and EXIF to the imported ones",
    title="Add folder levels, image size and EXIF",
    kind=bool,
    default=False,
)
AUTHORS = Option("authors", "add the columns author and answered", bool, title="Say who answered and when")


class ExportedMetadata:
    """Every imported column, the measurements of outlines, and the files' columns if the export asks."""

    def __init__(self, selection: Selection) -> None:
        pipeline, items = selection.pipeline, selection.pipeline.images.items
        if pipeline.outlines.exist:
            pipeline.outlines.complete(
                items, np.unique(items.file_rows[selection.rows]).tolist(), selection.report
            )
        self._metadata = metadata = pipeline.metadata
        measured = metadata.measurements.names() if metadata.measurements else []
        own = metadata.names() if selection.option(FILE_METADATA) else measured
        self.names = list(dict.fromkeys([*metadata.imported, *own]))
        self._file_columns = {
            name: metadata.column(name, selection.report)
            for name in self.names
            if name not in metadata.imported
        }

    def of(self, row: int) -> dict[str, str]:
        """Return an image's text in each column, which may be blank."""
        from_file = {name: column.text(row) for name, column in self._file_columns.items()}
        return self._metadata.imported_values(row) | from_file

    def record(self, row: int) -> dict[str, object]:
        """Return what a JSON record gains: nothing, if there are no columns."""
        return {"metadata": {name: text or None for name, text in self.of(row).items()}} if self.names else {}

    def distinct(self, name: str) -> list[str]:
        """Return a column's values, in no order."""
        values = set(self._file_columns[name].values if name in self._file_columns else ())
        for cells in self._metadata.tables.cells(name):
            values.update(cells.texts())
        return list(values - {""})


class Fields(NamedTuple):
    """Some fields of a row, and how to get an image's values for them.

    With a `group`, JSON has them as one object of that name, and CSV has the `prefix` before each name.
    """

    names: Sequence[str]
    values: Callable[[ExportedImage], Iterable[object] | None]  # None if the image has no such group
    group: str = ""
    prefix: str = ""


def fields_of(selection: Selection) -> Iterator[Fields]:
    """Yield the fields that a project's table has, in the order of their columns, apart from its metadata."""
    snapshot, classes = selection.snapshot, selection.classes
    prediction_at = lru_cache(maxsize=1)(selection.results.__getitem__)

    def verdict(image: ExportedImage) -> list[object]:
        prediction = prediction_at(image.row)
        scores = rounded(prediction.confidence), rounded(prediction.novelty)
        return [
            printable(image.path),
            image.label,
            prediction.status,
            prediction.nearest,
            *scores,
            image.captured,
        ]

    def by_class(field: str, image: ExportedImage) -> list[object] | None:
        numbers = getattr(prediction_at(image.row), field)
        return None if numbers is None else [rounded(numbers.get(name)) for name in classes]

    yield Fields(("path", "label", "status", "nearest", "confidence", "novelty", "captured"), verdict)
    if selection.multi_label:
        yield Fields(["labels"], lambda image: [[label.name for label in image.labels]])
    if selection.multi_label or selection.status_classes:
        yield Fields(
            list(selection.status_classes), lambda image: image.statuses.values(), "statuses", STATUS
        )
    if selection.multi_label:
        yield Fields(classes, partial(by_class, "confidences"), "confidences", CONFIDENCE)
    yield Fields(classes, partial(by_class, "distances"), "distances", DISTANCE)
    if snapshot.tags:
        yield Fields([tag.name for tag in snapshot.tags], lambda image: image.tags.values(), "tags", TAG)
    if selection.private_names:
        yield Fields(["private"], lambda image: [selection.private_in(image)])
    if snapshot.kind.has_boxes:
        yield Fields(("image", "box_x", "box_y", "box_width", "box_height"), partial(_box, selection))
    if snapshot.border != "all":
        is_counted = snapshot.listing.is_counted(snapshot.border)
        yield Fields(["counted"], lambda image: [bool(is_counted[image.row])])
    if snapshot.kind.has_sequences:
        names = "visit_label", "station", "corrected_time", "sequence", "individuals"
        yield Fields(names, partial(_frame, selection, group_frames(selection)[1]))
    if selection.option(AUTHORS):
        yield Fields(("author", "answered"), partial(_authors, selection))


def _box(selection: Selection, image: ExportedImage) -> list[object]:
    items = selection.snapshot.listing
    size = items.size(items.file_row(image.row))
    pixels = pixel_box(image.crop, size) if image.crop and any(size) else [None] * 4
    return [printable(items.file(image.row)), *pixels]


def _frame(selection: Selection, sequences: Sequences, image: ExportedImage) -> list[object]:
    """Return what a person said of a frame's visit, and its station, corrected time and sequence."""
    row, pipeline = image.row, selection.pipeline
    names = selection.visit_labels(row)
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


def _authors(selection: Selection, image: ExportedImage) -> list[object]:
    """Return the people behind an image's answers, and the time of the latest in UTC.

    With one label an image, only the label counts if there is one. An accepted label has no author.
    """
    state = selection.pipeline.store.state
    if image.digest:
        answers = list(state.answers_for(image.digest).values())
    else:
        answers = list(state.answers.get(state.image_at.get(image.path, 0), {}).values())
    if not state.multi_label:
        answers = [answer for answer in answers if answer.yes] or answers
    given = [answer for answer in answers if is_by_person(answer.status)]
    latest = max((answer.time for answer in given if answer.time), default=None)
    return [
        "; ".join(sorted({answer.author for answer in given if answer.author})) or None,
        datetime.fromtimestamp(latest, UTC).isoformat() if latest else None,
    ]
