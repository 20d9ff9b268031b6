"""Which image a row is about, and whether a person or a machine wrote it."""

import json
import shutil

import pytest
from PIL import Image

from fewshot_gui import FewshotError, export, import_labels, import_metadata

FRAMES = [f"ridge/DSCF000{number}.JPG" for number in (1, 2)]


@pytest.fixture
def written(tmp_path):
    def written(content, name="table.csv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
        return tmp_path / name

    return written


@pytest.mark.parametrize("station", ["Station", "camera_id", "Standort"])
def test_a_row_of_another_station_labels_nothing(station, photos, project_on, labels_of, written):
    project = project_on(photos(FRAMES))
    table = written(f"{station},file,species\ncreek,DSCF0001.JPG,otter\nRidge,DSCF0002.JPG,fox\n")
    (unmatched,) = import_labels(project, table).unmatched
    assert (labels_of(project), unmatched.reason) == ({FRAMES[1]: "fox"}, "no such image at creek")


def test_a_station_tells_files_of_one_name_apart(photos, project_on, labels_of, written):
    paths = ["Site_01/may/1.jpg", "Site_02/may/1.jpg"]
    project = project_on(photos(paths))
    import_labels(project, written("site,file,label\nsite2,1.jpg,fox\nsite1,1.jpg,hare\n"))
    assert labels_of(project) == {paths[0]: "hare", paths[1]: "fox"}


def test_the_projects_own_folder_may_be_the_station(photos, project_on, labels_of, written):
    project = project_on(photos(FRAMES) / "ridge")
    import_labels(project, written("station,file,label\ncreek,DSCF0001.JPG,otter\nridge,DSCF0002.JPG,fox\n"))
    assert labels_of(project) == {"DSCF0002.JPG": "fox"}


def test_a_table_of_stations_that_are_not_here_is_asked_about(photos, project_on, labels_of, written):
    project, table = project_on(photos(FRAMES)), written("station,file,label\ncreek,DSCF0001.JPG,otter\n")
    with pytest.raises(FewshotError, match="no folder is named like its 'station'"):
        import_labels(project, table)
    import_labels(project, table, path_column="file")
    assert labels_of(project) == {FRAMES[0]: "otter"}


@pytest.mark.parametrize(
    ("paths", "table"),
    [
        ("P1/B02_s1.png P1/B03_s1.png P2/B02_s1.png", "plate,well,drug\nP1,B2,x\nP1,B3,y"),
        ("P1_B02.png P1_B03.png P2_B02.png", "plate,well,drug\nP1,B02,x\nP1,B03,y"),
        ("Plate_1/t_B02_f.png Plate_1/t_B03_f.png Plate_2/t_B02_f.png", "Well,Plate,drug\nb2,1,x\nb3,1,y"),
        ("r02c02f01-ch1.png r02c03f01-ch1.png r03c02f01-ch1.png", "well,drug\nB02,x\nB03,y"),
        ("B02_s1.png B03_s1.png C02_s1.png", "row,column,drug\nB,2,x\nB,3,y"),
        ("east/may/1.png east/sep/1.png west/may/1.png", "site,visit,drug\neast,may,x\neast,sep,y"),
        (
            "a_w1.png b_w2.png c_w1.png",
            "FileName_DNA,FileName_ER,drug\na_w1.png,a_w2.png,x\nb_w1.png,b_w2.png,y",
        ),
    ],
)
def test_a_key_may_be_several_columns(paths, table, photos, project_on, written):
    project = project_on(photos(paths.split()))
    import_metadata(project, written(table))
    assert [project.metadata(path).get("drug") for path in paths.split()] == ["x", "y", None]


def test_a_map_of_other_plates_describes_only_the_plate_that_is_here(photos, project_on, written):
    folder = photos(["P2/B02_s1.png"])
    with pytest.raises(FewshotError, match="no row fits"):
        import_metadata(project_on(folder), written("plate,well,drug\nP1,B02,x"))
    project = project_on(folder / "P2")
    import_metadata(project, written("plate,well,drug\nP1,B02,x\nP2,B02,y"))
    assert project.metadata("B02_s1.png")["drug"] == "y"


def test_two_columns_that_both_fit_the_subfolders_are_asked_about(photos, project_on, written):
    project, table = project_on(photos(["1/a.png", "2/a.png"])), written("run,pond,ph\n2,1,6\n1,2,8\n")
    with pytest.raises(FewshotError, match="'run' or 'pond'"):
        import_metadata(project, table)
    import_metadata(project, table, key_column="pond")
    assert project.metadata("1/a.png")["ph"] == "6"


def test_a_later_table_clears_a_column_and_a_moved_file_takes_its_new_folders_row(
    photos, project_on, written
):
    folder = photos(["east/a.png", "east/b.png", "west/c.png"])
    project = project_on(folder)
    for flag in ("bad", ""):
        import_metadata(project, written(f"site,soil,flag\neast,sand,{flag}\nwest,clay,\n"))
    (folder / "east/b.png").rename(folder / "west/b.png")
    project.embed()
    assert (project.metadata("west/b.png")["soil"], project.metadata("east/a.png").get("flag")) == (
        "clay",
        None,
    )


def test_a_very_wide_table_is_refused_from_its_header(photos, project_on, written):
    with pytest.raises(FewshotError, match="more than 5,000 columns"):
        import_metadata(project_on(photos(["a.png"])), written("file" + ",c" * 50_000 + "\na.png\n"))


@pytest.mark.parametrize(
    ("table", "labels"),
    [
        ("file,target,clutter\n1.jpg,1,0\n2.jpg,0,1", {"1.jpg": "target", "2.jpg": "clutter"}),
        ("file,label,conf\n1.jpg,fox,\n2.jpg,fox,0.99", {"1.jpg": "fox"}),
        ("file,label,confidence,reviewed\n1.jpg,fox,0.2,yes\n2.jpg,fox,0.9,", {"1.jpg": "fox"}),
        ("file,common_name,identified_by\n1.jpg,fox,Ann\n2.jpg,fox,Computer vision", {"1.jpg": "fox"}),
        ("file,label,source\n1.jpg,fox,Ann\n2.jpg,fox,model", {"1.jpg": "fox"}),
        ("file,fox,hare\n1.jpg,1.0e+00,0.0e+00", {"1.jpg": "fox"}),
        ("file,label,confidence\n1.jpg,fox,high", {"1.jpg": "fox"}),
        ("file,label,score\n1.jpg,fox,4", {"1.jpg": "fox"}),
    ],
)
def test_a_table_with_one_reading_is_read(table, labels, photos, project_on, labels_of, written):
    project = project_on(photos(["1.jpg", "2.jpg"]))
    import_labels(project, written(table))
    assert labels_of(project) == labels


@pytest.mark.parametrize(
    "table",
    [
        "file,label,night\n1.jpg,1,0\n2.jpg,0,1",
        "file,species,probability\n1.jpg,fox,93%\n2.jpg,hare,51%",
        "file,category,max_conf\n1.jpg,1,0.9",
        "file,top1,score\n1.jpg,fox,0.5",
    ],
)
def test_any_other_table_is_asked_about_with_a_preview(table, photos, project_on, written):
    project = project_on(photos(["1.jpg", "2.jpg"]))
    with pytest.raises(FewshotError, match="--label-column") as raised:
        import_labels(project, written(table))
    assert raised.value.preview.rows[0][0] == "1.jpg"
    assert not project.undo()


def test_fiftyones_labels_with_a_confidence_are_predictions(photos, project_on, labels_of, written):
    project = project_on(photos(["1.jpg", "2.jpg"]))
    labels = {
        "labels": {"1": {"label": "fox", "confidence": 0.99}, "2": {"label": "hare", "confidence": None}}
    }
    assert import_labels(project, written(labels, "labels.json")).predictions == 1
    assert labels_of(project) == {"2.jpg": "hare"}


def test_masks_are_no_examples_but_a_class_may_be_called_mask(photos, project_on, labels_of):
    examples = {"test/good/1.png": "good", "test/crack/1.png": "crack", "test/mask/1.png": "mask"}
    folder = photos(examples)
    for path in ("ground_truth/crack/1.png", "test/crack/1_mask.png"):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (16, len(path))).save(folder / path)
    project = project_on(folder)
    import_labels(project, folder)
    assert labels_of(project) == examples


@pytest.mark.parametrize("format", ["folders", "xmp", "fiftyone", "huggingface", "sorted"])
def test_an_exported_guess_does_not_come_back_as_an_answer(format, labelled, project_on, labels_of, tmp_path):
    other = project_on(labelled.folder)
    imported = import_labels(other, export(labelled, tmp_path / "out", format, include="predicted").path)
    assert (labels_of(other), imported.predictions > 0) == (labels_of(labelled), True)


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_a_private_tag_and_the_authors_come_back(name, photos, project_on, tmp_path):
    project = project_on(photos(["1.jpg", "2.jpg"]))
    project.label(["1.jpg", "2.jpg"], "dog")
    project.tag("1.jpg", "face")
    project.set_private("face")
    table = export(project, tmp_path / name, authors=True).path
    other = project_on(project.folder)
    import_labels(other, table)
    assert export(other, tmp_path / "copies", "folders").private == 1
    assert export(other, tmp_path / f"again_{name}", authors=True).path.read_text() == table.read_text()


@pytest.fixture
def package(written):
    """A Camtrap DP package, whose files are on the web. Two stations use the same file names."""
    resources = [{"name": name, "path": f"{name}.csv"} for name in ("deployments", "media", "observations")]
    written("deploymentID,locationName\nd1,ridge\nd2,creek\n", "dp/deployments.csv")
    media = "mediaID,deploymentID,timestamp,filePath,fileName\n"
    for number, deployment in [*enumerate(["d1"] * 5, 1), (1, "d2")]:
        media += f"{deployment}m{number},{deployment},2024-05-01T10:0{number}:00Z,https://example.org/{number}x,DSCF000{number}.JPG\n"
    written(media, "dp/media.csv")
    written(
        "deploymentID,mediaID,eventID,eventStart,eventEnd,observationLevel,observationType,scientificName,count,classificationMethod\n"
        "d1,d1m1,e1,,,media,animal,Lutra lutra,2,human\n"
        "d1,d1m2,e2,,,media,animal,Lutra lutra,1,machine\n"
        "d1,d1m3,e3,,,media,blank,NA,NA,human\n"
        "d1,,e4,2024-05-01T12:04:00+02:00,2024-05-01T10:05:00Z,event,animal,Sus scrofa,3,human\n"
        "d2,d2m1,e5,,,media,animal,Sus scrofa,1,human\n",
        "dp/observations.csv",
    )
    return written({"resources": resources}, "dp/datapackage.json").parent


@pytest.mark.parametrize("part", ["", "datapackage.json", "zip"])
def test_a_camtrap_dp_package_gives_a_persons_labels_of_frames(part, package, photos, project_on, labels_of):
    project = project_on(photos([f"ridge/DSCF000{number}.JPG" for number in range(1, 6)]))
    source = shutil.make_archive(package, "zip", package.parent, "dp") if part == "zip" else package / part
    imported = import_labels(project, source)
    assert labels_of(project) == {"ridge/DSCF0001.JPG": "Lutra lutra", "ridge/DSCF0003.JPG": "empty"}
    assert (imported.predictions, len(imported.unmatched)) == (1, 1)
    assert "2 labels of a whole sequence passed over" in str(imported)


def test_an_event_names_a_visit_and_leaves_a_frame_that_was_called_empty(
    package, photos, project_on, labels_of
):
    frames = [f"ridge/DSCF000{number}.JPG" for number in range(1, 6)]
    project = project_on(photos(frames), camera_traps=True)
    project.label(frames[4], "empty")
    assert import_labels(project, package).replaced == 0
    assert labels_of(project) == {frames[0]: "Lutra lutra", frames[2]: "empty", frames[4]: "empty"}
    answers = [answer for own in project.pipeline.store.state.answers.values() for answer in own.values()]
    assert [answer.count for answer in answers if answer.visit] == [3]


def test_a_detectors_table_of_boxes_labels_no_whole_image(photos, project_on, labels_of, written):
    folder, table = photos(["1.jpg"]), written("file,category,conf,x1,y1,x2,y2\n1.jpg,1,0.9,1,1,9,9")
    with pytest.raises(FewshotError, match="a detector's boxes"):
        import_labels(project_on(folder), table)
    survey = project_on(folder, camera_traps=True)
    assert ("1 frame with a box" in str(import_labels(survey, table)), labels_of(survey)) == (True, {})
