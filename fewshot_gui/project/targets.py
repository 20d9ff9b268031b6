"""From what a person names or drops to the images that an edit applies to."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fewshot_gui.backbones import Box
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import UnreadableImage, decode, digest, read_file
from fewshot_gui.project.catalog import Catalog
from fewshot_gui.project.draft import Draft
from fewshot_gui.project.records import CONFIRMED, OUTSIDE, Class, State
from fewshot_gui.project.snapshot import Picture

Source = str | os.PathLike[str] | Picture
Sources = Source | Iterable[Source]

_HASHED_AT_ONCE = 256  # per edit; further unread files get their digests when they are read


class Target(NamedTuple):
    path: str
    digest: bytes | None
    copy: bytes | None = None  # of a new example from outside the folder


def each(sources: Sources) -> Iterable[Source]:
    return [sources] if isinstance(sources, str | os.PathLike | Picture) else sources


class Targets:
    """Serves one edit."""

    def __init__(self, state: State, catalog: Catalog) -> None:
        self._state = state
        self._catalog = catalog
        self._hashes_left = _HASHED_AT_ONCE
        outside = (image for each in state.copies if (image := state.images[each]).path.startswith(OUTSIDE))
        self._outside = {image.digest: image.path for image in outside}

    def resolve(
        self, sources: Sources, on_unreadable: Callable[[str], None] | None = None
    ) -> Iterator[Target]:
        for source in each(sources):
            try:
                yield self._resolve(source)
            except UnreadableImage as error:
                if on_unreadable is None:
                    raise
                on_unreadable(str(error))

    def identical_to(self, digests: Iterable[bytes | None]) -> Iterator[Target]:
        """Every image with one of these contents."""
        for content, rows in self._catalog.rows_holding(filter(None, digests)).items():
            yield from (Target(self._catalog.paths[row], content) for row in rows)
            if (path := self._outside.get(content)) and self._state.image_at.get(path) in self._state.labels:
                yield Target(path, content)

    def _resolve(self, source: Source) -> Target:
        if isinstance(source, Picture):
            return self._from_outside(source)
        path = os.fspath(source)
        if path.startswith(OUTSIDE) and path in self._state.image_at:
            return Target(path, self._state.images[self._state.image_at[path]].digest)
        if (row := find_row(self._catalog, path)) is not None:
            return Target(self._catalog.paths[row], self._digest(row))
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

    def _digest(self, row: int) -> bytes | None:
        if (known := self._catalog.digest(row)) or not self._hashes_left:
            return known
        self._hashes_left -= 1
        with suppress(UnreadableImage):
            return digest(read_file(self._catalog.folder / self._catalog.paths[row]))
        return None


def label_targets(
    draft: Draft,
    catalog: Catalog,
    labels: Mapping[str, Sources],
    on_unreadable: Callable[[str], None] | None = None,
    *,
    status: str = CONFIRMED,
    box: Box | None = None,
) -> int:
    """Label images, and those identical to them that are not named themselves. Returns how many were."""
    targets = Targets(draft.state, catalog)
    named: set[str] = set()
    by_content: dict[bytes | None, set[Class]] = {}
    for name, sources in labels.items():
        to = draft.ensure_class(name)
        for target in targets.resolve(sources, on_unreadable):
            classes = by_content.setdefault(target.digest, set())
            if target.digest and not draft.multi_label and (others := classes - {to}):
                file, other = target.path.rpartition("/")[2], others.pop()
                raise FewshotError(f"{file} is given as both {other.name!r} and {to.name!r}. Keep it in one.")
            draft.label(draft.image(*target), to, status, box)
            named.add(target.path)
            classes.add(to)
    for twin in targets.identical_to(by_content):
        if draft.multi_label or twin.path not in named:
            for to in by_content[twin.digest]:
                draft.label(draft.image(*twin), to, status, box)
    return len(named)


def find_row(catalog: Catalog, path: str) -> int | None:
    """The row of a path that is relative to the folder, or absolute and inside it."""
    if (row := catalog.row(path)) is not None:
        return row
    file = catalog.folder / path
    for spelling in (Path(os.path.normpath(file)), file.parent.resolve() / file.name):
        if spelling.is_relative_to(catalog.folder):
            return catalog.row_as_typed(spelling.relative_to(catalog.folder).as_posix())
    return None


def no_such_image(catalog: Catalog, path: str) -> FewshotError:
    return FewshotError(f"{path}: no such image in {catalog.folder}. Give its path from that folder.")
