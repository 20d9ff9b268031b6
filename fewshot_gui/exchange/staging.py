"""An export is written in a hidden folder beside its target, and moved into place once it is whole."""

import contextlib
import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.manifest import Manifest, holds_only_an_export
from fewshot_gui.exchange.selection import ExportedImage
from fewshot_gui.filesystem import long_path, require_closed, scratch_folder
from fewshot_gui.images import is_image_name
from fewshot_gui.project import SUFFIX

_SCRATCH = ".fewshot-export-"
_LOCK = "lock"


@dataclass(frozen=True)
class Staged:
    """The temporary path that a format writes to, and the target that it becomes."""

    path: Path
    target: Path
    replaces: bool = False  # an earlier export
    manifest: Manifest = field(default_factory=Manifest)  # a folder gets it once the format has written

    def list_file(self, name: str, image: ExportedImage) -> None:
        """Note which image a file stands for, and how far its labels, outlines and boxes are a person's."""
        self.manifest.images[name] = image.path
        self.manifest.labels[name] = [(label.name, label.status) for label in image.labels]
        if any(label.outline for label in image.labels):
            self.manifest.outlines[name] = [label.outline_status for label in image.labels]
        if any(image.size) and not image.is_done:
            self.manifest.unfinished.append(name)


Stage = Callable[[Path, Path, bool], contextlib.AbstractContextManager[Staged]]
"""Takes the target, the folder of images, and whether the user agreed to overwrite."""


@contextlib.contextmanager
def stage_file(target: Path, images: Path, overwrite: bool) -> Iterator[Staged]:
    def check() -> None:
        if not target.exists():
            return
        if not target.is_file():
            raise FewshotError(f"{target}: not a file. Give a file name to export to.")
        require_closed(target)
        if is_image_name(target.name) or _is_project(target):
            raise FewshotError(
                f"{target}: an export never replaces an image or a project. Pick another name."
            )
        _require_overwrite(target, overwrite)

    check()
    with _scratch(target.parent) as scratch:
        new = scratch / f"new{target.suffix}"
        yield Staged(new, target, target.exists())
        with new.open("r+b") as file:
            os.fsync(file.fileno())
        check()  # a long export gives others time to take the name
        new.replace(long_path(target))


@contextlib.contextmanager
def stage_folder(target: Path, images: Path, overwrite: bool) -> Iterator[Staged]:
    def check() -> None:
        if target.is_relative_to(images):
            raise FewshotError(f"{target}: this is within the folder of images. Export outside it.")
        if not target.exists():
            return
        if not target.is_dir():
            raise FewshotError(f"{target}: not a folder. Give a folder to export to.")
        if any(target.iterdir()):
            if images.is_relative_to(target) or not holds_only_an_export(target):
                raise FewshotError(f"{target}: holds files that no export wrote. Pick a new or empty folder.")
            _require_overwrite(target, overwrite)
            require_closed(target)

    check()
    with _scratch(target.parent) as scratch:
        new = scratch / "new"
        new.mkdir()
        staged = Staged(new, target, target.exists() and any(target.iterdir()))
        yield staged
        staged.manifest.list_others(new)
        staged.manifest.write(new)
        check()
        # Renaming an empty folder away would strand a shell that is in it.
        if target.exists() and not any(target.iterdir()):
            _move_all([(path, target / path.name) for path in new.iterdir()], scratch)
        else:
            _move_all([(new, target)], scratch)


@contextlib.contextmanager
def stage_additions(target: Path, images: Path, overwrite: bool) -> Iterator[Staged]:
    """Stage files that join a folder. The format has merged into each the file that it replaces."""
    if target.exists() and not target.is_dir():
        raise FewshotError(f"{target}: not a folder. Give a folder to export to.")
    with _scratch(target if target.exists() else target.parent) as scratch:
        new = scratch / "new"
        new.mkdir()
        yield Staged(new, target)
        moves = [(file, target / file.relative_to(new)) for file in sorted(new.rglob("*")) if file.is_file()]
        _move_all(moves if target.exists() else [(new, target)], scratch)


def _is_project(file: Path) -> bool:
    with file.open("rb") as stream:
        return file.suffix == SUFFIX or stream.read(16) == b"SQLite format 3\0"


def _require_overwrite(target: Path, overwrite: bool) -> None:
    if not overwrite:
        raise FewshotError(f"{target}: already exists. Pick another name, or choose to overwrite it.")


@contextlib.contextmanager
def _scratch(parent: Path) -> Iterator[Path]:
    """Yield a hidden folder, locked while it is in use. First delete those that killed exports left."""
    parent.mkdir(parents=True, exist_ok=True)
    for earlier in long_path(parent).glob(f"{_SCRATCH}*/"):
        with contextlib.suppress(OSError, NotImplementedError):  # it is in use, or nobody can tell
            with FileLock(earlier / _LOCK, blocking=False):
                pass
            shutil.rmtree(earlier)
    with scratch_folder(parent, _SCRATCH) as scratch, contextlib.ExitStack() as locked:
        with contextlib.suppress(OSError, NotImplementedError):  # some network drives have no locks
            locked.enter_context(FileLock(scratch / _LOCK, blocking=False))
        yield scratch


def _move_all(moves: list[tuple[Path, Path]], scratch: Path) -> None:
    """Move each source to its destination. If one move fails, all that was there is put back."""
    with contextlib.ExitStack() as undo:
        for number, (source, target) in enumerate(moves):
            destination, backup = long_path(target), scratch / f"old-{number}"
            destination.parent.mkdir(parents=True, exist_ok=True)
            if destination.is_file():  # a user's sidecar must be in its place whenever the process is killed
                shutil.copy2(destination, backup, follow_symlinks=False)
                source.replace(destination)
                undo.callback(backup.replace, destination)
                continue
            if os.path.lexists(destination):
                destination.rename(backup)
                undo.callback(backup.rename, destination)
            source.rename(destination)
            undo.callback(destination.rename, source)
        undo.pop_all()
