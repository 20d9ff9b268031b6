"""Label Studio's tasks, with the configuration that they need. Images stay where they are."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import quote
from xml.etree import ElementTree

from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.formats.fields import FILE_METADATA, ExportedMetadata
from fewshot_gui.exchange.reading.annotations import (
    DONE,
    Annotation,
    Edges,
    ImageReference,
    LabelSet,
    seconds_of,
)
from fewshot_gui.exchange.reading.boxes import around, from_centre, from_corner, numbers, rotated, stated_size
from fewshot_gui.exchange.reading.cells import labels_in, text_of
from fewshot_gui.exchange.reading.references import LOCAL_FILES, names_image
from fewshot_gui.exchange.reading.source import Source, starts_with_text
from fewshot_gui.exchange.reading.tables import read_csv
from fewshot_gui.exchange.selection import ExportedImage, Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import write_json
from fewshot_gui.items import ACCEPTED, CONFIRMED, PREDICTED, REJECTED, is_known
from fewshot_gui.items.paths import printable

TASKS = "tasks.json"
_ANSWERS = "confirmed", "accepted", "rejected"
_CONFIG = "config.xml"
_REGION_LABELS = ("rectanglelabels", "polygonlabels", "ellipselabels", "labels")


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


def detect(source: Source) -> bool:
    """Its tasks, or its flat CSV or JSON-MIN if that holds regions. With only choices, those are tables."""
    if source.is_folder:
        return (source.path / TASKS).is_file()
    match source.json:
        case [{"data": dict()}, *_] | {"data": dict(), "annotations": _}:
            return True
    return starts_with_text(source.path, "original_width", 'labels"')


def read(source: Source) -> LabelSet:
    """Return each task's choices and regions: those of people, or else a model's."""
    source = source.at(source.path / TASKS) if source.is_folder else source
    if source.is_json:
        records = source.json if isinstance(source.json, list) else [source.json]
    else:
        table = read_csv(source.path, source.matcher)
        records = [dict(zip(table.header, map(text_of, row), strict=True)) for row in table.rows]
    tasks = [record if isinstance(record.get("data"), dict) else _unflattened(record) for record in records]
    is_export = all("path" in task["data"] and "status" in task["data"] for task in tasks)
    return LabelSet([annotation for task in tasks for annotation in _read_task(task)], is_export=is_export)


def _unflattened(record: dict[str, Any]) -> dict[str, Any]:
    """Return the task that a row of CSV or JSON-MIN stands for."""
    results = []
    for value in record.values():
        regions = json.loads(value) if isinstance(value, str) and value.startswith("[{") else value
        if isinstance(regions, list):
            results += [region | {"value": region} for region in regions if isinstance(region, dict)]
    is_annotated = bool(results or record.get("annotation_id"))
    return {"data": record, "annotations": [{"result": results}] if is_annotated else []}


def _read_task(task: Any) -> Iterator[Annotation]:
    data = task["data"]
    addresses = [value for value in data.values() if isinstance(value, str) and names_image(value)]
    image = ImageReference(str(data.get("path") or data.get("image") or addresses[0]))
    answers = task.get("annotations") or task.get("completions") or []
    answers = [answer for answer in answers if not answer.get("was_cancelled")]
    # Label Studio's own export gives predictions as bare ids.
    predictions = [prediction for prediction in task.get("predictions") or [] if isinstance(prediction, dict)]

    chosen = {name: _signed(image, answer) for answer in answers for name in _choices(answer)}
    accepted = data.get(ACCEPTED, chosen if data.get("status") == ACCEPTED else [])
    for name, annotation in chosen.items():
        yield replace(annotation, label=name, status=ACCEPTED if name in accepted else CONFIRMED)
    # A task of ours lists the noes. With several labels it also lists the rest, so an unticked class is a no.
    if REJECTED in data:
        for status in (CONFIRMED, ACCEPTED, REJECTED) if answers else [REJECTED]:
            unticked = (str(name) for name in data.get(status, []) if name not in chosen)
            yield from (Annotation(image, name, REJECTED) for name in unticked)

    if answers:  # several people's boxes would be each object several times
        best = max(reversed(answers), key=lambda answer: bool(answer.get("ground_truth")))
        yield from _regions(best, _signed(image, best))
        yield Annotation(image, status=DONE)
    elif predictions:
        yield from _regions(predictions[-1], Annotation(image, status=PREDICTED))
    if predictions and not chosen:
        yield from (Annotation(image, name, PREDICTED) for name in _choices(predictions[-1])[:1])


def _signed(image: ImageReference, answer: Any) -> Annotation:
    """Return an annotation with an answer's author and time, and no label yet."""
    person = answer.get("completed_by")
    author = person.get("email") if isinstance(person, dict) else None
    return Annotation(image, author=author and str(author), time=seconds_of(answer.get("updated_at")))


def _choices(answer: Any) -> list[str]:
    """Return the classes that an answer gives the whole image."""
    values = (result["value"] for result in answer["result"] if result.get("type") in ("choices", "taxonomy"))
    return [name for value in values if not {"x", "points"} & set(value) for name in labels_in(value)]


def _regions(answer: Any, template: Annotation) -> Iterator[Annotation]:
    for result in answer["result"]:
        value = result.get("value") or {}
        names = [name for key in _REGION_LABELS for name in value.get(key, [])]
        size = stated_size(result.get("original_width"), result.get("original_height"))
        box = _region_box(value, size or (100, 100)) if names else None
        score = None if result.get("score") is None else numbers([result["score"]])[0]
        for name in names:
            yield replace(template, label=str(name), box=box, in_pixels=False, score=score)


def _region_box(value: Any, size: tuple[float, float]) -> Edges | None:
    """Return a region's bounds in shares. It is given in percent, and turned in pixels about its x and y."""
    if "points" in value:
        return around(float(percent) / 100 for point in value["points"] for percent in point)
    width, height = size
    if "radiusX" in value:
        x, y, across, down = numbers(value[key] for key in ("x", "y", "radiusX", "radiusY"))
        box = from_centre([x * width, y * height, 2 * across * width, 2 * down * height])
    elif "height" in value:
        x, y, across, down = numbers(value[key] for key in ("x", "y", "width", "height"))
        box = from_corner([x * width, y * height, across * width, down * height])
    else:
        return None
    left, top, right, bottom = rotated(box, float(value.get("rotation") or 0), (x * width, y * height))
    return left / width / 100, top / height / 100, right / width / 100, bottom / height / 100


FORMAT = Format(
    "Label Studio",
    "Tasks with annotations and predictions, and the labelling configuration",
    write,
    include="all",
    shows_images=False,
    options=(FILE_METADATA,),
    whole_images_only=True,
    detect=detect,
    read=read,
)
