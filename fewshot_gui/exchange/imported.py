"""What an import did, and how it says that it contradicts a person's answers."""

from dataclasses import dataclass
from typing import Literal

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.colleagues import Disagreement
from fewshot_gui.images import LeftOut
from fewshot_gui.items import counted
from fewshot_gui.review.agreement import Agreement

OnConflict = Literal["keep", "replace"]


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

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self.count = count
