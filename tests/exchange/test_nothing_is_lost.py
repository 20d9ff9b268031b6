"""Exports and imports while files are renamed, replaced and removed, and where answers disagree."""

import shutil

import pytest

from fewshot_gui import FewshotError, export, import_labels
from fewshot_gui.cli import main

LABELS = {"0.png": "fox", "1.png": "hare", "2.png": "fox", "3.png": "hare", "4.png": "fox"}
COPIES = ["folders", "huggingface", "fiftyone"]
READABLE = {"csv": "o.csv", "jsonl": "o.json", "coco-camera-traps": "o.json"}
READABLE |= dict.fromkeys([*COPIES, "label-studio", "xmp"], "o")


@pytest.fixture
def project(photos, project_on):
    project = project_on(photos([*LABELS, "spare.png"]))
    project.embed()
    for path, name in LABELS.items():
        project.label(path, name)
    return project


def contents(path):
    return {each: each.read_bytes() for each in [path, *path.rglob("*")] if each.is_file()}


def swap(folder, one, other):
    (folder / one).rename(folder / "aside")
    (folder / other).rename(folder / one)
    (folder / "aside").rename(folder / other)


@pytest.mark.parametrize("format", READABLE)
def test_an_export_follows_files_renamed_while_the_project_is_open(
    format, project, project_on, labels_of, tmp_path
):
    swap(project.folder, "0.png", "1.png")
    (project.folder / "2.png").rename(project.folder / "two.png")
    out = export(project, tmp_path / READABLE[format], format).path
    import_labels(fresh := project_on(project.folder), out)
    assert labels_of(fresh) == {
        "0.png": "hare",
        "1.png": "fox",
        "two.png": "fox",
        "3.png": "hare",
        "4.png": "fox",
    }


@pytest.mark.parametrize("format", [*COPIES, "xmp"])
def test_another_picture_under_a_labelled_name_is_left_out(format, project, photos, tmp_path):
    photos(["0.png"])
    (left_out,) = export(project, tmp_path / "out", format).left_out
    assert (left_out.path, "changed since" in left_out.reason) == ("0.png", True)
    assert not list((tmp_path / "out").rglob("0.png*"))


@pytest.mark.parametrize("links", [False, True])
def test_files_that_change_during_an_export_are_left_out(links, project, tmp_path):
    def interfere(progress):
        if (progress.task, progress.done) == ("Exporting", 1):
            swap(project.folder, "3.png", "4.png")

    exported = export(project, tmp_path / "out", "folders", links=links, report=interfere)
    assert [each.path for each in exported.left_out] == ["3.png", "4.png"]


@pytest.mark.parametrize("loss", ["folder", "emptied", "most"])
@pytest.mark.parametrize("format", ["csv", "html", "coco-camera-traps", "label-studio", *COPIES])
def test_an_export_that_finds_the_images_gone_keeps_the_last_one(format, loss, project, tmp_path):
    before = contents(export(project, tmp_path / "out", format).path)
    for file in sorted(project.folder.iterdir())[: 4 if loss == "most" else None]:
        file.unlink()
    if loss == "folder":
        project.folder.rmdir()
    with pytest.raises(FewshotError, match="left as it is"):
        export(project, tmp_path / "out", format, overwrite=True)
    assert contents(tmp_path / "out") == before


def test_labels_can_be_rescued_without_the_images_but_nothing_is_copied(project, tmp_path):
    shutil.rmtree(project.folder)
    assert export(project, tmp_path / "new.csv").images == len(LABELS)
    for format, out in [("folders", tmp_path / "new"), ("xmp", project.folder)]:
        with pytest.raises(FewshotError, match="no image could be exported"):
            export(project, out, format)
        assert not out.exists()


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("r.HTML", "<!doctype"),
        ("r.jsonl", '{"path"'),
        ("r.json", '{"info"'),
        ("r.tsv", "path\t"),
        ("r.txt", "path,"),
    ],
)
def test_the_suffix_chooses_the_format(name, start, project, tmp_path):
    assert export(project, tmp_path / name).path.read_text("utf-8").startswith(start)


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("r.html", "csv"),
        ("r.csv", "html"),
        ("r.json", "counts"),
        ("r.xlsx", None),
        ("r.png", None),
        ("r.zip", "folders"),
    ],
)
def test_a_name_that_promises_another_format_is_refused(name, format, project, tmp_path):
    with pytest.raises(FewshotError, match=r"is not a \.\w+ file"):
        export(project, tmp_path / name, format)
    assert not (tmp_path / name).exists()


@pytest.mark.parametrize("read", [False, True])
def test_identical_files_get_one_answer(read, photos, project_on, labels_of, tmp_path):
    folder = photos(["0.png", "1.png"])
    shutil.copy(folder / "0.png", folder / "copy.png")
    project = project_on(folder)
    if read:
        project.embed()
    (table := tmp_path / "t.csv").write_text("0.png,fox\ncopy.png,hare\n1.png,boar\n")
    assert [each.path for each in import_labels(project, table).unmatched] == ["0.png", "copy.png"]
    table.write_text("copy.png,hare\n")
    import_labels(project, table)
    project.embed()
    assert labels_of(project) == {"0.png": "hare", "copy.png": "hare", "1.png": "boar"}


@pytest.mark.parametrize(
    ("options", "said", "label"),
    [({}, "2 earlier answers replaced", "boar"), ({"on_conflict": "keep"}, "2 earlier answers kept", "fox")],
)
def test_an_import_counts_the_answers_that_it_contradicts(options, said, label, project, labels_of, tmp_path):
    (table := tmp_path / "t.csv").write_text("0.png,boar\n1.png,hare\n2.png,boar\nspare.png,boar\n")
    assert str(import_labels(project, table, **options)) == f"4 matched, 0 not matched, {said}"
    assert labels_of(project) == LABELS | {"0.png": label, "2.png": label, "spare.png": "boar"}


def test_a_no_is_an_answer_too_and_the_command_can_keep_it(photos, project_on, tmp_path, capsys):
    project = project_on(photos(["0.png"]), multi_label=True)
    project.reject("0.png", "fox")
    (table := tmp_path / "t.csv").write_text("path,labels\n0.png,fox; hare\n")
    assert main(["import", str(tmp_path / "0.fewshot"), str(table), "--on-conflict", "keep"]) == 0
    assert "1 earlier answer kept" in capsys.readouterr().out
    assert project.prediction("0.png").statuses == {"fox": "rejected", "hare": "confirmed"}


@pytest.mark.parametrize(
    "call",
    [
        lambda project, file: export(None, file),
        lambda project, file: export(project, None),
        lambda project, file: export(project, ""),
        lambda project, file: export(project, "a\0b.csv"),
        lambda project, file: import_labels(project, "~nobody-at-all/b.csv"),
        lambda project, file: export(project, file.with_name("n" * 300)),
        lambda project, file: export(project, file / "below a file.csv"),
        lambda project, file: export(project, file, ["csv"]),
        lambda project, file: export(project, file, min_confidence="0.9"),
        lambda project, file: export(project, file, report=5, overwrite=True),
        lambda project, file: project.close() or export(project, file, overwrite=True),
        lambda project, file: import_labels("p.fewshot", file),
        lambda project, file: import_labels(project, {"0.png": "fox"}),
        lambda project, file: import_labels(project, "a\0b.csv"),
        lambda project, file: import_labels(project, project.folder / "0.png"),
        lambda project, file: import_labels(project, file, on_conflict="ask"),
        lambda project, file: import_labels(project, file, label_column="nonesuch"),
        lambda project, file: import_labels(project, file, label_column=0),
        lambda project, file: import_labels(project, file, label_column=1.5),
        lambda project, file: import_labels(project, file, class_level=1),
        lambda project, file: import_labels(project, file.parent, class_level=7),
        lambda project, file: project.close() or import_labels(project, file),
    ],
)
def test_a_wrong_call_gets_one_line(call, project, tmp_path):
    (tmp_path / "t.csv").write_text("0.png,boar\n")
    with pytest.raises(FewshotError) as raised:
        call(project, tmp_path / "t.csv")
    assert "\n" not in str(raised.value)
    assert (tmp_path / "t.csv").read_text() == "0.png,boar\n"
