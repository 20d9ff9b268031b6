"""Hugging Face's imagefolder. The split is always a folder, or words in file names would be taken for it."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from fewshot_gui.exchange.copying import Copier
from fewshot_gui.exchange.entries import Source
from fewshot_gui.exchange.formats import json_lines
from fewshot_gui.exchange.manifest import Manifest
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.splitting import validation_rows
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import write_json_lines

_METADATA = "metadata.jsonl"


def write(selection: Selection, staged: Staged) -> None:
    held_out = validation_rows(selection)
    copier = Copier(selection)
    records = defaultdict(list)
    for item in selection:
        folder = staged.path / ("validation" if item.row in held_out else "train")
        if file := copier.copy(item, folder):
            one = {"label": item.label, "status": item.status}
            several = {"labels": [each.name for each in item.labels], "statuses": item.statuses}
            records[folder].append({"file_name": file.name, **(several if selection.multi_label else one)})
    for folder, each in records.items():
        write_json_lines(folder / _METADATA, each)
    copier.manifest.others = [_METADATA]
    copier.manifest.write(staged.path)


def metadata_files(root: Path) -> list[Path]:
    return sorted(root.glob(f"*/{_METADATA}"))


def read(root: Path) -> Source:
    converted = Manifest.read(root).converted
    return Source(
        [
            replace(entry, file=metadata.parent / entry.reference, original=converted.get(entry.reference))
            for metadata in metadata_files(root)
            for entry in json_lines.read(metadata).entries
        ]
    )
