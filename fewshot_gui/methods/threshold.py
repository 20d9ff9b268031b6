"""Where a class ends: the likeness below which an image is of no class that has an example."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, normalize

from fewshot_gui.methods.by_shots import ByShots
from fewshot_gui.methods.contract import Support


def held_out(support: Support) -> tuple[Tensor, Tensor]:
    """How examples fare against the plain means of the other examples. Zeros if each is alone.

    Gives their mean cosine to their own class, and how far above a half their soft accuracy is.
    """
    points, labels, means = support.points.detach(), support.labels, support.means.detach()
    if not (usable := support.counts[labels] > 1).any():
        return torch.zeros(()), torch.zeros(())
    own = cosine_similarity(points, (means * support.counts[:, None])[labels] - points)
    cosines = (normalize(points, dim=1) @ normalize(means, dim=1).T).scatter(1, labels[:, None], own[:, None])
    right = (30 * cosines).softmax(1).gather(1, labels[:, None])[:, 0]
    share = usable.float().mean()  # a lone example has no say, and a few others should not have it all
    return share * own[usable].mean(), share * (right[usable].mean() - 0.5)


class Reach(nn.Module):
    """Learns to foresee it from how alike the examples are, and how like them the folder is."""

    def __init__(self) -> None:
        super().__init__()
        self.weights = ByShots(base=0.0, cohesion=0.0, median=0.0, best=0.0, ways=0.0)
        # With one class, most of the folder is unlike it, so the same signs mean something else.
        self.weights_for_one = ByShots(base=0.0, cohesion=-1.0, median=0.0, best=0.0, ways=0.0)

    def forward(self, support: Support, distances: Tensor) -> Tensor:
        """The distance that is to count as 1, from the [L] distances of landmarks to their nearest class."""
        weight = (self.weights if support.ways > 1 else self.weights_for_one)(support)
        median, best = distances.detach().quantile(torch.tensor([0.5, 0.15]))
        exponent: Tensor = (
            weight["base"]
            + weight["cohesion"] * held_out(support)[0]
            + weight["median"] * (median - 0.7)
            + weight["best"] * (best - 0.5)
            + weight["ways"] * math.log(min(support.ways, 20) / 8) / 4
        )
        return (exponent / 4).exp()
