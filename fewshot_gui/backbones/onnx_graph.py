"""DINOv2 as an ONNX graph, written straight from its weights, so that it takes seconds and needs no torch.

The graph reads one image, so that no embedding depends on a neighbour in a batch.

A few channels of a transformer's tokens are far larger than the rest, which wastes the range of an int8.
As in QuaRot (Ashkboos et al. 2024), the tokens are therefore kept in a rotated basis, where every channel
is an even mix of all. The rotation folds into the weights on either side, and costs nothing to run.

Shapes: T tokens, W channels.
"""

import numpy as np
from onnx import TensorProto

from fewshot_gui.backbones.card import Feature
from fewshot_gui.backbones.dinov2 import EPSILON, HEAD_WIDTH, MEAN, PATCH, STD
from fewshot_gui.backbones.onnx_writer import Array, Writer
from fewshot_gui.backbones.trunk_spec import Weights

INPUT = "pixels"


def write_graph(weights: Weights, size: int, features: tuple[Feature, ...], quantised: bool) -> bytes:
    """Return a graph from uint8 [size, size, 3] to float32 [1, D]."""
    graph = _Transformer(weights, quantised)
    tokens = [graph.embed(INPUT, size // PATCH)]
    depth = max(feature.block for feature in features)
    patches_end = max((feature.block for feature in features if feature.pooling != "class"), default=0)
    for index in range(depth):
        # Of a last block that gives only its class token, little but the keys and values need be computed.
        queries = graph.class_token(tokens[-1]) if index + 1 == depth > patches_end else tokens[-1]
        tokens.append(graph.mlp(graph.attention(queries, tokens[-1], f"blocks.{index}"), f"blocks.{index}"))
    parts = [graph.pool(tokens[feature.block], feature, size // PATCH) for feature in features]
    return graph.finish(INPUT, size, graph.op("Concat", *parts, axis=1))


class _Transformer(Writer):
    """Writes DINOv2's layers on rotated tokens [T, W]. ONNX Runtime merges a node that is written twice."""

    def __init__(self, weights: Weights, quantised: bool) -> None:
        super().__init__(quantised)
        self._weights = weights
        self._width = len(weights["norm.bias"])
        self._rotation = _rotation(self._width)
        self._ones = self.constant(np.ones(self._width))

    def embed(self, pixels: str, side: int) -> str:
        """Add the patch projection, in float and with the scaling of the pixels folded in."""
        weights, rotation = self._weights, self._rotation
        kernel = weights["patch_embed.proj.weight"].transpose(0, 2, 3, 1) / STD  # [W, row, column, colour]
        offsets = weights["pos_embed"][0].copy()
        offsets[1:] += weights["patch_embed.proj.bias"] - (kernel * MEAN).sum((1, 2, 3))

        x = self.op("Reshape", pixels, [side, PATCH, side, PATCH * 3])
        x = self.op("Reshape", self.op("Transpose", x, perm=[0, 2, 1, 3]), [side * side, -1])
        x = self.op("Cast", x, to=TensorProto.FLOAT)
        x = self.op("MatMul", x, kernel.reshape(self._width, -1).T @ rotation / 255)
        x = self.op("Concat", weights["cls_token"][0] @ rotation, x, axis=0)
        return self.op("Add", x, offsets @ rotation)

    def class_token(self, tokens: str) -> str:
        return self.op("Slice", tokens, [0], [1])

    def attention(self, queries: str, tokens: str, block: str) -> str:
        """Add attention from the `queries` to all `tokens`."""
        weight, bias = self._after_norm(f"{block}.norm1", f"{block}.attn.qkv")
        query, key, value = (
            self._split_heads(self.unit_linear(self._standardise(x), *part))
            for x, *part in zip(
                (queries, tokens, tokens), np.split(weight, 3), np.split(bias, 3), strict=True
            )
        )
        scores = self.op("FusedMatMul", query, key, transB=1, alpha=HEAD_WIDTH**-0.5)
        x = self.op("MatMul", self.op("Softmax", scores), value)
        x = self.op("Reshape", self.op("Transpose", x, perm=[1, 0, 2]), [0, -1])
        return self._add(queries, x, f"{block}.attn.proj", f"{block}.ls1")

    def mlp(self, tokens: str, block: str) -> str:
        x = self.unit_linear(
            self._standardise(tokens), *self._after_norm(f"{block}.norm2", f"{block}.mlp.fc1")
        )
        return self._add(tokens, self.op("Gelu", x), f"{block}.mlp.fc2", f"{block}.ls2")

    def pool(self, tokens: str, feature: Feature, side: int) -> str:
        """Add one feature, shape [1, W], after the final norm and in the original basis."""
        scale = self._rotation.T * self._weights["norm.weight"]
        if feature.pooling == "class":
            x = self._standardise(self.class_token(tokens))
        else:
            patches = self._standardise(self.op("Slice", tokens, [1], [np.iinfo(np.int64).max]))
            shares = feature.patch_weights(side)
            x = self.op("MatMul", shares, patches)
            if feature.is_spread:
                spread = self.op("MatMul", self.op("Sub", patches, x), scale)
                return self.op("Sqrt", self.op("MatMul", shares, self.op("Mul", spread, spread)))
        return self.op("Add", self.op("MatMul", x, scale), self._weights["norm.bias"])

    def _after_norm(self, norm: str, layer: str) -> tuple[Array, Array]:
        """Return the weight and bias of a layer that takes over the scale and shift of the norm before it."""
        weight = self._weights[f"{layer}.weight"]
        bias = self._weights[f"{layer}.bias"] + weight @ self._weights[f"{norm}.bias"]
        return (weight * self._weights[f"{norm}.weight"]) @ self._rotation, bias

    def _split_heads(self, x: str) -> str:
        """Reshape [T, W] to [heads, T, HEAD_WIDTH]"""
        return self.op("Transpose", self.op("Reshape", x, [0, -1, HEAD_WIDTH]), perm=[1, 0, 2])

    def _add(self, tokens: str, x: str, layer: str, layer_scale: str) -> str:
        """Add a layer that ends a residual branch."""
        back = self._rotation.T * self._weights[f"{layer_scale}.gamma"]
        weight, bias = back @ self._weights[f"{layer}.weight"], back @ self._weights[f"{layer}.bias"]
        return self.op("Add", tokens, self.linear(x, weight, bias))

    def _standardise(self, tokens: str) -> str:
        return self.op("LayerNormalization", tokens, self._ones, epsilon=EPSILON)


def _rotation(width: int) -> Array:
    """Return a circular convolution with a chirp, shape [W, W].

    Its spectrum has unit magnitude, so it is orthogonal. It keeps each token's mean, so it commutes with
    standardising. And the chirp is spread over all channels.
    """
    chirp = np.fft.irfft(np.exp(2j * np.pi * np.arange(width // 2 + 1) ** 2 / width))
    channels = np.arange(width)
    return np.asarray(chirp[channels[:, None] - channels], np.float32)
