"""Importing boxes: as objects, or as a detector's findings in a camera trap's frames."""

from dataclasses import replace
from pathlib import Path

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.annotations import PREDICTED, Annotation, LabelSet
from fewshot_gui.exchange.boxes.placing import place
from fewshot_gui.exchange.boxes.records import BoxSet
from fewshot_gui.exchange.boxes.storing import labelled_objects, note_images
from fewshot_gui.exchange.imported import Imported, OnConflict
from fewshot_gui.exchange.matched_labels import MatchedLabels, class_names, combine, why_nothing_matched
from fewshot_gui.exchange.matching import NoMatch
from fewshot_gui.exchange.text import printable
from fewshot_gui.images import LeftOut
from fewshot_gui.progress import Report
from fewshot_gui.project import Project
from fewshot_gui.project.detections import store_detections
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.targets import Targets, require_row
from fewshot_gui.sources.source import Detection


def import_boxes(
    project: Project, found: BoxSet, path: Path, on_conflict: OnConflict | None, report: Report
) -> Imported:
    """Give a project of objects the boxes that were read from `path`. The result counts images."""
    pipeline, catalog = project.pipeline, project.pipeline.images.items
    placed, unmatched = place(found, path, project.folder, catalog.files.paths, report)
    boxes = [box for image in placed.values() for box in image.boxes]
    labels = LabelSet([Annotation("", each.label, each.status) for each in boxes], found.classes)
    if not placed:
        raise FewshotError(f"{path}: {why_nothing_matched(labels, unmatched)}.")
    names = class_names(labels, path)
    catalog.files.hash_files([row for each in placed if (row := catalog.files.row(each)) is not None], report)
    with pipeline.edit(f"Import {printable(path.name)}") as edit:
        targets, answers = Targets(edit.state, catalog), {}
        images = dict(zip(targets.resolve(placed), placed.values(), strict=True))
        for image, own in images.items():
            for target, said in labelled_objects(edit.state, targets, image, own).items():
                claims = {(names[each.label], each.status) for each in said}
                try:
                    answers[target] = combine(claims, multi_label=edit.state.multi_label)
                except NoMatch as reason:
                    unmatched.append(LeftOut(target.path, str(reason)))
                    images[image] = replace(own, complete=False)
        note_images(edit, images, from_detector=found.from_detector)
        detected = sum(each.status == PREDICTED for each in boxes)
        counts = {"labelled": len(answers), "to classify": detected}
        notes = [f"{count:,} box{'es' * (count != 1)} {kind}" for kind, count in counts.items() if count]
        outcome = Imported(
            len(images), tuple(unmatched), 0, assumed="; ".join(filter(None, [*notes, found.assumed]))
        )
        return MatchedLabels(answers, list(names.values()), outcome).store(edit, on_conflict)


def import_detections(pipeline: Pipeline, found: BoxSet, path: Path, report: Report) -> Imported:
    """Tell a camera-trap project where a detector saw something in each frame. That labels nothing."""
    catalog, best = pipeline.images.items, {}
    placed, unmatched = place(found, path, catalog.folder, catalog.paths, report)
    if not placed:
        raise FewshotError(f"{path}: {why_nothing_matched(LabelSet([]), unmatched)}.")
    for image, own in placed.items():
        detections = (Detection(each.box, each.score or 0) for each in own.boxes)
        best[require_row(catalog, image)] = max(detections, key=lambda each: each.confidence, default=None)
    catalog.hash_files(best, report)
    with pipeline.edit(f"Import {printable(path.name)}") as edit:
        store_detections(edit, printable(path.name), catalog, best)
    boxed = f"{sum(map(bool, best.values())):,} with a box; {found.assumed}"
    return Imported(len(best), tuple(unmatched), 0, assumed=boxed)
