import pytest
from PIL import Image, ImageDraw

from fewshot_gui import FewshotError, Project
from tests.project.plain import snapshot_of

COLOURS = "red", "green", "blue"


@pytest.fixture
def circles(tmp_path):
    (folder := tmp_path / "circles").mkdir()
    for number, colour in enumerate(COLOURS * 3):
        image = Image.new("RGB", (96, 96), "white")
        ImageDraw.Draw(image).circle((40 + number, 50), 18 + 2 * number, colour)
        image.save(folder / f"{colour} {number}.png")
    return folder


def nearest(project):
    return {(each.path.split()[0], each.nearest) for each in project.predictions()}


def test_names_and_descriptions_sort_a_folder_with_no_examples(siglip, circles, tmp_path):
    with Project.create(tmp_path / "p.fewshot", circles, model=siglip) as project:
        project.embed()
        project.add_class("class 1")
        assert {each.status for each in project.predictions()} == {"pending"}
        project.add_class("red_circle")
        project.describe("class 1", "a green circle")
        project.describe("B", "a blue circle")
        assert nearest(project) == {("red", "red_circle"), ("green", "class 1"), ("blue", "B")}
        assert {path.split()[0] for path in project.search("something green", 3)} == {"green"}
        assert len(project.suggest(2)) == 2

        project.allow_several_labels()
        project.frame()
        assert nearest(project) == {("red", "red_circle"), ("green", "class 1"), ("blue", "B")}


def test_a_description_is_stored_and_undone_whatever_the_model(project, tmp_path):
    project.describe("wren", "  a small\nbrown bird ")
    project.describe("wren", "another")
    project.close()
    with Project.open(tmp_path / "beetles.fewshot") as again:
        again.undo()
        assert [(each.name, each.description) for each in snapshot_of(again).classes] == [
            ("wren", "a small brown bird")
        ]
        with pytest.raises(FewshotError, match="Switch to siglip"):
            again.search("a wren")


def test_opening_a_project_never_starts_the_large_download(circles, tmp_path, monkeypatch):
    monkeypatch.setattr("fewshot_gui.backbones.model.find", lambda _: None)
    with Project.create(tmp_path / "p.fewshot", circles, model="siglip") as project:
        project.label("red 0.png", "red")
    with Project.open(tmp_path / "p.fewshot") as project:
        assert project.prediction("red 0.png").label == "red"
        with pytest.raises(FewshotError, match="a download of 1,535 MB"):
            project.embed()
        project.use("siglip")
        assert snapshot_of(project).reading.problem is None
    with Project.create(tmp_path / "next.fewshot", circles) as project:
        project.add_examples_from(tmp_path / "p.fewshot")
        assert "a download of 1,535 MB" in snapshot_of(project).reading.problem
