"""What an export can include, and what it wrote."""

from dataclasses import dataclass
from pathlib import Path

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
