"""Where a folder's project file lives, and finding the folder again after either has moved."""

import os
from contextlib import suppress
from pathlib import Path

from fewshot_gui.filesystem import is_writable, long_path
from fewshot_gui.images import Scan, digest
from fewshot_gui.items.paths import stored_file
from fewshot_gui.items.records import FolderLocation
from fewshot_gui.locations import SUFFIX, data_folder

_LANDMARKS = 9


def project_file_for(folder: Path) -> Path:
    """Return a path in the folder, so that both move together, or in the user's data if it is read-only."""
    inside = folder / f"labels{SUFFIX}"
    elsewhere = data_folder() / "projects" / f"{folder.name[:40]}-{digest(bytes(folder))[:4].hex()}{SUFFIX}"
    if inside.exists() or (not elsewhere.exists() and is_writable(folder)):
        return inside
    elsewhere.parent.mkdir(parents=True, exist_ok=True)
    return elsewhere


def describe(file: Path, folder: Path, files: Scan) -> FolderLocation:
    relative = None
    with suppress(ValueError):
        relative = Path(os.path.relpath(folder, file.parent)).as_posix()
    rows = range(0, len(files.paths), len(files.paths) // _LANDMARKS + 1)
    landmarks = {files.paths[row]: int(files.sizes[row]) for row in rows}
    return FolderLocation(absolute=str(folder), relative=relative, landmarks=landmarks)


def find_folder(file: Path, last: FolderLocation) -> Path:
    """Return the folder that holds the landmarks, or else where it was last seen, which may not exist."""
    absolute = Path(last.absolute)
    expected = [absolute]
    if last.relative is not None:
        expected.insert(0, (file.parent / last.relative).resolve())
    for folder in expected:
        if _holds(folder, last.landmarks):
            return folder
    if absolute.is_dir():
        return absolute
    renamed = {
        sibling
        for folder in expected
        for sibling in folder.parent.glob("*/")
        if last.landmarks and _holds(sibling, last.landmarks)
    }
    return renamed.pop() if len(renamed) == 1 else absolute


def _holds(folder: Path, landmarks: dict[str, int]) -> bool:
    found = 0
    for path, size in landmarks.items():
        with suppress(OSError):
            found += long_path(stored_file(folder / path)).stat().st_size == size
    return 2 * found >= len(landmarks) and os.path.isdir(folder)  # noqa: PTH112 (Path's raises when denied)
