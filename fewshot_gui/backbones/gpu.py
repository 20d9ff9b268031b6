"""Finding the GPU, using it from one thread, and naming its failures."""

import os
import platform
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

GPU_ERRORS = RuntimeError, TypeError
"""MPS has no class of its own for running out of memory, and raises TypeError for a dtype that it lacks."""

_Result = TypeVar("_Result")
_THREAD = ThreadPoolExecutor(1, "gpu")


def seems_to_have_gpu() -> bool:
    """Return whether there seems to be a GPU that torch can use, without the seconds of importing torch."""
    if _wants_cpu():
        return False
    if (platform.system(), platform.machine()) == ("Darwin", "arm64"):
        return True
    return bool(shutil.which("nvidia-smi")) and any(package_folder("torch").glob("lib/*torch_cuda*"))


def find_gpu() -> str | None:
    """Return torch's name for the GPU, if there is one and the user allows it."""
    import torch

    if _wants_cpu():
        return None
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else None


def run_on(device: str, work: Callable[[], _Result]) -> _Result:
    """Return the result of work on a device. All work on a GPU is done by one thread, in turn.

    MPS has one command buffer for the process, and aborts it when two threads write there at once.
    """
    return work() if device == "cpu" else _THREAD.submit(work).result()


def free_gpu_memory() -> None:
    """Give the memory of deleted tensors back to other programs."""
    import torch

    with suppress(*GPU_ERRORS):
        torch.cuda.empty_cache()


def cause_of(error: Exception) -> str:
    """Return the first sentence of a GPU's error, which may run to a page."""
    return str(error).partition("\n")[0].partition(". ")[0]


def package_folder(name: str) -> Path:
    """Return an installed package's folder, without importing it."""
    spec = find_spec(name)
    assert spec
    return Path(spec.origin or "").parent


def _wants_cpu() -> bool:
    return os.environ.get("FEWSHOT_DEVICE") == "cpu"
