"""MegaDetector's batch output with classifications, which Timelapse imports as recognitions."""

from datetime import datetime

from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.formats import survey
from fewshot_gui.exchange.selection import Label, Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import printable, write_json
from fewshot_gui.items import WHOLE
from fewshot_gui.project.detections import read_detections

_CATEGORIES = {"1": "animal", "2": "person", "3": "vehicle"}
_CATEGORY_OF = {"human": "2", "vehicle": "3"}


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


FORMAT = Format(
    "MegaDetector JSON",
    "Each frame's class in MegaDetector's format, which Timelapse imports",
    write,
    ".json",
    include="all",
    whole_images_only=True,
    options=(survey.EMPTY, survey.SPECIES),
    is_useful=survey.has_sequences,
)
