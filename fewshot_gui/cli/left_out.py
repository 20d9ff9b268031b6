"""Telling which files a command did not use."""

import sys
from collections.abc import Sequence

from fewshot_gui.images import LeftOut

_MOST_LINES = 20


def print_left_out(heading: str, files: Sequence[LeftOut]) -> None:
    for each in files[:_MOST_LINES]:
        print(f"{heading}: {each.path}: {each.reason}", file=sys.stderr)
    if len(files) > _MOST_LINES:
        print(f"{heading}: {len(files) - _MOST_LINES:,} more", file=sys.stderr)
