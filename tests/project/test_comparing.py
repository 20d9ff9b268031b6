import pytest

from fewshot_gui import FewshotError
from fewshot_gui.methods import METHODS
from tests.project.plain import snapshot_of


def test_every_method_is_asked_about_examples_that_it_was_not_given(project, kinds):
    first, second, third, *_ = kinds.values()
    with pytest.raises(FewshotError, match="some examples"):
        project.compare_methods()
    project.label_many({"a": first[:3], "alone": third[:1]})
    with pytest.raises(FewshotError, match="two classes with two examples"):
        project.compare_methods()

    project.label_many({"b": [*second[:3], first[3]]})  # a slip, which a method could only get by heart
    trials = project.compare_methods()

    assert sorted(each.method for each in trials) == sorted(METHODS)
    assert {each.asked for each in trials} == {7}
    assert trials[0].right == 6
    assert all(each.low < each.accuracy < each.high for each in trials)


@pytest.mark.parametrize(
    ("model", "named", "expected"),
    [("omniglot-matching", None, "matching"), ("omniglot-matching", "imp", "imp"), ("fast", None, "pcn")],
)
def test_a_model_brings_the_method_that_it_was_trained_for(project, model, named, expected):
    project.use(method="pcn")
    project.use(model, named)
    assert snapshot_of(project).method == expected


def test_a_method_that_came_with_a_model_leaves_with_it(project):
    project.use("pixels")
    project.use("default")
    assert snapshot_of(project).method == "prototypical"
