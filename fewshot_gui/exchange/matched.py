"""A source's annotations, sorted onto a project's pictures. Nothing is stored here."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.reading.annotations import (
    DONE,
    OPEN,
    SEARCHED,
    Annotation,
    ImageReference,
    LabelSet,
)
from fewshot_gui.exchange.reading.boxes import from_corner
from fewshot_gui.exchange.reading.placing import place_all
from fewshot_gui.exchange.reading.source import Source
from fewshot_gui.images import LeftOut
from fewshot_gui.items import ACCEPTED, CONFIRMED, PREDICTED, REJECTED
from fewshot_gui.items.classes import MAX_CLASSES, clean_name
from fewshot_gui.items.paths import split_frame_path, split_object_path
from fewshot_gui.progress import Report
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.targets import Target, Targets

ANSWERS = (CONFIRMED, ACCEPTED, REJECTED)
_ABOUT_THE_IMAGE = (DONE, OPEN, SEARCHED)
_OF_A_SEQUENCE = "of a whole sequence passed over, which only a camera-trap project can hold"


class MatchedLabels:
    """The annotations that a project has a place for, by picture. Making it reads files.

    A matched annotation has its class's stored name, a `Box` in the upright image, and any `Outline`.
    """

    def __init__(self, pipeline: Pipeline, source: Source, labels: LabelSet, report: Report) -> None:
        self.source, self.labels, self._kind = source, labels, pipeline.kind
        self.targets = Targets(pipeline.store.state, pipeline.images.items)
        empty, files = pipeline.store.state.empty_class, pipeline.images.items.files
        self.empty_name = empty.name if empty else "empty"
        self.predictions = 0  # that were passed over
        self.notes: Counter[tuple[str, str]] = Counter()  # by a noun, and what is said of it
        self.unmatched: list[LeftOut] = []

        usable = self._usable(labels.annotations)
        self.names = _class_names(source, labels.classes, usable)
        by_path = self._match(usable, files.folder, report)
        files.hash_files([row for row in map(files.row, by_path) if row is not None], report)
        identical: dict[bytes | str, list[Target]] = defaultdict(list)
        for target in self.targets.resolve(by_path):
            identical[target.digest or target.path].append(target)
        self.pictures = [  # each with the paths of its identical files
            (twins, [annotation for twin in twins for annotation in by_path[twin.path]])
            for twins in identical.values()
        ]

    @cached_property
    def is_from_detector(self) -> bool:
        """Whether all boxes are a detector's, so that no person has called the other images empty."""
        return {annotation.status for annotation in self.labels.annotations if annotation.box} == {PREDICTED}

    def why_nothing_matched(self) -> str:
        if self.unmatched:
            first = self.unmatched[0]
            counts = f"0 matched, {len(self.unmatched):,} not matched"
            return f"{counts}. The first is {first.path!r}: {first.reason}"
        if self.is_from_detector or any(
            annotation.status == SEARCHED for annotation in self.labels.annotations
        ):
            return (
                "holds only predictions, a detector's boxes. Import a person's labels, or import it into a "
                "project of objects or of camera traps"
            )
        if self.predictions:
            return "holds only predictions. To import them as labels, remove what marks them as predicted"
        return "holds no labels. Check that it is the right file"

    def _usable(self, annotations: Sequence[Annotation]) -> list[Annotation]:
        """Return the annotations that this kind of project has a place for, and count the others."""
        kind, usable = self._kind, []
        takes_detections = kind.has_boxes or kind.has_sequences
        with_own_label = {
            annotation.image
            for annotation in annotations
            if annotation.status in ANSWERS and not annotation.box
        }
        for annotation in annotations:
            if annotation.status in _ABOUT_THE_IMAGE:
                if kind.has_boxes or (takes_detections and annotation.status == SEARCHED):
                    usable.append(annotation)
            elif annotation.status == PREDICTED:
                if annotation.box and takes_detections:
                    usable.append(replace(annotation, outline=None))
                else:
                    self.predictions += 1
            elif kind.has_boxes:
                objects = _as_object(annotation)
                usable += objects
                if not objects:
                    self.notes["label", "without a box passed over"] += 1
            elif not annotation.box:
                usable.append(annotation)
            elif annotation.image not in with_own_label:  # a box's class is then the image's
                usable.append(replace(annotation, box=None))
        if kind.has_boxes and with_own_label and not any(annotation.box for annotation in usable):
            raise FewshotError(
                f"{self.source.path}: its labels have no boxes, and this project labels objects. Give COCO, "
                "Pascal VOC, YOLO, labelme, CVAT XML, or a table with xmin, ymin, xmax and ymax."
            )
        return usable

    def _match(
        self, annotations: Sequence[Annotation], folder: Path, report: Report
    ) -> dict[str, list[Annotation]]:
        """Return the annotations of each of the project's paths, and list what fits none."""
        by_image: dict[ImageReference, list[Annotation]] = defaultdict(list)
        for annotation in annotations:
            is_renamed = annotation.status in ANSWERS and self.names[annotation.label] != annotation.label
            named = replace(annotation, label=self.names[annotation.label]) if is_renamed else annotation
            by_image[annotation.image].append(named)
        found, not_found = self.source.matcher.find_all(by_image, self.source.start_of_paths, report)
        placed, misplaced = place_all(by_image, {image: folder / paths[0] for image, paths in found.items()})
        self.unmatched += not_found + misplaced
        by_path: dict[str, list[Annotation]] = defaultdict(list)
        for image, own in placed.items():
            paths = found[image]
            if self._kind.has_sequences and paths[1:] and split_frame_path(paths[0])[1] is not None:
                own = [self._about_clip(annotation, paths[0]) for annotation in own]
            for path in paths:
                by_path[path] += own if self._kind.has_sequences else self._without_visits_or_counts(own)
        return by_path

    def _without_visits_or_counts(self, annotations: Sequence[Annotation]) -> list[Annotation]:
        kept = [annotation for annotation in annotations if not annotation.visit]
        if len(kept) < len(annotations):
            self.notes["label", _OF_A_SEQUENCE] += len(annotations) - len(kept)
        return [replace(annotation, count=None) if annotation.count else annotation for annotation in kept]

    def _about_clip(self, annotation: Annotation, path: str) -> Annotation:
        """Return a label of a whole clip as one of its visit, since an animal need not be in every frame."""
        is_animal = annotation.status == CONFIRMED and annotation.label != self.empty_name
        return replace(annotation, visit=annotation.visit or path) if is_animal else annotation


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
    labels = (annotation.label for annotation in annotations if annotation.status in ANSWERS)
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
