"""Reading a Camera Trap Data Package: its folder, zip or `datapackage.json`. `camtrap_dp` writes one."""

import json
import zipfile
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.reading.annotations import Annotation, ImageReference, LabelSet, seconds_of
from fewshot_gui.exchange.reading.boxes import from_corner
from fewshot_gui.exchange.reading.cells import number_in, text_of
from fewshot_gui.exchange.reading.matching import Matcher
from fewshot_gui.exchange.reading.references import place_key
from fewshot_gui.exchange.reading.source import Source, open_archive, read_text
from fewshot_gui.exchange.reading.tables import read_csv
from fewshot_gui.items import CONFIRMED, PREDICTED

DESCRIPTOR = "datapackage.json"
_TABLES = ("deployments", "media", "observations")
_EMPTY = "empty"
_CLASS_OF_TYPE = {"animal": "animal", "human": "human", "vehicle": "vehicle", "blank": _EMPTY}

Record = defaultdict[str, str]
"""A row by its columns' names in lower case. A missing value is blank."""


def detect(source: Source) -> bool:
    if source.suffix == ".zip":
        with open_archive(source.path) as archive:
            return any(PurePosixPath(name).name == DESCRIPTOR for name in archive.namelist())
    is_part = source.is_folder or source.path.name in (DESCRIPTOR, "observations.csv")
    descriptor = source.folder / DESCRIPTOR
    return is_part and descriptor.is_file() and "observations" in read_text(descriptor)


def read(source: Source) -> LabelSet:
    """Return the observations of frames and of events. Those of a machine are predictions."""
    if source.suffix != ".zip":
        return _read_package(source.folder, source)
    with open_archive(source.path) as archive:
        descriptor = min(name for name in archive.namelist() if PurePosixPath(name).name == DESCRIPTOR)
        return _read_package(zipfile.Path(archive, descriptor.removesuffix(DESCRIPTOR)), source)


def _read_package(folder: Path | zipfile.Path, source: Source) -> LabelSet:
    package = json.loads(read_text(folder / DESCRIPTOR))
    paths = {resource["name"]: resource.get("path") for resource in package["resources"]}
    deployments, media, observations = (
        _records(folder / (paths.get(name) or f"{name}.csv"), source.matcher) for name in _TABLES
    )
    places = _places(deployments, source.matcher)
    images = {
        row["mediaid"]: _image(row, places.get(row["deploymentid"], ()), source.matcher) for row in media
    }
    by_deployment = defaultdict(list)
    for row in media:
        by_deployment[row["deploymentid"]].append((seconds_of(row["timestamp"]) or 0, row["mediaid"]))
    for timed in by_deployment.values():
        timed.sort()
    classes = _classes_by_taxon(package, source.classes)

    annotations = []
    for row in observations:
        name = row["scientificname"] or _CLASS_OF_TYPE.get(row["observationtype"])
        if not name:  # unknown or unclassified
            continue
        said = _annotation(row, classes.get(name, name))
        if row["mediaid"] and row["observationlevel"] != "event":
            annotations.append(replace(said, image=images[row["mediaid"]]))
            continue
        frames = _frames_of_event(row, by_deployment[row["deploymentid"]])
        holds_for_each = len(frames) == 1 or name == _EMPTY
        visit = None if holds_for_each else f"{row['deploymentid']} {row['eventid'] or row['eventstart']}"
        annotations += [replace(said, image=images[frame], visit=visit) for frame in frames]
    return LabelSet(annotations)


def _records(file: Path | zipfile.Path, matcher: Matcher) -> list[Record]:
    if not file.is_file():
        raise FewshotError(
            f"{file}: this table of the Camtrap DP package is missing. Copy the whole package."
        )
    table = read_csv(file, matcher)
    texts = ([text_of(cell) for cell in row] for row in table.rows)
    pairs = (zip(table.keys, row, strict=True) for row in texts)
    return [defaultdict(str, {key: text for key, text in row if text not in ("NA", "NaN")}) for row in pairs]


def _places(deployments: list[Record], matcher: Matcher) -> dict[str, tuple[str, ...]]:
    """Return each deployment's names, of the kinds that the project's folders are named by."""
    keys = [
        key
        for key in ("locationname", "locationid", "deploymentid")
        if any(
            place_key(row[key]) in (*matcher.subfolders, matcher.own_name) for row in deployments if row[key]
        )
    ]
    return {row["deploymentid"]: tuple(row[key] for key in keys if row[key]) for row in deployments}


def _image(media: Record, places: tuple[str, ...], matcher: Matcher) -> ImageReference:
    """Return a frame by its path. Where that is a web address or a server's path, its name must do."""
    if matcher.has_path(media["filepath"]):
        return ImageReference(media["filepath"])
    is_named = media["filename"] and (places or not matcher.named(media["filepath"]))
    return ImageReference(media["filename"] if is_named else media["filepath"], places)


def _classes_by_taxon(package: Any, known: Collection[str]) -> dict[str, str]:
    """Return the project's class for each scientific name that has it as a common name, and for blanks."""
    classes = {_EMPTY: next((name for name in known if name.casefold() in (_EMPTY, "blank")), _EMPTY)}
    for taxon in package.get("taxonomic") or []:
        for name in (taxon.get("vernacularNames") or {}).values():
            if name in known:
                classes[taxon["scientificName"]] = name
    return classes


def _annotation(observation: Record, name: str) -> Annotation:
    """Return what an observation says, for no image yet."""
    score, method = number_in(observation["classificationprobability"]), observation["classificationmethod"]
    is_predicted = method == "machine" or (not method and score is not None and score < 1)
    sides = [observation[key] for key in ("bboxx", "bboxy", "bboxwidth", "bboxheight")]
    return Annotation(
        ImageReference(""),
        name,
        PREDICTED if is_predicted else CONFIRMED,
        from_corner(sides) if all(sides) else None,
        in_pixels=False,
        score=score,
        author=observation["classifiedby"] or None,
        time=seconds_of(observation["classificationtimestamp"]),
        count=int(number_in(observation["count"]) or 0) or None,
    )


def _frames_of_event(observation: Record, frames: list[tuple[int, str]]) -> list[str]:
    """Return the ids of an event's frames, from the sorted times and ids of its deployment's."""
    start, end = seconds_of(observation["eventstart"]), seconds_of(observation["eventend"])
    if start is None:
        return [observation["mediaid"]] if observation["mediaid"] else []
    first, last = bisect_left(frames, (start, "")), bisect_left(frames, ((end or start) + 1, ""))
    return [media_id for _, media_id in frames[first:last]]
