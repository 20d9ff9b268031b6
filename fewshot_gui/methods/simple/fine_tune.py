"""A small network on the embeddings, trained on the examples from a random start."""

from fewshot_gui.methods.gradient.inner_loop import GradientMethod
from fewshot_gui.methods.inputs import Inputs


class FineTune(GradientMethod):
    second_order = False

    def __init__(self, parts: tuple[int, ...], inputs: Inputs) -> None:
        super().__init__(parts, inputs)
        self.steps = 20
        self.learner.requires_grad_(False)
