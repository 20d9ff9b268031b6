"""A method's meta-learned weights, as a safetensors file in a model folder."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from fewshot_gui.backbones import DEFAULT_MODEL, WORDS_MODEL, Model, load_model
from fewshot_gui.errors import FewshotError
from fewshot_gui.methods.table import Inputs, method_card

if TYPE_CHECKING:
    from torch import nn

    from fewshot_gui.methods.contract import Method
    from fewshot_gui.methods.presence import Presence
    from fewshot_gui.methods.words import Words

PRESENCE, WORDS = "presence", "words"
"""The heads that work beside a method."""

_Module = TypeVar("_Module", bound="nn.Module")


def load_method(model: Model, name: str | None = None) -> "Method":
    """The named method, or the model's default, with its meta-learned weights.

    A model that has no head for it borrows the default model's, less what is particular to its features.
    """
    from safetensors.torch import load_file

    name = name or model.default_method
    card, default = method_card(name), load_model(DEFAULT_MODEL)
    if head := model.head(name):
        return _load(head, lambda: card.build(model.parts, _inputs_of(head)))
    method = card.build(model.parts)
    if borrowed := default.head(name):
        alike = model.card.features == default.card.features
        state = {key: value for key, value in load_file(borrowed).items() if alike or "part_" not in key}
        method.load_state_dict(state, strict=False)
    return method.eval().requires_grad_(False)


def load_presence(model: Model) -> "Presence":
    from fewshot_gui.methods.presence import Presence

    return _load(model.head(PRESENCE) or load_model(DEFAULT_MODEL).heads[PRESENCE], Presence)


def load_words(model: Model) -> "Words":
    from fewshot_gui.methods.words import Words

    return _load(model.head(WORDS) or load_model(WORDS_MODEL).heads[WORDS], Words)


def dump_method(method: "Method") -> bytes:
    from safetensors.torch import save

    return save(
        {name: each.contiguous() for name, each in method.state_dict().items()}, {"inputs": method.inputs}
    )


def _load(head: Path, build: Callable[[], _Module]) -> _Module:
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    try:
        module = build()
        module.load_state_dict(load_file(head))
    except (OSError, RuntimeError, SafetensorError, ValueError) as error:
        raise FewshotError(
            f"{head}: not a {head.stem} head for this model. Make it again with `fewshot train`."
        ) from error
    return module.eval().requires_grad_(False)


def _inputs_of(head: Path) -> Inputs:
    from safetensors import safe_open

    with safe_open(head, "numpy") as file:
        return Inputs((file.metadata() or {}).get("inputs", Inputs.FOLDER))
