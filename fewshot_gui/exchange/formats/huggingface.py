"""Hugging Face's imagefolder. The split is always a folder, or words in file names would be taken for it."""

from collections import defaultdict

from fewshot_gui.exchange.copying import Copier
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.metadata_columns import FILE_METADATA, ExportedMetadata
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.splitting import validation_rows
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import write_json_lines

_METADATA = "metadata.jsonl"


def write(selection: Selection, staged: Staged) -> None:
    held_out = validation_rows(selection)
    copier, metadata = Copier(selection), ExportedMetadata(selection)
    records = defaultdict(list)
    for item in selection:
        folder = staged.path / ("validation" if item.row in held_out else "train")
        if file := copier.copy(item, folder):
            record: dict[str, object] = {"label": item.label, "status": item.status}
            if selection.multi_label:
                record = {"labels": [each.name for each in item.labels]}
            statuses = {"statuses": item.statuses} if item.statuses else {}
            records[folder].append(
                {"file_name": file.name, **record, **statuses, **item.tag_record, **metadata.record(item.row)}
            )
    for folder, each in records.items():
        write_json_lines(folder / _METADATA, each)
    copier.manifest.others = [_METADATA]
    copier.manifest.write(staged.path)


FORMAT = Format(
    "Hugging Face",
    "Images and their metadata, for the imagefolder loader of datasets",
    write,
    labelled_only=True,
    copies=True,
    splits=True,
    options=(FILE_METADATA,),
)
