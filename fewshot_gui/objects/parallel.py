"""Running jobs on every core, in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from fewshot_gui.backbones.devices import usable_cores

Job = TypeVar("Job")
Result = TypeVar("Result")


def in_parallel(work: Callable[[Job], Result], jobs: Iterable[Job]) -> Generator[Result, None, None]:
    """Yield the result of each job. Unlike `Executor.map`, this takes jobs only a few ahead."""
    jobs, threads = iter(jobs), usable_cores()
    pool = ThreadPoolExecutor(threads, "finder")
    running: deque[Future[Result]] = deque()
    try:
        while True:
            running.extend(pool.submit(work, job) for job in islice(jobs, 2 * threads - len(running)))
            if not running:
                return
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
