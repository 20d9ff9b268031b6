"""The methods by name. Adding one is a new file and a line here."""

import pkgutil
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fewshot_gui.backbones import DEFAULT_MODEL, Model, load_model
from fewshot_gui.errors import FewshotError

if TYPE_CHECKING:
    from fewshot_gui.methods.contract import Method

UNKNOWN_ABOVE = 1.0
"""Every method scales its novelty so that an image above this is probably of a class with no example."""


@dataclass(frozen=True)
class MethodCard:
    """What can be known about a method without loading torch."""

    implementation: str  # "module:Class" inside this package
    summary: str
    metric: bool = True  # its distances are lengths in its space, not negative log-probabilities

    def build(self, parts: tuple[int, ...]) -> "Method":
        """The method before any meta-training."""
        method: Method = pkgutil.resolve_name(f"{__package__}.{self.implementation}")(parts)
        return method


METHODS = {
    "prototypical": MethodCard(
        "prototypical:Prototypical",
        "Distance to each class's prototype, in a metric fitted to the folder and the examples",
    ),
    "matching": MethodCard("matching:Matching", "Attention over the examples, by cosine similarity"),
}


def method_card(name: str) -> MethodCard:
    """The card of the method that the user named."""
    if name not in METHODS:
        raise FewshotError(f"{name}: no such method. Choose one of {', '.join(METHODS)}.")
    return METHODS[name]


def load_method(model: Model, name: str | None = None) -> "Method":
    """The named method, or the model's default, with its meta-learned weights.

    A model that has no head for it borrows the default model's, less what is particular to its features.
    """
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    name = name or model.default_method
    method, default = method_card(name).build(model.parts), load_model(DEFAULT_MODEL)
    if head := model.head(name):
        try:
            method.load_state_dict(load_file(head))
        except (OSError, RuntimeError, SafetensorError) as error:
            raise FewshotError(
                f"{head}: not a {name} head for this model. Make it again with `fewshot train`."
            ) from error
    elif head := default.head(name):
        alike = model.card.features == default.card.features
        borrowed = {key: value for key, value in load_file(head).items() if alike or "part_" not in key}
        method.load_state_dict(borrowed, strict=False)
    return method.eval().requires_grad_(False)
