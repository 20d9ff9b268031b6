"""The shipped Conv-4 models, on characters of Omniglot's test split."""

from zipfile import ZipFile

import pytest

from fewshot_gui import Project


@pytest.mark.parametrize(
    ("model", "least", "most"),
    [("omniglot-proto", 0.9, 1), ("omniglot-matching", 0.9, 1), ("pixels", 0.15, 0.5)],
)
def test_one_drawing_of_each_of_twenty_characters_sorts_the_rest(data, tmp_path, model, least, most):
    lines = (data / "omniglot" / "splits" / "test.txt").read_text().split()
    characters = [line.rpartition("/")[0] for line in lines[::84][:20]]
    with ZipFile(data / "omniglot" / "characters.zip") as archive:
        drawings = {
            each: sorted(n for n in archive.namelist() if n.startswith(each))[:10] for each in characters
        }
        archive.extractall(tmp_path / "drawings", [name for names in drawings.values() for name in names])
    with Project.create(tmp_path / "p.fewshot", tmp_path / "drawings", model=model) as project:
        project.embed()
        project.label_many({each: names[:1] for each, names in drawings.items()})
        right = [
            each.path.startswith(each.nearest) for each in project.predictions() if each.status != "confirmed"
        ]
    assert least <= sum(right) / len(right) <= most
