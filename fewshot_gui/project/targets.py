"""From what a person names or drops to the images that an edit applies to."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from fewshot_gui.errors import FewshotError
from fewshot_gui.images import UnreadableImage, decode, digest, file_version, read_file
from fewshot_gui.index.catalog import Catalog
from fewshot_gui.items import CONFIRMED, OUTSIDE, Box, Class, Picture
from fewshot_gui.locations import resolved
from fewshot_gui.storage.edit import Edit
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
    """Serves one edit."""

    def __init__(self, state: State, catalog: Catalog) -> None:
        self._state = state
        self._catalog = catalog
        outside = (image for each in state.copies if (image := state.images[each]).is_outside)
        self._outside = {image.digest: image.path for image in outside}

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
        if (row := find_row(self._catalog, path)) is not None:
            self._catalog.hash_files([row])
            return Target(self._catalog.paths[row], self._catalog.digest(row))
        if not Path(path).is_absolute():
            raise no_such_image(self._catalog, path)
        return self._from_outside(Picture(path, read_file(Path(path))))

    def _from_outside(self, picture: Picture) -> Target:
        content = digest(picture.data)
        if rows := self._catalog.rows_holding([content])[content]:
            return Target(self._catalog.paths[rows[0]], content)
        if content in self._outside:
            return Target(self._outside[content], content)
        try:
            decode(picture.data, at_least=1)
        except UnreadableImage as error:
            raise UnreadableImage(error.reason, Path(picture.name)) from error
        self._outside[content] = f"{OUTSIDE}{content.hex()}/{Path(picture.name).name}"
        return Target(self._outside[content], content, picture.data)


def label_targets(
    edit: Edit,
    catalog: Catalog,
    labels: Mapping[str, Sources],
    on_unreadable: Callable[[str], None] | None = None,
    *,
    status: str = CONFIRMED,
    boxes: Sequence[Box] = (),
) -> int:
    """Label images, and return how many were named."""
    targets = Targets(edit.state, catalog)
    named: set[str] = set()
    given: dict[int, Class] = {}
    for name, sources in labels.items():
        to = edit.ensure_class(name)
        for target in targets.resolve(sources, on_unreadable):
            image = edit.image(*target)
            if not edit.multi_label and (other := given.setdefault(image.id, to)) != to:
                file = target.path.rpartition("/")[2]
                raise FewshotError(f"{file} is given as both {other.name!r} and {to.name!r}. Keep it in one.")
            edit.label(image, to, status, boxes)
            named.add(target.path)
    return len(named)


def find_row(catalog: Catalog, path: str) -> int | None:
    """The row of a path that is relative to the folder, or absolute and inside it."""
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
    row = find_row(catalog, os.fspath(source))
    file = catalog.folder / (source if row is None else catalog.paths[row])
    try:
        version = file_version(file.stat())
    except OSError:
        return False
    return file.is_relative_to(catalog.folder) if row is None else version != catalog.versions[row]


def no_such_image(catalog: Catalog, path: str) -> FewshotError:
    return FewshotError(f"{path}: no such image in {catalog.folder}. Give its path from that folder.")
