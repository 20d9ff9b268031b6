import numpy as np
import pytest
import torch

from fewshot_gui.training.episodes import UNKNOWN, draw_episode
from fewshot_gui.training.evaluation import draw_examples, interval, judge


def test_draws_are_seeded_nested_and_not_in_file_order():
    labels = torch.arange(3).repeat_interleave(30)
    few, many = draw_examples(labels, 2, 0), draw_examples(labels, 5, 0)
    assert labels[many].tolist() == [0] * 5 + [1] * 5 + [2] * 5
    assert torch.isin(few, many).all()
    assert torch.equal(many, draw_examples(labels, 5, 0))
    assert not torch.equal(many, draw_examples(labels, 5, 1))
    assert many[:5].tolist() != [0, 1, 2, 3, 4]


def test_figures_match_a_worked_example():
    probabilities = torch.tensor([[0.9, 0.1], [0.9, 0.1], [0.9, 0.1], [0.7, 0.3]])
    outcome = judge(probabilities.log(), torch.tensor([0, 0, 0, 1]))
    assert (outcome.accuracy, outcome.recall) == (75, 50)
    assert outcome.calibration_error == pytest.approx(100 * (3 * 0.1 + 0.7) / 4)
    assert interval([1, 2, 3]) == pytest.approx(4.303 / 3**0.5, abs=1e-3)


@pytest.mark.parametrize("sizes", [[2, 2], [1, 3, 40], [60] * 8, [5] * 50])
def test_episodes_never_ask_about_an_example(sizes):
    labels, random = np.repeat(np.arange(len(sizes)), sizes), np.random.default_rng(0)
    for episode in (draw_episode(labels, random) for _ in range(20)):
        truth = torch.from_numpy(labels)[episode.images]
        assert len(episode.images.unique()) == len(episode.images) >= episode.prepared
        for task in episode.tasks:
            assert not torch.isin(task.queries, task.examples).any()
            assert task.labels.unique().tolist() == list(range(task.ways))
            assert torch.equal(
                task.answers == UNKNOWN, ~torch.isin(truth[task.queries], truth[task.examples])
            )
