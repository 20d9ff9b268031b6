import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from fewshot_gui import Project
from fewshot_gui.images.demo import draw_demo

pytest_plugins = ["tests.ui.fixtures"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _private_folders(tmp_path_factory):
    """No test touches the user's own cache or settings. FEWSHOT_TEST_CACHE keeps a cache between runs."""
    cache = os.environ.get("FEWSHOT_TEST_CACHE") or tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FEWSHOT_CACHE", str(cache))
        patch.setenv("FEWSHOT_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("FEWSHOT_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"needs the public data sets, which are not in {folder} (set FEWSHOT_DATA)")
    return folder.resolve()


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The folder of demo images, and the paths of each class in it. Tests must not change it."""
    folder = tmp_path_factory.mktemp("demo")
    kinds = {}
    for path, name in sorted(draw_demo(folder, per_class=8).items()):
        kinds.setdefault(name, []).append(path)
    return folder, dict(sorted(kinds.items()))


@pytest.fixture
def kinds(demo):
    return demo[1]


@pytest.fixture
def folder(demo, tmp_path):
    """A copy of the demo images that the test may change."""
    return Path(shutil.copytree(demo[0], tmp_path / "beetles"))


@pytest.fixture
def project(folder, tmp_path):
    """On `folder`: read, and with no labels."""
    with Project.create(tmp_path / "beetles.fewshot", folder) as project:
        project.embed()
        yield project


@pytest.fixture
def labelled(project, kinds):
    """`project`, with the first two images of each kind as examples."""
    project.label_many({name: paths[:2] for name, paths in kinds.items()})
    return project
