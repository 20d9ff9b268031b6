"""Any network by torch: timm's models on the CPU, and every trunk and graph on a GPU."""

import threading
from collections import deque
from concurrent.futures import Future
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from fewshot_gui.backbones.gpu import run_on


class TorchRuntime:
    """Runs the images of all waiting threads together, at most `batch` of one shape at a time."""

    def __init__(self, trunk: nn.Module, device: str, batch: int, *, half: bool = False) -> None:
        self._trunk = run_on(device, lambda: trunk.to(device))
        self._device = device
        self._batch = batch
        self._half = half
        self._turn = threading.Lock()
        self._waiting: deque[tuple[NDArray[np.uint8], Future[NDArray[np.float32]]]] = deque()

    def __call__(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        embeddings: Future[NDArray[np.float32]] = Future()
        self._waiting.append((pixels, embeddings))
        with self._turn:
            if not embeddings.done():
                self._run_waiting(pixels.shape[1:])
        return embeddings.result()

    def _run_waiting(self, shape: tuple[int, ...]) -> None:
        jobs = []
        for _ in range(len(self._waiting)):
            job = self._waiting.popleft()
            if job[0].shape[1:] == shape:
                jobs.append(job)
            else:
                self._waiting.append(job)
        try:
            images = np.concatenate([pixels for pixels, _ in jobs])
            batches = np.split(images, range(self._batch, len(images), self._batch))
            embeddings = np.concatenate([run_on(self._device, partial(self._embed, x)) for x in batches])
        except Exception as error:  # raised again on each thread that waits for these images
            for _, future in jobs:
                future.set_exception(error)
            return
        for pixels, future in jobs:
            future.set_result(embeddings[: len(pixels)])
            embeddings = embeddings[len(pixels) :]

    def _embed(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        # A GPU chooses or compiles its kernels for each new shape, so batches are padded to a power of two.
        padded = min(1 << (len(pixels) - 1).bit_length(), self._batch)
        batch = torch.from_numpy(pixels).to(self._device)
        if padded > len(batch):
            batch = torch.cat([batch, batch.new_zeros(padded - len(batch), *batch.shape[1:])])
        with torch.inference_mode(), torch.autocast(batch.device.type, torch.float16, enabled=self._half):
            embeddings: NDArray[np.float32] = self._trunk(batch)[: len(pixels)].float().cpu().numpy()
        return embeddings
