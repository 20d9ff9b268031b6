"""Each class's share of the folder or of its parts, with its 95% interval and what it rests on."""

from collections.abc import Iterator

from fewshot_gui.exchange.format import Format, as_table
from fewshot_gui.exchange.options import Option
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.items.shares import Share, ShareTable
from fewshot_gui.project.queries.counting import measure_source
from fewshot_gui.project.queries.shares import Level, estimate_shares

BY = Option(
    "by",
    "give shares for each subfolder (folder), or for each value of a column of metadata",
    title="Shares by",
    proposals=lambda snapshot: list(dict.fromkeys(["folder", *snapshot.metadata])),
)
COUNTING = Option(
    "counting",
    "widen the intervals by the counting error, so that they are about the source of the images",
    bool,
    title="The images are a sample of something larger",
    default=False,
)
VOLUME = Option(
    "volume",
    "give concentrations: each count divided by this column, which has one value in each group",
    title="Count per",
    proposals=lambda snapshot: snapshot.metadata,
    is_useful=lambda snapshot: bool(snapshot.metadata),
)


def share_table(selection: Selection) -> ShareTable:
    """Return the shares among the images that the export does not leave out as private."""
    level: Level = "group" if selection.options.level == "group" else "class"
    public = ~selection.private_files[selection.snapshot.listing.file_rows]
    return estimate_shares(selection.pipeline, selection.option(BY), level, selection.report, public)


def _rows(selection: Selection) -> Iterator[list[object]]:
    by, counting, volume = selection.option(BY), selection.option(COUNTING), selection.option(VOLUME)
    measure = measure_source(selection.pipeline, by, counting=counting, volume=volume)
    of_images = share_table(selection)
    table = measure(of_images)
    figure = "share" if volume is None else "concentration"
    yield ["group", "label", figure, "low", "high", "images", "confirmed", "status"]
    for share, labelled in zip(table, of_images, strict=True):
        numbers = [
            None if number is None else f"{number:.8f}" for number in (share.share, share.low, share.high)
        ]
        yield [share.group, share.label, *numbers, share.images, share.confirmed, _status(labelled)]
    if table.unjudged:
        selection.add_note(f"{table.unjudged:,} not counted, because the model has not judged them")


def _status(share: Share) -> str:
    if share.low is None:
        return "predicted"
    return "confirmed" if share.low == share.high else "sampled"


FORMAT = Format(
    "Shares",
    "A CSV of each class's share, with a 95% interval if you have labelled a random sample",
    as_table(_rows),
    ".csv",
    include=None,
    has_levels=True,
    reads_first=True,
    options=(BY, COUNTING, VOLUME),
)
