"""Telling which files a command did not use."""

import sys
from collections import Counter
from collections.abc import Sequence

from fewshot_gui.images import LeftOut

_MOST_LINES = 20
_MOST_REASONS = 8


def print_left_out(heading: str, files: Sequence[LeftOut]) -> None:
    """Name the first files on standard error, and count the rest by reason."""
    for file in files[:_MOST_LINES]:
        print(f"{heading}: {file.path}: {file.reason}", file=sys.stderr)
    reasons = Counter(file.reason for file in files[_MOST_LINES:]).most_common()
    for reason, count in reasons[:_MOST_REASONS]:
        print(f"{heading}: {count:,} more: {reason}", file=sys.stderr)
    rest = sum(count for _, count in reasons[_MOST_REASONS:])
    if rest:
        print(f"{heading}: {rest:,} more, for other reasons", file=sys.stderr)
