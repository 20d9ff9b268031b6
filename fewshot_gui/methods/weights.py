"""A method's meta-learned weights, as a safetensors file in a model folder."""

from pathlib import Path
from typing import TYPE_CHECKING

from fewshot_gui.backbones import DEFAULT_MODEL, Model, load_model
from fewshot_gui.errors import FewshotError
from fewshot_gui.methods.table import Inputs, method_card

if TYPE_CHECKING:
    from fewshot_gui.methods.contract import Method


def load_method(model: Model, name: str | None = None) -> "Method":
    """The named method, or the model's default, with its meta-learned weights.

    A model that has no head for it borrows the default model's, less what is particular to its features.
    """
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    name = name or model.default_method
    card, default = method_card(name), load_model(DEFAULT_MODEL)
    if head := model.head(name):
        try:
            method = card.build(model.parts, _inputs_of(head))
            method.load_state_dict(load_file(head))
        except (OSError, RuntimeError, SafetensorError, ValueError) as error:
            raise FewshotError(
                f"{head}: not a {name} head for this model. Make it again with `fewshot train`."
            ) from error
    else:
        method = card.build(model.parts)
        if head := default.head(name):
            alike = model.card.features == default.card.features
            borrowed = {key: value for key, value in load_file(head).items() if alike or "part_" not in key}
            method.load_state_dict(borrowed, strict=False)
    return method.eval().requires_grad_(False)


def dump_method(method: "Method") -> bytes:
    from safetensors.torch import save

    return save(
        {name: each.contiguous() for name, each in method.state_dict().items()}, {"inputs": method.inputs}
    )


def _inputs_of(head: Path) -> Inputs:
    from safetensors import safe_open

    with safe_open(head, "numpy") as file:
        return Inputs((file.metadata() or {}).get("inputs", Inputs.FOLDER))
