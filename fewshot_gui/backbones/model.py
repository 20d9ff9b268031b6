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

from fewshot_gui.backbones import dinov2
from fewshot_gui.backbones.adapters import trunk_of
from fewshot_gui.backbones.card import CARD_FILE, PIXELS, Card, read_card
from fewshot_gui.backbones.download import WEIGHTS_FILE, fetch, find, sha256
from fewshot_gui.backbones.framing import Framing
from fewshot_gui.backbones.trunk_spec import TrunkSpec
from fewshot_gui.backbones.trunks import TRUNKS, find_trunk
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import THUMBNAIL_SIDE, Decoded, decode
from fewshot_gui.locations import shipped
from fewshot_gui.progress import Report

DEFAULT_MODEL = "default"
EVERYDAY_MODELS = (DEFAULT_MODEL, "fast", "best")
WORDS_MODEL = "siglip"
DINOV2_MODEL = "dinov2"  # the published trunk and its heads, which users' model folders were made with
_SHIPPED = (*EVERYDAY_MODELS, WORDS_MODEL, DINOV2_MODEL, "omniglot-proto", "omniglot-matching", PIXELS)

_SIZES_ON_DINOV2 = {DEFAULT_MODEL: 140, "fast": 84, "best": 224}  # in version 0.1
_FIXED_CAMERA_PARTS = 4  # the changed patches and a crop, of the frame and of its sequence
_KEY_FORMAT = 2  # projects record hashes made with it; to outdate the cache, raise `storage.VERSION`


@dataclass(frozen=True)
class Model:
    """The description of a model. Making one loads no weights and downloads nothing."""

    name: str  # what `load_model` takes
    card: Card
    folder: Path | None = None
    adapters: bytes | None = field(default=None, repr=False)
    framing: Framing = field(default_factory=Framing)
    fixed_camera: bool = False  # an image is embedded by what has changed in it, which no head was trained on

    @property
    def summary(self) -> str:
        return self.card.summary

    @property
    def default_method(self) -> str:
        return self.card.default_method

    @property
    def trunk(self) -> TrunkSpec:
        trunk = find_trunk(self.card.trunk)
        assert trunk, "load_model checks the card"
        return trunk

    @property
    def is_shipped(self) -> bool:
        return self.name in _SHIPPED

    @property
    def lender(self) -> "Model":
        """The shipped model that supplies the heads that this one lacks, and the patch tokens of images.

        A user's model folder, and any model on a published DINOv2, keeps the weights that it was made with.
        """
        is_users_folder = self.folder is not None and not self.is_shipped
        is_published = self.trunk in (dinov2.SMALL, dinov2.BASE)
        keeps_dinov2 = is_published or (is_users_folder and self.trunk is not dinov2.DISTILLED)
        return load_model(DINOV2_MODEL if keeps_dinov2 else DEFAULT_MODEL)

    @property
    def reads_words(self) -> bool:
        return self.trunk.reads_words

    @property
    def needs_consent(self) -> bool:
        """Whether using it would start a download that is too large to start unasked."""
        return self.trunk.asks_to_download and not all(map(find, self.trunk.downloads))

    @cached_property
    def parts(self) -> tuple[int, ...]:
        """The widths of the vectors that are concatenated in an embedding."""
        count = _FIXED_CAMERA_PARTS if self.fixed_camera else max(1, len(self.card.features))
        return (self.trunk.width(self.card.size),) * count

    def fetch_weights(self, report: Report) -> Path | None:
        """Return the file of the trunk's weights, if it has any, downloading what it needs."""
        return self.own_weights or next(iter([fetch(each, report) for each in self.trunk.downloads]), None)

    @property
    def own_weights(self) -> Path | None:
        """The trunk's weights, if the model folder brings them."""
        return self.folder / WEIGHTS_FILE if self.folder and (self.folder / WEIGHTS_FILE).is_file() else None

    def head(self, method: str) -> Path | None:
        """Return the meta-trained weights of a method, if this model has them."""
        return None if self.fixed_camera else self.heads.get(method)

    @cached_property
    def embedding_key(self) -> str:
        """A hash of everything but the image that decides an embedding."""
        published = self.trunk.downloads[0].sha256 if self.trunk.onnx_weights else None  # as first released
        recipe = [
            _KEY_FORMAT,
            self.card.trunk,
            sha256(self.own_weights) if self.own_weights else published,
            self.card.size,
            [str(feature) for feature in self.card.features],
            self.adapters and hashlib.sha256(self.adapters).hexdigest(),
        ]
        return _hash(recipe + (self.framing.setting() or []) + ["fixed camera"] * self.fixed_camera)[:24]

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the trunk and the heads."""
        return _hash([self.embedding_key, {method: sha256(path) for method, path in self.heads.items()}])

    def adapted(self, weights: bytes) -> "Model":
        """Return this model with low-rank updates: safetensors of `<layer>.down` and `<layer>.up`.

        Updates that were trained when this model's trunk was the published DINOv2-S keep that trunk.
        """
        if self.name in _SIZES_ON_DINOV2 and trunk_of(weights) != dinov2.DISTILLED.name:
            earlier = load_model(DINOV2_MODEL).resized(_SIZES_ON_DINOV2[self.name])
            return replace(self, card=earlier.card, folder=earlier.folder, adapters=weights)
        return replace(self, adapters=weights)

    def framed(self, framing: Framing) -> "Model":
        return replace(self, framing=framing)

    def for_fixed_camera(self) -> "Model":
        """Return this model for a fixed camera. Tiles, and trunks other than DINOv2, keep whole images."""
        return replace(self, fixed_camera=bool(self.trunk.onnx_weights) and not self.framing.tiled)

    def resized(self, size: int) -> "Model":
        """Return this model with another input size."""
        model = replace(self, card=replace(self.card, size=size))
        if fault := _fault(model):
            raise FewshotError(f"{self.name} cannot read images at {size} px: {fault}.")
        return model

    def decode(self, source: Path | bytes) -> Decoded:
        """Decode an image in the model's channels, no larger than the trunk and a thumbnail need."""
        side = max(self.framing.least_side(self.card.size), THUMBNAIL_SIDE)
        return decode(source, side, self.framing.display)

    def pixels(self, image: Image.Image) -> NDArray[np.uint8]:
        """Return the image, or its region, squeezed to shape [size, size, 3]."""
        return self.framing.whole(image, self.card.size)

    def views(self, image: Image.Image) -> list[NDArray[np.uint8]]:
        """Return every input of the trunk for an image: `pixels`, then any tiles."""
        return self.framing.cut(image, self.card.size)

    @property
    def heads(self) -> dict[str, Path]:
        """The files of meta-trained weights, by method."""
        files = sorted(self.folder.glob("*.safetensors")) if self.folder else []
        return {path.stem: path for path in files if path.name != WEIGHTS_FILE}


def shipped_models() -> list[Model]:
    return [load_model(name) for name in _SHIPPED]


def load_model(name: str | Path) -> Model:
    """Return a shipped model by name, a model folder, or a trunk or timm model by name, in that order."""
    if isinstance(name, str) and name in _SHIPPED:
        return _from_folder(name, shipped("models") / name)
    folder = Path(name).absolute()
    if os.path.exists(folder / CARD_FILE):  # noqa: PTH110 - Path.exists raises on a name that is too long
        return _from_folder(str(folder), folder)
    for trunk in TRUNKS:
        if trunk.name == name and trunk.default_size:
            return Model(trunk.name, Card(f"The trunk {name}", trunk.name, trunk.default_size, ()))

    from fewshot_gui.backbones import timm_models

    if found := timm_models.describe(str(name)):
        return Model(str(name), found[0])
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
    """Return what is wrong with the model's card, if anything."""
    card = model.card
    if not (trunk := find_trunk(card.trunk)):
        known = ", ".join(each.name for each in TRUNKS)
        return f"the trunk {card.trunk!r} is not {known} or a pretrained timm model"
    if trunk.own_weights == ("refused" if model.own_weights else "required"):
        return f"a {trunk.name} trunk {'takes no' if model.own_weights else 'needs its'} {WEIGHTS_FILE}"
    if card.size not in (sizes := trunk.sizes):
        multiple = f"a multiple of {sizes.step} " if sizes.step > 1 else ""
        return f'"size" must be {multiple}from {sizes[0]} to {sizes[-1]}'
    if not trunk.blocks:
        return f'a {trunk.name} trunk takes no "features"' if card.features else None
    if not card.features or any(feature.block > trunk.blocks for feature in card.features):
        return f'"features" must name blocks from 1 to {trunk.blocks}'
    return None


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
