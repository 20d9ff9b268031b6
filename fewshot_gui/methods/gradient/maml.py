"""Model-agnostic meta-learning (Finn et al. 2017): learn the weights from which a few steps work best."""

from fewshot_gui.methods.gradient.inner_loop import GradientMethod


class Maml(GradientMethod):
    """MAML, whose meta-gradient passes through the steps."""


class FirstOrderMaml(GradientMethod):
    """First-order MAML, whose meta-gradient is the queries' gradient at the adapted weights."""

    second_order = False
