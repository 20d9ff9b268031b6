"""The shipped head for words, on made-up embeddings, so that it needs no download."""

import pytest
import torch
from torch.nn.functional import normalize

from fewshot_gui.backbones import load_model
from fewshot_gui.methods import load_method
from fewshot_gui.methods.contract import Support
from fewshot_gui.methods.weights import load_words
from fewshot_gui.methods.words import PointsToEmbeddings

WAYS = 4


@pytest.fixture(scope="module")
def accuracy():
    """Of some names, as the rows of the classes that they describe or -1 for none, with so many examples."""
    random, model = torch.Generator().manual_seed(0), load_model("siglip")
    centres, labels = normalize(torch.randn(2 * WAYS, 768, generator=random)), torch.arange(200) % WAYS
    embeddings = centres[labels] + 0.1 * torch.randn(200, 768, generator=random)
    embeddings = embeddings.repeat(1, len(model.parts))
    method = load_method(model)
    space = method.prepare(embeddings)

    def accuracy(described, shots):
        texts = 0.3 * centres[described]  # SigLIP's cosines of a match are near 0.1
        given = Support(space.points[: WAYS * shots], labels[: WAYS * shots], WAYS)
        classifier, _ = load_words(model).fit(
            method, space, given, PointsToEmbeddings.of(model, space.points, embeddings).vector_matches(texts)
        )
        logits = classifier.score(space.points).logits
        assert torch.equal(classifier.distances(space.points).argmin(1), logits.argmax(1))
        return float((logits.argmax(1) == labels).float().mean())

    return accuracy


def test_names_alone_sort_the_folder(accuracy):
    assert accuracy([0, 1, 2, 3], shots=0) > 0.95


@pytest.mark.parametrize("described", [[4, 5, 6, 7], [1, 2, 3, 0]])
def test_examples_overrule_names_that_say_nothing_or_are_wrong(described, accuracy):
    assert accuracy(described, shots=0) < 0.7
    assert accuracy(described, shots=5) > 0.95
