"""Where the program keeps its own files, and where a user's paths lead."""

import os
from pathlib import Path, PurePath

import platformdirs

from fewshot_gui.filesystem import real_path

_APPLICATION = "fewshot"

SUFFIX = ".fewshot"  # of a project file


def cache_folder() -> Path:
    """Holds only what can be computed again: embeddings, thumbnails, compiled trunks."""
    return Path(os.environ.get("FEWSHOT_CACHE") or platformdirs.user_cache_path(_APPLICATION, False))


def data_folder() -> Path:
    """Holds settings, the log, the demo, and the projects of read-only folders."""
    return Path(os.environ.get("FEWSHOT_HOME") or platformdirs.user_data_path(_APPLICATION, False))


def demo_folder() -> Path:
    """Where the demo's images are put when it is first opened."""
    return data_folder().absolute() / "beetles"


def absolute(path: str | os.PathLike[str]) -> Path:
    """Return a path that a user gave, with `~` expanded. Unlike `Path.expanduser`, this never raises."""
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111


def resolved(path: str | os.PathLike[str]) -> Path:
    """Return `absolute(path)` with its links followed. Unlike `Path.resolve`, a loop does not raise."""
    return Path(real_path(absolute(path)))


def folder_name(folder: PurePath) -> str:
    """Return a folder's name. A root has none, so it takes its drive's letter or its share's name."""
    return folder.name or folder.drive.rstrip(":").rpartition("\\")[2] or "root"


def beside(folder: Path) -> Path:
    """Return where to offer to save a folder's results: its parent, or for a drive the user's documents."""
    return folder.parent if folder.name else platformdirs.user_documents_path()


def shipped(name: str) -> Path:
    """Return a file or folder that comes with the program: inside the package, or in a checkout beside it.

    There are `models`, `assets` and `docs`. A bundle also has `demo` and its notices.
    """
    package = Path(__file__).parent
    installed = package / "_shipped" / name
    return installed if installed.exists() else package.parent / name
