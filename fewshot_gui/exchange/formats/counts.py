"""How many images each subfolder has of each class, and how many of those a person has seen."""

from collections import Counter, defaultdict

from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import write_table
from fewshot_gui.prediction.predictions import Status

_STATUSES = [status.name.lower() for status in Status]


def write(selection: Selection, staged: Staged) -> None:
    counts: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for item in selection:
        for label, status, _ in item.labels or [("", item.status, None)]:
            counts[item.path.rpartition("/")[0] or ".", label][item.status if item.is_absent else status] += 1
    order = {name: number for number, name in enumerate([*selection.classes, ""])}
    rows: list[list[object]] = [["subfolder", "label", "count", *_STATUSES]]
    for subfolder, label in sorted(counts, key=lambda key: (key[0], order[key[1]])):
        each = counts[subfolder, label]
        rows.append([subfolder, label, each.total(), *(each[status] for status in _STATUSES)])
    write_table(staged.path, rows, (text for key in counts for text in key), staged.target)


FORMAT = Format(
    "Counts",
    "A CSV of how many images each subfolder has of each class",
    write,
    ".csv",
    include="all",
    other_suffixes=(".tsv",),
)
