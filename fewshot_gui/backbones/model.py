"""A model: a trunk that embeds images, and the heads that were meta-trained on those embeddings."""

import hashlib
import json
import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_gui.backbones import dinov2, siglip
from fewshot_gui.backbones.card import (
    CARD_FILE,
    CONV4,
    CONV4_BLOCKS,
    CONV4_CHANNELS,
    MAX_SIZE,
    PIXELS,
    SMALL_SIZES,
    Card,
    read_card,
)
from fewshot_gui.backbones.download import WEIGHTS_FILE, find, sha256
from fewshot_gui.backbones.framing import Framing
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import THUMBNAIL_SIDE, Decoded, decode
from fewshot_gui.locations import shipped

DEFAULT_MODEL = "default"
EVERYDAY_MODELS = (DEFAULT_MODEL, "fast", "best")
WORDS_MODEL = "siglip"
_SHIPPED = (*EVERYDAY_MODELS, WORDS_MODEL, "omniglot-proto", "omniglot-matching", PIXELS)

_KEY_FORMAT = 2  # projects record hashes made with it; to outdate the cache, raise `storage.VERSION`


@dataclass(frozen=True)
class Model:
    """A description only: making one loads no weights and downloads nothing."""

    name: str  # what `load_model` takes
    card: Card
    folder: Path | None = None
    adapters: bytes | None = field(default=None, repr=False)
    framing: Framing = field(default_factory=Framing)

    @property
    def summary(self) -> str:
        return self.card.summary

    @property
    def default_method(self) -> str:
        return self.card.default_method

    @property
    def variant(self) -> dinov2.Variant | None:
        """Which DINOv2 the trunk is, or None for any other."""
        return dinov2.VARIANTS.get(self.card.trunk)

    @property
    def reads_words(self) -> bool:
        return self.card.trunk == siglip.WEIGHTS.repository

    @property
    def needs_consent(self) -> bool:
        """Whether using it would start a download that is too large to start unasked."""
        return self.reads_words and not (find(siglip.WEIGHTS) and find(siglip.TOKENIZER))

    @cached_property
    def parts(self) -> tuple[int, ...]:
        """The widths of the vectors that are concatenated in an embedding."""
        if self.variant:
            return (self.variant.width,) * len(self.card.features)
        if self.reads_words:
            return (siglip.WIDTH,)
        if self.card.trunk == PIXELS:
            return (3 * self.card.size**2,)
        if self.card.trunk == CONV4:
            return (CONV4_CHANNELS * (self.card.size // 2**CONV4_BLOCKS) ** 2,)
        from fewshot_gui.backbones import timm_models

        return (timm_models.width(self.card.trunk, self.card.size),)

    @property
    def own_weights(self) -> Path | None:
        """The trunk's weights, if the model folder brings them."""
        return self.folder / WEIGHTS_FILE if self.folder and (self.folder / WEIGHTS_FILE).is_file() else None

    def head(self, method: str) -> Path | None:
        """The meta-trained weights of a method, if this model has them."""
        return self.heads.get(method)

    @cached_property
    def embedding_key(self) -> str:
        """A hash of everything but the image that decides an embedding."""
        published = self.variant.release.sha256 if self.variant else None
        recipe = [
            _KEY_FORMAT,
            self.card.trunk,
            sha256(self.own_weights) if self.own_weights else published,
            self.card.size,
            [str(feature) for feature in self.card.features],
            self.adapters and hashlib.sha256(self.adapters).hexdigest(),
        ]
        return _hash(recipe + (self.framing.setting() or []))[:24]

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the trunk and the heads."""
        return _hash([self.embedding_key, {method: sha256(path) for method, path in self.heads.items()}])

    def adapted(self, weights: bytes) -> "Model":
        """This model with low-rank updates: safetensors of `<linear layer>.down` and `<linear layer>.up`."""
        return replace(self, adapters=weights)

    def framed(self, framing: Framing) -> "Model":
        return replace(self, framing=framing)

    def resized(self, size: int) -> "Model":
        """The same trunk, reading images at another size."""
        model = replace(self, card=replace(self.card, size=size))
        if fault := _fault(model) if size <= MAX_SIZE else f"the most is {MAX_SIZE}":
            raise FewshotError(f"{self.name} cannot read images at {size} px: {fault}.")
        return model

    def decode(self, source: Path | bytes) -> Decoded:
        """No larger than the trunk and a thumbnail need."""
        side = max(self.framing.least_side(self.card.size), THUMBNAIL_SIDE)
        return decode(source, side, self.framing.display)

    def pixels(self, image: Image.Image) -> NDArray[np.uint8]:
        """[size, size, 3], the first view: all of the RGB image, or of its region, squeezed."""
        return self.framing.whole(image, self.card.size)

    def views(self, image: Image.Image) -> list[NDArray[np.uint8]]:
        """All that the trunk sees: `pixels`, then any tiles."""
        return self.framing.cut(image, self.card.size)

    @property
    def heads(self) -> dict[str, Path]:
        """By method."""
        files = sorted(self.folder.glob("*.safetensors")) if self.folder else []
        return {path.stem: path for path in files if path.name != WEIGHTS_FILE}


def shipped_models() -> list[Model]:
    return [load_model(name) for name in _SHIPPED]


def load_model(name: str | Path) -> Model:
    """A shipped model by name, a model folder, or a timm model by name, in that order."""
    if isinstance(name, str) and name in _SHIPPED:
        return _from_folder(name, shipped("models") / name)
    folder = Path(name).absolute()
    if os.path.exists(folder / CARD_FILE):  # noqa: PTH110 - Path.exists raises on a name that is too long
        return _from_folder(str(folder), folder)

    from fewshot_gui.backbones import timm_models

    if card := timm_models.describe(str(name)):
        return Model(str(name), card)
    raise FewshotError(
        f"Unknown model {str(name)!r}. Use {', '.join(_SHIPPED)}, the name of a pretrained timm model, "
        f"or a folder that holds a {CARD_FILE}."
    )


def _from_folder(name: str, folder: Path) -> Model:
    model = Model(name, read_card(folder / CARD_FILE), folder)
    if fault := _fault(model):
        raise FewshotError(f"{folder / CARD_FILE}: {fault}. Correct the card.")
    return model


def _fault(model: Model) -> str | None:
    card = model.card
    if model.variant:
        if card.size % dinov2.PATCH:
            return f'"size" must be a multiple of {dinov2.PATCH}'
        if not card.features or any(feature.block > dinov2.DEPTH for feature in card.features):
            return f'"features" must name blocks from 1 to {dinov2.DEPTH}'
        return None
    if model.reads_words:
        as_published = card.size == siglip.SIZE and not card.features and not model.own_weights
        return None if as_published else f'SigLIP takes a "size" of {siglip.SIZE}, and no features or weights'
    if card.trunk in (CONV4, PIXELS):
        if card.trunk == CONV4 and not model.own_weights:
            return f"a {CONV4} trunk needs its {WEIGHTS_FILE} beside the card"
        return (
            None if card.size in SMALL_SIZES else f'"size" must be from {SMALL_SIZES[0]} to {SMALL_SIZES[-1]}'
        )

    from fewshot_gui.backbones import timm_models

    if not timm_models.describe(card.trunk):
        known = ", ".join([*dinov2.VARIANTS, siglip.WEIGHTS.repository, CONV4, PIXELS])
        return f"the trunk {card.trunk!r} is not {known} or a pretrained timm model"
    return 'a timm trunk takes no "features"' if card.features else None


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
