"""How many objects of each class each image has."""

from collections import Counter

from fewshot_gui.exchange.boxes.selection import boxed_files, has_objects
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import write_table
from fewshot_gui.project.object_folder import ImageStatus

_STATUSES = ("confirmed", "accepted", "predicted")


def write(selection: Selection, staged: Staged) -> None:
    """Write a row for each image and class, zeros included. An image that was never searched has no count."""
    files = boxed_files(selection)
    rows: list[list[object]] = [["path", "label", "count", *_STATUSES, "image_status"]]
    for file in files:
        counts = Counter((each.name, each.status) for each in file.objects)
        path, image_status = file.image.path, file.status.name.lower().replace("_", " ")
        for name in selection.classes:
            parts = [counts[name, status] for status in _STATUSES]
            total = "" if file.status == ImageStatus.NOT_SEARCHED else sum(parts)
            rows.append([path, name, total, *parts, image_status])
        if file.unlabelled:
            rows.append([path, "", file.unlabelled, *[0] * len(_STATUSES), image_status])
    write_table(staged.path, rows, [*selection.classes, *(file.image.path for file in files)], staged.target)


FORMAT = Format(
    "Counts per image",
    "A CSV of how many objects of each class each image has",
    write,
    ".csv",
    include="all",
    other_suffixes=(".tsv",),
    is_useful=has_objects,
)
