"""The patch tokens of images, kept in the cache so that a new fit searches a folder without the trunk."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from safetensors.numpy import load, save

from fewshot_gui.backbones import Cache, Model
from fewshot_gui.backbones.dinov2 import PATCH
from fewshot_gui.backbones.patches import PatchTrunk
from fewshot_gui.backbones.storage import folder_bytes, read_sealed, write_sealed
from fewshot_gui.images import Display, decode, digest, read_file
from fewshot_gui.items import Floats
from fewshot_gui.objects.scale import Grid, Scale
from fewshot_gui.progress import Report

BLOCKS = (3, 9)  # one for edges and texture, and one for what things are

_STEP = 0.36  # standard deviations; sixteen such steps round a normal variable with the least error
_CACHE_SHARE = 0.5  # of the cache's limit; beyond it, tokens are computed and not kept


@dataclass(frozen=True)
class Tokens:
    """The tokens of R rows and C columns of patches, in four bits a channel."""

    codes: NDArray[np.uint8]  # [R, C, D / 2]
    mean: Floats  # [D]
    step: Floats  # [D]

    @classmethod
    def of(cls, values: Floats) -> Self:
        mean, step = values.mean((0, 1)), _STEP * values.std((0, 1)) + np.float32(1e-6)
        low, high = np.split(((values - mean) / step + 8).clip(0, 15).astype(np.uint8), 2, axis=-1)
        return cls(low | high << 4, mean, step)

    @property
    def grid(self) -> Grid:
        return self.codes.shape[1], self.codes.shape[0]

    def values(self, patches: NDArray[np.int64] | slice = slice(None)) -> Floats:
        """Return the tokens of some patches, numbered row by row, or of all: shape [T, D]."""
        packed = self.codes.reshape(-1, self.codes.shape[-1])[patches]
        codes = np.concatenate([packed & 15, packed >> 4], -1)
        return np.asarray(codes * self.step + (self.mean - 7.5 * self.step))


class LazyImage:
    """An image file, decoded in full only when its pixels are needed. Raises `UnreadableImage`."""

    def __init__(self, source: Path | bytes, display: Display) -> None:
        self._data = read_file(source) if isinstance(source, Path) else source
        self._display = display
        self.key = digest(digest(self._data) + repr(display).encode()).hex()
        self.size = decode(self._data, 1, display).size

    def pixels(self, scale: Scale) -> Image.Image:
        """Return the image with at least the detail that the finest level holds."""
        return decode(self._data, PATCH * min(scale.grids(self.size)[0]), self._display).image


class TokenStore:
    """Computes the tokens of each level of an image once. Any number of threads may use it."""

    def __init__(self, model: Model, cache: Cache, report: Report) -> None:
        self._trunk = PatchTrunk(model, BLOCKS, cache, report)
        self._room = _CACHE_SHARE * cache.limit - folder_bytes(self._trunk.folder)

    def pyramid(self, picture: LazyImage, scale: Scale) -> list[Tokens]:
        """Return the tokens of each level, finest first."""
        image, levels = None, []
        for grid in scale.grids(picture.size):
            path = self._trunk.folder / picture.key[:2] / f"{picture.key}-{grid[0]}x{grid[1]}"
            stored = read_sealed(path)
            if stored:
                levels.append(Tokens(**load(stored)))
                continue
            image = image or picture.pixels(scale)
            tokens = self.compute(resize(image, grid))
            levels.append(tokens)
            if self._room > 0:
                stored = save(vars(tokens))
                write_sealed(path, stored)
                self._room -= len(stored)
        return levels

    def compute(self, pixels: NDArray[np.uint8]) -> Tokens:
        return Tokens.of(self._trunk(pixels))


def resize(
    image: Image.Image, grid: Grid, box: tuple[float, float, float, float] | None = None
) -> NDArray[np.uint8]:
    """Return the image, or a box of its pixels, as the trunk's input for a grid of patches."""
    return np.asarray(image.resize((PATCH * grid[0], PATCH * grid[1]), Image.Resampling.BICUBIC, box))
