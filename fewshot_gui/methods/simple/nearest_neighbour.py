"""The class of the nearest example, by Euclidean distance."""

import torch

from fewshot_gui.methods.contract import Support
from fewshot_gui.methods.head import ByDistance, Rule, square_gaps


class NearestNeighbour(ByDistance):
    def learn(self, support: Support) -> Rule:
        classes = [support.points[support.labels == label] for label in range(support.ways)]
        return lambda points: torch.stack([square_gaps(points, members).amin(1) for members in classes], 1)
