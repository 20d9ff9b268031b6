"""Embedding on a Dask cluster. Workers decode and embed, and this machine stores, in its own cache."""

import threading
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np
from distributed import Client, KilledWorker, as_completed
from numpy.typing import NDArray

from fewshot_gui.backbones.cache import Cache
from fewshot_gui.backbones.embeddings import Embeddings
from fewshot_gui.backbones.ensemble import Ensemble
from fewshot_gui.backbones.inputs import EmbeddingResult
from fewshot_gui.backbones.known_files import stamp
from fewshot_gui.backbones.model import Model
from fewshot_gui.backbones.runtime import Precision, choose_precision
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import Display, UnreadableImage, digest, read_file, thumbnail
from fewshot_gui.progress import ignore

_BATCH = 16  # images: about a second of work, so that a lost task is cheap and the scheduler stays idle
_AHEAD = 3  # batches for each thread of the cluster


@dataclass(frozen=True)
class _Embedded:
    digest: bytes
    captured: float | None
    embedding: NDArray[np.float32]
    thumbnail: bytes


def read_on_cluster(
    address: str, model: Model, cache: Cache, folder: Path, paths: Sequence[str]
) -> Generator[EmbeddingResult[str], None, None]:
    """Yield the result for each path, in a folder that every worker sees under the same name.

    Workers compute in this machine's precision. Dask gives the tasks of a worker that dies to another.
    """
    precision = choose_precision(model)
    with _connect(address) as client, cache.embeddings(model, precision) as embeddings:
        try:
            for path, file, result in _distribute(client, model, precision, folder.absolute(), paths):
                yield _store(path, file, result, cache, embeddings, model.framing.display)
        except (OSError, CancelledError, KilledWorker) as error:
            raise FewshotError(
                f"{address}: the scheduler went away, or workers kept dying ({type(error).__name__}). "
                "What was read is kept: run the command again."
            ) from error
        cache.trim()


def _connect(address: str) -> Client:
    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FewshotError(
            f"{address}: no Dask scheduler answers there. Give its address as tcp://HOST:PORT."
        ) from error


def _distribute(
    client: Client, model: Model, precision: Precision, folder: Path, paths: Sequence[str]
) -> Iterator[tuple[str, bytes | None, _Embedded | str]]:
    """Yield each path with its stamp and result. Few tasks are out at a time, so results never pile up."""
    batches = (paths[start : start + _BATCH] for start in range(0, len(paths), _BATCH))
    finished = as_completed(loop=client.loop)
    sent: dict[object, tuple[Sequence[str], list[bytes | None]]] = {}
    while True:
        threads = max(1, sum(client.nthreads().values()))  # workers come and go
        for batch in islice(batches, max(0, _AHEAD * threads - len(sent))):
            stamps = [stamp(folder / path) for path in batch]
            task = client.submit(
                _embed_batch, model, model.embedding_key, precision, folder, batch, pure=False
            )
            sent[task] = batch, stamps
            finished.add(task)
        if not sent:
            return
        task = next(finished)
        yield from zip(*sent.pop(task), task.result(), strict=True)


def _store(
    path: str,
    file: bytes | None,
    result: _Embedded | str,
    cache: Cache,
    embeddings: Embeddings,
    display: Display,
) -> EmbeddingResult[str]:
    if isinstance(result, str):
        return EmbeddingResult(path, None, None, -1, result)
    slot = embeddings.add(result.digest, result.embedding)
    cache.thumbnails.put(result.digest, result.thumbnail, display)
    if file:
        cache.files.add([(file, result.digest, result.captured)])
    return EmbeddingResult(path, result.digest, result.captured, slot)


# What follows runs on the workers.

_opening = threading.Lock()


def _embed_batch(
    model: Model, key: str, precision: Precision, folder: Path, paths: Sequence[str]
) -> list[_Embedded | str]:
    """Return each path's result, or why it is unreadable."""
    if not folder.is_dir():
        raise FewshotError(f"{folder}: a worker cannot see this folder. Mount it there under the same path.")
    with _opening:
        ensemble = _open_ensemble(model, key, precision)
    return [_embed_image(model, ensemble, folder / path) for path in paths]


@lru_cache(maxsize=1)
def _open_ensemble(model: Model, key: str, precision: Precision) -> Ensemble:
    model = replace(model)  # without the key that it worked out on the other machine
    if model.embedding_key != key:
        raise FewshotError(
            f"A worker has another version of the model {model.name!r}. Install the same fewshot-gui on "
            "every machine, and keep a model folder on shared storage."
        )
    if precision == "int8":
        from fewshot_gui.backbones.onnx_runtime import int8_is_accurate

        if not int8_is_accurate():
            raise FewshotError(
                "A worker's processor is inaccurate in int8. Set FEWSHOT_PRECISION=float here."
            )
    return Ensemble(model, Cache(), ignore, precision)


def _embed_image(model: Model, ensemble: Ensemble, path: Path) -> _Embedded | str:
    try:
        data = read_file(path)
        decoded = model.decode(data)
    except UnreadableImage as error:
        return error.reason
    embedding = ensemble.embed(decoded.image)
    return _Embedded(digest(data), decoded.captured, embedding, thumbnail(decoded.image))
