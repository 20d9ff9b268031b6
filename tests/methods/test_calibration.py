import math

import pytest
import torch

from fewshot_gui.backbones import load_model
from fewshot_gui.methods import load_method
from fewshot_gui.methods.calibration import best_log_sharpness
from fewshot_gui.methods.contract import Support
from tests.methods.generated import long_tail


@pytest.mark.parametrize("true_log", [0.2, 0.3, 0.4, 0.5])
def test_many_labels_give_the_sharpness_between_the_steps_that_are_tried(true_log):
    generator = torch.Generator().manual_seed(0)
    logits = 2 * torch.randn(20_000, 10, generator=generator)
    labels = torch.multinomial((math.exp(true_log) * logits).softmax(1), 1, generator=generator)[:, 0]
    found = best_log_sharpness(logits, labels, interpolate=True)
    assert float(found) == pytest.approx(true_log, abs=0.03)


def test_with_thousands_of_examples_the_left_out_ones_set_the_confidence():
    (embeddings, labels), method = long_tail(3000), load_method(load_model("default"))
    labels = torch.where(torch.arange(3000) % 3 == 0, labels.roll(1), labels)  # a third at random
    space = method.prepare(embeddings)
    method.scales.confidence.output.bias[0] -= 6  # as a network may err on what it has never seen
    classes, numbers = labels[:2400].unique(return_inverse=True)
    classifier = method.fit(space, Support(space.points[:2400], numbers, len(classes)))
    confidence, nearest = classifier.score(space.points[2400:]).logits.softmax(1).max(1)
    accuracy = (classes[nearest] == labels[2400:]).float().mean()
    assert float(confidence.mean()) == pytest.approx(float(accuracy), abs=0.08)
