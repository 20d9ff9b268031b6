from fewshot_gui import Project
from fewshot_gui.cli import main


def test_only_new_files_are_read_and_unreadable_ones_are_named(folder, capsys):
    assert main(["embed", str(folder)]) == 0
    (folder / "empty.jpg").touch()
    (folder / "copy.jpg").write_bytes(next(folder.glob("*/*.jpg")).read_bytes())
    assert main(["embed", str(folder)]) == 0
    assert capsys.readouterr().err.splitlines()[-2:] == [
        "Skipped: empty.jpg: the file is empty",
        "1 read, 48 already in the cache, 1 unreadable.",
    ]


def test_a_wrong_path_or_an_empty_folder_gets_one_line(tmp_path, capsys):
    assert main(["embed", str(tmp_path / "nowhere")]) == main(["embed", str(tmp_path)]) == 1
    wrong, empty = capsys.readouterr().err.splitlines()
    assert "nowhere" in wrong
    assert "holds no images" in empty


def test_a_project_is_read_with_its_own_model_and_tiles(folder, tmp_path):
    with Project.create(file := tmp_path / "p.fewshot", folder, model="pixels") as project:
        project.frame(tiles=(2, 3))
    assert main(["embed", str(file)]) == 0
    with Project.open(file) as project:
        assert (project.pipeline.images.items.slots >= 0).all()
