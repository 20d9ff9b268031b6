"""What a runtime is, and which processors it may use."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

Runtime = Callable[[NDArray[np.uint8]], NDArray[np.float32]]
"""Embeds [size, size, 3] pixels as [D]. Safe to call from many threads."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def wants_cpu() -> bool:
    return os.environ.get("FEWSHOT_DEVICE") == "cpu"


@contextmanager
def one_thread() -> Iterator[None]:
    """Run torch on one thread. On small matrices, threads would only wait for each other."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
