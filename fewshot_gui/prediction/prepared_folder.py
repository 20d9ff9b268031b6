"""A folder as one method sees it, addressed by the slots of its embeddings."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from fewshot_gui.backbones import Embeddings
from fewshot_gui.methods.contract import Method, Space
from fewshot_gui.methods.folder import sample_order
from fewshot_gui.methods.presence import SURVEYED, Survey
from fewshot_gui.methods.space import LANDMARKS
from fewshot_gui.methods.words import Bridge

_log = logging.getLogger(__name__)

_CHUNK = 4096
_WORTH_STORING = 2000  # images; fewer are prepared again in a moment
_LARGE = 20_000
_TOLERATED_DRIFT = 0.02

Slots = NDArray[np.int64]


@dataclass(frozen=True)
class _StoredRows:
    """The views of each image in turn."""

    embeddings: Embeddings
    slots: Slots

    def __len__(self) -> int:
        return len(self.slots) * self.embeddings.views

    def __getitem__(self, rows: Tensor, /) -> Tensor:
        image, view = np.divmod(rows.numpy(), self.embeddings.views)
        return torch.from_numpy(self.embeddings.load(self.slots[image], view))


class PreparedFolder:
    """The points of the prepared images, then those of images placed among them later. It only grows.

    An image is a bag of V points, one for each view. The first is its own point.
    """

    def __init__(self, method: Method, space: Space, embeddings: Embeddings, slots: Slots) -> None:
        self.method = method
        self.space = space
        self.views = embeddings.views
        self._embeddings = embeddings
        self._prepared = len(slots)
        self._slots = slots
        self._bags: Tensor = space.points.unflatten(0, (len(slots), embeddings.views))
        self._chunk = max(_CHUNK // embeddings.views, 1)
        self._placed = self._bags[:0]  # has spare rows at its end
        self._count = len(slots)
        self._index = np.full(slots.max() + 2, -1)  # by slot; the last entry answers for "no slot"
        self._index[slots] = np.arange(len(slots))

    @classmethod
    def prepare(
        cls, method: Method, embeddings: Embeddings, slots: Slots, digests: NDArray[np.void], file: Path
    ) -> Self:
        """Prepare on distinct images, and keep the result in `file` if that saves time."""
        space = method.prepare(_StoredRows(embeddings, slots))
        if len(space.points) >= _WORTH_STORING:
            try:  # safetensors writes beside the file, then renames
                save_file({**space.state(), "digests": torch.from_numpy(digests.view(np.uint8))}, file)
            except (OSError, SafetensorError) as error:
                _log.warning("The prepared folder was not cached in %s: %s", file, error)
        return cls(method, space, embeddings, slots)

    @classmethod
    def restore(cls, method: Method, embeddings: Embeddings, file: Path) -> Self | None:
        with suppress(OSError, SafetensorError, KeyError, TypeError, ValueError):
            state = load_file(file)
            slots = embeddings.slots(state.pop("digests").numpy().view("V16"))
            if slots.min() >= 0:
                return cls(method, method.restore(state), embeddings, slots)
        return None

    def __len__(self) -> int:
        return self._count

    def suits(self, slots: Slots, *, final: bool) -> bool:
        """Whether preparing again on these distinct slots would be a waste.

        While a folder is being read, it is prepared each time it doubles. Once it has been read, results
        should not depend on the order of arrival; only a large folder tolerates a few differences.
        """
        index = self.index(slots)
        shared = np.count_nonzero((index >= 0) & (index < self._prepared))
        drift = (len(slots) + self._prepared - 2 * shared) / self._prepared
        return bool(drift <= (_TOLERATED_DRIFT if len(slots) >= _LARGE else 0) if final else drift < 1)

    def index(self, slots: Slots) -> NDArray[np.int64]:
        """Each slot's place among the points, or -1."""
        table = self._index  # another thread may be extending it
        return table[np.minimum(slots, len(table) - 1)]

    def extend(self, slots: Slots) -> None:
        """Place those of these slots that have no point yet."""
        new = np.unique(slots[(slots >= 0) & (self.index(slots) < 0)])
        if not len(new):
            return
        start = self._count - self._prepared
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

    def take(self, index: NDArray[np.int64], views: slice = slice(None)) -> Tensor:
        """[n, V, E]"""
        rows = torch.from_numpy(index)
        bags = self._bags[rows.clamp(max=self._prepared - 1), views]
        later = rows >= self._prepared
        bags[later] = self._placed[rows[later] - self._prepared, views]
        return bags

    def bags_of(self, slots: Slots) -> Tensor:
        """[n, V, E], for slots that have a point."""
        return self.take(self.index(slots))

    def points_of(self, slots: Slots) -> Tensor:
        """[n, E], likewise."""
        return self.take(self.index(slots), slice(1))[:, 0]

    def blocks(self, start: int = 0) -> list[Tensor]:
        """The bags from `start` on, in order, in blocks that are small enough to work on."""
        first_placed = max(start - self._prepared, 0)
        parts = self._bags[start:], self._placed[first_placed : self._count - self._prepared]
        return [block for part in parts if len(part) for block in part.split(self._chunk)]

    @cached_property
    def survey(self) -> Survey:
        return Survey.of(self.space, self.bags_of(self._sample(SURVEYED)))

    @cached_property
    def bridge(self) -> Bridge:
        slots = self._sample(max(LANDMARKS // self._embeddings.views, 1))
        embeddings = torch.from_numpy(self._embeddings.load_views(slots))
        return Bridge.of(self.bags_of(slots).flatten(0, 1), embeddings.flatten(0, 1))

    def _sample(self, count: int) -> Slots:
        """Some prepared images, whatever the order in which they were read."""
        chosen: Slots = self._slots[sample_order(self._bags[:, 0])[:count].numpy()]
        return chosen
