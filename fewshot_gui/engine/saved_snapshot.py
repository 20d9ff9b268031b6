"""A project's last snapshot, and a large folder's last scan, kept in the cache for the next opening."""

import dataclasses
import inspect
import io
import os
import pickle
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from fewshot_gui.backbones.storage import read_sealed, write_sealed
from fewshot_gui.images import Scan, digest, file_version
from fewshot_gui.index.watcher import CHECKING
from fewshot_gui.items.snapshot import EmbeddingStatus, Snapshot
from fewshot_gui.locations import cache_folder
from fewshot_gui.progress import Progress

_CHECKING = EmbeddingStatus(Progress(CHECKING, 0, 0), None, False, None)
_OTHER_NAMES = {
    "numpy": {"dtype", "ndarray"},
    "numpy._core.multiarray": {"_reconstruct", "scalar"},
    "numpy._core.numeric": {"_frombuffer"},
    "pathlib": {"PosixPath", "WindowsPath"},
    "pathlib._local": {"PosixPath", "WindowsPath"},
}


def save_snapshot(snapshot: Snapshot, version: int) -> None:
    """Keep a snapshot, for as long as the project file has this `project_version`."""
    _save(_cache_file(snapshot.file), version, snapshot)


def load_snapshot(file: Path) -> Snapshot | None:
    """Return the snapshot that was saved, unless the project file has changed or the folder has gone."""
    snapshot: Snapshot | None = _load(_cache_file(file), project_version(file))
    if snapshot and os.path.isdir(snapshot.folder):  # noqa: PTH112 (Path's raises when denied)
        return dataclasses.replace(snapshot, reading=_CHECKING)
    return None


def save_scan(snapshot: Snapshot) -> None:
    """Keep the scan behind a snapshot, with what reading its files has shown."""
    files = snapshot.listing.files
    remembered = files.digests[files.present], files.captured[files.present]
    scan = dataclasses.replace(files.scan, paths=[], remembered=remembered)
    paths = "\0".join(files.scan.paths)  # which pickle far sooner as one text
    _save(_cache_file(snapshot.file).with_name("scan"), scan_version(snapshot), (paths, scan))


def load_scan(snapshot: Snapshot, folder: Path) -> Scan | None:
    """Return the scan behind a saved snapshot, if that was kept too and is of this folder."""
    if folder != snapshot.folder:
        return None
    saved: tuple[str, Scan] | None
    saved = _load(_cache_file(snapshot.file).with_name("scan"), scan_version(snapshot))
    return dataclasses.replace(saved[1], paths=saved[0].split("\0")) if saved else None


def scan_version(snapshot: Snapshot) -> int:
    """Return a number that differs once a file has been changed, or a subfolder renamed."""
    return snapshot.listing.files.version ^ snapshot.listing.files.paths.checksum()


def project_version(file: Path) -> int:
    """Return a number that differs after any edit."""
    with suppress(OSError):
        return file_version(file.stat())
    return 0


def _cache_file(file: Path) -> Path:
    return cache_folder() / "tables" / f"snapshot-{digest(bytes(file)).hex()}" / "snapshot"


def _save(file: Path, version: int, value: object) -> None:
    buffer = io.BytesIO()
    _Pickler(buffer, pickle.HIGHEST_PROTOCOL).dump((version, value))
    write_sealed(file, buffer.getvalue())


def _load(file: Path, version: int) -> Any:
    """Return what was saved with this version, or else None."""
    with suppress(OSError, pickle.UnpicklingError):
        data = read_sealed(file)
        if data:
            saved_version, value = _Unpickler(io.BytesIO(data)).load()
            if saved_version == version:
                return value
    return None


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
