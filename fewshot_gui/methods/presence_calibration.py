"""The probability that a class is in an image, from a detector's score.

A person's answers are no random sample: ten of yes and ten of no say nothing about how common a class is.
The folder does. So a small meta-learned network compares the held-out scores of the answers with the scores
of the unanswered images, and gives the slope and the intercept of a logistic curve (Platt 1999).
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

_BINS = torch.linspace(-0.1, 1.1, 9)  # where 0 is the folder's lower quartile and 1 a typical yes
_FEATURES = 6 * len(_BINS) + 9
_HIDDEN = 48


@dataclass(frozen=True)
class ScoreSummary:
    """Histograms of one detector's scores, on a scale from `origin` to `origin + unit`."""

    features: Tensor  # [..., _FEATURES]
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
    return ScoreSummary(torch.cat(features), origin, unit)


def _histograms(scores: Tensor, floor: float) -> Tensor:
    """Return the logarithms of the share of the scores near each bin, then of the share above it."""
    offsets = (scores[:, None] - _BINS) / (_BINS[1] - _BINS[0])
    counts = torch.cat([(-offsets.square()).exp(), (3 * offsets).sigmoid()], 1).sum(0)
    return (counts / (len(scores) + 1) + floor).log() / 2 + 1


class Calibration(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        output = nn.Linear(_HIDDEN, 2)
        nn.init.zeros_(output.weight)
        nn.init.zeros_(output.bias)
        self.layers = nn.Sequential(
            nn.Linear(_FEATURES, _HIDDEN), nn.SiLU(), nn.Linear(_HIDDEN, _HIDDEN), nn.SiLU(), output
        )

    def forward(self, summary: ScoreSummary) -> tuple[Tensor, Tensor]:
        """Return the slope and the intercept that turn scores into log-odds."""
        steepness, halfway = self.layers(summary.features).unbind(-1)
        slope = 20 * (steepness - 0.5).sigmoid() / summary.unit
        return slope, 2 * halfway - slope * (summary.origin + summary.unit / 2)
