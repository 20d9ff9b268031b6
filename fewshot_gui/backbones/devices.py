"""What a runtime is, and which processors it may use."""

import os
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Runtime = Callable[[NDArray[np.uint8]], NDArray[np.float32]]
"""Embeds [size, size, 3] pixels as [D]. Safe to call from many threads."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def wants_cpu() -> bool:
    return os.environ.get("FEWSHOT_DEVICE") == "cpu"
