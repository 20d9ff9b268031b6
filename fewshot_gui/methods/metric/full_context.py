"""Matching networks with full context embeddings (Vinyals et al. 2016).

A bidirectional LSTM lets each example see the others, and an LSTM with attention lets a query read them
before it is compared. The examples are read in order of their distance from their mean, so that the order
in which they were given does not matter.
"""

import torch
from torch import Tensor, nn

from fewshot_gui.methods.class_points import thinned
from fewshot_gui.methods.contract import Support
from fewshot_gui.methods.head import Rule
from fewshot_gui.methods.inputs import Inputs
from fewshot_gui.methods.metric.attention import Attention

_HIDDEN = 32
_READS = 3


class FullContext(Attention):
    def __init__(self, parts: tuple[int, ...], inputs: Inputs) -> None:
        super().__init__(parts, inputs)
        self.around = nn.LSTM(self.width, _HIDDEN, bidirectional=True)
        self.to_example = nn.Linear(2 * _HIDDEN, self.width, bias=False)
        self.reader = nn.LSTMCell(2 * self.width, _HIDDEN)
        self.to_query = nn.Linear(_HIDDEN, self.width, bias=False)

    def learn(self, support: Support) -> Rule:
        support, scale = thinned(support), self.width**0.5
        points = support.points.detach()
        # The sum breaks the tie between two examples, which are always equally far from their mean.
        order = ((points - points.mean(0)).norm(dim=1) + points.sum(1) / scale).argsort()
        examples = support.points[order]
        examples = examples + self.to_example(self.around(scale * examples)[0]) / scale
        attend = super().learn(Support(examples, support.labels[order], support.ways))

        def gaps(points: Tensor) -> Tensor:
            query, state = points, None
            for _ in range(_READS):
                read = (scale * query @ examples.T).softmax(1) @ examples
                state = self.reader(scale * torch.cat([points, read], 1), state)
                query = points + self.to_query(state[0]) / scale
            return attend(query)

        return gaps
