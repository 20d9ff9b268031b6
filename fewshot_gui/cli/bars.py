"""Progress on the terminal."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from tqdm import tqdm

from fewshot_gui.progress import Progress, Report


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
