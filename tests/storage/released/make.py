"""Writes the projects in this folder, and what the program said of them at each step of their history.

It runs only with the release at commit f13b48a: `PYTHONPATH=CHECKOUT python make.py EMPTY_FOLDER`.
"""

import json
import shutil
import sys
from pathlib import Path

from photos import image_bytes, write_photos
from safetensors.numpy import save

from fewshot_gui import Project
from fewshot_gui.project import Picture, targets, workspace_of


def one_label(project):
    project.label_many({"up": ["0.pgm", "2.pgm"], "down": ["1.pgm", "3.pgm"]})
    project.label("again/0.pgm", "down")
    project.label("0.pgm", "up", box=(0, 0, 0.5, 0.5))
    project.label(Picture("outside.pgm", image_bytes(50)), "high")
    project.merge_classes("high", "up")
    audit = project.start_audit(0.5, min_confidence=0, label="up")
    while audit.outcome == "open":
        audit = project.answer_audit("up")
    project.start_audit(0.9, min_confidence=0, label="down")
    project.answer_audit("down")
    with workspace_of(project).edit("Adapt to this folder") as draft:
        draft.set_adapters(save({}, {"for": "pixels"}))  # that trunk has no layer to adapt
    project.embed()
    project.unlabel("again/1.pgm")
    project.delete_class("up")
    project.undo()
    project.undo()


def several_labels(project):
    project.label_many({"up": ["0.pgm", "2.pgm"], "down": ["1.pgm", "3.pgm"]})
    project.allow_several_labels()
    project.embed()
    project.reject(["again/0.pgm", "2.pgm"], "down")
    project.reject(["1.pgm", "3.pgm"], "up")
    project.label("again/1.pgm", "down", box=(0, 0.5, 1, 1))
    project.label("1.pgm", "down", box=(0.25, 0.5, 0.75, 1))
    project.label(["1.pgm", Picture("outside.pgm", image_bytes(51))], "grey", box=(0, 0, 0.5, 0.25))
    project.describe("grey", "no colour")
    project.start_audit(0.9, min_confidence=0, label="up")
    project.answer_audit(True)
    project.label("0.pgm", "down")
    project.merge_classes("grey", "up")
    project.undo()
    project.undo()


def unread(project):
    """The release hashed only an edit's first 256 unread files, so identical ones could differ in label."""
    targets._HASHED_AT_ONCE = 0
    project.label("0.pgm", "up", box=(0, 0, 0.5, 0.5))
    project.label("again/0.pgm", "down")
    project.label("again/0.pgm", "grey", box=(0, 0, 1, 0.5))
    project.undo()


def report(project):
    workspace = workspace_of(project)
    state, snapshot = workspace.store.state, workspace.snapshot()
    return {
        "undo": snapshot.undo,
        "classes": [[each.name, each.colour, each.description] for each in snapshot.bins],
        "multi_label": project.multi_label,
        "tiles": snapshot.framing.columns,
        "adapters": (workspace.model.adapters or b"").hex(),
        "answers": sorted(
            f"{state.images[each.image].path} {state.classes[each.class_id].name} {each.status} {each.box}"
            for each in state.all_labels()
        ),
    }


if __name__ == "__main__":
    scratch, here = Path(sys.argv[1]), Path(__file__).parent
    photos = write_photos(scratch / "photos")
    for story in (unread, one_label, several_labels):
        file = scratch / f"{story.__name__}.fewshot"
        with Project.create(file, photos, model="pixels") as project:
            if story is not unread:
                project.embed()
            story(project)
            targets._HASHED_AT_ONCE = 256
        shutil.copy(file, here)
        if story is unread:
            continue
        with Project.open(file) as project:
            project.embed()
            audits = [vars(each) | {"statement": each.statement} for each in project.audits]
            statuses = {each.path: [each.label, each.status] for each in project.predictions()}
            given = {path: each for path, each in statuses.items() if each[1] in ("confirmed", "accepted")}
            undone = sum(iter(project.redo, False))
            history = [report(project)]
            while project.undo():
                history.append(report(project))
        said = {"labels": given, "audits": audits, "undone": undone, "history": history}
        (here / f"{story.__name__}.json").write_text(json.dumps(said) + "\n")
