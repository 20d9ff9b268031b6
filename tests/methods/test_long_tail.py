"""Many classes, most of them rare, and up to hundreds of labels in the commonest."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from sklearn.metrics import roc_auc_score

from fewshot_gui.backbones import load_model
from fewshot_gui.methods import centres, load_method
from fewshot_gui.methods.contract import Scores, Support
from fewshot_gui.methods.linear import product
from fewshot_gui.review.mistakes import suspects
from fewshot_gui.training.calibrating import _loss
from tests.methods.generated import long_tail

RELEASED = Path(__file__).parent / "released"
QUERIES = slice(800, None)


@pytest.fixture(scope="module")
def method():
    return load_method(load_model("default"))


@pytest.fixture(scope="module")
def sea(method):
    embeddings, labels = long_tail()
    return method.prepare(embeddings), labels


def support_of(space, labels, rows):
    classes, numbers = labels[rows].unique(return_inverse=True)
    return Support(space.points[rows], numbers, len(classes)), classes


@pytest.mark.parametrize(("name", "least"), [("prototypical", 0.9), ("matching", 0.75)])
def test_more_labels_make_it_more_right_and_its_confidence_follows(sea, name, least):
    (space, labels), method, accuracies = sea, load_method(load_model("default"), name), []
    for count in (50, 150, 400, 800):
        support, classes = support_of(space, labels, slice(count))
        confidence, nearest = method.fit(space, support).score(space.points[QUERIES]).logits.softmax(1).max(1)
        accuracies.append(float((classes[nearest] == labels[QUERIES]).float().mean()))
    assert all(later > earlier for earlier, later in pairwise(accuracies))
    assert accuracies[-1] > least
    assert float(confidence.mean()) == pytest.approx(accuracies[-1], abs=0.05)


def test_a_class_with_one_example_takes_no_more_than_its_share(method, sea):
    space, labels = sea
    support, _ = support_of(space, labels, slice(400))
    nearest = method.fit(space, support).score(space.points[QUERIES]).logits.argmax(1)
    assert (support.counts == 1).sum() >= 3
    assert (support.counts[nearest] == 1).float().mean() < 0.03


def test_classes_with_no_example_are_unknown_among_many(method, sea):
    space, labels = sea
    novel = labels % 3 == 1
    support, _ = support_of(space, labels, (~novel[:800]).nonzero()[:, 0])
    novelty, novel = method.fit(space, support).score(space.points[QUERIES]).novelty, novel[QUERIES]
    assert roc_auc_score(novel, novelty) > 0.85
    assert (novelty[novel] > 1).float().mean() > 0.2
    assert (novelty[~novel] > 1).float().mean() < 0.08


def test_suspects_are_the_planted_mistakes_and_few_others(method, sea):
    space, labels = sea
    support, _ = support_of(space, labels, slice(450))
    planted = np.arange(450) % 15 == 0
    shifts = torch.from_numpy(planted * np.random.default_rng(0).integers(1, support.ways, 450))
    given, _ = support_of(space, (support.labels + shifts) % support.ways, slice(450))
    flagged = np.isin(np.arange(450), suspects(method, space, given)[0])
    assert flagged[planted].mean() >= 0.85
    assert flagged[~planted].mean() <= 0.03


@pytest.mark.parametrize("most", [3072, 150], ids=["every example", "merged examples"])
def test_updating_a_fit_gives_what_fitting_again_does(method, sea, monkeypatch, most):
    monkeypatch.setattr(centres, "_MOST_CENTRES", most)
    (space, labels), updated = sea, None
    relabelled = labels.index_fill(0, torch.tensor([7]), int(labels[8]))
    for given, rows in [
        (labels, slice(300)),
        (labels, slice(302)),
        (relabelled, slice(3, 302)),
        (labels, slice(3, 280)),
    ]:
        support, _ = support_of(space, given, rows)
        updated = method.refit(space, support, updated)
        assert len(updated.posterior.directions) <= most
        afresh = method.fit(space, support)
        torch.testing.assert_close(
            *(each.distances(space.points) for each in (updated, afresh)), atol=1e-3, rtol=0
        )
    again = method.refit(space, support, updated)
    assert again.posterior.inverse is updated.posterior.inverse


def test_merging_examples_into_few_centres_costs_little(method, sea, monkeypatch):
    (space, labels), accuracies = sea, []
    support, classes = support_of(space, labels, slice(800))
    for most in (3072, 300):
        monkeypatch.setattr(centres, "_MOST_CENTRES", most)
        nearest = method.fit(space, support).score(space.points[QUERIES]).logits.argmax(1)
        accuracies.append((classes[nearest] == labels[QUERIES]).float().mean())
    assert accuracies[1] > accuracies[0] - 0.02


def test_the_fast_product_is_the_matrix_product():
    left, right = torch.randn(2, 600, 300, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(product(left, right.T), left @ right.T, atol=1e-3, rtol=0)


@pytest.mark.parametrize("name", ["prototypical", "matching"])
def test_a_head_trained_by_the_first_release_scores_as_it_did(name):
    (embeddings, labels), expected = long_tail(150, 5), load_file(RELEASED / "scores.safetensors")
    method = load_method(load_model(RELEASED / "model"), name)
    space = method.prepare(embeddings)
    classifier, queries = method.fit(space, support_of(space, labels, slice(40))[0]), space.points[40:60]
    probabilities = classifier.score(queries).logits.softmax(1)
    torch.testing.assert_close(probabilities, expected[f"{name}.probabilities"], atol=0.01, rtol=0)
    torch.testing.assert_close(
        classifier.distances(queries), expected[f"{name}.distances"], atol=0.02, rtol=0
    )


@pytest.mark.parametrize("model", ["default", "dinov2"])
@pytest.mark.parametrize("shots", [1, 2, 5])
def test_novelty_is_a_distance_of_about_unit_size(model, shots):
    (embeddings, labels), method = long_tail(400), load_method(load_model(model))
    space = method.prepare(embeddings)
    rows = torch.cat([(labels == label).nonzero()[:shots, 0] for label in labels.unique()])
    novelty = method.fit(space, support_of(space, labels, rows)[0]).score(space.points).novelty
    assert 0.2 < novelty.median() < 1
    assert novelty.max() < 3
    assert (novelty > 1).float().mean() < 0.15


def test_calibrating_gains_nothing_from_a_few_huge_novelties():
    logits, known = torch.zeros(200, 3), torch.ones(200, dtype=torch.bool)
    sound = torch.linspace(0.3, 1, 200)
    collapsed = torch.cat([torch.zeros(199), torch.tensor([50.0])])
    losses = [
        _loss(Scores(logits, novelty), known, known, torch.tensor(False)) for novelty in (sound, collapsed)
    ]
    assert losses[0] < losses[1] / 5


@pytest.mark.parametrize(("name", "in_release"), [("prototypical", 2.07201), ("matching", 1.20895)])
def test_the_heads_of_the_first_release_score_as_they_did_with_many_examples(name, in_release):
    (embeddings, labels), method = long_tail(), load_method(load_model("dinov2"), name)
    space = method.prepare(embeddings)
    distances = method.fit(space, support_of(space, labels, slice(800))[0]).distances(space.points[QUERIES])
    assert float(distances.mean()) == pytest.approx(in_release, abs=5e-4)
