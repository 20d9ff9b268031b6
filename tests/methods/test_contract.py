"""What holds for every method."""

import pytest
import torch

from fewshot_gui.backbones import load_model
from fewshot_gui.methods import METHODS, load_method
from fewshot_gui.methods.contract import Crops, Support
from fewshot_gui.methods.head import Head


@pytest.fixture(scope="module", params=METHODS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def method(name):
    return load_method(load_model("default"), name)


@pytest.fixture(scope="module")
def space(method, beetles):
    return method.prepare(beetles[0])


@pytest.fixture(scope="module")
def resnet():
    return load_model("resnet18.a1_in1k")


def fit(method, space, labels, rows):
    return method.fit(space, Support(space.points[rows], labels[rows], int(labels[rows].max()) + 1))


def three_each(labels):
    return (torch.arange(len(labels)) % 8 < 3).nonzero()[:, 0]


def test_three_examples_sort_the_demo(method, space, beetles):
    labels = beetles[1]
    nearest = fit(method, space, labels, three_each(labels)).score(space.points).logits.argmax(1)
    assert (nearest == labels).float().mean() > 0.85


@pytest.mark.parametrize("rows", [[0], [0, 1, 2], [0, 8], [0, 1, 2, 3, 4, 5, 6, 8, 16, 17], [0, 0, 8, 8]])
def test_distances_agree_with_scores_for_any_examples(name, method, space, beetles, rows):
    labels = beetles[1]
    classifier = fit(method, space, labels, rows)
    scores, distances = classifier.score(space.points), classifier.distances(space.points)
    assert distances.shape == scores.logits.shape == (len(labels), int(labels[rows].max()) + 1)
    assert distances.isfinite().all()
    assert distances.min() >= 0
    assert torch.equal(distances.argmin(1), scores.logits.argmax(1))
    if METHODS[name].metric:
        torch.testing.assert_close(distances.amin(1), scores.novelty)
    else:
        torch.testing.assert_close((-distances).exp(), scores.logits.softmax(1))


def test_thousands_of_examples_leave_it_as_right_and_as_sure(method, beetles):
    embeddings, labels = beetles
    space, rows = method.prepare(embeddings), three_each(labels)
    (sure, nearest), (still_sure, still_nearest) = (
        fit(method, space, labels, rows.repeat(times)).score(space.points).logits.softmax(1).max(1)
        for times in (30, 200)
    )
    assert torch.equal(still_nearest, nearest)
    torch.testing.assert_close(still_sure, sure, atol=0.03, rtol=0)


def test_one_class_ranks_its_own_kind_first(method, space, beetles):
    novelty = fit(method, space, beetles[1], [0, 1, 2]).score(space.points).novelty
    assert novelty[3:8].mean() < 1 < novelty[8:].median()


@pytest.mark.parametrize("rows", [[0], [0, 0, 0], [0, 8]])
def test_a_folder_of_one_or_two_images_gives_numbers(method, beetles, rows):
    space = method.prepare(beetles[0][rows])
    scores = method.fit(space, Support(space.points[:1], torch.tensor([0]), 1)).score(space.points)
    assert scores.logits.isfinite().all()
    assert scores.novelty[0] < 1


@pytest.mark.parametrize("images", [6, 10, 20])
def test_a_folder_with_fewer_images_than_axes_gives_numbers(method, beetles, images):
    space = method.prepare(beetles[0][:images])
    scores = method.fit(space, Support(space.points[:6], torch.arange(6) % 3, 3)).score(space.points)
    assert scores.logits.isfinite().all()


def test_the_order_of_images_examples_and_classes_does_not_matter(method, space, beetles):
    embeddings, labels = beetles
    rows = three_each(labels)
    order = torch.randperm(len(labels), generator=torch.Generator().manual_seed(0))
    other = method.prepare(embeddings[order])
    support = Support(other.place(embeddings[rows.flip(0)]), labels.max() - labels[rows.flip(0)], 6)
    torch.testing.assert_close(
        method.fit(other, support).distances(other.points).flip(1),
        fit(method, space, labels, rows).distances(space.points)[order],
        atol=1e-3,
        rtol=0,
    )


def test_an_answer_depends_neither_on_other_queries_nor_on_earlier_calls(name, beetles):
    (embeddings, labels), method = beetles, load_method(load_model("default"), name)
    weights = {key: each.clone() for key, each in method.state_dict().items()}
    space = method.prepare(embeddings)
    together = fit(method, space, labels, three_each(labels)).distances(space.points)
    restored = method.restore(space.state())
    alone = fit(method, restored, labels, three_each(labels)).distances(restored.place(embeddings[5:6]))
    torch.testing.assert_close(alone[0], together[5], atol=1e-4, rtol=0)
    torch.testing.assert_close(method.state_dict(), weights, atol=0, rtol=0)


def test_no_queries_get_no_answers(method, space, beetles):
    classifier = fit(method, space, beetles[1], [0, 8])
    assert (
        classifier.score(space.points[:0]).logits.shape
        == classifier.distances(space.points[:0]).shape
        == (0, 2)
    )


def test_meta_training_reaches_every_weight_that_it_should(name, beetles):
    (embeddings, labels), model = beetles, load_model("default")
    torch.manual_seed(0)
    method, rows = METHODS[name].build(model.parts), three_each(labels)
    method.space.crop_strength.data.fill_(1)  # at 0, damping is off
    space = method.prepare(embeddings, Crops(embeddings, embeddings.lerp(embeddings.roll(1, 0), 0.2)))
    scores, alone = (fit(method, space, labels, each).score(space.points) for each in (rows, [0]))
    loss = scores.logits.square().mean() + scores.novelty.mean() + alone.novelty.mean()
    if isinstance(method, Head):
        merged = labels % 2  # so that a class has use for several prototypes
        loss = loss + method.objective(Support(space.points[rows], merged[rows], 2), space.points, merged)
    loss.backward()
    learned = {key: each.grad for key, each in method.named_parameters() if each.requires_grad}
    assert [key for key, slope in learned.items() if slope is None or not 0 < slope.norm() < torch.inf] == []


def test_another_trunk_borrows_what_is_not_tied_to_the_features(name, resnet):
    lent, borrowed = (load_method(model, name) for model in (resnet.lender, resnet))
    assert torch.equal(borrowed.reach.weights.curves, lent.reach.weights.curves)
    assert lent.reach.weights.curves.abs().sum() > 0
    assert borrowed.space.part_logits.tolist() == [0]


@pytest.mark.parametrize("lender", ["default", "dinov2"])
def test_a_model_that_lends_heads_has_a_small_one_for_every_method(lender):
    heads = load_model(lender).heads
    assert heads.keys() >= {*METHODS, "presence"}
    assert sum(file.stat().st_size for file in heads.values()) < 10e6
