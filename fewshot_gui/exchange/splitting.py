"""A train and validation split in which every class is on both sides, and no group is."""

from collections import Counter, defaultdict

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.prediction.predictions import Status
from fewshot_gui.project.queries.reviewing import Review


def validation_rows(selection: Selection) -> set[int]:
    """Return the rows of the validation split, if there is one. The same labels give the same rows."""
    options, snapshot = selection.options, selection.snapshot
    if not options.val_fraction:
        return set()
    absent = np.isin(snapshot.predictions.status[selection.rows], [Status.MISSING, Status.UNREADABLE])
    rows = selection.rows[~absent]
    by_subfolder = options.keep_subfolders
    groups = snapshot.listing.subfolder if by_subfolder else Review(selection.results).related_numbers()
    included = np.isin(selection.labels.rows, rows)
    places, classes = rows.searchsorted(selection.labels.rows[included]), selection.labels.classes[included]
    # An image counts for its rarest class, which has the least to spare.
    order = np.lexsort((classes, np.bincount(classes)[classes], places))
    held_out = split(
        groups[rows], classes[order][places.searchsorted(np.arange(len(rows)))], options.val_fraction
    )
    if lopsided := np.setxor1d(classes[held_out[places]], classes[~held_out[places]]).tolist():
        related = "sequences" if snapshot.sequences else "near-duplicates"
        together = "a subfolder stays" if by_subfolder else f"{related} stay"
        raise FewshotError(
            f"The class {selection.classes[lopsided[0]]!r} cannot be in both splits while {together} "
            "together. Label more of its images, or export without a split."
        )
    return set(rows[held_out].tolist())


def split(groups: NDArray[np.integer], labels: NDArray[np.integer], fraction: float) -> NDArray[np.bool_]:
    """Return which images are held out, shape [n]: whole groups, and close to `fraction` of each class."""
    members: defaultdict[int, Counter[int]] = defaultdict(Counter)
    for group, label in zip(groups.tolist(), labels.tolist(), strict=True):
        members[group][label] += 1
    order: list[int] = np.random.default_rng(0).permutation(list(members)).tolist()
    totals: Counter[int] = Counter(labels.tolist())
    held: Counter[int] = Counter()
    chosen: set[int] = set()

    def can_spare(group: int) -> bool:
        return group not in chosen and all(held[c] + n < totals[c] for c, n in members[group].items())

    def added_error(group: int) -> float:
        """Return the change in the summed squares by which the classes miss their share."""
        misses = ((held[c] / totals[c] - fraction, n / totals[c]) for c, n in members[group].items())
        return sum((miss + share) ** 2 - miss**2 for miss, share in misses)

    def hold(group: int) -> None:
        chosen.add(group)
        held.update(members[group])

    holders: defaultdict[int, list[int]] = defaultdict(list)
    for group in order:
        for label in members[group]:
            holders[label].append(group)
    for label in sorted(holders, key=lambda each: len(holders[each])):  # those with least choice go first
        if not held[label] and (spare := list(filter(can_spare, holders[label]))):
            hold(min(spare, key=lambda group: max(added_error(group), 0)))
    for group in order:
        if can_spare(group) and added_error(group) < 0:
            hold(group)
    return np.isin(groups, list(chosen))
