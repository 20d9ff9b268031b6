"""Latent embedding optimisation (Rusu et al. 2019): the inner loop runs on a short code for each class.

An encoder and a relation network give a distribution over codes, and a decoder turns a code into the
class's weights. Training samples the code, and keeps the encoder's near to the adapted one.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from fewshot_gui.methods.contract import Support
from fewshot_gui.methods.gradient.inner_loop import OUTPUT, Descending
from fewshot_gui.methods.gradient.learners import Weights
from fewshot_gui.methods.head import perceptron
from fewshot_gui.methods.inputs import Inputs

CODE = "code"
_DIVERGENCE = 1e-3
_ENCODER_PENALTY = 1e-2


class Leo(Descending):
    def __init__(self, parts: tuple[int, ...], inputs: Inputs) -> None:
        super().__init__(parts, inputs)
        code = self.width // 2
        self.encoder = nn.Parameter(nn.init.orthogonal_(torch.empty(code, self.width)))
        self.decoder = nn.Parameter(self.encoder.detach().clone())
        self.relation = perceptron(2 * code, 64, code, faint=True)
        self.log_spread = nn.Parameter(torch.full((code,), -2.0))

    def start(self, support: Support) -> Weights:
        scale = len(self.encoder) ** 0.5
        own = scale * normalize(support.means, dim=1) @ self.encoder.T
        pairs = torch.cat(torch.broadcast_tensors(own[:, None], own[None]), 2)
        code = own + self.relation(pairs).mean(1)
        if self.training:
            code = code + self.log_spread.exp() * torch.randn_like(code)
        return {CODE: code / scale / support.ways**0.5}

    def predict(self, weights: Weights, points: Tensor) -> Tensor:
        return self.classify({OUTPUT: weights[CODE] @ self.decoder}, normalize(points, dim=1))

    def objective(self, support: Support, queries: Tensor, answers: Tensor) -> Tensor:
        first, *_, last = self.descend(support)
        logits = self.logits(support, self.predict(last, queries))
        divergence = ((2 * self.log_spread).exp() / 2 - self.log_spread).mean() + first[
            CODE
        ].square().sum() / 2
        moved = (first[CODE] - last[CODE].detach()).square().sum()
        return cross_entropy(logits, answers) + _DIVERGENCE * divergence + _ENCODER_PENALTY * moved
