"""Labels as other tools write them."""

import csv
import io
import json

import openpyxl
import pytest

from fewshot_gui import FewshotError, import_labels

LABELS = {"north/1.jpg": "fox", "north/left door (2).jpg": "red deer", "south/3.jpg": "fox"}
A, B, C = LABELS
UPLOADS = [f"/data/upload/4/1f0c9a7e-{name}" for name in ("1.jpg", "left_door_2.jpg", "3.jpg")]
ROWS = list(zip(UPLOADS, LABELS.values(), strict=True))


def rows(header, *columns, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([*header, *zip(*columns, strict=True)])
    return text.getvalue()


def table(header, *columns, **options):
    return rows([header.split(",")] if header else [], *columns, **options)


def workbook(**sheets):
    book, data = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, lines in sheets.items():
        sheet = book.create_sheet(title)
        for line in lines:
            sheet.append(line)
    book.save(data)
    return data.getvalue()


def task(address, value, key="image"):
    result = {"from_name": "kind", "to_name": key, "type": next(iter(value)), "value": value}
    return {"data": {key: address}, "annotations": [{"result": [result]}]}


NAMES, NUMBERS = list(LABELS.values()), [0, 1, 0]
FILES, FOLDERS = zip(*(path.split("/")[::-1] for path in LABELS), strict=True)
STEMS = [name.removesuffix(".jpg") for name in FILES]
SOURCES = {
    "number and name.csv": table("Filename,Label,Species", LABELS, NUMBERS, NAMES),
    "name and number.csv": table("class_name,class_id,image", NAMES, NUMBERS, LABELS),
    "number and text.csv": table("path,label,label_text", LABELS, NUMBERS, NAMES),
    "number and name, no header.csv": table("", LABELS, NUMBERS, NAMES),
    "ticks.csv": table("file,fox,red deer,notes", LABELS, "x x", " X ", ["", "blurred", ""]),
    "ticks and an unused class.csv": table(
        "file;fox;boar;red deer".replace(";", ","), LABELS, "1 1", "   ", " 1 "
    ),
    "one-hot.csv": f"filename, fox, red deer\n{A}, 1, 0\n{B}, 0, 1\n{C}, 1, 0\n",
    "one-hot floats by id.csv": table("image,fox,red deer", STEMS, [1.0, 0.0, 1.0], [0.0, 1.0, 0.0]),
    "booleans.csv": table(",path,fox,red deer", range(3), LABELS, [True, False, True], [False, True, False]),
    "ids.csv": table("id,label", STEMS, NAMES),
    "ids of any name.csv": table("id_code,diagnosis", STEMS, NAMES),
    "ids, no header.csv": table("", STEMS, NAMES),
    "row numbers.csv": table("id,photo,class", [3, 1, 2], LABELS, NAMES),
    "spaces.txt": "".join(f"{path} {name}\n" for path, name in LABELS.items()),
    "spaces and a header.txt": "path  label\n" + "".join(f"{p}   {n}\n" for p, n in LABELS.items()),
    "spaces and numbers.txt": f"{A} 0 fox\n{B} 1 red deer\n{C} 0 fox\n",
    "timelapse.csv": table(
        "RootFolder,File,RelativePath,DateTime,DeleteFlag,Species,Count",
        *(["images"] * 3, FILES, FOLDERS, [" 2025-05-02 04:10:00"] * 3, ["false"] * 3, NAMES, [1, 2, 1]),
    ),
    "camtrapR.csv": table(
        "Station,Species,Directory,FileName",
        FOLDERS,
        NAMES,
        [f"D:\\images\\{each}" for each in FOLDERS],
        FILES,
    ),
    "ecotaxa.tsv": rows(
        [
            ["img_file_name", "object_id", "object_annotation_status", "object_annotation_category"],
            ["[t]"] * 4,
            ["spare.jpg", "o4", "predicted", "fox"],
            ["spare.jpg", "o4", "dubious", "boar"],
        ],
        *(LABELS, ["o1", "o2", "o3"], ["validated"] * 3, NAMES),
        delimiter="\t",
    ),
    "ecotaxa without images.tsv": rows(
        [["object_id", "object_lat", "object_annotation_category"], ["[t]", "[f]", "[t]"]],
        *(STEMS, [43.1] * 3, NAMES),
        delimiter="\t",
    ),
    "verified.csv": table(
        "path,label,human_verified", [*LABELS, "spare.jpg"], [*NAMES, "fox"], [True] * 3 + [False]
    ),
    "label studio.csv": table("annotation_id,annotator,choice,id,image", "789", "111", NAMES, "312", UPLOADS),
    "label studio, own names.csv": table(
        "annotator,defect,id,img,lead_time", "111", NAMES, "312", UPLOADS, "252"
    ),
    "label studio min.json": json.dumps(
        [{"image": a, "id": 1, "choice": n, "annotator": 1} for a, n in ROWS]
    ),
    "label studio.json": json.dumps([task(address, {"choices": [name]}, "photo") for address, name in ROWS]),
    "taxonomy.json": json.dumps([task(address, {"taxonomy": [["mammal", name]]}) for address, name in ROWS]),
    "addresses.csv": table(
        "url,label", [f"https://example.org/a/{p.replace(' ', '%20')}?key=1" for p in LABELS], NAMES
    ),
    "fiftyone through pandas.json": json.dumps(
        {
            "classes": NAMES[:2],
            "labels": dict(zip([*STEMS, "spare"], [0.0, "1", 0, float("nan")], strict=True)),
        }
    ),
    "retyped prediction.csv": table(
        "path,label,status,nearest", [*LABELS, "spare.jpg"], [*NAMES, "Hare"], ["predicted"] * 4, ["hare"] * 4
    ),
    "folders of another copy.csv": table("file,folder,label", FILES, ["train", "test", "val"], NAMES),
    "mapping.json": json.dumps(LABELS, indent=2),
    "coco.json": json.dumps(
        {
            "images": [{"id": n, "file_name": path} for n, path in enumerate([*LABELS, "spare.jpg"])],
            "categories": [{"id": 0, "name": "fox"}, {"id": 1, "name": "red deer"}],
            "annotations": [{"image_id": n, "category_id": each} for n, each in enumerate(NUMBERS)]
            + [{"image_id": 3, "category_id": 0, "score": 0.9}],
        }
    ),
    "excel.xlsx": workbook(
        About=[["Survey of 2025"]],
        North=[["June"], [], ["File", "Species"], [A, "fox"], [B, "red deer"]],
        South=[["id", "fox", "red deer"], [3, 1, 0]],
    ),
}


@pytest.fixture
def take(photos, project_on, tmp_path):
    """Imports a file into a new project, and returns each image's confirmed labels and answers of no."""
    folder = photos([*LABELS, "spare.jpg"])

    def take(name, content, multi_label=False, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        project = project_on(folder, multi_label=multi_label)
        assert import_labels(project, tmp_path / name, **options).unmatched == ()
        if not multi_label:
            return {each.path: each.label for each in project.predictions() if each.status == "confirmed"}
        signs = {"confirmed": "", "rejected": "not "}
        found = {
            p.path: {signs[s] + c for c, s in p.statuses.items() if s in signs} for p in project.predictions()
        }
        return {path: answers for path, answers in found.items() if answers}

    return take


@pytest.mark.parametrize("name", SOURCES)
def test_every_tool_gives_the_same_labels(name, take):
    assert take(name, SOURCES[name]) == LABELS


@pytest.mark.parametrize("header", ["id,label", "id,has_cactus", ""])
def test_class_numbers_alone_are_the_classes(header, take):
    assert take("t.csv", table(header, STEMS, "131")) == {A: "1", B: "3", C: "1"}
    assert take("u.csv", table(header, STEMS, NUMBERS)) == {A: "0", B: "1", C: "0"}


@pytest.mark.parametrize(
    ("content", "flag", "options"),
    [
        (table("path,class,species", LABELS, "MMM", NAMES), "--label-column", {"label_column": "species"}),
        (table("path,label,species", LABELS, "110", NAMES), "--label-column", {"label_column": "Species"}),
        (table("path,label,species", LABELS, [0, 1, "n/a"], NAMES), "--label-column", {"label_column": 3}),
        (table("path,label,Art", LABELS, NUMBERS, NAMES), "--label-column", {"label_column": 3}),
        (table("image_id,dx,age", STEMS, NAMES, [30, 45, 50]), "--label-column", {"label_column": "dx"}),
        (
            table("path,night,blurred,Art", LABELS, "100", "011", NAMES),
            "--label-column",
            {"label_column": "Art"},
        ),
        (
            table("path,fox,red deer", LABELS, "201", "030"),
            "--label-column",
            {"label_column": ["fox", "red deer"]},
        ),
        (table("left,right,label", [C, A, B], LABELS, NAMES), "--path-column", {"path_column": "right"}),
    ],
)
def test_ambiguous_columns_are_refused_with_the_option_that_settles_them(content, flag, options, take):
    with pytest.raises(FewshotError, match=flag):
        take("t.csv", content)
    assert take("t.csv", content, **options) == LABELS


@pytest.mark.parametrize("header", ["path,site,date", "path,predicted_label,confidence"])
def test_a_place_or_a_guess_is_not_taken_for_the_class(header, take):
    with pytest.raises(FewshotError, match="--label-column"):
        take("t.csv", table(header, LABELS, NAMES, "987"))


def test_scores_are_not_ticks(take):
    content = table("path,fox,hare", LABELS, [0.9, 0.2, 1], [0.1, 0.8, 0])
    with pytest.raises(FewshotError, match="could be in"):
        take("t.csv", content)
    with pytest.raises(FewshotError, match=r"line 2: '0\.9' under 'fox' is not a tick"):
        take("t.csv", content, label_column=["fox", "hare"])


@pytest.mark.parametrize(
    ("content", "answers"),
    [
        (f"path,fox,hare\n{A},1,1\n{C},0,\n", {A: {"fox", "hare"}, C: {"not fox"}}),
        (f"path,fox\n{A},x\n{C},\n", {A: {"fox"}}),
        (
            table("choice,image", ['{"choices": ["fox", "hare"]}', "hare"], UPLOADS[::2]),
            {A: {"fox", "hare"}, C: {"hare"}},
        ),
        (table("id,target", "13", ["16 0", "7"]), {A: {"16", "0"}, C: {"7"}}),
        (
            table("id,tags", "13", ["haze road", "road haze water"]),
            {A: {"haze", "road"}, C: {"haze", "road", "water"}},
        ),
        (table("id,labels", "13", ["red fox", "red deer"]), {A: {"red fox"}, C: {"red deer"}}),
    ],
)
def test_several_labels_are_read_and_a_blank_is_no_answer(content, answers, take):
    assert take("t.csv", content, multi_label=True) == answers


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_short_tables_keep_their_letters(encoding, photos, project_on, tmp_path):
    names = ["Löwe", "é", "G\u00d7E", "µm", "5°", "œuf", "€"]
    names += ["猫", "\u03b1", "≥5", "ΔNp63", "Ж", "🦊"]
    project = project_on(photos(["1.png"]))
    for name in names:
        for repeats in (1, 3):
            (tmp_path / "t.csv").write_text("path,label\n" + f"1.png,{name}\n" * repeats, encoding)
            import_labels(project, tmp_path / "t.csv")
    assert project.classes == names


def test_an_upload_that_could_be_two_files_is_reported(photos, project_on, tmp_path):
    (tmp_path / "t.csv").write_text("image,choice\n/data/upload/1/00aa00aa-a_b.jpg,fox\n")
    with pytest.raises(FewshotError, match=r"could be a b\.jpg or a_b\.jpg"):
        import_labels(project_on(photos(["a b.jpg", "a_b.jpg"])), tmp_path / "t.csv")


def xmp(*keywords, hierarchy=()):
    flat, nested = ("".join(f"<rdf:li>{each}</rdf:li>" for each in own) for own in (keywords, hierarchy))
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:lr="http://ns.adobe.com/lightroom/1.0/">'
        f"<dc:subject><rdf:Bag>{flat}</rdf:Bag></dc:subject>"
        f"<lr:hierarchicalSubject><rdf:Bag>{nested}</rdf:Bag></lr:hierarchicalSubject>"
        "</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()


def test_keywords_are_read_from_sidecars_and_from_images(photos, project_on, labels_of):
    photos(["1.jpg", "2.jpg", "3.jpg", "5.jpg"])
    folder = photos(["4.jpg"], xmp=xmp("boar"))
    (folder / "1.jpg.xmp").write_bytes(xmp("fox"))
    (folder / "2.XMP").write_bytes(xmp("hare"))
    (folder / "3.jpg.xmp").write_bytes(xmp("holiday", "fox"))
    project = project_on(folder)
    assert [each.path for each in import_labels(project, folder).unmatched] == ["3.jpg"]
    import_labels(project, folder)  # now that fox is a class, it is told from the other keyword
    assert labels_of(project) == {"1.jpg": "fox", "2.jpg": "hare", "3.jpg": "fox", "4.jpg": "boar"}


def test_keywords_in_station_folders_are_asked_about(photos, project_on, labels_of):
    folder = photos(LABELS)
    for path, name in LABELS.items():
        (folder / f"{path}.xmp").write_bytes(
            xmp("Species", name, "male", hierarchy=[f"Species|{name}", "Sex|male"])
        )
    project = project_on(folder)
    with pytest.raises(FewshotError, match="--label-column 'Species'"):
        import_labels(project, folder)
    import_labels(project, folder, label_column="Species")
    assert labels_of(project) == LABELS
