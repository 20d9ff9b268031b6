"""Each class's share of the folder or of its parts, with its 95% interval and what it rests on."""

from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.option import Option
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import write_table
from fewshot_gui.items.shares import Share, ShareTable
from fewshot_gui.project.queries.counting import measure_source
from fewshot_gui.project.queries.shares import Level, estimate_shares

BY = Option(
    "by",
    "Shares by",
    "give shares for each subfolder (folder), or for each value of a column of metadata",
    proposals=lambda snapshot: list(dict.fromkeys(["folder", *snapshot.metadata])),
)
COUNTING = Option(
    "counting",
    "The images are a sample of something larger",
    "widen the intervals by the counting error, so that they are about the source of the images",
    bool,
    False,
)
VOLUME = Option(
    "volume",
    "Count per",
    "give concentrations: each count divided by this column, which has one value in each group",
    proposals=lambda snapshot: snapshot.metadata,
    is_useful=lambda snapshot: bool(snapshot.metadata),
)


def share_table(selection: Selection) -> ShareTable:
    """Return the shares among the images that the export does not leave out as private."""
    level: Level = "group" if selection.options.level == "group" else "class"
    public = ~selection.private_files[selection.snapshot.listing.file_rows]
    return estimate_shares(selection.pipeline, selection.option(BY), level, selection.report, public)


def write(selection: Selection, staged: Staged) -> None:
    by, counting, volume = selection.option(BY), selection.option(COUNTING), selection.option(VOLUME)
    measure = measure_source(selection.pipeline, by, counting=counting, volume=volume)
    of_images = share_table(selection)
    table = measure(of_images)
    figure = "share" if volume is None else "concentration"
    rows: list[list[object]] = [["group", "label", figure, "low", "high", "images", "confirmed", "status"]]
    for share, labelled in zip(table, of_images, strict=True):
        numbers = [
            None if number is None else f"{number:.8f}" for number in (share.share, share.low, share.high)
        ]
        rows.append([share.group, share.label, *numbers, share.images, share.confirmed, _status(labelled)])
    write_table(staged.path, rows, [*table.labels, *filter(None, table.groups)], staged.target)
    if table.unjudged:
        selection.add_note(f"{table.unjudged:,} not counted, because the model has not judged them")


def _status(share: Share) -> str:
    if share.low is None:
        return "predicted"
    return "confirmed" if share.low == share.high else "sampled"


FORMAT = Format(
    "Shares",
    "A CSV of each class's share, with a 95% interval if you have labelled a random sample",
    write,
    ".csv",
    include=None,
    has_levels=True,
    reads_first=True,
    other_suffixes=(".tsv",),
    options=(BY, COUNTING, VOLUME),
)
