"""Tables of counts: images by subfolder and class, and objects by image or in total, with their statuses."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from fewshot_gui.exchange.boxed import boxed_images
from fewshot_gui.exchange.format import Format, as_table
from fewshot_gui.exchange.formats.shares import BY
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.items import Status, is_guess
from fewshot_gui.items.counts import CountTable
from fewshot_gui.project.queries.counts import ObjectCounts

_STATUSES = [status.name.lower() for status in Status]
_LABEL_STATUSES = ("confirmed", "accepted", "predicted")


def count_by_subfolder(selection: Selection) -> dict[tuple[str, str], Counter[str]]:
    """Return the images of each status, by subfolder and class. The class of an unlabelled image is ""."""
    counts: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    is_counted = selection.snapshot.listing.is_counted(selection.snapshot.border)
    for image in (image for image in selection if is_counted[image.row]):
        subfolder = image.subfolder or "."
        for label in image.labels:
            counts[subfolder, label.name][image.status if image.is_absent else label.status] += 1
        if not image.labels:
            counts[subfolder, ""][image.status] += 1
    return counts


def _by_subfolder(selection: Selection) -> Iterator[list[object]]:
    counts = count_by_subfolder(selection)
    order = {name: index for index, name in enumerate([*selection.classes, ""])}
    yield ["subfolder", "label", "count", *_STATUSES]
    for subfolder, name in sorted(counts, key=lambda key: (key[0], order[key[1]])):
        by_status = counts[subfolder, name]
        yield [subfolder, name, by_status.total(), *(by_status[status] for status in _STATUSES)]


def _by_image(selection: Selection) -> Iterator[list[object]]:
    """Yield a row for each image and class, zeros included. An image that was never searched has no count."""
    yield ["path", "label", "count", *_LABEL_STATUSES, "image_status"]
    for image in boxed_images(selection, counted_only=True):
        counts = Counter((label.name, label.status) for label in image.labels)
        for name in selection.classes:
            parts = [counts[name, status] for status in _LABEL_STATUSES]
            total = "" if image.status == "not searched" else sum(parts)
            yield [image.path, name, total, *parts, image.status]
        if image.unlabelled:
            yield [image.path, "", image.unlabelled, 0, 0, 0, image.status]


def _wide(selection: Selection) -> Iterator[list[object]]:
    """Yield the table that the window shows: a row for each image, and a column for each class."""
    own_columns = "path", "image_status", "total", "predicted", "unlabelled"
    columns = [f"{name} (class)" if name in own_columns else name for name in selection.classes]
    yield ["path", "image_status", "total", *columns, "unlabelled", "predicted"]
    for image in boxed_images(selection, counted_only=True):
        counts = Counter(label.name for label in image.labels)
        total = len({label.box for label in image.labels})
        predicted = len({label.box for label in image.labels if is_guess(label.status)})
        numbers = [total, *(counts[name] for name in selection.classes), image.unlabelled, predicted]
        yield [image.path, image.status, *("" if image.status == "not searched" else n for n in numbers)]


def count_table(selection: Selection) -> CountTable:
    """Return the counts of the images that the export does not leave out as private."""
    return ObjectCounts(selection.pipeline, selection.option(BY), ~selection.private_files).table()


def _status(table: CountTable, group: int) -> str:
    """Return what a group's counts rest on: a person's boxes, a random sample, or the model alone."""
    if table.done[group] == table.images[group]:
        return "confirmed"
    return "estimated" if np.isfinite(table.low[group]).any() else "unchecked"


def _intervals(selection: Selection) -> Iterator[list[object]]:
    """Yield the table that the window shows: a row for each group, and three columns for each class."""
    table = count_table(selection)
    columns = [f"{label} {figure}" for label in table.labels for figure in ("count", "low", "high")]
    yield ["group", "images", "done", "status", *columns]
    for group, name in enumerate(table.groups):
        counts = (table.at(group, label) for label in range(len(table.labels)))
        figures = (figure for count in counts for figure in (count.count, count.low, count.high))
        yield [name, int(table.images[group]), int(table.done[group]), _status(table, group), *figures]
    selection.add_note(table.statement.removesuffix("."))


FORMAT = Format(
    "Counts",
    "A CSV of how many images each subfolder has of each class",
    as_table(_by_subfolder),
    ".csv",
    include="all",
)
BY_IMAGE = Format(
    "Counts in long form",
    "A CSV with a row for each image and class, and how many of each count are checked",
    as_table(_by_image),
    ".csv",
    include="all",
    objects_only=True,
)
WIDE = Format(
    "Table of counts",
    "A CSV with a row for each image and a column for each class",
    as_table(_wide),
    ".csv",
    include="all",
    objects_only=True,
)
INTERVALS = Format(
    "Totals with intervals",
    "A CSV of each class's number of objects, with a 95% interval if you have finished a random sample",
    as_table(_intervals),
    ".csv",
    include=None,
    reads_first=True,
    options=(BY,),
    objects_only=True,
)
