"""Running all the trunks of a model on an image, and joining their embeddings."""

from contextlib import AbstractContextManager, ExitStack

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_gui.backbones.cache import Cache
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

    def embed(self, image: Image.Image, content: bytes | None = None) -> NDArray[np.float32]:
        """Return the embeddings of an image's views as `Embeddings` stores them, shape [V * D].

        Given the image's digest, each member of several keeps its own embedding in the cache too. So a model
        that adds a trunk to another model does not run the shared trunk again.
        """
        joined = []
        for index, (member, table) in enumerate(zip(self._members, self._tables, strict=True)):
            slot = -1 if content is None else table.slot(content)
            if slot >= 0:
                joined.append(table.load_views(np.array([slot]))[0])
                continue
            views = np.stack([self.run(pixels, index) for pixels in member.views(image)])
            if content is not None and len(self._members) > 1:
                table.add(content, views.ravel())
            joined.append(views)
        return np.concatenate(joined, axis=1, dtype=np.float32).ravel()

    def run(self, pixels: NDArray[np.uint8], member: int = 0) -> NDArray[np.float32]:
        """Return one member's embedding of [size, size, 3] pixels."""
        try:
            return self._runtimes[member](pixels)
        except Exception as error:  # ONNX Runtime's errors share no base class
            cause = str(error).partition("\n")[0] or type(error).__name__
            name = self._members[member].name
            raise FewshotError(f"The model {name} failed ({cause}). Try another.") from error

    def close(self) -> None:
        self._opened.close()

    def __exit__(self, *_: object) -> None:
        self.close()
