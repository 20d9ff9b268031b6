"""Which of a project's images an export takes, in the form that every format reads."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.exchange.option import Option
from fewshot_gui.exchange.privacy import private_files, private_rows, without_private_examples
from fewshot_gui.images import LeftOut
from fewshot_gui.items import Box
from fewshot_gui.prediction.predictions import Floats, Labels, Mark, Marks, Mask, Predictions, Status
from fewshot_gui.progress import Progress, Report
from fewshot_gui.project import Project
from fewshot_gui.project.queries.group_level import at_group_level
from fewshot_gui.project.snapshot import Snapshot, take_snapshot

INCLUDES = {
    "confirmed": "Confirmed labels only",
    "accepted": "Confirmed and accepted labels",
    "predicted": "Labels and predictions",
    "all": "Every image, labelled or not",
}
LEVELS = {"class": "Classes", "group": "Groups of classes"}
CHANGED = "the file has changed since it was labelled; look at it, and confirm its label again"


class Options(NamedTuple):
    """The user's choices, as `export` describes them."""

    include: str
    min_confidence: float | None
    links: bool
    val_fraction: float
    keep_subfolders: bool
    own: Mapping[str, Any]  # those of the format's own options that were given
    level: str = "class"


class Label(NamedTuple):
    """One label of an image."""

    name: str
    status: str
    confidence: float | None  # only of a predicted label


@dataclass(frozen=True, slots=True)
class ExportedImage:
    """One image of an export."""

    row: int
    path: str
    file: Path
    box: Box | None  # of an object in that file
    labels: tuple[Label, ...]  # those that the export includes
    status: str
    digest: bytes | None  # of the content that the labels are about, if it has been read
    changed: bool  # the file was edited or replaced after a person labelled it
    captured: datetime | None
    statuses: dict[str, str]  # of each of `Selection.status_classes`; "" where the export leaves one out
    tags: dict[str, bool]  # whether it carries each of the project's tags

    @property
    def label(self) -> str | None:
        return self.labels[0].name if self.labels else None

    @property
    def tag_record(self) -> dict[str, object]:
        """The tags as a field of a JSON object, which a project without tags does not have."""
        return {"tags": self.tags} if self.tags else {}

    @property
    def shows_none(self) -> bool:
        """Whether a person has said no to every class."""
        return set(self.statuses.values()) == {"rejected"}

    @property
    def is_absent(self) -> bool:
        """Whether there is no image to look at, whatever its labels."""
        return self.status in ("missing", "unreadable")


class Selection:
    """The chosen images of a project at one moment. Iterating reports progress."""

    def __init__(
        self, project: Project, options: Options, report: Report, *, labelled: bool, public: bool
    ) -> None:
        """Choose the images.

        `labelled` is for a format that has no place for one without a class. `public` leaves the private
        images out of the rows, and out of the snapshot's examples.
        """
        self.pipeline = project.pipeline
        self.options = options
        self.report = report
        self.snapshot = take_snapshot(self.pipeline)
        self.results = self.pipeline.results()
        self.private_files = private_files(self.snapshot) & public  # for formats that go by file
        private = private_rows(self.snapshot) & public
        if public:
            self.snapshot = without_private_examples(self.snapshot, project.pipeline.store.state)
        if options.level == "group":
            self.snapshot, self.results = at_group_level(self.snapshot, self.results)
        self.classes = [each.name for each in self.snapshot.classes]
        rows = chosen_rows(self.snapshot, options.include, options.min_confidence, labelled=labelled)
        self.rows = rows[~private[rows]]
        self.private = len(rows) - len(self.rows)  # how many the options would have chosen
        self.multi_label = self.snapshot.multi_label
        predictions = self.snapshot.predictions
        self.labels = _included_labels(predictions, options.include, options.min_confidence)
        # With one label, the label says everything but the answers of no.
        refused = np.unique(predictions.rejections().classes).tolist()
        self.status_classes = {
            name: at for at, name in enumerate(self.classes) if self.multi_label or at in refused
        }
        self.left_out: list[LeftOut] = []
        self.count = len(self.rows)  # a format of boxes counts the images that hold them instead
        self.note = ""  # what else the user should know

    def __iter__(self) -> Iterator[ExportedImage]:
        snapshot, predictions = self.snapshot, self.snapshot.predictions
        starts = self.labels.rows.searchsorted(np.arange(len(predictions.status) + 1)).tolist()
        labels = list(zip(*(column.tolist() for column in self.labels[1:]), strict=True))
        for done, row in enumerate(self.rows.tolist()):
            self.report(Progress("Exporting", done, len(self.rows)))
            path, seconds = snapshot.listing.paths[row], snapshot.captured[row]
            status = Status(predictions.status[row]).name.lower()
            yield ExportedImage(
                row=row,
                path=path,
                file=snapshot.folder / snapshot.listing.file(row),
                box=snapshot.listing.box(row),
                labels=tuple(self._label(status, *each) for each in labels[starts[row] : starts[row + 1]]),
                status=status,
                digest=self.pipeline.images.catalog.digest(row),
                changed=row in snapshot.edited,
                statuses=self._statuses(row) if self.status_classes else {},
                tags={each.name: bool(each.is_on(row)) for each in snapshot.tags},
                captured=None if np.isnan(seconds) else datetime(1970, 1, 1) + timedelta(seconds=seconds),
            )
        self.report(Progress("Exporting", len(self.rows), len(self.rows)))

    def option(self, option: Option) -> Any:
        """Return the value of one of the format's own options."""
        return self.options.own.get(option.name, option.default)

    def add_note(self, text: str) -> None:
        self.note = f"{self.note}; {text}" if self.note else text

    def leave_out(self, item: ExportedImage, reason: str) -> None:
        self.left_out.append(LeftOut(item.path, reason))

    def _label(self, image_status: str, index: int, mark: int, probability: float) -> Label:
        status = Mark(mark).name.lower() if self.multi_label else image_status
        return Label(self.classes[index], status, rounded(probability) if status == "predicted" else None)

    def _statuses(self, row: int) -> dict[str, str]:
        predictions, options = self.snapshot.predictions, self.options
        marks = predictions.marks(row)
        included = _is_included(
            marks, predictions.probabilities(row), options.include, options.min_confidence
        )
        included &= self.multi_label | (marks == Mark.REJECTED)
        return {
            name: Mark(marks[at]).name.lower() if included[at] else ""
            for name, at in self.status_classes.items()
        }


def rounded(value: float | None) -> float | None:
    """Return a number rounded to the digits that single precision really has."""
    return None if value is None else float(f"{value:.7g}")


def chosen_rows(
    snapshot: Snapshot, include: str, min_confidence: float | None, *, labelled: bool = False
) -> NDArray[np.int64]:
    """Return the rows that an export takes. With `labelled`, only those that have a class."""
    predictions = snapshot.predictions
    chosen = np.full(len(predictions.status), include == "all" and not labelled)
    chosen[_included_labels(predictions, include, min_confidence).rows] = True
    chosen[predictions.rejections().rows] |= not labelled
    return np.flatnonzero(chosen)


def _included_labels(predictions: Predictions, include: str, min_confidence: float | None) -> Labels:
    """Return the labels that an export takes: by row, then a person's first, then the likeliest."""
    labels = predictions.labels()
    order = np.lexsort((-np.nan_to_num(labels.probabilities), labels.marks, labels.rows))
    order = order[_is_included(labels.marks, labels.probabilities, include, min_confidence)[order]]
    return Labels._make(column[order] for column in labels)


def _is_included(marks: Marks, probabilities: Floats, include: str, min_confidence: float | None) -> Mask:
    included: Mask = (marks == Mark.CONFIRMED) | (marks == Mark.REJECTED) | (include == "all")
    if include != "confirmed":
        included |= marks == Mark.ACCEPTED
    if include == "predicted":
        included |= (marks == Mark.ABSENT) | (
            (marks == Mark.PREDICTED) & (probabilities >= (min_confidence or 0))
        )
    return included
