"""What a runtime is, and whether it may use a GPU."""

import os
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Runtime = Callable[[NDArray[np.uint8]], NDArray[np.float32]]
"""Embeds [size, size, 3] pixels as [D]. Safe to call from many threads."""


def wants_cpu() -> bool:
    return os.environ.get("FEWSHOT_DEVICE") == "cpu"
