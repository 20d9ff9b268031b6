"""The file or folder that is being imported, and turning its bytes into text, JSON or XML."""

import json
import os
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.manifest import MANIFEST, Manifest
from fewshot_gui.exchange.reading.annotations import ImageReference
from fewshot_gui.exchange.reading.matching import Matcher
from fewshot_gui.filesystem import long_path
from fewshot_gui.images import scan
from fewshot_gui.items.imported import Layout

MAX_ROWS = 2_000_000
MAX_SOURCE_BYTES = 2**30

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_TABLES = (".tsv", ".csv")
_XML_ENCODING = re.compile(rb"""<\?xml[^>]*encoding=["']((?!(?i:utf))[\w-]+)""")
_NOT_SPACE = re.compile(r"\S")


@dataclass(frozen=True)
class Source:
    """A file or a folder to import, the user's options, and what a reader may know about the project.

    Its contents are read once, however many formats look at them.
    """

    path: Path
    layout: Layout = field(default_factory=Layout)
    matcher: Matcher = field(default_factory=Matcher)
    classes: Collection[str] = ()
    multi_label: bool = False
    objects: bool = False  # the project labels boxes
    has_paths_within: bool = False  # it is a folder from which its own relative paths start

    def at(self, path: Path) -> "Source":
        """Return another file or folder, with the same options."""
        return self if path == self.path else replace(self, path=path)

    @cached_property
    def is_folder(self) -> bool:
        return self.path.is_dir()

    @property
    def suffix(self) -> str:
        """The file's suffix in lower case. A folder has none."""
        return "" if self.is_folder else self.path.suffix.lower()

    @property
    def folder(self) -> Path:
        """The folder itself, or the one that the file is in."""
        return self.path if self.is_folder else self.path.parent

    @property
    def start_of_paths(self) -> Path:
        """The folder from which the relative paths in it start."""
        return self.path if self.has_paths_within else self.path.parent

    def files(self, suffix: str) -> list[Path]:
        """Return the files with this suffix: the file itself, or those below the folder."""
        return [file for file in self._files if file.suffix.lower() == suffix]

    @cached_property
    def images(self) -> list[str]:
        """The paths of the images in and below `folder`."""
        return list(scan(self.folder).paths)

    @cached_property
    def manifest(self) -> Manifest:
        """What an export of ours says about `folder`. It is empty for another tool's."""
        return Manifest.read(self.folder)

    def copy_of(self, file: Path, path: str, name: str | None = None) -> ImageReference:
        """Return the image that one of its files is a copy of. An export of ours lists each by a `name`."""
        name = name or file.name
        original = self.manifest.converted.get(name)
        return ImageReference(self.manifest.images.get(name, path), file=file, original=original)

    @property
    def is_export(self) -> bool:
        """Whether it is a folder that an export of ours wrote, or a file in one."""
        return (self.folder / MANIFEST).is_file()

    @cached_property
    def saved(self) -> float:
        """When it was last changed, in seconds since 1970. Moving a file changes only its folder."""
        folders = {file.parent for file in self._files} if self.is_folder else ()
        paths = self.path.resolve(), *self._files, *folders
        return max(long_path(path).lstat().st_mtime for path in paths)

    @cached_property
    def is_json(self) -> bool:
        if self.is_folder or self.suffix in _JSON_SUFFIXES:
            return not self.is_folder
        with self.path.open("rb") as file:  # an export may have been given any name
            return file.read(3).startswith((b'{"', b'[{"'))

    @cached_property
    def records(self) -> list[tuple[int, Any]]:
        """Each value of a JSON or JSON Lines file, with its first line. Other files have none."""
        return _read_json(self.path) if self.is_json else []

    @property
    def json(self) -> Any:
        """The value of a JSON file, the list of values of JSON Lines, or None for anything else."""
        values = [value for _, value in self.records]
        return values[0] if len(values) == 1 else values or None

    @cached_property
    def xml(self) -> ElementTree.Element:
        """The root of an XML file."""
        try:
            return ElementTree.fromstring(read_text(self.path).lstrip())
        except ElementTree.ParseError as error:
            raise FewshotError(f"{self.path}: not valid XML ({error}). Correct or remove it.") from error

    @cached_property
    def _files(self) -> list[Path]:
        if not self.is_folder:
            return [self.path]
        files, root = [], long_path(self.path)
        for parent, folders, names in os.walk(root):
            folder = self.path / Path(parent).relative_to(root)
            folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
            files += [folder / name for name in names if not name.startswith(".") and name != MANIFEST]
        return sorted(files)


def starts_with_text(file: Path, *words: str) -> bool:
    """Return whether all of these ASCII words come near the start of a file, which is not read further."""
    if not long_path(file).is_file():  # reading a pipe would never end
        return False
    with long_path(file).open("rb") as stream:
        start = stream.read(4096).replace(b"\0", b"")  # UTF-16 has zeros between the letters
    return all(word.encode() in start for word in words)


@contextmanager
def open_archive(file: Path) -> Iterator[zipfile.ZipFile]:
    """Open a zip archive. Damage that shows while it is read is an error that names the file."""
    try:
        with zipfile.ZipFile(file) as archive:
            tables = [member for member in archive.infolist() if member.filename.lower().endswith(_TABLES)]
            if sum(member.file_size for member in tables) > MAX_SOURCE_BYTES:
                raise FewshotError(f"{file}: more than {MAX_SOURCE_BYTES >> 30} GiB of tables. Split it.")
            yield archive
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise FewshotError(
            f"{file}: not a readable zip archive ({error}). Unpack it, or copy it again."
        ) from error


def check_size(file: Path | zipfile.Path) -> None:
    """Refuse a file that is past the limit, before it is read."""
    size = long_path(file).stat().st_size if isinstance(file, Path) else file.root.getinfo(file.at).file_size
    if size > MAX_SOURCE_BYTES:
        raise FewshotError(
            f"{file}: {size / 2**30:.1f} GiB, and the limit is {MAX_SOURCE_BYTES >> 30} GiB. Split the file."
        )


def read_text(file: Path | zipfile.Path) -> str:
    """Return a file's text: in Unicode, or in the encoding that an XML file declares.

    Nothing in a file says which older encoding it has, and a wrong guess would garble its classes.
    """
    check_size(file)
    data = (long_path(file) if isinstance(file, Path) else file).read_bytes()
    declared = _XML_ENCODING.match(data)
    try:
        text = data.decode(declared[1].decode() if declared else json.detect_encoding(data))
    except LookupError as error:
        raise FewshotError(f"{file}: {error}. Save it as UTF-8.") from error
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise FewshotError(
            f"{file}, line {line}: the text's encoding is not {error.encoding.upper()}. "
            "Save it as UTF-8, which Excel calls CSV UTF-8."
        ) from error
    if "\0" in text:
        raise FewshotError(f"{file}: not a text file. Save it as UTF-8, which Excel calls CSV UTF-8.")
    return text


def read_lines(file: Path | zipfile.Path) -> list[str]:
    """Return a file's lines with their endings. `str.splitlines` would also split at U+2028 in a name."""
    text = read_text(file)
    if max(text.count("\n"), text.count("\r")) > MAX_ROWS + 1:
        raise FewshotError(f"{file}: more than {MAX_ROWS:,} rows, which is the limit. Split the file.")
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)


def _read_json(file: Path) -> list[tuple[int, Any]]:
    decoder = json.JSONDecoder(parse_constant=lambda _: None)  # pandas writes NaN for no value
    text = read_text(file)
    records = []
    line, start, end = 1, 0, 0
    while next_value := _NOT_SPACE.search(text, end):
        line += text.count("\n", start, next_value.start())
        start = next_value.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            line = getattr(error, "lineno", line)
            raise FewshotError(f"{file}, line {line}: not valid JSON ({error}). Export it again.") from error
        records.append((line, value))
    return records
