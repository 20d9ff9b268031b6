"""Meta-curvature (Park and Oliva 2019): MAML whose gradients pass through a learned matrix along each axis.

The axes are a layer's outputs, its inputs and the positions of its filter. Together the matrices are a
Kronecker-factored preconditioner. The output layer has none across classes, whose number is not fixed.
"""

import torch
from torch import Tensor, nn

from fewshot_gui.methods.gradient.inner_loop import OUTPUT, GradientMethod
from fewshot_gui.methods.inputs import Inputs


class MetaCurvature(GradientMethod):
    def __init__(self, parts: tuple[int, ...], inputs: Inputs) -> None:
        super().__init__(parts, inputs)
        sizes = {
            f"{name}_{axis}": size
            for name, weight in self.learner.start.items()
            for axis, size in enumerate(_by_axes(weight).shape)
        }
        sizes[f"{OUTPUT}_1"] = self.learner.width
        self.curvatures = nn.ParameterDict({key: torch.eye(size) for key, size in sizes.items()})

    def direction(self, name: str, gradient: Tensor) -> Tensor:
        turned = _by_axes(gradient)
        for axis in range(turned.ndim):
            key = f"{name}_{axis}"
            if key in self.curvatures:
                turned = (turned.movedim(axis, -1) @ self.curvatures[key].T).movedim(-1, axis)
        return turned.reshape(gradient.shape)


def _by_axes(weights: Tensor) -> Tensor:
    return weights.flatten(2) if weights.ndim > 2 else weights
