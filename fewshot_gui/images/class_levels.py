"""Which level of a tree of example folders names the class, and which levels are splits, places or dates."""

import re
from collections import defaultdict
from collections.abc import Collection

Folders = tuple[str, ...]
"""The folders that lead from a root to an image."""

_SPLIT = re.compile(
    r"((seg|data|images?|imgs?|split)[ _-]?)?"
    r"(train(ing)?|trainval|val(id(ation)?)?|test(ing)?|dev|eval(uation)?|holdout)"
    r"([ _-]?(set|split|data(set)?|images?|imgs?))?([ _-]?\d+)?",
    re.IGNORECASE,
)
_PLACE_OR_DATE = re.compile(
    r"(station|site|cam(era)?|trap|plot|transect|deployment|batch|session|run|day|fold)[ _-]?[a-z]?\d+[a-z]?"
    r"|(station|site|cam(era)?)[ _-]\w+|(19|20)\d\d([ _.-]?\d\d){0,2}|dcim|\d{3}(?-i:[A-Z_]{5})",
    re.IGNORECASE,
)


def class_levels(tree: Collection[Folders], known: Collection[str] = ()) -> list[int]:
    """Return the levels, from 0, that may name the class: one if that is clear, several if it is not.

    `tree` has the folders of every image, and `known` the classes that are expected. The list is empty
    if the only folders are splits.
    """
    levels = [level for level in range(max(map(len, tree), default=0)) if not _holds_splits(tree, level)]
    names = {level: {folders[level] for folders in tree if len(folders) > level} for level in levels}
    matching = [level for level in levels if not names[level].isdisjoint(known)]
    if len(matching) == 1:
        return matching
    if not levels or _mostly_ends_at(tree, levels[0]):
        return levels[:1]
    levels = [level for level in levels if not all(map(_PLACE_OR_DATE.fullmatch, names[level]))] or levels
    levels = [level for level in levels if len(names[level]) > 1] or levels  # not a wrapper, as "images"
    first, *deeper = levels
    if _mostly_ends_at(tree, first):
        return [first]
    return [first, *(level for level in deeper if _may_be_classes(tree, first, level, names[level]))]


def is_split_name(name: str) -> bool:
    return bool(_SPLIT.fullmatch(name))


def _holds_splits(tree: Collection[Folders], level: int) -> bool:
    """Return whether a level is train, val and test. A `train` of images beside `bus` is a class."""
    here = [folders[level:] for folders in tree if len(folders) > level]
    names = {folders[0] for folders in here}
    splits = set(filter(is_split_name, names))
    below = {folders[1:2] for folders in here if folders[0] in splits}
    return len(splits) > 1 or splits == names or (len(below) > 1 and () not in below)


def _mostly_ends_at(tree: Collection[Folders], level: int) -> bool:
    """Return whether at least half of a level's folders hold images themselves."""
    here = {folders[: level + 1] for folders in tree if len(folders) > level}
    return 2 * len(here.intersection(tree)) >= len(here)


def _may_be_classes(tree: Collection[Folders], first: int, level: int, names: set[str]) -> bool:
    """Return whether a deeper level is a rival to the first: it has words, and groups the images anew."""
    if all(re.search(r"\d", name) for name in names):
        return False
    parents = defaultdict(set)
    for folders in tree:
        if len(folders) > level:
            parents[folders[level]].add(folders[first])
    pairs = sum(map(len, parents.values()))
    return pairs > len(parents) or pairs > len(set().union(*parents.values()))
