"""SAM 2: an image to its encoding, and prompts to masks."""

import enum
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from safetensors import safe_open
from safetensors.numpy import load_file

from fewshot_gui.backbones.download import fetch
from fewshot_gui.backbones.onnx_runtime import OnnxRuntime, int8_is_accurate
from fewshot_gui.backbones.runtime import open_graph
from fewshot_gui.backbones.storage import read_or_make
from fewshot_gui.items import Floats
from fewshot_gui.outlines.weights import RELEASE, SIZE
from fewshot_gui.progress import Report

GRID = SIZE // 16  # tokens a side
MASK_SIDE = SIZE // 4

_FAR_OUTSIDE = -32.0  # a logit


class PromptKind(enum.IntEnum):
    OUTSIDE = 0
    INSIDE = 1
    TOP_LEFT = 2  # of a box
    BOTTOM_RIGHT = 3


class Prompt(NamedTuple):
    kind: PromptKind
    x: float  # in shares of what the model sees
    y: float


class Encoding(NamedTuple):
    """What the decoder needs of an image: 13 MB."""

    tokens: Floats
    half: Floats
    quarter: Floats


class Sam:
    """Any number of threads may use it at once. The first use compiles it, and keeps that in `folder`."""

    def __init__(self, folder: Path, report: Report) -> None:
        file, int8 = fetch(RELEASE, report), int8_is_accurate()
        precision = "int8" if int8 else "float"
        encoder = read_or_make(folder / f"encoder-{precision}", lambda: _write_encoder(file, int8))
        decoder = read_or_make(folder / f"decoder-{precision}", lambda: _write_decoder(file, int8))
        self._encoder = open_graph(encoder, lambda: _write_encoder(file, int8=False), gpu_batch=1)
        self._decoder = OnnxRuntime(decoder)
        with safe_open(file, "np") as tensors:
            self._frequencies = tensors.get_tensor("shared_image_embedding.positional_embedding")
            self._kinds = tensors.get_tensor("prompt_encoder.point_embed.weight")
            self._padding = tensors.get_tensor("prompt_encoder.not_a_point_embed.weight")
        centres = (np.arange(GRID) + 0.5) / GRID
        self._positions = self._embed(np.stack(np.meshgrid(centres, centres), -1).reshape(-1, 2))

    def encode(self, image: Image.Image) -> Encoding:
        pixels = np.asarray(image.resize((SIZE, SIZE), Image.Resampling.BILINEAR))
        outputs = self._encoder(np.array([pixels]))[0]
        tokens, half, quarter = np.split(outputs, [256 * GRID**2, 512 * GRID**2])
        return Encoding(
            tokens.reshape(GRID**2, -1), half.reshape(GRID**2, 4, -1), quarter.reshape(GRID**2, 4, -1)
        )

    def decode(self, encoding: Encoding, prompts: Sequence[Prompt]) -> tuple[Floats, Floats]:
        """Return the logits of four masks [4, MASK_SIDE, MASK_SIDE], and the expected IoU of each.

        If the prompts are just a box, the masks are computed only around it.
        """
        kinds, points = [prompt.kind for prompt in prompts], np.array([prompt[1:] for prompt in prompts])
        embedded = np.concatenate([self._embed(points) + self._kinds[kinds], self._padding])
        wanted = np.arange(GRID**2).reshape(GRID, GRID)
        if kinds == [PromptKind.TOP_LEFT, PromptKind.BOTTOM_RIGHT]:
            (left, top), (right, bottom) = (points * GRID).astype(int)
            wanted = wanted[max(top - 1, 0) : bottom + 2, max(left - 1, 0) : right + 2]
        logits = np.full((GRID**2, 16, 4), _FAR_OUTSIDE, np.float32)
        logits[wanted.ravel()], ratings = self._decoder.run(
            **encoding._asdict(), positions=self._positions, prompts=embedded, wanted=wanted.ravel()
        )
        # A token's 16 points are 2 x 2 groups of 2 x 2.
        masks = logits.reshape(GRID, GRID, 2, 2, 2, 2, 4).transpose(6, 0, 2, 4, 1, 3, 5)
        return masks.reshape(4, MASK_SIDE, MASK_SIDE), ratings[0]

    def _embed(self, points: NDArray[np.floating]) -> Floats:
        angles = 2 * np.pi * (2 * points - 1) @ self._frequencies
        return np.concatenate([np.sin(angles), np.cos(angles)], axis=1).astype(np.float32)


def _write_encoder(file: Path, int8: bool) -> bytes:
    from fewshot_gui.outlines.sam_graphs import write_encoder  # a warm start does without the onnx package

    return write_encoder(load_file(file), SIZE, int8)


def _write_decoder(file: Path, int8: bool) -> bytes:
    from fewshot_gui.outlines.sam_graphs import write_decoder

    return write_decoder(load_file(file), int8)
