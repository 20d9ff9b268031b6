"""Excel workbooks, which are only read."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from datetime import datetime, time
from pathlib import Path

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.annotations import LabelSet, ReadOptions
from fewshot_gui.exchange.columns import Table
from fewshot_gui.exchange.tables import HEADER_WITHIN, find_header, read_table, table_from

_MAX_CELLS = 20_000_000


def read(path: Path, options: ReadOptions) -> LabelSet:
    """Return the labels on every visible sheet that names images."""
    return LabelSet.joined([read_table(table, options) for table in tables_in(path, options)])


def tables_in(path: Path, options: ReadOptions) -> list[Table]:
    """Return the visible sheets that name images, or else the first."""
    sheets = _read_sheets(path)
    wanted = [name for name, rows in sheets.items() if find_header(rows[:HEADER_WITHIN], options)]
    return [
        table_from(f"{path}, sheet {name!r}", enumerate(sheets[name], 1), options)
        for name in wanted or list(sheets)[:1]
    ]


def _read_sheets(path: Path) -> dict[str, list[list[str]]]:
    from openpyxl import load_workbook  # slow to import

    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # about styles and extensions
        try:
            with closing(load_workbook(file, read_only=True, data_only=True)) as workbook:
                visible = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
                for sheet in visible:
                    sheet.reset_dimensions()  # some writers state them wrongly
                return {sheet.title: list(_texts(path, sheet.values)) for sheet in visible}
        except FewshotError:
            raise
        except Exception as error:  # zip, XML and openpyxl each have errors of their own
            raise FewshotError(
                f"{path}: not a readable Excel workbook. Save it as CSV, or again without a password."
            ) from error


def _texts(path: Path, rows: Iterable[Sequence[object]]) -> Iterator[list[str]]:
    cells = 0
    for row in rows:
        if (cells := cells + len(row) + 1) > _MAX_CELLS:
            raise FewshotError(f"{path}: more than {_MAX_CELLS:,} cells, which is the limit. Save it as CSV.")
        yield list(map(_text, row))


def _text(value: object) -> str:
    if isinstance(value, datetime) and value.time() == time():  # a workbook has no dates without a time
        return str(value.date())
    return "" if value is None else str(value)
