"""A Camera Trap Data Package: deployments, media and observations, and a file that describes them."""

import mimetypes
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.clips import as_one_file, by_file, sureness
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.formats import camtrap_dp_reader, survey
from fewshot_gui.exchange.options import Option
from fewshot_gui.exchange.selection import ExportedImage, Label, Selection, rounded
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import escape_formula, write_json, write_table
from fewshot_gui.items import Mark, is_by_person
from fewshot_gui.items.camera_traps import CAPTURE_METHODS, SAMPLING_DESIGNS
from fewshot_gui.items.clocks import to_datetime
from fewshot_gui.items.paths import printable
from fewshot_gui.project.study import Study
from fewshot_gui.project.visit_fields import AGES, SEXES, fields_of

_STANDARD = "https://raw.githubusercontent.com/tdwg/camtrap-dp/1.0.1"
_VIDEO_TYPES = {
    ".mp4": "video/mp4",
    ".m4v": "video/mp4",
    ".mov": "video/quicktime",
    ".avi": "video/x-msvideo",
}
_FIELD_COLUMNS = {
    "sex": "sex",
    **dict.fromkeys(["age", "lifestage"], "lifeStage"),
    **dict.fromkeys(["behaviour", "behavior"], "behavior"),
    **dict.fromkeys(["individual", "individualid"], "individualID"),
    **dict.fromkeys(["comments", "notes"], "observationComments"),
}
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
_DETAILS = (
    Option("title", "the title of the study"),
    Option("contact", "the person or organisation to ask about it"),
    Option("sampling_design", "how the stations were chosen", choices=SAMPLING_DESIGNS),
    Option("capture_method", "what set the cameras off", choices=CAPTURE_METHODS),
    Option("individual_animals", "whether the study tells animals apart", bool),
)

Row = dict[str, object]


class _Event(NamedTuple):
    """The frames of one sequence within one deployment, in order of time."""

    deployment: int
    frames: list[ExportedImage]


class _Sighting(NamedTuple):
    label: Label
    individuals: int
    row: int


def write(selection: Selection, staged: Staged) -> None:
    frames = survey.Survey(selection)
    frames.report_problems()
    if not frames.effort.deployments:
        return
    given = {option.name: selection.option(option) for option in _DETAILS}
    study = replace(frames.study, **{name: value for name, value in given.items() if value is not None})
    seen = [selection.classes[index] for index in np.unique(frames.sightings.classes)]
    lacking = study.lacking(frames.effort.deployments, seen)
    if lacking:
        wanted = "; ".join(f"{words} (--{option.replace('_', '-')})" for option, words in lacking.items())
        raise FewshotError(f"Camtrap DP needs {wanted}. Or give them in the window, under Study Details.")
    if selection.options.level == "group":
        _require_people_apart(selection, study, seen)
    package = _CamtrapPackage(selection, frames, study)
    tables = {
        "deployments": package.deployments(),
        "media": package.media(),
        "observations": package.observations(),
    }
    for name, rows in tables.items():
        _write_rows(staged.path / f"{name}.csv", _COLUMNS[name].split(), rows)
    write_json(staged.path / camtrap_dp_reader.DESCRIPTOR, package.descriptor(seen))


def _require_people_apart(selection: Selection, study: Study, groups: list[str]) -> None:
    for member in selection.pipeline.store.state.classes.values():
        is_person = study.observation_type(member.name) == "human"
        if is_person and member.parent in groups and study.observation_type(member.parent or "") == "animal":
            raise FewshotError(
                f"The group {member.parent} holds {member.name}, and people would be published as animals. "
                "Take that class out of the group."
            )


def _write_rows(file: Path, columns: list[str], rows: Iterable[Row]) -> None:
    cells = ([row.get(column) for column in columns] for row in rows)
    write_table(file, chain([columns], cells), for_excel=False)


class _CamtrapPackage:
    """The rows of the three tables, and their description. Every counted still or clip is a row of media."""

    def __init__(self, selection: Selection, frames: survey.Survey, study: Study) -> None:
        self._frames, self._study, self._zone = frames, study, study.zone
        self._selection = selection
        self._times = frames.sequences.time
        self._model = f"Fewshot ({Path(selection.snapshot.model).name}, {selection.snapshot.method})"
        self._blank = {selection.classes[index] for index in frames.blank_classes}
        self._sightings: defaultdict[int, list[_Sighting]] = defaultdict(list)  # by row
        sightings = frames.sightings
        for entry, count in enumerate(frames.counts().tolist()):
            name, status = (
                selection.classes[sightings.classes[entry]],
                Mark(sightings.marks[entry]).name.lower(),
            )
            label = Label(name, status, rounded(sightings.confidence[entry]))
            row = int(sightings.rows[entry])
            self._sightings[row].append(_Sighting(label, count, row))
        selection.take(np.arange(len(frames.counted)))
        events: defaultdict[tuple[int, int], list[ExportedImage]] = defaultdict(list)
        for image in selection:
            if frames.counted[image.row]:
                events[int(frames.period[image.row]), int(frames.sequences.number[image.row])].append(image)
        self._events = [
            _Event(period + 1, sorted(events[period, number], key=lambda image: self._times[image.row]))
            for period, number in sorted(events)
        ]

    def deployments(self) -> Iterator[Row]:
        periods = self._frames.effort.periods
        for period, deployment in enumerate(self._frames.effort.deployments):
            ends = {"start": deployment.start, "end": deployment.end}
            assumed = " and ".join(name for name, given in ends.items() if given is None)
            yield {
                "deploymentID": f"d{period + 1}",
                "locationID": deployment.station,
                "locationName": deployment.station,
                "latitude": deployment.latitude,
                "longitude": deployment.longitude,
                "deploymentStart": self._time(periods.start[period]),
                "deploymentEnd": self._time(periods.end[period]),
                "deploymentComments": f"{assumed} taken from the frames" if assumed else None,
            }

    def media(self) -> Iterator[Row]:
        method = self._study.capture_method
        for event in self._events:
            for image, _ in self._files(event):
                yield {
                    "mediaID": f"m{image.row + 1}",
                    "deploymentID": f"d{event.deployment}",
                    "captureMethod": None if method == "both" else method,
                    "timestamp": self._time(self._times[image.row]),
                    "filePath": _file_path(image),
                    "filePublic": "false",
                    "fileName": image.file.name,
                    "fileMediatype": _media_type(image.file),
                }

    def observations(self) -> Iterator[Row]:
        """Yield those of each sequence, which can be counted, and then those of its frames."""
        for number, event in enumerate(self._events, 1):
            ids: Row = {"deploymentID": f"d{event.deployment}", "eventID": f"e{number}"}
            species = self._species(event)
            common = ids | {"observationLevel": "event"} | self._span(event.frames)
            for place, observation in enumerate(self._of_event(event, species), 1):
                yield {"observationID": f"e{number}-{place}"} | common | observation
            for image, frames in self._files(event):
                media = f"m{image.row + 1}"
                common = ids | {"mediaID": media, "observationLevel": "media"} | self._span(frames)
                for place, observation in enumerate(self._of_frame(image, species), 1):
                    yield {"observationID": f"{media}-{place}"} | common | observation

    def descriptor(self, classes: list[str]) -> Row:
        study, effort = self._study, self._frames.effort
        places = sorted({(deployment.longitude, deployment.latitude) for deployment in effort.deployments})
        methods = (
            ["activityDetection", "timeLapse"] if study.capture_method == "both" else [study.capture_method]
        )
        class_of_taxon = {study.scientific_name(name) or "": name for name in reversed(classes)}
        return {
            "resources": [
                {
                    "name": name,
                    "path": f"{name}.csv",
                    "profile": "tabular-data-resource",
                    "format": "csv",
                    "mediatype": "text/csv",
                    "encoding": "utf-8",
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
                "start": str(to_datetime(effort.periods.start.min()).date()),
                "end": str(to_datetime(effort.periods.end.max()).date()),
            },
            # camtrapR reads no package without vernacular names.
            "taxonomic": [
                {"scientificName": taxon, "vernacularNames": {"eng": name}}
                for taxon, name in sorted(class_of_taxon.items())
                if taxon
            ],
        }

    def _files(self, event: _Event) -> list[tuple[ExportedImage, list[ExportedImage]]]:
        """Return an event's stills and clips in order of time, each with its frames."""
        files = by_file(sorted(event.frames, key=lambda image: image.row))
        in_order = sorted(files, key=lambda frames: self._times[frames[0].row])
        return [(as_one_file(self._selection, frames, self._blank), frames) for frames in in_order]

    def _species(self, event: _Event) -> dict[str, list[_Sighting]]:
        """Return the sightings in an event, by class."""
        species = defaultdict(list)
        for image in event.frames:
            for sighting in self._sightings.get(image.row, ()):
                species[sighting.label.name].append(sighting)
        return species

    def _of_event(self, event: _Event, species: dict[str, list[_Sighting]]) -> Iterator[Row]:
        """Yield each species by its surest sighting. Without one, yield a blank if every frame is blank."""
        pipeline = self._selection.pipeline
        for sightings in species.values():
            surest = max((sighting.label for sighting in sightings), key=sureness)
            row = self._of_label(surest) | {
                "count": max(sighting.individuals for sighting in sightings) or None
            }
            frames = [sighting.row for sighting in sightings]
            yield _with_fields(row, fields_of(pipeline.store.state, pipeline.images.items, frames))
        if species:
            return
        blanks = [[label for label in image.labels if label.name in self._blank] for image in event.frames]
        if all(blanks):
            yield self._of_label(min(chain.from_iterable(blanks), key=sureness))
        else:
            yield {"observationType": "unclassified"}

    def _of_frame(self, image: ExportedImage, species: Collection[str]) -> list[Row]:
        """Return a frame's observations. A guess that is not its event's species is passed over."""
        labels = [label for label in image.labels if label.name in species or label.name in self._blank]
        if labels:
            return [self._of_label(label) for label in labels]
        if image.status == "unknown":
            return [
                {"observationType": "unknown", "classificationMethod": "machine", "classifiedBy": self._model}
            ]
        return [{"observationType": "unclassified"}]

    def _of_label(self, label: Label) -> Row:
        is_blank, by_person = label.name in self._blank, is_by_person(label.status)
        return {
            "observationType": "blank" if is_blank else self._study.observation_type(label.name),
            "scientificName": None if is_blank else self._study.scientific_name(label.name),
            "classificationMethod": "human" if by_person else "machine",
            "classifiedBy": None if by_person else self._model,
            "classificationProbability": label.confidence,
            "observationTags": f"class:{label.name.replace('|', '/')} | status:{label.status}",
        }

    def _span(self, frames: list[ExportedImage]) -> Row:
        start, end = self._times[frames[0].row], self._times[frames[-1].row]
        return {"eventStart": self._time(start), "eventEnd": self._time(end)}

    def _time(self, seconds: float) -> str:
        return to_datetime(seconds).replace(tzinfo=self._zone).isoformat(timespec="seconds")


def _with_fields(observation: Row, fields: dict[str, list[str]]) -> Row:
    """Return an observation with a visit's fields: in the standard's columns where they fit, else as tags."""
    row, tags = dict(observation), [str(observation["observationTags"])]
    for name, values in fields.items():
        column = _FIELD_COLUMNS.get(name.casefold().replace(" ", ""))
        allowed = {"sex": SEXES, "lifeStage": AGES}.get(column or "")
        value = " | ".join(values).casefold() if allowed else " | ".join(values)
        if column and column not in row and (allowed is None or value in allowed):
            row[column] = value
        else:
            tags += [f"{name.replace(':', ' ')}:{value}".replace("|", "/") for value in values]
    return row | {"observationTags": " | ".join(tags)}


def _media_type(file: Path) -> str:
    if file.suffix.lower() in _VIDEO_TYPES:
        return _VIDEO_TYPES[file.suffix.lower()]
    known = mimetypes.guess_type(file.name)[0] or ""
    return known if known.startswith("image/") else f"image/{file.suffix[1:].lower()}"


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
    counts_visits=True,
    whole_images_only=True,
    shows_images=False,
    options=(*_DETAILS, survey.SPECIES, survey.GAP, *survey.OPTIONS),
    is_useful=survey.has_sequences,
    detect=camtrap_dp_reader.detect,
    read=camtrap_dp_reader.read,
)
