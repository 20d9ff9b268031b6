"""A method's meta-learned weights, as a safetensors file in a model folder."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from fewshot_gui.backbones import WORDS_MODEL, Model, load_model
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

_ADDED_SINCE = "class_weights.", "kernel.", "novelty_weights.", "scales.", "space.crop_strength", "stacking"
"""Weights that the heads of earlier releases lack."""

_FIXED_CAMERA_SHARPNESS = 0.85

_Module = TypeVar("_Module", bound="nn.Module")


def load_method(model: Model, name: str | None = None) -> "Method":
    """Return the named method, or the model's default, with its meta-learned weights.

    A model that has no head for it borrows its lender's, less what is particular to its features.
    """
    name = name or model.default_method
    card = method_card(name)
    if model.keeps_frozen:
        method = card.build(model.parts)
        method.load_state_dict(_with_adapted_parts(load_method(model.unadapted, name), model))
        return method.eval().requires_grad_(False)
    head = model.head(name)
    if head:
        return _load(head, lambda: card.build(model.parts, _inputs_of(head)))
    method = card.build(model.parts)
    method.load_state_dict(_borrowed(model, name), strict=False)
    if model.fixed_camera:
        _soften(method)
    return method.eval().requires_grad_(False)


def _with_adapted_parts(frozen: "Method", model: Model) -> dict[str, "Tensor"]:
    """Return a method's weights with rows for the adapted trunk's parts, which share with the frozen ones."""
    import torch

    count = len(model.first.parts)
    weights = dict(frozen.state_dict())
    for key in [key for key in weights if "part_" in key]:
        shared = weights[key][:count] - (math.log(2) if key == "space.part_logits" else 0)
        weights[key] = torch.cat([shared, shared, weights[key][count:]])
    return weights


def _soften(method: "Method") -> None:
    """Lower a method's confidence. A burst's frames are near copies, so a folder looks easier than it is."""
    from fewshot_gui.methods.calibration import Calibration

    for module in method.modules():
        if isinstance(module, Calibration):
            module.log_softening = -math.log(_FIXED_CAMERA_SHARPNESS)


def start_of_training(model: Model, name: str) -> "Method":
    """Return the named method with its lender's weights, to be trained further.

    Its space is frozen if it was learned on the same features, but for the strength of damping.
    """
    method = method_card(name).build(model.parts)
    borrowed = _borrowed(model, name)
    method.load_state_dict(borrowed, strict=False)
    has_new_features = "space.part_logits" not in borrowed or len(model.members) > 1
    method.get_submodule("space").requires_grad_(has_new_features)
    method.get_parameter("space.crop_strength").requires_grad_(method.uses_crops)
    return method


def _borrowed(model: Model, name: str) -> dict[str, "Tensor"]:
    """Return the lender's weights for a method, less those that need the same features."""
    from safetensors.torch import load_file

    lender = model.lender
    head = lender.head(name)
    if not head:
        return {}
    weights = load_file(head)
    has_same_features = model.card.features == lender.card.features and not model.fixed_camera
    for key in [key for key in weights if "part_" in key]:
        if has_same_features:
            weights[key] = _for_all_parts(model, key, weights[key])
        else:
            del weights[key]
    return weights


def _for_all_parts(model: Model, key: str, weights: "Tensor") -> "Tensor":
    """Extend weights with a row for each part of the first trunk, to the parts of all the model's trunks.

    Each feature of another trunk counts as much as the class token, which is the first part.
    """
    import torch

    rows = [weights]
    for member in model.members[1:]:
        pieces = member.parts[0] // model.parts[0]  # into which each of its features is cut
        row = weights[:1] - math.log(pieces) if key == "space.part_logits" else weights[:1]
        rows += [row] * (pieces * len(member.parts))
    return torch.cat(rows)


def load_presence(model: Model) -> "Presence":
    """Return the model's yes-or-no head, or else its lender's."""
    from fewshot_gui.methods.presence import Presence

    borrowed = _load(model.lender.heads[PRESENCE], Presence)
    head = model.head(PRESENCE)
    return _load(head, lambda: borrowed) if head else borrowed


def load_words(model: Model) -> "Words":
    """Return the model's head for words, or else a shipped one."""
    from fewshot_gui.methods.words import Words

    return _load(model.head(WORDS) or model.lender.head(WORDS) or load_model(WORDS_MODEL).heads[WORDS], Words)


def dump_method(method: "Method") -> bytes:
    """Return a method's head as the bytes of a safetensors file."""
    from safetensors.torch import save

    weights = {key: tensor.contiguous() for key, tensor in method.state_dict().items()}
    return save(weights, {"inputs": method.inputs})


def _load(head: Path, build: Callable[[], _Module]) -> _Module:
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    try:
        module = build()
        module.load_state_dict(_upgrade_head(load_file(head), module.state_dict()))
    except (OSError, RuntimeError, SafetensorError, ValueError) as error:
        raise FewshotError(
            f"{head}: not a {head.stem} head for this model. Make it again with `fewshot train`."
        ) from error
    return module.eval().requires_grad_(False)


def _upgrade_head(stored: dict[str, "Tensor"], present: dict[str, "Tensor"]) -> dict[str, "Tensor"]:
    """Return a stored head in today's layout, given the `present` weights of the module that will load it."""
    # A presence head from before calibration was learned keeps its attention, and takes the present rest.
    replaced = {"metric.curves", "odds.curves"}
    if replaced <= stored.keys():
        return present | {key: tensor for key, tensor in stored.items() if key not in replaced}
    # With zeros for the weights that were added later, a method's head scores as it always did.
    added = {key: 0 * tensor for key, tensor in present.items() if key.startswith(_ADDED_SINCE)}
    return added | stored


def _inputs_of(head: Path) -> Inputs:
    from safetensors import safe_open

    with safe_open(head, "numpy") as file:
        return Inputs((file.metadata() or {}).get("inputs", Inputs.FOLDER))
