"""The user's choices for an export, and the options that only some formats take."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from fewshot_gui.arguments import require_type
from fewshot_gui.errors import FewshotError
from fewshot_gui.items.snapshot import Snapshot


class Options(NamedTuple):
    """The user's choices, as `export` describes them."""

    include: str
    min_confidence: float | None
    links: bool
    val_fraction: float | None  # None leaves it to the format
    keep_subfolders: bool
    own: Mapping[str, Any]  # the values that were given for the format's own options
    level: str = "class"

    @property
    def has_guesses(self) -> bool:
        return self.include in ("predicted", "all")


@dataclass(frozen=True, eq=False)
class Option:
    """One record gives the keyword, the flag and the field. A format reads it with `Selection.option`."""

    name: str  # the keyword of `export`; with dashes, the flag
    help: str
    kind: type[str | float | bool | Path] = str  # a number is never negative
    title: str = ""  # in the window, which has no field for an option that stands in for a setting
    default: Any = None
    unit: str = ""  # of a number
    choices: Mapping[str, str] | None = None  # the only values, each with its title
    proposals: Callable[[Snapshot], Sequence[str]] | None = None  # values that the window offers
    is_useful: Callable[[Snapshot], bool] = lambda _: True  # whether the window shows it

    @property
    def flag(self) -> str:
        return f"--{self.name.replace('_', '-')}"

    def checked(self, value: Any) -> Any:
        """Return a given value as this option's kind, or raise."""
        require_type("export", self.name, value, str | os.PathLike[str] if self.kind is Path else self.kind)
        if self.choices and value not in self.choices:
            raise FewshotError(f"{self.name} cannot be {value!r}. Choose one of {', '.join(self.choices)}.")
        if self.kind is float and not 0 <= value < math.inf:
            raise FewshotError(f"{self.name} must be a number from 0 up, not {value}.")
        return self.kind(value)
