"""Taking in another person's project file, as one undo step. That file is only read."""

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.colleagues.history import History
from fewshot_gui.exchange.colleagues.merging import Disagreement, Merger
from fewshot_gui.exchange.colleagues.pairing import pair_images
from fewshot_gui.exchange.text import printable
from fewshot_gui.images import LeftOut
from fewshot_gui.locations import SUFFIX, resolved
from fewshot_gui.progress import Progress, Report
from fewshot_gui.project.camera_traps import merge_clock_shifts
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.review.agreement import Agreement
from fewshot_gui.sequences.clocks import format_shift
from fewshot_gui.sequences.shifts import ClockShift
from fewshot_gui.storage.database import Database
from fewshot_gui.storage.store import Store

__all__ = ["Disagreement", "Merged", "Unsettled", "is_project_file", "merge_project"]

_SQLITE = b"SQLite format 3"


@dataclass(frozen=True)
class Merged:
    """What another project holds for this one."""

    matched: int  # images
    unmatched: tuple[LeftOut, ...]
    by_path: int  # of the matched: those whose file here has other bytes
    outdated: int  # answers that were passed over, since this project had them and has changed them
    disagreements: tuple[Disagreement, ...]
    replaced: int  # of the disagreements: those in which their answer stands
    agreement: Agreement
    shifts: tuple[ClockShift, ...] = ()  # their corrections of clocks that were taken in

    @property
    def notes(self) -> str:
        """What the user should know, beyond the counts."""
        notes = []
        if self.by_path:
            notes.append(f"{self.by_path:,} matched by path only, and flagged for a second look")
        if self.outdated:
            notes.append(f"{self.outdated:,} passed over, which you have changed or declined before")
        for shift in self.shifts:
            name = printable(shift.clock or "their folder")
            notes.append(f"the clock of {name} is shifted by {format_shift(shift.seconds)}")
        if self.agreement.compared:
            notes.append(str(self.agreement))
        return "; ".join(notes)


class Unsettled(FewshotError):
    """The projects disagree, and nobody has said whose answers stand. Nothing was stored."""

    def __init__(self, merged: Merged) -> None:
        super().__init__(merged)
        self.merged = merged


def is_project_file(path: Path) -> bool:
    """Return whether a path is a project file, by its name or else by its first bytes."""
    with suppress(OSError), path.open("rb") as file:
        return path.suffix.lower() == SUFFIX or file.read(len(_SQLITE)) == _SQLITE
    return False


def merge_project(
    pipeline: Pipeline,
    path: Path,
    takes: Callable[[Disagreement], bool] | None,
    report: Report,
    *,
    reconsiders: bool = False,
) -> Merged:
    """Add another project's classes and answers. `takes` says whether their side of a disagreement stands.

    Without `takes`, a disagreement raises `Unsettled`. One that an earlier import settled for this
    project is passed over, unless `reconsiders`.
    """
    if resolved(path) == pipeline.store.database.file:
        raise FewshotError(f"{path} is this project itself. Choose your colleague's file.")
    with closing(Database.open(resolved(path), read_only=True)) as database:
        other = Store(database)
        if other.state.objects != pipeline.store.state.objects:
            one, another = ("objects", "whole images") if other.state.objects else ("whole images", "objects")
            raise FewshotError(f"{path} labels {one}, and this project {another}. Start from a copy of it.")
        pairs, unmatched = pair_images(pipeline, other, report)
        theirs = History(other)
    if not pairs:
        raise FewshotError(f"{path}: {_why_nothing_matched(unmatched)}.")
    with pipeline.edit(f"Import {printable(path.name)}") as edit:
        merger = Merger(
            edit, History(pipeline.store), theirs, takes or (lambda _: False), reconsiders=reconsiders
        )
        matched = []
        for done, pair in enumerate(pairs, 1):
            if merger.merge(pair):
                matched.append(pair)
            report(Progress("Merging", done, len(pairs)))
        if not matched:
            raise FewshotError(f"{path}: {merger.unmatched[0].path} is {merger.unmatched[0].reason}.")
        merged = Merged(
            matched=len(matched),
            unmatched=(*unmatched, *merger.unmatched),
            by_path=sum(pair.differs for pair in matched),
            outdated=merger.outdated,
            disagreements=tuple(sorted(merger.disagreements, key=lambda disagreement: disagreement.path)),
            replaced=merger.replaced,
            agreement=merger.agreement(),
            shifts=tuple(merge_clock_shifts(edit, other.state)),
        )
        if merged.disagreements and takes is None:
            raise Unsettled(merged)
    return merged


def _why_nothing_matched(unmatched: list[LeftOut]) -> str:
    if not unmatched:
        return "holds no answers. Check that it is the right file"
    return (
        f"none of its {len(unmatched):,} labelled images is in this project's folder. To join two halves, "
        "open the folder that holds both, and import each half's project"
    )
