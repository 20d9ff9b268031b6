import math

import pytest
import torch

from fewshot_gui.methods.calibration import best_log_sharpness


@pytest.mark.parametrize("true_log", [0.2, 0.3, 0.4, 0.5])
def test_many_labels_give_the_sharpness_between_the_steps_that_are_tried(true_log):
    generator = torch.Generator().manual_seed(0)
    logits = 2 * torch.randn(20_000, 10, generator=generator)
    labels = torch.multinomial((math.exp(true_log) * logits).softmax(1), 1, generator=generator)[:, 0]
    found = best_log_sharpness(logits, labels, interpolate=True)
    assert float(found) == pytest.approx(true_log, abs=0.03)
