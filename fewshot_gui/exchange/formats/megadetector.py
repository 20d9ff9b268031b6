"""MegaDetector's batch output with classifications, which Timelapse imports as recognitions."""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.formats import survey
from fewshot_gui.exchange.reading.annotations import PREDICTED, SEARCHED, Annotation, ImageReference, LabelSet
from fewshot_gui.exchange.reading.boxes import from_corner, numbers
from fewshot_gui.exchange.reading.source import Source
from fewshot_gui.exchange.selection import Label, Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import printable, write_json
from fewshot_gui.items import WHOLE
from fewshot_gui.project.detections import read_detections

_CATEGORIES = {"1": "animal", "2": "person", "3": "vehicle"}
_CATEGORY_OF = {"human": "2", "vehicle": "3"}
USUAL_THRESHOLD = 0.2  # of version 5, for a file that states none
_VERSION_4_THRESHOLD = 0.8


def write(selection: Selection, staged: Staged) -> None:
    empty, study = survey.empty_class(selection), survey.study_of(selection)
    ids = {
        name: str(index + 1)
        for index, name in enumerate(selection.classes)
        if index != empty and study.taxon(name) != "blank"
    }

    boxes = read_detections(selection.pipeline.metadata)

    def detection(row: int, label: Label) -> dict[str, object]:
        confidence = 1.0 if label.confidence is None else min(round(label.confidence, 3), 0.999)
        category = _CATEGORY_OF.get(study.taxon(label.name), "1")
        left, top, right, bottom = boxes[row].box if row in boxes else WHOLE  # every class needs a box
        classifications = [[ids[label.name], confidence]]
        return {
            "category": category,
            "conf": confidence,
            "bbox": [round(each, 5) for each in (left, top, right - left, bottom - top)],
            "classifications": classifications,
        }

    images: list[dict[str, object]] = []
    for image in selection:
        file = printable(image.path)
        if image.is_absent:
            images.append({"file": file, "failure": f"The file is {image.status}", "detections": None})
        elif image.labels or (selection.multi_label and image.shows_none):
            images.append(
                {
                    "file": file,
                    "detections": [detection(image.row, each) for each in image.labels if each.name in ids],
                }
            )
        else:  # an entry without detections would say that it is empty
            selection.leave_out(image, "it has no label")
    now = f"{datetime.now():%Y-%m-%d %H:%M:%S}"
    info = {
        "format_version": "1.4",
        "detector": "Fewshot",
        "detection_completion_time": now,
        "classifier": "Fewshot",
        "classification_completion_time": now,
    }
    categories = {id: name for name, id in ids.items()}
    write_json(
        staged.path,
        {
            "info": info,
            "detection_categories": _CATEGORIES,
            "classification_categories": categories,
            "images": images,
        },
    )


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
                annotations += detections_in(str(image["file"]), image["detections"], threshold, categories)
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise FewshotError(
            f"{source.path}, {where}: not as MegaDetector writes it, with a file, and a category, conf and "
            "bbox for each detection. Run the detector again."
        ) from error
    return LabelSet(annotations, notes=[f"detections below {threshold:g} are passed over"])


def detections_in(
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
    return _VERSION_4_THRESHOLD if re.search(r"v[234](?!\d)", version, re.IGNORECASE) else USUAL_THRESHOLD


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
