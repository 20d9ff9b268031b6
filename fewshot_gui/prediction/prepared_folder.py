"""A folder's embeddings as points in a method's space, and the cache file that keeps them.

Shapes: E is the width of a point. An image has V views, the whole first. Its V points are its bag.
"""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save, save_file
from torch import Tensor

from fewshot_gui.backbones import Embeddings, Model
from fewshot_gui.backbones.storage import is_sealed, seal_file
from fewshot_gui.images import digest
from fewshot_gui.items import Floats, Rows
from fewshot_gui.methods.contract import Method, Space
from fewshot_gui.methods.folder import sample_order
from fewshot_gui.methods.linear import Linear
from fewshot_gui.methods.presence import SAMPLED_IMAGES, FolderStatistics
from fewshot_gui.methods.space import LANDMARKS
from fewshot_gui.methods.words import PointsToEmbeddings
from fewshot_gui.prediction.training_set import Slots

_log = logging.getLogger(__name__)

_CHUNK = 4096  # views
_WORTH_STORING = 2000  # points; fewer are prepared again in a moment
_WORTH_HALVING = 200_000  # points, from which they are kept in float16
_LARGE = 20_000
_TOLERATED_DRIFT = 0.02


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

    def __init__(self, method: Method, space: Space, embeddings: Embeddings, slots: Slots) -> None:
        self.method, self.space = method, space
        self._embeddings, self._slots = embeddings, slots
        self._chunk = max(_CHUNK // embeddings.views, 1)  # images
        self._bags: Tensor = space.points.unflatten(0, (len(slots), embeddings.views))
        self._placed = self._bags[:0]  # has spare rows at its end
        self._count = len(slots)
        self._text_map: PointsToEmbeddings | None = None
        self._index = np.full(slots.max() + 2, -1)  # by slot; the last entry answers for "no slot"
        self._index[slots] = np.arange(len(slots))

    @classmethod
    def prepare(cls, method: Method, embeddings: Embeddings, slots: Slots, file: Path) -> Self:
        """Prepare on distinct images, and keep the result in `file` if that saves time."""
        space = method.prepare(_StoredViews(embeddings, slots))
        if len(space.points) >= _WORTH_HALVING:
            space.points = space.points.half()
        if len(space.points) >= _WORTH_STORING:
            digests = torch.from_numpy(np.ascontiguousarray(embeddings.digests(slots)).view(np.uint8))
            try:  # safetensors writes beside the file, then renames
                save_file({**space.state(), "digests": digests}, file)
                seal_file(file)
            except (OSError, SafetensorError) as error:
                _log.warning("The prepared folder was not cached in %s: %s", file, error)
        return cls(method, space, embeddings, slots)

    @classmethod
    def restore(cls, method: Method, embeddings: Embeddings, file: Path) -> Self | None:
        """Return what `prepare` kept, or None if that is absent or damaged, or an embedding has gone."""
        with suppress(OSError, SafetensorError, KeyError, TypeError, ValueError):
            if is_sealed(file):
                state = load_file(file)
                slots = embeddings.slots(state.pop("digests").numpy().view("V16"))
                if slots.min() >= 0:
                    return cls(method, method.restore(state), embeddings, slots)
        return None

    def suits(self, slots: Slots, *, final: bool) -> bool:
        """Return whether preparing again on these distinct slots would be a waste.

        While a folder is being embedded, it is prepared each time it doubles. After that, results should not
        depend on the order of arrival, so only a large folder tolerates a few differences.
        """
        index, prepared = self.index(slots), len(self._bags)
        drift = (len(slots) + prepared - 2 * np.count_nonzero((index >= 0) & (index < prepared))) / prepared
        return bool(drift <= (_TOLERATED_DRIFT if len(slots) >= _LARGE else 0) if final else drift < 1)

    def index(self, slots: Slots) -> Rows:
        """Return each slot's place among the bags, or -1."""
        table = self._index  # another thread may be extending it
        return table[np.minimum(slots, len(table) - 1)]

    def extend(self, slots: Slots) -> None:
        """Place those of these slots that have no bag yet."""
        new = np.unique(slots[(slots >= 0) & (self.index(slots) < 0)])
        if not len(new):
            return
        start = self._count - len(self._bags)
        if start + len(new) > len(self._placed):
            spare = self._placed.new_empty(len(new) + start // 4, *self._placed.shape[1:])
            self._placed = torch.cat([self._placed[:start], spare])
        for first in range(0, len(new), self._chunk):
            views = torch.from_numpy(self._embeddings.load_views(new[first : first + self._chunk]))
            points = self.space.place(views.flatten(0, 1))
            self._placed[start + first : start + first + len(views)] = points.unflatten(0, views.shape[:2])
        self._index = np.pad(self._index, (0, max(new[-1] + 2 - len(self._index), 0)), constant_values=-1)
        self._index[new] = self._count + np.arange(len(new))
        self._count += len(new)

    def bags_of(self, slots: Slots, views: slice = slice(None)) -> Tensor:
        """Return the bags of slots that have one, shape [n, V, E]."""
        index, prepared = torch.from_numpy(self.index(slots)), len(self._bags)
        bags = self._bags[:, views].index_select(0, index.clamp(max=prepared - 1))
        if (later := index >= prepared).any():
            bags[later] = self._placed[index[later] - prepared, views]
        return bags.float()

    def points_of(self, slots: Slots) -> Tensor:
        """Return the points of the whole images, shape [n, E]."""
        return self.bags_of(slots, slice(1))[:, 0]

    def chunks(self, slots: Slots) -> Iterator[tuple[Rows, Tensor]]:
        """Yield the places in `slots` of those that have a bag, with their bags, a few thousand at a time."""
        placed = np.flatnonzero(self.index(slots) >= 0)
        for start in range(0, len(placed), self._chunk):
            yield (rows := placed[start : start + self._chunk]), self.bags_of(slots[rows])

    def blocks(self, start: int) -> list[Tensor]:
        """Return views of all bags from the place `start` on, a few thousand each. They may be float16."""
        prepared = len(self._bags)
        parts = self._bags[start:], self._placed[max(start - prepared, 0) : self._count - prepared]
        return [block for part in parts if len(part) for block in part.split(self._chunk)]

    def gaps(self, slot: int, others: Slots) -> Floats:
        """Return the distance from one image to each of some others."""
        points = self.points_of(np.append(others, slot))
        gaps: Floats = points[:-1].sub_(points[-1]).norm(dim=1).numpy()
        return gaps

    def matches(self, model: Model, texts: list[str]) -> Linear:
        """Return the map from a point to the log-odds that each text describes it."""
        if self._text_map is None:
            slots = self._sample(max(LANDMARKS // self._embeddings.views, 1))
            embeddings = torch.from_numpy(self._embeddings.load_views(slots)).flatten(0, 1)
            self._text_map = PointsToEmbeddings.of(model, self.bags_of(slots).flatten(0, 1), embeddings)
        return self._text_map.matches(texts)

    @cached_property
    def statistics(self) -> FolderStatistics:
        """What detectors need of the folder."""
        return FolderStatistics.of(self.space, self.bags_of(self._sample(SAMPLED_IMAGES)))

    def _sample(self, count: int) -> Slots:
        """Return some prepared images, the same whatever the order in which they were embedded."""
        chosen: Slots = self._slots[sample_order(self._bags[:, 0])[:count].numpy()]
        return chosen
