"""The inner loop of every gradient method: a few steps of descent on the examples."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor

from fewshot_gui.methods.contract import Support
from fewshot_gui.methods.gradient.learners import Convolutional, Dense, Weights
from fewshot_gui.methods.head import ByOdds, Rule
from fewshot_gui.methods.inputs import Inputs

RATE = 0.1
GAIN = 8.0  # of the output layer, whose inputs have unit length
OUTPUT = "output"


class Descending(ByOdds):
    """A head that takes gradient steps. Subclasses give the start, and may change the loss or the step."""

    second_order = True
    steps = 4

    @abstractmethod
    def start(self, support: Support) -> Weights:
        """Return the starting values of the weights that are adapted."""

    @abstractmethod
    def predict(self, weights: Weights, points: Tensor) -> Tensor:
        """Return the logits, shape [n, C]."""

    def losses(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Return the inner loop's loss on each example, shape [S]."""
        return -logits.log_softmax(1).gather(1, labels[:, None])[:, 0]

    def direction(self, name: str, gradient: Tensor) -> Tensor:
        """Return what a step subtracts from one tensor of weights, before the rate."""
        return gradient

    def classify(self, weights: Weights, features: Tensor) -> Tensor:
        """Return the logits, with a gain that makes a step move them as far for any number of classes."""
        logits: Tensor = features @ weights[OUTPUT].T * (GAIN * len(weights[OUTPUT]) ** 0.5)
        return logits

    def step(self, weights: Weights, support: Support, *, second_order: bool) -> Weights:
        shares = 1 / (support.counts[support.labels] * support.ways)  # each class has the same weight

        def loss(weights: Weights) -> Tensor:
            return shares @ self.losses(self.predict(weights, support.points), support.labels)

        with torch.set_grad_enabled(second_order and torch.is_grad_enabled()):
            slopes = torch.func.grad(loss)(weights)
        return {name: weight - RATE * self.direction(name, slopes[name]) for name, weight in weights.items()}

    def descend(self, support: Support) -> Iterator[Weights]:
        """Yield the weights at the start, and after each step."""
        weights = self.start(support)
        yield weights
        for _ in range(self.steps):
            weights = self.step(weights, support, second_order=self.second_order)
            yield weights

    def adapt(self, support: Support) -> Weights:
        *_, weights = self.descend(support)
        return weights

    def learn(self, support: Support) -> Rule:
        return partial(self.predict, self.adapt(support))


class GradientMethod(Descending):
    """A head that adapts a whole network: a Conv-4 on pixels, or else a small one on embeddings.

    The output layer starts at zero. So it can have any number of classes, in any order, and the first step
    already turns it into a classifier by class means.
    """

    def __init__(self, parts: tuple[int, ...], inputs: Inputs) -> None:
        super().__init__(parts, inputs)
        self.learner = Convolutional(self.width) if inputs is Inputs.PIXELS else Dense(self.width)
        if inputs is Inputs.PIXELS:
            self.steps = 2

    def start(self, support: Support) -> Weights:
        return {**self.learner.start, OUTPUT: torch.zeros(support.ways, self.learner.width)}

    def between(self, layer: int, outputs: Tensor) -> Tensor:
        """What follows each layer of the learner, and is not adapted."""
        return outputs

    def predict(self, weights: Weights, points: Tensor) -> Tensor:
        return self.classify(weights, self.learner.features(weights, points, self.between))
