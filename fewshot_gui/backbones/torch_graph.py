"""Running the float graphs of `onnx_writer` in torch, which takes them to a GPU without a second definition.

It knows only the operators and attributes that the patch trunk and SAM's encoder use. Integer values are
shapes and indices, and stay on the CPU.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional


class TorchGraph(nn.Module):
    """Maps pixels [B, H, W, 3] to all the outputs of a graph of one image, flattened and joined: [B, N]."""

    def __init__(self, serialised: bytes) -> None:
        super().__init__()
        graph = onnx.load_from_string(serialised).graph
        self._input = graph.input[0].name
        self._outputs = [output.name for output in graph.output]
        self._steps = [(_operator(node), list(node.input), node.output[0]) for node in graph.node]
        self._last_use = {name: step for step, node in enumerate(graph.node) for name in node.input}
        self._integers: dict[str, Tensor] = {}
        for constant in graph.initializer:
            value = torch.tensor(onnx.numpy_helper.to_array(constant))
            if value.is_floating_point():
                self.register_buffer(constant.name, value)
            else:
                self._integers[constant.name] = value

    def forward(self, pixels: Tensor) -> Tensor:
        # An image at a time would leave a GPU waiting for Python between its kernels.
        outputs: Tensor = torch.vmap(self._run_one)(pixels)
        return outputs

    def _run_one(self, image: Tensor) -> Tensor:
        values = self._integers | dict(self.named_buffers()) | {self._input: image}
        for step, (operator, inputs, output) in enumerate(self._steps):
            values[output] = operator(*[values[name] for name in inputs if name])
            for name in inputs:
                if self._last_use[name] == step and name not in self._outputs:
                    values.pop(name, None)
        return torch.cat([values[name].float().flatten() for name in self._outputs])


def _operator(node: onnx.NodeProto) -> Callable[..., Tensor]:
    attributes = {item.name.lower(): onnx.helper.get_attribute_value(item) for item in node.attribute}
    return partial(_OPERATORS[node.op_type], **attributes)


def _divide(x: Tensor, y: Tensor) -> Tensor:
    return x / y if x.is_floating_point() else x // y


def _fused_matmul(x: Tensor, y: Tensor, transb: int, alpha: float) -> Tensor:
    return (alpha * x) @ (y.mT if transb else y)  # scaled first, to stay in the range of half precision


def _layer_norm(x: Tensor, scale: Tensor, shift: Tensor | None = None, *, epsilon: float) -> Tensor:
    return functional.layer_norm(x.float(), scale.shape, scale, shift, epsilon)


def _reshape(x: Tensor, shape: Tensor) -> Tensor:
    return x.reshape([size or x.shape[axis] for axis, size in enumerate(shape.tolist())])  # 0 keeps a size


def _resize(table: Tensor, sizes: Tensor, mode: bytes) -> Tensor:
    """Return a [1, H, W, C] table at another height and width."""
    assert mode == b"linear"
    planes = functional.interpolate(table.permute(0, 3, 1, 2), sizes[1:3].tolist(), mode="bilinear")
    return planes.permute(0, 2, 3, 1)


def _transpose(x: Tensor, perm: list[int] | None = None) -> Tensor:
    return x.permute(perm) if perm else x.T


_OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": torch.add,
    "Cast": lambda x, to: x.float(),
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Conv": lambda x, kernel, bias, strides, pads: functional.conv2d(x, kernel, bias, strides, pads[:2]),
    "Div": _divide,
    "FusedMatMul": _fused_matmul,
    "Gelu": functional.gelu,
    "LayerNormalization": _layer_norm,
    "MatMul": torch.matmul,
    "ReduceMax": lambda x, axes: x.amax(axes, keepdim=True),
    "Reshape": _reshape,
    "Resize": _resize,
    "Shape": lambda x, end: torch.tensor(x.shape[:end]),
    "Slice": lambda x, start, end: x[int(start) : min(int(end), len(x))],
    "Softmax": lambda x: x.softmax(-1),
    "Sub": torch.sub,
    "Transpose": _transpose,
    "Unsqueeze": lambda x, axes: x.unsqueeze(int(axes)),
}
