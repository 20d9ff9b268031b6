"""Reading a study's table of stations, and its table of scientific names."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.reading.cells import is_number, text_of
from fewshot_gui.exchange.reading.source import Source
from fewshot_gui.exchange.reading.tables import read_table
from fewshot_gui.project.study import Deployment
from fewshot_gui.sequences.clocks import to_seconds
from fewshot_gui.sequences.records import DAY

# The names that a column may have, as `column_key` gives them: ours, camtrapR's and Camtrap DP's.
_STATION = ("station", "locationname", "locationid", "site", "camera", "folder")
_LATITUDE, _LONGITUDE = ("latitude", "lat"), ("longitude", "lon", "long", "lng")
_START, _END = ("start", "setupdate", "deploymentstart"), ("end", "retrievaldate", "deploymentend")
_CLASS, _TAXON = ("class", "label", "commonname", "species"), ("scientificname", "taxon", "latinname")


def read_deployments(path: Path, stations: Sequence[str]) -> tuple[Deployment, ...]:
    """Return the rows that are about these stations."""
    found = []
    for where, station, cells in _rows(path, stations, _STATION, [_LATITUDE, _LONGITUDE, _START, _END]):
        try:
            found.append(parse_deployment(station, *cells))
        except FewshotError as error:
            raise FewshotError(f"{where}: {error}") from None
    return tuple(found)


def read_taxa(path: Path, classes: Sequence[str]) -> dict[str, str]:
    """Return the scientific name of those of these classes that have one."""
    taxa: dict[str, str] = {}
    for where, name, (typed,) in _rows(path, classes, _CLASS, [_TAXON]):
        taxon = " ".join(typed.split())
        if taxon and taxa.setdefault(name, taxon) != taxon:
            raise FewshotError(f"{where}: {name} is both {taxa[name]} and {taxon}. Keep one.")
    return taxa


def parse_deployment(station: str, latitude: str, longitude: str, start: str, end: str) -> Deployment:
    """Return a deployment from typed text. An end without a time of day takes in its whole day."""
    return Deployment(station, _degrees(latitude), _degrees(longitude), _time(start, 0), _time(end, DAY - 1))


def _rows(
    path: Path, known: Sequence[str], key: tuple[str, ...], columns: Sequence[tuple[str, ...]]
) -> Iterator[tuple[str, str, list[str]]]:
    """Yield where each row about a known name is, that name, and the row's cells."""
    table = read_table(Source(path))
    at, places = table.find(*key), [table.find(*names) for names in columns]
    if at is None or set(places) == {None}:
        wanted = ", ".join(names[0] for names in (key, *columns)).replace("scientificname", "scientific name")
        raise FewshotError(f"{table.source}: its first row must name the columns: {wanted}.")
    names, matched = {_folded(name): name for name in known}, False
    for line, row in zip(table.lines, table.rows, strict=True):
        typed = text_of(row[at])
        if name := typed if typed in known else names.get(_folded(typed)):
            matched = True
            cells = ["" if place is None else text_of(row[place]) for place in places]
            yield f"{table.source}, line {line}", name, ["" if each == "NA" else each for each in cells]
    if not matched:
        raise FewshotError(
            f"{table.source}: names no {key[0]} of this project, such as {', '.join(known[:4])}."
        )


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().replace("\\", "/")


def _degrees(text: str) -> float | None:
    if not (number := text.strip().replace("\N{MINUS SIGN}", "-").removeprefix("+").removesuffix("°")):
        return None
    if not is_number(number):
        raise FewshotError(f"{text!r} is not in decimal degrees. Write it as -33.925.")
    return float(number.replace(",", "."))


def _time(text: str, time_of_day: int) -> float | None:
    if not (text := text.strip()):
        return None
    try:  # 03/04/2024 could be in March or in April, so the year must come first
        time = datetime.fromisoformat(re.sub(r"^(\d{4})[/.:](\d\d)[/.:]", r"\1-\2-", text))
    except ValueError:
        raise FewshotError(f"{text!r} is not a date. Write it as 2024-03-01, or 2024-03-01 14:30.") from None
    return to_seconds(time) + time_of_day * (len(text) <= len("2024-03-01"))
