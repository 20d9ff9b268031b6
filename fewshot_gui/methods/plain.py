"""The space of a head that was trained together with its trunk: the embeddings as they come."""

from dataclasses import dataclass
from typing import Self

from torch import Tensor

from fewshot_gui.methods.contract import Rows, Space
from fewshot_gui.methods.folder import map_rows, sample_rows

_LANDMARKS = 256


def as_points(embeddings: Tensor) -> Tensor:
    """Return points of about unit length, for embeddings whose numbers are of about unit size."""
    points: Tensor = embeddings.float() * embeddings.shape[1] ** -0.5
    return points


@dataclass
class Plain(Space):
    landmarks: Tensor
    points: Tensor

    @classmethod
    def of(cls, embeddings: Rows) -> Self:
        return cls(as_points(sample_rows(embeddings, _LANDMARKS)), map_rows(as_points, embeddings))

    def place(self, embeddings: Tensor) -> Tensor:
        return as_points(embeddings)
