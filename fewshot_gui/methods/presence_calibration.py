"""The probability that a class is in an image, from a detector's score.

A person's answers are no random sample: ten of yes and ten of no say nothing about how common a class is.
The folder does. So a small meta-learned network compares the held-out scores of the answers with the scores
of the unanswered images, and gives the slope and the intercept of a logistic curve. It mixes a curve of its
own with two that are fitted to the answers, and that become exact as these grow: Platt's (1999), if the
answers were chosen at random or by score, and that curve shifted to the folder's share of the class
(Saerens et al. 2002), if they were chosen by class.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

_BINS = torch.linspace(-0.1, 1.1, 9)  # where 0 is the folder's lower quartile and 1 a typical yes
_FEATURES = 6 * len(_BINS) + 14
_HIDDEN = 48
_PRIOR_CURVE, _PRIOR_PRECISION = np.array([8.0, 0.0]), np.array([0.05, 0.15])
_NEWTON_STEPS = 8
_EM_STEPS = 10

Scores = NDArray[np.float64]


@dataclass(frozen=True)
class ScoreSummary:
    """Histograms of one detector's scores, on a scale from `origin` to `origin + unit`."""

    features: Tensor  # [..., _FEATURES]
    curves: Tensor  # [..., 2, 2] the slope and the log-odds halfway up of the two fitted curves
    origin: Tensor
    unit: Tensor


def summarise(fitted_yes: Tensor, yes: Tensor, no: Tensor, unanswered: Tensor, views: int) -> ScoreSummary:
    """Summarise the scores of the answers and of a sample of the folder. `yes` and `no` are held out."""
    origin = torch.cat([unanswered, no, torch.zeros(1)]).quantile(0.25)
    unit = ((fitted_yes.mean() + yes.mean()) / 2 - origin).clamp(min=0.5)
    yes, no, unanswered = ((scores - origin) / unit for scores in (yes, no, unanswered))
    # The folder's size is capped, or the network would recognise the large training sets by it.
    counts = torch.tensor([len(yes), len(no), min(len(unanswered), 100), views])
    features = [
        counts.log1p() / 2 - 1,
        torch.stack(
            [unit.log(), 1 / counts[0], yes.mean(), 3 * yes.std(correction=0), no.sum() / (len(no) + 1)]
        ),
        _histograms(yes, floor=0.3 / (len(yes) + 1)),
        _histograms(no, floor=0.3 / (len(no) + 1)),
        _histograms(unanswered, floor=0.003),
    ]
    curves, shares = _fit_curves(*(scores.double().numpy() - 0.5 for scores in (yes, no, unanswered)))
    features += [curves[:1, 0] / 10 - 1, curves[:, 1] / 3, shares / 3]
    return ScoreSummary(torch.cat(features), curves, origin, unit)


def _fit_curves(yes: Scores, no: Scores, unanswered: Scores) -> tuple[Tensor, Tensor]:
    """Return the two curves, shape [2, 2], and the log-odds of the share that each finds in the folder."""
    from scipy.special import expit, logit  # slow to import, and most projects do without

    points = np.column_stack([np.concatenate([yes, no]), np.ones(len(yes) + len(no))])
    truth, curve = np.arange(len(points)) < len(yes), np.zeros(2)
    for _ in range(_NEWTON_STEPS):
        fitted = expit(points @ curve)
        hessian = points.T * (fitted * (1 - fitted)) @ points + np.diag(_PRIOR_PRECISION)
        curve += np.linalg.solve(
            hessian, points.T @ (truth - fitted) + _PRIOR_PRECISION * (_PRIOR_CURVE - curve)
        )

    def share(shift: float) -> float:
        return float(
            logit((expit(curve[0] * unanswered + curve[1] + shift).sum() + 0.5) / (len(unanswered) + 1))
        )

    answered, shift = np.log((len(yes) + 0.5) / (len(no) + 0.5)), 0.0
    for _ in range(_EM_STEPS):
        shift = share(shift) - answered
    curves = torch.tensor(np.stack([curve, curve + np.array([0, shift])])).float()
    return curves, torch.tensor([share(0), share(shift)])


def _histograms(scores: Tensor, floor: float) -> Tensor:
    """Return the logarithms of the share of the scores near each bin, then of the share above it."""
    offsets = (scores[:, None] - _BINS) / (_BINS[1] - _BINS[0])
    counts = torch.cat([(-offsets.square()).exp(), (3 * offsets).sigmoid()], 1).sum(0)
    return (counts / (len(scores) + 1) + floor).log() / 2 + 1


class PresenceCalibration(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        output = nn.Linear(_HIDDEN, 5)
        nn.init.zeros_(output.weight)
        nn.init.zeros_(output.bias)
        self.layers = nn.Sequential(
            nn.Linear(_FEATURES, _HIDDEN), nn.SiLU(), nn.Linear(_HIDDEN, _HIDDEN), nn.SiLU(), output
        )

    def forward(self, summary: ScoreSummary) -> tuple[Tensor, Tensor]:
        """Return the slope and the intercept that turn scores into log-odds."""
        outputs = self.layers(summary.features)
        own = torch.stack([24 * (outputs[..., 0] - 0.7).sigmoid(), 2 * outputs[..., 1]], -1)
        curves = torch.cat([own[..., None, :], summary.curves], -2)
        steepness, halfway = (outputs[..., 2:, None].softmax(-2) * curves).sum(-2).unbind(-1)
        slope = steepness.clamp(min=0.5) / summary.unit  # wrong answers must not reverse the ranking
        return slope, halfway - slope * (summary.origin + summary.unit / 2)
