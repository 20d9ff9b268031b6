"""Making one image of several that turn out to be identical, in the answers and throughout the history.

Formats 1 and 2 kept an image for each file. So does a file that is labelled while it cannot be opened.
"""

from collections import defaultdict
from collections.abc import Iterable
from sqlite3 import Connection

from fewshot_gui.items import AUDIT, Answer
from fewshot_gui.items.answers import contradicted
from fewshot_gui.storage.rows import from_json, read_state, replace_records, to_json
from fewshot_gui.storage.state import BOX_NOTES, Record, Setting, State

_SEVERAL_LABELS = Setting.of("multi_label", True)


def merge_identical(connection: Connection) -> bool:
    """Merge the images that share a digest. Return whether there were any."""
    run, groups = connection.execute, defaultdict(list)
    for image, digest in run(  # one with objects or else a whole copy comes first, and is the one that stays
        """SELECT id, images.digest FROM images LEFT JOIN copies ON image = id
        WHERE images.digest IS NOT NULL
        ORDER BY id IN (SELECT image FROM done_images) OR ? || id IN (SELECT key FROM settings) DESC,
            copies.digest = images.digest DESC, id""",
        (BOX_NOTES,),
    ):
        groups[digest].append(image)
    heirs = {image: group[0] for group in groups.values() if group[1:] for image in group}
    if heirs:
        _rewrite_history(connection, read_state(connection), heirs)
    for image, heir in heirs.items():
        if image != heir:
            for table, column in (("images", "id"), ("items", "id"), ("copies", "image")):
                run(f"DELETE FROM {table} WHERE {column} = ?", (image,))
            for table in ("locations", "items"):
                run(f"UPDATE {table} SET image = ? WHERE image = ?", (heir, image))
    return bool(heirs)


def _rewrite_history(connection: Connection, state: State, heirs: dict[int, int]) -> None:
    """Go back to the start, and replay each step as the change that it makes to the merged answers."""
    held: dict[int, set[Answer]] = defaultdict(set)  # by heir, at the present point of the history
    several = state.multi_label

    def affected(records: Iterable[Record]) -> dict[Answer, int]:
        images = ((each, state.image_of[each.item]) for each in records if isinstance(each, Answer))
        return {answer: heirs[image] for answer, image in images if image in heirs}

    def apply(removed: list[Record], added: list[Record]) -> None:
        nonlocal several
        several = _SEVERAL_LABELS in added or (several and _SEVERAL_LABELS not in removed)
        for answer, heir in affected(removed).items():
            held[heir].discard(answer)
        for answer, heir in affected(added).items():
            held[heir].add(answer)

    def merged(images: Iterable[int]) -> set[Answer]:
        return {each for heir in images for each in _merged(state, heir, held[heir], multi_label=several)}

    by_item = (*state.answers.values(), *state.tagged.values())
    stored: list[Record] = [*affected(each for own in by_item for each in own.values())]
    apply([], stored)
    replace_records(connection, stored, list(merged(held)))
    rows = connection.execute("SELECT id, undone, removed, added FROM steps ORDER BY id")
    steps = [(id, undone, from_json(removed), from_json(added)) for id, undone, removed, added in rows]
    for _, undone, removed, added in reversed(steps):
        if not undone:
            apply(added, removed)
    for id, _, removed, added in steps:
        own = affected(removed + added)
        images = set(held) if _SEVERAL_LABELS in added else set(own.values())
        before = merged(images)
        apply(removed, added)
        after = merged(images)
        sides = (removed, before - after), (added, after - before)
        texts = (to_json([*(each for each in side if each not in own), *answers]) for side, answers in sides)
        connection.execute("UPDATE steps SET removed = ?, added = ? WHERE id = ?", (*texts, id))


def _merged(state: State, heir: int, answers: set[Answer], *, multi_label: bool) -> Iterable[Answer]:
    """Yield the answers that stand, with their boxes, as the heir's. A person's latest answer counts."""
    standing: dict[int, Answer] = {}
    whole = (each for each in answers if each.item in state.images)
    for new in sorted(whole, key=lambda each: (each.origin != AUDIT, each.serial, each.item)):
        for each in contradicted(standing.values(), new.class_id, yes=new.yes, multi_label=multi_label):
            del standing[each.class_id]
        standing[new.class_id] = new
    for each in answers:
        image = state.images[state.image_of[each.item]]
        is_object = state.objects and each.item != image.id
        if is_object or (each.class_id in standing and standing[each.class_id].item == image.id):
            revision = each.revision + state.images[heir].revision - image.revision
            yield each._replace(item=heir if each.item == image.id else each.item, revision=revision)
