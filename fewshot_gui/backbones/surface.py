"""The patch tokens by which inspection compares the surface of an image with that of good parts."""

import threading

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_gui.backbones.cache import Cache
from fewshot_gui.backbones.dinov2 import PATCH
from fewshot_gui.backbones.embeddings import Embeddings
from fewshot_gui.backbones.model import Model
from fewshot_gui.backbones.patches import PatchTrunk
from fewshot_gui.backbones.runtime import choose_precision
from fewshot_gui.backbones.storage import VERSION
from fewshot_gui.images import decode, digest

SIZE = 224  # pixels a side
SIDE = SIZE // PATCH
BLOCKS = (6, 9)
CHANNELS = 64  # of each block. The tokens are rotated, so the first few channels are an even mix of all.
WIDTH = len(BLOCKS) * CHANNELS


class SurfaceTrunk:
    """Gives the tokens of an image's region, and opens its trunk on first use. Any thread may call it."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._trunk: PatchTrunk | None = None
        self._opening = threading.Lock()

    def open_table(self) -> Embeddings:
        """Open the cache's table for these tokens."""
        lender = self._model.lender
        recipe = [lender.embedding_key, self._model.framing.setting(), SIZE, BLOCKS, CHANNELS]
        name = f"surface-{digest(repr(recipe).encode()).hex()}-{choose_precision(lender)}-{VERSION}"
        return Embeddings(Cache().folder / "tables" / name, SIDE * SIDE * WIDTH)

    def decode(self, data: bytes) -> Image.Image:
        framing = self._model.framing
        return decode(data, framing.least_side(SIZE), framing.display).image

    def __call__(self, image: Image.Image) -> NDArray[np.float16]:
        """Return tokens of unit length, row by row, shape [SIDE * SIDE, WIDTH]."""
        with self._opening:
            self._trunk = self._trunk or PatchTrunk(self._model, BLOCKS, Cache())
        by_block = self._trunk(self._model.framing.whole(image, SIZE)).reshape(SIDE * SIDE, len(BLOCKS), -1)
        tokens = by_block[:, :, :CHANNELS].reshape(-1, WIDTH)
        return np.asarray(tokens / np.linalg.norm(tokens, axis=1, keepdims=True), np.float16)
