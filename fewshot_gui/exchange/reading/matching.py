"""Finding the images that a source or a colleague means: by content if it is given, else by path."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL.Image import Resampling

from fewshot_gui.exchange.manifest import Fingerprint
from fewshot_gui.exchange.reading.annotations import ImageReference
from fewshot_gui.exchange.reading.references import (
    UPLOAD,
    file_name,
    normalize_path,
    place_key,
    typed_path,
    unquote,
)
from fewshot_gui.filesystem import real_path
from fewshot_gui.images import AUTOMATIC, Display, LeftOut, UnreadableImage, decode, read_file
from fewshot_gui.images.clips import read_clip
from fewshot_gui.items import Image
from fewshot_gui.items.file_table import NO_FILES, FileTable
from fewshot_gui.items.paths import is_clip_name, split_frame_path
from fewshot_gui.progress import Progress, Report

_RENAMED = (
    re.compile(r"(.+)\.rf\.[0-9a-zA-Z]{20,32}(\.\w+)?"),  # by Roboflow: a_jpg.rf.<hash>.jpg
    re.compile(r"[0-9a-f]{8}(?:-|__)(.+)"),  # by Label Studio: <hash>-a.jpg
)
_ABSOLUTE = re.compile(r"/|[a-zA-Z][\w+]*:/")
_SEPARATOR = re.compile(r"[-_. ]")
_NUMBER = re.compile(r"\d+")
_AGREEMENT = 0.9  # the share of a source's paths that must start alike for that start to be left out
_COMPARED_SIDE = 48
_MOST_DIFFERENCE = 16  # of 255, in any pixel at that size, between two copies of one picture

Key = TypeVar("Key")
Groups = dict[str, list[str]]
"""Paths by a key from `place_key`."""


class NoMatch(Exception):
    """A reference fits no image, or more than one. The message says why."""


class Matcher:
    """Finds the files and subfolders that a source names, and never guesses between two."""

    def __init__(self, files: FileTable | None = None) -> None:
        """Without `files` it finds nothing, as for a table that is read apart from any project."""
        self._files = files
        self._folder = Path() if files is None else files.folder
        self.paths: Sequence[str] = [] if files is None else files.paths
        self._paths: dict[str, None] = {}  # of the stills and the clips
        self._frames: dict[str, dict[float, str]] = {}  # each clip's paths, by time
        for path in self.paths:
            file, seconds = split_frame_path(path)
            self._paths[file] = None
            if seconds is not None:
                self._frames.setdefault(file, {})[seconds] = path
        self._contents: dict[int, dict[bytes | None, list[str]]] = {}  # by file size, and then digest
        self._by_place: dict[str, Groups] = {}  # by file name

    def find_all(
        self, images: Collection[ImageReference], source_folder: Path, report: Report
    ) -> tuple[dict[ImageReference, list[str]], list[LeftOut]]:
        """Return each reference's paths, several for identical files or a clip, and what fits none."""
        here = source_folder.resolve()
        is_inside = here.is_relative_to(self._real_folder)
        beside = here.relative_to(self._real_folder).as_posix() if is_inside else "."
        files = (split_frame_path(image.path)[0] for image in images)
        roots = self._usual_roots(file for file in files if file not in self._paths)
        found, unmatched = {}, []
        for done, image in enumerate(images, 1):
            try:
                found[image] = self._find_frames(image, beside, roots)
            except NoMatch as reason:
                unmatched.append(LeftOut(image.path, str(reason)))
            report(Progress("Matching", done, len(images)))
        return found, list(dict.fromkeys(unmatched))

    def find_stored(self, images: Sequence[Image], report: Report) -> list[tuple[list[int], list[int]]]:
        """Return, for each image of another project, the files with its content and those at its paths."""
        files = self._files
        assert files is not None
        at_paths = [
            [row for row in map(files.row, image.paths) if row is not None and files.present[row]]
            for image in images
        ]
        files.hash_files(chain.from_iterable(at_paths), report)
        holding = files.rows_holding(image.digest for image in images if image.digest)
        if not all(holding.values()):  # some have moved, or are not here
            files.hash_files(files.unidentified().tolist(), report)
            holding = files.rows_holding(holding)
        return [
            (holding.get(image.digest or b"", []), rows) for image, rows in zip(images, at_paths, strict=True)
        ]

    def has_path(self, text: str) -> bool:
        """Return whether the text is an image's whole path within the folder."""
        return normalize_path(split_frame_path(text)[0]).casefold() in self._by_key

    def named(self, text: str) -> list[str]:
        """Return the images that have the file name in which a path ends, with or without its suffix."""
        return self._by_name.get(split_frame_path(file_name(text))[0].casefold(), [])

    def is_place(self, name: str) -> bool:
        """Return whether a name, such as a station's, is a folder's or a word in some image's path.

        So is one that differs from a folder's only in its number, as the plate P1 does from the folder P2.
        """
        key = place_key(name)
        return key in self._places or (not key.isdecimal() and _NUMBER.sub("#", key) in self._folder_patterns)

    def is_at(self, path: str, places: Iterable[str]) -> bool:
        """Return whether the path of an image or a subfolder holds all of these places."""
        for key in map(place_key, places):
            if key in self.subfolders:  # so that "north" is not also the folder "north_2"
                is_there = f"/{key}/" in f"/{place_key(path)}/"
            else:
                is_there = key == self.own_name or key in _words(path)
            if not is_there:
                return False
        return True

    @cached_property
    def own_name(self) -> str:
        """The folder's own name, as `place_key` gives it."""
        return place_key(self._folder.name)

    @cached_property
    def subfolders(self) -> Groups:
        """The subfolders, by their path and by each shorter ending of it."""
        leaves = {path.rpartition("/")[0] for path in self._paths}
        groups = defaultdict(list)
        for folder in sorted({parent for leaf in leaves for parent in parents(f"{leaf}/")}):
            parts = place_key(folder).split("/")
            for start in range(len(parts)):
                groups["/".join(parts[start:])].append(folder)
        for key, folders in groups.items():  # a whole path wins over an ending
            groups[key] = [folder for folder in folders if place_key(folder) == key] or folders
        return dict(groups)

    @cached_property
    def name_parts(self) -> list[Groups]:
        """The images by each start of their names, then by the second word of their names, and so on."""
        groups: dict[int, Groups] = defaultdict(lambda: defaultdict(list))
        for path in self.paths:
            stem = split_frame_path(path)[0].rpartition("/")[2].rpartition(".")[0]
            for separator in _SEPARATOR.finditer(stem, 1):
                groups[0][place_key(stem[: separator.start()])].append(path)
            for position, word in enumerate(_SEPARATOR.split(stem), 1):
                if _is_word(word):
                    groups[position][place_key(word)].append(path)
        return [dict(groups[position]) for position in sorted(groups)]

    def _find_frames(self, image: ImageReference, beside: str, roots: Collection[str]) -> list[str]:
        """Return the stills that a reference names, or else one frame of a clip, or all of them."""
        name, seconds = split_frame_path(image.path)
        if seconds is None:
            files = self._find_copy(image) if image.file else self._find(image, beside, roots)
        else:
            files = self._find(ImageReference(name, image.places), beside, roots)
        frames = self._frames.get(files[0])
        if frames is None:
            return files
        if seconds is None:
            return [frames[time] for time in sorted(frames)]
        if seconds not in frames:
            raise NoMatch("no frame of the clip was taken at that time")
        if image.file and not show_one_picture(image.file, self._folder / frames[seconds]):
            raise NoMatch("no image in the folder shows the same picture")
        return [frames[seconds]]

    def _find(self, image: ImageReference, beside: str, roots: Collection[str]) -> list[str]:
        if image.path in self._paths and not image.places:
            return [image.path]
        upload = UPLOAD.search(image.path.strip())
        typed = typed_path(image.path)
        if upload:
            return [_only(self._loosely_named(unquote(upload[1])))]
        if f"{beside}/{typed}" in self._paths:
            paths = [f"{beside}/{typed}"]
        elif Path(typed).is_absolute() and os.path.isfile(typed):  # noqa: PTH113 (Path's raises when denied)
            return self._find_copy(ImageReference(typed, file=Path(typed)))
        elif image.places and "/" not in typed:
            paths = self._named_near(typed, image.places) or self.named(typed)[:1] or self._renamed(typed)
        else:
            paths = [] if image.places else self._below_root(typed, roots)
            paths = paths or self._ending_in(typed) or self._below_root(typed, roots) or self._renamed(typed)
        placed = [path for path in paths if self.is_at(path, image.places)] if image.places else paths
        if paths and not placed:
            raise NoMatch(f"no such image at {', '.join(image.places)}")
        # Letter case decides only between paths that differ in nothing else.
        return [_only([path for path in placed if typed.endswith(normalize_path(path))] or placed)]

    def _named_near(self, name: str, places: Sequence[str]) -> list[str]:
        """Return the images of this name that may be at these places, from an index."""
        keys = [key.rpartition("/")[2] for key in map(place_key, places) if key != self.own_name]
        if not keys:
            return self.named(name)
        if name not in self._by_place:
            self._by_place[name] = _group(
                (key, path)
                for path in self.named(name)
                for key in {*place_key(path).split("/"), *_words(path)}
            )
        return self._by_place[name].get(keys[0], [])

    def _find_copy(self, image: ImageReference) -> list[str]:
        """Return the image that a file is, or is a copy of. One that was saved again must keep its name."""
        assert image.file
        for file, folder in [(image.file, self._folder), (Path(real_path(image.file)), self._real_folder)]:
            if file.is_relative_to(folder) and file.relative_to(folder).as_posix() in self._paths:
                return [file.relative_to(folder).as_posix()]
        try:
            if is_clip_name(image.file.name):
                return [_only(self._same_clips(image.file))]
            content = image.original or Fingerprint.of(read_file(image.file))
            identical = self._of_size(content.size).get(bytes.fromhex(content.digest))
            if identical:
                return identical
            namesakes = self.named(image.path) or self._renamed(image.path)
            alike = [path for path in namesakes if show_one_picture(image.file, self._folder / path)]
        except UnreadableImage as error:
            raise NoMatch(error.reason) from None
        if not alike:
            raise NoMatch("no image in the folder shows the same picture")
        return [_only(alike)]

    def _same_clips(self, file: Path) -> list[str]:
        content = read_clip(file).content
        return [path for path in self.named(file.name) if read_clip(self._folder / path).content == content]

    def _below_root(self, typed: str, roots: Collection[str]) -> list[str]:
        """Return the images at this path once another computer's root is left out, the deepest only."""
        key = typed.casefold()
        paths = [
            path
            for root in _roots_of(key)
            if not root or root in roots or self._is_own_root(root)
            for path in self._by_key.get(key[len(root) :], [])
        ]
        depth = max((path.count("/") for path in paths), default=0)
        return [path for path in paths if path.count("/") == depth]

    def _ending_in(self, typed: str) -> list[str]:
        if "/" not in typed:
            return self.named(typed)
        ending = f"/{typed.casefold()}"
        return [path for path in self.named(typed) if any(f"/{key}".endswith(ending) for key in _keys(path))]

    def _renamed(self, typed: str) -> list[str]:
        """Return the images that a labelling service would have given this name."""
        matches = (pattern.fullmatch(file_name(typed)) for pattern in _RENAMED)
        return next((self._loosely_named(match[1]) for match in matches if match), [])

    def _loosely_named(self, name: str) -> list[str]:
        """Return the images of this name, apart from spaces and punctuation, which services replace."""
        paths = self._by_letters.get("".join(_letter_runs(name)), [])
        runs = _letter_runs(name)
        return [path for path in paths if _letter_runs(file_name(path))[: len(runs)] == runs] or paths

    def _is_own_root(self, root: str) -> bool:
        return f"/{root}".endswith(f"/{normalize_path(self._folder.name).casefold()}/")

    def _usual_roots(self, references: Iterable[str]) -> set[str]:
        """Return the usual start of the absolute references, and that of the relative ones.

        Nearly all must agree. Cameras reuse names, so in a list that covers several sites, or with a
        stray `b/1.jpg`, a path that merely ends like one of ours is some other image.
        """
        votes: dict[bool, Counter[str]] = defaultdict(Counter)
        voters: Counter[bool] = Counter()
        for reference in references:
            key = typed_path(reference).casefold()
            fitting = [root for root in _roots_of(key) if key[len(root) :] in self._by_key]
            if fitting:
                is_absolute = bool(_ABSOLUTE.match(key))
                votes[is_absolute].update(fitting)
                voters[is_absolute] += 1
        usual = set()
        for is_absolute, counts in votes.items():
            if not any(map(self._is_own_root, counts)):
                agreed = [root for root in counts if counts[root] >= _AGREEMENT * voters[is_absolute]]
                usual.add(min(agreed, key=len, default=""))
        return usual

    @cached_property
    def _real_folder(self) -> Path:
        return self._folder.resolve()

    @cached_property
    def _places(self) -> set[str]:
        return {self.own_name, *self.subfolders}.union(*map(_words, self._paths))

    @cached_property
    def _folder_patterns(self) -> set[str]:
        return {_NUMBER.sub("#", key) for key in (self.own_name, *self.subfolders)}

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        return _group((key, path) for path in self._paths for key in _keys(path))

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        return _group((key.rpartition("/")[2], path) for key, paths in self._by_key.items() for path in paths)

    @cached_property
    def _by_letters(self) -> dict[str, list[str]]:
        return _group(
            ("".join(_letter_runs(name)), path) for name, paths in self._by_name.items() for path in paths
        )

    @cached_property
    def _by_size(self) -> dict[int, list[str]]:
        scan = NO_FILES if self._files is None else self._files.scan
        sized = zip(scan.sizes.tolist(), scan.paths, strict=True)
        return _group((size, path) for size, path in sized if path in self._paths)

    def _of_size(self, size: int) -> dict[bytes | None, list[str]]:
        """Return the files of one size by their digest, so that no other file has to be read."""
        files = self._files
        if files is not None and size not in self._contents:
            rows = [row for row in map(files.row, self._by_size.get(size, [])) if row is not None]
            files.hash_files(rows)
            self._contents[size] = _group((files.digest(row), files.paths[row]) for row in rows)
        return self._contents.get(size, {})


def parents(path: str) -> list[str]:
    """Return the subfolders that a file is in, the closest first."""
    return [path[: slash.start()] for slash in re.finditer("/", path) if slash.start()][::-1]


def _words(path: str) -> set[str]:
    """Return the words of a path, and each two that follow one another."""
    keys: set[str] = set()
    for name in path.split("/"):
        words = _SEPARATOR.split(name)
        keys.update(map(place_key, words), map(place_key, map("_".join, pairwise(words))))
    return set(filter(_is_word, keys))


def _is_word(text: str) -> bool:
    """Return whether a part of a name may name a place. A number or a letter alone is too common."""
    return len(text) > 1 and not text.isdecimal()


def show_one_picture(
    first: Path | bytes, second: Path | bytes, display: Display = AUTOMATIC, mode: str = "L"
) -> bool:
    """Return whether two files differ only in size and compression, and unless `mode` is "RGB" in colour."""
    size = _COMPARED_SIDE, _COMPARED_SIDE
    images = (decode(file, 4 * _COMPARED_SIDE, display).image.convert(mode) for file in (first, second))
    one, other = (np.asarray(image.resize(size, Resampling.BICUBIC), np.int16) for image in images)
    return bool(np.abs(one - other).max() <= _MOST_DIFFERENCE)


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


def _letter_runs(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", normalize_path(name).casefold())


def _keys(path: str) -> tuple[str, str]:
    """Return a path in lower case with and without its suffix, which many data sets leave off."""
    key = normalize_path(path).casefold()
    return key, key.rpartition(".")[0]


def _roots_of(key: str) -> list[str]:
    return ["", *(key[: slash.end()] for slash in re.finditer("/", key))]
