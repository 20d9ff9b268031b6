"""A small writer of ONNX graphs, whose linear layers come in float or in int8."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

Array = NDArray[np.floating]

_MICROSOFT_OPS = {"DynamicQuantizeMatMul", "FastGelu", "FusedMatMul", "Gelu", "MatMulIntegerToFloat"}
_UNIT_STEP = 4 / 127  # values of unit variance are clipped at four standard deviations
_UNIT_ZERO = np.uint8(128)


class Writer:
    """Builds a graph. A method adds nodes and returns their output's name; inputs are names or constants."""

    def __init__(self, quantised: bool) -> None:
        self._quantised = quantised
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._step, self._zero = self.constant(_UNIT_STEP), self.constant(_UNIT_ZERO)

    def op(self, kind: str, *inputs: str | ArrayLike, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        output = f"v{len(self._nodes)}"
        domain = "com.microsoft" if kind in _MICROSOFT_OPS else None
        self._nodes.append(helper.make_node(kind, names, [output], domain=domain, **attributes))
        return output

    def linear(self, x: str, weight: Array, bias: Array) -> str:
        """Add `x @ weight.T + bias`, with `x` quantised over its own range."""
        if not self._quantised:
            return self.op("Add", self.op("MatMul", x, weight.T), bias)
        return self.op("DynamicQuantizeMatMul", x, *quantise(weight), "", bias)

    def token_linear(self, x: str, weight: Array, bias: Array) -> str:
        """Add a linear layer for the output of a GELU, with each row of `x` quantised over its own range."""
        if not self._quantised:
            return self.linear(x, weight, bias)
        largest = self.op("Max", self.op("ReduceMax", x, axes=[1]), 0.5)  # a GELU is never below -0.17
        scaled = self.op("DynamicQuantizeMatMul", self.op("Div", x, largest), *quantise(weight))
        return self.op("Add", self.op("Mul", scaled, largest), bias)

    def unit_linear(self, x: str, weight: Array, bias: Array) -> str:
        """Add a linear layer for an `x` close to a standard normal, whose range need not be searched for."""
        if not self._quantised:
            return self.linear(x, weight, bias)
        integers, steps = quantise(weight)
        x = self.op("QuantizeLinear", x, self._step, self._zero)
        return self.op("MatMulIntegerToFloat", x, integers, self._step, steps, self._zero, "", bias)

    def finish(self, pixels: str, size: int | None, output: str) -> bytes:
        """Return the graph. Without a `size`, it takes an image of any shape."""
        image = helper.make_tensor_value_info(pixels, TensorProto.UINT8, [size, size, 3])
        return self.serialise([image], [output])

    def serialise(self, inputs: list[ValueInfoProto], outputs: list[str]) -> bytes:
        """Return the graph, with any inputs and with outputs in float."""
        results = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None) for output in outputs]
        graph = helper.make_graph(self._nodes, "trunk", inputs, results, self._constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        serialised: bytes = helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()
        return serialised

    def constant(self, value: ArrayLike) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self._constants.append(numpy_helper.from_array(array, f"c{len(self._constants)}"))
        return self._constants[-1].name


def write_probe(size: int, quantised: bool) -> bytes:
    """Return a graph that runs both kinds of linear layer, with random weights, on each row of an image."""
    graph, width = Writer(quantised), 3 * size
    first, second = np.random.default_rng(0).normal(0, width**-0.5, (2, width, width))
    rows = graph.op("Cast", graph.op("Reshape", "pixels", [size, width]), to=TensorProto.FLOAT)
    x = graph.unit_linear(graph.op("Div", graph.op("Sub", rows, 127.5), 64.0), first, np.zeros(width))
    return graph.finish(
        "pixels", size, graph.op("Reshape", graph.linear(x, second, np.zeros(width)), [1, -1])
    )


def quantise(weight: Array) -> tuple[NDArray[np.int8], Array]:
    """Return weights [out, in] as integers [in, out], and the step of each output.

    Without VNNI, x86 adds each two neighbouring products in 16 bits, which saturate. Inputs reach 255, so
    each pair of weights must add up to at most 128. That costs less than the usual remedy of 7-bit weights.
    """
    pairs = weight[:, 0::2] + weight[:, 1::2]
    steps = np.maximum(np.abs(weight).max(1), np.abs(pairs).max(1)).clip(1e-12) / 127
    return np.rint(weight.T / steps).astype(np.int8), steps
