"""A Camera Trap Data Package: deployments, media and observations, and a file that describes them."""

import mimetypes
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.formats import camtrap_dp_reader, survey
from fewshot_gui.exchange.manifest import Manifest
from fewshot_gui.exchange.option import Option
from fewshot_gui.exchange.selection import ExportedImage, Label, Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import escape_formula, printable, write_json, write_table
from fewshot_gui.project.study import CAPTURE_METHODS, NOT_TAXA, SAMPLING_DESIGNS, Study
from fewshot_gui.sequences.clocks import parse_zone, to_datetime

_STANDARD = "https://raw.githubusercontent.com/tdwg/camtrap-dp/1.0.1"
_DESCRIPTOR = "datapackage.json"
# A table must have every column of its schema, in this order, also those that stay blank.
_COLUMNS = {
    "deployments": """deploymentID locationID locationName latitude longitude coordinateUncertainty
        deploymentStart deploymentEnd setupBy cameraID cameraModel cameraDelay cameraHeight cameraDepth
        cameraTilt cameraHeading detectionDistance timestampIssues baitUse featureType habitat
        deploymentGroups deploymentTags deploymentComments""",
    "media": """mediaID deploymentID captureMethod timestamp filePath filePublic fileName fileMediatype
        exifData favorite mediaComments""",
    "observations": """observationID deploymentID mediaID eventID eventStart eventEnd observationLevel
        observationType cameraSetupType scientificName count lifeStage sex behavior individualID
        individualPositionRadius individualPositionAngle individualSpeed bboxX bboxY bboxWidth bboxHeight
        classificationMethod classifiedBy classificationTimestamp classificationProbability observationTags
        observationComments""",
}
_DETAILS = tuple(
    replace(option, is_useful=survey.never)
    for option in (
        Option("title", "Title", "the title of the study"),
        Option("contact", "Contact", "the person or organisation to ask about it"),
        Option("time_zone", "Time zone", "that of the cameras' clocks, as in UTC-8"),
        Option("sampling_design", "Design", "how the stations were chosen", choices=SAMPLING_DESIGNS),
        Option("capture_method", "Trigger", "what set the cameras off", choices=CAPTURE_METHODS),
        Option("individual_animals", "Individuals", "whether the study tells animals apart", bool),
    )
)

Row = dict[str, object]


class _Frame(NamedTuple):
    image: ExportedImage
    time: float
    period: int


def write(selection: Selection, staged: Staged) -> None:
    frames = survey.Survey(selection)
    if not frames.deployments:
        return
    given = {each.name: value for each in _DETAILS if (value := selection.option(each)) is not None}
    study = replace(frames.study, **given)
    seen = [selection.classes[each] for each in np.unique(frames.sightings.labels.classes)]
    if lacking := study.lacking(frames.deployments, seen):
        wanted = "; ".join(f"{words} (--{option.replace('_', '-')})" for option, words in lacking.items())
        raise FewshotError(f"Camtrap DP needs {wanted}. Or give them in the window, under Study Details.")
    package = _Package(selection, frames, study)
    tables = {
        "deployments": package.deployments(),
        "media": package.media(),
        "observations": package.observations(),
    }
    for name, rows in tables.items():
        _write_rows(staged.path / f"{name}.csv", _COLUMNS[name].split(), rows)
    write_json(staged.path / _DESCRIPTOR, package.descriptor(seen))
    Manifest(others=[_DESCRIPTOR, *(f"{name}.csv" for name in tables)]).write(staged.path)


def _write_rows(file: Path, columns: list[str], rows: Iterable[Row]) -> None:
    write_table(file, chain([columns], ([row.get(each) for each in columns] for row in rows)), (), file)


class _Package:
    def __init__(self, selection: Selection, frames: survey.Survey, study: Study) -> None:
        self._frames, self._study, self._zone = frames, study, parse_zone(study.time_zone)
        self._model = f"Fewshot ({Path(selection.snapshot.model).name}, {selection.snapshot.method})"
        self._empty = None if frames.empty_class is None else selection.classes[frames.empty_class]
        labels, sequences = frames.sightings.labels, frames.sequences
        names = (selection.classes[each] for each in labels.classes.tolist())
        self._counts = dict(
            zip(zip(labels.rows.tolist(), names, strict=True), frames.counts().tolist(), strict=True)
        )
        events: defaultdict[tuple[int, int], list[_Frame]] = defaultdict(list)
        for image in selection:
            if frames.counted[image.row]:
                frame = _Frame(image, sequences.time[image.row], int(frames.period[image.row]))
                events[frame.period, int(sequences.number[image.row])].append(frame)
        self._events = [sorted(events[key], key=lambda each: each.time) for key in sorted(events)]

    def deployments(self) -> Iterator[Row]:
        periods = self._frames.periods
        for period, each in enumerate(self._frames.deployments):
            guessed = [end for end, given in (("start", each.start), ("end", each.end)) if given is None]
            yield {
                "deploymentID": f"d{period + 1}",
                "locationID": each.station,
                "locationName": each.station,
                "latitude": each.latitude,
                "longitude": each.longitude,
                "deploymentStart": self._time(periods.start[period]),
                "deploymentEnd": self._time(periods.end[period]),
                "deploymentComments": f"{' and '.join(guessed)} taken from the frames" if guessed else None,
            }

    def media(self) -> Iterator[Row]:
        method = self._study.capture_method
        for image, time, period in chain.from_iterable(self._events):
            yield {
                "mediaID": f"m{image.row + 1}",
                "deploymentID": f"d{period + 1}",
                "captureMethod": None if method == "both" else method,
                "timestamp": self._time(time),
                "filePath": _file_path(image),
                "filePublic": "false",
                "fileName": image.file.name,
                "fileMediatype": mimetypes.guess_type(image.file.name)[0]
                or f"image/{image.file.suffix[1:].lower()}",
            }

    def observations(self) -> Iterator[Row]:
        """Yield those of each sequence, which can be counted, and then those of its frames."""
        for number, event in enumerate(self._events, 1):
            common = {"deploymentID": f"d{event[0].period + 1}", "eventID": f"e{number}"}
            span = {"eventStart": self._time(event[0].time), "eventEnd": self._time(event[-1].time)}
            for place, found in enumerate(self._of_event([each.image for each in event]), 1):
                yield (
                    {"observationID": f"e{number}-{place}", "observationLevel": "event"}
                    | common
                    | span
                    | found
                )
            for image, time, _ in event:
                media, moment = f"m{image.row + 1}", dict.fromkeys(span, self._time(time))
                for place, found in enumerate(
                    list(map(self._of_label, image.labels)) or [self._of_none(image)], 1
                ):
                    ids: Row = {
                        "observationID": f"{media}-{place}",
                        "mediaID": media,
                        "observationLevel": "media",
                    }
                    yield ids | common | moment | found

    def descriptor(self, classes: list[str]) -> Row:
        study, periods = self._study, self._frames.periods
        places = sorted({(each.longitude, each.latitude) for each in self._frames.deployments})
        table = {
            "profile": "tabular-data-resource",
            "format": "csv",
            "mediatype": "text/csv",
            "encoding": "utf-8",
        }
        methods = [
            each for each in CAPTURE_METHODS if each != "both" and study.capture_method in (each, "both")
        ]
        return {
            "resources": [
                {
                    "name": name,
                    "path": f"{name}.csv",
                    **table,
                    "schema": f"{_STANDARD}/{name}-table-schema.json",
                }
                for name in _COLUMNS
            ],
            "profile": f"{_STANDARD}/camtrap-dp-profile.json",
            "created": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
            "contributors": [{"title": printable(study.contact), "role": "contact"}],
            "project": {
                "title": printable(study.title),
                "samplingDesign": study.sampling_design,
                "captureMethod": methods,
                "individualAnimals": study.individual_animals,
                "observationLevel": ["media", "event"],
            },
            "spatial": {"type": "MultiPoint", "coordinates": places},
            "temporal": {
                "start": str(to_datetime(periods.start.min()).date()),
                "end": str(to_datetime(periods.end.max()).date()),
            },
            "taxonomic": [
                {"scientificName": each} for each in sorted(set(map(study.taxon, classes)) - set(NOT_TAXA))
            ],
        }

    def _of_event(self, images: list[ExportedImage]) -> Iterator[Row]:
        """Yield each class by its surest frame, or else a blank by the least sure."""
        seen: defaultdict[str, list[tuple[Label, int]]] = defaultdict(list)
        for image in images:
            for label in image.labels:
                seen[label.name].append((label, self._counts.get((image.row, label.name), 0)))
        blank = [label for label, _ in seen.pop(self._empty or "", [])]
        for labels, counts in (zip(*each, strict=True) for each in seen.values()):
            yield self._of_label(max(labels, key=_sureness)) | {"count": max(counts) or None}
        if not seen:
            all_blank = len(blank) == len(images)
            yield (
                self._of_label(min(blank, key=_sureness))
                if all_blank
                else {"observationType": "unclassified"}
            )

    def _of_label(self, label: Label) -> Row:
        taxon = "blank" if label.name == self._empty else self._study.taxon(label.name)
        by_person = label.status == "confirmed"
        return {
            "observationType": taxon if taxon in NOT_TAXA else "animal",
            "scientificName": None if taxon in NOT_TAXA else taxon,
            "classificationMethod": "human" if by_person else "machine",
            "classifiedBy": None if by_person else self._model,
            "classificationProbability": label.confidence,
            "observationTags": f"class:{label.name.replace('|', '/')} | status:{label.status}",
        }

    def _of_none(self, image: ExportedImage) -> Row:
        if image.status == "unknown":
            return {
                "observationType": "unknown",
                "classificationMethod": "machine",
                "classifiedBy": self._model,
            }
        return {"observationType": "unclassified"}

    def _time(self, seconds: float) -> str:
        return to_datetime(seconds).replace(tzinfo=self._zone).isoformat(timespec="seconds")


def _sureness(label: Label) -> tuple[bool, bool, float]:
    return label.status == "confirmed", label.status == "accepted", label.confidence or 0


def _file_path(image: ExportedImage) -> str:
    """Return the path within the folder, or a URL where the standard or a spreadsheet would refuse that."""
    path = image.path
    is_plain = path == printable(escape_formula(path)) and path[0] not in ".~" and ".." not in path
    return path if is_plain and path.isprintable() else image.file.as_uri().replace("..", "%2E%2E")


FORMAT = Format(
    "Camtrap DP",
    "The standard package of deployments, media and observations. It holds no images",
    write,
    include="all",
    whole_images_only=True,
    shows_images=False,
    options=(*_DETAILS, survey.SPECIES, survey.GAP, *survey.OPTIONS),
    is_useful=survey.has_sequences,
    detect=camtrap_dp_reader.detect,
    read=camtrap_dp_reader.read,
)
