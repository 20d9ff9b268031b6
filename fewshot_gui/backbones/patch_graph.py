"""DINOv2 as an ONNX graph that gives the patch tokens of an image of any shape.

Shapes: R rows and C columns of patches, W channels.
"""

import math

import numpy as np
from onnx import TensorProto

from fewshot_gui.backbones.dinov2 import MEAN, PATCH, STD
from fewshot_gui.backbones.onnx_graph import INPUT, _Transformer
from fewshot_gui.backbones.trunk_spec import Weights


def write_patch_graph(weights: Weights, blocks: tuple[int, ...], quantised: bool, final_norm: bool) -> bytes:
    """Return a graph from uint8 [R * PATCH, C * PATCH, 3] to float32 [1, R * C, W * len(blocks)].

    The tokens are standardised, and stay in the rotated basis, where all channels have a like range. With
    `final_norm` they are as the published model gives them.
    """
    graph = _PatchTransformer(weights, quantised)
    tokens = [graph.embed_any(INPUT)]
    for block in (f"blocks.{index}" for index in range(max(blocks))):
        tokens.append(graph.mlp(graph.attention(tokens[-1], tokens[-1], block), block))
    joined = graph.op("Concat", *(graph.patches(tokens[block], final_norm) for block in blocks), axis=1)
    return graph.finish(INPUT, None, graph.op("Unsqueeze", joined, [0]))


class _PatchTransformer(_Transformer):
    def embed_any(self, pixels: str) -> str:
        """Add the patch projection, with the positions resampled to the image's grid."""
        weights, rotation, width = self._weights, self._rotation, self._width
        kernel = weights["patch_embed.proj.weight"].transpose(0, 2, 3, 1) / STD  # [W, row, column, colour]
        first, positions = np.split(weights["pos_embed"][0], [1])
        offsets = positions + weights["patch_embed.proj.bias"] - (kernel * MEAN).sum((1, 2, 3))
        side = math.isqrt(len(offsets))

        grid = self.op("Div", self.op("Shape", pixels, end=2), [PATCH, PATCH])
        rows, columns = self.op("Slice", grid, [0], [1]), self.op("Slice", grid, [1], [2])
        x = self.op("Reshape", pixels, self.op("Concat", rows, [PATCH], columns, [PATCH * 3], axis=0))
        x = self.op("Reshape", self.op("Transpose", x, perm=[0, 2, 1, 3]), [-1, PATCH * PATCH * 3])
        x = self.op("Cast", x, to=TensorProto.FLOAT)
        x = self.op("MatMul", x, kernel.reshape(width, -1).T @ rotation / 255)
        shape = self.op("Concat", [1], grid, [width], axis=0)
        table = (offsets @ rotation).reshape(1, side, side, width)
        resampled = self.op("Resize", table, "", "", shape, mode="linear")
        x = self.op("Add", x, self.op("Reshape", resampled, [-1, width]))
        return self.op("Concat", (weights["cls_token"][0] + first) @ rotation, x, axis=0)

    def patches(self, tokens: str, final_norm: bool) -> str:
        x = self._standardise(self.op("Slice", tokens, [1], [np.iinfo(np.int64).max]))
        if not final_norm:
            return x
        scale = self._rotation.T * self._weights["norm.weight"]
        return self.op("Add", self.op("MatMul", x, scale), self._weights["norm.bias"])
