import json

import pytest

from fewshot_gui.backbones import Cache, load_model


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path / "cache")


@pytest.fixture(scope="session")
def make_model(tmp_path_factory):
    """A model folder on the real trunk, small enough to be quick. Keywords replace fields of its card."""

    def make(size=56, **fields):
        folder = tmp_path_factory.mktemp("model")
        card = {
            "format": 1,
            "trunk": "fewshot-small",
            "preprocessing": {"size": size},
            "features": ["class:2", "mean:2"],
        }
        (folder / "card.json").write_text(json.dumps(card | fields))
        return load_model(folder)

    return make


@pytest.fixture(scope="session")
def model(make_model):
    return make_model()


@pytest.fixture(scope="session")
def files(demo):
    """One image of each kind."""
    folder, kinds = demo
    return [folder / paths[0] for paths in kinds.values()]
