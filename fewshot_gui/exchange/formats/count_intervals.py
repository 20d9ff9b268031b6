"""The number of objects of each class in the folder or in its parts, with its 95% interval."""

import numpy as np

from fewshot_gui.exchange.boxed import has_objects
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.formats.shares import BY
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import write_table
from fewshot_gui.items.counts import CountTable
from fewshot_gui.project.edits.boxes import require_objects
from fewshot_gui.project.queries.counts import ObjectCounts


def count_table(selection: Selection) -> CountTable:
    """Return the counts of the images that the export does not leave out as private."""
    require_objects(selection.pipeline)
    return ObjectCounts(selection.pipeline, selection.option(BY), ~selection.private_files).table()


def _status(table: CountTable, group: int) -> str:
    """Return what a group's counts rest on: a person's boxes, a random sample, or the model alone."""
    if table.done[group] == table.images[group]:
        return "confirmed"
    return "estimated" if np.isfinite(table.low[group]).any() else "unchecked"


def write(selection: Selection, staged: Staged) -> None:
    """Write the table that the window shows: a row for each group, and three columns for each class."""
    table = count_table(selection)
    columns = [f"{label} {figure}" for label in table.labels for figure in ("count", "low", "high")]
    rows: list[list[object]] = [["group", "images", "done", "status", *columns]]
    for group, name in enumerate(table.groups):
        counts = (table.at(group, label) for label in range(len(table.labels)))
        figures = (figure for count in counts for figure in (count.count, count.low, count.high))
        rows.append([name, int(table.images[group]), int(table.done[group]), _status(table, group), *figures])
    write_table(staged.path, rows, [*columns, *filter(None, table.groups)], staged.target)
    selection.add_note(table.statement.removesuffix("."))


FORMAT = Format(
    "Totals with intervals",
    "A CSV of each class's number of objects, with a 95% interval if you have finished a random sample",
    write,
    ".csv",
    include=None,
    reads_first=True,
    other_suffixes=(".tsv",),
    options=(BY,),
    is_useful=has_objects,
)
