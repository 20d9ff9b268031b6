import json
from collections import Counter

from pycocotools.coco import COCO

from fewshot_gui.cli import main
from fewshot_gui.images.demo import draw_trays
from fewshot_gui.items import Box


def support(truth, paths):
    names = sorted({name for path in paths for name, _ in truth[path]})
    return {
        "images": [{"id": path, "file_name": path} for path in paths],
        "categories": [{"id": number, "name": name} for number, name in enumerate(names)],
        "annotations": [
            {"image_id": path, "category_id": names.index(name)}
            | {"bbox": [640 * box.left, 480 * box.top, 640 * box.width, 480 * box.height]}
            for path in paths
            for name, box in truth[path]
        ],
    }


def test_two_boxed_trays_count_each_kind_on_the_others(tmp_path, capsys):
    truth = draw_trays(folder := tmp_path / "trays", 4)
    (folder / "broken.jpg").write_bytes(b"no image")
    (tmp_path / "boxes.json").write_text(json.dumps(support(truth, list(truth)[:2])))
    assert (
        main(["find", str(folder), "--support", f"{tmp_path}/boxes.json", "--out", f"{tmp_path}/out.json"])
        == 0
    )
    assert "broken.jpg" in capsys.readouterr().err
    found = COCO(tmp_path / "out.json")
    assert [each["file_name"] for each in found.imgs.values()] == list(truth)
    given = support(truth, list(truth)[:2])["categories"]
    assert [(each["id"], each["name"]) for each in found.cats.values()] == [
        (x["id"], x["name"]) for x in given
    ]
    assert all(0 < each["score"] <= 1 for each in found.anns.values())
    counts = Counter(
        (found.imgs[x["image_id"]]["file_name"], found.cats[x["category_id"]]["name"])
        for x in found.anns.values()
    )
    true = Counter((path, name) for path, own in truth.items() for name, _ in own)
    assert (counts - true).total() + (true - counts).total() <= 2


def test_support_whose_boxes_all_miss_their_image_is_refused(tmp_path, capsys):
    (path,) = draw_trays(folder := tmp_path / "trays", 1)
    (boxes := tmp_path / "boxes.json").write_text(
        json.dumps(support({path: [("a", Box(2, 2, 3, 3))]}, [path]))
    )
    assert main(["find", str(folder), "--support", str(boxes), "--out", f"{tmp_path}/out.json"]) == 1
    assert "none of its boxes could be used" in capsys.readouterr().err
    assert not (tmp_path / "out.json").exists()


def test_support_without_boxes_is_refused(tmp_path, capsys):
    (tmp_path / "boxes.json").write_text(json.dumps(support({"a.jpg": []}, ["a.jpg"])))
    assert (
        main(["find", str(tmp_path), "--support", f"{tmp_path}/boxes.json", "--out", f"{tmp_path}/out.json"])
        == 1
    )
    assert "holds no boxes" in capsys.readouterr().err


def test_outlines_are_refused_for_a_table_of_counts(tmp_path, capsys):
    assert main(["find", str(tmp_path), "--support", "a.json", "--out", "counts.csv", "--outlines"]) == 1
    assert "counts hold no outlines" in capsys.readouterr().err
