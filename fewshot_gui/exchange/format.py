"""The record that describes a format of labels: how it is written, recognised and read."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from fewshot_gui.exchange.options import Option
from fewshot_gui.exchange.privacy import COPY_UNCHECKED
from fewshot_gui.exchange.reading.annotations import LabelSet
from fewshot_gui.exchange.reading.source import Source
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.staging import Stage, Staged, stage_additions, stage_file, stage_folder
from fewshot_gui.exchange.text import write_table
from fewshot_gui.items import ItemKind
from fewshot_gui.items.snapshot import Snapshot

PURPOSES = TABLES, FILES, TRAINING, PROGRAMS = (
    "Tables",
    "Files and reports",
    "For training",
    "For other programs",
)

Writer = Callable[[Selection, Staged], None]


def as_table(rows: Callable[[Selection], Iterable[Sequence[object]]]) -> Writer:
    """Return the `write` of a CSV format, given a function that yields its header and its rows."""
    return lambda selection, staged: write_table(staged.path, rows(selection))


@dataclass(frozen=True)
class Format:
    """A format that is written, read or both, and the options that its export takes."""

    title: str
    summary: str
    write: Writer | None = None
    suffix: str = ""  # none for a folder
    include: str | None = "accepted"  # the default; None if the format holds no images
    min_confidence: float | None = None  # the default, if that includes predictions
    labelled_only: bool = False  # it takes an image without a class only when asked for all
    every_file: bool = False  # `include` chooses its labels, and not its images
    reads_first: bool = False  # it would mislead while some images are unread
    counts_visits: bool = False  # it is about a camera trap's visits, and not about single frames
    one_label_only: bool = False
    whole_images_only: bool = False  # it names files, and so has no place for an object
    objects_only: bool = False  # it holds boxes, outlines or counts of objects
    copies: bool = False  # it holds copies of the images, or links to them
    shows_images: bool | None = None  # in any form; None leaves that to `leaves_out_private`
    has_levels: bool = False  # it can be by group, though it holds no images
    splits: bool = False  # it can hold out a validation split
    val_fraction: float = 0.0  # the default
    merges: bool = False  # its files join those already in the target folder
    other_suffixes: tuple[str, ...] = ()  # that a file of this format may also have
    options: tuple[Option, ...] = ()  # its own
    is_useful: Callable[[Snapshot], bool] = lambda _: True  # a further condition for `suits`
    detect: Callable[[Source], bool] = lambda _: False  # whether a file or folder has its signature
    read: Callable[[Source], LabelSet] | None = None
    is_fallback: bool = False  # it has no signature, so it is tried after those that do

    def __post_init__(self) -> None:
        if self.holds_copies and COPY_UNCHECKED not in self.options:
            object.__setattr__(self, "options", (*self.options, COPY_UNCHECKED))

    def may_end_in(self, suffix: str) -> bool:
        """Return whether a file of this format may have another suffix than its usual one."""
        return suffix in self.other_suffixes or (suffix, self.suffix) == (".tsv", ".csv")

    def why_unsuited(self, kind: ItemKind, *, multi_label: bool) -> str | None:
        """Return why a project cannot be written in this format, or None."""
        if self.one_label_only and multi_label:
            return "has one label an image, and this project several. Use huggingface or csv"
        if self.whole_images_only and kind.has_boxes:
            return "labels whole images, and this project objects. Use csv or coco"
        if self.objects_only and not kind.is_searched:
            return "holds objects, and this project labels whole images. Use csv or folders"
        return None

    def suits(self, snapshot: Snapshot) -> bool:
        """Return whether the window offers this format for a project."""
        return self.is_useful(snapshot) and not self.why_unsuited(
            snapshot.kind, multi_label=snapshot.multi_label
        )

    @property
    def purpose(self) -> str:
        """The heading under which the window lists it, one of `PURPOSES`."""
        if self.suffix in (".csv", ".jsonl"):
            return TABLES
        if self.every_file or self.suffix == ".html":
            return FILES
        return TRAINING if self.copies or self.splits else PROGRAMS

    @property
    def holds_copies(self) -> bool:
        return self.copies or self.suffix == ".zip"

    @property
    def leaves_out_private(self) -> bool:
        """Whether private images stay out: unless it says otherwise, of a format that could hold images."""
        could_hold_images = self.holds_copies or self.suffix in ("", ".html")
        return could_hold_images if self.shows_images is None else self.shows_images

    @property
    def stage(self) -> Stage:
        return stage_file if self.suffix else stage_additions if self.merges else stage_folder
