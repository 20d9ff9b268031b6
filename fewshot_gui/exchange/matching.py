"""Finding the images that a source's annotations mean: by content if it brings files, else by path."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote_to_bytes

from fewshot_gui.exchange.annotations import Annotation
from fewshot_gui.exchange.manifest import Fingerprint
from fewshot_gui.exchange.text import printable
from fewshot_gui.filesystem import decode_path, real_path
from fewshot_gui.images import UnreadableImage, read_file, scan

LOCAL_FILES = "/data/local-files/?d="  # how Label Studio addresses a file under its document root

_UPLOAD = re.compile(r"/data/upload/(?:\d+/)?(?:[0-9a-f]{8}-)?([^/]+)$")  # and one that was uploaded to it
_ABSOLUTE = re.compile(r"/|[a-zA-Z][\w+]*:/")
_AGREEMENT = 0.9

Key = TypeVar("Key")


class NoMatch(Exception):
    """An annotation fits no image, or more than one. The message says why."""


def file_name(reference: str) -> str:
    """Return the name of the file that a path or a web address leads to."""
    return _typed_path(reference).rpartition("/")[2]


def image_names(folder: Path, paths: Sequence[str]) -> frozenset[str]:
    """Return in lower case the names of images, with and without suffixes, and of folders, ending in "/"."""
    parents = {folder.name, *(path.rpartition("/")[0] for path in paths)}
    folders = {f"{name}/" for parent in parents for name in _normalize(parent).casefold().split("/") if name}
    return frozenset(folders.union(*(_keys(path.rpartition("/")[2]) for path in paths)))


class Matcher:
    """Finds the images that annotations mean, and never guesses between two."""

    def __init__(
        self, folder: Path, paths: Sequence[str], annotations: Sequence[Annotation], source: Path
    ) -> None:
        self._folder, here = folder.resolve(), source.parent.resolve()
        inside = here.is_relative_to(self._folder)
        self._source_folder = here.relative_to(self._folder).as_posix() if inside else "."
        self._given_folder = folder
        self._paths = set(paths)
        self._annotations = annotations
        self._contents: dict[int, dict[Fingerprint, list[str]]] = {}

    def find(self, annotation: Annotation) -> list[str]:
        """Return the image's path, or those of several identical files."""
        if annotation.file:
            return self._find_file(annotation.file, annotation.original)
        if annotation.reference in self._paths:
            return [annotation.reference]
        if upload := _UPLOAD.search(annotation.reference.strip()):
            return [_only(self._by_upload_name.get(_upload_name(_unquote(upload[1])), []))]
        typed = _typed_path(annotation.reference)
        if (beside_source := f"{self._source_folder}/{typed}") in self._paths:
            return [beside_source]
        if Path(typed).is_absolute() and os.path.isfile(typed):  # noqa: PTH113 (Path's raises when denied)
            return self._find_file(Path(typed), None)
        return [self._find_typed(typed)]

    def _find_file(self, file: Path, original: Fingerprint | None) -> list[str]:
        for path, folder in [(file, self._given_folder), (Path(real_path(file)), self._folder)]:
            if path.is_relative_to(folder) and (inside := path.relative_to(folder).as_posix()) in self._paths:
                return [inside]
        try:
            content = original or Fingerprint.of(read_file(file))
        except UnreadableImage as error:
            raise NoMatch(error.reason) from None
        if twins := self._of_size(content.size).get(content):
            return twins
        raise NoMatch("no image in the folder has the same content")

    def _find_typed(self, typed: str) -> str:
        """Return the image at this path, or below another computer's root, or whose path ends so."""
        key = typed.casefold()
        below_root = [
            path
            for root in _roots_of(key)
            if root in ("", self._usual_roots[_is_absolute(key)]) or self._is_own_root(root)
            for path in self._by_key.get(key[len(root) :], [])
        ]
        depth = max((path.count("/") for path in below_root), default=0)
        found = [path for path in below_root if path.count("/") == depth]
        found = found or self._by_ending(key)
        # Letter case decides only between paths that differ in nothing else.
        return _only([path for path in found if typed.endswith(_normalize(path))] or found)

    def _is_own_root(self, root: str) -> bool:
        return f"/{root}".endswith(f"/{_normalize(self._given_folder.name).casefold()}/")

    def _by_ending(self, key: str) -> list[str]:
        named = self._by_name.get(key.rpartition("/")[2], [])
        if len(named) > 100 and "/" not in key:  # ambiguous, and no need to look closer
            return named
        return [path for path in named if any(f"/{each}".endswith(f"/{key}") for each in _keys(path))]

    @cached_property
    def _usual_roots(self) -> dict[bool, str]:
        """Return the usual prefix of the absolute, and of the relative, references.

        Nearly all must agree. Cameras reuse names, so in a list that covers several sites, or with a
        stray `b/1.jpg`, a path that merely ends like one of ours is some other image.
        """
        roots: dict[bool, list[list[str]]] = {False: [], True: []}
        for annotation in self._annotations:
            key = _typed_path(annotation.reference).casefold()
            if fitting := [root for root in _roots_of(key) if key[len(root) :] in self._by_key]:
                roots[_is_absolute(key)].append(fitting)
        return {absolute: self._agreed(candidates) for absolute, candidates in roots.items()}

    def _agreed(self, candidates: list[list[str]]) -> str:
        votes = Counter(root for own in candidates for root in own)
        if any(map(self._is_own_root, votes)):
            return ""
        return min(
            (root for root in votes if votes[root] >= _AGREEMENT * len(candidates)), key=len, default=""
        )

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        return _group((key, path) for path in self._paths for key in _keys(path))

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        return _group((key.rpartition("/")[2], path) for key, own in self._by_key.items() for path in own)

    @cached_property
    def _by_upload_name(self) -> dict[str, list[str]]:
        return _group((_upload_name(path.rpartition("/")[2]), path) for path in self._paths)

    @cached_property
    def _by_size(self) -> dict[int, list[str]]:
        files = scan(self._folder)
        return _group(
            each for each in zip(files.sizes.tolist(), files.paths, strict=True) if each[1] in self._paths
        )

    def _of_size(self, size: int) -> dict[Fingerprint, list[str]]:
        if size not in self._contents:
            self._contents[size] = defaultdict(list)
            for path in self._by_size.get(size, []):
                with suppress(UnreadableImage):
                    self._contents[size][Fingerprint.of(read_file(self._folder / path))].append(path)
        return self._contents[size]


def _group(pairs: Iterable[tuple[Key, str]]) -> dict[Key, list[str]]:
    paths = defaultdict(list)
    for key, path in pairs:
        paths[key].append(path)
    return paths


def _only(paths: list[str]) -> str:
    if not paths:
        raise NoMatch("no such image in the folder")
    if len(paths) > 1:
        first, second, *more = sorted(paths)
        others = f" or {len(more):,} more" if more else ""
        raise NoMatch(f"could be {first} or {second}{others}; give its path within the folder")
    return paths[0]


def _typed_path(reference: str) -> str:
    """Return the path in a reference, which may be a web address or one of Label Studio's."""
    _, local, path = reference.rpartition(LOCAL_FILES)
    if local:
        return _normalize("/" + _unquote(path))
    if re.match(r"\s*(https?|file)://", reference):
        return _normalize(_unquote(reference.partition("?")[0].strip().removeprefix("file://")))
    return _normalize(upload[1] if (upload := _UPLOAD.search(reference.strip())) else reference)


def _unquote(address: str) -> str:
    return decode_path(unquote_to_bytes(printable(address)))


def _upload_name(name: str) -> str:
    """Return a file's name as Label Studio stores it: with underscores for spaces, and no punctuation."""
    return re.sub(r"[^-\w.]", "", _normalize(name).replace(" ", "_")).casefold()


def _normalize(path: str) -> str:
    path = unicodedata.normalize("NFC", printable(path.strip())).replace("\\", "/")
    return re.sub(r"/(\.?/)+", "/", path).removeprefix("./")


def _keys(path: str) -> tuple[str, str]:
    """Return a path in lower case with and without its suffix, which many data sets leave off."""
    key = _normalize(path).casefold()
    return key, key.rpartition(".")[0]


def _roots_of(key: str) -> list[str]:
    return ["", *(key[: slash.end()] for slash in re.finditer("/", key))]


def _is_absolute(key: str) -> bool:
    return bool(_ABSOLUTE.match(key))
