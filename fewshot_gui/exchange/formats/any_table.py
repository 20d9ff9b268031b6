"""Reading a table that is not one of labels, from any kind of file that holds one."""

from pathlib import Path

from fewshot_gui.errors import FewshotError, explained
from fewshot_gui.exchange.annotations import ReadOptions
from fewshot_gui.exchange.columns import Table, joined_tables
from fewshot_gui.exchange.formats import csv_table, ecotaxa, xlsx
from fewshot_gui.exchange.text import check_size
from fewshot_gui.images import is_image_name


def read_any_table(path: Path, options: ReadOptions) -> tuple[Table, str]:
    """Return a source's table, and what the user should know about how it was read."""
    try:
        if path.is_dir() or path.suffix.lower() == ".zip":
            return ecotaxa.read_table_of(path, options), ""
        check_size(path)
        if is_image_name(path.name) or path.suffix.lower() in (".json", ".jsonl", ".xls", ".ods", ".fewshot"):
            raise FewshotError(f"{path}: not a table. Give a CSV, TSV or .xlsx file.")
        if path.suffix.lower() not in (".xlsx", ".xlsm"):
            return csv_table.table_in(path, options), ""
        first, *others = xlsx.tables_in(path, options)
    except OSError as error:
        raise explained(error) from error
    unlike = [each.source.rpartition(", sheet ")[2] for each in others if each.header != first.header]
    note = f"left out for having other columns: sheet {', '.join(unlike)}" if unlike else ""
    return joined_tables(
        first.source, [first, *(each for each in others if each.header == first.header)]
    ), note
