"""The trunk and the fitted classifier as one ONNX model, which needs nothing but a runtime.

It takes `image`, uint8 RGB [height, width, 3], and resizes it itself. Its metadata names the classes.
"""

import contextlib
import json
import logging
import warnings
from collections.abc import Iterator
from typing import Any

import onnx
import torch
from onnx import TensorProto, helper
from torch import Tensor, nn

from fewshot_gui.backbones.torch_trunk import Trunk, build_trunk
from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.progress import Progress
from fewshot_gui.project.fit import Fit

_OPSET = 18  # the first whose Resize antialiases
_OUTPUTS = ["probabilities", "distances", "novelty"]


class _Classifier(nn.Module):
    """[size, size, 3] pixels to [C] probabilities, [C] distances and a novelty."""

    def __init__(self, trunk: Trunk, fit: Fit) -> None:
        super().__init__()
        self.trunk = trunk
        self.place = fit.geometry.space.place
        self.classifier = fit.classifier

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        points = self.place(self.trunk(pixels.clamp(0, 255)[None]))  # cubic resizing overshoots
        scores = self.classifier.score(points)
        return scores.logits.softmax(1)[0], self.classifier.distances(points)[0], scores.novelty[0]


def write(selection: Selection, staged: Staged) -> None:
    model, results = selection.workspace.model, selection.results
    if results.fit is None:
        raise FewshotError(
            selection.snapshot.reading.problem
            or f"{selection.snapshot.file}: there is no classifier yet. Give a class an example first."
        )
    classifier = _Classifier(build_trunk(model, selection.report), results.fit).eval()
    selection.report(Progress("Building the model", 0, 0))
    traced = _trace(classifier, model.card.size)
    selection.report(Progress("Building the model", 0, 0))  # a last chance to cancel
    _prepend_resize(traced.graph, model.card.size)
    metadata = {
        "classes": json.dumps([results.classes[each] for each in results.fit.bins.tolist()]),
        "unknown_above": str(results.unknown_above),
        "input": "One upright 8-bit sRGB image of any size, as [height, width, 3]. Do not crop or scale it.",
        "trunk": model.card.trunk,
        "method": selection.snapshot.method,
        "licence": model.card.licence,
    }
    helper.set_model_props(traced, metadata)
    staged.path.write_bytes(traced.SerializeToString())


def _trace(classifier: _Classifier, size: int) -> onnx.ModelProto:
    with _quiet(), torch.no_grad():
        program = torch.onnx.export(
            classifier,
            (torch.zeros(size, size, 3),),
            input_names=["resized"],
            output_names=_OUTPUTS,
            opset_version=_OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    traced: onnx.ModelProto = program.model_proto
    for node in traced.graph.node:
        del node.metadata_props[:]  # stack traces, with this computer's paths
    return traced


def _prepend_resize(graph: onnx.GraphProto, size: int) -> None:
    """As `Model.pixels` does it: Pillow's bicubic filter over the whole image."""
    graph.initializer.append(helper.make_tensor("resized_shape", TensorProto.INT64, [4], [1, 3, size, size]))
    graph.initializer.append(helper.make_tensor("batch_axis", TensorProto.INT64, [1], [0]))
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
        helper.make_node("Resize", ["floats", "", "", "resized_shape"], ["square_batch"], **like_pillow),
        helper.make_node("Squeeze", ["square_batch", "batch_axis"], ["square_planes"]),
        helper.make_node("Transpose", ["square_planes"], ["resized"], perm=[1, 2, 0]),
    ]
    for node in reversed(nodes):
        graph.node.insert(0, node)
    graph.input[0].CopyFrom(helper.make_tensor_value_info("image", TensorProto.UINT8, ["height", "width", 3]))


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """The exporter's remarks are about its own insides."""
    logger = logging.getLogger("torch.onnx")
    with warnings.catch_warnings(action="ignore"), contextlib.ExitStack() as restore:
        restore.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.ERROR)
        yield
