"""A method's meta-learned weights, as a safetensors file in a model folder."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from fewshot_gui.backbones import DEFAULT_MODEL, WORDS_MODEL, Model, load_model
from fewshot_gui.errors import FewshotError
from fewshot_gui.methods.inputs import Inputs
from fewshot_gui.methods.table import method_card

if TYPE_CHECKING:
    from torch import Tensor, nn

    from fewshot_gui.methods.contract import Method
    from fewshot_gui.methods.presence import Presence
    from fewshot_gui.methods.words import Words

PRESENCE, WORDS = "presence", "words"
"""The heads that work beside a method."""

_ADDED = "class_weights.", "kernel.", "novelty_weights.", "scales.", "stacking"
"""Weights that the heads of earlier releases lack. With zeros there, such a head scores as it always did."""

_FIXED_CAMERA_SHARPNESS = 0.85

_Module = TypeVar("_Module", bound="nn.Module")


def load_method(model: Model, name: str | None = None) -> "Method":
    """Return the named method, or the model's default, with its meta-learned weights.

    A model that has no head for it borrows its lender's, less what is particular to its features.
    """
    name = name or model.default_method
    card = method_card(name)
    if head := model.head(name):
        return _load(head, lambda: card.build(model.parts, _inputs_of(head)))
    method = card.build(model.parts)
    method.load_state_dict(_borrowed(model, name), strict=False)
    if model.fixed_camera:
        _soften(method)
    return method.eval().requires_grad_(False)


def _soften(method: "Method") -> None:
    """Lower a method's confidence. A burst's frames are near copies, so a folder looks easier than it is."""
    from fewshot_gui.methods.calibration import Calibration

    for each in method.modules():
        if isinstance(each, Calibration):
            each.log_softening = -math.log(_FIXED_CAMERA_SHARPNESS)


def start_of_training(model: Model, name: str) -> "Method":
    """Return the named method with the default model's weights, to be trained further.

    Its space is frozen if it was learned on the same features, so that all methods go on sharing it.
    """
    method = method_card(name).build(model.parts)
    borrowed = _borrowed(model, name)
    method.load_state_dict(borrowed, strict=False)
    method.get_submodule("space").requires_grad_("space.part_logits" not in borrowed)
    return method


def _borrowed(model: Model, name: str) -> dict[str, "Tensor"]:
    """Return the lender's weights for a method, less those that need the same features."""
    from safetensors.torch import load_file

    lender = model.lender
    alike = model.card.features == lender.card.features and not model.fixed_camera
    head = lender.head(name) or load_model(DEFAULT_MODEL).head(name)
    return (
        {key: value for key, value in load_file(head).items() if alike or "part_" not in key} if head else {}
    )


def load_presence(model: Model) -> "Presence":
    """Return the model's yes-or-no head, or else its lender's."""
    from fewshot_gui.methods.presence import Presence

    shipped = _load(model.lender.heads[PRESENCE], Presence)
    return _load(head, shipped.accepting_old_files) if (head := model.head(PRESENCE)) else shipped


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
        added = {key: 0 * each for key, each in module.state_dict().items() if key.startswith(_ADDED)}
        module.load_state_dict(added | load_file(head))
    except (OSError, RuntimeError, SafetensorError, ValueError) as error:
        raise FewshotError(
            f"{head}: not a {head.stem} head for this model. Make it again with `fewshot train`."
        ) from error
    return module.eval().requires_grad_(False)


def _inputs_of(head: Path) -> Inputs:
    from safetensors import safe_open

    with safe_open(head, "numpy") as file:
        return Inputs((file.metadata() or {}).get("inputs", Inputs.FOLDER))
