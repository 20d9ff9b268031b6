"""Which of a project's images an export takes, in the form that every format reads."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.images import LeftOut
from fewshot_gui.progress import Progress, Report
from fewshot_gui.project import Project, workspace_of
from fewshot_gui.project.snapshot import NO_CLASS, Prediction, Snapshot, Status

INCLUDES = {
    "confirmed": "Confirmed labels only",
    "accepted": "Confirmed and accepted labels",
    "predicted": "Labels and predictions",
    "all": "Every image, labelled or not",
}


@dataclass(frozen=True)
class Options:
    """The user's choices, as `export` describes them."""

    include: str
    min_confidence: float
    links: bool
    val_fraction: float
    keep_subfolders: bool


@dataclass(frozen=True, slots=True)
class Item:
    """One image of an export."""

    row: int
    path: str
    file: Path
    label: str | None
    status: str
    confidence: float | None  # only of a predicted label
    captured: datetime | None


class Selection:
    """The chosen images of a project at one moment. Iterating reports progress."""

    def __init__(self, project: Project, options: Options, report: Report) -> None:
        self.workspace = workspace_of(project)
        self.workspace.sync()
        self.options = options
        self.report = report
        self.snapshot = self.workspace.snapshot()
        self.results = self.workspace.results()
        self.classes = [each.name for each in self.snapshot.bins]
        self.rows = chosen_rows(self.snapshot, options.include, options.min_confidence)
        self.left_out: list[LeftOut] = []

    def __iter__(self) -> Iterator[Item]:
        snapshot, verdicts = self.snapshot, self.snapshot.verdicts
        for done, row in enumerate(self.rows.tolist()):
            self.report(Progress("Exporting", done, len(self.rows)))
            path, label, status = (
                snapshot.listing.paths[row],
                verdicts.label[row],
                Status(verdicts.status[row]),
            )
            seconds = snapshot.captured[row]
            yield Item(
                row=row,
                path=path,
                file=snapshot.folder / path,
                label=None if label == NO_CLASS else self.classes[label],
                status=status.name.lower(),
                confidence=rounded(verdicts.confidence[row]) if status == Status.PREDICTED else None,
                captured=None if np.isnan(seconds) else datetime(1970, 1, 1) + timedelta(seconds=seconds),
            )
        self.report(Progress("Exporting", len(self.rows), len(self.rows)))

    def with_predictions(self) -> Iterator[tuple[Item, Prediction]]:
        return ((item, self.results[item.row]) for item in self)

    def keep_labelled(self) -> None:
        """For a format that has no place for an image without a class."""
        self.rows = self.rows[self.snapshot.verdicts.label[self.rows] != NO_CLASS]

    def leave_out(self, item: Item, reason: str) -> None:
        self.left_out.append(LeftOut(item.path, reason))


def rounded(value: float | None) -> float | None:
    """To the digits that single precision really has."""
    return None if value is None else float(f"{value:.7g}")


def chosen_rows(snapshot: Snapshot, include: str, min_confidence: float) -> NDArray[np.int64]:
    verdicts = snapshot.verdicts
    chosen = (verdicts.status == Status.CONFIRMED) | (include == "all")
    # By the bins too, so that the label of a missing file is still exported.
    chosen[[e.row for each in snapshot.bins for e in each.examples if e.row is not None]] = True
    predicted = verdicts.status == Status.PREDICTED
    if include != "confirmed":
        chosen |= (verdicts.label != NO_CLASS) & ~predicted
    if include == "predicted":
        chosen |= predicted & (verdicts.confidence >= min_confidence)
    return np.flatnonzero(chosen)
