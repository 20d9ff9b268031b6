"""A source's annotations, matched to a project's items and stored as answers."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import compress

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.reading.annotations import (
    DONE,
    OPEN,
    SEARCHED,
    TAGGED,
    Annotation,
    ImageReference,
    LabelSet,
)
from fewshot_gui.exchange.reading.boxes import from_corner, place
from fewshot_gui.exchange.reading.matching import NoMatch
from fewshot_gui.exchange.reading.outlines import place_outlines
from fewshot_gui.exchange.reading.source import Source
from fewshot_gui.images import LeftOut, UnreadableImage
from fewshot_gui.items import ACCEPTED, CONFIRMED, IMPORT, PREDICTED, REJECTED, Box, counted
from fewshot_gui.items.answers import visit_id
from fewshot_gui.items.classes import MAX_CLASSES, clean_name
from fewshot_gui.items.imported import Conflicts, Imported, OnConflict
from fewshot_gui.items.objects import Detection, box_array
from fewshot_gui.items.outline import Outline
from fewshot_gui.items.paths import printable, split_frame_path, split_object_path
from fewshot_gui.objects import closest
from fewshot_gui.progress import Report
from fewshot_gui.project.edits.boxes import delete_object, set_detections, set_done
from fewshot_gui.project.merging import IncomingAnswer, merge_answers
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.targets import Target, Targets, require_row
from fewshot_gui.storage.edit import Edit
from fewshot_gui.storage.metadata import add_detections

_ANSWERS = (CONFIRMED, ACCEPTED, REJECTED)
_ABOUT_THE_IMAGE = (DONE, OPEN, SEARCHED)
_OF_A_SEQUENCE = "of a whole sequence passed over, which only a camera-trap project can hold"
_SAME_OBJECT = 0.7  # the overlap from which an imported box is one that the project has already
_CORRECTED_OBJECT = 0.3  # the same, for a box that an earlier import brought


class MatchedLabels:
    """A source's annotations on a project's images. Making it reads files, and `store` then makes the edit.

    Once an annotation is matched, its box is a `Box` in the upright image, and any outline an `Outline`.
    """

    def __init__(self, pipeline: Pipeline, source: Source, labels: LabelSet, report: Report) -> None:
        self._source, self._labels, self._kind = source, labels, pipeline.kind
        self._items = pipeline.images.items
        self._targets = Targets(pipeline.store.state, self._items)
        empty = pipeline.store.state.empty_class
        self._empty_name = empty.name if empty else "empty"
        self._predictions = 0
        self._notes: Counter[tuple[str, str]] = Counter()  # by a noun, and what is said of it
        self._unmatched: list[LeftOut] = []
        self._conflicts = 0
        self._visits: dict[str | None, int] = {}  # the id of each, by its name in the source

        usable = self._usable(labels.annotations)
        self._names = _class_names(source, labels.classes, usable)
        by_path = self._match(usable, report)
        files = self._items.files
        files.hash_files([row for row in map(files.row, by_path) if row is not None], report)
        identical: dict[bytes | str, list[Target]] = defaultdict(list)
        for target in self._targets.resolve(by_path):
            identical[target.digest or target.path].append(target)
        self._pictures = [
            (twins, [annotation for twin in twins for annotation in by_path[twin.path]])
            for twins in identical.values()
        ]

    def store(self, edit: Edit, on_conflict: OnConflict | None) -> Imported:
        """Store the answers, or raise if nothing fits. Without `on_conflict`, a conflict raises too."""
        replaces, matched = on_conflict == "replace", 0
        for name in self._labels.classes:
            edit.ensure_class(self._names[name])
        for twins, annotations in self._pictures:
            if self._kind.has_boxes:
                self._store_objects(edit, twins[0], annotations, replaces)
            elif not self._store_item(edit, twins, annotations, replaces):
                continue
            matched += len(twins)
        if not matched:
            raise FewshotError(f"{self._source.path}: {self._why_nothing_matched()}.")
        if self._conflicts and on_conflict is None:
            raise Conflicts(self._conflicts)
        if self._kind.has_sequences:
            self._store_best_detections(edit)
        self._make_private(edit)

        notes = [f"{counted(count, noun)} {said}" for (noun, said), count in self._notes.items() if count]
        return Imported(
            matched,
            tuple(self._unmatched),
            self._predictions,
            _alike([*(known.name for known in edit.state.ordered_classes()), *self._names.values()]),
            replaced=self._conflicts if replaces else 0,
            kept=0 if replaces else self._conflicts,
            assumed="; ".join([*notes, *self._labels.notes]),
        )

    def _usable(self, annotations: Sequence[Annotation]) -> list[Annotation]:
        """Return the annotations that this kind of project has a place for, and count the others."""
        kind, usable = self._kind, []
        takes_detections = kind.has_boxes or kind.has_sequences
        with_own_label = {
            annotation.image
            for annotation in annotations
            if annotation.status in _ANSWERS and not annotation.box
        }
        for annotation in annotations:
            if annotation.status in _ABOUT_THE_IMAGE:
                if kind.has_boxes or (takes_detections and annotation.status == SEARCHED):
                    usable.append(annotation)
            elif annotation.status == PREDICTED:
                if annotation.box and takes_detections:
                    usable.append(replace(annotation, outline=None))
                else:
                    self._predictions += 1
            elif kind.has_boxes:
                objects = _as_object(annotation)
                usable += objects
                if not objects:
                    self._notes["label", "without a box passed over"] += 1
            elif not annotation.box:
                usable.append(annotation)
            elif annotation.image not in with_own_label:  # a box's class is then the image's
                usable.append(replace(annotation, box=None))
        if kind.has_boxes and with_own_label and not any(annotation.box for annotation in usable):
            raise FewshotError(
                f"{self._source.path}: its labels have no boxes, and this project labels objects. Give COCO, "
                "Pascal VOC, YOLO, labelme, CVAT XML, or a table with xmin, ymin, xmax and ymax."
            )
        return usable

    def _match(self, annotations: Sequence[Annotation], report: Report) -> dict[str, list[Annotation]]:
        """Return the annotations of each of the project's paths, and list what fits none."""
        by_image: dict[ImageReference, list[Annotation]] = defaultdict(list)
        for annotation in annotations:
            by_image[annotation.image].append(annotation)
        found, self._unmatched = self._source.matcher.find_all(by_image, self._source.path.parent, report)
        by_path: dict[str, list[Annotation]] = defaultdict(list)
        for image, paths in found.items():
            try:
                placed = self._placed(image, by_image[image], paths[0])
            except NoMatch as reason:
                self._unmatched.append(LeftOut(image.path, str(reason)))
            except UnreadableImage as error:
                self._unmatched.append(LeftOut(image.path, error.reason))
            else:
                if self._kind.has_sequences and paths[1:] and split_frame_path(paths[0])[1] is not None:
                    placed = [self._about_clip(annotation, paths[0]) for annotation in placed]
                for path in paths:
                    by_path[path] += placed
        return by_path

    def _about_clip(self, annotation: Annotation, path: str) -> Annotation:
        """Return a label of a whole clip as one of its visit, since an animal need not be in every frame."""
        is_animal = annotation.status == CONFIRMED and self._names[annotation.label] != self._empty_name
        return replace(annotation, visit=annotation.visit or path) if is_animal else annotation

    def _placed(self, image: ImageReference, annotations: list[Annotation], path: str) -> list[Annotation]:
        """Return an image's annotations with their boxes in the upright image, less those outside it."""
        boxed = [annotation for annotation in annotations if annotation.box]
        if not boxed:
            return annotations
        boxes = place(image, boxed, self._items.folder / path)
        outside = boxes.count(None)
        if outside:
            which = "a box" if outside == 1 else f"{outside:,} boxes"
            self._unmatched.append(LeftOut(image.path, f"{which} with no area inside the image"))
        outlines = place_outlines(image, boxed, self._items.folder / path)
        placed = [
            replace(annotation, box=box, outline=outline)
            for annotation, box, outline in zip(boxed, boxes, outlines, strict=True)
            if box
        ]
        return [*placed, *(annotation for annotation in annotations if not annotation.box)]

    def _store_item(
        self, edit: Edit, twins: Sequence[Target], annotations: Sequence[Annotation], replaces: bool
    ) -> bool:
        """Give one item, at each of its paths, its answers and tags. Return False if they are at odds."""
        said = [annotation for annotation in annotations if annotation.status in _ANSWERS]
        said = [replace(annotation, label=self._names[annotation.label]) for annotation in said]
        if any(annotation.visit for annotation in said):
            said = self._with_visits(edit, twins[0], said)
        tags = [annotation.label for annotation in annotations if annotation.status == TAGGED]
        try:
            answers = _reconciled(said, multi_label=edit.multi_label)
        except NoMatch as reason:
            note = f"{twins[0].path} and {twins[1].path} are identical, and " if twins[1:] else ""
            self._unmatched += [LeftOut(twin.path, f"{note}{reason}") for twin in twins]
            return False
        if answers or tags:
            for twin in twins:  # they are one item, which is noted at each path
                item = edit.item(*twin)
            incoming = [self._incoming(edit, annotation) for annotation in answers]
            self._conflicts += len(merge_answers(edit, item, incoming, lambda conflict: replaces))
            for name in tags:
                edit.tag(item, edit.ensure_tag(name))
        return True

    def _with_visits(self, edit: Edit, frame: Target, said: list[Annotation]) -> list[Annotation]:
        """Return a frame's annotations, with those about its visit that add to what is known of it."""
        of_frame = [annotation for annotation in said if not annotation.visit]
        of_visit = [annotation for annotation in said if annotation.visit]
        if not self._kind.has_sequences:
            self._notes["label", _OF_A_SEQUENCE] += len(of_visit)
            return of_frame
        shown = {annotation.label for annotation in of_frame if annotation.status != REJECTED}
        empty, item = edit.state.empty_class, edit.find(frame.path, frame.digest)
        stored = edit.answers(item.id).get(empty.id) if item and empty else None
        is_empty = (stored and stored.status == CONFIRMED) or self._empty_name in shown
        if is_empty or (shown and not edit.multi_label):
            return of_frame
        for annotation in of_visit:  # another source may use the same name for another visit
            self._visits.setdefault(annotation.visit, visit_id(frame.digest or frame.path))
        return of_frame + [annotation for annotation in of_visit if annotation.label not in shown]

    def _incoming(self, edit: Edit, annotation: Annotation) -> IncomingAnswer:
        is_signed = annotation.author is not None or annotation.time is not None
        is_counted = self._kind.has_sequences and (annotation.count or 0) > 0
        return IncomingAnswer(
            edit.ensure_class(annotation.label),
            yes=annotation.status != REJECTED,
            accepted=annotation.status == ACCEPTED,
            given=(annotation.author, annotation.time) if is_signed else None,
            count=annotation.count if is_counted else None,
            visit=self._visits.get(annotation.visit),
        )

    def _store_objects(
        self, edit: Edit, image: Target, annotations: list[Annotation], replaces: bool
    ) -> None:
        """Store an image's labelled boxes and a detector's, and whether the source has finished it."""
        statuses = {annotation.status for annotation in annotations}
        detections = _detections(annotations)
        is_searched = bool(detections) or SEARCHED in statuses or self._is_from_detector
        is_done = DONE in statuses and OPEN not in statuses and not is_searched
        labelled = [
            annotation for annotation in annotations if annotation.box and annotation.status != PREDICTED
        ]
        boxes = [Box(*annotation.box) for annotation in labelled if annotation.box]

        outdated = self._outdated_boxes(edit, image, boxes) if is_done else []
        self._conflicts += len(outdated)
        least_overlap = dict.fromkeys(self._stored_boxes(edit, image), _SAME_OBJECT)
        for box in outdated:
            if replaces:
                delete_object(edit, self._targets.boxed(image, box))
                del least_overlap[box]
            else:
                least_overlap[box] = _CORRECTED_OBJECT

        known, objects = list(least_overlap), defaultdict(list)
        nearest, fits = closest(box_array(boxes), box_array(known))
        for annotation, box, index, fit in zip(labelled, boxes, nearest.tolist(), fits.tolist(), strict=True):
            if known and fit >= least_overlap[known[index]]:
                box = known[index]
            objects[self._targets.boxed(image, box)].append(annotation)
        stored = [self._store_item(edit, [target], said, replaces) for target, said in objects.items()]
        for target, said in compress(objects.items(), stored):
            self._store_outline(edit, target, said, replaces)
        self._notes["box", "labelled"] += sum(stored)
        self._notes["box", "to classify"] += len(detections)
        if is_searched:
            set_detections(edit, image, detections)
        elif is_done and all(stored):
            set_done(edit, image)
        if not (labelled or is_searched):
            self._notes["image", "taken as empty" if is_done else "without a box left open"] += 1

    def _store_outline(self, edit: Edit, target: Target, said: list[Annotation], replaces: bool) -> None:
        outlines = [annotation.outline for annotation in said if isinstance(annotation.outline, Outline)]
        if not outlines:
            return
        item = edit.item(*target)
        is_conflict = edit.outline(item) not in (None, outlines[0])
        self._conflicts += is_conflict
        if edit.answers(item.id) and (replaces or not is_conflict):
            edit.set_outline(item, outlines[0])
            self._notes["outline", "stored"] += 1

    def _stored_boxes(self, edit: Edit, image: Target) -> dict[Box, int]:
        """Return the id of each of an image's answered objects, by its box."""
        items = edit.state.answered_items(edit.state.image_with.get(image.digest or b"", 0))
        return {item.box: item.id for item in items if item.box}

    def _outdated_boxes(self, edit: Edit, image: Target, boxes: Sequence[Box]) -> list[Box]:
        """Return the boxes that an earlier import brought, and that this one has moved or no longer has.

        Boxes that were drawn or answered here stay, and so do those of classes that the source does not know.
        """
        state, names, outdated = edit.state, set(self._names.values()), []
        stored = self._stored_boxes(edit, image)
        pixels = np.tile(self._targets.size(image), 2) if stored else 1
        old, incoming = box_array(list(stored)), box_array(boxes)
        unmoved = np.zeros(len(old), bool)
        if len(incoming):  # formats round differently
            unmoved[:] = (np.abs(incoming[closest(old, incoming)[0]] - old) * pixels <= 1).all(axis=1)
        for (box, item), is_unmoved in zip(stored.items(), unmoved.tolist(), strict=True):
            answers = state.answers[item].values()
            is_theirs = all(
                answer.origin == IMPORT and state.classes[answer.class_id].name in names for answer in answers
            )
            if is_theirs and not is_unmoved:
                outdated.append(box)
        return outdated

    @cached_property
    def _is_from_detector(self) -> bool:
        """Whether all boxes are a detector's, so that no person has called the other images empty."""
        return {annotation.status for annotation in self._labels.annotations if annotation.box} == {PREDICTED}

    def _store_best_detections(self, edit: Edit) -> None:
        """Tell a camera-trap project where a detector saw something in each frame. That labels nothing."""
        best: dict[int, Detection | None] = {}
        for twins, annotations in self._pictures:
            if any(annotation.status in (PREDICTED, SEARCHED) for annotation in annotations):
                detections = [
                    Detection(box, min(max(0.0, score), 1.0)) for box, score in _detections(annotations)
                ]
                for twin in twins:
                    best[require_row(self._items, twin.path)] = detections[-1] if detections else None
        if best:
            add_detections(edit, printable(self._source.path.name), self._items, best)
            self._notes["frame", "with a box"] = sum(map(bool, best.values()))

    def _make_private(self, edit: Edit) -> None:
        for name in self._labels.private:
            with suppress(FewshotError):  # it labels none of this project's images
                edit.change_class(edit.class_or_tag(name)._replace(is_private=True))

    def _why_nothing_matched(self) -> str:
        if self._unmatched:
            first = self._unmatched[0]
            counts = f"0 matched, {len(self._unmatched):,} not matched"
            return f"{counts}. The first is {first.path!r}: {first.reason}"
        if self._is_from_detector or any(
            annotation.status == SEARCHED for annotation in self._labels.annotations
        ):
            return (
                "holds only predictions, a detector's boxes. Import a person's labels, or import it into a "
                "project of objects or of camera traps"
            )
        if self._predictions:
            return "holds only predictions. To import them as labels, remove what marks them as predicted"
        return "holds no labels. Check that it is the right file"


def _as_object(annotation: Annotation) -> list[Annotation]:
    """Return an annotation with the box that it has, or that its path ends in. Without one, return none."""
    if annotation.box:
        return [annotation]
    parts = split_object_path(annotation.image.path)
    if not parts:
        return []
    return [replace(annotation, image=ImageReference(parts[0]), box=from_corner(parts[1]))]


def _class_names(source: Source, listed: Iterable[str], annotations: Iterable[Annotation]) -> dict[str, str]:
    """Return the name to store for each name as written, in the source's order."""
    labels = (annotation.label for annotation in annotations if annotation.status in _ANSWERS)
    written = dict.fromkeys([*listed, *labels])
    if len(written) > MAX_CLASSES:
        raise FewshotError(
            f"{source.path}: {len(written):,} classes, and the limit is {MAX_CLASSES:,}. "
            "Check the label column."
        )
    try:
        return {name: clean_name(name) for name in written}
    except FewshotError as error:
        raise FewshotError(f"{source.path}: {error}") from None


def _reconciled(annotations: Sequence[Annotation], *, multi_label: bool) -> list[Annotation]:
    """Return one annotation for each class, of all that a source gives one item. Raises `NoMatch`."""
    yeses = sorted({annotation.label for annotation in annotations if annotation.status != REJECTED})
    if len(yeses) > 1 and not multi_label:
        raise NoMatch(f"listed as both {yeses[0]!r} and {yeses[1]!r}; keep one, or allow several labels")
    by_class: dict[str, Annotation] = {}
    for annotation in annotations:
        name = annotation.label
        earlier = by_class.setdefault(name, annotation)
        if {earlier.status, annotation.status} == {CONFIRMED, REJECTED}:
            raise NoMatch(f"listed as both {name!r} and not {name!r}; make its labels and statuses agree")
        if earlier.status == ACCEPTED:  # a person's answer wins
            by_class[name] = annotation
    return list(by_class.values())


def _detections(annotations: Iterable[Annotation]) -> list[tuple[Box, float]]:
    """Return a detector's boxes with their scores, the best last."""
    found = [
        (Box(*annotation.box), 1.0 if annotation.score is None else annotation.score)
        for annotation in annotations
        if annotation.box and annotation.status == PREDICTED
    ]
    return sorted(found, key=lambda detection: detection[1])


def _alike(names: Sequence[str]) -> tuple[str, ...]:
    """Return two names that differ only in letter case, if there are any."""
    spellings = {name.casefold(): name for name in names}
    pairs = ((name, spellings[name.casefold()]) for name in names)
    return next((pair for pair in pairs if pair[0] != pair[1]), ())
