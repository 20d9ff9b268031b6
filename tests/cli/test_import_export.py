import csv

from fewshot_gui.cli import main


def fewshot(*words):
    return main([str(word) for word in words])


def test_import_creates_a_project_and_export_predicts_the_rest(folder, kinds, tmp_path, capsys):
    project, labels, out = tmp_path / "new.fewshot", tmp_path / "labels.csv", tmp_path / "out.csv"
    labels.write_text("".join(f"{paths[0]};{name}\n" for name, paths in kinds.items()) + "gone.jpg;weevil\n")

    assert fewshot("import", project, labels, "--folder", folder) == 0
    printed = capsys.readouterr()
    assert "6 matched, 1 not matched" in printed.out
    assert "gone.jpg: no such image" in printed.err

    assert fewshot("export", project, "--format", "csv", "--out", out) == 0
    table = list(csv.DictReader(out.read_text().splitlines()))
    assert len(table) == sum(map(len, kinds.values()))
    assert all(row["nearest"] in kinds for row in table)

    assert fewshot("export", project, "--format", "csv", "--out", out) == 1
    assert fewshot("export", project, "--out", out, "--overwrite", "--include", "confirmed") == 0
    assert len(out.read_text().splitlines()) == 1 + len(kinds)


def test_a_failed_import_leaves_no_project_behind(folder, tmp_path, capsys):
    assert fewshot("import", tmp_path / "new.fewshot", tmp_path / "gone.csv", "--folder", folder) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "gone.csv: " in line
    assert "Check the path" in line
    assert list(tmp_path.iterdir()) == [folder]


def test_import_does_not_point_an_existing_project_at_another_folder(labelled, tmp_path, capsys):
    project = tmp_path / "beetles.fewshot"
    assert fewshot("import", project, labelled.folder, "--folder", labelled.folder / "meadow") == 1
    assert "already exists" in capsys.readouterr().err
    assert project.exists()
