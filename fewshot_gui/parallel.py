"""Running work on every core, or on just one."""

import os
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def switch_threads_often() -> None:
    """Shorten the time for which a busy thread keeps the GIL from another, which is 5 ms by default."""
    # Windows waits in whole milliseconds, so with less, threads that want the GIL spin.
    sys.setswitchinterval(0.001 if sys.platform == "win32" else 0.0003)


def spare_cores() -> int:
    """Return how many cores background work may take. The others stay free for a person's edits."""
    return max(usable_cores() // 2, 1)


def one_thread() -> AbstractContextManager[None]:
    """Run torch on one thread. On small matrices, threads would only wait for each other."""
    return torch_threads(1)


@contextmanager
def torch_threads(count: int | None) -> Iterator[None]:
    """Run torch on so many threads, or with None on as many as before."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(count or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def in_parallel(
    work: Callable[[Job], Result], jobs: Iterable[Job], threads: int | None = None, *, in_order: bool = True
) -> Generator[Result, None, None]:
    """Yield each job's result, in order or else as they finish. Jobs are taken only a few ahead.

    The threads end with the generator, so a runner that stops the calling task stops them too.
    """
    jobs, threads = iter(jobs), threads or usable_cores()
    pool = ThreadPoolExecutor(threads, "parallel")
    running: list[Future[Result]] = []
    try:
        while True:
            running.extend(pool.submit(work, job) for job in islice(jobs, 2 * threads - len(running)))
            if not running:
                return
            finished = wait(running[:1] if in_order else running, return_when=FIRST_COMPLETED).done
            oldest = next(future for future in running if future in finished)
            running.remove(oldest)
            yield oldest.result()
    finally:
        pool.shutdown(cancel_futures=True)
