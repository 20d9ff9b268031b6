"""Sorting files into a folder for each class: every file, unchanged, and under its own path."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fewshot_gui.exchange.clips import whole_files
from fewshot_gui.exchange.copying import UniqueNames, link_to
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.manifest import MANIFEST, Manifest
from fewshot_gui.exchange.selection import MISSING, Label, Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.filesystem import long_path
from fewshot_gui.images import LeftOut, image_files
from fewshot_gui.progress import Progress

UNSURE = "unsure"


def class_folder_names(classes: Sequence[str]) -> tuple[dict[str, str], str]:
    """Return the name of each class's folder, and that of the folder for images without a class."""
    names = UniqueNames(MANIFEST, "System Volume Information")
    folders = {name: names.take(name) for name in classes}
    return folders, names.take(UNSURE)


class SortedFolder:
    """A folder that files are sorted into, one at a time. Its manifest says which labels are a person's."""

    def __init__(self, root: Path, classes: Sequence[str], *, links: bool = False) -> None:
        self._root, self._links = root, links
        self._folders, unsure = class_folder_names(classes)
        self.manifest = Manifest({folder: name for name, folder in self._folders.items()}, unsure=unsure)

    def add(self, file: Path, path: str, labels: Sequence[Label]) -> None:
        """Put an image at `path` in the folder of each of its classes, or else in the folder `unsure`."""
        originals = image_files(file)
        for folder in [self._folders[label.name] for label in labels] or [self.manifest.unsure]:
            parent = long_path(self._root / folder / path).parent
            parent.mkdir(parents=True, exist_ok=True)
            for original in originals:
                if self._links:
                    link_to(parent / original.name, original)
                else:
                    shutil.copy2(long_path(original), parent / original.name)
        self.manifest.images[path] = path
        self.manifest.others += [original.name for original in originals[1:]]
        self.manifest.labels[path] = [(label.name, label.status) for label in labels]


def write(selection: Selection, staged: Staged) -> None:
    snapshot = selection.snapshot
    folder = SortedFolder(staged.path, selection.classes, links=selection.options.links)
    selection.take(np.arange(len(snapshot.listing.paths)))
    # The label of a changed file is about another picture.
    files = [(image.path, () if image.changed else image.labels) for image in whole_files(selection)]
    others = snapshot.listing.left_out  # such as raw files and thumbnails
    selection.count = len(files) + len(others)
    if selection.private:
        selection.left_out += [LeftOut(other.path, "it could show something private") for other in others]
    else:
        files += [(other.path, ()) for other in others]
    unsure = 0
    for done, (path, labels) in enumerate(files):
        selection.report(Progress("Copying", done, len(files)))
        problem = _why_not_copied(snapshot.folder / path)
        if problem:
            selection.left_out.append(LeftOut(path, problem))
            continue
        folder.add(snapshot.folder / path, path, labels)
        if not labels:
            unsure += 1
    if unsure:
        selection.add_note(f"{unsure:,} in the folder {folder.manifest.unsure}")
    folder.manifest.audits = selection.audits()
    folder.manifest.write(staged.path)


def _why_not_copied(file: Path) -> str | None:
    file = long_path(file)
    try:
        if not file.is_file():
            return "not a regular file" if file.exists() else MISSING
        file.open("rb").close()
    except OSError as error:
        return f"cannot be read: {error.strerror}"
    return None


FORMAT = Format(
    "Sort into folders",
    "Every file, unchanged, in the folder of its class or else in the folder unsure",
    write,
    include="predicted",
    min_confidence=0.8,
    every_file=True,
    whole_images_only=True,
    copies=True,
    reads_first=True,
)
