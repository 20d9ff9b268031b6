"""What the window says of exports before any is written: the formats that suit, and what one would hold."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.exporting import format_for
from fewshot_gui.exchange.format import PURPOSES, Format
from fewshot_gui.exchange.formats import FORMATS
from fewshot_gui.exchange.options import Option
from fewshot_gui.exchange.privacy import COPY_UNCHECKED, private_rows
from fewshot_gui.exchange.selection import chosen_rows
from fewshot_gui.items import Status, counted
from fewshot_gui.items.exported import FormatOffer, OptionOffer
from fewshot_gui.items.predictions import is_open
from fewshot_gui.items.snapshot import Snapshot
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.snapshot import take_snapshot


def offer_formats(pipeline: Pipeline) -> dict[str, FormatOffer]:
    """Return the formats that suit a project, by name, in the order of their purposes."""
    snapshot = take_snapshot(pipeline)
    names = sorted(FORMATS, key=lambda name: PURPOSES.index(FORMATS[name].purpose))
    return {name: _offer_format(FORMATS[name], snapshot) for name in names if FORMATS[name].suits(snapshot)}


def describe_export(
    pipeline: Pipeline,
    target: Path,
    format: str,
    include: str | None,
    min_confidence: float | None,
    options: Mapping[str, object],
) -> str:
    """Return a sentence about what an export would hold. Raise if it is refused, or would hold nothing."""
    snapshot, spec = take_snapshot(pipeline), FORMATS[format_for(target, format)]
    if include is None:
        return _describe_classes(snapshot)
    if spec.counts_visits:
        unchecked = len(np.unique(snapshot.sequences.number[is_open(snapshot.predictions)]))
        words = counted(snapshot.sequences.count, "sequence")
        return f"{words}, {unchecked:,} of them unchecked." if unchecked else f"{words}, all checked."
    statuses, noun = snapshot.predictions.status, snapshot.kind.noun
    labelled = chosen_rows(snapshot, include, min_confidence, labelled=spec.labelled_only)
    rows = np.arange(len(statuses)) if spec.every_file else labelled
    if not len(rows):
        raise FewshotError("No image has such a label yet.")
    private = 0
    if spec.leaves_out_private:
        is_read = statuses[rows] != Status.PENDING  # the export reads the others first
        with_unchecked = spec.holds_copies and not options.get(COPY_UNCHECKED.name)
        is_private = private_rows(snapshot, with_unchecked=with_unchecked)[rows] & is_read
        private, rows = int(is_private.sum()), rows[~is_private]
    if not len(rows):
        raise FewshotError("All of these images are private, or not checked for a private class.")
    words = counted(len(rows), noun)
    predicted = np.count_nonzero(statuses[np.intersect1d(rows, labelled)] == Status.PREDICTED)
    if predicted:
        words += f", {predicted:,} of them predicted"
    if private:
        words += f". {counted(private, f'private {noun}')} will be left out"
    if snapshot.reading.progress and include in ("predicted", "all"):
        words += ". The folder is still being read"
    return f"{words}."


def _describe_classes(snapshot: Snapshot) -> str:
    known = sum(bool(summary.examples) for summary in snapshot.classes)
    if not known:
        raise FewshotError("No class has an example yet.")
    return f"{counted(known, 'class')}."


def _offer_format(spec: Format, snapshot: Snapshot) -> FormatOffer:
    has_groups = any(summary.parent for summary in snapshot.classes)
    return FormatOffer(
        title=spec.title,
        summary=spec.summary,
        purpose=spec.purpose,
        suffix=spec.suffix,
        include=spec.include,
        min_confidence=spec.min_confidence,
        val_fraction=spec.val_fraction if spec.splits else None,
        has_levels=has_groups and (spec.include is not None or spec.has_levels),
        copies=spec.copies,
        merges=spec.merges,
        options=tuple(
            _offer_option(option, snapshot)
            for option in spec.options
            if option.title and option.is_useful(snapshot)
        ),
    )


def _offer_option(option: Option, snapshot: Snapshot) -> OptionOffer:
    choices: list[tuple[str | None, str]] = list((option.choices or {}).items())
    if option.proposals and not choices:
        choices = [(value, value) for value in option.proposals(snapshot)]
        if option.default is None:
            choices.insert(0, (None, "Not set"))
    return OptionOffer(
        option.name, option.title, option.help, option.kind, option.default, option.unit, tuple(choices)
    )
