"""Stacking (Wolpert 1992): how far to trust each of several classifiers, from their left-out logits."""

import torch
from torch import Tensor

_PRIOR = 15.0  # the precision with which each weight is held to 1, so a few examples change little
_STEPS = 5


def stacking_weights(logits: Tensor, labels: Tensor) -> Tensor:
    """Return the [K] weights under which the sum of K classifiers' [K, n, C] logits best gives the labels.

    It is logistic regression on K numbers, solved by Newton's method.
    """
    weights, own = torch.ones(len(logits)), logits[:, torch.arange(len(labels)), labels]
    for _ in range(_STEPS):
        probabilities = torch.tensordot(weights, logits, 1).softmax(1)
        weighted = logits * probabilities
        means = weighted.sum(2)
        gradient = (means - own).sum(1) + _PRIOR * (weights - 1)
        hessian = (
            weighted.flatten(1) @ logits.flatten(1).T - means @ means.T + _PRIOR * torch.eye(len(logits))
        )
        weights = (weights - torch.linalg.solve(hessian, gradient).clamp(-0.5, 0.5)).clamp(min=0.1)
    return weights
