"""The columns of metadata that an export carries."""

from collections import UserString
from collections.abc import Iterator

from fewshot_gui.exchange.cells import is_number
from fewshot_gui.exchange.columns import steers_import
from fewshot_gui.exchange.option import Option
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
        own = (name for name in self.names if name not in metadata.imported)
        self._own = [metadata.column(name, selection.report) for name in own]

    def of(self, row: int) -> dict[str, str]:
        """Return an image's text in each column, which may be blank."""
        return self._metadata.imported_values(row) | {each.name: each.text(row) for each in self._own}

    def record(self, row: int) -> dict[str, object]:
        """Return what a JSON record gains: nothing, if there are no columns."""
        return {"metadata": {name: text or None for name, text in self.of(row).items()}} if self.names else {}

    def added_to(self, table: Iterator[list[object]], rows: Rows) -> Iterator[list[object]]:
        """Yield a table of these rows with the columns at its right.

        A name that is taken, or that an import of labels would misread, gets a prefix.
        """
        header = next(table)
        yield header + [
            PREFIX * (each in header or ":" in each or steers_import(each)) + each for each in self.names
        ]
        for cells, row in zip(table, rows.tolist(), strict=True):
            yield [*cells, *map(as_cell, self.of(row).values())] if self.names else cells

    def distinct(self, name: str) -> list[str]:
        """Return a column's values, in no order."""
        own = (each.values for each in self._own if each.name == name)
        return list(
            set[str]().union(*own, *(each.texts() for each in self._metadata.tables.cells(name))) - {""}
        )

    def texts(self) -> Iterator[str]:
        """Yield every name and value, some of them joined."""
        yield from self.names
        yield from (value for each in self._own for value in each.values)
        yield from (each.joined() for name in self.names for each in self._metadata.tables.cells(name))


def as_cell(text: str) -> object:
    """Return text for `write_table`, which would take a negative number for a formula."""
    return UserString(text) if text.startswith("-") and is_number(text) else text
