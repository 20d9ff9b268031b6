"""Sorting files into a folder for each class: every file, unchanged, and under its own path."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fewshot_gui.exchange.clips import whole_files
from fewshot_gui.exchange.copying import UniqueNames, link_to
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.manifest import MANIFEST, Manifest
from fewshot_gui.exchange.selection import MISSING, Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.filesystem import long_path
from fewshot_gui.images import LeftOut, image_files
from fewshot_gui.progress import Progress

UNSURE = "unsure"
LEAST_CONFIDENCE = 0.8  # of a prediction that goes to the folder of its class

_DRAFT = ".fewshot-copy"


def class_folder_names(classes: Sequence[str]) -> tuple[dict[str, str], str]:
    """Return the name of each class's folder, and that of the folder for images without a class."""
    names = UniqueNames(MANIFEST, "System Volume Information")
    folders = {name: names.take(name) for name in classes}
    return folders, names.take(UNSURE)


class SortedFolder:
    """A folder that files are sorted into, one at a time."""

    def __init__(self, root: Path, classes: Sequence[str], *, links: bool = False) -> None:
        self._root, self._links = root, links
        self._folders, self._unsure = class_folder_names(classes)

    def name_folders(self, manifest: Manifest) -> None:
        """Tell a manifest which class each folder stands for."""
        manifest.classes = {folder: name for name, folder in self._folders.items()}
        manifest.unsure = self._unsure

    def folders_of(self, classes: Sequence[str]) -> list[str]:
        return [self._folders[name] for name in classes if name in self._folders] or [self._unsure]

    def holds(self, path: str, classes: Sequence[str]) -> bool:
        return all(long_path(self._root / folder / path).exists() for folder in self.folders_of(classes))

    def copy(self, file: Path, path: str, classes: Sequence[str]) -> None:
        """Put an image at `path` in the folder of each of its classes, or else in the folder `unsure`.

        A copy appears only once it is whole, and the first file of a microscope's field appears last.
        """
        draft = long_path(self._root / _DRAFT)
        for folder in self.folders_of(classes):
            parent = long_path(self._root / folder / path).parent
            parent.mkdir(parents=True, exist_ok=True)
            for original in reversed(image_files(file)):
                if self._links:
                    link_to(parent / original.name, original)
                else:
                    draft.unlink(missing_ok=True)  # one that a kill has left may be read-only
                    shutil.copy2(long_path(original), draft)
                    draft.replace(parent / original.name)


def write(selection: Selection, staged: Staged) -> None:
    snapshot = selection.snapshot
    folder = SortedFolder(staged.path, selection.classes, links=selection.options.links)
    folder.name_folders(staged.manifest)
    selection.take(np.arange(len(snapshot.listing.paths)))
    # The label of a changed file is about another picture.
    images = list(whole_files(selection))
    unread = {image.path for image in images if image.status == "unreadable" and not image.labels}
    files = [
        (image.path, () if image.changed else image.labels) for image in images if image.path not in unread
    ]
    others = [*sorted(unread), *(other.path for other in snapshot.listing.left_out)]  # such as raw files
    selection.count = len(files) + len(others)
    if selection.private or selection.withholds_unchecked:
        selection.left_out += [LeftOut(path, "it could show something private") for path in others]
    else:
        files += [(path, ()) for path in others]
    unsure = 0
    for done, (path, labels) in enumerate(files):
        selection.report(Progress("Copying", done, len(files)))
        problem = why_not_copied(snapshot.folder / path)
        if problem:
            selection.left_out.append(LeftOut(path, problem))
            continue
        folder.copy(snapshot.folder / path, path, [label.name for label in labels])
        staged.manifest.images[path] = path
        staged.manifest.labels[path] = [(label.name, label.status) for label in labels]
        if not labels:
            unsure += 1
    staged.manifest.visits = {image.path: image.visits for image in images if image.visits}
    if unsure:
        selection.add_note(f"{unsure:,} in the folder {staged.manifest.unsure}")


def why_not_copied(file: Path) -> str | None:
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
    min_confidence=LEAST_CONFIDENCE,
    every_file=True,
    whole_images_only=True,
    copies=True,
    reads_first=True,
)
