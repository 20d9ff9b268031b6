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
from fewshot_gui.backbones.adapters import merge, trunk_of
from fewshot_gui.backbones.card import CARD_FILE, PIXELS, Card, Feature, read_card
from fewshot_gui.backbones.download import WEIGHTS_FILE, fetch, find, sha256
from fewshot_gui.backbones.trunk_spec import TrunkSpec, Weights
from fewshot_gui.backbones.trunks import TRUNKS, find_trunk
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import THUMBNAIL_SIDE, Decoded, decode
from fewshot_gui.items.framing import Framing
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
    keeps_frozen: bool = False  # the trunk without the adapters is a member too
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

    @cached_property
    def members(self) -> tuple["Model", ...]:
        """The models of one trunk whose embeddings, side by side, are this model's embedding."""
        if self.keeps_frozen:
            frozen, *others = self.unadapted.members
            return frozen, replace(frozen, adapters=self.adapters), *others
        if self.card.second is None:
            return (self,)
        folder = self.folder if self.own_weights else None  # the heads there are for both trunks
        first = replace(self, card=replace(self.card, second=None), folder=folder)
        return first, Model(self.name, self.card.second, framing=self.framing)

    @property
    def first(self) -> "Model":
        """This model with its first trunk alone."""
        return self.members[0]

    @property
    def unadapted(self) -> "Model":
        """This model without its adapters."""
        return replace(self, adapters=None, keeps_frozen=False)

    @property
    def reads_words(self) -> bool:
        return self.members[-1].trunk.text is not None

    @property
    def word_columns(self) -> slice:
        """The columns of an embedding that texts are compared with: the last trunk's pooled output."""
        reader = self.members[-1]
        start = sum(self.parts) - sum(reader.parts)
        return slice(start, start + reader.parts[0])

    @property
    def megabytes_to_ask_for(self) -> int:
        """The size of the downloads that it still needs, and that are too large to start unasked."""
        large = [member.trunk for member in self.members if member.trunk.consent_megabytes]
        return sum(trunk.consent_megabytes for trunk in large if not all(map(find, trunk.downloads)))

    @cached_property
    def parts(self) -> tuple[int, ...]:
        """The widths of the vectors that are joined in an embedding. Wider ones are cut to the first's."""
        width = self.trunk.width(self.card.size)
        if len(self.members) > 1:
            return (width,) * (sum(sum(member.parts) for member in self.members) // width)
        count = _FIXED_CAMERA_PARTS if self.fixed_camera else max(1, len(self.card.features))
        return (width,) * count

    @property
    def largest_size(self) -> int:
        """The side of the largest input of its trunks, in pixels."""
        return max(member.card.size for member in self.members)

    def fetch_weights(self, report: Report) -> Path | None:
        """Return the file of the first trunk's weights, if it has any, downloading what it needs."""
        if self.own_weights:
            return self.own_weights
        files = [fetch(release, report) for release in self.trunk.downloads]
        return files[0] if files else None

    def read_weights(self, size: int, report: Report) -> Weights:
        """Return a transformer's weights for images of `size` pixels, with its adapters merged."""
        file = self.fetch_weights(report)
        assert file
        assert self.trunk.onnx_weights
        weights = self.trunk.onnx_weights(file, size)
        return merge(weights, self.adapters) if self.adapters else weights

    @property
    def own_weights(self) -> Path | None:
        """The trunk's weights, if the model folder brings them."""
        if self.folder and (self.folder / WEIGHTS_FILE).is_file():
            return self.folder / WEIGHTS_FILE
        return None

    def head(self, method: str) -> Path | None:
        """Return the meta-trained weights of a method, if this model has them."""
        return None if self.fixed_camera else self.heads.get(method)

    @cached_property
    def embedding_key(self) -> str:
        """A hash of everything but the image that decides an embedding."""
        if len(self.members) > 1:
            return _hash([member.embedding_key for member in self.members])[:24]
        published = self.trunk.downloads[0].sha256 if self.trunk.onnx_weights else None
        recipe = [
            _KEY_FORMAT,
            self.card.trunk,
            sha256(self.own_weights) if self.own_weights else published,
            self.card.size,
            [str(feature) for feature in self.card.features],
            self.adapters and hashlib.sha256(self.adapters).hexdigest(),
        ]
        recipe += self.framing.setting() or []
        if self.fixed_camera:
            recipe.append("fixed camera")
        return _hash(recipe)[:24]

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the trunk and the heads."""
        return _hash([self.embedding_key, {method: sha256(path) for method, path in self.heads.items()}])

    def adapted(self, weights: bytes) -> "Model":
        """Return this model with low-rank updates: safetensors of `<layer>.down` and `<layer>.up`.

        The frozen trunk stays beside the adapted one. Updates from version 0.1 replace it, as they did then,
        and keep the published DINOv2-S that they were trained on.
        """
        if self.name in _SIZES_ON_DINOV2 and trunk_of(weights) != dinov2.DISTILLED.name:
            earlier = load_model(DINOV2_MODEL).resized(_SIZES_ON_DINOV2[self.name])
            return replace(self, card=earlier.card, folder=earlier.folder, adapters=weights)
        return replace(self, adapters=weights, keeps_frozen=trunk_of(weights) is not None)

    def framed(self, framing: Framing) -> "Model":
        return replace(self, framing=framing)

    def for_fixed_camera(self) -> "Model":
        """Return this model for a fixed camera. Tiles, and trunks other than DINOv2, keep whole images."""
        if self.framing.tiled or not self.trunk.is_dinov2:
            return self
        return replace(self.first, adapters=self.adapters, fixed_camera=True)

    def resized(self, size: int) -> "Model":
        """Return this model with another input size."""
        model = replace(self, card=replace(self.card, size=size))
        fault = _fault(model)
        if fault:
            raise FewshotError(f"{self.name} cannot read images at {size} px: {fault}.")
        return model

    def decode(self, source: Path | bytes) -> Decoded:
        """Decode an image in the model's channels, no larger than the trunk and a thumbnail need."""
        side = max(self.framing.least_side(self.largest_size), THUMBNAIL_SIDE)
        return decode(source, side, self.framing.display)

    def pixels(self, image: Image.Image) -> NDArray[np.uint8]:
        """Return the image, or its region, squeezed to shape [size, size, 3]."""
        return self.framing.whole(image, self.card.size)

    def views(self, image: Image.Image) -> list[NDArray[np.uint8]]:
        """Return every input of the first trunk for an image: `pixels`, then any tiles."""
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

    described = timm_models.describe(str(name))
    if described:
        return Model(str(name), described[0])
    raise FewshotError(
        f"Unknown model {str(name)!r}. Use {', '.join(_SHIPPED)}, the name of a pretrained timm model, "
        f"or a folder that holds a {CARD_FILE}."
    )


def _from_folder(name: str, folder: Path) -> Model:
    model = Model(name, read_card(folder / CARD_FILE), folder)
    fault = _fault(model)
    if fault:
        raise FewshotError(f"{folder / CARD_FILE}: {fault}. Correct the card.")
    return model


def _fault(model: Model) -> str | None:
    """Return what is wrong with the model's card, if anything."""
    for member in model.members:
        fault = _trunk_fault(member)
        if fault:
            return fault
    if model.card.second:
        second = model.members[-1]
        if second.card.second or sum(second.parts) % model.parts[0]:
            return '"second" must be one trunk, whose width is a multiple of that of the first'
    return None


def _trunk_fault(model: Model) -> str | None:
    card, trunk = model.card, find_trunk(model.card.trunk)
    if not trunk:
        known = ", ".join(listed.name for listed in TRUNKS)
        return f"the trunk {card.trunk!r} is not {known} or a pretrained timm model"
    if trunk.own_weights == "refused" and model.own_weights:
        return f"a {trunk.name} trunk takes no {WEIGHTS_FILE}"
    if trunk.own_weights == "required" and not model.own_weights:
        return f"a {trunk.name} trunk needs its {WEIGHTS_FILE}"
    if card.size not in trunk.sizes:
        multiple = f"a multiple of {trunk.sizes.step} " if trunk.sizes.step > 1 else ""
        return f'"size" must be {multiple}from {trunk.sizes[0]} to {trunk.sizes[-1]}'
    if not trunk.blocks:
        return f'a {trunk.name} trunk takes no "features"' if card.features else None
    if not card.features or any(feature.block > trunk.blocks for feature in card.features):
        return f'"features" must name blocks from 1 to {trunk.blocks}'
    if trunk.text and card.features[0] != Feature("class", trunk.blocks):
        return f'"features" must begin with class:{trunk.blocks}, which texts are compared with'
    return None


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
