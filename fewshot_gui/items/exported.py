"""What an export can include, and what it wrote."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from fewshot_gui.items import LeftOut, counted

INCLUDES = {
    "confirmed": "Confirmed labels only",
    "accepted": "Confirmed and accepted labels",
    "predicted": "Labels and predictions",
    "all": "Every image, labelled or not",
}
LEVELS = {"class": "Classes", "group": "Groups of classes"}


@dataclass(frozen=True)
class Exported:
    """What an export wrote. As text, it is one line for the user."""

    path: Path
    images: int
    left_out: tuple[LeftOut, ...]
    private: int = 0  # images that were left out as private; they are counted, and not named
    note: str = ""

    def __str__(self) -> str:
        parts = [
            f"Exported {counted(self.images, 'image')} to {self.path}"
            if self.images
            else f"Exported {self.path}"
        ]
        if self.private:
            parts.append(f"{counted(self.private, 'private image')} left out")
        if self.left_out:
            parts.append(f"{len(self.left_out):,} left out")
        if self.note:
            parts.append(self.note)
        return "; ".join(parts)


class OptionOffer(NamedTuple):
    """A format's own option, as the window offers it."""

    name: str
    title: str
    help: str
    kind: type
    default: Any
    unit: str
    choices: tuple[tuple[str | None, str], ...]  # each value with its title; none if the value is typed


class FormatOffer(NamedTuple):
    """A format that suits a project, with the choices that the window offers for it, and their defaults."""

    title: str
    summary: str
    purpose: str  # the heading under which it is listed
    suffix: str  # none for a folder
    include: str | None  # None if the format holds no images
    min_confidence: float | None
    val_fraction: float | None  # None if it holds no validation split
    has_levels: bool  # it can be by groups of classes, and there are some
    copies: bool  # it holds copies of the images, or links to them
    merges: bool  # its files join those already in the target folder
    options: tuple[OptionOffer, ...]
