"""Running all the trunks of a model on a batch of images, and joining their embeddings."""

from contextlib import AbstractContextManager, ExitStack

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_gui.backbones.cache import Cache
from fewshot_gui.backbones.inputs import Views
from fewshot_gui.backbones.model import Model
from fewshot_gui.backbones.runtime import Precision, choose_precision, open_runtime
from fewshot_gui.errors import FewshotError
from fewshot_gui.progress import Report


class Ensemble(AbstractContextManager["Ensemble"]):
    """The runtimes of a model's members. Opening it downloads and compiles them. Any thread may call it."""

    def __init__(
        self, model: Model, cache: Cache, report: Report, precision: Precision | None = None
    ) -> None:
        self._members = model.members
        self._runtimes = []
        self._tables = []
        with ExitStack() as opened:
            for member in model.members:
                own_precision = precision or choose_precision(member)
                table = opened.enter_context(cache.embeddings(member, own_precision))
                self._tables.append(table)
                self._runtimes.append(open_runtime(member, table.folder, report, own_precision))
            self._opened = opened.pop_all()

    def embed(self, image: Image.Image) -> NDArray[np.float32]:
        """Return the embeddings of one image's views, shape [V * D]."""
        views = {member.card.size: np.array([member.views(image)]) for member in self._members}
        return self.embed_batch(views).ravel()

    def embed_batch(self, views: Views, digests: NDArray[np.void] | None = None) -> NDArray[np.float32]:
        """Return the embeddings of n images as `Embeddings` stores them, shape [n, V * D].

        Given the images' digests, each member of several keeps its own embeddings in the cache too. So a
        model that adds a trunk to another model does not run the shared trunk again.
        """
        joined: list[NDArray[np.floating]] = []
        for index, (member, table) in enumerate(zip(self._members, self._tables, strict=True)):
            pixels = views[member.card.size]
            if digests is None or len(self._members) == 1:
                joined.append(self._run_views(pixels, index))
                continue
            slots = table.slots(digests)
            is_new = slots < 0
            if is_new.any():
                embeddings = self._run_views(pixels[is_new], index)
                slots[is_new] = table.extend(digests[is_new], embeddings.reshape(len(embeddings), -1))
            joined.append(table.load_views(slots))
        return np.concatenate(joined, axis=2, dtype=np.float32).reshape(len(pixels), -1)

    def expect(self, seconds: float) -> None:
        """Note how much longer the job would take, which decides whether a GPU is worth starting."""
        for runtime in self._runtimes:
            runtime.expect(seconds)

    def run(self, pixels: NDArray[np.uint8], member: int = 0) -> NDArray[np.float32]:
        """Return one member's embedding of [size, size, 3] pixels."""
        embedding: NDArray[np.float32] = self._run_views(pixels[None, None], member)[0, 0]
        return embedding

    def _run_views(self, pixels: NDArray[np.uint8], member: int) -> NDArray[np.float32]:
        """Return one member's embeddings of [n, V, size, size, 3] pixels, shape [n, V, D]."""
        try:
            return self._runtimes[member](pixels.reshape(-1, *pixels.shape[2:])).reshape(
                *pixels.shape[:2], -1
            )
        except Exception as error:  # ONNX Runtime's errors share no base class
            cause = str(error).partition("\n")[0] or type(error).__name__
            name = self._members[member].name
            raise FewshotError(f"The model {name} failed ({cause}). Try another.") from error

    def close(self) -> None:
        self._opened.close()

    def __exit__(self, *_: object) -> None:
        self.close()
