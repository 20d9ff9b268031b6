"""SAM 2.1 Hiera tiny (Ravi et al. 2024) as two ONNX graphs, written straight from its weights.

The encoder runs once for an image, and the decoder once for each box or click. The image is a grid of G x G
tokens, and each token covers 4 x 4 points of a mask.
"""

import cv2
import numpy as np
from onnx import TensorProto, helper

from fewshot_gui.backbones.onnx_writer import Array, Writer
from fewshot_gui.backbones.trunk_spec import Weights

_MEAN, _STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
_WINDOWS = 8, 8, 4, 4, 14, None, 14, None, 14, None, 14, 7  # of each block; None attends to the whole image
_LAST_OF_STAGES = 0, 2, 9, 11
_ENCODER_HEAD_WIDTH = 96
_DECODER_HEADS = 8


def write_encoder(weights: Weights, size: int, quantised: bool) -> bytes:
    """Return a graph from uint8 `pixels` [size, size, 3] to the decoder's `tokens`, `half` and `quarter`.

    `size` is a multiple of 224, so that the windows of every block fit.
    """
    graph = _Encoder(weights, quantised)
    x, side, stages = graph.embed("pixels", size), size // 4, []
    for index, window in enumerate(_WINDOWS):
        x, side = graph.block(x, f"vision_encoder.backbone.blocks.{index}", side, window or side)
        if index in _LAST_OF_STAGES:
            stages.append(x)
    pixels = helper.make_tensor_value_info("pixels", TensorProto.UINT8, [size, size, 3])
    return graph.serialise([pixels], graph.neck(stages, size // 16))


def write_decoder(weights: Weights, quantised: bool) -> bytes:
    """Return a graph that gives four masks [T, 16, 4] of the tokens numbered in `wanted`, and their ratings.

    It also takes the encoder's outputs, the tokens' `positions` [G * G, 256] and the `prompts` [P, 256].
    """
    graph = _Decoder(weights, quantised)
    learned = [
        weights[f"mask_decoder.{name}.weight"] for name in ("obj_score_token", "iou_token", "mask_tokens")
    ]
    prompts = graph.op("Concat", np.concatenate(learned), "prompts", axis=0)
    queries, tokens = graph.transformer(prompts, graph.op("Reshape", "tokens", [-1, 256]), "positions")
    ratings = graph.op("Sigmoid", graph.head(queries, 1, "iou_prediction_head"))
    filters = [graph.head(queries, 2 + index, f"output_hypernetworks_mlps.{index}") for index in range(4)]
    points = graph.upscale(*(graph.op("Gather", x, "wanted") for x in (tokens, "half", "quarter")))
    masks = graph.op("FusedMatMul", points, graph.op("Concat", *filters, axis=0), transB=1)
    names = "tokens", "half", "quarter", "positions", "prompts"
    inputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
    inputs.append(helper.make_tensor_value_info("wanted", TensorProto.INT64, None))
    return graph.serialise(inputs, [graph.op("Reshape", masks, [-1, 16, 4]), ratings])


class _Layers(Writer):
    """Writes layers by the names of their weights."""

    def __init__(self, weights: Weights, quantised: bool) -> None:
        super().__init__(quantised)
        self._weights = weights

    def weight_and_bias(self, layer: str) -> tuple[Array, Array]:
        return self._weights[f"{layer}.weight"].squeeze(), self._weights[f"{layer}.bias"]

    def dense(self, x: str, layer: str) -> str:
        """Add a linear layer, in int8 if the graph is."""
        return self.linear(x, *self.weight_and_bias(layer))

    def exact(self, x: str, layer: str) -> str:
        """Add a linear layer in float."""
        weight, bias = self.weight_and_bias(layer)
        return self.op("Add", self.op("MatMul", x, weight.T), bias)

    def norm(self, x: str, layer: str, epsilon: float = 1e-6) -> str:
        return self.op("LayerNormalization", x, *self.weight_and_bias(layer), epsilon=epsilon)

    def attend(self, query: str, key: str, value: str, head_width: int) -> str:
        """Add attention within each of B groups, on [B, T, width]."""
        query, key, value = (
            self.op("Transpose", self.op("Reshape", x, [0, 0, -1, head_width]), perm=[0, 2, 1, 3])
            for x in (query, key, value)
        )
        scores = self.op("FusedMatMul", query, key, transB=1, alpha=head_width**-0.5)
        x = self.op("MatMul", self.op("Softmax", scores), value)
        return self.op("Reshape", self.op("Transpose", x, perm=[0, 2, 1, 3]), [0, 0, -1])


class _Encoder(_Layers):
    """Writes Hiera on tokens [side * side, width], in rows."""

    def embed(self, pixels: str, size: int) -> str:
        weights, side = self._weights, size // 4
        x = self.op(
            "Div", self.op("Sub", self.op("Cast", pixels, to=TensorProto.FLOAT), 255 * _MEAN), 255 * _STD
        )
        x = self.op("Unsqueeze", self.op("Transpose", x, perm=[2, 0, 1]), [0])
        kernel, bias = self.weight_and_bias("vision_encoder.backbone.patch_embed.projection")
        x = self.op("Conv", x, kernel, bias, strides=[4, 4], pads=[3] * 4)
        coarse = weights["vision_encoder.backbone.pos_embed"][0]
        positions = np.stack(
            [cv2.resize(plane, (side, side), interpolation=cv2.INTER_CUBIC) for plane in coarse]
        )
        positions += np.tile(weights["vision_encoder.backbone.pos_embed_window"][0], (side // 8, side // 8))
        return self.op("Transpose", self.op("Reshape", self.op("Add", x, positions), [-1, side * side]))

    def block(self, x: str, block: str, side: int, window: int) -> tuple[str, int]:
        """Add one block, and return its side too. The first block of a stage halves that."""
        normalised = self.norm(x, f"{block}.layer_norm1")
        windows = self._to_windows(normalised, side, window)
        weight, bias = self.weight_and_bias(f"{block}.attn.qkv")
        query, key, value = (
            self.linear(windows, *layer) for layer in zip(np.split(weight, 3), np.split(bias, 3), strict=True)
        )
        width = len(bias) // 3
        if f"{block}.proj.weight" in self._weights:
            x = self.op(
                "Reshape", self._pool(self.exact(normalised, f"{block}.proj"), side, width), [-1, width]
            )
            query = self._pool(query, window, width)
            side, window = side // 2, window // 2
        attended = self.dense(self.attend(query, key, value, _ENCODER_HEAD_WIDTH), f"{block}.attn.proj")
        attended = self.op("Reshape", attended, [side // window, side // window, window, window * width])
        x = self.op(
            "Add", x, self.op("Reshape", self.op("Transpose", attended, perm=[0, 2, 1, 3]), [-1, width])
        )
        hidden = self.op("Gelu", self.dense(self.norm(x, f"{block}.layer_norm2"), f"{block}.mlp.proj_in"))
        return self.op("Add", x, self.dense(hidden, f"{block}.mlp.proj_out")), side

    def neck(self, stages: list[str], side: int) -> list[str]:
        """Add the tokens [G * G, 256], and the finer features in each: [G * G, 4, 64] and [G * G, 4, 128]."""
        quarter, half, tokens, coarse = (
            self.exact(x, f"vision_encoder.neck.convs.{3 - index}") for index, x in enumerate(stages)
        )
        tokens = self.op("Reshape", tokens, [side // 2, 2, side // 2, 2, 256])
        tokens = self.op("Add", tokens, self.op("Reshape", coarse, [side // 2, 1, side // 2, 1, 256]))
        offset = self._weights["no_memory_embedding"] + self._weights["prompt_encoder.no_mask_embed.weight"]
        half = self._to_windows(self.exact(half, "mask_decoder.conv_s1"), 2 * side, 2)
        quarter = self._to_windows(self.exact(quarter, "mask_decoder.conv_s0"), 4 * side, 2)
        quarter = self._to_windows(quarter, 2 * side, 2)
        return [self.op("Reshape", self.op("Add", tokens, offset), [-1, 256]), half, quarter]

    def _to_windows(self, x: str, side: int, window: int) -> str:
        """Reshape to [windows, window * window, width]."""
        count = side // window
        x = self.op("Transpose", self.op("Reshape", x, [count, window, count, -1]), perm=[0, 2, 1, 3])
        return self.op("Reshape", x, [count * count, window * window, -1])

    def _pool(self, x: str, side: int, width: int) -> str:
        """Add the maximum of each 2 x 2 tokens in squares, shape [squares, side * side / 4, width]."""
        x = self.op("ReduceMax", self.op("Reshape", x, [-1, 2, side * width]), axes=[1])
        x = self.op("ReduceMax", self.op("Reshape", x, [-1, 2, width]), axes=[1])
        return self.op("Reshape", x, [-1, side * side // 4, width])


class _Decoder(_Layers):
    """Writes the mask decoder. Only the layers on the image's tokens are large enough to gain from int8."""

    def transformer(self, prompts: str, tokens: str, positions: str) -> tuple[str, str]:
        """Add the layers in which prompts and image attend to each other. Return the new values of both."""
        prompts, tokens, positions = (self.op("Unsqueeze", x, [0]) for x in (prompts, tokens, positions))
        queries = prompts
        for index in range(2):
            layer = f"mask_decoder.transformer.layers.{index}"
            if index == 0:
                queries = self._attention(f"{layer}.self_attn", queries, queries, queries)
            else:
                placed = self.op("Add", queries, prompts)
                queries = self.op(
                    "Add", queries, self._attention(f"{layer}.self_attn", placed, placed, queries)
                )
            queries = self.norm(queries, f"{layer}.layer_norm1", 1e-5)
            keys, placed = self.op("Add", tokens, positions), self.op("Add", queries, prompts)
            update = self._attention(f"{layer}.cross_attn_token_to_image", placed, keys, tokens)
            queries = self._add_and_norm(queries, update, f"{layer}.layer_norm2")
            hidden = self.op("Relu", self.exact(queries, f"{layer}.mlp.proj_in"))
            queries = self._add_and_norm(
                queries, self.exact(hidden, f"{layer}.mlp.proj_out"), f"{layer}.layer_norm3"
            )
            placed = self.op("Add", queries, prompts)
            update = self._attention(f"{layer}.cross_attn_image_to_token", keys, placed, queries)
            tokens = self._add_and_norm(tokens, update, f"{layer}.layer_norm4")
        keys, placed = self.op("Add", tokens, positions), self.op("Add", queries, prompts)
        update = self._attention("mask_decoder.transformer.final_attn_token_to_image", placed, keys, tokens)
        queries = self._add_and_norm(queries, update, "mask_decoder.transformer.layer_norm_final_attn")
        return self.op("Squeeze", queries, [0]), self.op("Squeeze", tokens, [0])

    def head(self, queries: str, row: int, name: str) -> str:
        """Add three layers on one row of the queries."""
        x = self.op("Gather", queries, [row])
        for layer in ("proj_in", "layers.0"):
            x = self.op("Relu", self.exact(x, f"mask_decoder.{name}.{layer}"))
        return self.exact(x, f"mask_decoder.{name}.proj_out")

    def upscale(self, tokens: str, half: str, quarter: str) -> str:
        """Add the features of each token's 16 points, shape [T * 16, 32]."""
        x = self.op("Add", self.op("Reshape", self._double(tokens, "upscale_conv1"), [-1, 4, 64]), half)
        x = self.op("Gelu", self.norm(x, "mask_decoder.upscale_layer_norm"))
        x = self.op("Gelu", self.op("Add", self._double(x, "upscale_conv2"), quarter))
        return self.op("Reshape", x, [-1, 32])

    def _double(self, x: str, layer: str) -> str:
        """Add a transposed 2 x 2 convolution of stride 2, with its four outputs side by side."""
        kernel, bias = self.weight_and_bias(f"mask_decoder.{layer}")
        weight = kernel.transpose(0, 2, 3, 1).reshape(len(kernel), -1)
        return self.op("Add", self.op("MatMul", x, weight), np.tile(bias, 4))

    def _attention(self, layer: str, query: str, key: str, value: str) -> str:
        head_width = len(self._weights[f"{layer}.q_proj.bias"]) // _DECODER_HEADS
        query, key, value = (
            self.dense(x, f"{layer}.{name}_proj") for x, name in ((query, "q"), (key, "k"), (value, "v"))
        )
        return self.dense(self.attend(query, key, value, head_width), f"{layer}.o_proj")

    def _add_and_norm(self, x: str, update: str, layer: str) -> str:
        return self.norm(self.op("Add", x, update), layer, 1e-5)
