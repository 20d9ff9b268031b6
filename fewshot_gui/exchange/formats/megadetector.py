"""MegaDetector's batch output with classifications, which Timelapse imports, and SpeciesNet's use of it."""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.clips import by_file
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.formats import survey
from fewshot_gui.exchange.reading.annotations import SEARCHED, Annotation, ImageReference, LabelSet
from fewshot_gui.exchange.reading.boxes import from_corner, numbers
from fewshot_gui.exchange.reading.source import Source
from fewshot_gui.exchange.selection import ExportedImage, Label, Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import write_json
from fewshot_gui.images import LeftOut
from fewshot_gui.images.clips import read_clip
from fewshot_gui.items import PREDICTED, WHOLE, is_known
from fewshot_gui.items.paths import frame_path, is_clip_name, printable, split_frame_path, stored_file

_CATEGORIES = {"1": "animal", "2": "person", "3": "vehicle"}
_CATEGORY_OF = {"human": "2", "vehicle": "3"}
_USUAL_THRESHOLD = 0.2  # of version 5, for a file that states none
_VERSION_4_THRESHOLD = 0.8
_SAME_FRAME = 0.1  # seconds
_UNSCORED = 0.5  # the confidence of a guess that has none


def write(selection: Selection, staged: Staged) -> None:
    study = survey.study_of(selection)
    blank = study.blank_classes(selection.classes, survey.empty_class(selection))
    ids = _category_ids([name for index, name in enumerate(selection.classes) if index not in blank])
    boxes = selection.pipeline.metadata.tables.detections

    def detection(row: int, label: Label) -> dict[str, object]:
        confidence = 1.0 if is_known(label.status) else min(round(label.confidence or _UNSCORED, 3), 0.999)
        left, top, right, bottom = boxes[row].box if row in boxes else WHOLE  # every class needs a box
        return {
            "category": _CATEGORY_OF.get(study.observation_type(label.name), "1"),
            "conf": confidence,
            "bbox": [round(edge, 5) for edge in (left, top, right - left, bottom - top)],
            "classifications": [[ids[label.name], confidence]],
        }

    images: list[dict[str, object]] = []
    for frames in by_file(selection):
        path, seconds = split_frame_path(frames[0].path)
        entry: dict[str, object] = {"file": printable(path)}
        labelled = [frame for frame in frames if frame.labels or (selection.multi_label and frame.shows_none)]
        found = {
            frame.row: [detection(frame.row, label) for label in frame.labels if label.name in ids]
            for frame in labelled
        }
        if all(frame.is_absent for frame in frames):
            images.append(entry | {"failure": f"The file is {frames[0].status}", "detections": None})
        elif len(labelled) < len(frames) and not any(found.values()):  # no detections would mean empty
            selection.left_out.append(LeftOut(path, "it has no label"))
        elif seconds is None:
            images.append(entry | {"detections": found[frames[0].row]})
        else:
            images.append(entry | _of_clip(labelled, found))
    now = f"{datetime.now():%Y-%m-%d %H:%M:%S}"
    info = {
        "format_version": "1.4",
        "detector": "Fewshot",
        "detection_completion_time": now,
        "classifier": "Fewshot",
        "classification_completion_time": now,
    }
    results = {
        "info": info,
        "detection_categories": _CATEGORIES,
        "classification_categories": {id: name for name, id in ids.items()},
        "images": images,
    }
    write_json(staged.path, results)


def _of_clip(frames: list[ExportedImage], found: dict[int, list[dict[str, object]]]) -> dict[str, object]:
    """Return a video's fields, given the detections of its frames by row."""
    clip = read_clip(stored_file(frames[0].file))
    number_at = dict(zip(clip.seconds, clip.numbers, strict=True))
    numbers = {
        frame.row: number_at[split_frame_path(frame.path)[1] or 0] for frame in frames if not frame.is_absent
    }
    return {
        "frame_rate": clip.frame_rate,
        "frames_processed": list(numbers.values()),
        "detections": [
            box | {"frame_number": number} for row, number in numbers.items() for box in found[row]
        ],
    }


def _category_ids(classes: list[str]) -> dict[str, str]:
    """Return each class's id. Timelapse distrusts a file whose first class is also a detection category."""
    is_category = {name: name.casefold() in _CATEGORIES.values() for name in classes}
    names = sorted(classes, key=is_category.__getitem__)
    if names and is_category[names[0]]:
        names.insert(0, "other")
    return {name: str(number) for number, name in enumerate(names, 1)}


def detect(source: Source) -> bool:
    match source.json:
        case {"images": list(), "detection_categories": _} | {"images": [{"file": _}, *_]}:
            return True
    return False


def read(source: Source) -> LabelSet:
    """Return the detections. An image on which the detector failed is not listed."""
    results, where = source.json, "its info"
    annotations: list[Annotation] = []
    try:
        categories = results.get("detection_categories") or _CATEGORIES
        threshold = _threshold(results.get("info") or {})
        for number, image in enumerate(results["images"], 1):
            where = f"image {number}"
            if not image.get("failure") and image.get("detections") is not None:
                for path, detections in _by_frame(image).items():
                    annotations += _detections_in(path, detections, threshold, categories)
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise FewshotError(
            f"{source.path}, {where}: not as MegaDetector writes it, with a file, and a category, conf and "
            "bbox for each detection. Run the detector again."
        ) from error
    return LabelSet(annotations, notes=[f"detections below {threshold:g} are passed over"])


def _by_frame(image: Any) -> dict[str, Any]:
    """Return an entry's detections by path. Of a video, only the frames on whole seconds can be ours."""
    file, rate = str(image["file"]), image.get("frame_rate")
    if not (is_clip_name(file) and rate):
        return {file: image["detections"]}
    by_number: dict[int, list[Any]] = {number: [] for number in image.get("frames_processed") or ()}
    for detection in image["detections"]:
        by_number.setdefault(detection["frame_number"], []).append(detection)
    return {
        frame_path(file, round(number / rate)): detections
        for number, detections in by_number.items()
        if abs(number / rate - round(number / rate)) < _SAME_FRAME
    }


def _detections_in(
    path: str, detections: Any, threshold: float, categories: Mapping[str, str] = _CATEGORIES
) -> Iterator[Annotation]:
    """Yield one image's boxes, which are in shares. A category that is not listed is no detection."""
    image = ImageReference(path)
    yield Annotation(image, status=SEARCHED)
    for detection in detections:
        (score,), name = numbers([detection["conf"]]), categories.get(str(detection["category"]))
        if name and score >= threshold:
            yield Annotation(image, name, PREDICTED, from_corner(detection["bbox"]), False, score)


def _threshold(info: Any) -> float:
    """Return the threshold that the file states, or else that of the detector's version."""
    metadata = info.get("detector_metadata") or {}
    if metadata.get("typical_detection_threshold"):
        return numbers([metadata["typical_detection_threshold"]])[0]
    version = f"{metadata.get('megadetector_version')} {info.get('detector')}"
    return _VERSION_4_THRESHOLD if re.search(r"v[234](?!\d)", version, re.IGNORECASE) else _USUAL_THRESHOLD


def _is_speciesnet(source: Source) -> bool:
    match source.json:
        case {"predictions": [{"filepath": _}, *_]}:
            return True
    return False


def _read_speciesnet(source: Source) -> LabelSet:
    """Return the boxes, which are MegaDetector's. Their species is a guess."""
    annotations: list[Annotation] = []
    for result in source.json["predictions"]:
        path = str(result["filepath"])
        if result.get("detections") is None:  # the detector failed, or only the classifier ran
            annotations.append(Annotation(ImageReference(path), status=PREDICTED))
        else:
            annotations += _detections_in(path, result["detections"], _USUAL_THRESHOLD)
    return LabelSet(annotations, notes=[f"detections below {_USUAL_THRESHOLD:g} are passed over"])


FORMAT = Format(
    "MegaDetector JSON",
    "Each frame's class in MegaDetector's format, which Timelapse imports",
    write,
    ".json",
    include="all",
    whole_images_only=True,
    options=(survey.EMPTY, survey.SPECIES),
    is_useful=survey.has_sequences,
    detect=detect,
    read=read,
)
SPECIESNET = Format(
    "SpeciesNet", "A detector's boxes, to be classified", detect=_is_speciesnet, read=_read_speciesnet
)
