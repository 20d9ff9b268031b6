from collections import Counter

from fewshot_gui.images import decode, scan
from fewshot_gui.images.demo import draw_demo


def test_the_demo_is_a_balanced_dated_survey_whose_names_hide_the_classes(tmp_path):
    truth = draw_demo(tmp_path, per_class=2)
    assert scan(tmp_path).paths == list(truth)
    assert list(Counter(truth.values()).values()) == [2] * 6
    assert not any(kind in path for path, kind in truth.items())
    times = [decode(tmp_path / path).captured for path in truth]
    assert times == sorted(set(times))


def test_the_same_seed_draws_the_same_images(tmp_path):
    truth = draw_demo(tmp_path / "a", per_class=1)
    assert draw_demo(tmp_path / "b", per_class=1) == truth
    assert all((tmp_path / "a" / path).read_bytes() == (tmp_path / "b" / path).read_bytes() for path in truth)
