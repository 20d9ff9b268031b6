"""Answers of no, in a project with one label an image."""

import csv

import pytest

from fewshot_gui import export, import_labels
from fewshot_gui.exchange import FORMATS

NO = {("a.png", "a; b"), ("spare.jpg", "a; b"), ("spare.jpg", "=1+1")}


def noes_of(project, tmp_path):
    with export(project, tmp_path / "noes.csv", overwrite=True).path.open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    return {
        (row["path"], key.removeprefix("status:")) for row in rows for key in row if row[key] == "rejected"
    }


@pytest.fixture
def answered(blank):
    blank.label_many({"a; b": ["a.jpg"], "=1+1": ["a.png"], "wren": ["a/IMG_0001.JPG"]})
    for path, name in sorted(NO):
        blank.reject(path, name)
    return blank


@pytest.mark.parametrize("include", ["confirmed", "all"])
@pytest.mark.parametrize(
    ("format", "noes"),
    [
        ("csv", NO),
        ("jsonl", NO),
        ("label-studio", NO),
        ("huggingface", {("a.png", "a; b")}),
        ("coco-camera-traps", set()),
    ],
)
def test_they_come_back(format, noes, include, answered, project_on, labels_of, tmp_path):
    if (format, include) == ("huggingface", "all"):  # which then takes images without a label too
        noes = NO
    fresh = project_on(answered.folder)
    import_labels(
        fresh, export(answered, tmp_path / f"out{FORMATS[format].suffix}", format, include=include).path
    )
    assert (labels_of(fresh), noes_of(fresh, tmp_path)) == (labels_of(answered), noes)


def test_only_a_class_with_a_no_gets_a_column(answered, tmp_path):
    def columns():
        header = (
            export(answered, tmp_path / "out.csv", overwrite=True).path.read_text("utf-8-sig").splitlines()[0]
        )
        return [name for name in header.split(",") if name.startswith("status:")]

    assert columns() == ["status:a; b", "status:=1+1"]
    for _ in NO:
        answered.undo()
    assert columns() == []


def test_a_label_can_still_be_corrected_in_a_spreadsheet(answered, labels_of, tmp_path):
    table = export(answered, tmp_path / "out.csv").path
    table.write_bytes(table.read_bytes().replace(b"\na.jpg,a; b,", b"\na.jpg,wren,"))
    assert import_labels(answered, table).replaced == 1
    assert (labels_of(answered)["a.jpg"], noes_of(answered, tmp_path)) == ("wren", NO)
