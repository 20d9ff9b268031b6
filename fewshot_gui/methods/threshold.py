"""The threshold for unknown: the distance beyond which an image is of no class that has an example."""

import math

import torch
from torch import Tensor, nn

from fewshot_gui.methods.by_shots import ByShots
from fewshot_gui.methods.contract import Support


class UnknownThreshold(nn.Module):
    """Predicts the threshold from how alike the examples are, and how near to them the folder is."""

    def __init__(self) -> None:
        super().__init__()
        self.weights = ByShots(base=0.0, cohesion=0.0, median=0.0, best=0.0, ways=0.0)
        # With one class, most of the folder is unlike it, so the same signs mean something else.
        self.weights_for_one = ByShots(base=0.0, cohesion=-1.0, median=0.0, best=0.0, ways=0.0)

    def forward(self, support: Support, distances: Tensor) -> Tensor:
        """Return the distance that counts as 1, from the landmarks' [L] distances to their nearest class."""
        weight = (self.weights if support.ways > 1 else self.weights_for_one)(support)
        median, best = distances.detach().quantile(torch.tensor([0.5, 0.15]))
        exponent: Tensor = (
            weight["base"]
            + weight["cohesion"] * support.held_out[0]
            + weight["median"] * (median - 0.7)
            + weight["best"] * (best - 0.5)
            + weight["ways"] * math.log(min(support.ways, 20) / 8) / 4
        )
        return (exponent / 4).exp()
