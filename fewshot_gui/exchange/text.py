"""Users' text in files: names that are not valid Unicode, and cells that look like formulas."""

import codecs
import csv
import json
import re
import shutil
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path

# Leading apostrophes are part of the pattern so that guarding can be undone exactly.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def escape_formula(cell: str) -> str:
    """Return a cell with the apostrophe that stops a spreadsheet from running it as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def escape_formulas(row: Sequence[object]) -> list[object]:
    return [escape_formula(cell) if isinstance(cell, str) else cell for cell in row]


def unescape_formula(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_table(path: Path, rows: Iterable[Sequence[object]], *, for_excel: bool = True) -> None:
    """Write CSV in UTF-8, split by tabs if the file's name says so.

    Excel misreads all but ASCII without a byte order mark, so a table that holds more gets one.
    """
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
        writer.writerows(map(escape_formulas, rows))
    with path.open("rb") as lines:
        is_ascii = all(map(bytes.isascii, lines))
    if for_excel and not is_ascii:
        plain = path.rename(path.with_suffix(".plain"))
        with plain.open("rb") as source, path.open("wb") as marked:
            marked.write(codecs.BOM_UTF8)
            shutil.copyfileobj(source, marked)
        plain.unlink()


def write_json(path: Path, value: object) -> None:
    write_json_lines(path, [value])


def write_json_lines(path: Path, values: Iterable[object]) -> None:
    """Write JSON Lines in ASCII, which every reader takes whatever its default encoding."""
    with path.open("w", encoding="ascii", newline="\n") as file:
        file.writelines(json.dumps(value, default=datetime.isoformat) + "\n" for value in values)
