"""Shares and concentrations in what the images are a sample of, such as a lake or a patient's blood.

A count is itself a random draw from its source. The intervals here put the exact limits of a count around
the ends of the interval that labelling gives, so they cover both kinds of error, and are on the wide side.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.items.intervals import CONFIDENCE
from fewshot_gui.items.shares import ShareTable
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.queries.shares import groups_of

_TAIL = (1 - CONFIDENCE) / 2


def measure_source(
    pipeline: Pipeline, by: str | None, *, counting: bool, volume: str | None
) -> Callable[[ShareTable], ShareTable]:
    """Return a function that turns shares of the images into what was asked for. Any thread may call it."""
    if volume is not None:
        return partial(_concentrations, volume, _volumes(pipeline, by, volume))
    return _with_counting_error if counting else lambda table: table


def _with_counting_error(table: ShareTable) -> ShareTable:
    """Return the shares with Clopper-Pearson limits."""
    from scipy.special import betaincinv

    images = table.images[:, None]
    fewest, most = table.low * images, table.high * images
    return replace(
        table,
        low=np.where(fewest == 0, 0, betaincinv(fewest, images - fewest + 1, _TAIL)),
        high=np.where(most >= images, 1, betaincinv(most + 1, images - most, 1 - _TAIL)),
        statement=_statement(table, "Shares of the source."),
    )


def _concentrations(column: str, volumes: dict[str | None, float], table: ShareTable) -> ShareTable:
    """Return each count divided by its group's volume, with Poisson (Garwood) limits."""
    from scipy.special import gammaincinv

    images, volume = table.images[:, None], np.array([volumes[group] for group in table.groups])[:, None]
    fewest, most = table.low * images, table.high * images
    return replace(
        table,
        share=table.share * images / volume,
        low=np.where(fewest == 0, 0, gammaincinv(fewest, _TAIL)) / volume,
        high=gammaincinv(most + 1, 1 - _TAIL) / volume,
        per=column,
        statement=_statement(table, f"Counts for each unit of {column}."),
    )


def _statement(table: ShareTable, opening: str) -> str:
    if np.isnan(table.low).all():
        return f"{opening} {table.statement}"
    counting = f"{opening} The {CONFIDENCE:.0%} intervals allow for the chance in which images were taken."
    return counting if np.array_equal(table.low, table.high) else f"{counting} {table.statement}"


def _volumes(pipeline: Pipeline, by: str | None, column: str) -> dict[str | None, float]:
    """Return the one volume that the images of each group give."""
    numbers = pipeline.metadata.column(column).numbers
    if numbers is None:
        raise FewshotError(f"The column {column} does not hold numbers, so it cannot be a volume.")
    names, groups = groups_of(pipeline, by, np.arange(len(numbers)))
    smallest, largest = np.full((2, len(names)), np.nan)
    np.fmin.at(smallest, groups, numbers)
    np.fmax.at(largest, groups, numbers)
    for name, low, high in zip(names, smallest, largest, strict=True):
        where = "this folder" if name is None else name or f"the images with no {by}"
        if not low > 0:
            raise FewshotError(f"{column} gives no volume above 0 for {where}.")
        if low != high:
            raise FewshotError(
                f"{column} runs from {low:g} to {high:g} in {where}. "
                "Group the images by their sample, so that each group has one volume."
            )
    return dict(zip(names, smallest.tolist(), strict=True))
