"""A report to hand to a colleague: one HTML file that loads nothing else and runs no script."""

import base64
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from functools import partial
from typing import NamedTuple

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.formats.counts import count_by_subfolder, count_table
from fewshot_gui.exchange.formats.shares import BY, share_table
from fewshot_gui.exchange.formats.survey import Survey
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.images import THUMBNAIL_SIDE, decode, thumbnail
from fewshot_gui.items import is_guess
from fewshot_gui.items.shares import ShareTable, percentage
from fewshot_gui.items.summaries import ClassSummary
from fewshot_gui.locations import folder_name, shipped
from fewshot_gui.sequences.effort import NO_PERIOD

_EXAMPLES_SHOWN = 8  # of each class

CountsByClass = defaultdict[str, Counter[str]]
"""The images of each status, by class. Those without a class, or without a file, are under ""."""


class _ShareBar(NamedTuple):
    """A row of a table of shares. The last three are percentages of the longest bar."""

    summary: ClassSummary
    share: str
    interval: str
    length: str
    low: str
    high: str


class _ActivityCharts(NamedTuple):
    """A camera-trap project's records by hour."""

    hours: dict[str, list[int]]  # by class
    independence: float  # minutes
    guesses: int  # the records that are only predicted
    undated: int  # the frames that have no usable time or station


def write(selection: Selection, staged: Staged) -> None:
    import jinja2  # slow to import

    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters["number"] = "{:,}".format
    environment.filters["colour"] = lambda colour: f"#{int(colour[1:], 16):06x}"
    template = environment.from_string(shipped("assets/report.html").read_text("utf-8"))

    snapshot = selection.snapshot
    classes = [summary for summary in snapshot.classes if not summary.is_private]
    by_class, by_subfolder = _counts(selection)
    shares = share_table(selection)
    page = template.render(
        title=folder_name(snapshot.folder),
        today=date.today(),
        images=len(selection.rows),
        private=selection.private,
        classes=classes,
        multi_label=selection.multi_label,
        audits=selection.audits(),
        by_class=by_class,
        by_subfolder=sorted(by_subfolder.items()),
        tags={tag.name: tag.is_on(selection.rows).sum() for tag in snapshot.tags if not tag.is_private},
        totals=count_table(selection) if snapshot.kind.is_searched else None,
        share_statement=shares.statement,
        shares=_share_bars(shares, selection.option(BY), classes),
        activity=_activity(selection) if snapshot.kind.has_sequences else None,
        pictures=partial(_pictures, selection),
        model=_model_facts(selection),
    )
    staged.path.write_text(page, "utf-8", errors="backslashreplace")


def _counts(selection: Selection) -> tuple[CountsByClass, dict[str, CountsByClass]]:
    """Return the counts of the whole folder, and those of each subfolder."""
    by_class: CountsByClass = defaultdict(Counter)
    by_subfolder: dict[str, CountsByClass] = defaultdict(lambda: defaultdict(Counter))
    for (subfolder, name), by_status in count_by_subfolder(selection).items():
        for status, count in by_status.items():
            column = "" if status in ("missing", "unreadable") else name
            by_class[column][status] += count
            by_subfolder[subfolder][column][status] += count
    return by_class, by_subfolder


def _share_bars(
    table: ShareTable, by: str | None, classes: Sequence[ClassSummary]
) -> Iterator[tuple[str, list[_ShareBar]]]:
    """Yield the heading and the bars of the whole folder, or of each of its parts."""
    summaries = {summary.name: summary for summary in classes}
    longest = max(np.fmax(table.share, table.high).max(initial=0), 1e-6)
    for group, value in enumerate(table.groups):
        bars = []
        for label in np.argsort(-table.share[group], kind="stable").tolist():
            if table.labels[label] not in summaries:
                continue
            share, low, high = table.share[group, label], table.low[group, label], table.high[group, label]
            texts = percentage(share), table.interval(group, label)
            lengths = [f"{number / longest:.1%}" for number in (share, low, high)]
            bars.append(_ShareBar(summaries[table.labels[label]], *texts, *lengths))
        yield f"{by}: {value or 'no value'}" if by else "", bars


def _activity(selection: Selection) -> _ActivityCharts:
    survey = Survey(selection)
    hours = survey.sightings.by_hour(survey.settings, len(selection.classes))
    return _ActivityCharts(
        hours=dict(zip(selection.classes, hours.tolist(), strict=True)),
        independence=survey.settings.independence,
        guesses=int(is_guess(survey.sightings.marks[survey.records().first]).sum()),
        undated=int((survey.period == NO_PERIOD).sum()),
    )


def _pictures(selection: Selection, summary: ClassSummary) -> Iterator[tuple[str, str]]:
    """Yield the name and the thumbnail, in base 64, of a class's first examples."""
    display = selection.pipeline.model.framing.display
    for example in summary.examples[:_EXAMPLES_SHOWN]:
        try:
            image = decode(selection.pipeline.images.content(example.path), THUMBNAIL_SIDE, display).image
        except FewshotError:  # it is counted as missing or unreadable
            continue
        yield example.path.rpartition("/")[2], base64.b64encode(thumbnail(image)).decode()


def _model_facts(selection: Selection) -> dict[str, str]:
    snapshot, model = selection.snapshot, selection.pipeline.model
    facts = {"Model": snapshot.model, "Method": snapshot.method}
    if snapshot.model == model.name:  # or else it could not be loaded
        facts |= {"Trunk": f"{model.card.trunk} at {model.card.size} px", "Fingerprint": model.fingerprint}
    return facts


FORMAT = Format(
    "Report",
    "One web page with the shares, the counts, examples of each class, the audit's statement and the model",
    write,
    ".html",
    include="all",
    reads_first=True,
    other_suffixes=(".htm",),
    options=(BY,),
)
