"""Images, items and classes."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from fewshot_gui.items.box import Box

OUTSIDE = "//"
"""Starts the path of an example from outside the folder. No relative path can."""


class Class(NamedTuple):
    """A class or a tag. Undo steps from earlier versions lack the last fields, so each has a default."""

    id: int  # negative for a tag, so that an answer says by itself which of the two it is to
    name: str
    colour: str
    description: str = ""
    position: int | None = None  # None until the classes are reordered: it then comes last
    parent: str | None = None  # the name of its group
    key: str | None = None  # the one that the user picked
    is_tag: bool = False  # an image carries a tag beside its class, and the model knows nothing of it
    is_private: bool = False  # reports and exports that copy images leave its images out


class Item(NamedTuple):
    """What an answer is about: a whole image, which then has the image's id, or a box in one."""

    id: int
    image: int
    box: Box | None = None


class Image(NamedTuple):
    """One picture, however many identical files hold it."""

    id: int
    digest: bytes | None  # None if its file could not be opened yet
    paths: tuple[str, ...]  # where it was last seen, sorted; never empty
    revision: int = 0  # counts the times that its file was edited in place
    earlier: tuple[bytes, ...] = ()  # its digests before those edits, the oldest first
    missing: bool = False  # at the last scan
    replaced_at: int = 0  # the revision at which its file last took another picture

    def digest_at(self, revision: int) -> bytes | None:
        """Return the digest that the file had at a revision, if that is known."""
        digests, edits = (*self.earlier, self.digest), self.revision - revision
        return digests[-1 - edits] if 0 <= edits < len(digests) else None

    def is_unchanged_since(self, revision: int) -> bool:
        return revision == self.revision or bool(self.digest and self.digest_at(revision) == self.digest)

    def shows(self, revision: int) -> bool:
        """Return whether the file shows the picture of a revision. Only then is an answer to that known."""
        current = range(self.replaced_at, self.revision + 1)
        if revision in current:
            return True
        digest = self.digest_at(revision)  # that file may have been restored, and edited since
        return digest is not None and digest in map(self.digest_at, current)

    @property
    def outside_path(self) -> str | None:
        return next((path for path in self.paths if path.startswith(OUTSIDE)), None)

    @property
    def is_set_aside(self) -> bool:
        return self.paths[0].endswith(f" (missing {self.id})")

    def at(self, paths: set[str]) -> Self:
        """Return this image at other paths. With none it is set aside, at a path that no image can have."""
        aside = self.paths[0] if self.is_set_aside else f"{self.paths[0]} (missing {self.id})"
        return self._replace(paths=tuple(sorted(paths)) or (aside,))


@dataclass(frozen=True)
class Picture:
    """An example from outside the folder, as the bytes of an image file."""

    name: str
    data: bytes


@dataclass(frozen=True)
class Example:
    """A confirmed image, at one of its paths. `path` is what `Project.label` and `Project.unlabel` take."""

    path: str
    row: int | None  # None for a copy from outside the folder


@dataclass(frozen=True)
class FolderLocation:
    """Where a project's folder was last seen."""

    absolute: str
    relative: str | None  # to the project file's folder; None across drives
    landmarks: dict[str, int]  # the sizes of a few files: names alone repeat in every camera's folder
