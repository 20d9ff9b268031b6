"""Each class's share of the folder or of its parts, with its 95% interval."""

from collections.abc import Iterator

from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.option import Option
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import write_table
from fewshot_gui.project.queries.shares import ShareTable, estimate_shares

BY = Option(
    "by",
    "Shares by",
    "give shares for each subfolder (folder), or for each value of a column of metadata",
    proposals=lambda snapshot: list(dict.fromkeys(["folder", *snapshot.metadata])),
)


def share_table(selection: Selection, by: str | None) -> ShareTable:
    return estimate_shares(
        selection.pipeline, by, "group" if selection.options.level == "group" else "class", selection.report
    )


def write(selection: Selection, staged: Staged) -> None:
    table = share_table(selection, selection.option(BY))
    write_table(staged.path, _rows(table), [*table.labels, *filter(None, table.groups)], staged.target)


def _rows(table: ShareTable) -> Iterator[list[object]]:
    yield ["group", "label", "share", "low", "high", "images", "confirmed"]
    for each in table:
        shares = (None if value is None else f"{value:.8f}" for value in (each.share, each.low, each.high))
        yield [each.group, each.label, *shares, each.images, each.confirmed]


FORMAT = Format(
    "Shares",
    "A CSV of each class's share, with a 95% interval if you have labelled a random sample",
    write,
    ".csv",
    include=None,
    has_levels=True,
    other_suffixes=(".tsv",),
    options=(BY,),
)
