"""T-nets (Lee and Choi 2018): each layer is followed by a linear map that only the outer loop changes.

A step on the layer then moves its outputs in a metric that was meta-learned.
"""

import torch
from torch import Tensor, nn

from fewshot_gui.methods.gradient.inner_loop import GradientMethod
from fewshot_gui.methods.inputs import Inputs


class TNet(GradientMethod):
    def __init__(self, parts: tuple[int, ...], inputs: Inputs) -> None:
        super().__init__(parts, inputs)
        self.maps = nn.ParameterList(torch.eye(channels) for channels in self.learner.channels)

    def between(self, layer: int, outputs: Tensor) -> Tensor:
        mapped: Tensor = (
            self.maps[layer] @ outputs.flatten(2) if outputs.ndim > 2 else outputs @ self.maps[layer].T
        )
        return mapped.reshape(outputs.shape)
