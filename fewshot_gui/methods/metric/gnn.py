"""Graph networks (Garcia and Bruna 2018): labels travel along edges that a network weighs.

Each layer scores pairs of nodes from their absolute difference, and mixes every node's features and class
beliefs with its neighbours'. Unlike the paper's, it treats all classes alike, so that there can be any
number, and no message leaves a query, so that the examples' graph is computed once for a whole folder.
"""

import torch
from torch import Tensor, nn

from fewshot_gui.methods.class_points import thinned
from fewshot_gui.methods.contract import Support
from fewshot_gui.methods.head import ByOdds, Rule, perceptron, square_gaps
from fewshot_gui.methods.inputs import Inputs

_LAYERS = 2
_KEY = 16

Nodes = tuple[Tensor, Tensor]  # [n, E] features and [n, C] beliefs


class Layer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.key = nn.Linear(width, _KEY, bias=False)
        self.edge = perceptron(_KEY, _KEY, 1, faint=True)
        self.log_focus = nn.Parameter(torch.tensor(0.2))
        self.trust_logit = nn.Parameter(torch.tensor(0.0))

    def edges(self, features: Tensor, examples: Tensor, prior: Tensor) -> Tensor:
        """Return [n, S] edge weights that sum to 1. The prior gives each class the same weight."""
        differences = (self.key(features)[:, None] - self.key(examples)).abs() * features.shape[1] ** 0.5
        nearness = -(10 * self.log_focus).exp() * square_gaps(features, examples)
        scores: Tensor = self.edge(differences)[:, :, 0] + nearness + prior
        return scores.softmax(1)


class Gnn(ByOdds):
    def __init__(self, parts: tuple[int, ...], inputs: Inputs) -> None:
        super().__init__(parts, inputs)
        self.layers = nn.ModuleList(Layer(self.width) for _ in range(_LAYERS))
        self.mixing = nn.Parameter(torch.full((self.width,), 0.3))

    def learn(self, support: Support) -> Rule:
        support = thinned(support)
        prior = -support.counts[support.labels].log()
        graph: list[Nodes] = [(support.points, support.members)]
        layers = [layer for layer in self.layers if isinstance(layer, Layer)]

        def convolve(layer: Layer, nodes: Nodes, examples: Nodes) -> Nodes:
            edges = layer.edges(nodes[0], examples[0], prior)
            beliefs = torch.lerp(nodes[1], edges @ examples[1], (10 * layer.trust_logit).sigmoid())
            return torch.lerp(nodes[0], edges @ examples[0], self.mixing), beliefs

        for layer in layers[:-1]:
            graph.append(convolve(layer, graph[-1], graph[-1]))

        def log_beliefs(points: Tensor) -> Tensor:
            nodes = points, points.new_zeros(len(points), support.ways)
            for layer, examples in zip(layers, graph, strict=True):
                nodes = convolve(layer, nodes, examples)
            return (nodes[1] + 1e-9).log()

        return log_beliefs
