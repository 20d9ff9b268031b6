"""Keeping labels on their content when files are renamed, moved or edited."""

from collections import Counter

from fewshot_gui.project.catalog import Catalog
from fewshot_gui.project.records import OUTSIDE, Image, State


def first_sightings(state: State, catalog: Catalog) -> list[Image]:
    """Images that were labelled before they were read, now with their digests."""
    unseen = (image for image in state.images.values() if image.digest is None)
    found = ((image, catalog.row(image.path)) for image in unseen)
    return [
        image._replace(digest=digest)
        for image, row in found
        if row is not None and (digest := catalog.digest(row))
    ]


def follow_content(state: State, catalog: Catalog) -> list[Image]:
    """The image records that must change to match a fully read folder.

    A labelled image follows its content to another path when only one image lost that content and only one
    free file has it. Otherwise it stays: as missing, or with a new revision if its file was edited.
    """
    displaced: dict[int, bytes | None] = {}  # what is at the image's path now
    for image in state.images.values():
        if not image.path.startswith(OUTSIDE):
            row = catalog.row(image.path)
            now = None if row is None else catalog.digest(row)
            if now != image.digest:
                displaced[image.id] = now

    lost = {
        image: digest
        for image in displaced
        if image in state.labels and (digest := state.images[image].digest)
    }
    holders, claims = catalog.rows_holding(lost.values()), Counter(lost.values())
    staying = {state.images[image].path for image in state.labels if image not in lost}
    moves: dict[int, str] = {}
    for moved, digest in lost.items():
        free = [path for row in holders[digest] if (path := catalog.paths[row]) not in staying]
        if len(free) == 1 and claims[digest] == 1:
            moves[moved] = free[0]

    changed = [state.images[image]._replace(path=path) for image, path in moves.items()]
    # A record whose path is taken by a move gets one of the vacated paths, so that no two share a path.
    taken = set(moves.values())
    vacated = [path for image in moves if (path := state.images[image].path) not in taken]
    for record in state.images.values():
        if record.id in moves:
            continue
        if record.path in taken:
            changed.append(record._replace(path=vacated.pop()))
        elif now := displaced.get(record.id):
            changed.append(
                record._replace(digest=now, revision=record.revision + (record.digest is not None))
            )
    return changed
