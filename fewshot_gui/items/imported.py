"""What an import did, and what it asks when a source is ambiguous or contradicts a person's answers."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from fewshot_gui.errors import FewshotError
from fewshot_gui.items import Box, LeftOut, counted
from fewshot_gui.items.agreement import Agreement

OnConflict = Literal["keep", "replace"]


class Said(NamedTuple):
    """A person's yes or no to a class."""

    label: str
    yes: bool
    author: str | None
    time: int | None  # seconds since 1970
    individuals: int | None = None

    def __str__(self) -> str:
        if not self.yes:
            return f"not {self.label}"
        return f"{self.label} ({self.individuals:,})" if self.individuals else self.label


@dataclass(frozen=True)
class Disagreement:
    """Two answers that cannot both stand. An image has one, or with several labels one for each class."""

    path: str
    mine: Said
    theirs: Said
    box: Box | None = None  # in a project of objects
    picture_differs: bool = False  # their file has this path, but other bytes
    is_correction: bool = False  # theirs is the later answer


@dataclass(frozen=True)
class Imported:
    """What an import did. As text, it is one line for the user."""

    matched: int  # images
    unmatched: tuple[LeftOut, ...]
    predictions: int  # passed over: only a person's labels are imported
    alike: tuple[str, ...] = ()  # two of the project's classes that differ only in letter case
    replaced: int = 0  # answers that a person had given, and that the source contradicts
    kept: int = 0  # the same, where they were kept
    assumed: str = ""  # what else the user should know about how the source was read
    # From another project file:
    disagreements: tuple[Disagreement, ...] = ()
    agreement: Agreement | None = None

    def __str__(self) -> str:
        counts = [f"{self.matched:,} matched", f"{len(self.unmatched):,} not matched"]
        if self.predictions:
            counts.append(f"{self.predictions:,} passed over as predictions")
        if self.replaced:
            counts.append(f"{counted(self.replaced, 'earlier answer')} replaced")
        if self.kept:
            counts.append(f"{counted(self.kept, 'earlier answer')} kept")
        parts = [", ".join(counts), self.assumed]
        if self.alike:
            parts.append(
                f"{' and '.join(map(repr, self.alike))} are two classes, so merge them if they are one"
            )
        return "; ".join(filter(None, parts))


class Conflicts(FewshotError):
    """An import contradicts some of a person's answers, and was not told what to do about them."""

    def __init__(self, if_kept: Imported) -> None:
        """`if_kept` is what the import would do if the person's answers were kept. Nothing was stored."""
        super().__init__(if_kept)
        self.if_kept = if_kept


@dataclass(frozen=True)
class ImportedMetadata:
    """What an import of metadata did. As text, it is one line for the user."""

    columns: tuple[str, ...]
    matched: int  # images
    unmatched: tuple[LeftOut, ...]  # rows of the table
    key: str  # the column that named the images, or their subfolders or samples
    labels: Imported | None = None  # of EcoTaxa's validated annotations
    assumed: str = ""
    other_keys: tuple[str, ...] = ()  # the columns that named them together with `key`, such as a plate

    def __str__(self) -> str:
        keys = " and ".join(map(repr, [*self.other_keys, self.key]))
        parts = [f"{counted(len(self.columns), 'column')} for {counted(self.matched, 'image')}, by {keys}"]
        if self.unmatched:
            parts.append(f"{counted(len(self.unmatched), 'row')} not matched")
        if self.labels:
            parts.append(f"labels: {self.labels}")
        return "; ".join(filter(None, [*parts, self.assumed]))


@dataclass(frozen=True)
class Layout:
    """How the user says that a source is to be read. A column is a name, or a number from 1."""

    path_column: str | None = None
    label_columns: tuple[str, ...] = ()  # more than one are tick columns, one for each class
    class_level: int | None = None  # of folders, from 1
    format: str | None = None


@dataclass(frozen=True)
class Preview:
    """The first rows of an ambiguous source, and the ways to read it by their titles."""

    question: str
    header: list[str]
    rows: list[list[str]]
    choices: dict[str, Layout]
