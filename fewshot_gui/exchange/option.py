"""An option that only some export formats take. One record gives the keyword, the flag and the field."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fewshot_gui.arguments import require_type
from fewshot_gui.errors import FewshotError
from fewshot_gui.items.snapshot import Snapshot


@dataclass(frozen=True, eq=False)
class Option:
    """A format lists its options, and reads them with `Selection.option`."""

    name: str  # the keyword of `export`; with dashes, the flag
    title: str  # in the window
    help: str
    kind: type[str | float | bool | Path] = str  # a number is never negative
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
