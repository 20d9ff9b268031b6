"""The columns that an export carries beside the labels: metadata, and who answered."""

from collections import UserString
from collections.abc import Iterator
from datetime import UTC, datetime

import numpy as np

from fewshot_gui.exchange.option import Option
from fewshot_gui.exchange.reading.cells import is_number
from fewshot_gui.exchange.reading.columns import steers_import
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.items import Rows, is_by_person

PREFIX = "metadata:"

FILE_METADATA = Option(
    "file_metadata",
    "Add folder levels, image size and EXIF",
    "add columns for folder levels, image size and EXIF to the imported ones",
    kind=bool,
    default=False,
)
AUTHORS = Option("authors", "Say who answered and when", "add the columns author and answered", bool)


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

    def added_to(self, table: Iterator[list[object]], rows: Rows) -> Iterator[list[object]]:
        """Yield a table of these rows with the columns at its right.

        A name that is taken, or that an import of labels would misread, gets a prefix.
        """
        header = next(table)
        misread = {
            name for name in self.names if name in (*header, "private") or ":" in name or steers_import(name)
        }
        yield [*header, *(PREFIX + name if name in misread else name for name in self.names)]
        for cells, row in zip(table, rows.tolist(), strict=True):
            yield [*cells, *map(_as_cell, self.of(row).values())] if self.names else cells

    def distinct(self, name: str) -> list[str]:
        """Return a column's values, in no order."""
        values = set(self._file_columns[name].values if name in self._file_columns else ())
        for cells in self._metadata.tables.cells(name):
            values.update(cells.texts())
        return list(values - {""})

    def texts(self) -> Iterator[str]:
        """Yield every name and value, some of them joined."""
        yield from self.names
        for column in self._file_columns.values():
            yield from column.values
        for name in self.names:
            yield from (cells.joined() for cells in self._metadata.tables.cells(name))


class ExportedAuthors:
    """An export's columns of authors, which are none unless the user asks for them."""

    def __init__(self, selection: Selection) -> None:
        self.header = ["author", "answered"] if selection.option(AUTHORS) else []
        self._state, self._items = selection.pipeline.store.state, selection.pipeline.images.items

    def texts(self) -> Iterator[str]:
        """Yield the authors' names."""
        if self.header:
            for answers in self._state.answers.values():
                yield from (answer.author for answer in answers.values() if answer.author)

    def record(self, row: int) -> dict[str, str | None]:
        """Return the people behind a row's answers, and the time of the latest in UTC.

        With one label an image, only the label counts if there is one. An accepted label has no author.
        """
        if not self.header:
            return {}
        state, digest = self._state, self._items.digest(row)
        if digest:
            answers = list(state.answers_for(digest).values())
        else:
            answers = list(state.answers.get(state.image_at.get(self._items.paths[row], 0), {}).values())
        if not state.multi_label:
            answers = [answer for answer in answers if answer.yes] or answers
        given = [answer for answer in answers if is_by_person(answer.status)]
        latest = max((answer.time for answer in given if answer.time), default=None)
        return {
            "author": "; ".join(sorted({answer.author for answer in given if answer.author})) or None,
            "answered": datetime.fromtimestamp(latest, UTC).isoformat() if latest else None,
        }


def _as_cell(text: str) -> object:
    """Return text for `write_table`, which would take a negative number for a formula."""
    return UserString(text) if text.startswith("-") and is_number(text) else text
