"""Running a network on the CPU at once, and on the GPU once that has proved faster."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from statistics import median

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones.gpu import cause_of, find_gpu, free_gpu_memory, seems_to_have_gpu
from fewshot_gui.backbones.trunk_spec import Runtime
from fewshot_gui.parallel import usable_cores

_LONG_JOB_SECONDS = 20  # twice what it takes to load torch and start a GPU
_TIMED_CALLS = 32
_TOLERANCE = 0.25  # of the CPU's output, by norm: far above int8's rounding, and far below a wrong result

_log = logging.getLogger(__name__)


class FasterDevice:
    """A network that starts on the CPU, and gives the GPU a trial if the job is long.

    The GPU is opened in the background, and must agree with the CPU. It then gets the real calls, and keeps
    them if their callers wait less for each pixel than before. After any failure, the CPU has them for good.
    """

    def __init__(self, cpu: Runtime, open_gpu: Callable[[str], Runtime] | None) -> None:
        """`open_gpu` takes torch's name for the device."""
        self._cpu = cpu
        self._gpu: Runtime | None = None
        self._open_gpu = open_gpu if seems_to_have_gpu() else None
        self._lock = threading.Lock()
        self._is_long_job = False
        self._cpu_seconds = 0.0
        self._cpu_paces: deque[float] = deque(maxlen=_TIMED_CALLS)  # seconds for each input value
        self._gpu_paces: list[float] = []

    @property
    def is_on_gpu(self) -> bool:
        return self._gpu is not None

    def expect(self, seconds: float) -> None:
        """Note how much longer the job would take, so that a long one need not wait for its trial."""
        self._is_long_job = seconds > _LONG_JOB_SECONDS

    def __call__(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        output = self._run_on_gpu(pixels)
        return self._run_on_cpu(pixels) if output is None else output

    def _run_on_cpu(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        start = time.perf_counter()
        output = self._cpu(pixels)
        seconds = time.perf_counter() - start
        with self._lock:
            self._cpu_paces.append(seconds / pixels.size)
            self._cpu_seconds += seconds
            if self._open_gpu and (
                self._is_long_job or self._cpu_seconds / usable_cores() > _LONG_JOB_SECONDS
            ):
                arguments, self._open_gpu = (self._open_gpu, pixels, output), None
                threading.Thread(target=self._start_trial, args=arguments, name="gpu trial").start()
        return output

    def _start_trial(
        self, open_gpu: Callable[[str], Runtime], pixels: NDArray[np.uint8], expected: NDArray[np.float32]
    ) -> None:
        try:
            device = find_gpu()
            if device is None:
                return
            gpu = open_gpu(device)
            if not np.linalg.norm(gpu(pixels) - expected) <= _TOLERANCE * np.linalg.norm(expected):
                raise ArithmeticError("its results differ from the CPU's")
            self._gpu = gpu
        except Exception as error:  # no failure here should stop work that the CPU is doing
            if threading.main_thread().is_alive():  # or the program has ended before the GPU was ready
                _warn(error)

    def _run_on_gpu(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32] | None:
        gpu, start = self._gpu, time.perf_counter()
        if gpu is None:
            return None
        try:
            output = gpu(pixels)
            if not np.isfinite(output).all():
                raise ArithmeticError("a number was out of its range")
        except Exception as error:
            with self._lock:
                if self._gpu:
                    _warn(error)
                self._gpu = None
        else:
            self._judge((time.perf_counter() - start) / pixels.size)
            return output
        del gpu
        free_gpu_memory()
        return None

    def _judge(self, pace: float) -> None:
        """Count one call of the trial, and at its end leave a GPU that is no faster."""
        with self._lock:
            if len(self._gpu_paces) == _TIMED_CALLS:
                return
            self._gpu_paces.append(pace)
            if len(self._gpu_paces) == _TIMED_CALLS and median(self._gpu_paces) >= median(self._cpu_paces):
                _log.info("The GPU is no faster here, so the work goes on with the CPU.")
                self._gpu = None


def _warn(error: Exception) -> None:
    _log.warning("The GPU failed (%s), so the work goes on with the CPU.", cause_of(error))
