"""The property that makes each method what it is, on small made-up tasks."""

import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC
from torch.nn.functional import cross_entropy, normalize

from fewshot_gui.methods import METHODS, Inputs
from fewshot_gui.methods.class_points import thinned
from fewshot_gui.methods.contract import Support
from fewshot_gui.methods.gradient.inner_loop import GAIN, OUTPUT, RATE
from fewshot_gui.methods.hybrid.leo import CODE
from fewshot_gui.methods.metric.metaoptnet import solve
from fewshot_gui.methods.simple.linear_probe import PENALTY

WIDTH, WAYS = 16, 3
close = torch.testing.assert_close


def build(name):
    torch.manual_seed(0)
    return METHODS[name].build((WIDTH,), Inputs.TRUNK).eval()


def task(shots=3, noise=1.0, ways=WAYS):
    """A support set, queries and their answers."""
    random = torch.Generator().manual_seed(1)
    centres, labels = torch.randn(ways, WIDTH, generator=random), torch.arange(ways).repeat(shots + 8)
    points = normalize(centres[labels] + noise * torch.randn(len(labels), WIDTH, generator=random), dim=1)
    cut = ways * shots
    return Support(points[:cut], labels[:cut], ways), points[cut:], labels[cut:]


SUPPORT, QUERIES, ANSWERS = EPISODE = task()


def outputs(method, support=SUPPORT, queries=QUERIES):
    return method.learn(support)(queries).detach()


def shake(parameters, by=0.3):
    with torch.no_grad():
        for each in parameters:
            each += by * torch.randn_like(each)


def slopes(method, name):
    return torch.autograd.grad(method.objective(*EPISODE), method.get_parameter(name))[0]


def test_nearest_neighbour_is_scikit_learns():
    theirs = KNeighborsClassifier(1).fit(SUPPORT.points, SUPPORT.labels).predict(QUERIES)
    assert outputs(build("nearest-neighbour")).argmin(1).tolist() == theirs.tolist()


def test_the_linear_probe_is_scikit_learns_logistic_regression():
    theirs = LogisticRegression(C=1 / (3 * PENALTY), fit_intercept=False, tol=1e-8).fit(
        SUPPORT.points, SUPPORT.labels
    )
    expected = torch.tensor(theirs.predict_proba(QUERIES)).float()
    close(outputs(build("linear-probe")).softmax(1), expected, atol=2e-3, rtol=0)


def test_fine_tuning_fits_the_examples_and_meta_learns_no_weight():
    method, (support, *_) = build("fine-tune"), task(shots=4, noise=3)
    assert torch.equal(outputs(method, support, support.points).argmax(1), support.labels)
    assert {each for each in method.parameters() if each.requires_grad} == set(method.calibration())


def test_prototypes_are_class_means():
    means = torch.stack([SUPPORT.points[SUPPORT.labels == each].mean(0) for each in range(WAYS)])
    close(outputs(build("prototypical-euclidean")), torch.cdist(QUERIES, means).square() / 2)
    close(outputs(build("prototypical")), outputs(build("prototypical-euclidean")))
    close(
        outputs(build("prototypical-cosine")), 1 - torch.cosine_similarity(7 * QUERIES[:, None], means, dim=2)
    )


def test_matching_is_attention_over_the_labels():
    close(
        (-10 * outputs(build("matching"))).softmax(1),
        (10 * QUERIES @ SUPPORT.points.T).softmax(1) @ SUPPORT.members,
    )


def test_only_with_full_context_does_one_class_change_the_distance_to_another():
    moved = Support(
        torch.where(SUPPORT.labels[:, None] == 2, -SUPPORT.points, SUPPORT.points), SUPPORT.labels, WAYS
    )
    plain, full = (
        (outputs(method) - outputs(method, moved))[:, 0].abs().max()
        for method in map(build, ("matching", "matching-fce"))
    )
    assert plain < 1e-6 < 1e-3 < full


def test_the_siamese_distance_is_a_weighted_l1():
    shake((method := build("siamese")).parameters())
    weights = method.between(torch.eye(WIDTH), torch.zeros(1, WIDTH))[:, 0].detach()
    assert weights.std() > 0
    close(
        method.between(QUERIES, SUPPORT.points), torch.cdist(QUERIES * weights, SUPPORT.points * weights, p=1)
    )


def test_a_relation_network_regresses_each_score_to_one_or_zero():
    method = build("relation")
    optimiser = torch.optim.Adam(method.parameters(), 0.02)
    for _ in range(100):
        optimiser.zero_grad()
        method.objective(*EPISODE).backward()
        optimiser.step()
    close(outputs(method).sigmoid(), torch.eye(WAYS)[ANSWERS], atol=0.2, rtol=0)


def test_imp_gives_a_class_as_many_prototypes_as_it_has_kinds():
    support, *_ = task(shots=4, noise=0.05, ways=4)
    merged = Support(support.points, (support.labels == 3).long(), 2)
    assert build("imp").prototypes(merged).filled.sum(1).tolist() == [1 + 3, 1]  # the first is the mean


@pytest.mark.parametrize("name", ["imp", "pcn"])
def test_several_prototypes_beat_one_where_a_class_lies_on_both_sides_of_another(name):
    support, queries, answers = task(shots=6, noise=0.4, ways=2)
    both = Support(torch.cat([support.points, -support.points]), support.labels.repeat(2), 2)
    one, several = (
        (outputs(build(each), both, queries).argmin(1) == answers).float().mean()
        for each in ("prototypical-euclidean", name)
    )
    assert one < 0.8 < several


def test_a_graph_networks_beliefs_are_mixtures_of_the_examples_labels():
    shake((method := build("gnn")).parameters(), 0.05)
    beliefs = outputs(method).exp()
    close(beliefs.sum(1), beliefs.sum(1).mean().expand(len(QUERIES)))
    renamed = Support(SUPPORT.points, (SUPPORT.labels + 1) % WAYS, WAYS)
    close(outputs(method, renamed).exp(), beliefs.roll(1, 1))
    assert (beliefs.argmax(1) == ANSWERS).float().mean() > 0.8


def test_metaoptnet_solves_crammer_and_singers_machine():
    theirs = LinearSVC(multi_class="crammer_singer", fit_intercept=False, tol=1e-8).fit(
        SUPPORT.points, SUPPORT.labels
    )
    close(
        solve(SUPPORT.points, SUPPORT.members, torch.tensor(1.0), 200).T,
        torch.tensor(theirs.coef_).float(),
        atol=2e-3,
        rtol=0,
    )


@pytest.mark.parametrize(("name", "exact"), [("maml", True), ("fomaml", False)])
def test_only_second_order_maml_agrees_with_finite_differences(name, exact):
    method = build(name)
    slope, weight, step = slopes(method, "learner.start.weight1"), method.learner.start["weight1"], 2e-3
    losses = []
    with torch.no_grad():
        for move in (step, -2 * step):
            weight += move * slope / slope.norm()
            losses.append(method.objective(*EPISODE))
    assert (abs((losses[0] - losses[1]) / (2 * step) / slope.norm() - 1) < 0.01) == exact


def test_first_order_maml_takes_the_gradient_at_the_adapted_weights():
    method = build("fomaml")
    adapted = {name: each.detach().requires_grad_() for name, each in method.adapt(SUPPORT).items()}
    cross_entropy(method.predict(adapted, QUERIES), ANSWERS).backward()
    close(slopes(method, "learner.start.weight0"), adapted["weight0"].grad)


def test_reptile_moves_the_start_towards_the_adapted_weights():
    method = build("reptile")
    towards = method.adapt(SUPPORT.joined(QUERIES, ANSWERS))["weight1"] - method.learner.start["weight1"]
    close(-RATE * slopes(method, "learner.start.weight1"), towards)


@pytest.mark.parametrize(
    ("name", "own"),
    [("meta-sgd", "rates"), ("meta-curvature", "curvatures"), ("t-net", "maps")],
)
def test_it_starts_as_maml_and_its_own_weights_change_the_result(name, own):
    method = build(name)
    close(outputs(method), outputs(build("maml")))
    shake(getattr(method, own).parameters(), 0.05)
    assert not torch.allclose(outputs(method), outputs(build("maml")), atol=1e-2)


def test_meta_sgd_scales_each_weights_gradient_alone():
    shake((method := build("meta-sgd")).rates.parameters())
    turn = torch.func.jacrev(lambda gradient: method.direction("bias0", gradient))(torch.ones(128))
    close(turn, turn.diagonal().diag())
    assert turn.diagonal().min() < 0 < turn.diagonal().max()


def test_meta_curvature_is_a_kronecker_product():
    shake((method := build("meta-curvature")).curvatures.parameters())
    gradient = torch.randn(128, WIDTH)
    whole = torch.kron(method.curvatures["weight0_0"], method.curvatures["weight0_1"])
    close(method.direction("weight0", gradient).flatten(), whole @ gradient.flatten(), atol=1e-3, rtol=0)


def test_a_t_net_step_moves_a_layers_outputs_in_the_metric_of_its_map():
    shake((method := build("t-net")).maps.parameters())
    bias, wish = torch.zeros(1, 128, requires_grad=True), torch.randn(1, 128)
    (step,) = torch.autograd.grad(method.between(0, bias), bias, wish)
    close(method.between(0, step), wish @ method.maps[0] @ method.maps[0].T, atol=1e-3, rtol=0)


def test_anil_adapts_only_the_output_layer_and_meta_learns_the_body():
    method = build("anil")
    assert list(method.adapt(SUPPORT)) == [OUTPUT]
    assert slopes(method, "learner.start.weight0").norm() > 0


def test_warpgrad_adapts_no_warp_and_differentiates_one_step_however_long_the_path(monkeypatch):
    method, orders = build("warpgrad"), []
    assert method.adapt(SUPPORT).keys() == build("maml").adapt(SUPPORT).keys()
    step, method.steps = method.step, 30
    monkeypatch.setattr(
        method, "step", lambda *args, **kind: orders.append(kind["second_order"]) or step(*args, **kind)
    )
    assert all(slopes(method, "warps.0.2.weight").norm() > 0 for _ in range(3))
    assert orders.count(True) == 3 < orders.count(False)


def test_a_learned_loss_acts_only_through_the_inner_loop():
    method = build("learned-loss")
    assert slopes(method, "loss.2.weight").norm() > 0
    start = method.start(SUPPORT) | {OUTPUT: torch.randn(WAYS, WIDTH)}
    close(method.predict(start, QUERIES), build("maml").predict(start, QUERIES))


def test_proto_maml_with_no_steps_is_a_prototypical_network():
    method, prototypical = build("proto-maml"), build("prototypical")
    method.steps = 0
    examples, queries = (
        method.learner.features(dict(method.learner.start), each, method.between)
        for each in (SUPPORT.points, QUERIES)
    )
    gaps = outputs(prototypical, Support(examples, SUPPORT.labels, WAYS), queries)
    close(outputs(method).softmax(1), (-GAIN * gaps).softmax(1))


def test_leo_descends_in_a_code_that_is_shorter_than_the_weights_and_samples_it_only_in_training():
    method = build("leo")
    first, *_, last = method.descend(SUPPORT)
    assert {name: each.shape for name, each in last.items()} == {CODE: (WAYS, WIDTH // 2)}
    before, after = (
        cross_entropy(method.predict(each, SUPPORT.points), SUPPORT.labels) for each in (first, last)
    )
    assert after < before
    assert torch.equal(outputs(method), outputs(method))
    assert not torch.equal(outputs(method.train()), outputs(method))


def test_caml_is_maml_until_the_metric_modulates_it():
    method, maml = build("caml"), build("maml")
    start = method.start(SUPPORT) | {OUTPUT: torch.randn(WAYS, WIDTH)}
    close(
        method.predict(start | {"modulation": 0 * start["modulation"]}, QUERIES), maml.predict(start, QUERIES)
    )
    assert not torch.allclose(method.predict(start, QUERIES), maml.predict(start, QUERIES), atol=1e-2)


def test_paml_learns_to_bring_few_shot_weights_nearer_to_many_shot_ones():
    method, many = build("paml"), SUPPORT.joined(QUERIES, ANSWERS)
    optimiser = torch.optim.Adam(method.regression.parameters(), 0.01)
    for _ in range(20):
        optimiser.zero_grad()
        method.shortfall(method.corrected(SUPPORT), many).backward()
        optimiser.step()
    assert (
        method.shortfall(method.corrected(SUPPORT), many) < method.shortfall(method.adapt(SUPPORT), many) / 4
    )


def test_a_hypernetwork_writes_a_linear_classifier():
    shake((method := build("hypernetwork")).parameters(), 0.1)
    inputs = torch.cat([QUERIES, torch.ones(len(QUERIES), 1)], 1)
    close(inputs @ torch.linalg.lstsq(inputs, outputs(method)).solution, outputs(method), atol=1e-3, rtol=0)


def test_thinning_keeps_every_class_and_the_oddest_example():
    labels = torch.tensor([0] * 1000 + [1] * 3)
    points = torch.randn(len(labels), WIDTH, generator=torch.Generator().manual_seed(0))
    points[500] = 9
    kept = thinned(Support(points, labels, 2))
    assert kept.counts.tolist() == [317, 3]
    assert kept.points.max() == 9


@pytest.mark.parametrize("counts", [[200, 5], [5] * 161])
def test_thinning_spares_few_examples_and_small_classes(counts):
    labels = torch.repeat_interleave(torch.tensor(counts))
    assert thinned(Support(torch.ones(len(labels), WIDTH), labels, len(counts))).counts.tolist() == counts
