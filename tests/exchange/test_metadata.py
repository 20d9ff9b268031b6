"""Tables of metadata: in, onto the right images, and out again."""

import csv
import datetime
import json
import shutil
import zipfile

import pytest
from openpyxl import Workbook

from fewshot_gui import FewshotError, Project, export, import_labels, import_metadata
from fewshot_gui.cli import main
from tests.project.plain import snapshot_of

PATHS = ["007/s1_a.png", "007/s1_b.png", "8/deep/s2_c.png", "8/s2_d.png"]
AWKWARD = ["001", "NA", "=1+1", "-1,5", "03/04/2024", 'Löwe, "猫"', "'=x", "-2.50", "1e3", "<b>x</b>"]


@pytest.fixture
def survey(photos, project_on):
    return project_on(photos(PATHS))


@pytest.fixture
def load(tmp_path):
    def load(project, text, **options):
        (tmp_path / "table.csv").write_text(text, "utf-8")
        return import_metadata(project, tmp_path / "table.csv", **options)

    return load


def values(project, name):
    return [project.metadata(row.path).get(name, "") for row in project.predictions()]


def rows(text, delimiter=","):
    return list(csv.DictReader(text.splitlines(), delimiter=delimiter))


@pytest.mark.parametrize(
    ("table", "key", "depths"),
    [
        ("file,depth\n007/s1_a.png,1\n8/s2_d.png,2\n", "file", ["1", "", "", "2"]),
        ("Survey\n\ndepth;Photo\n1,5;S1_A.PNG\n2,5;s2_c\n", "Photo", ["1,5", "", "2,5", ""]),
        ("folder\tfile\tdepth\n8\ts2_d.png\t3\n", "file", ["", "", "", "3"]),
        ("depth,station\n1,7\n2,8\n", "station", ["1", "1", "2", "2"]),
        ("Where,,What,\nsite,net,depth,tide\n8,A,2,low\n", "site", ["", "", "2", "2"]),
        (",site,depth\n1,8/deep,9\n2,8,2\n", "site", ["", "", "9", "2"]),
        ("sample;depth\nS1;1,5\nS2;2,5\n", "sample", ["1,5", "1,5", "2,5", "2,5"]),
    ],
)
def test_a_row_describes_an_image_a_subfolder_or_a_sample(survey, load, table, key, depths):
    imported = load(survey, table)
    assert (imported.key, imported.unmatched) == (key, ())
    assert values(survey, "depth") == depths


def test_tables_add_up_join_and_undo(survey, load):
    load(survey, "file,net,depth\ns1_a.png,A,1\ns1_b.png,B,2\ns2_d.png,A,3\n")
    load(survey, "Net,mesh\nA,200\nB,50\n")
    load(survey, "file,depth\ns1_b.png,20\ns2_c.png,30\n")
    assert (values(survey, "mesh"), values(survey, "depth")) == (
        ["200", "50", "", "200"],
        ["1", "20", "30", "3"],
    )
    survey.remove_metadata("depth")
    assert "depth" not in survey.metadata(PATHS[0])
    survey.undo()
    survey.undo()
    assert values(survey, "depth") == ["1", "2", "", "3"]


def test_a_corrected_table_replaces_its_values_also_for_later_images(survey, load, photos):
    load(survey, "depth,station\n1,7\n2,8\n")
    assert load(survey, "depth,station\n2,7\n1,8\n").key == "station"
    photos(["8/z.png"])
    survey.embed()
    assert values(survey, "depth") == ["2", "2", "1", "1", "1"]


def test_rows_that_fit_nothing_are_listed_and_a_wrong_table_changes_nothing(survey, load):
    imported = load(survey, "file,depth\ns1_a.png,1\ns1_a.png,2\ns1_b.png,3\ns1_b.png,3\nx.png,4\n")
    assert {each.path: each.reason for each in imported.unmatched} == {
        "x.png": "no such image in the folder",
        "007/s1_a.png": "lines 2 and 3 give it different values",
    }
    for table, cause in [
        ("file,depth\nx.png,1\n", "no row fits an image. The first is 'x.png'"),
        ("town,rain\nOslo,3\n", "no column names images"),
        ("file,tide\ns1_a.png,\n", "has no values beside 'file'"),
        ("", "is empty"),
    ]:
        with pytest.raises(FewshotError, match=cause):
            load(survey, table)
    assert values(survey, "depth") == ["", "3", "", ""]


def test_a_workbook_keeps_its_dates_and_text(survey, tmp_path):
    book = Workbook()
    book.active.append(["station", "date", "code", "depth"])
    book.active.append([7, datetime.date(2024, 4, 3), "001", 2.5])
    book.save(tmp_path / "t.xlsx")
    import_metadata(survey, tmp_path / "t.xlsx")
    found = survey.metadata(PATHS[0])
    assert [found[name] for name in ("date", "code", "depth")] == ["2024-04-03", "001", "2.5"]


def test_values_follow_moved_swapped_and_edited_files(photos, load, tmp_path):
    folder = photos([f"{name}.png" for name in "abcd"] + ["in/e.png"])
    shutil.copy(folder / "d.png", folder / "twin.png")
    with Project.create(tmp_path / "p.fewshot", folder, model="pixels") as project:
        load(project, "file,n\na.png,1\nb.png,2\nc.png,3\nd.png,4\ntwin.png,5\n")
        load(project, "site,tide\nin,low\n")
    for old, new in [("a", "x"), ("b", "a"), ("x", "b"), ("twin", "in/moved")]:
        (folder / f"{old}.png").rename(folder / f"{new}.png")
    photos(["c.png", "in/new.png"])
    with Project.open(tmp_path / "p.fewshot") as project:
        assert values(project, "n") == ["2", "1", "3", "4", "", "5", ""]
        assert values(project, "tide") == ["", "", "", "", "low", "low", "low"]


@pytest.fixture
def described(blank, tmp_path):
    """Awkward values, under names that an import of labels could misread."""
    paths = [each.path for each in blank.predictions()]
    with (tmp_path / "t.csv").open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        csv.writer(file).writerow(["path", "note", "species", "status", "status:m"])
        csv.writer(file).writerows(
            [path, each, "x", "predicted", 1] for path, each in zip(paths, AWKWARD, strict=False)
        )
    before = export(blank, tmp_path / "before.csv").path.read_text("utf-8-sig").partition("\n")[0]
    import_metadata(blank, tmp_path / "t.csv")
    return blank, before, values(blank, "note")


def test_exports_carry_the_columns_last_and_exactly(described, project_on, labels_of, tmp_path):
    project, before, notes = described
    assert notes[: len(AWKWARD)] == [each.removeprefix("'") for each in AWKWARD]
    text = export(project, tmp_path / "out.csv").path.read_text("utf-8-sig")
    assert text.partition("\n")[0] == f"{before},note,metadata:species,metadata:status,metadata:status:m"
    assert {"'=1+1", "-1,5", "-2.50"} <= {row["note"] for row in rows(text)}
    records = map(json.loads, export(project, tmp_path / "out.jsonl").path.read_text().splitlines())
    assert [each["metadata"]["note"] or "" for each in records] == notes

    other = project_on(project.folder)
    project.label("a.jpg", "wren")
    for name, format in [
        ("again.csv", "csv"),
        ("again.jsonl", "jsonl"),
        ("hf", "huggingface"),
        ("ls", "label-studio"),
    ]:
        import_labels(other, export(project, tmp_path / name, format).path)
        assert labels_of(other) == {"a.jpg": "wren"}
        other.undo()
    for file in ("hf/train/metadata.jsonl", "ls/tasks.json"):
        assert '"species": "x"' in (tmp_path / file).read_text("utf-8")
    import_metadata(other, tmp_path / "again.csv")
    assert (values(other, "note"), values(other, "species")[0]) == (notes, "x")
    sized = rows(export(project, tmp_path / "sized.csv", file_metadata=True).path.read_text("utf-8-sig"))
    assert sized[0]["image width"] == "24"


def test_an_ecotaxa_archive_imports_back(described, awkward_labels, project_on, labels_of, tmp_path):
    project, _, notes = described
    project.label_many({name: [path] for path, name in awkward_labels.items()})
    archive = export(project, tmp_path / "out.zip").path
    same = project_on(project.folder)
    assert import_metadata(same, archive).unmatched == ()
    assert (labels_of(same), values(same, "object_note")) == (awkward_labels, notes)
    same.undo()
    assert (labels_of(same), snapshot_of(same).metadata) == ({}, ())

    shutil.unpack_archive(archive, tmp_path / "unpacked")
    unpacked = project_on(tmp_path / "unpacked")
    import_metadata(unpacked, unpacked.folder / "ecotaxa_export.tsv")
    assert sorted(labels_of(unpacked).values()) == sorted(awkward_labels.values())


def test_an_ecotaxa_archive_has_its_names_and_types(survey, load, tmp_path):
    load(
        survey, "file;Lat;date;time;Depth (m);well\ns1_a.png;-33,5;2024-04-03;07:05;NA;001\ns1_b.png;;;;2;\n"
    )
    survey.label(PATHS[0], "copepod")
    with zipfile.ZipFile(export(survey, tmp_path / "out.zip").path) as archive:
        assert archive.namelist() == [*PATHS, "ecotaxa_export.tsv"]
        assert archive.read(PATHS[0]) == (survey.folder / PATHS[0]).read_bytes()
        types, first, *_ = rows(archive.read("ecotaxa_export.tsv").decode(), "\t")
    assert {name: f"{types[name]} {first[name]}" for name in first} == {
        "img_file_name": "[t] 007/s1_a.png",
        "object_id": "[t] 007/s1_a.png",
        "sample_id": "[t] 007",
        "object_annotation_category": "[t] copepod",
        "object_annotation_status": "[t] validated",
        "object_date": "[t] 20240403",
        "object_time": "[t] 070500",
        "object_lat": "[f] -33.5",
        "object_depth_m": "[f] NA",
        "object_well": "[t] 001",
    }


def test_an_ecotaxa_archive_names_its_files_and_guesses_at_no_comma(survey, load, tmp_path):
    shutil.copy(survey.folder / PATHS[0], survey.folder / "-a.png")
    survey.embed()
    load(survey, "file;lat;volume;depth\n-a.png;46,512;1,250;1,250\ns1_b.png;46,498;2,500;2,5\n")
    with zipfile.ZipFile(export(survey, tmp_path / "out.zip").path) as archive:
        assert "-a.png" in archive.namelist()
        types, first, *_ = rows(archive.read("ecotaxa_export.tsv").decode(), "\t")
    names = "img_file_name", "object_lat", "object_volume", "object_depth"
    assert [f"{types[name]} {first[name]}" for name in names] == [
        "[t] ./-a.png",
        "[f] 46.512",
        "[f] 1.250",
        "[f] 1.25",
    ]


def test_ecotaxas_tables_give_validated_labels_and_keep_a_persons(survey, labels_of, capsys):
    header = "img_file_name\tobject_area\tobject_annotation_category\tobject_annotation_status\n"
    header += "[t]\t[f]\t[t]\t[t]\n"
    (survey.folder / "007/ecotaxa_7.tsv").write_text(
        f"{header}s1_a.png\t10\tegg\tvalidated\ns1_b.png\t20\tegg\tvalidated\n"
    )
    (survey.folder / "8/ecotaxa_8.tsv").write_text(f"{header}s2_d.png\t30\tegg\tpredicted\n")
    survey.label(PATHS[1], "larva")
    assert main(["metadata", str(survey.pipeline.store.database.file), str(survey.folder)]) == 0
    assert "3 columns for 3 images" in capsys.readouterr().out
    assert labels_of(survey) == {PATHS[0]: "egg", PATHS[1]: "larva"}
    assert values(survey, "object_area") == ["10", "20", "", "30"]


def test_ecotaxas_columns_are_found_in_any_letter_case(survey, load, labels_of):
    header = "Img File Name,Object Annotation Category,OBJECT_ANNOTATION_STATUS\n"
    load(survey, f"{header}s1_a.png,egg,validated\ns1_b.png,egg,predicted\n")
    assert labels_of(survey) == {PATHS[0]: "egg"}


def test_a_no_break_space_makes_no_second_station(survey, load):
    load(survey, "file,station\ns1_a.png,Kiel Bay\ns1_b.png,Kiel\N{NO-BREAK SPACE}Bay\n")
    assert values(survey, "station")[:2] == ["Kiel Bay"] * 2


def by_image(header, cells, separator=","):
    return "".join(separator.join(row) + "\n" for row in [("file", header), *zip(PATHS, cells, strict=False)])


def test_dates_are_in_the_order_that_their_column_shows_or_are_refused(survey, load):
    with pytest.raises(FewshotError, match="'01/03/2024' under 'seen' could have the day or the month first"):
        load(survey, by_image("seen", ["01/03/2024", "02/01/2024"]))
    for in_order in (
        ["01/03/2024", "02/01/2024", "02/13/2024"],
        ["02/01/24", "13/02/24", "01/03/24"],
        ["01/03/2024", "02/03/2024"],  # either way
    ):
        load(survey, by_image("seen", [*in_order[::-1], "", ""]))
        assert list(survey.pipeline.metadata.column("seen").values) == in_order


def test_a_comma_before_three_digits_is_read_as_the_spreadsheet_meant_it(survey, load):
    for cells, separator, first in ((["1,250", "2"], ";", 1.25), (['"1,250"', "2"], ",", 1250)):
        load(survey, by_image("litres", cells, separator))
        assert survey.pipeline.metadata.column("litres").numbers[0] == first
    with pytest.raises(FewshotError, match="'1,250' under 'litres' could mark decimals or thousands"):
        load(survey, by_image("litres", ["1,250", "2"], "\t"))
