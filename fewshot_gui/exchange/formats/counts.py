"""Tables of counts: images by subfolder and class, and objects by image and class. Each has its statuses."""

from collections import Counter, defaultdict
from itertools import chain

from fewshot_gui.exchange.boxed import boxed_images, has_objects
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import write_table
from fewshot_gui.items import Status, is_guess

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


def write_by_subfolder(selection: Selection, staged: Staged) -> None:
    counts = count_by_subfolder(selection)
    order = {name: index for index, name in enumerate([*selection.classes, ""])}
    rows: list[list[object]] = [["subfolder", "label", "count", *_STATUSES]]
    for subfolder, name in sorted(counts, key=lambda key: (key[0], order[key[1]])):
        by_status = counts[subfolder, name]
        rows.append([subfolder, name, by_status.total(), *(by_status[status] for status in _STATUSES)])
    write_table(staged.path, rows, chain(*counts), staged.target)


def write_by_image(selection: Selection, staged: Staged) -> None:
    """Write a row for each image and class, zeros included. An image that was never searched has no count."""
    images = boxed_images(selection, counted_only=True)
    rows: list[list[object]] = [["path", "label", "count", *_LABEL_STATUSES, "image_status"]]
    for image in images:
        counts = Counter((label.name, label.status) for label in image.labels)
        for name in selection.classes:
            parts = [counts[name, status] for status in _LABEL_STATUSES]
            total = "" if image.status == "not searched" else sum(parts)
            rows.append([image.path, name, total, *parts, image.status])
        if image.unlabelled:
            rows.append([image.path, "", image.unlabelled, 0, 0, 0, image.status])
    write_table(staged.path, rows, [*selection.classes, *(image.path for image in images)], staged.target)


def write_wide(selection: Selection, staged: Staged) -> None:
    """Write the table that the window shows: a row for each image, and a column for each class."""
    images = boxed_images(selection, counted_only=True)
    own_columns = "path", "image_status", "total", "predicted", "unlabelled"
    columns = [f"{name} (class)" if name in own_columns else name for name in selection.classes]
    rows: list[list[object]] = [["path", "image_status", "total", *columns, "unlabelled", "predicted"]]
    for image in images:
        counts = Counter(label.name for label in image.labels)
        total = len({label.box for label in image.labels})
        predicted = len({label.box for label in image.labels if is_guess(label.status)})
        numbers = [total, *(counts[name] for name in selection.classes), image.unlabelled, predicted]
        rows.append(
            [image.path, image.status, *("" if image.status == "not searched" else n for n in numbers)]
        )
    write_table(staged.path, rows, [*columns, *(image.path for image in images)], staged.target)


FORMAT = Format(
    "Counts",
    "A CSV of how many images each subfolder has of each class",
    write_by_subfolder,
    ".csv",
    include="all",
    other_suffixes=(".tsv",),
)
BY_IMAGE = Format(
    "Counts in long form",
    "A CSV with a row for each image and class, and how many of each count are checked",
    write_by_image,
    ".csv",
    include="all",
    other_suffixes=(".tsv",),
    is_useful=has_objects,
)
WIDE = Format(
    "Table of counts",
    "A CSV with a row for each image and a column for each class",
    write_wide,
    ".csv",
    include="all",
    other_suffixes=(".tsv",),
    is_useful=has_objects,
)
