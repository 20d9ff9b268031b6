"""Finding the GPU, using it from one thread, and naming its failures."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

from fewshot_gui.backbones.devices import wants_cpu

GPU_ERRORS = RuntimeError, TypeError
"""MPS has no class of its own for running out of memory, and raises TypeError for a dtype that it lacks."""

_Result = TypeVar("_Result")
_THREAD = ThreadPoolExecutor(1, "gpu")


def find_gpu() -> str | None:
    if wants_cpu():
        return None
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else None


def run_on(device: str, work: Callable[[], _Result]) -> _Result:
    """Return the result of work on a device. All work on a GPU is done by one thread, in turn.

    MPS has one command buffer for the process, and aborts it when two threads write there at once.
    """
    return work() if device == "cpu" else _THREAD.submit(work).result()


def cause_of(error: Exception) -> str:
    """Return the first sentence of a GPU's error, which may run to a page."""
    return str(error).partition("\n")[0].partition(". ")[0]
