"""Users' text in files: names that are not valid Unicode, and cells that look like formulas."""

import csv
import json
import re
from collections.abc import Iterable, Sequence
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


def write_table(path: Path, rows: Iterable[Sequence[object]], texts: Iterable[str], name: Path) -> None:
    """Write CSV, split by tabs if the file's final `name` says so.

    Excel misreads UTF-8 that has no byte order mark, so there is one if any of `texts` needs it.
    """
    encoding = "utf-8" if all(map(str.isascii, texts)) else "utf-8-sig"
    with path.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, delimiter="\t" if name.suffix.lower() == ".tsv" else ",")
        writer.writerows(map(escape_formulas, rows))


def write_json(path: Path, value: object) -> None:
    write_json_lines(path, [value])


def write_json_lines(path: Path, values: Iterable[object]) -> None:
    """Write JSON Lines in ASCII, which every reader takes whatever its default encoding."""
    with path.open("w", encoding="ascii", newline="\n") as file:
        file.writelines(json.dumps(value) + "\n" for value in values)
