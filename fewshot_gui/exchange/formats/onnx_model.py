"""The classifier as an ONNX model."""

from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.staging import Staged


def write(selection: Selection, staged: Staged) -> None:
    from fewshot_gui.exchange.formats.onnx_tracing import write_model  # loads torch

    write_model(selection, staged)


FORMAT = Format(
    "ONNX model",
    "The classifier with its class names and preprocessing, to run without this program",
    write,
    ".onnx",
    include=None,
)
