"""Any trunk in float by torch: timm's models on the CPU, and every model on a GPU."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from fewshot_gui.backbones.gpu import GPU_ERRORS, cause_of, run_on
from fewshot_gui.backbones.trunk_spec import Runtime

_log = logging.getLogger(__name__)


class TorchRuntime:
    """Runs the images of all waiting threads as one batch.

    Every batch is padded to one size. The choice of kernels follows the size, so an embedding would
    otherwise depend on how many images came with it.
    """

    def __init__(self, trunk: nn.Module, device: str, batch: int) -> None:
        self._trunk = run_on(device, lambda: trunk.to(device))
        self._device = device
        self._batch = batch
        self._turn = threading.Lock()
        self._waiting: deque[tuple[NDArray[np.uint8], Future[NDArray[np.float32]]]] = deque()

    def __call__(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        embedding: Future[NDArray[np.float32]] = Future()
        self._waiting.append((pixels, embedding))
        with self._turn:
            while not embedding.done():
                self._run_batch()
        return embedding.result()

    def _run_batch(self) -> None:
        jobs = [self._waiting.popleft() for _ in range(min(self._batch, len(self._waiting)))]
        images = [pixels for pixels, _ in jobs]
        try:
            batch = torch.from_numpy(np.stack(images + images[:1] * (self._batch - len(jobs))))
            embeddings = run_on(self._device, lambda: self._embed(batch))
        except Exception as error:  # raised again on each thread that waits for this batch
            for _, future in jobs:
                future.set_exception(error)
        else:
            for (_, future), embedding in zip(jobs, embeddings, strict=False):
                future.set_result(embedding)

    def _embed(self, batch: torch.Tensor) -> NDArray[np.float32]:
        with torch.inference_mode():
            embeddings: NDArray[np.float32] = self._trunk(batch.to(self._device)).cpu().numpy()
        return embeddings


class GpuFirst:
    """Uses the GPU until it fails, as it does when its memory runs out, and the CPU from then on."""

    def __init__(self, open_gpu: Callable[[], Runtime], open_cpu: Callable[[], Runtime]) -> None:
        self._open_cpu = open_cpu
        self._switch = threading.Lock()
        self._on_gpu = True
        try:
            self._runtime = open_gpu()
        except GPU_ERRORS as error:
            self._leave_gpu(error)

    def __call__(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        if self._on_gpu:
            try:
                return self._runtime(pixels)
            except GPU_ERRORS as error:
                self._leave_gpu(error)
            torch.cuda.empty_cache()
        return self._runtime(pixels)

    def _leave_gpu(self, error: Exception) -> None:
        with self._switch:
            if self._on_gpu:
                _log.warning("The GPU failed (%s), so reading goes on with the CPU.", cause_of(error))
                self._runtime = self._open_cpu()
                self._on_gpu = False
