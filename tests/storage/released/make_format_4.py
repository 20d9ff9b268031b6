"""Writes the projects of format 4 and what they report. Run it as `make.py`, with the release at 7769c11."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from frames import write_frames
from reports import report_history

from fewshot_gui import Project, import_labels, import_metadata

BOX, OTHER, THIRD = (0, 0, 0.5, 0.5), (0.5, 0.5, 1, 1), (0.5, 0, 1, 0.25)


def label_images(project, folder):
    project.embed()
    project.label_many({"left": ["north/3.png", "north/4.png"], "right": ["north/6.png"]})
    project.tag(["north/3.png", "south/9.png"], "blurred")
    project.set_private("blurred")
    project.group_classes(["left", "right"], "sides")
    project.set_key("right", "r")
    import_table(project, folder)
    project.use_features(["depth"])
    for path in project.sample(4):
        project.label(path, "right")
    project.set_unknown_threshold(3)
    project.untag("south/9.png", "blurred")
    project.remove_metadata("site")


def box_objects(project, folder):
    project.label("north/3.png", "cell", box=BOX)
    project.label("north/3.png", "cell", box=OTHER)
    project.label("north/4.png", "debris", box=BOX)
    project.delete_objects(["north/3.png#xywh=8,8,8,8"])
    project.move_object("north/4.png#xywh=0,0,8,8", THIRD)
    project.mark_done(["north/3.png", "north/0.png"])
    import_detections(project, folder)
    project.tag("north/4.png", "blurred")
    project.unlabel("north/3.png")
    project.delete_objects(["north/4.png#xywh=8,0,8,4"])


def name_sequences(project, folder):
    project.embed()
    project.label_many({"empty": ["north/0.png", "north/1.png"], "fox": ["north/3.png", "north/4.png"]})
    project.label_sequence("north/6.png", "hare", count=2)
    project.label_sequence("south/9.png", "fox")
    project.set_count("north/3.png", 3)
    project.shift_clock("north", 3600)
    project.set_sequence_gap(30)
    import_table(project, folder)
    import_detections(project, folder)
    project.shift_clock("south", -60)
    project.rename_class("empty", "nothing")


def import_table(project, folder):
    rows = [f"{row.path},{number},{row.path[0]}" for number, row in enumerate(project.predictions())]
    (folder / "table.csv").write_text("\n".join(["file,depth,site", *rows]))
    import_metadata(project, folder / "table.csv")


def import_detections(project, folder):
    images = [
        {"file": "north/6.png", "detections": [{"category": "1", "conf": 0.75, "bbox": [0.5, 0, 0.5, 1]}]},
        {"file": "north/1.png", "detections": []},
    ]
    (folder / "md.json").write_text(json.dumps({"detection_categories": {"1": "animal"}, "images": images}))
    import_labels(project, folder / "md.json")


if __name__ == "__main__":
    root = Path(sys.argv[1])
    photos = write_frames(root / "frames")
    for name, work, options in (
        ("images", label_images, {}),
        ("objects", box_objects, {"objects": True}),
        ("sequences", name_sequences, {"camera_traps": True}),
    ):
        file = root / f"format-4-{name}.fewshot"
        with Project.create(file, photos, model="pixels", **options) as project:
            work(project, root)
            project.undo()
            project.undo()
        kept = Path(shutil.copy(file, Path(__file__).parent))
        with Project.open(file) as project, tempfile.TemporaryDirectory() as scratch:
            kept.with_suffix(".json").write_text(json.dumps(report_history(project, Path(scratch))) + "\n")
