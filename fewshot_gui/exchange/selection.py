"""The images that an export takes, as the rows that every format writes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.exchange.options import Option, Options
from fewshot_gui.exchange.privacy import (
    COPY_UNCHECKED,
    has_private_class,
    private_files,
    unchecked_files,
    without_private_examples,
)
from fewshot_gui.images import LeftOut
from fewshot_gui.items import (
    CONFIRMED,
    PREDICTED,
    Box,
    Floats,
    Mark,
    Mask,
    Rows,
    Status,
    is_by_person,
    is_guess,
    is_known,
)
from fewshot_gui.items.box import WHOLE
from fewshot_gui.items.objects import NO_SIZE, Size
from fewshot_gui.items.predictions import Labels, Marks, Predictions
from fewshot_gui.items.snapshot import Snapshot
from fewshot_gui.outlines.records import MeasuredOutline
from fewshot_gui.progress import Progress, Report
from fewshot_gui.project import Project
from fewshot_gui.project.edits import auditing
from fewshot_gui.project.queries.group_level import at_group_level
from fewshot_gui.project.snapshot import take_snapshot

CHANGED = "the file has changed since it was labelled; look at it, and confirm its label again"
MISSING = "the file is missing"


class Label(NamedTuple):
    """A class that an image has, or that a box in it has."""

    name: str
    status: str
    confidence: float | None  # only of a predicted label
    box: Box = WHOLE
    outline: MeasuredOutline | None = None

    @property
    def outline_status(self) -> str:
        """Whether the outline is a person's or the model's, in the words of a label's status."""
        return CONFIRMED if self.outline and not self.outline.is_guess else PREDICTED


@dataclass(frozen=True, slots=True)
class ExportedImage:
    """One row of an export: a whole image, the crop of an object, or an image with its boxes."""

    row: int  # among the project's items; for an image with its boxes, among the files
    path: str
    file: Path
    status: str  # of its label; for an image with its boxes, how far they are known
    digest: bytes | None  # of the content that the labels are about, if it has been read
    changed: bool  # another picture has replaced the one that was labelled
    labels: tuple[Label, ...]  # those that the export includes
    crop: Box | None = None
    captured: datetime | None = None
    statuses: dict[str, str] = field(default_factory=dict)  # by class of `Selection.status_classes`, or ""
    tags: dict[str, bool] = field(default_factory=dict)  # whether it carries each of the project's tags
    size: Size = NO_SIZE  # of an image with its boxes
    unlabelled: int = 0  # how many of its boxes have no class
    visits: dict[str, str] = field(default_factory=dict)  # by class given to a file's visit: its name

    @property
    def label(self) -> str | None:
        return self.labels[0].name if self.labels else None

    @property
    def subfolder(self) -> str:
        return self.path.rpartition("/")[0]

    @property
    def tag_record(self) -> dict[str, object]:
        """The tags as a field of a JSON object. A project without tags has no such field."""
        return {"tags": self.tags} if self.tags else {}

    @property
    def shows_none(self) -> bool:
        """Whether a person has said no to every class."""
        return set(self.statuses.values()) == {"rejected"}

    @property
    def is_absent(self) -> bool:
        """Whether the file is missing or unreadable."""
        return self.status in ("missing", "unreadable")

    @property
    def is_done(self) -> bool:
        """Whether a person has said that all of its objects are boxed."""
        return self.status == "done"


class Selection:
    """The chosen images of a project at one moment. Iterating yields them, and reports progress."""

    def __init__(
        self,
        project: Project,
        options: Options,
        report: Report,
        *,
        labelled: bool,
        public: bool,
        copies: bool,
    ) -> None:
        """Choose the images.

        `labelled` passes over those that have only answers of no. `public` leaves the private images out of
        the rows, and out of the snapshot's examples. `copies` also leaves out those that nobody has checked.
        """
        self.pipeline = project.pipeline
        self.options = options
        self.report = report
        self.snapshot = take_snapshot(self.pipeline)
        self.results = self.pipeline.results()
        self.private_files = np.zeros(len(self.snapshot.listing.files), bool)  # those that are left out
        self._unchecked_files = self.private_files  # those of them that are left out only for being unchecked
        self.withholds_unchecked = (
            copies and has_private_class(self.snapshot) and not self.option(COPY_UNCHECKED)
        )
        if public:
            self.private_files = private_files(self.snapshot)
            if self.withholds_unchecked:
                self._unchecked_files = unchecked_files(self.snapshot) & ~self.private_files
                self.private_files |= self._unchecked_files
            self.snapshot = without_private_examples(self.snapshot, self.pipeline.store.state)
        if options.level == "group":
            self.snapshot, self.results = at_group_level(self.snapshot, self.results)
        predictions = self.snapshot.predictions
        self.classes = [summary.name for summary in self.snapshot.classes]
        self.multi_label = self.snapshot.multi_label
        self.labels = _included_labels(predictions, options.include, options.min_confidence)
        # With one label an image, only a class that has an answer of no needs a status of its own.
        rejected = set(predictions.rejections().classes.tolist())
        self.status_classes = {
            name: index for index, name in enumerate(self.classes) if self.multi_label or index in rejected
        }
        self.private_names = {summary.name for summary in self.snapshot.classes if summary.is_private}
        self.private_names |= {tag.name for tag in self.snapshot.tags if tag.is_private}

        # What `Exported` tells the user. A format that goes by file sets the counts anew.
        self.left_out: list[LeftOut] = []
        self.note = ""
        rows = chosen_rows(self.snapshot, options.include, options.min_confidence, labelled=labelled)
        replaced = np.fromiter(self.snapshot.replaced, np.int64)  # such a format names them as left out
        self.take(np.union1d(rows, replaced) if labelled or copies else rows)

        # The digests of the images that the project remembers once the export is in place.
        self.held_out: set[bytes] | None = None  # for validation
        self.learned: set[bytes] | None = None  # by an exported model

    def use_predictions(self, predictions: Predictions) -> None:
        """Take the labels from these predictions, in place of the project's."""
        self.snapshot = replace(self.snapshot, predictions=predictions)
        self.labels = _included_labels(predictions, self.options.include, self.options.min_confidence)

    def take(self, rows: Rows) -> None:
        """Make these the rows of the export, less the private ones."""
        files = self.snapshot.listing.file_rows[rows]
        self.rows = rows[~self.private_files[files]]
        self.count_private(files)
        self.count = len(self.rows)
        self.missing = int((self.snapshot.predictions.status[self.rows] == Status.MISSING).sum())

    def count_private(self, files: NDArray[np.integer]) -> None:
        """Count the private and the unchecked among the files that were chosen."""
        self.private = int(self.private_files[files].sum())
        self.unchecked = int(self._unchecked_files[files].sum())

    def unchecked_note(self) -> str:
        return (
            f"{self.unchecked:,} count as private until you check them, since the model can miss a private "
            "class (--copy-unchecked copies them)"
        )

    def __iter__(self) -> Iterator[ExportedImage]:
        for done, row in enumerate(self.rows.tolist()):
            self.report(Progress("Exporting", done, len(self.rows)))
            yield self._image(row)
        self.report(Progress("Exporting", len(self.rows), len(self.rows)))

    def option(self, option: Option) -> Any:
        """Return the value of one of the format's own options."""
        return self.options.own.get(option.name, option.default)

    def add_note(self, text: str) -> None:
        self.note = f"{self.note}; {text}" if self.note else text

    def leave_out(self, image: ExportedImage, reason: str) -> None:
        self.left_out.append(LeftOut(image.path, reason))

    def audits(self) -> list[str]:
        """Return the statements of the audits that hold, and the estimate of a last one that did not pass."""
        statements = [audit.statement for audit in auditing.holding(self.pipeline)]
        for audit in auditing.history(self.pipeline, last=1):
            if audit.outcome != "passed" and audit.estimate:
                of_class = f" of {audit.label}" if audit.label else ""
                statements.append(
                    f"The last audit has not passed. It checked {audit.right + audit.wrong:,} of "
                    f"{audit.size:,} predictions{of_class} from {audit.min_confidence:.0%} confidence up, "
                    f"as they were when it began. {audit.estimate}"
                )
        return statements

    def private_in(self, image: ExportedImage) -> list[str]:
        """Return the private classes and tags that an image has."""
        names = [label.name for label in image.labels] + [name for name, has in image.tags.items() if has]
        return [name for name in names if name in self.private_names]

    def visit_labels(self, row: int) -> list[str]:
        """Return the classes that a person gave to the visit of a frame."""
        answers = self.snapshot.predictions.visit_answers
        first, end = answers.rows.searchsorted([row, row + 1])
        return [self.classes[index] for index in answers.classes[first:end]]

    def _image(self, row: int) -> ExportedImage:
        snapshot = self.snapshot
        seconds = snapshot.captured[row]
        return ExportedImage(
            row=row,
            path=snapshot.listing.paths[row],
            file=snapshot.folder / snapshot.listing.file(row),
            status=Status(snapshot.predictions.status[row]).name.lower(),
            digest=self.pipeline.images.items.digest(row),
            changed=row in snapshot.replaced,
            labels=tuple(self._labels(row)),
            crop=snapshot.listing.box(row),
            captured=None if np.isnan(seconds) else datetime(1970, 1, 1) + timedelta(seconds=seconds),
            statuses=self._statuses(row) if self.status_classes else {},
            tags={tag.name: bool(tag.is_on(row)) for tag in snapshot.tags},
        )

    def _labels(self, row: int) -> Iterator[Label]:
        for entry in range(*self.labels.rows.searchsorted([row, row + 1])):
            status = Mark(self.labels.marks[entry]).name.lower()
            confidence = rounded(self.labels.probabilities[entry]) if is_guess(status) else None
            yield Label(self.classes[self.labels.classes[entry]], status, confidence)

    def _statuses(self, row: int) -> dict[str, str]:
        predictions, options = self.snapshot.predictions, self.options
        marks = predictions.marks(row)
        if self.multi_label:
            included = _is_included(
                marks, predictions.probabilities(row), options.include, options.min_confidence
            )
        else:
            included = marks == Mark.REJECTED
        return {
            name: Mark(marks[index]).name.lower() if included[index] else ""
            for name, index in self.status_classes.items()
        }


def rounded(value: float | None) -> float | None:
    """Return a number rounded to the digits that single precision really has."""
    return None if value is None or math.isnan(value) else float(f"{value:.7g}")


def chosen_rows(
    snapshot: Snapshot, include: str, min_confidence: float | None, *, labelled: bool = False
) -> Rows:
    """Return the rows that an export takes. With `labelled`, an answer of no is not enough."""
    predictions = snapshot.predictions
    chosen = np.full(len(predictions.status), include == "all")
    chosen[_included_labels(predictions, include, min_confidence).rows] = True
    if not labelled:
        chosen[predictions.rejections().rows] = True
    return np.flatnonzero(chosen)


def _included_labels(predictions: Predictions, include: str, min_confidence: float | None) -> Labels:
    """Return the labels that an export takes: by row, then a person's first, then the likeliest."""
    labels = predictions.labels()
    order = np.lexsort((-np.nan_to_num(labels.probabilities), labels.marks, labels.rows))
    included = _is_included(labels.marks, labels.probabilities, include, min_confidence)
    order = order[included[order]]
    return Labels._make(column[order] for column in labels)


def _is_included(marks: Marks, probabilities: Floats, include: str, min_confidence: float | None) -> Mask:
    if include == "confirmed":
        return is_by_person(marks)
    if include == "accepted":
        return is_known(marks)
    if include == "all":
        return np.ones(len(marks), bool)
    is_sure = (marks == Mark.PREDICTED) & (probabilities >= (min_confidence or 0))
    included: Mask = is_known(marks) | is_sure | (marks == Mark.ABSENT)
    return included
