"""Users' text in files: names that are not valid Unicode, cells that look like formulas, and limits."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import charset_normalizer

from fewshot_gui.errors import FewshotError

MAX_ROWS = 2_000_000
MAX_SOURCE_BYTES = 2**30

# Leading apostrophes are part of the pattern so that guarding can be undone exactly.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]  # what spreadsheets and editors save


def printable(name: str) -> str:
    r"""Valid Unicode. A byte of a file name that is not UTF-8 is spelled out, as in `caf\udce9.jpg`."""
    return name.encode(errors="backslashreplace").decode()


def guarded(cell: str) -> str:
    """With the apostrophe that stops a spreadsheet from running it as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_table(path: Path, rows: Iterable[Sequence[object]], texts: Iterable[str]) -> None:
    """CSV. Excel misreads UTF-8 that has no byte order mark, so there is one if any of `texts` needs it."""
    encoding = "utf-8" if all(map(str.isascii, texts)) else "utf-8-sig"
    with path.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
        csv.writer(file).writerows([guarded(c) if isinstance(c, str) else c for c in row] for row in rows)


def write_json(path: Path, value: object) -> None:
    write_json_lines(path, [value])


def write_json_lines(path: Path, values: Iterable[object]) -> None:
    """ASCII, which every reader takes whatever its default encoding."""
    with path.open("w", encoding="ascii", newline="\n") as file:
        file.writelines(json.dumps(value) + "\n" for value in values)


def read_text(path: Path) -> str:
    if (size := path.stat().st_size) > MAX_SOURCE_BYTES:
        raise FewshotError(
            f"{path}: {size / 2**30:.1f} GiB, and the limit is {MAX_SOURCE_BYTES >> 30} GiB. Split the file."
        )
    decoded = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS).best()
    if decoded is None or "\0" in str(decoded):
        raise FewshotError(f"{path}: not a text file in Unicode or Windows-1252. Save it as CSV UTF-8.")
    return str(decoded)


def read_lines(path: Path) -> list[str]:
    """With their endings. Unlike `str.splitlines`, this leaves alone the separators that a name may hold."""
    text = read_text(path)
    if max(text.count("\n"), text.count("\r")) > MAX_ROWS + 1:
        raise FewshotError(f"{path}: more than {MAX_ROWS:,} rows, which is the limit. Split the file.")
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)


def parse_json(text: str, where: object) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise FewshotError(f"{where}: not valid JSON ({error}). Export it again.") from error


def read_json_lines(path: Path) -> Iterator[tuple[int, Any]]:
    """Each value with the number of its line."""
    for number, line in enumerate(read_lines(path), 1):
        if line.strip():
            yield number, parse_json(line, f"{path}, line {number}")
