"""JSON Lines: the fields of the CSV, with the distances as one object."""

import functools
from collections.abc import Mapping
from pathlib import Path

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.entries import Columns, Entry, Source, entries_by_class
from fewshot_gui.exchange.selection import Item, Selection, rounded
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import printable, read_json_lines, write_json_lines
from fewshot_gui.project.snapshot import Prediction


def write(selection: Selection, staged: Staged) -> None:
    write_json_lines(staged.path, (_record(item, each) for item, each in selection.with_predictions()))


def _record(item: Item, each: Prediction) -> dict[str, object]:
    record: dict[str, object] = {
        "path": printable(each.path),
        "label": item.label,
        "status": each.status,
        "nearest": each.nearest,
        "confidence": rounded(each.confidence),
        "novelty": rounded(each.novelty),
        "captured": item.captured and item.captured.isoformat(),
        "distances": _rounded(each.distances),
    }
    if each.statuses is not None:
        labels = [label.name for label in item.labels]
        record |= {"labels": labels, "statuses": item.statuses, "confidences": _rounded(each.confidences)}
    return record


def _rounded(numbers: Mapping[str, float] | None) -> object:
    return numbers and {name: rounded(value) for name, value in numbers.items()}


def read(path: Path) -> Source:
    columns_of = functools.cache(lambda keys: Columns.named(keys, path))
    entries: list[Entry] = []
    for number, record in read_json_lines(path):
        if not isinstance(record, dict):
            raise FewshotError(
                f"{path}, line {number}: not an object. Give each line a 'path' and a 'label'."
            )
        if not (columns := columns_of(tuple(record))):
            continue  # some writers leave out a label that is null
        values = list(record.values())
        statuses, label = record.get("statuses"), values[columns.label]
        if isinstance(statuses, dict) and isinstance(labels := record.get("labels"), list):
            first = str(record.get("label") or "")
            entries += entries_by_class(str(values[columns.path]), first, [*map(str, labels)], statuses)
            continue
        for name in label if isinstance(label, list) else [label]:
            values[columns.label] = name
            if isinstance(name, list | dict):
                raise FewshotError(
                    f"{path}, line {number}: the label is not text. Give a class, or a list of them."
                )
            if entry := columns.entry(["" if value is None else str(value) for value in values]):
                entries.append(entry)
    return Source(entries)
