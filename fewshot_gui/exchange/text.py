"""Users' text in files: names that are not valid Unicode, cells that look like formulas, and limits."""

import csv
import json
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from fewshot_gui.errors import FewshotError

MAX_ROWS = 2_000_000
MAX_SOURCE_BYTES = 2**30

# Leading apostrophes are part of the pattern so that guarding can be undone exactly.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_SPACE = re.compile(r"\s*")


def printable(name: str) -> str:
    r"""Return a name as valid Unicode. A byte that is not UTF-8 is spelled out, as in `caf\udce9.jpg`."""
    return name.encode(errors="backslashreplace").decode()


def escape_formula(cell: str) -> str:
    """Return a cell with the apostrophe that stops a spreadsheet from running it as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unescape_formula(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_table(path: Path, rows: Iterable[Sequence[object]], texts: Iterable[str], name: Path) -> None:
    """Write CSV, split by tabs if the file's final `name` says so.

    Excel misreads UTF-8 that has no byte order mark, so there is one if any of `texts` needs it.
    """
    encoding = "utf-8" if all(map(str.isascii, texts)) else "utf-8-sig"
    with path.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, delimiter="\t" if name.suffix.lower() == ".tsv" else ",")
        writer.writerows([escape_formula(c) if isinstance(c, str) else c for c in row] for row in rows)


def write_json(path: Path, value: object) -> None:
    write_json_lines(path, [value])


def write_json_lines(path: Path, values: Iterable[object]) -> None:
    """Write JSON Lines in ASCII, which every reader takes whatever its default encoding."""
    with path.open("w", encoding="ascii", newline="\n") as file:
        file.writelines(json.dumps(value) + "\n" for value in values)


def check_size(path: Path) -> None:
    """Refuse a file of labels that is empty or past the limit."""
    if not (size := path.stat().st_size):
        raise FewshotError(f"{path}: is empty. Check that it is the right file.")
    if size > MAX_SOURCE_BYTES:
        raise FewshotError(
            f"{path}: {size / 2**30:.1f} GiB, and the limit is {MAX_SOURCE_BYTES >> 30} GiB. Split the file."
        )


def read_text(path: Path | zipfile.Path) -> str:
    """Return a file's text: as its byte order mark says, else as UTF-8 if valid, else as Windows-1252."""
    from bs4 import UnicodeDammit  # slow to import

    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text:
        raise FewshotError(f"{path}: not a text file in Unicode or Windows-1252. Save it as CSV UTF-8.")
    return text


def read_lines(path: Path | zipfile.Path) -> list[str]:
    """Return a file's lines with their endings. `str.splitlines` would also split at U+2028 in a name."""
    text = read_text(path)
    if max(text.count("\n"), text.count("\r")) > MAX_ROWS + 1:
        raise FewshotError(f"{path}: more than {MAX_ROWS:,} rows, which is the limit. Split the file.")
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)


def read_json(path: Path) -> Iterator[tuple[int, Any]]:
    """Yield each value of a JSON or JSON Lines file, with the line on which it starts."""
    decoder = json.JSONDecoder(parse_constant=lambda _: None)  # pandas writes NaN for no value
    text, line, start, end = read_text(path), 1, 0, 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        line, start = line + text.count("\n", start, space.end()), space.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise FewshotError(f"{path}, line {line}: not valid JSON ({error}). Export it again.") from error
        yield line, value
