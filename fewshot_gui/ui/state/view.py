"""Which images the grid shows, and in what order. Plain numpy, so that it can run on any thread."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Floats, Mark, Rows, Status, is_by_person
from fewshot_gui.items.column import Column
from fewshot_gui.items.predictions import NO_CLASS
from fewshot_gui.items.snapshot import Snapshot
from fewshot_gui.ui.state.column_view import ColumnFilter, in_groups, paths_matching, sort_keys

ByName = Mapping[str, Column]


class Sort(enum.Enum):
    NAME = "Name"
    CLASS = "Class"
    DISTANCE = "Distance"
    CONFIDENCE = "Confidence"
    CAPTURED = "Capture time"


@dataclass(frozen=True, eq=False)
class Picked:
    """Rows that another view singled out, under a title that says how."""

    title: str
    rows: Rows
    ranked: bool = False  # their order is the sort


class TagFilter(NamedTuple):
    name: str
    present: bool = True  # else the images without the tag pass


@dataclass(frozen=True)
class View:
    """A filter and a sort. A filter that is None lets everything through."""

    label: str | None = None
    group: str | None = None  # of classes; never together with `label`
    tag: TagFilter | None = None
    status: Status | None = None
    subfolder: str | None = None  # with the folders inside it, unless it is ""
    picked: Picked | None = None
    name: str = ""  # words of the file's path
    columns: tuple[ColumnFilter, ...] = ()  # of metadata; those that sort or group are among them
    grouped_by: str | None = None
    sort: Sort | str = Sort.NAME  # or a column's name
    descending: bool = False

    @property
    def follows_labels(self) -> bool:
        """Whether an edit can change what this view shows."""
        return (self.label, self.group, self.status) != (None,) * 3 or self.sorts_by_model

    @property
    def sorts_by_model(self) -> bool:
        return self.sort in (Sort.CLASS, Sort.DISTANCE, Sort.CONFIDENCE)


def matching(snapshot: Snapshot, view: View, columns: ByName) -> NDArray[np.bool_]:
    """Return whether each row passes the view's filters, shape [N]."""
    listing, predictions = snapshot.listing, snapshot.predictions
    mask = np.full(len(listing.paths), view.picked is None)
    if view.picked is not None:
        mask[view.picked.rows] = True
    status = predictions.status
    label = snapshot.class_index(view.label)
    if label is not None:
        marks, _ = predictions.of_class(label)
        has = marks <= Mark.PREDICTED
        # One of several classes ranks the whole folder, so that the images it misses can be found.
        mask &= has | (not predictions.exclusive and view.sort is Sort.DISTANCE)
        status = np.where(has & (status <= Status.PENDING), marks, status)
    if view.group is not None:
        labels = predictions.labels()
        is_member = np.array([class_.parent == view.group for class_ in snapshot.classes], bool)
        mask &= np.isin(np.arange(len(mask)), labels.rows[is_member[labels.classes]])
    tag = snapshot.tag_named(view.tag.name) if view.tag else None
    if view.tag and tag:
        mask &= np.isin(np.arange(len(mask)), tag.rows, invert=not view.tag.present)
    if view.status is not None:
        mask &= status == int(view.status)
    if view.subfolder is not None:
        inside = [f"{folder}/".startswith(f"{view.subfolder}/") for folder in listing.subfolders]
        mask &= np.array(inside, bool)[listing.subfolder]
    if view.name:
        mask &= paths_matching(listing.paths, view.name)
    for column_filter in view.columns:
        mask &= column_filter.passes(columns[column_filter.name])
    return mask


def arrange(snapshot: Snapshot, view: View, columns: ByName, distances: Floats | None = None) -> Rows:
    """Return the rows that pass, grouped and sorted. Those with no value come last, and ties by name."""
    rows = _sorted(snapshot, view, columns, distances)
    if view.grouped_by is None:
        return rows
    groups = in_groups(columns[view.grouped_by])
    step = -1 if view.descending and view.sort == view.grouped_by else 1
    codes = groups.codes[rows]
    return rows[np.argsort(np.where(codes < 0, np.inf, step * codes), kind="stable")]


def _sorted(snapshot: Snapshot, view: View, columns: ByName, distances: Floats | None) -> Rows:
    mask, predictions = matching(snapshot, view, columns), snapshot.predictions
    if view.picked and view.picked.ranked:
        return view.picked.rows[mask[view.picked.rows]]
    rows, shown_class = np.flatnonzero(mask), snapshot.class_index(view.label)
    keys: NDArray[np.floating]
    match view.sort:
        case str(name):
            keys = sort_keys(columns[name])[rows]
        case Sort.DISTANCE if distances is not None:
            keys = distances[rows]
        case Sort.CONFIDENCE if shown_class is not None:
            keys = predictions.of_class(shown_class)[1][rows]
        case Sort.CONFIDENCE:
            keys = predictions.confidence[rows]
        case Sort.CAPTURED:
            keys = snapshot.captured[rows]
        case Sort.CLASS:  # within a class: its examples, then from the surest prediction down
            label = predictions.label[rows]
            doubt = 1 - np.nan_to_num(predictions.confidence[rows].astype(np.float64))
            doubt[is_by_person(predictions.status[rows])] = -0.5
            keys = np.where(label == NO_CLASS, np.nan, 2.0 * label + doubt)
        case _:
            files, file_rows = snapshot.listing.files, snapshot.listing.file_rows[rows]
            if (files.clip_rows >= 0).any():  # by its path, a frame at 10 s would come before that at 2 s
                clips = np.where(files.clip_rows[file_rows] < 0, file_rows, files.clip_rows[file_rows])
                rows = rows[np.lexsort((files.clip_seconds[file_rows], clips))]
            return rows[::-1] if view.descending else rows
    return rows[np.argsort(-keys if view.descending else keys, kind="stable")]


def extend(snapshot: Snapshot, view: View, columns: ByName, shown: Rows) -> tuple[Rows, bool]:
    """Return the shown rows followed by those that now pass, and whether that is out of order."""
    mask = matching(snapshot, view, columns)
    all_pass = bool(mask[shown].all())
    mask[shown] = False
    arrivals = np.flatnonzero(mask)
    return np.concatenate([shown, arrivals]), view.sorts_by_model or len(arrivals) > 0 or not all_pass
