"""What the commands share: progress bars, lists of unused files, and the types of numeric arguments."""

import sys
from argparse import ArgumentTypeError
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from tqdm import tqdm

from fewshot_gui.images import LeftOut
from fewshot_gui.progress import Progress, Report

_MOST_LINES = 20
_MOST_REASONS = 8


@contextmanager
def progress_bars() -> Iterator[Report]:
    """Yield a report that draws one bar per task, on standard error."""
    bars: dict[str, tqdm[Any]] = {}
    with ExitStack() as current:

        def report(progress: Progress) -> None:
            if progress.task not in bars or progress.done < bars[progress.task].n:
                current.close()
                bars.clear()
                bar = tqdm(
                    desc=progress.task,
                    total=progress.total,
                    initial=progress.done,
                    unit=progress.unit,
                    unit_scale=progress.total >= 100_000,
                    mininterval=0.25,
                )
                bars[progress.task] = current.enter_context(bar)
            bars[progress.task].update(progress.done - bars[progress.task].n)

        yield report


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


def positive(text: str) -> int:
    if not text.isdecimal() or len(text) > 9 or not int(text):
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0 and below a billion")
    return int(text)


def share(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) < 1:
            return float(text)
    raise ArgumentTypeError(f"{text!r} is not from 0 to below 1")
