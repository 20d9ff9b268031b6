import csv
import errno
import json
import os
from pathlib import Path

import pytest

from fewshot_gui import FewshotError, export, import_labels
from fewshot_gui.exchange import FORMATS
from fewshot_gui.exchange.formats.survey import has_sequences

LABEL_FORMATS = [
    name
    for name, each in FORMATS.items()
    if each.include and not each.objects_only and each.is_useful is not has_sequences
]
IMPORTED = ["csv", "jsonl", "folders", "huggingface", "fiftyone", "label-studio", "coco-camera-traps", "xmp"]
IMPORTED += ["ecotaxa"]


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("format", IMPORTED)
def test_awkward_names_survive_a_round_trip(format, awkward, awkward_labels, labels_of, tmp_path):
    originals, classes = tree(awkward.folder), awkward.classes
    out = tmp_path / f"out{FORMATS[format].suffix}"
    export(awkward, out, format)
    awkward.undo()

    imported = import_labels(awkward, out)

    assert (imported.matched, imported.unmatched) == (len(awkward_labels), ())
    assert labels_of(awkward) == awkward_labels
    assert sorted(awkward.classes) == sorted(classes)
    assert tree(awkward.folder) == originals


@pytest.mark.parametrize(
    "format", ["csv", "jsonl", "huggingface", "fiftyone", "label-studio", "coco-camera-traps"]
)
def test_predictions_never_come_back_as_labels(format, labelled, labels_of, tmp_path):
    before, predicted = labels_of(labelled), sum(p.status == "predicted" for p in labelled.predictions())
    out = tmp_path / f"out{FORMATS[format].suffix}"
    export(labelled, out, format, include="all")
    labelled.undo()
    assert import_labels(labelled, out).predictions == predicted > 0
    assert labels_of(labelled) == before


@pytest.mark.parametrize("format", ["counts", "html"])
def test_a_summary_is_not_taken_for_labels(format, awkward, tmp_path):
    out = export(awkward, tmp_path / f"out{FORMATS[format].suffix}", format).path
    with pytest.raises(FewshotError, match=out.name):
        import_labels(awkward, out)


def test_csv_and_json_lines_hold_the_projects_predictions(labelled, tmp_path):
    table = rows(export(labelled, tmp_path / "out.csv").path)
    records = map(json.loads, export(labelled, tmp_path / "out.jsonl", "jsonl").path.read_text().splitlines())
    assert (tmp_path / "out.csv").read_bytes().startswith(b"path,label,status,nearest,confidence,novelty,")
    for row, record, each in zip(table, records, labelled.predictions(), strict=True):
        for field in ("path", "label", "status", "nearest"):
            assert (row[field] or None) == record[field] == getattr(each, field)
        assert float(row["confidence"]) == record["confidence"] == pytest.approx(each.confidence)
        assert float(row["novelty"]) == record["novelty"] == pytest.approx(each.novelty)
        distances = {name: float(row[f"distance:{name}"]) for name in labelled.classes}
        assert distances == record["distances"] == pytest.approx(each.distances)
        assert row["captured"].replace(" ", "T") == record["captured"] > "2024-06-03"


def test_a_spreadsheet_finds_no_formula_and_no_garbled_text(awkward, tmp_path):
    for format in ("csv", "counts"):
        out = export(awkward, tmp_path / f"{format}.csv", format).path
        assert out.read_bytes().startswith(b"\xef\xbb\xbf")
        cells = {cell for row in rows(out) for cell in row.values()}
        assert {"'=1+1", "Löwe, 猫", "001"} <= cells
        assert not any(cell.startswith("=") for cell in cells)


def test_each_choice_of_labels_adds_to_the_one_before(labelled, kinds, tmp_path):
    name, paths = next(iter(kinds.items()))
    (tmp_path / "in.csv").write_text(f"path,label,status\n{paths[2]},{name},accepted\n")
    import_labels(labelled, tmp_path / "in.csv")

    def exported(**options):
        return [
            row["path"] for row in rows(export(labelled, tmp_path / "o.csv", overwrite=True, **options).path)
        ]

    def having(*statuses, confidence=2):
        sure = (p for p in labelled.predictions() if p.status == "predicted" and p.confidence >= confidence)
        return sorted(p.path for p in [*sure, *(p for p in labelled.predictions() if p.status in statuses)])

    middle = sorted(p.confidence for p in labelled.predictions() if p.status == "predicted")[10]
    assert exported(include="confirmed") == having("confirmed")
    assert exported(include="accepted") == sorted([*having("confirmed"), paths[2]])
    assert exported(min_confidence=middle) == having("confirmed", "accepted", confidence=middle)
    assert len(exported(min_confidence=middle)) == len(exported(include="predicted")) - 10


def test_counts_add_up_by_subfolder_and_class(labelled, tmp_path):
    table = rows(export(labelled, tmp_path / "counts.csv", "counts").path)
    for row in table:
        own = [p for p in labelled.predictions() if p.path.startswith(f"{row['subfolder']}/")]
        statuses = [p.status for p in own if p.label == (row["label"] or None)]
        assert (int(row["count"]), int(row["confirmed"])) == (len(statuses), statuses.count("confirmed"))
    assert sum(int(row["count"]) for row in table) == len(labelled.predictions())


def test_a_file_that_has_gone_keeps_its_row_and_is_reported_by_a_copy(labelled, kinds, tmp_path):
    name, (gone, *_) = next(iter(kinds.items()))
    (labelled.folder / gone).unlink()
    table = rows(export(labelled, tmp_path / "out.csv", include="confirmed", embed=True).path)
    assert {row["path"]: row["label"] for row in table}[gone] == name
    exported = export(labelled, tmp_path / "out", "folders")
    assert ([each.path for each in exported.left_out], exported.images) == ([gone], len(table) - 1)


@pytest.mark.parametrize("format", [name for name in LABEL_FORMATS if not FORMATS[name].merges])
def test_an_earlier_export_is_replaced_only_when_asked(format, awkward, tmp_path):
    out = tmp_path / "exports" / "out"
    export(awkward, out, format)
    first = tree(out.parent)
    awkward.rename_class("NA", "renamed")
    with pytest.raises(FewshotError, match="already exists"):
        export(awkward, out, format)
    assert tree(out.parent) == first
    export(awkward, out, format, overwrite=True)
    assert tree(out.parent) != first
    assert list(out.parent.iterdir()) == [out]


@pytest.mark.parametrize(
    ("format", "target"),
    [
        ("csv", "photos/a.jpg"),
        ("csv", "photos.fewshot"),
        ("csv", "photos"),
        ("folders", "photos"),
        ("folders", "photos/sorted"),
        ("folders", "."),
        ("folders", "earlier"),
        ("folders", "photos.fewshot"),
    ],
)
def test_not_even_overwrite_touches_what_no_export_wrote(format, target, awkward, tmp_path):
    export(awkward, tmp_path / "earlier", "folders")
    (tmp_path / "earlier" / "NA" / "notes.txt").write_text("mine")
    before = tree(tmp_path)
    with pytest.raises(FewshotError):
        export(awkward, tmp_path / target, format, overwrite=True)
    assert tree(tmp_path) == before


@pytest.mark.parametrize("format", LABEL_FORMATS)
def test_an_export_that_fails_half_way_leaves_the_last_one_whole(format, awkward, tmp_path):
    export(awkward, tmp_path / "out", format)
    awkward.rename_class("CON", "renamed")
    before = tree(tmp_path)

    def fill_the_disk(progress):
        if progress.done == 8:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    for name in ("out", "new"):
        with pytest.raises(FewshotError, match="No space left"):
            export(awkward, tmp_path / name, format, overwrite=True, report=fill_the_disk)
    assert tree(tmp_path) == before


def test_sidecars_are_put_back_if_one_cannot_be_moved_into_place(awkward, monkeypatch):
    export(awkward, awkward.folder, "xmp")
    awkward.rename_class("CON", "renamed")
    before, rename = tree(awkward.folder), Path.replace

    def refuse_one(source, destination):
        if source.parts[-3:] == ("new", "b", "IMG_0001.JPG.xmp"):
            raise PermissionError(errno.EACCES, "Permission denied")
        return rename(source, destination)

    monkeypatch.setattr(Path, "replace", refuse_one)
    with pytest.raises(FewshotError, match="Permission denied"):
        export(awkward, awkward.folder, "xmp")
    assert tree(awkward.folder) == before


@pytest.mark.parametrize(
    ("format", "options", "message"),
    [
        ("xlsx", {}, "no such format"),
        ("csv", {"include": "some"}, "Choose one of"),
        ("csv", {"min_confidence": 90}, "from 0 to 1"),
        ("csv", {"min_confidence": float("nan")}, "from 0 to 1"),
        ("csv", {"include": "confirmed", "min_confidence": 0.9}, "applies when"),
        ("csv", {"links": True}, "copies no images"),
        ("fiftyone", {"val_fraction": 0.2}, "no validation split"),
        ("folders", {"val_fraction": 20}, "below 1"),
        ("folders", {"keep_subfolders": True}, "applies to a split"),
        ("folders", {}, "no labels to export"),
        ("yolo", {}, "labels whole images"),
        ("geojson", {}, "labels whole images"),
        ("count-intervals", {}, "labels whole images"),
        ("onnx", {"include": "all"}, "holds no images"),
        ("onnx", {}, "no classifier yet"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(format, options, message, blank, tmp_path):
    with pytest.raises(FewshotError, match=message):
        export(blank, tmp_path / "out", format, **options)
    assert not (tmp_path / "out").exists()
