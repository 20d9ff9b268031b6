"""The validation split: a person's labels only, with related images on one side.

The project remembers the last split, so that an exported model does not learn from it.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.selection import ExportedImage, Selection
from fewshot_gui.items import Mask, Status, is_by_person
from fewshot_gui.items.paths import split_frame_path
from fewshot_gui.items.predictions import NO_CLASS, Labels
from fewshot_gui.project.queries.reviewing import Review
from fewshot_gui.project.validation import held_out_digests, learned_digests

Numbers = NDArray[np.integer]


def validation_rows(selection: Selection) -> set[int]:
    """Return the rows of the validation split, if there is one. The same labels give the same rows.

    An unconfirmed image that is related to one of them fits neither split, and leaves the selection.
    """
    options, snapshot, labels = selection.options, selection.snapshot, selection.labels
    if not options.val_fraction:
        return set()
    if options.keep_subfolders:
        groups, together = snapshot.listing.subfolder, "a subfolder stays"
    else:
        groups = Review(selection.results).related_numbers()
        together = "sequences stay" if snapshot.sequences.stations else "near-duplicates stay"

    usable = np.zeros(len(groups), bool)
    usable[selection.rows] = True
    usable[np.isin(snapshot.predictions.status, [Status.MISSING, Status.UNREADABLE])] = False
    confirmed = np.zeros(len(groups), bool)
    by_person = is_by_person(labels.marks)
    confirmed[labels.rows[by_person]] = True
    rows = np.flatnonzero(usable & confirmed)

    # An image counts for its rarest class, which has the least to spare.
    rarest = np.full(len(groups), NO_CLASS)
    classes = labels.classes[by_person]
    commonest_first = np.lexsort((classes, -np.bincount(classes)[classes]))
    rarest[labels.rows[by_person][commonest_first]] = classes[commonest_first]
    digests = [selection.pipeline.images.items.digest(row) for row in rows.tolist()]
    held_out = np.zeros(len(groups), bool)
    held_out[rows] = _hold_out(selection, groups[rows], rarest[rows], digests, options.val_fraction)

    # With several labels, a held-out image keeps only those that a person gave.
    selection.labels = labels = Labels._make(column[by_person | ~held_out[labels.rows]] for column in labels)

    related = np.isin(groups, groups[held_out])
    in_training = labels.classes[(usable & ~related)[labels.rows]]
    in_validation = labels.classes[held_out[labels.rows]]
    lopsided = np.setdiff1d(labels.classes[usable[labels.rows]], np.intersect1d(in_training, in_validation))
    if len(lopsided):
        raise FewshotError(
            f"The class {selection.classes[lopsided[0]]!r} cannot be in both splits while {together} "
            "together. Confirm more of its images, or export without a split."
        )
    in_neither = np.flatnonzero(usable & related & ~held_out)
    selection.rows = np.setdiff1d(selection.rows, in_neither)
    _note_in_neither(selection, len(in_neither))
    return set(np.flatnonzero(held_out).tolist())


def split_boxed_images(
    selection: Selection, images: list[ExportedImage], default_fraction: float
) -> dict[str, list[ExportedImage]]:
    """Return the images with their boxes under "train" and "val". Copies and clips stay together.

    If the user gave no fraction, `default_fraction` is held out where that is possible.
    """
    given = selection.options.val_fraction
    fraction = default_fraction if given is None else given
    if not fraction:
        return {"train": images, "val": []}
    numbers: dict[object, int] = {}
    keys = [
        image.subfolder if selection.options.keep_subfolders else _clip_or_digest(image) for image in images
    ]
    groups = np.array([numbers.setdefault(key, len(numbers)) for key in keys])

    confirmed = [
        place
        for place, image in enumerate(images)
        if not image.unlabelled and all(is_by_person(label.status) for label in image.labels)
    ]
    # An object without a box would count against a detector that finds it.
    candidates = [place for place in confirmed if images[place].is_done]

    places, classes = [], []  # an entry for each box, or for an empty image
    for place in candidates:
        own = [selection.classes.index(label.name) for label in images[place].labels] or [NO_CLASS]
        places += [place] * len(own)
        classes += own
    digests = [images[place].digest for place in places]
    entries = np.array(places, np.int64)
    is_held_out = _hold_out(selection, groups[entries], np.array(classes), digests, fraction)
    held_out = np.unique(entries[is_held_out])
    if not any(images[place].labels for place in held_out):
        if given is None:
            selection.held_out = None
            return {"train": images, "val": []}
        raise FewshotError(
            "No image can be held out while every class stays in training. Mark more boxed images as done."
        )
    in_training = np.flatnonzero(~np.isin(groups, groups[held_out]))
    _note_in_neither(selection, len(images) - len(in_training) - len(held_out))
    return {"train": [images[place] for place in in_training], "val": [images[place] for place in held_out]}


def _clip_or_digest(image: ExportedImage) -> str | bytes | None:
    clip, seconds = split_frame_path(image.path)
    return image.digest if seconds is None else clip


def _hold_out(
    selection: Selection, groups: Numbers, classes: Numbers, digests: Sequence[bytes | None], fraction: float
) -> Mask:
    """Return which entries are held out: the last split's first, and what an exported model knows last."""
    earlier, learned = held_out_digests(selection.pipeline), learned_digests(selection.pipeline)
    ranks = np.array([-1 if digest in earlier else int(digest in learned) for digest in digests])
    held_out = split(groups, classes, fraction, ranks)
    selection.held_out = {digest for digest, held in zip(digests, held_out, strict=True) if held and digest}
    known_to_model = len(selection.held_out & learned)
    if known_to_model and selection.learned is None:
        selection.add_note(
            f"the model that was exported earlier learned from {known_to_model:,} of the validation images, "
            "so export it again before you score it"
        )
    return held_out


def _note_in_neither(selection: Selection, count: int) -> None:
    if count:
        selection.count -= count
        selection.add_note(f"{count:,} unconfirmed left out, for being related to validation images")


def split(groups: Numbers, labels: Numbers, fraction: float, ranks: Numbers | None = None) -> Mask:
    """Return which images are held out, shape [n]: whole groups, and close to `fraction` of each class.

    Groups are tried in a fixed random order, those with a low rank first.
    """
    members: defaultdict[int, Counter[int]] = defaultdict(Counter)
    for group, label in zip(groups.tolist(), labels.tolist(), strict=True):
        members[group][label] += 1
    order: list[int] = np.random.default_rng(0).permutation(list(members)).tolist()
    if ranks is not None:
        order.sort(key=dict(zip(groups.tolist(), ranks.tolist(), strict=True)).__getitem__)
    totals: Counter[int] = Counter(labels.tolist())
    held: Counter[int] = Counter()
    chosen: set[int] = set()

    def can_spare(group: int) -> bool:
        leaves_some = all(held[label] + count < totals[label] for label, count in members[group].items())
        return leaves_some and group not in chosen

    def added_error(group: int) -> float:
        """Return the change in the summed squares by which the classes miss their share."""
        change = 0.0
        for label, count in members[group].items():
            miss = held[label] / totals[label] - fraction
            change += (miss + count / totals[label]) ** 2 - miss**2
        return change

    def hold(group: int) -> None:
        chosen.add(group)
        held.update(members[group])

    groups_with: defaultdict[int, list[int]] = defaultdict(list)
    for group in order:
        for label in members[group]:
            groups_with[label].append(group)
    for label in sorted(
        groups_with, key=lambda label: (len(groups_with[label]), label)
    ):  # least choice first
        spare = [group for group in groups_with[label] if can_spare(group)]
        if spare and not held[label]:
            hold(min(spare, key=lambda group: max(added_error(group), 0)))
    for group in order:
        if can_spare(group) and added_error(group) < 0:
            hold(group)
    return np.isin(groups, list(chosen))
