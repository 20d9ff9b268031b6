"""Label Studio's tasks, with the configuration that they need. Images stay where they are."""

import os
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, unquote_to_bytes
from xml.etree import ElementTree

from fewshot_gui.exchange.entries import Entry, Source
from fewshot_gui.exchange.manifest import Manifest
from fewshot_gui.exchange.selection import Item, Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import printable, write_json

TASKS = "tasks.json"
_SAID = "confirmed", "accepted", "rejected"
_CONFIG = "config.xml"
_LOCAL_FILES = "/data/local-files/?d="
_UPLOADED = re.compile(r"^/data/upload/\d+/[0-9a-f]{8}-")  # what it puts before an uploaded file's name


def write(selection: Selection, staged: Staged) -> None:
    write_json(staged.path / TASKS, [_task(item, selection) for item in selection])
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, "Image", name="image", value="$image")
    choice = "multiple" if selection.multi_label else "single"
    choices = ElementTree.SubElement(view, "Choices", name="label", toName="image", choice=choice)
    for name in selection.classes:
        ElementTree.SubElement(choices, "Choice", value=name)
    ElementTree.indent(view)
    (staged.path / _CONFIG).write_bytes(ElementTree.tostring(view) + b"\n")
    Manifest(others=[TASKS, _CONFIG]).write(staged.path)


def _task(item: Item, selection: Selection) -> dict[str, object]:
    # Label Studio serves only subfolders of its document root, so that root is the folder's parent.
    address = _LOCAL_FILES + quote(os.fsencode(f"{selection.snapshot.folder.name}/{item.path}"))
    data: dict[str, object] = {"image": address, "path": printable(item.path), "status": item.status}
    if selection.multi_label:
        for status in _SAID:
            data[status] = [name for name, its in item.statuses.items() if its == status]
    task: dict[str, object] = {"data": data}
    if predicted := {each.name: each.confidence or 0 for each in item.labels if each.status == "predicted"}:
        score = min(predicted.values())
        task["predictions"] = [{"model_version": "fewshot", "score": score, "result": _result(predicted)}]
    if given := [each.name for each in item.labels if each.name not in predicted]:
        task["annotations"] = [{"result": _result(given)}]
    return task


def _result(names: Iterable[str]) -> list[object]:
    return [{"from_name": "label", "to_name": "image", "type": "choices", "value": {"choices": list(names)}}]


def read(tasks: list[Any]) -> Source:
    entries = []
    for task in tasks:
        data = task["data"]
        reference = str(data.get("path") or _path_in(data["image"]))
        annotations = [each for each in task.get("annotations") or [] if not each.get("was_cancelled")]
        labels = _choices(annotations)
        accepted = data.get("accepted", labels if data.get("status") == "accepted" else [])
        entries += [
            Entry(reference, name, "accepted" if name in accepted else "confirmed") for name in labels
        ]
        # With several labels the task lists what was exported, so a class that was unticked is a no.
        listed = _SAID if annotations else ["rejected"]
        lacking = [name for status in listed if "rejected" in data for name in data.get(status, [])]
        entries += [Entry(reference, str(name), "rejected") for name in lacking if name not in labels]
        if not labels and (predicted := _choices(task.get("predictions") or [])):
            entries.append(Entry(reference, predicted[0], "predicted"))
    return Source(entries)


def _path_in(address: str) -> str:
    _, local, path = _UPLOADED.sub("", address).rpartition(_LOCAL_FILES)
    return ("/" if local else "") + os.fsdecode(unquote_to_bytes(path))  # from the document root


def _choices(answers: list[Any]) -> list[str]:
    # Label Studio's own export gives predictions as bare ids.
    results = [result for each in answers if isinstance(each, dict) for result in each["result"]]
    return [str(name) for each in results if each["type"] == "choices" for name in each["value"]["choices"]]
