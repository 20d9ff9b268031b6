"""Reading a study's table of stations, and its table of scientific names."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import timezone
from pathlib import Path

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.reading.source import Source
from fewshot_gui.exchange.reading.tables import Table, read_table
from fewshot_gui.items.dates import is_day_first
from fewshot_gui.project.study import Deployment, DeploymentText

# The names that a column may have, in lower case and without separators. They are ours, camtrapR's,
# Camtrap DP's and Wildlife Insights'.
_STATION = (
    *("station", "stationid", "stationname", "locationname", "locationid", "location", "placename"),
    *("site", "siteid", "sitename", "deploymentid", "deployment", "camera", "cameraid", "folder"),
)
_LATITUDE = ("latitude", "lat", "decimallatitude")
_LONGITUDE = ("longitude", "lon", "long", "lng", "decimallongitude")
_START = ("start", "setupdate", "setup", "deploymentstart", "startdate", "startdatetime", "deploymentdate")
_END = ("end", "retrievaldate", "retrieval", "deploymentend", "enddate", "enddatetime")
_START_TIME, _END_TIME = ("setuptime", "starttime"), ("retrievaltime", "endtime")
_CLASS, _TAXON = ("class", "label", "commonname", "species"), ("scientificname", "taxon", "latinname")
_MOST_PROBLEMS = 100  # camtrapR's columns Problem1_from, Problem1_to, Problem2_from and so on
_MIDNIGHT = re.compile(r"[T ]0?0:00(:00)?$")


def read_deployments(path: Path, stations: Sequence[str], zone: timezone | None) -> tuple[Deployment, ...]:
    """Return a table's rows. Those of the given stations get their spelling, and times move to `zone`."""
    table = read_table(Source(path))
    columns = [
        table.find(*names) for names in (_LATITUDE, _LONGITUDE, (*_START, *_START_TIME), (*_END, *_END_TIME))
    ]
    if table.find(*_STATION) is None or all(column is None for column in columns):
        raise FewshotError(
            f"{table.source}: its first row must name the columns: station, latitude, longitude, start, end."
        )
    starts, ends = _dates(table, _START, _START_TIME), _dates(table, _END, _END_TIME)
    problems = [
        (_dates(table, [f"problem{number}from"]), _dates(table, [f"problem{number}to"]))
        for number in range(1, _MOST_PROBLEMS)
        if table.find(f"problem{number}from") is not None
    ]
    outage_dates = [text for pair in problems for column in pair for text in column]
    day_first = is_day_first([*starts, *ends, *outage_dates])
    latitudes, longitudes = _texts(table, _LATITUDE), _texts(table, _LONGITUDE)
    deployments = []
    for row, station in enumerate(_names(table, _STATION, stations)):
        outages = [(begins[row], until[row] or ends[row]) for begins, until in problems if begins[row]]
        typed = DeploymentText(station, latitudes[row], longitudes[row], starts[row], ends[row], outages)
        try:
            if station:
                deployments.append(typed.parse(zone, day_first))
        except FewshotError as error:
            raise FewshotError(f"{table.source}, line {table.lines[row]}: {error}") from None
    return tuple(dict.fromkeys(deployments))


def read_taxa(path: Path, classes: Sequence[str]) -> dict[str, str]:
    """Return the scientific name of those of these classes that have one."""
    table = read_table(Source(path))
    if table.find(*_CLASS) is None or table.find(*_TAXON) is None:
        raise FewshotError(f"{table.source}: its first row must name the columns: class, scientific name.")
    taxa: dict[str, str] = {}
    for line, name, typed in zip(
        table.lines, _names(table, _CLASS, classes), _texts(table, _TAXON), strict=True
    ):
        taxon = " ".join(typed.split())
        if name in classes and taxon and taxa.setdefault(name, taxon) != taxon:
            raise FewshotError(
                f"{table.source}, line {line}: {name} is both {taxa[name]} and {taxon}. Keep one."
            )
    return taxa


def _texts(table: Table, titles: Sequence[str]) -> list[str]:
    """Return the cells of the column with one of these titles. Without one, and for NA, they are blank."""
    texts = table.texts(table.find(*titles))
    return ["" if text in ("NA", "N/A", "NaN", "NULL") else text for text in texts]


def _dates(table: Table, titles: Sequence[str], time_titles: Sequence[str] = ()) -> list[str]:
    """Return a column of dates, joined to the column of their times of day if there is one.

    Spreadsheets and Wildlife Insights write a day as its midnight, so a column of midnights holds days.
    """
    texts = _texts(table, titles)
    if all(_MIDNIGHT.search(text) for text in texts if text):
        texts = [_MIDNIGHT.sub("", text) for text in texts]
    return [f"{day} {time}".strip() for day, time in zip(texts, _texts(table, time_titles), strict=True)]


def _names(table: Table, titles: Sequence[str], known: Sequence[str]) -> list[str]:
    """Return the column that holds most of the known names, with those spelt as the project spells them.

    camtrapR keeps each camera of a station in a folder of its own, so the two columns may name one together.
    """
    spellings = {_folded(name): name for name in known} | {name: name for name in known}
    columns = [_texts(table, [title]) for title in titles if table.find(title) is not None]
    if len(columns) > 1:
        columns.append(
            [f"{station}/{camera}" for station, camera in zip(columns[0], columns[-1], strict=True)]
        )
    spelt = [
        [spellings.get(text) or spellings.get(_folded(text), text) for text in texts] for texts in columns
    ]
    names = max(spelt, key=lambda names: len(set(names) & set(known)))
    if not set(names) & set(known):
        raise FewshotError(
            f"{table.source}: names no {titles[0]} of this project, such as {', '.join(known[:4])}."
        )
    return names


def _folded(name: str) -> str:
    """Return a name without its letter case, and without the zeros that a spreadsheet drops from a number."""
    folded = unicodedata.normalize("NFKC", name).casefold().replace("\\", "/")
    return folded.lstrip("0") if folded.isdigit() else folded
