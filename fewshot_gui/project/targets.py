"""Finding the images that a person names or drops."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from fewshot_gui.errors import FewshotError
from fewshot_gui.images import UnreadableImage, decode, digest, image_version, read_file, upright_size
from fewshot_gui.images.clips import read_clip
from fewshot_gui.items import OUTSIDE, Box, FileTable, ItemTable, Picture
from fewshot_gui.items.objects import (
    NO_SIZE,
    Part,
    Size,
    object_digest,
    pixel_box,
    share_box,
)
from fewshot_gui.items.paths import file_of, frame_path, is_clip_name, object_path, split_object_path
from fewshot_gui.locations import resolved
from fewshot_gui.storage.state import State

Source = str | os.PathLike[str] | Picture
Sources = Source | Iterable[Source]


class Target(NamedTuple):
    path: str
    digest: bytes | None
    copy: bytes | None = None  # of a new example from outside the folder
    part: Part | None = None  # of an object


def target_at(items: ItemTable, row: int) -> Target:
    """Return what `Edit.item` needs to know of a row."""
    file, box, content = items.file_row(row), items.box(row), items.digest(row)
    if box is None:
        return Target(items.files.paths[file], items.files.digest(file))
    return Target(
        items.paths[row], content, None, Part(items.files.paths[file], items.files.digest(file), box)
    )


def each_source(sources: Sources) -> Iterable[Source]:
    return [sources] if isinstance(sources, str | os.PathLike | Picture) else sources


class Targets:
    """Finds the path and the digest of each source, for one edit."""

    def __init__(self, state: State, items: ItemTable) -> None:
        self._state = state
        self._items = items
        self._outside: dict[bytes, str] = {}  # the paths of new examples from outside the folder
        self._sizes: dict[str, Size] = {}
        self._drawn: dict[str, Target] = {}

    def resolve(
        self, sources: Sources, on_unreadable: Callable[[str], None] | None = None
    ) -> Iterator[Target]:
        """Yield the images or objects that the sources name. A clip names all of its frames."""
        for source in chain.from_iterable(map(self._frames_or_itself, each_source(sources))):
            try:
                yield self._resolve(source)
            except UnreadableImage as error:
                if on_unreadable is None:
                    raise
                on_unreadable(str(error))

    def images(self, sources: Sources) -> list[Target]:
        """Return the images that the sources name, or that hold the objects that they name."""
        images = (Target(*target.part[:2]) if target.part else target for target in self.resolve(sources))
        return list(dict.fromkeys(images))

    def with_boxes(
        self, targets: Iterable[Target], boxes: Sequence[Box]
    ) -> Iterator[tuple[Target, Sequence[Box]]]:
        """Yield what to answer for boxes in some images: an object at each box, or each image with all."""
        for target in targets:
            if boxes and self._items.kind.has_boxes:
                yield from ((self.boxed(target, box), ()) for box in boxes)
            else:
                yield target, boxes

    def boxed(self, image: Target, box: Box) -> Target:
        """Return the object at a box in an image: the one that is on those pixels, or else a new one."""
        if image.part:
            raise FewshotError(f"{image.path} is an object already. Give a box with the path of its image.")
        file, items, size = self._items.files.row(image.path), self._items, self.size(image)
        if file is not None:
            row = items.row_with_pixels(file, pixel_box(box, size))
            if row is not None:
                return target_at(items, row)
        if not image.digest:
            raise FewshotError(f"{image.path} cannot be opened, so it cannot be given a box.")
        path, part = object_path(image.path, box, size), Part(image.path, image.digest, box, is_new=True)
        return self._drawn.setdefault(path, Target(path, object_digest(image.digest, box), image.copy, part))

    def find_picture(self, picture: Picture, original: bytes | None = None) -> Target:
        """Return the image that holds a picture, in the folder or outside it.

        A reduced copy goes by the digest of its `original`, so that its answers reach that file too.
        """
        content = digest(picture.data)
        if original and content not in self._state.image_with:
            content = original
        rows = self._items.files.rows_holding([content])[content]
        if rows:
            return Target(self._items.files.paths[rows[0]], content)
        stored = self._state.images.get(self._state.image_with.get(content, 0))
        path = self._outside.get(content) or (stored and stored.outside_path)
        if path:
            return Target(path, content)
        try:
            decode(picture.data, at_least=1)
        except UnreadableImage as error:
            raise UnreadableImage(error.reason, Path(picture.name)) from error
        self._outside[content] = f"{OUTSIDE}{content.hex()}/{Path(picture.name).name}"
        return Target(self._outside[content], content, picture.data)

    def size(self, image: Target) -> Size:
        """Return an image's upright width and height. One from outside the folder has NO_SIZE."""
        file = self._items.files.row(image.path)
        if file is None:
            return NO_SIZE
        if image.path not in self._sizes:
            known = self._items.size(file)
            self._sizes[image.path] = known if any(known) else upright_size(self._items.folder / image.path)
        return self._sizes[image.path]

    def _frames_or_itself(self, source: Source) -> list[Source]:
        if isinstance(source, Picture) or not is_clip_name(os.fspath(source)):
            return [source]
        clip = read_clip(self._items.folder / source)
        return [frame_path(os.fspath(source), seconds) for seconds in clip.seconds] or [source]

    def _resolve(self, source: Source) -> Target:
        if isinstance(source, Picture):
            return self.find_picture(source)
        path = os.fspath(source)
        if self._items.files.scan.remembered and has_changed(self._items, path):
            raise FewshotError(
                f"{file_of(path)} is new or has changed since the project was last open. "
                "Try again once the folder has been checked."
            )
        is_part = self._items.kind.has_boxes and file_of(path) != path
        found = self._object(path) if is_part else None
        return found or self._file(path)

    def _object(self, path: str) -> Target | None:
        """Return the object at a path, or None if the path is all the name of a file."""
        state, name = self._state, file_of(path)
        row = _find_row(self._items, path)
        if row is not None:
            return target_at(self._items, row)
        if name.startswith(OUTSIDE) and name in state.image_at:
            boxes = (box for *_, box in state.answered_items(state.image_at[name]) if box)
            box = next((box for box in boxes if object_path(name, box, NO_SIZE) == path), None)
            return box and self.boxed(self._file(name), box)
        split = split_object_path(path)
        if not split or _find_row(self._items.files, path) is not None:
            return None
        image = self._file(name)
        size = self.size(image) if not image.path.startswith(OUTSIDE) else upright_size(Path(name))
        box = share_box(split[1], size)
        if not (box.left < box.right <= 1 and box.top < box.bottom <= 1):
            raise FewshotError(
                f"{path}: that box is empty, or leaves the image of {size[0]} by {size[1]} pixels."
            )
        return self.boxed(image, box)

    def _file(self, path: str) -> Target:
        files = self._items.files
        if path.startswith(OUTSIDE) and path in self._state.image_at:
            return Target(path, self._state.images[self._state.image_at[path]].digest)
        if Path(path).is_absolute() and _find_row(files, path) is None:
            return self.find_picture(Picture(path, read_file(Path(path))))
        row = _find_row(files, path)
        if row is None:
            raise _no_such_image(files, path)
        files.hash_files([row])
        return Target(files.paths[row], files.digest(row))


def _find_row(items: ItemTable | FileTable, path: str) -> int | None:
    """Return the row of a path that is relative to the folder, or absolute and inside it."""
    row = items.row(path)
    if row is not None:
        return row
    file = items.folder / path
    for spelling in (Path(os.path.normpath(file)), resolved(file.parent) / file.name):
        if spelling.is_relative_to(items.folder):
            return items.row_as_typed(spelling.relative_to(items.folder).as_posix())
    return None


def has_changed(items: ItemTable, source: Source) -> bool:
    """Return whether a source names an image in the folder that the scan did not see as it is now."""
    if isinstance(source, Picture):
        return False
    files, path = items.files, file_of(os.fspath(source))
    row = _find_row(files, _first_frame(path) if is_clip_name(path) else path)
    file = files.folder / path if row is None else files.full_path(row)
    try:
        version = image_version(file)
    except OSError:
        return False
    return file.is_relative_to(items.folder) if row is None else version != files.versions[row]


def _first_frame(clip: str) -> str:
    return frame_path(clip, 0)


def require_row(items: ItemTable, path: str) -> int:
    """Return the row of an item's path. That of a clip is its first frame's."""
    row = _find_row(items, path)
    if row is None and is_clip_name(path):
        row = _find_row(items, _first_frame(path))
    if row is None and items.kind.has_boxes:
        raise FewshotError(
            f"{path}: no such object in {items.folder}. Give its path, as in a.jpg#xywh=1,2,3,4."
        )
    if row is None:
        raise _no_such_image(items.files, path)
    return row


def _no_such_image(files: FileTable, path: str) -> FewshotError:
    return FewshotError(f"{path}: no such image in {files.folder}. Give its path from that folder.")
