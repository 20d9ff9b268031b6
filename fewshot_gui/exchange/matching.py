"""Finding the images that a source's entries mean: by content if it brings files, else by path."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from fewshot_gui.exchange.entries import Entry
from fewshot_gui.exchange.manifest import Content
from fewshot_gui.exchange.text import printable
from fewshot_gui.images import UnreadableImage, read_file, scan

_ABSOLUTE = re.compile(r"/|[a-zA-Z][\w+]*:/")
_AGREEMENT = 0.9


class NoMatch(Exception):
    """Says why."""


class Matcher:
    """Never guesses between two images."""

    def __init__(self, folder: Path, paths: Sequence[str], entries: Sequence[Entry]) -> None:
        self._folder = folder.resolve()
        self._given_folder = folder
        self._paths = set(paths)
        self._entries = entries
        self._contents: dict[int, dict[Content, list[str]]] = {}

    def find(self, entry: Entry) -> list[str]:
        """One path, or those of several identical files."""
        if entry.file:
            return self._find_file(entry.file, entry.original)
        if entry.reference in self._paths:
            return [entry.reference]
        typed = _tidy(entry.reference)
        if Path(typed).is_absolute() and _is_file(Path(typed)):
            return self._find_file(Path(typed), None)
        return [self._find_typed(typed)]

    def _find_file(self, file: Path, original: Content | None) -> list[str]:
        for path, folder in [(file, self._given_folder), (file.resolve(), self._folder)]:
            if path.is_relative_to(folder) and (inside := path.relative_to(folder).as_posix()) in self._paths:
                return [inside]
        try:
            content = original or Content.of(read_file(file))
        except UnreadableImage as error:
            raise NoMatch(error.reason) from None
        if twins := self._of_size(content.size).get(content):
            return twins
        raise NoMatch("no image in the folder has the same content")

    def _find_typed(self, typed: str) -> str:
        """The path as typed, or below a root from another computer, or one that ends as typed."""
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
        found = [path for path in found if typed.endswith(_tidy(path))] or found
        if not found:
            raise NoMatch("no such image in the folder")
        if len(found) > 1:
            first, second, *more = sorted(found)
            others = f" or {len(more):,} more" if more else ""
            raise NoMatch(f"could be {first} or {second}{others}; give its path within the folder")
        return found[0]

    def _is_own_root(self, root: str) -> bool:
        return f"/{root}".endswith(f"/{_tidy(self._given_folder.name).casefold()}/")

    def _by_ending(self, key: str) -> list[str]:
        named = self._by_name.get(key.rpartition("/")[2], [])
        if len(named) > 100 and "/" not in key:  # ambiguous, and no need to look closer
            return named
        return [path for path in named if any(f"/{each}".endswith(f"/{key}") for each in _keys(path))]

    @cached_property
    def _usual_roots(self) -> dict[bool, str]:
        """What the absolute, and the relative, references have before the path within the folder.

        Nearly all must agree. Cameras reuse names, so in a list that covers several sites, or with a
        stray `b/1.jpg`, a path that merely ends like one of ours is some other image.
        """
        roots: dict[bool, list[list[str]]] = {False: [], True: []}
        for entry in self._entries:
            key = _tidy(entry.reference).casefold()
            if fitting := [root for root in _roots_of(key) if key[len(root) :] in self._by_key]:
                roots[_is_absolute(key)].append(fitting)
        return {absolute: self._agreed(ballots) for absolute, ballots in roots.items()}

    def _agreed(self, ballots: list[list[str]]) -> str:
        votes = Counter(root for ballot in ballots for root in ballot)
        if any(map(self._is_own_root, votes)):
            return ""
        return min((root for root in votes if votes[root] >= _AGREEMENT * len(ballots)), key=len, default="")

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for path in self._paths:
            for key in _keys(path):
                paths[key].append(path)
        return paths

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        paths: dict[str, list[str]] = defaultdict(list)
        for key, each in self._by_key.items():
            paths[key.rpartition("/")[2]] += each
        return paths

    @cached_property
    def _by_size(self) -> dict[int, list[str]]:
        files, paths = scan(self._folder), defaultdict(list)
        for path, size in zip(files.paths, files.sizes.tolist(), strict=True):
            if path in self._paths:
                paths[size].append(path)
        return paths

    def _of_size(self, size: int) -> dict[Content, list[str]]:
        if size not in self._contents:
            self._contents[size] = defaultdict(list)
            for path in self._by_size.get(size, []):
                try:
                    self._contents[size][Content.of(read_file(self._folder / path))].append(path)
                except UnreadableImage:
                    continue
        return self._contents[size]


def _tidy(path: str) -> str:
    path = unicodedata.normalize("NFC", printable(path.strip())).replace("\\", "/")
    return re.sub(r"/(\.?/)+", "/", path).removeprefix("./")


def _keys(path: str) -> tuple[str, str]:
    """With and without the suffix, which many data sets leave off."""
    key = _tidy(path).casefold()
    return key, key.rpartition(".")[0]


def _roots_of(key: str) -> list[str]:
    return ["", *(key[: slash.end()] for slash in re.finditer("/", key))]


def _is_absolute(key: str) -> bool:
    return bool(_ABSOLUTE.match(key))


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # too long, or in a closed folder
        return False
