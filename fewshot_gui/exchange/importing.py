"""Taking labels from another tool, as one undo step."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from fewshot_gui.arguments import check_arguments
from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.annotations import PREDICTED, TAGGED, Annotation, LabelSet, Layout, ReadOptions
from fewshot_gui.exchange.boxes.placing import place
from fewshot_gui.exchange.boxes.records import BoxSet
from fewshot_gui.exchange.boxes.sources import detections_in, read_boxes
from fewshot_gui.exchange.boxes.storing import labelled_objects, note_images
from fewshot_gui.exchange.colleagues import Disagreement, Unsettled, is_project_file, merge_project
from fewshot_gui.exchange.matching import Matcher, NoMatch, image_names
from fewshot_gui.exchange.sources import read_source
from fewshot_gui.exchange.text import printable
from fewshot_gui.images import LeftOut
from fewshot_gui.index.frame_plan import Detection
from fewshot_gui.items import ACCEPTED, AUDIT, CONFIRMED, IMPORT, REJECTED
from fewshot_gui.items.classes import MAX_CLASSES, clean_name
from fewshot_gui.locations import absolute
from fewshot_gui.progress import Progress, Report, ignore
from fewshot_gui.project import Project
from fewshot_gui.project.detections import store_detections
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.targets import Target, Targets, require_row
from fewshot_gui.review.agreement import Agreement
from fewshot_gui.storage.edit import Edit

OnConflict = Literal["keep", "replace"]
Statuses = dict[str, str]
"""One picture's status for each class."""


@dataclass(frozen=True)
class Imported:
    """What an import did. As text, it is one line for the user."""

    matched: int
    unmatched: tuple[LeftOut, ...]
    predictions: int  # passed over: only a person's labels are imported
    alike: tuple[str, ...] = ()  # two of the project's classes that differ only in letter case
    replaced: int = 0  # answers that a person had given, and that the source contradicts
    kept: int = 0  # the same, where they were kept
    assumed: str = ""  # how a source that left room for doubt was read
    # From another project file:
    disagreements: tuple[Disagreement, ...] = ()
    agreement: Agreement | None = None

    def __str__(self) -> str:
        parts = [f"{self.matched:,} matched", f"{len(self.unmatched):,} not matched"]
        if self.predictions:
            parts.append(f"{self.predictions:,} passed over as predictions")
        for count, outcome in ((self.replaced, "replaced"), (self.kept, "kept")):
            if count:
                parts.append(f"{count:,} earlier answer{'s' * (count != 1)} {outcome}")
        names = " and ".join(map(repr, self.alike))
        alike = names and f"{names} are two classes, so merge them if they are one"
        return "; ".join(filter(None, [", ".join(parts), self.assumed, alike]))


class Conflicts(FewshotError):
    """An import contradicts some of a person's answers, and was not told what to do about them."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self.count = count


@check_arguments
def import_labels(
    project: Project,
    source: str | os.PathLike[str],
    *,
    on_conflict: OnConflict = "replace",
    path_column: str | int | None = None,
    label_column: str | int | Sequence[str | int] | None = None,
    class_level: int | None = None,
    report: Report = ignore,
) -> Imported:
    """Label the project's images from a table, class folders, XMP keywords, an export or a project file.

    Where the source contradicts a person's answer, `on_conflict` says whether to "keep" or "replace" that
    answer, and the result counts them. If nothing matches, that is an error.
    If the source is ambiguous, the error says which of the other options settles it. A column is a name or a
    number from 1, and several label columns are ticks, one a class. `class_level` counts folders from 1.
    """
    if on_conflict not in ("keep", "replace"):
        raise FewshotError(f"on_conflict must be 'keep' or 'replace', not {on_conflict!r}.")
    labels = [label_column] if isinstance(label_column, str | int) else label_column or ()
    layout = Layout(None if path_column is None else str(path_column), tuple(map(str, labels)), class_level)
    return import_source(project, absolute(source), layout, on_conflict, report)


def import_source(
    project: Project, path: Path, layout: Layout, on_conflict: OnConflict | None, report: Report
) -> Imported:
    """Do what `import_labels` does. With no `on_conflict`, raise `Conflicts` if there are any."""
    pipeline = project.pipeline
    pipeline.refresh(report)
    if is_project_file(path):
        return _import_project(pipeline, path, layout, on_conflict, report)
    if pipeline.store.state.objects and layout == Layout() and (boxes := read_boxes(path)):
        return import_boxes(project, boxes, path, on_conflict, report)
    if pipeline.store.state.camera_traps and (boxes := detections_in(path)):
        return _import_detections(pipeline, boxes, path, report)
    images = pipeline.images.catalog.listing.paths
    known = frozenset(project.classes), image_names(project.folder, images)
    options = ReadOptions(layout, project.multi_label, *known)
    labels = match_labels(project, read_source(path, options), path, report)
    with pipeline.edit(f"Import {printable(path.name)}") as edit:
        return labels.store(edit, on_conflict)


def _import_detections(pipeline: Pipeline, found: BoxSet, path: Path, report: Report) -> Imported:
    """Tell a camera-trap project where a detector saw something in each frame. That labels nothing."""
    catalog, best = pipeline.images.catalog, {}
    placed, unmatched = place(found, path, catalog.folder, catalog.paths, report)
    if not placed:
        raise FewshotError(f"{path}: {_why_nothing_matched(LabelSet([]), unmatched)}.")
    for image, own in placed.items():
        detections = (Detection(each.box, each.score or 0) for each in own.boxes)
        best[require_row(catalog, image)] = max(detections, key=lambda each: each.confidence, default=None)
    catalog.hash_files(best, report)
    with pipeline.edit(f"Import {printable(path.name)}") as edit:
        store_detections(edit, printable(path.name), catalog, best)
    boxed = f"{sum(map(bool, best.values())):,} with a box; {found.assumed}"
    return Imported(len(best), tuple(unmatched), 0, assumed=boxed)


def _import_project(
    pipeline: Pipeline, path: Path, layout: Layout, on_conflict: OnConflict | None, report: Report
) -> Imported:
    if layout != Layout():
        raise FewshotError(f"{path}: a project has no columns or class level. Leave those options out.")
    takes = None if on_conflict is None else lambda _: on_conflict == "replace"
    try:
        merged = merge_project(pipeline, path, takes, report)
    except Unsettled as unsettled:
        raise Conflicts(len(unsettled.merged.disagreements)) from None
    return Imported(
        merged.matched,
        merged.unmatched,
        predictions=0,
        replaced=len(merged.disagreements) if on_conflict == "replace" else 0,
        kept=len(merged.disagreements) if on_conflict == "keep" else 0,
        assumed=merged.notes,
        disagreements=merged.disagreements,
        agreement=merged.agreement,
    )


@dataclass(frozen=True)
class MatchedLabels:
    """A source's labels, on the project's images."""

    answers: dict[Target, Statuses]
    classes: list[str]  # in the source's order
    outcome: Imported  # as far as it is known before storing
    tags: Sequence[tuple[Target, str]] = ()

    def store(self, edit: Edit, on_conflict: OnConflict | None) -> Imported:
        conflicts = _store(edit, self.classes, self.answers, on_conflict)
        for target, name in self.tags:
            edit.tag(edit.image(*target), edit.ensure_tag(name))
        names = list(dict.fromkeys([*(each.name for each in edit.state.ordered_classes()), *self.classes]))
        spellings = {name.casefold(): name for name in names}
        alike = ((name, other) for name in names if (other := spellings[name.casefold()]) != name)
        return replace(
            self.outcome,
            alike=next(alike, ()),
            replaced=conflicts if on_conflict == "replace" else 0,
            kept=conflicts if on_conflict == "keep" else 0,
        )


def match_labels(project: Project, found: LabelSet, path: Path, report: Report) -> MatchedLabels:
    """Return the labels that were read from `path` on the project's images, or raise if none fits."""
    pipeline, images = project.pipeline, project.pipeline.images.catalog.listing.paths
    annotations = [each for each in found.annotations if each.status != PREDICTED]
    names = _class_names(found, path)
    by_image, unmatched = _match(Matcher(project.folder, images, annotations, path), annotations, report)

    answers: dict[Target, Statuses] = {}
    tags: list[tuple[Target, str]] = []
    for identical in _group_identical(pipeline, list(by_image), report):
        said = [each for target in identical for each in by_image[target.path]]
        tags += [(identical[0], each.label) for each in said if each.status == TAGGED]
        claims = {(names[each.label], each.status) for each in said if each.status != TAGGED}
        try:
            answers |= dict.fromkeys(identical, _combine(claims, multi_label=project.multi_label))
        except NoMatch as reason:
            files = " and ".join(target.path for target in identical[:2])
            note = f"{files} are identical, and " if len(identical) > 1 else ""
            unmatched += [LeftOut(target.path, f"{note}{reason}") for target in identical]
    if not answers:
        raise FewshotError(f"{path}: {_why_nothing_matched(found, unmatched)}.")

    wanted = {*(names[name] for name in found.classes), *(name for own in answers.values() for name in own)}
    outcome = Imported(
        len(answers), tuple(unmatched), len(found.annotations) - len(annotations), assumed=found.assumed
    )
    return MatchedLabels(answers, [name for name in names.values() if name in wanted], outcome, tags)


def import_boxes(
    project: Project, found: BoxSet, path: Path, on_conflict: OnConflict | None, report: Report
) -> Imported:
    """Give a project of objects the boxes that were read from `path`. The result counts images."""
    pipeline, catalog = project.pipeline, project.pipeline.images.catalog
    placed, unmatched = place(found, path, project.folder, catalog.images.paths, report)
    boxes = [box for image in placed.values() for box in image.boxes]
    labels = LabelSet([Annotation("", each.label, each.status) for each in boxes], found.classes)
    if not placed:
        raise FewshotError(f"{path}: {_why_nothing_matched(labels, unmatched)}.")
    names = _class_names(labels, path)
    catalog.images.hash_files(
        [row for each in placed if (row := catalog.images.row(each)) is not None], report
    )
    with pipeline.edit(f"Import {printable(path.name)}") as edit:
        targets, answers = Targets(edit.state, catalog), {}
        images = dict(zip(targets.resolve(placed), placed.values(), strict=True))
        for image, own in images.items():
            for target, said in labelled_objects(edit.state, targets, image, own).items():
                claims = {(names[each.label], each.status) for each in said}
                try:
                    answers[target] = _combine(claims, multi_label=edit.state.multi_label)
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


def _class_names(found: LabelSet, path: Path) -> dict[str, str]:
    """Return the name to store for each name as written, in the source's order."""
    labels = (each.label for each in found.annotations if each.status not in (PREDICTED, TAGGED))
    written = dict.fromkeys([*found.classes, *labels])
    if len(written) > MAX_CLASSES:
        raise FewshotError(
            f"{path}: {len(written):,} classes, and the limit is {MAX_CLASSES:,}. Check the label column."
        )
    try:
        return {name: clean_name(name) for name in written}
    except FewshotError as error:
        raise FewshotError(f"{path}: {error}") from None


def _match(
    matcher: Matcher, annotations: list[Annotation], report: Report
) -> tuple[dict[str, list[Annotation]], list[LeftOut]]:
    """Return the annotations of each image, and the references that fit none."""
    by_image, unmatched = defaultdict(list), []
    for done, annotation in enumerate(annotations, 1):
        try:
            for image in matcher.find(annotation):
                by_image[image].append(annotation)
        except NoMatch as reason:
            unmatched.append(LeftOut(annotation.reference, str(reason)))
        report(Progress("Matching", done, len(annotations), "label"))
    return by_image, list(dict.fromkeys(unmatched))


def _group_identical(pipeline: Pipeline, paths: list[str], report: Report) -> list[list[Target]]:
    """Return the images in groups of byte-identical files."""
    catalog, groups = pipeline.images.catalog, defaultdict(list)
    catalog.hash_files([row for path in paths if (row := catalog.row(path)) is not None], report)
    for target in Targets(pipeline.store.state, catalog).resolve(paths):
        groups[target.digest or target.path].append(target)
    return list(groups.values())


def _combine(claims: set[tuple[str, str]], *, multi_label: bool) -> Statuses:
    """Return one status for each class, from every class and status that a source gives one picture."""
    if len(yes := sorted({name for name, status in claims if status != REJECTED})) > 1 and not multi_label:
        raise NoMatch(f"listed as both {yes[0]!r} and {yes[1]!r}; keep one, or allow several labels")
    for name, status in sorted(claims):
        if status == CONFIRMED and (name, REJECTED) in claims:
            raise NoMatch(f"listed as both {name!r} and not {name!r}; make its labels and statuses agree")
    # A person's answer comes last, and wins.
    return dict(sorted(claims, key=lambda claim: (claim[1] != ACCEPTED, claim[0])))


def _store(
    edit: Edit, names: list[str], answers: dict[Target, Statuses], on_conflict: OnConflict | None
) -> int:
    """Create the classes, give the answers, and return how many of a person's answers they contradict."""
    classes = {name: edit.ensure_class(name) for name in names}
    conflicts = set()
    for target, own in answers.items():
        image = edit.image(*target)
        for name, status in own.items():
            to, yes = classes[name], status != REJECTED
            if (same := edit.answers(image.id).get(to.id)) and same.yes == yes and same.origin != AUDIT:
                continue
            if any(each.origin != AUDIT for each in edit.conflicts(image, to, yes=yes)):
                if status != ACCEPTED:
                    conflicts.add((image.id, name))
                if status == ACCEPTED or on_conflict != "replace":
                    continue
            edit.answer(image, to, yes=yes, origin=AUDIT if status == ACCEPTED else IMPORT)
    if conflicts and on_conflict is None:
        raise Conflicts(len(conflicts))
    return len(conflicts)


def _why_nothing_matched(found: LabelSet, unmatched: list[LeftOut]) -> str:
    if unmatched:
        first = unmatched[0]
        return f"0 matched, {len(unmatched):,} not matched. The first is {first.path!r}: {first.reason}"
    if found.annotations:
        return "holds only predictions. To import them as labels, remove what marks them as predicted"
    return "holds no labels. Check that it is the right file"
