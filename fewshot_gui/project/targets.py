"""Finding the images that a person names or drops."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from fewshot_gui.errors import FewshotError
from fewshot_gui.images import UnreadableImage, decode, digest, file_version, read_file
from fewshot_gui.index.catalog import Catalog
from fewshot_gui.items import OUTSIDE, Picture
from fewshot_gui.locations import resolved
from fewshot_gui.storage.state import State

Source = str | os.PathLike[str] | Picture
Sources = Source | Iterable[Source]


class Target(NamedTuple):
    path: str
    digest: bytes | None
    copy: bytes | None = None  # of a new example from outside the folder


def each_source(sources: Sources) -> Iterable[Source]:
    return [sources] if isinstance(sources, str | os.PathLike | Picture) else sources


class Targets:
    """Finds the path and the digest of each source, for one edit."""

    def __init__(self, state: State, catalog: Catalog) -> None:
        self._state = state
        self._catalog = catalog
        self._outside: dict[bytes, str] = {}  # the paths of new examples from outside the folder

    def resolve(
        self, sources: Sources, on_unreadable: Callable[[str], None] | None = None
    ) -> Iterator[Target]:
        for source in each_source(sources):
            try:
                yield self._resolve(source)
            except UnreadableImage as error:
                if on_unreadable is None:
                    raise
                on_unreadable(str(error))

    def _resolve(self, source: Source) -> Target:
        if isinstance(source, Picture):
            return self._from_outside(source)
        path = os.fspath(source)
        if path.startswith(OUTSIDE) and path in self._state.image_at:
            return Target(path, self._state.images[self._state.image_at[path]].digest)
        if Path(path).is_absolute() and _find_row(self._catalog, path) is None:
            return self._from_outside(Picture(path, read_file(Path(path))))
        self._catalog.hash_files([row := require_row(self._catalog, path)])
        return Target(self._catalog.paths[row], self._catalog.digest(row))

    def _from_outside(self, picture: Picture) -> Target:
        content = digest(picture.data)
        if rows := self._catalog.rows_holding([content])[content]:
            return Target(self._catalog.paths[rows[0]], content)
        stored = self._state.images.get(self._state.image_with.get(content, 0))
        if path := self._outside.get(content) or (stored and stored.outside_path):
            return Target(path, content)
        try:
            decode(picture.data, at_least=1)
        except UnreadableImage as error:
            raise UnreadableImage(error.reason, Path(picture.name)) from error
        self._outside[content] = f"{OUTSIDE}{content.hex()}/{Path(picture.name).name}"
        return Target(self._outside[content], content, picture.data)


def _find_row(catalog: Catalog, path: str) -> int | None:
    """Return the row of a path that is relative to the folder, or absolute and inside it."""
    if (row := catalog.row(path)) is not None:
        return row
    file = catalog.folder / path
    for spelling in (Path(os.path.normpath(file)), resolved(file.parent) / file.name):
        if spelling.is_relative_to(catalog.folder):
            return catalog.row_as_typed(spelling.relative_to(catalog.folder).as_posix())
    return None


def has_changed(catalog: Catalog, source: Source) -> bool:
    """Return whether a source names an image in the folder that the scan did not see as it is now."""
    if isinstance(source, Picture):
        return False
    row = _find_row(catalog, os.fspath(source))
    file = catalog.folder / (source if row is None else catalog.paths[row])
    try:
        version = file_version(file.stat())
    except OSError:
        return False
    return file.is_relative_to(catalog.folder) if row is None else version != catalog.versions[row]


def require_row(catalog: Catalog, path: str) -> int:
    if (row := _find_row(catalog, path)) is None:
        raise FewshotError(f"{path}: no such image in {catalog.folder}. Give its path from that folder.")
    return row
