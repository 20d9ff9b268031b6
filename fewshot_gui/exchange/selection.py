"""Which of a project's images an export takes, in the form that every format reads."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.images import LeftOut
from fewshot_gui.prediction.predictions import NO_CLASS, Mark, Prediction, Status
from fewshot_gui.progress import Progress, Report
from fewshot_gui.project import Project, workspace_of
from fewshot_gui.project.snapshot import Snapshot

INCLUDES = {
    "confirmed": "Confirmed labels only",
    "accepted": "Confirmed and accepted labels",
    "predicted": "Labels and predictions",
    "all": "Every image, labelled or not",
}
CHANGED = "the file has changed since it was labelled; look at it, and confirm its label again"


@dataclass(frozen=True)
class Options:
    """The user's choices, as `export` describes them."""

    include: str
    min_confidence: float
    links: bool
    val_fraction: float
    keep_subfolders: bool


class Label(NamedTuple):
    """One label of an image."""

    name: str
    status: str
    confidence: float | None  # only of a predicted label


@dataclass(frozen=True, slots=True)
class Item:
    """One image of an export."""

    row: int
    path: str
    file: Path
    labels: tuple[Label, ...]  # those that the export includes
    status: str
    digest: bytes | None  # of the content that the labels are about, if it has been read
    changed: bool  # the file was edited or replaced after a person labelled it
    captured: datetime | None
    statuses: dict[str, str]  # by class, with several labels an image; "" where the export leaves one out

    @property
    def label(self) -> str | None:
        return self.labels[0].name if self.labels else None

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

    def __init__(self, project: Project, options: Options, report: Report, *, labelled: bool) -> None:
        """Choose the images. `labelled` is for a format that has no place for one without a class."""
        self.workspace = workspace_of(project)
        self.options = options
        self.report = report
        self.snapshot = self.workspace.snapshot()
        self.results = self.workspace.results()
        self.classes = [each.name for each in self.snapshot.classes]
        self.rows = chosen_rows(self.snapshot, options.include, options.min_confidence, labelled=labelled)
        self.multi_label = self.snapshot.multi_label
        self._included = _included_marks(self.snapshot, options.include, options.min_confidence)
        self.left_out: list[LeftOut] = []

    def __iter__(self) -> Iterator[Item]:
        snapshot, predictions = self.snapshot, self.snapshot.predictions
        for done, row in enumerate(self.rows.tolist()):
            self.report(Progress("Exporting", done, len(self.rows)))
            path, seconds = snapshot.listing.paths[row], snapshot.captured[row]
            own = predictions.marks(row).tolist() if self.multi_label else []
            marks = zip(self.classes, own, self._included[row], strict=False)
            statuses = {name: Mark(mark).name.lower() if included else "" for name, mark, included in marks}
            yield Item(
                row=row,
                path=path,
                file=snapshot.folder / path,
                labels=tuple(self._labels(row)),
                status=Status(predictions.status[row]).name.lower(),
                digest=self.workspace.indexer.catalog.digest(row),
                changed=row in snapshot.edited,
                statuses=statuses,
                captured=None if np.isnan(seconds) else datetime(1970, 1, 1) + timedelta(seconds=seconds),
            )
        self.report(Progress("Exporting", len(self.rows), len(self.rows)))

    def with_predictions(self) -> Iterator[tuple[Item, Prediction]]:
        return ((item, self.results[item.row]) for item in self)

    def classes_of(self, rows: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Return which classes these rows of a multi-label project are exported with, shape [n, C]."""
        return self._included[rows] & (self.snapshot.predictions.marks(rows) <= Mark.PREDICTED)

    def count_missing(self) -> int:
        """Return how many of the chosen images have no file."""
        return int(np.count_nonzero(self.snapshot.predictions.status[self.rows] == Status.MISSING))

    def leave_out(self, item: Item, reason: str) -> None:
        self.left_out.append(LeftOut(item.path, reason))

    def _labels(self, row: int) -> Iterator[Label]:
        predictions = self.snapshot.predictions
        for bin in predictions.labels_of(row):
            if not self.multi_label:
                status, confidence = Status(predictions.status[row]), predictions.confidence[row]
            elif self._included[row, bin]:
                status, confidence = Status(predictions.marks(row)[bin]), predictions.probabilities(row)[bin]
            else:
                continue
            yield Label(
                self.classes[bin],
                status.name.lower(),
                rounded(confidence) if status == Status.PREDICTED else None,
            )


def rounded(value: float | None) -> float | None:
    """Return a number rounded to the digits that single precision really has."""
    return None if value is None else float(f"{value:.7g}")


def chosen_rows(
    snapshot: Snapshot, include: str, min_confidence: float, *, labelled: bool = False
) -> NDArray[np.int64]:
    """Return the rows that an export takes. With `labelled`, only those that have a class."""
    predictions, included = snapshot.predictions, _included_marks(snapshot, include, min_confidence)
    if not snapshot.multi_label:
        rows = _rows_of_one_label(snapshot, include, min_confidence)
        return rows[predictions.label[rows] != NO_CLASS] if labelled else rows
    if labelled:
        return np.flatnonzero((included & (predictions.marks() <= Mark.PREDICTED)).any(1))
    return np.flatnonzero((included & (predictions.marks() != Mark.ABSENT)).any(1) | (include == "all"))


def _included_marks(snapshot: Snapshot, include: str, min_confidence: float) -> NDArray[np.bool_]:
    """Return which answers of a multi-label project an export takes, shape [N, C]."""
    if not snapshot.multi_label:
        return np.zeros((len(snapshot.listing.paths), 0), bool)
    marks = snapshot.predictions.marks()
    included = np.isin(marks, (Mark.CONFIRMED, Mark.REJECTED)) | (include == "all")
    if include != "confirmed":
        included |= marks == Mark.ACCEPTED
    if include == "predicted":
        included |= (marks == Mark.ABSENT) | (
            (marks == Mark.PREDICTED) & (snapshot.predictions.probabilities() >= min_confidence)
        )
    return included


def _rows_of_one_label(snapshot: Snapshot, include: str, min_confidence: float) -> NDArray[np.int64]:
    predictions = snapshot.predictions
    chosen = (predictions.status == Status.CONFIRMED) | (include == "all")
    # By the bins too, so that the label of a missing file is still exported.
    chosen[[e.row for each in snapshot.classes for e in each.examples if e.row is not None]] = True
    predicted = predictions.status == Status.PREDICTED
    if include != "confirmed":
        chosen |= (predictions.label != NO_CLASS) & ~predicted
    if include == "predicted":
        chosen |= predicted & (predictions.confidence >= min_confidence)
    return np.flatnonzero(chosen)
