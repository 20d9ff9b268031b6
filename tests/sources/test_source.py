import re
import sys
from pathlib import Path

import pytest

from fewshot_gui import FewshotError, Project, export, sources
from fewshot_gui.sources.table import SOURCES, source_named
from tests.project.plain import drawn


@pytest.fixture
def halves(tmp_path, monkeypatch):
    """Add the kind of item that the architecture page shows, as that page says."""
    page = (Path(__file__).parents[2] / "docs/development/architecture.md").read_text(encoding="utf-8")
    code = re.search(r"# fewshot_gui/sources/halves.py\n(.*?)```", page, re.DOTALL)[1]
    (tmp_path / "halves.py").write_text(code)
    monkeypatch.setattr(sources, "__path__", [*sources.__path__, str(tmp_path)])
    monkeypatch.setitem(SOURCES, "halves", "halves:Halves")
    yield
    source_named.cache_clear()
    del sys.modules["fewshot_gui.sources.halves"]


def test_a_kind_of_item_is_one_file_and_one_line(halves, tmp_path):
    folder = tmp_path / "images"
    folder.mkdir()
    for number in range(3):
        (folder / f"{number}.bmp").write_bytes(drawn(number))
    (folder / "broken.bmp").write_bytes(b"no image")
    with Project.create(tmp_path / "p.fewshot", folder, model="pixels", source="halves") as project:
        project.embed()
        paths = [prediction.path for prediction in project.predictions()]
        assert [path.partition("#")[0] for path in paths[::2]] == ["0.bmp", "1.bmp", "2.bmp", "broken.bmp"]
        project.label_many({"left": paths[0], "right": paths[1]})
    with Project.open(tmp_path / "p.fewshot") as project:
        predictions = list(project.predictions())
        assert [(half.label, half.status) for half in predictions[:2]] == [
            ("left", "confirmed"),
            ("right", "confirmed"),
        ]
        assert all(half.distances for half in predictions[2:6])
        assert predictions[6].status == "unreadable"
        export(project, tmp_path / "labels.csv")
        assert paths[1] in (tmp_path / "labels.csv").read_text(encoding="utf-8")


def test_an_unknown_kind_is_refused(tmp_path):
    with pytest.raises(FewshotError, match="no kind of item called 'clouds'"):
        Project.create(tmp_path / "p.fewshot", tmp_path, source="clouds")
    assert not (tmp_path / "p.fewshot").exists()
