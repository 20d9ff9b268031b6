"""DINOv2 as an ONNX graph of fused operators, written straight from its weights.

An export from torch takes half a minute and leaves the fusing to chance. The graph reads one image,
so that the quantising of one never depends on another.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from fewshot_gui.backbones.card import Feature
from fewshot_gui.backbones.dinov2 import EPSILON, HEAD_WIDTH, MEAN, PATCH, STD, Weights

# Without VNNI, x86 adds pairs of unsigned-by-signed products in 16 bits: 2 * 255 * 64 just fits.
_WEIGHT_LIMIT = 64
_MICROSOFT = {"DynamicQuantizeMatMul", "Gelu", "MultiHeadAttention"}


class _Graph:
    def __init__(self, quantised: bool) -> None:
        self.quantised = quantised
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def constant(self, value: ArrayLike) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def op(self, kind: str, *inputs: str | ArrayLike, **attributes: object) -> str:
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        output = f"v{len(self.nodes)}"
        domain = "com.microsoft" if kind in _MICROSOFT else ""
        self.nodes.append(helper.make_node(kind, names, [output], domain=domain, **attributes))
        return output

    def linear(self, x: str, weight: NDArray[np.float32], bias: NDArray[np.float32]) -> str:
        if not self.quantised:
            return self.op("Add", self.op("MatMul", x, weight.T), bias)
        scale = np.abs(weight).max(1).clip(1e-12) / _WEIGHT_LIMIT
        return self.op("DynamicQuantizeMatMul", x, np.rint(weight.T / scale).astype(np.int8), scale, "", bias)


def write_graph(w: Weights, size: int, features: tuple[Feature, ...], quantised: bool) -> bytes:
    """uint8 `pixels` [size, size, 3] to float32 [1, D]."""
    g = _Graph(quantised)
    width, side = len(w["norm.bias"]), size // PATCH

    def norm(x, name):
        return g.op("LayerNormalization", x, w[f"{name}.weight"], w[f"{name}.bias"], epsilon=EPSILON)

    def scaled(x, name, gamma):
        return g.linear(x, w[f"{name}.weight"] * w[gamma][:, None], w[f"{name}.bias"] * w[gamma])

    x = g.op("Transpose", g.op("Reshape", "pixels", [side, PATCH, side, PATCH * 3]), perm=[0, 2, 1, 3])
    x = g.op("Cast", g.op("Reshape", x, [1, side * side, -1]), to=TensorProto.FLOAT)
    kernel = w["patch_embed.proj.weight"].transpose(0, 2, 3, 1) / STD
    offsets = w["pos_embed"].copy()
    offsets[:, 1:] += w["patch_embed.proj.bias"] - (kernel * MEAN).sum((1, 2, 3))
    x = g.op("MatMul", x, kernel.reshape(width, -1).T / 255)
    x = g.op("Add", g.op("Concat", w["cls_token"], x, axis=1), offsets)
    pooled = {}
    for index in range(max(f.block for f in features)):
        b = f"blocks.{index}"
        y = norm(x, f"{b}.norm1")
        parts = zip(np.split(w[f"{b}.attn.qkv.weight"], 3), np.split(w[f"{b}.attn.qkv.bias"], 3))
        y = g.op("MultiHeadAttention", *(g.linear(y, *p) for p in parts), num_heads=width // HEAD_WIDTH)
        x = g.op("Add", x, scaled(y, f"{b}.attn.proj", f"{b}.ls1.gamma"))
        y = g.op("Gelu", g.linear(norm(x, f"{b}.norm2"), w[f"{b}.mlp.fc1.weight"], w[f"{b}.mlp.fc1.bias"]))
        x = g.op("Add", x, scaled(y, f"{b}.mlp.fc2", f"{b}.ls2.gamma"))
        if here := [f for f in features if f.block == index + 1]:
            tokens = norm(x, "norm")
            patches = g.op("Slice", tokens, [1], [1 + side * side], [1])
            mean = g.op("ReduceMean", patches, axes=[1], keepdims=0)
            for f in here:
                if f.pooling == "class":
                    pooled[f] = g.op("Gather", tokens, 0, axis=1)
                elif f.pooling == "mean":
                    pooled[f] = mean
                else:
                    d = g.op("Sub", patches, mean)
                    pooled[f] = g.op("Sqrt", g.op("ReduceMean", g.op("Mul", d, d), axes=[1], keepdims=0))
    out = g.op("Concat", *(pooled[f] for f in features), axis=1)
    graph = helper.make_graph(
        g.nodes,
        "dinov2",
        [helper.make_tensor_value_info("pixels", TensorProto.UINT8, [size, size, 3])],
        [helper.make_tensor_value_info(out, TensorProto.FLOAT, [1, width * len(features)])],
        g.constants,
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()
