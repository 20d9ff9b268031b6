"""Images are turned in training only where that leaves their class as it was."""

import pytest
import torch

from fewshot_gui.training.orientation import ORIENTATIONS, turn, turnable_classes

WAYS = 20


def embeddings(classes, seed):
    noise = torch.randn(len(classes), WAYS, generator=torch.Generator().manual_seed(seed))
    return torch.eye(WAYS)[classes] + 0.1 * noise


def test_the_orientations_all_differ_and_the_first_changes_nothing():
    image = torch.arange(27).view(3, 3, 3)
    turned = turn(image.expand(ORIENTATIONS, 3, 3, 3), torch.arange(ORIENTATIONS))
    assert torch.equal(turned[0], image)
    assert len(turned.unique(dim=0)) == ORIENTATIONS


@pytest.mark.parametrize(
    ("swapped", "expected"),
    [(0, [True] * WAYS), (2, [False, False] + [True] * (WAYS - 2)), (10, [False] * WAYS)],
    ids=["no class has sides", "one pair of mirror images", "an upright world"],
)
def test_classes_that_turn_into_each_other_stay_upright(swapped, expected):
    labels = torch.arange(WAYS).repeat(10)
    seen_as = torch.where(labels < swapped, labels ^ 1, labels)
    assert turnable_classes(embeddings(labels, 0), embeddings(seen_as, 1), labels, WAYS).tolist() == expected
