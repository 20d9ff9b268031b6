"""The result of an import, or the conflicts that stopped it."""

from dataclasses import dataclass
from typing import Literal

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.colleagues import Disagreement
from fewshot_gui.images import LeftOut
from fewshot_gui.review.agreement import Agreement

OnConflict = Literal["keep", "replace"]


@dataclass(frozen=True)
class Imported:
    """What an import did. As text, it is one line for the user."""

    matched: int
    unmatched: tuple[LeftOut, ...]
    predictions: int  # passed over: only a person's labels are imported
    alike: tuple[str, ...] = ()  # two of the project's classes that differ only in letter case
    replaced: int = 0  # answers that a person had given, and that the source contradicts
    kept: int = 0  # the same, where they were kept
    assumed: str = ""  # how a source that left room for doubt was read
    # From another project file:
    disagreements: tuple[Disagreement, ...] = ()
    agreement: Agreement | None = None

    def __str__(self) -> str:
        parts = [f"{self.matched:,} matched", f"{len(self.unmatched):,} not matched"]
        if self.predictions:
            parts.append(f"{self.predictions:,} passed over as predictions")
        for count, outcome in ((self.replaced, "replaced"), (self.kept, "kept")):
            if count:
                parts.append(f"{count:,} earlier answer{'s' * (count != 1)} {outcome}")
        names = " and ".join(map(repr, self.alike))
        alike = names and f"{names} are two classes, so merge them if they are one"
        return "; ".join(filter(None, [", ".join(parts), self.assumed, alike]))


class Conflicts(FewshotError):
    """An import contradicts some of a person's answers, and was not told what to do about them."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self.count = count
