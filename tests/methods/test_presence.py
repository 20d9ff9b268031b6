import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from sklearn.metrics import f1_score

from fewshot_gui import FewshotError
from fewshot_gui.backbones import load_model
from fewshot_gui.methods import method_card
from fewshot_gui.methods.pooled import SeveralLabels
from fewshot_gui.methods.weights import load_presence
from fewshot_gui.review.mistakes import suspect_answers
from fewshot_gui.training.presence_tasks import BagFolder, Bags

IMAGES, CLASSES, WIDTH = 700, 10, 64
QUERIES = slice(400, None)


def generate(noise, tail):
    """Images of two subjects, whole and as tiles. Classes have three looks, and shares of rank^-tail."""
    random = torch.Generator().manual_seed(0)
    looks = torch.randn(CLASSES, 1, WIDTH, generator=random) + torch.randn(
        CLASSES, 3, WIDTH, generator=random
    )
    classes = torch.multinomial(torch.arange(1.0, CLASSES + 1) ** -tail, 2 * IMAGES, True, generator=random)
    classes[:CLASSES] = torch.arange(CLASSES)  # so that the first answers have a yes for each
    tiles = looks[classes, torch.randint(3, classes.shape, generator=random)].view(IMAGES, 2, WIDTH)
    views = torch.cat([tiles.mean(1, keepdim=True), tiles], 1)
    views += noise * torch.randn(views.shape, generator=random)
    truth = (classes.view(IMAGES, 2, 1) == torch.arange(CLASSES)).any(1)
    with torch.no_grad():
        return BagFolder.of(method_card("prototypical").build((WIDTH,)), Bags(views, truth))


@pytest.fixture(scope="module")
def head():
    return load_presence(load_model("default"))


@pytest.fixture(scope="module")
def long_tailed():
    return generate(noise=2.0, tail=1.2)


def detectors(head, folder, answers, most=None):
    supports = (folder.support(each.nonzero()[:most, 0], (~each).nonzero()[:most, 0]) for each in answers.T)
    return [head.fit(folder.statistics, each) for each in supports]


def f1(folder, fitted):
    labels = SeveralLabels(fitted).distances(folder.bags[QUERIES]) <= 1
    return f1_score(folder.truth[QUERIES], labels, average="micro")


def test_a_few_answers_label_most_images_and_tell_common_classes_from_rare(head, long_tailed):
    classifier = SeveralLabels(detectors(head, long_tailed, long_tailed.truth[:400], most=5))
    scores, truth = classifier.score(long_tailed.bags[QUERIES]), long_tailed.truth[QUERIES]
    assert (scores.novelty > 1).float().mean() < 0.1
    assert f1(long_tailed, classifier.detectors) > 0.6
    assert scores.logits.sigmoid().mean(0) == pytest.approx(truth.float().mean(0), abs=0.15)


def test_more_answers_give_better_labels_under_a_long_tail(head, long_tailed):
    curve = [
        f1(long_tailed, detectors(head, long_tailed, long_tailed.truth[:size])) for size in (40, 120, 400)
    ]
    assert curve == sorted(curve)
    assert curve[-1] > 0.8


def test_wrong_answers_are_suspected_and_right_ones_are_not(head):
    folder = generate(noise=1.0, tail=1.2)
    truth = folder.truth[:400]
    wrong = torch.rand(truth.shape, generator=torch.Generator().manual_seed(0)) < 0.05 * truth.float().mean(0)
    wrong |= truth & (truth.cumsum(0) % 25 == 0)
    answers, flagged = truth ^ wrong, torch.zeros_like(truth)
    for column, detector in enumerate(detectors(head, folder, answers)):
        yes = answers[:, column]
        rows = torch.cat([yes.nonzero(), (~yes).nonzero()])[:, 0]
        flagged[rows[[each for each, _ in suspect_answers(detector, int(yes.sum()))]], column] = True
    assert flagged[~wrong].float().mean() <= 0.03
    assert flagged[wrong].float().mean() >= 0.85


def test_a_head_from_before_calibration_was_learned_keeps_its_attention(head, long_tailed, tmp_path):
    shutil.copy(load_model("default").heads["presence"].with_name("card.json"), tmp_path)
    old = {f"rounds.{each}.curves": head.rounds[each].curves + 0.01 for each in range(2)}
    save_file(
        old | {"metric.curves": torch.zeros(7, 3), "odds.curves": torch.zeros(9, 3)},
        file := tmp_path / "presence.safetensors",
    )
    loaded = load_presence(load_model(tmp_path))
    assert loaded.rounds[1].curves.equal(load_file(file)["rounds.1.curves"])
    assert f1(long_tailed, detectors(loaded, long_tailed, long_tailed.truth[:400])) > 0.8
    save_file({"unrelated": torch.zeros(1)}, file)
    with pytest.raises(FewshotError, match="not a presence head"):
        load_presence(load_model(tmp_path))
