"""Taking in another person's project file, as one undo step. That file is only read."""

from collections.abc import Iterable, Iterator, Set
from contextlib import closing, suppress
from pathlib import Path

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.colleagues.merging import Merger
from fewshot_gui.exchange.colleagues.pairing import ImagePair, pair_images
from fewshot_gui.exchange.conflicts import KEPT_ADVICE, Policy
from fewshot_gui.exchange.history import History
from fewshot_gui.images import LeftOut
from fewshot_gui.items.clock_shifts import ClockShift
from fewshot_gui.items.clocks import format_shift
from fewshot_gui.items.imported import Conflicts, Disagreement, Imported
from fewshot_gui.items.paths import printable
from fewshot_gui.locations import SUFFIX, resolved
from fewshot_gui.progress import Progress, Report
from fewshot_gui.project.camera_traps import merge_clock_shifts
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.storage.database import Database
from fewshot_gui.storage.store import Store

__all__ = ["is_project_file", "merge_project"]

_SQLITE = b"SQLite format 3"


def is_project_file(path: Path) -> bool:
    """Return whether a path is a project file, by its name or else by its first bytes."""
    with suppress(OSError), path.open("rb") as file:
        return path.suffix.lower() == SUFFIX or file.read(len(_SQLITE)) == _SQLITE
    return False


def merge_project(
    pipeline: Pipeline, path: Path, policy: Policy | Set[Disagreement], report: Report
) -> Imported:
    """Add another project's classes and answers. Without a policy, a disagreement raises `Conflicts`."""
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
        merger = Merger(edit, History(pipeline.store), theirs, policy)
        matched = []
        for done, pair in enumerate(pairs, 1):
            if merger.merge(pair):
                matched.append(pair)
            report(Progress("Merging", done, len(pairs)))
        if not matched:
            raise FewshotError(f"{path}: {merger.unmatched[0].path} is {merger.unmatched[0].reason}.")
        normal = merger.merge_normal_class()
        agreement, kept = merger.agreement(), len(merger.disagreements) - merger.replaced
        notes = list(_notes(matched, merger.outdated, merge_clock_shifts(edit, other.state)))
        if normal:
            notes.append(f"{printable(normal.name)} is now the normal class")
        if agreement.compared:
            notes.append(str(agreement))
        if kept and policy == "corrections":
            notes.append(KEPT_ADVICE)
        imported = Imported(
            len(matched),
            (*unmatched, *merger.unmatched),
            predictions=0,
            replaced=merger.replaced,
            kept=kept,
            assumed="; ".join(notes),
            disagreements=tuple(sorted(merger.disagreements, key=lambda disagreement: disagreement.path)),
            agreement=agreement,
        )
        if kept and policy is None:
            raise Conflicts(imported)
    return imported


def _notes(matched: list[ImagePair], outdated: int, shifts: Iterable[ClockShift]) -> Iterator[str]:
    by_path = sum(pair.differs for pair in matched)
    if by_path:
        yield f"{by_path:,} matched by path, since the files differ"
    if outdated:
        yield f"{outdated:,} passed over, which you have changed or declined before"
    for shift in shifts:
        clock = printable(shift.clock or "their folder")
        yield f"the clock of {clock} is shifted by {format_shift(shift.seconds)}"


def _why_nothing_matched(unmatched: list[LeftOut]) -> str:
    if not unmatched:
        return "holds no answers. Check that it is the right file"
    return (
        f"none of its {len(unmatched):,} labelled images is in this project's folder. To join two halves, "
        "open the folder that holds both, and import each half's project"
    )
