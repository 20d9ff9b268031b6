"""A folder's metadata by row: the columns of imported tables, and those of the files themselves."""

from fewshot_gui.errors import FewshotError
from fewshot_gui.index.catalog import Catalog
from fewshot_gui.items.column import Column
from fewshot_gui.progress import Report, ignore
from fewshot_gui.project.file_columns import FileColumns
from fewshot_gui.project.imported_columns import ImportedColumns
from fewshot_gui.storage.database import Database
from fewshot_gui.storage.metadata import StoredTable

_KEPT_COLUMNS = 8


class FolderMetadata:
    """The metadata of one catalog and one list of tables. Nothing is read until it is asked for.

    An imported column hides one of the files' own that has its name. Only the thread that uses the project
    file may read imported columns.
    """

    def __init__(self, database: Database, tables: list[StoredTable], catalog: Catalog) -> None:
        self.tables = ImportedColumns(database, tables, catalog)
        self.files = FileColumns(catalog)
        self.imported = self.tables.names
        self._columns: dict[str, Column] = {}

    def names(self) -> list[str]:
        """Return the names of the columns, the imported first."""
        return list(dict.fromkeys([*self.imported, *self.files.names]))

    def __contains__(self, name: str) -> bool:
        return name in self.imported or name in self.files

    def column(self, name: str, report: Report = ignore) -> Column:
        """Return one column, or raise if there is none of that name."""
        if (column := self._columns.get(name)) is None:
            if name not in self:
                known = ", ".join(map(repr, (names := self.names())[:12])) + ", …" * (len(names) > 12)
                raise FewshotError(
                    f"There is no metadata column {name!r}. "
                    + (f"Choose one of {known}, or import" if names else "Import")
                    + " a table that has it."
                )
            column = self.tables.column(name) if name in self.imported else self.files.column(name, report)
            self._columns = dict([*self._columns.items(), (name, column)][-_KEPT_COLUMNS:])
        return column

    def imported_values(self, row: int) -> dict[str, str]:
        """Return one row's text in each imported column, which may be blank."""
        return self.tables.of_row(row)

    def values(self, row: int) -> dict[str, str]:
        """Return one row's text in each column that has some."""
        imported = self.imported_values(row)
        return {name: text for name, text in (imported | self.files.of_row(row) | imported).items() if text}
