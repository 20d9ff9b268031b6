"""What taking in a colleague's project did, and where the two disagree."""

from dataclasses import dataclass
from typing import NamedTuple

from fewshot_gui.errors import FewshotError
from fewshot_gui.items import Box, LeftOut
from fewshot_gui.items.agreement import Agreement
from fewshot_gui.items.clock_shifts import ClockShift
from fewshot_gui.items.clocks import format_shift
from fewshot_gui.items.paths import printable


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
