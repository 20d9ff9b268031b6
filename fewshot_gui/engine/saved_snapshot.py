"""A project's last snapshot, kept in the cache, which the window shows while the project is being opened."""

import dataclasses
import inspect
import io
import pickle
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from fewshot_gui.backbones.storage import read_sealed, write_sealed
from fewshot_gui.images import digest, file_version
from fewshot_gui.items.snapshot import EmbeddingStatus, Snapshot
from fewshot_gui.locations import cache_folder
from fewshot_gui.progress import Progress

_CHECKING = EmbeddingStatus(Progress("Checking the folder", 0, 0), None, False, None)
_OTHER_NAMES = {
    "numpy": {"dtype", "ndarray"},
    "numpy._core.multiarray": {"_reconstruct", "scalar"},
    "numpy._core.numeric": {"_frombuffer"},
    "pathlib": {"PosixPath", "WindowsPath"},
    "pathlib._local": {"PosixPath", "WindowsPath"},
}


def save_snapshot(snapshot: Snapshot, version: int) -> None:
    """Keep a snapshot, for as long as the project file has this `project_version`."""
    buffer = io.BytesIO()
    _Pickler(buffer, pickle.HIGHEST_PROTOCOL).dump((version, snapshot))
    write_sealed(_cache_file(snapshot.file), buffer.getvalue())


def load_snapshot(file: Path) -> Snapshot | None:
    """Return the snapshot that was saved, unless the project file has changed or the folder has gone."""
    with suppress(OSError, pickle.UnpicklingError):
        data = read_sealed(_cache_file(file))
        if data:
            version, snapshot = _Unpickler(io.BytesIO(data)).load()
            if version == project_version(file) and snapshot.folder.is_dir():
                checking: Snapshot = dataclasses.replace(snapshot, reading=_CHECKING)
                return checking
    return None


def project_version(file: Path) -> int:
    """Return a number that differs after any edit."""
    with suppress(OSError):
        return file_version(file.stat())
    return 0


def _cache_file(file: Path) -> Path:
    return cache_folder() / "tables" / f"snapshot-{digest(bytes(file)).hex()}" / "snapshot"


def _layout(kind: object) -> str | None:
    """Return the fields of one of this package's records or sequences, or None for anything else."""
    if not (isinstance(kind, type) and kind.__module__.startswith("fewshot_gui.")):
        return None
    is_plain = dataclasses.is_dataclass(kind) or issubclass(kind, Sequence)
    return str(inspect.signature(kind)) if is_plain else None


class _Pickler(pickle.Pickler):
    def persistent_id(self, kind: Any) -> object:
        layout = _layout(kind)
        return None if layout is None else (f"{kind.__module__}:{kind.__qualname__}", layout)


class _Unpickler(pickle.Unpickler):
    """Builds only arrays, paths, and records whose fields are still those that were saved."""

    def persistent_load(self, saved: Any) -> object:
        name, layout = saved
        with suppress(ImportError, AttributeError):
            kind = resolve_name(name) if name.startswith("fewshot_gui.") else None
            if kind and _layout(kind) == layout:
                return kind
        raise pickle.UnpicklingError(name)

    def find_class(self, module: str, name: str) -> Any:
        if name not in _OTHER_NAMES.get(module, ()):
            raise pickle.UnpicklingError(name)
        return super().find_class(module, name)
