"""A folder's embeddings as points in a method's space, and the two forms in which that space is stored.

The cache holds the space with the points of a large folder, to save time. A project file holds the space
alone, so that new images can be placed in it when the folder and the cache are gone.

Shapes: E is the width of a point. An image has V views, the whole first. Its V points are its bag.
"""

import logging
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, load_file, save, save_file
from torch import Tensor

from fewshot_gui.backbones import Embeddings, Model
from fewshot_gui.backbones.storage import is_sealed, seal_file
from fewshot_gui.images import digest
from fewshot_gui.items import Floats, Rows
from fewshot_gui.items.arrays import sorted_unique
from fewshot_gui.methods.contract import Crops, Method, Space
from fewshot_gui.methods.folder import sample_order
from fewshot_gui.methods.linear import Linear
from fewshot_gui.methods.presence import SAMPLED_IMAGES, FolderStatistics
from fewshot_gui.methods.space import LANDMARKS
from fewshot_gui.methods.unmet_classes import SAMPLE_SIZE, nearest_neighbours
from fewshot_gui.methods.words import PointsToEmbeddings
from fewshot_gui.prediction.training_set import Slots

_log = logging.getLogger(__name__)

_VIEWS_AT_ONCE = 4096
_WORTH_STORING = 2000  # points; fewer are prepared again in a moment
_WORTH_HALVING = 200_000  # points, from which they are kept in float16
_LARGE_FOLDER = 20_000
_TOLERATED_DRIFT = 0.02

# Of the form that a project file holds:
_MOST_SAMPLED_VIEWS = 10_240
_MOST_BYTES = 256_000_000

_DAMAGED = (OSError, SafetensorError, zlib.error, LookupError, RuntimeError, TypeError, ValueError)


@dataclass(frozen=True)
class _StoredViews:
    """The embeddings of each image's views in turn, loaded on demand."""

    embeddings: Embeddings
    slots: Slots

    def __len__(self) -> int:
        return len(self.slots) * self.embeddings.views

    def __getitem__(self, rows: Tensor, /) -> Tensor:
        image, view = np.divmod(rows.numpy(), self.embeddings.views)
        return torch.from_numpy(self.embeddings.load(self.slots[image], view))


def cache_file(method: Method, embeddings: Embeddings, folder: Path) -> Path:
    """Return the one file of a folder and a method, which each preparation replaces."""
    return embeddings.folder / f"space-{digest(bytes(folder) + save(method.state_dict())).hex()}.safetensors"


class PreparedFolder:
    """The bags of the prepared images, then those of images placed among them later. It only grows."""

    def __init__(
        self, method: Method, space: Space, embeddings: Embeddings, slots: Slots, crop_count: int = 0
    ) -> None:
        self.method = method
        self.space = space
        self.prepared_slots = slots
        self.crop_count = crop_count  # that the space was damped with
        self._embeddings = embeddings
        self._images_at_once = max(_VIEWS_AT_ONCE // embeddings.views, 1)
        shape = len(slots), embeddings.views, space.landmarks.shape[1]
        self._prepared_bags = space.points.reshape(shape)
        self._placed_bags = self._prepared_bags[:0]  # has spare rows at its end
        self._slots = slots  # by place
        self._places = np.full(slots.max(initial=-1) + 2, -1)  # by slot; the last entry is for "no slot"
        self._places[slots] = np.arange(len(slots))
        self._text_map: PointsToEmbeddings | None = None

    @classmethod
    def prepare(
        cls, method: Method, embeddings: Embeddings, slots: Slots, crops: Crops | None, file: Path
    ) -> Self:
        """Prepare on distinct images, and keep the result in `file` if that saves time."""
        space = method.prepare(_StoredViews(embeddings, slots), crops)
        crop_count = len(crops.cropped) if crops else 0
        if len(space.points) >= _WORTH_HALVING:
            space.points = space.points.half()
        if len(space.points) >= _WORTH_STORING:
            digests = torch.from_numpy(np.ascontiguousarray(embeddings.digests(slots)).view(np.uint8))
            try:  # safetensors writes beside the file, then renames
                save_file({**space.state(), "digests": digests, "crop_count": torch.tensor(crop_count)}, file)
                seal_file(file)
            except (OSError, SafetensorError) as error:
                _log.warning("The prepared folder was not cached in %s: %s", file, error)
        return cls(method, space, embeddings, slots, crop_count)

    @classmethod
    def restore(cls, method: Method, embeddings: Embeddings, file: Path) -> Self | None:
        """Return what `prepare` kept, or None if that is absent or damaged, or an embedding has gone."""
        with suppress(*_DAMAGED):
            if is_sealed(file):
                state = load_file(file)
                slots = embeddings.slots(state.pop("digests").numpy().view("V16"))
                crop_count = int(state.pop("crop_count"))
                if slots.min() >= 0:
                    return cls(method, method.restore(state), embeddings, slots, crop_count)
        return None

    def dump_space(self, model: Model) -> bytes:
        """Return all that judging a new image needs of the folder, in a few megabytes."""
        state = self.space.state()
        state["points"] = torch.empty(len(self.space.points), 0)  # only their number matters to a fit
        state["sample"] = self._sampled_bags[: max(_MOST_SAMPLED_VIEWS // self._embeddings.views, 1)]
        if model.reads_words:
            text_map = self._text_map_for(model)
            state["text_weights"] = text_map.weights
            state["text_bias"] = text_map.bias
        state = {name: tensor.clone(memory_format=torch.contiguous_format) for name, tensor in state.items()}
        return zlib.compress(save(state), level=1)  # a small folder's axes are mostly zeros

    @classmethod
    def load_space(cls, model: Model, method: Method, embeddings: Embeddings, data: bytes) -> Self | None:
        """Return an empty folder in the space that `dump_space` gave, or None if that does not fit."""
        with suppress(*_DAMAGED):
            state = load(zlib.decompressobj().decompress(data, _MOST_BYTES))
            sample = state.pop("sample")
            text_map = None
            if model.reads_words:
                reader = model.members[-1].trunk
                text_map = PointsToEmbeddings(state.pop("text_weights"), state.pop("text_bias"), reader)
            space = method.restore(state)
            if space.place(torch.ones(1, sum(model.parts))).isfinite().all():
                prepared = cls(method, space, embeddings, np.empty(0, np.int64))
                prepared._sampled_bags = sample
                prepared._text_map = text_map
                return prepared
        return None

    @property
    def is_borrowed(self) -> bool:
        """Whether the space came from a project file, and not from these images."""
        return not len(self.prepared_slots)

    def suits(self, slots: Slots, *, final: bool) -> bool:
        """Return whether preparing again on these distinct slots would be a waste.

        While a folder is being embedded, it is prepared each time it doubles. After that, results should not
        depend on the order of arrival, so only a large folder tolerates a few differences.
        """
        if self.is_borrowed:
            return False
        prepared = len(self.prepared_slots)
        places = self.index(slots)
        shared = np.count_nonzero((places >= 0) & (places < prepared))
        drift = (len(slots) + prepared - 2 * shared) / prepared
        if not final:
            return bool(drift < 1)
        return bool(drift <= (_TOLERATED_DRIFT if len(slots) >= _LARGE_FOLDER else 0))

    def index(self, slots: Slots) -> Rows:
        """Return each slot's place among the bags, or -1."""
        places = self._places  # another thread may be extending it
        return places[np.minimum(slots, len(places) - 1)]

    def extend(self, slots: Slots) -> None:
        """Place those of these slots that have no bag yet."""
        new = sorted_unique(slots[(slots >= 0) & (self.index(slots) < 0)])
        if not len(new):
            return
        start = len(self._slots) - len(self.prepared_slots)
        if start + len(new) > len(self._placed_bags):
            spare = self._placed_bags.new_empty(len(new) + start // 4, *self._placed_bags.shape[1:])
            self._placed_bags = torch.cat([self._placed_bags[:start], spare])
        for first in range(0, len(new), self._images_at_once):
            views = torch.from_numpy(self._embeddings.load_views(new[first : first + self._images_at_once]))
            bags = self.space.place(views.flatten(0, 1)).unflatten(0, views.shape[:2])
            self._placed_bags[start + first : start + first + len(bags)] = bags
        self._slots = np.append(self._slots, new)
        growth = max(new[-1] + 2 - len(self._places), 0)
        places = np.pad(self._places, (0, growth), constant_values=-1)
        places[new] = np.arange(len(self._slots) - len(new), len(self._slots))
        self._places = places

    def bags_of(self, slots: Slots, views: slice = slice(None)) -> Tensor:
        """Return the bags of slots that have one, shape [n, V, E]."""
        places = torch.from_numpy(self.index(slots))
        prepared = len(self.prepared_slots)
        if not prepared:
            return self._placed_bags[:, views].index_select(0, places).float()
        bags = self._prepared_bags[:, views].index_select(0, places.clamp(max=prepared - 1))
        is_placed = places >= prepared
        if is_placed.any():
            bags[is_placed] = self._placed_bags[places[is_placed] - prepared, views]
        return bags.float()

    def points_of(self, slots: Slots) -> Tensor:
        """Return the points of the whole images, shape [n, E]."""
        return self.bags_of(slots, slice(1))[:, 0]

    def slots_at(self, places: Rows) -> Slots:
        return self._slots[places]

    def embeddings_at(self, places: Rows) -> Tensor:
        """Return the embeddings of the whole images at some places, shape [n, D]."""
        return torch.from_numpy(self._embeddings.load(self._slots[places]))

    def chunks(self, slots: Slots) -> Iterator[tuple[Rows, Tensor]]:
        """Yield the rows of `slots` that have a bag, with their bags, a few thousand at a time."""
        placed = np.flatnonzero(self.index(slots) >= 0)
        for start in range(0, len(placed), self._images_at_once):
            rows = placed[start : start + self._images_at_once]
            yield rows, self.bags_of(slots[rows])

    def blocks(self, start: int) -> list[Tensor]:
        """Return views of all bags from the place `start` on, a few thousand each. They may be float16."""
        prepared = len(self.prepared_slots)
        placed = self._placed_bags[max(start - prepared, 0) : len(self._slots) - prepared]
        parts = self._prepared_bags[start:], placed
        return [block for part in parts if len(part) for block in part.split(self._images_at_once)]

    def gaps(self, slot: int, others: Slots) -> Floats:
        """Return the distance from one image to each of some others."""
        points = self.points_of(np.append(others, slot))
        gaps: Floats = points[:-1].sub_(points[-1]).norm(dim=1).numpy()
        return gaps

    def matches(self, model: Model, texts: list[str]) -> Linear:
        """Return the map from a point to the log-odds that each text describes it."""
        return self._text_map_for(model).matches(texts)

    @cached_property
    def statistics(self) -> FolderStatistics:
        """What detectors need of the folder."""
        return FolderStatistics.of(self.space, self._sampled_bags)

    @cached_property
    def landmark_neighbours(self) -> Rows:
        """The nearest others of the first n landmarks, among those, shape [n, k]."""
        return nearest_neighbours(self.space.landmarks[:SAMPLE_SIZE].float().numpy())

    @cached_property
    def _sampled_bags(self) -> Tensor:
        return self.bags_of(self._sample(SAMPLED_IMAGES))

    def _text_map_for(self, model: Model) -> PointsToEmbeddings:
        if self._text_map is None:
            slots = self._sample(max(LANDMARKS // self._embeddings.views, 1))
            embeddings = torch.from_numpy(self._embeddings.load_views(slots)).flatten(0, 1)
            self._text_map = PointsToEmbeddings.of(model, self.bags_of(slots).flatten(0, 1), embeddings)
        return self._text_map

    def _sample(self, count: int) -> Slots:
        """Return some prepared images, the same whatever the order in which they were embedded."""
        chosen: Slots = self.prepared_slots[sample_order(self._prepared_bags[:, 0])[:count].numpy()]
        return chosen
