"""Logistic regression on embeddings of unit length (Tian et al. 2020). Each class has the same weight."""

from torch import Tensor
from torch.nn.functional import normalize

from fewshot_gui.methods.contract import Support
from fewshot_gui.methods.head import ByOdds, Rule, spectral_norm

PENALTY = 0.02  # on half the squared weights, beside the sum over classes of their mean loss
_STEPS = 60


class LinearProbe(ByOdds):
    def learn(self, support: Support) -> Rule:
        weights = regress(support)
        return lambda points: normalize(points, dim=1) @ weights


def regress(support: Support) -> Tensor:
    """Return [E, C] weights, by Nesterov's method for a strongly convex loss."""
    points, targets = normalize(support.points, dim=1), support.members
    weighted = points.T / support.counts[support.labels]
    curvature = spectral_norm(points * support.counts[support.labels, None].rsqrt()) ** 2 / 2 + PENALTY
    momentum = 1 - 2 / ((curvature / PENALTY).sqrt() + 1)
    weights = ahead = points.new_zeros(points.shape[1], support.ways)
    for _ in range(_STEPS):
        slope = weighted @ ((points @ ahead).softmax(1) - targets) + PENALTY * ahead
        weights, last = ahead - slope / curvature, weights
        ahead = weights + momentum * (weights - last)
    return weights
