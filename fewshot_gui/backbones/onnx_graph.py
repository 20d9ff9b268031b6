"""A vision transformer as an ONNX graph, written straight from its weights, in seconds and without torch.

The graph reads one image, so that no embedding depends on a neighbour in a batch.

A few channels of a transformer's tokens are far larger than the rest, which wastes the range of an int8.
As in QuaRot (Ashkboos et al. 2024), the tokens are therefore kept in a rotated basis, where every channel
is an even mix of all. The rotation folds into the weights on either side, and costs nothing to run.

Shapes: T tokens, W channels, and R rows and C columns of patches.
"""

import math

import numpy as np
from onnx import TensorProto

from fewshot_gui.backbones.card import Feature
from fewshot_gui.backbones.dinov2 import EPSILON, HEAD_WIDTH
from fewshot_gui.backbones.onnx_writer import Array, Writer
from fewshot_gui.backbones.trunk_spec import TrunkSpec, Weights

INPUT = "pixels"


def write_graph(
    trunk: TrunkSpec, weights: Weights, size: int, features: tuple[Feature, ...], quantised: bool
) -> bytes:
    """Return a graph from uint8 [size, size, 3] to the float32 embedding, shape [1, D]."""
    graph = _Transformer(trunk, weights, quantised)
    side = size // graph.patch
    tokens = [graph.embed(INPUT, side)]
    depth = max(feature.block for feature in features)
    last_poolings = {feature.pooling for feature in features if feature.block == depth}
    for index in range(depth):
        queries = tokens[-1]
        if index + 1 == depth and last_poolings == {"class"} and trunk.is_dinov2:
            queries = graph.class_token(queries)  # the patches of the last block are not needed
        tokens.append(graph.block(queries, tokens[-1], index))
    parts = [graph.pool(tokens[feature.block], feature, side) for feature in features]
    return graph.finish(INPUT, size, graph.op("Concat", *parts, axis=1))


def write_patch_graph(
    trunk: TrunkSpec, weights: Weights, blocks: tuple[int, ...], quantised: bool, final_norm: bool
) -> bytes:
    """Return a DINOv2 graph from uint8 [R * patch, C * patch, 3] to float32 [1, R * C, W * len(blocks)].

    The tokens are standardised, and stay in the rotated basis, where all channels have a similar range. With
    `final_norm` they are as the published model gives them.
    """
    graph = _Transformer(trunk, weights, quantised)
    tokens = [graph.embed_any_shape(INPUT)]
    for index in range(max(blocks)):
        tokens.append(graph.block(tokens[-1], tokens[-1], index))
    patches = [graph.patches(tokens[block]) for block in blocks]
    if final_norm:
        patches = [graph.final_norm(standardised) for standardised in patches]
    return graph.finish(INPUT, None, graph.op("Unsqueeze", graph.op("Concat", *patches, axis=1), [0]))


class _Transformer(Writer):
    """Writes the layers of DINOv2 or SigLIP on rotated tokens [T, W].

    SigLIP has no class token and no layer scales. ONNX Runtime merges a node that is written twice.
    """

    def __init__(self, trunk: TrunkSpec, weights: Weights, quantised: bool) -> None:
        super().__init__(quantised)
        self.patch = weights["patch_embed.proj.weight"].shape[-1]
        self._trunk = trunk
        self._weights = weights
        self._width = len(weights["norm.bias"])
        self._rotation = rotation(self._width)
        self._ones = self.constant(np.ones(self._width))
        self._final_scale = self._rotation.T * weights["norm.weight"]

    def embed(self, pixels: str, side: int) -> str:
        """Add the patch projection and the positions, for a square of `side` patches."""
        x, bias = self._project(self.op("Reshape", pixels, [side, self.patch, side, self.patch * 3]))
        offsets = self._weights["pos_embed"][0].copy()
        offsets[-side * side :] += bias
        if self._trunk.is_dinov2:
            x = self.op("Concat", self._weights["cls_token"][0] @ self._rotation, x, axis=0)
        return self.op("Add", x, offsets @ self._rotation)

    def embed_any_shape(self, pixels: str) -> str:
        """Add the patch projection, with the positions resampled to the image's grid."""
        grid = self.op("Div", self.op("Shape", pixels, end=2), [self.patch, self.patch])
        rows, columns = self.op("Slice", grid, [0], [1]), self.op("Slice", grid, [1], [2])
        shape = self.op("Concat", rows, [self.patch], columns, [self.patch * 3], axis=0)
        x, bias = self._project(self.op("Reshape", pixels, shape))

        class_position, positions = np.split(self._weights["pos_embed"][0], [1])
        side = math.isqrt(len(positions))
        table = ((positions + bias) @ self._rotation).reshape(1, side, side, self._width)
        sizes = self.op("Concat", [1], grid, [self._width], axis=0)
        offsets = self.op("Resize", table, "", "", sizes, mode="linear")
        x = self.op("Add", x, self.op("Reshape", offsets, [-1, self._width]))
        class_token = (self._weights["cls_token"][0] + class_position) @ self._rotation
        return self.op("Concat", class_token, x, axis=0)

    def block(self, queries: str, tokens: str, index: int) -> str:
        """Add one block, which updates the `queries` by attending to all `tokens`."""
        return self._mlp(self._attention(queries, tokens, f"blocks.{index}"), f"blocks.{index}")

    def class_token(self, tokens: str) -> str:
        return self.op("Slice", tokens, [0], [1])

    def patches(self, tokens: str) -> str:
        """Add the standardised patch tokens."""
        if self._trunk.is_dinov2:
            tokens = self.op("Slice", tokens, [1], [np.iinfo(np.int64).max])
        return self._standardise(tokens)

    def final_norm(self, standardised: str) -> str:
        """Add the last norm's scale and shift, which also return to the original basis."""
        return self.op("Add", self.op("MatMul", standardised, self._final_scale), self._weights["norm.bias"])

    def pool(self, tokens: str, feature: Feature, side: int) -> str:
        """Add one feature, shape [1, W]."""
        if feature.pooling == "class" and self._trunk.is_dinov2:
            return self.final_norm(self._standardise(self.class_token(tokens)))
        patches = self.patches(tokens)
        if feature.pooling == "class":
            return self._attention_pool(patches)
        shares = feature.patch_weights(side)
        mean = self.op("MatMul", shares, patches)
        if not feature.is_spread:
            return self.final_norm(mean)
        spread = self.op("MatMul", self.op("Sub", patches, mean), self._final_scale)
        return self.op("Sqrt", self.op("MatMul", shares, self.op("Mul", spread, spread)))

    def _project(self, grid: str) -> tuple[str, Array]:
        """Add the projection of pixels [R, patch, C, patch * 3], in float. Return it, and its bias."""
        kernel = self._weights["patch_embed.proj.weight"].transpose(0, 2, 3, 1) / self._trunk.std
        bias = self._weights["patch_embed.proj.bias"] - (kernel * self._trunk.mean).sum((1, 2, 3))
        x = self.op("Reshape", self.op("Transpose", grid, perm=[0, 2, 1, 3]), [-1, kernel[0].size])
        x = self.op("Cast", x, to=TensorProto.FLOAT)
        return self.op("MatMul", x, kernel.reshape(self._width, -1).T @ self._rotation / 255), bias

    def _attention(self, queries: str, tokens: str, block: str) -> str:
        weight, bias = self._after_norm(f"{block}.norm1", f"{block}.attn.qkv")
        layers = zip((queries, tokens, tokens), np.split(weight, 3), np.split(bias, 3), strict=True)
        query, key, value = (
            self._split_heads(self.unit_linear(self._standardise(x), weight, bias))
            for x, weight, bias in layers
        )
        scores = self.op("FusedMatMul", query, key, transB=1, alpha=HEAD_WIDTH**-0.5)
        x = self.op("MatMul", self.op("Softmax", scores), value)
        x = self.op("Reshape", self.op("Transpose", x, perm=[1, 0, 2]), [0, -1])
        return self.op("Add", queries, self.linear(x, *self._end_of_branch(block, "attn.proj", "ls1")))

    def _mlp(self, tokens: str, block: str) -> str:
        weight, bias = self._after_norm(f"{block}.norm2", f"{block}.mlp.fc1")
        x = self.unit_linear(self._standardise(tokens), weight, bias)
        weight, bias = self._end_of_branch(block, "mlp.fc2", "ls2")
        if self._trunk.is_dinov2:
            return self.op("Add", tokens, self.linear(self.op("Gelu", x), weight, bias))
        # Here a few of SigLIP's tokens are a hundred times larger than the rest.
        return self.op("Add", tokens, self.token_linear(self.op("FastGelu", x), weight, bias))

    def _attention_pool(self, patches: str) -> str:
        """Add SigLIP's pooled output, in float.

        It has one fixed query, so the keys fold into it, and only each head's mean patch needs a value.
        """
        weights = {name.removeprefix("attn_pool."): array for name, array in self._weights.items()}

        def linear(x: str, layer: str) -> str:
            return self.op("Gemm", x, weights[f"{layer}.weight"], weights[f"{layer}.bias"], transB=1)

        query = weights["latent"][0, 0] @ weights["q.weight"].T + weights["q.bias"]
        keys_and_values, biases = self._after_norm("norm", "attn_pool.kv")
        keys, values = keys_and_values.reshape(2, -1, HEAD_WIDTH, self._width)
        probes = np.einsum("hd,hdw->hw", query.reshape(-1, HEAD_WIDTH), keys)
        scores = self.op("FusedMatMul", probes, patches, transB=1, alpha=HEAD_WIDTH**-0.5)
        means = self.op("Unsqueeze", self.op("MatMul", self.op("Softmax", scores), patches), [1])
        x = self.op("Reshape", self.op("MatMul", means, values.transpose(0, 2, 1)), [1, -1])
        x = linear(self.op("Add", x, biases[self._width :]), "proj")
        scale, shift = self._weights["attn_pool.norm.weight"], self._weights["attn_pool.norm.bias"]
        normalised = self.op("LayerNormalization", x, scale, shift, epsilon=EPSILON)
        return self.op("Add", x, linear(self.op("FastGelu", linear(normalised, "mlp.fc1")), "mlp.fc2"))

    def _after_norm(self, norm: str, layer: str) -> tuple[Array, Array]:
        """Return the weight and bias of a layer that takes over the scale and shift of the norm before it."""
        weight = self._weights[f"{layer}.weight"]
        bias = self._weights[f"{layer}.bias"] + weight @ self._weights[f"{norm}.bias"]
        return (weight * self._weights[f"{norm}.weight"]) @ self._rotation, bias

    def _split_heads(self, x: str) -> str:
        """Reshape [T, W] to [heads, T, HEAD_WIDTH]."""
        return self.op("Transpose", self.op("Reshape", x, [0, -1, HEAD_WIDTH]), perm=[1, 0, 2])

    def _end_of_branch(self, block: str, layer: str, layer_scale: str) -> tuple[Array, Array]:
        """Return the weight and bias of a residual branch's last layer, with a scaled and rotated output."""
        back = self._rotation.T * self._weights.get(f"{block}.{layer_scale}.gamma", 1)
        return back @ self._weights[f"{block}.{layer}.weight"], back @ self._weights[f"{block}.{layer}.bias"]

    def _standardise(self, tokens: str) -> str:
        return self.op("LayerNormalization", tokens, self._ones, epsilon=EPSILON)


def rotation(width: int) -> Array:
    """Return a circular convolution with a chirp, shape [W, W].

    Its spectrum has unit magnitude, so it is orthogonal. It keeps each token's mean, so it commutes with
    standardising. And the chirp is spread over all channels.
    """
    chirp = np.fft.irfft(np.exp(2j * np.pi * np.arange(width // 2 + 1) ** 2 / width))
    channels = np.arange(width)
    return np.asarray(chirp[channels[:, None] - channels], np.float32)
