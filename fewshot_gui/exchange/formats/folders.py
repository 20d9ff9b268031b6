"""A folder per class, alone or under `train` and `val`, as torchvision and Ultralytics read them."""

from pathlib import Path

from fewshot_gui.exchange.copying import Copier
from fewshot_gui.exchange.entries import Entry, Source
from fewshot_gui.exchange.manifest import MANIFEST, Manifest
from fewshot_gui.exchange.names import Names
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.splitting import validation_rows
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.images import class_folders

_SPLITS = {"train", "val", "valid", "validation", "test"}


def write(selection: Selection, staged: Staged) -> None:
    held_out = validation_rows(selection)
    names = Names(MANIFEST, "System Volume Information")
    folders = {name: names.take(name) for name in selection.classes}
    copier = Copier(selection)
    for item in selection:
        split = "" if not held_out else "val" if item.row in held_out else "train"
        copier.copy(item, staged.path / split / folders[item.label or ""])
    copier.manifest.classes = {folder: name for name, folder in folders.items()}
    copier.manifest.write(staged.path)


def read(root: Path) -> Source:
    manifest = Manifest.read(root)
    files = [file for each in class_folders(root).values() for file in each]
    paths = [file.relative_to(root).parts for file in files]
    depth = int(all(len(parts) > 2 and parts[0].lower() in _SPLITS for parts in paths))
    entries = [
        Entry(
            "/".join(parts),
            manifest.classes.get(parts[depth], parts[depth]),
            file=file,
            original=manifest.converted.get(file.name),
        )
        for file, parts in zip(files, paths, strict=True)
    ]
    used = {entry.label for entry in entries}
    return Source(entries, [name for name in manifest.classes.values() if name in used])
