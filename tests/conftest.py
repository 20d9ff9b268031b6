import gc
import os
import shutil
from contextlib import suppress
from itertools import combinations
from pathlib import Path

import pytest
from hypothesis import settings
from PIL import Image

from fewshot_gui import Project
from fewshot_gui.backbones import Cache, embed_files, load_model
from fewshot_gui.images import scan
from fewshot_gui.images.demo import draw_demo

pytest_plugins = ["tests.cards", "tests.ui.fixtures"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

gc.set_threshold(50_000)  # at the default, imports and torch's exporter spend much of their time collecting


def pytest_collection_finish():
    gc.freeze()  # the modules of torch, Qt and the rest, which each full collection would walk again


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
def symbolic_links(tmp_path_factory):
    """Skips where none can be made. Windows asks for a privilege, and Wine reports success and makes none."""
    link = tmp_path_factory.mktemp("links") / "link"
    with suppress(OSError):
        link.symlink_to(__file__)
    if not link.is_symlink():
        pytest.skip("needs symbolic links")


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


@pytest.fixture(scope="session")
def demo_digests(demo):
    files = scan(demo[0])
    embed_files(load_model("default"), [demo[0] / path for path in files.paths])
    return Cache().recall(demo[0], files)


@pytest.fixture
def project(folder, demo_digests, tmp_path):
    """On `folder`: read, and with no labels."""
    if len((files := scan(folder)).paths) == len(demo_digests.digests):  # unless a fixture has added some
        cache = Cache()  # its tables close when it is collected
        cache.files.remember(folder, files, demo_digests)  # or each test decodes them all again
    with Project.create(tmp_path / "beetles.fewshot", folder) as project:
        project.embed()
        yield project


@pytest.fixture
def labelled(project, kinds):
    """`project`, with the first two images of each kind as examples."""
    project.label_many({name: paths[:2] for name, paths in kinds.items()})
    return project


@pytest.fixture(scope="session")
def pairs(demo, tmp_path_factory):
    """A folder of images with two beetles side by side, and the two kinds in each."""
    (folder, kinds), made, truth = demo, tmp_path_factory.mktemp("pairs"), {}
    for number, names in enumerate([*combinations(list(kinds)[:4], 2)] * 4):
        pair = Image.new("RGB", (320, 200))
        for side, name in enumerate(names[:: 1 if number // 6 % 2 else -1]):
            pair.paste(Image.open(folder / kinds[name][number % 8]).resize((160, 200)), (160 * side, 0))
        pair.save(made / f"{number:02}.png")
        truth[f"{number:02}.png"] = set(names)
    return made, truth


@pytest.fixture
def several(pairs, tmp_path):
    """Several labels an image, on a copy of `pairs`. The first 12 are answered for every class."""
    folder, truth = shutil.copytree(pairs[0], tmp_path / "pairs"), pairs[1]
    with Project.create(tmp_path / "pairs.fewshot", folder, multi_label=True) as project:
        project.embed()
        answered = list(truth)[:12]
        for name in sorted(set().union(*truth.values())):
            project.label([path for path in answered if name in truth[path]], name)
            project.reject([path for path in answered if name not in truth[path]], name)
        yield project


@pytest.fixture(scope="session")
def siglip():
    if not os.environ.get("FEWSHOT_TEST_WORDS"):
        pytest.skip("needs the model siglip, a download of 1,535 MB (set FEWSHOT_TEST_WORDS=1)")
    return "siglip"
