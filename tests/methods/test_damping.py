"""Damping the directions in which crops of one image differ."""

import pytest
import torch

from fewshot_gui.backbones import load_model
from fewshot_gui.methods import load_method
from fewshot_gui.methods.contract import Crops, Support


@pytest.fixture(scope="module")
def folder():
    """Return 300 embeddings of 6 classes, their labels, and crops. Framing varies more than class does."""
    random = torch.Generator().manual_seed(0)
    classes, framings = torch.randn(2, 12, 3456, generator=random)
    labels = torch.arange(300) % 6
    subjects = 0.2 * classes[labels] + 0.3 * torch.randn(300, 3456, generator=random)

    def embed():
        return subjects + torch.randn(300, 12, generator=random) @ framings

    embeddings = embed()
    return embeddings, labels, Crops(embeddings, embed())


def damping_method(strength=1.0):
    method = load_method(load_model("default"))
    method.space.crop_strength.fill_(strength)
    return method


def accuracy(method, space, labels):
    logits = method.fit(space, Support(space.points[:6], labels[:6], 6)).score(space.points).logits
    return (logits.argmax(1) == labels).float().mean()


def test_crops_teach_the_space_to_ignore_framing(folder):
    embeddings, labels, crops = folder
    method = damping_method()
    assert accuracy(method, method.prepare(embeddings), labels) < 0.6
    assert accuracy(method, method.prepare(embeddings, crops), labels) > 0.9


def test_crops_of_the_first_trunk_damp_the_second_too(folder):
    embeddings, labels, crops = folder
    method = load_method(load_model("best"))
    both = torch.cat([embeddings, embeddings[:, :2304].flip(1)], 1)
    assert accuracy(method, method.prepare(both), labels) < 0.6
    assert accuracy(method, method.prepare(both, crops), labels) > 0.9


def test_a_later_image_is_damped_as_the_folder_was(folder):
    embeddings, _, crops = folder
    space = damping_method().prepare(embeddings, crops)
    gaps = torch.cdist(space.place(embeddings[:20]), space.landmarks).amin(1)
    assert gaps.max() < 0.01


def test_a_head_from_before_damping_ignores_crops(folder):
    embeddings, _, crops = folder
    method = load_method(load_model("dinov2"))
    assert not method.uses_crops
    assert torch.equal(method.prepare(embeddings, crops).points, method.prepare(embeddings).points)


def test_training_can_learn_the_strength(folder):
    embeddings, labels, crops = folder
    method = damping_method(0.1)
    strength = method.space.crop_strength.requires_grad_()
    space = method.prepare(embeddings, crops)
    logits = method.fit(space, Support(space.points[:6], labels[:6], 6)).score(space.points).logits
    torch.nn.functional.cross_entropy(logits, labels).backward()
    assert strength.grad < 0
