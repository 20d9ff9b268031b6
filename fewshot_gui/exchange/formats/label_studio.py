"""Label Studio's tasks, with the configuration that they need. Images stay where they are."""

import os
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote
from xml.etree import ElementTree

from fewshot_gui.exchange.annotations import PREDICTED, Annotation, LabelSet
from fewshot_gui.exchange.cells import labels_in
from fewshot_gui.exchange.columns import names_image
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.manifest import Manifest
from fewshot_gui.exchange.matching import LOCAL_FILES
from fewshot_gui.exchange.metadata_columns import FILE_METADATA, ExportedMetadata
from fewshot_gui.exchange.selection import ExportedImage, Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import printable, write_json
from fewshot_gui.items import is_known

TASKS = "tasks.json"
_ANSWERS = "confirmed", "accepted", "rejected"
_CONFIG = "config.xml"


def write(selection: Selection, staged: Staged) -> None:
    metadata = ExportedMetadata(selection)
    write_json(staged.path / TASKS, [_task(image, selection, metadata) for image in selection])
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, "Image", name="image", value="$image")
    choice = "multiple" if selection.multi_label else "single"
    choices = ElementTree.SubElement(view, "Choices", name="label", toName="image", choice=choice)
    for name in selection.classes:
        ElementTree.SubElement(choices, "Choice", value=name)
    ElementTree.indent(view)
    (staged.path / _CONFIG).write_bytes(ElementTree.tostring(view) + b"\n")
    Manifest(others=[TASKS, _CONFIG], audits=selection.audits()).write(staged.path)


def _task(image: ExportedImage, selection: Selection, metadata: ExportedMetadata) -> dict[str, object]:
    # Label Studio serves only subfolders of its document root, so that root is the folder's parent.
    address = LOCAL_FILES + quote(os.fsencode(f"{selection.snapshot.folder.name}/{image.path}".lstrip("/")))
    data: dict[str, object] = {"image": address, "path": printable(image.path), "status": image.status}
    if selection.multi_label or image.statuses:
        for listed in _ANSWERS if selection.multi_label else ["rejected"]:
            data[listed] = [name for name, status in image.statuses.items() if status == listed]
    task: dict[str, object] = {"data": data | image.tag_record | metadata.record(image.row)}
    known = [label.name for label in image.labels if is_known(label.status)]
    predicted = {label.name: label.confidence or 0 for label in image.labels if label.name not in known}
    if predicted:
        score = min(predicted.values())
        task["predictions"] = [{"model_version": "fewshot", "score": score, "result": _result(predicted)}]
    if known:
        task["annotations"] = [{"result": _result(known)}]
    return task


def _result(names: Iterable[str]) -> list[object]:
    return [{"from_name": "label", "to_name": "image", "type": "choices", "value": {"choices": list(names)}}]


def read(tasks: list[Any]) -> LabelSet:
    found = []
    for task in tasks:
        data = task["data"]
        images = [value for value in data.values() if isinstance(value, str) and names_image(value)]
        reference = str(data.get("path") or data.get("image") or images[0])
        answers = task.get("annotations") or task.get("completions") or []
        answers = [each for each in answers if not each.get("was_cancelled")]
        labels = _choices(answers)
        accepted = data.get("accepted", labels if data.get("status") == "accepted" else [])
        found += [
            Annotation(reference, name, "accepted" if name in accepted else "confirmed") for name in labels
        ]
        # The task lists the noes. With several labels it also lists the rest, so an unticked class is a no.
        listed = _ANSWERS if answers else ["rejected"]
        lacking = [name for status in listed if "rejected" in data for name in data.get(status, [])]
        found += [Annotation(reference, str(name), "rejected") for name in lacking if name not in labels]
        if not labels and (predicted := _choices(task.get("predictions") or [])):
            found.append(Annotation(reference, predicted[0], PREDICTED))
    return LabelSet(found)


def _choices(answers: list[Any]) -> list[str]:
    # Label Studio's own export gives predictions as bare ids.
    results = [result for each in answers if isinstance(each, dict) for result in each["result"]]
    values = (each["value"] for each in results if each["type"] in ("choices", "taxonomy"))
    return [name for value in values for name in labels_in(value)]


FORMAT = Format(
    "Label Studio",
    "Tasks with annotations and predictions, and the labelling configuration",
    write,
    include="all",
    shows_images=False,
    options=(FILE_METADATA,),
    whole_images_only=True,
)
