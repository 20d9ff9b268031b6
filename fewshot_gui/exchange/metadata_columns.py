"""The columns of metadata that an export carries."""

from collections import UserString
from collections.abc import Iterator

from fewshot_gui.exchange.option import Option
from fewshot_gui.exchange.reading.cells import is_number
from fewshot_gui.exchange.reading.columns import steers_import
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.items import Rows

PREFIX = "metadata:"

FILE_METADATA = Option(
    "file_metadata",
    "Add folder levels, image size and EXIF",
    "add columns for folder levels, image size and EXIF to the imported ones",
    kind=bool,
    default=False,
)


class ExportedMetadata:
    """Every imported column, then those of the files if the export asks for them."""

    def __init__(self, selection: Selection) -> None:
        self._metadata = metadata = selection.pipeline.metadata
        self.names = metadata.names() if selection.option(FILE_METADATA) else list(metadata.imported)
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


def _as_cell(text: str) -> object:
    """Return text for `write_table`, which would take a negative number for a formula."""
    return UserString(text) if text.startswith("-") and is_number(text) else text
