import pytest

from fewshot_gui.backbones import Cache
from fewshot_gui.images.demo import draw_trays
from fewshot_gui.objects import BoxedImage
from fewshot_gui.objects.finder import Finder


@pytest.fixture(scope="package")
def boxed(tmp_path_factory):
    """Six trays, completely boxed."""
    folder = tmp_path_factory.mktemp("trays")
    truth = draw_trays(folder, 6)
    return [BoxedImage(folder / path, tuple(box for _, box in truth[path]), complete=True) for path in truth]


@pytest.fixture(scope="package")
def fitted(boxed):
    """A finder that has learned from the first three. Tests must not change it."""
    finder = Finder(Cache())
    finder.fit(boxed[:3])
    return finder
