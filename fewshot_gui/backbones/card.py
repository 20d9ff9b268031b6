"""`card.json`, the record that ties a model's heads to their trunk, preprocessing and licence.

A card is data. It names its trunk and features from closed lists, and never a class, a file or an address.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.errors import FewshotError

FORMAT = 1
CARD_FILE = "card.json"
MAX_SIZE = 1036

CONV4, PIXELS = "conv4", "pixels"  # trunks with no weights but a model folder's own
CONV4_BLOCKS = 4
CONV4_CHANNELS = 64
SMALL_SIZES = range(2**CONV4_BLOCKS, 129)

_CENTRE_WIDTH = 0.16  # the standard deviation of the bell that weights the centre, as a share of the side

_T = TypeVar("_T")


@dataclass(frozen=True)
class Feature:
    """One vector of an embedding, pooled from the tokens that leave a block. Written `class:12`."""

    pooling: str  # "class" token; "mean" or "std" of the patch tokens, or the same around the centre
    block: int  # from 1

    @property
    def is_spread(self) -> bool:
        return self.pooling.endswith("std")

    def patch_weights(self, side: int) -> NDArray[np.float32]:
        """Return the weight of each patch, shape [1, side * side]. They sum to 1."""
        offsets = (np.arange(side) + 0.5) / side - 0.5
        width = _CENTRE_WIDTH if self.pooling.startswith("centre") else np.inf
        weights = np.exp(-(offsets[:, None] ** 2 + offsets**2) / (2 * width**2)).reshape(1, -1)
        return np.asarray(weights / weights.sum(), np.float32)

    def __str__(self) -> str:
        return f"{self.pooling}:{self.block}"


@dataclass(frozen=True)
class Card:
    """What a model folder says about itself."""

    summary: str
    trunk: str  # a name in the table of trunks, or of a timm model
    size: int  # the whole image is resized to this square
    features: tuple[Feature, ...]  # for a trunk with `blocks`; any other's output is the embedding
    default_method: str = "prototypical"
    licence: str = ""
    training_data: str = ""
    commands: tuple[str, ...] = ()
    second: "Card | None" = None  # another trunk, whose embedding follows the first one's


def read_card(path: Path) -> Card:
    try:
        fields = json.loads(path.read_bytes())
        version = _field(fields, "format", int)
        if version > FORMAT:
            raise FewshotError(f"{path}: made by a newer version (format {version}). Update fewshot-gui.")
        return _parse(fields)
    except OSError as error:
        raise FewshotError(f"{path}: {error.strerror}. A model folder needs a readable card.") from error
    except (ValueError, RecursionError) as error:
        raise FewshotError(f"{path}: not a model card ({error}). Correct it or copy it again.") from error


def write_card(path: Path, card: Card) -> None:
    fields = {
        "format": FORMAT,
        "summary": card.summary,
        **_trunk_fields(card),
        "default_method": card.default_method,
        "licence": card.licence,
        "training_data": card.training_data,
        "commands": card.commands,
    }
    if card.second:
        fields["second"] = _trunk_fields(card.second)
    path.write_text(json.dumps(fields, indent=2) + "\n", encoding="utf-8")


def _trunk_fields(card: Card) -> dict[str, object]:
    features = [str(feature) for feature in card.features]
    return {"trunk": card.trunk, "preprocessing": {"size": card.size}, "features": features}


def _parse(fields: dict[str, Any]) -> Card:
    size = _field(_field(fields, "preprocessing", dict), "size", int)
    if not 0 < size <= MAX_SIZE:
        raise ValueError(f'"size" must be from 1 to {MAX_SIZE}')
    return Card(
        summary=_field(fields, "summary", str, ""),
        trunk=_field(fields, "trunk", str),
        size=size,
        features=tuple(_parse_feature(str(text)) for text in _field(fields, "features", list, [])),
        default_method=_field(fields, "default_method", str, Card.default_method),
        licence=_field(fields, "licence", str, ""),
        training_data=_field(fields, "training_data", str, ""),
        commands=tuple(map(str, _field(fields, "commands", list, []))),
        second=_parse(_field(fields, "second", dict)) if "second" in fields else None,
    )


def _parse_feature(text: str) -> Feature:
    match = re.fullmatch(r"(class|(?:centre-)?(?:mean|std)):([1-9][0-9]*)", text)
    if not match:
        raise ValueError(f"the feature {text!r} is not class, mean, std, centre-mean or centre-std, then :N")
    return Feature(match[1], int(match[2]))


def _field(fields: object, name: str, kind: type[_T], default: _T | None = None) -> _T:
    value = fields.get(name, default) if isinstance(fields, dict) else None
    if not isinstance(value, kind):
        raise ValueError(f'"{name}" is missing or is not of type {kind.__name__}')
    return value
