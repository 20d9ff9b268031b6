"""The trunk and the fitted classifier as one ONNX model, which needs nothing but a runtime.

It takes `image`, uint8 RGB [height, width, 3], or a batch of them, and resizes it itself. Its metadata names
the classes, and the columns of any second input, `features`.
"""

import contextlib
import json
import logging
import math
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, compose, helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional

from fewshot_gui.backbones import Model, surface
from fewshot_gui.backbones.dinov2 import EPSILON, PATCH
from fewshot_gui.backbones.onnx_graph import rotation
from fewshot_gui.backbones.patches import PUBLISHED_SIZE
from fewshot_gui.backbones.torch_trunk import TokenTrunk, Trunk, build_trunk
from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.images.crops import MARGIN
from fewshot_gui.items import Box
from fewshot_gui.prediction.judge import Judge
from fewshot_gui.progress import Progress

_OPSET = 18  # the first whose Resize antialiases
_OUTPUTS = ["probabilities", "distances", "novelty"]
_PREDICTED = "predicted"
_FEATURES, _PIXEL_COUNT = "features", "pixel_count"


class _SurfaceTokens(nn.Module):
    """Gives in torch the tokens that `SurfaceTrunk` gives, for [SIZE, SIZE, 3] pixels."""

    rotation: Tensor

    def __init__(self, model: Model) -> None:
        super().__init__()
        lender = model.lender.resized(PUBLISHED_SIZE)
        published = build_trunk(lender).network.get_parameter("pos_embed")
        grid = published[:, 1:].unflatten(1, (PUBLISHED_SIZE // PATCH, -1)).permute(0, 3, 1, 2)
        resampled = functional.interpolate(grid, surface.SIDE, mode="bilinear").flatten(2).mT
        trunk = build_trunk(lender.resized(surface.SIZE))
        assert isinstance(trunk, TokenTrunk)
        self.trunk = trunk
        trunk.network.get_parameter("pos_embed")[:, 1:] = resampled
        mix = rotation(lender.parts[0])[:, : surface.CHANNELS]
        self.register_buffer("rotation", torch.tensor(mix))

    def forward(self, pixels: Tensor) -> Tensor:
        network, parts = self.trunk.network, []
        x = network._pos_embed(network.patch_embed(self.trunk.normalise(pixels.clamp(0, 255)[None])))
        for number, block in enumerate(list(network.blocks)[: max(surface.BLOCKS)], 1):
            x = block(x)
            if number in surface.BLOCKS:
                parts.append(functional.layer_norm(x[0, 1:], x.shape[-1:], eps=EPSILON) @ self.rotation)
        return functional.normalize(torch.cat(parts, 1))


class _Classifier(nn.Module):
    """Maps the resized image, and any tiles, to the first fields of a `Verdict`."""

    def __init__(self, trunks: list[Trunk], judge: Judge, model: Model, outputs: int) -> None:
        super().__init__()
        self.trunks = nn.ModuleList(trunks)
        self.judge = judge
        self.outputs = outputs
        self.surface = _SurfaceTokens(model) if judge.normal else None
        self.framing = model.framing
        self.image_side = judge.fit.given.sizes.usual_image_side() if judge.fit.given.sizes else math.nan

    def forward(self, resized: list[Tensor], numbers: dict[str, Tensor]) -> tuple[Tensor, ...]:
        """`resized` holds for each trunk the whole image, and after it the canvas of any tiles. Last
        comes the image for inspection. `numbers` holds any features, and the count of a crop's pixels.
        """
        images, joined = iter(resized), []
        for trunk in self.trunks:
            views = [next(images)]
            if self.framing.tiled:
                canvas, size = next(images), len(views[0])
                stride = self.framing.stride(size)
                tops, lefts = (range(0, length - size + 1, stride) for length in canvas.shape[:2])
                views += [canvas[top : top + size, left : left + size] for top in tops for left in lefts]
            joined.append(trunk(torch.stack(views).clamp(0, 255)))  # cubic resizing overshoots
        tokens = self.surface(next(images)) if self.surface else None
        box_size = None
        if _PIXEL_COUNT in numbers:
            in_pixels = numbers[_PIXEL_COUNT].log() / 2 - math.log(1 + 2 * MARGIN)
            box_size = torch.cat([in_pixels - self.image_side, in_pixels])
        verdict = self.judge(torch.cat(joined, 1), tokens, numbers.get(_FEATURES), box_size)
        return tuple(verdict)[: self.outputs]


def write_model(selection: Selection, judge: Judge, staged: Staged, report: str, *, batches: bool) -> None:
    model, results = selection.pipeline.model, selection.results
    if model.fixed_camera:
        raise FewshotError(
            "A camera trap's frames are compared with each other, so one image's model cannot be exported."
        )
    trunks = [build_trunk(member, selection.report) for member in model.members]
    outputs = [*_OUTPUTS, _PREDICTED] if batches or judge.normal else _OUTPUTS
    classifier = _Classifier(trunks, judge, model, len(outputs)).eval()
    selection.report(Progress("Building the model", 0, 0))
    shapes = {}
    for index, member in enumerate(model.members):
        shapes[f"whole{index}"] = member.card.size, member.card.size
        if model.framing.tiled:
            shapes[f"canvas{index}"] = model.framing.canvas(member.card.size)[::-1]
    if judge.normal:
        shapes["surface"] = surface.SIZE, surface.SIZE
    features = judge.fit.features
    columns = features.features.names if features and features.columns_used else ()
    lengths = {_FEATURES: len(columns), _PIXEL_COUNT: 1 if judge.fit.sizes else 0}
    numbers = {name: torch.ones(length) for name, length in lengths.items() if length}
    traced = _trace(classifier, shapes, numbers, outputs)
    selection.report(Progress("Building the model", 0, 0))  # a last chance to cancel
    _prepend_resize(traced.graph, model.framing.region, shapes)
    if batches:
        traced.graph.CopyFrom(_over_batch(traced.graph))
    shape = "[batch, height, width, 3]" if batches else "[height, width, 3]"
    metadata = {
        "classes": json.dumps([results.classes[index] for index in judge.fit.classes.tolist()]),
        "unknown_above": str(1.0 if judge.normal else results.unknown_above),
        "multi_label": json.dumps(selection.snapshot.multi_label),
        "input": f"Upright 8-bit sRGB of any size, as {shape}. Do not crop or scale it.",
        "trunk": " and ".join(member.card.trunk for member in model.members),
        "method": selection.snapshot.method,
        "licence": model.card.licence,
        "report": report,
    }
    if selection.snapshot.kind.has_boxes:
        metadata["input"] = f"A box and {MARGIN:.0%} more on each side, unscaled, as 8-bit sRGB {shape}."
    if columns:
        metadata[_FEATURES] = json.dumps(list(columns))
        selection.add_note(f"give it {', '.join(columns)} as its input {_FEATURES!r}")
    helper.set_model_props(traced, metadata)
    staged.path.write_bytes(traced.SerializeToString())


def _trace(
    classifier: _Classifier,
    shapes: dict[str, tuple[int, int]],
    numbers: dict[str, Tensor],
    outputs: list[str],
) -> onnx.ModelProto:
    with _quiet(), torch.no_grad():
        program = torch.onnx.export(
            classifier,
            ([torch.zeros(*shape, 3) for shape in shapes.values()],),
            kwargs={"numbers": numbers},
            input_names=[*shapes, *numbers],
            output_names=outputs,
            opset_version=_OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    traced: onnx.ModelProto = program.model_proto
    for node in traced.graph.node:
        del node.metadata_props[:]  # stack traces, with this computer's paths
    return traced


def _prepend_resize(graph: onnx.GraphProto, region: Box, shapes: dict[str, tuple[int, int]]) -> None:
    """Add nodes that crop the region at whole pixels and resize it bicubically, as `Model.views` does."""
    constants = {
        "batch_axis": np.array([0]),
        "sides": np.array([2, 3]),
        "region": np.array([[region.top, region.left], [region.bottom, region.right]], np.float32),
        **{f"{name}_shape": np.array([1, 3, *shape]) for name, shape in shapes.items()},
    }
    graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in constants.items())
    like_pillow: dict[str, Any] = {
        "mode": "cubic",
        "cubic_coeff_a": -0.5,
        "antialias": 1,
        "exclude_outside": 1,
    }
    nodes = [
        helper.make_node("Transpose", ["image"], ["planes"], perm=[2, 0, 1]),
        helper.make_node("Unsqueeze", ["planes", "batch_axis"], ["batch"]),
        helper.make_node("Cast", ["batch"], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("Shape", ["floats"], ["lengths"], start=2),
        helper.make_node("Cast", ["lengths"], ["float_lengths"], to=TensorProto.FLOAT),
        helper.make_node("ReduceProd", ["float_lengths"], [_PIXEL_COUNT]),
        helper.make_node("Mul", ["region", "float_lengths"], ["exact_corners"]),
        helper.make_node("Round", ["exact_corners"], ["round_corners"]),
        helper.make_node("Cast", ["round_corners"], ["corners"], to=TensorProto.INT64),
        helper.make_node("Split", ["corners"], ["start_row", "end_row"], num_outputs=2),
        helper.make_node("Squeeze", ["start_row", "batch_axis"], ["region_start"]),
        helper.make_node("Squeeze", ["end_row", "batch_axis"], ["region_end"]),
        helper.make_node("Slice", ["floats", "region_start", "region_end", "sides"], ["cut"]),
    ]
    for name in shapes:
        nodes += [
            helper.make_node("Resize", ["cut", "", "", f"{name}_shape"], [f"{name}_batch"], **like_pillow),
            helper.make_node("Squeeze", [f"{name}_batch", "batch_axis"], [f"{name}_planes"]),
            helper.make_node("Transpose", [f"{name}_planes"], [name], perm=[1, 2, 0]),
        ]
    for node in reversed(nodes):
        graph.node.insert(0, node)
    image = helper.make_tensor_value_info("image", TensorProto.UINT8, ["height", "width", 3])
    inputs = [image, *(value for value in graph.input if value.name == _FEATURES)]
    del graph.input[:]
    graph.input.extend(inputs)


def _over_batch(graph: onnx.GraphProto) -> onnx.GraphProto:
    """Return a graph that runs another on each image of a batch, so that none depends on its neighbours."""
    scan = helper.make_node(
        "Scan",
        [value.name for value in graph.input],
        [value.name for value in graph.output],
        body=compose.add_prefix_graph(graph, "one/"),
        num_scan_inputs=len(graph.input),
    )
    return helper.make_graph([scan], "batch", [*map(_batched, graph.input)], [*map(_batched, graph.output)])


def _batched(value: onnx.ValueInfoProto) -> onnx.ValueInfoProto:
    tensor = value.type.tensor_type
    shape = [dimension.dim_param or dimension.dim_value for dimension in tensor.shape.dim]
    return helper.make_tensor_value_info(value.name, tensor.elem_type, ["batch", *shape])


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """Silence the exporter's warnings and log, which are about its own internals."""
    logger = logging.getLogger("torch.onnx")
    with warnings.catch_warnings(action="ignore"), contextlib.ExitStack() as restore:
        restore.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.ERROR)
        yield
