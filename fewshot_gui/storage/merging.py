"""Making one image of several that turn out to be identical, in the answers and throughout the history.

Formats 1 and 2 kept an image for each file. So does a file that is labelled while it cannot be opened.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from sqlite3 import Connection

from fewshot_gui.items import AUDIT, Answer
from fewshot_gui.items.answers import contradicted
from fewshot_gui.storage.rows import from_json, read_state, replace_records, to_json
from fewshot_gui.storage.settings import SettingRow
from fewshot_gui.storage.state import Record, State

_SEVERAL_LABELS = SettingRow("multi_label", "true")

# Of identical images the first stays: one with objects, or else one with a whole copy.
_IMAGES_BY_PRECEDENCE = """
    SELECT id, images.digest FROM images LEFT JOIN copies ON image = id
    WHERE images.digest IS NOT NULL
    ORDER BY
        id IN (
            SELECT image FROM done_images
            UNION SELECT image FROM deleted_boxes
            UNION SELECT image FROM detected_images
            UNION SELECT image FROM items JOIN drawn_boxes ON item = items.id
        ) DESC,
        copies.digest = images.digest DESC,
        id
"""


def merge_identical(connection: Connection) -> bool:
    """Merge the images that share a digest. Return whether there were any."""
    groups = defaultdict(list)
    for image, digest in connection.execute(_IMAGES_BY_PRECEDENCE):
        groups[digest].append(image)
    heirs = {image: group[0] for group in groups.values() if len(group) > 1 for image in group}
    if heirs:
        _rewrite_history(connection, read_state(connection), heirs)
    for image, heir in heirs.items():
        if image != heir:
            for table, column in (("images", "id"), ("items", "id"), ("copies", "image")):
                connection.execute(f"DELETE FROM {table} WHERE {column} = ?", (image,))
            for table in ("locations", "items"):
                connection.execute(f"UPDATE {table} SET image = ? WHERE image = ?", (heir, image))
    return bool(heirs)


class _Replay:
    """The answers of the identical images at one point of the history."""

    def __init__(self, state: State, heirs: dict[int, int]) -> None:
        self._state = state
        self._heirs = heirs
        self._multi_label = state.multi_label
        self.answers: dict[int, set[Answer]] = defaultdict(set)  # by heir

    def affected(self, records: Iterable[Record]) -> dict[Answer, int]:
        """Return the records that are answers of the identical images, each with its heir."""
        images = {
            record: self._state.image_of[record.item] for record in records if isinstance(record, Answer)
        }
        return {answer: self._heirs[image] for answer, image in images.items() if image in self._heirs}

    def apply(self, removed: list[Record], added: list[Record]) -> None:
        if _SEVERAL_LABELS in removed:
            self._multi_label = False
        if _SEVERAL_LABELS in added:
            self._multi_label = True
        for answer, heir in self.affected(removed).items():
            self.answers[heir].discard(answer)
        for answer, heir in self.affected(added).items():
            self.answers[heir].add(answer)

    def merged(self, heirs: Iterable[int]) -> set[Answer]:
        return {answer for heir in heirs for answer in self._standing(heir)}

    def _standing(self, heir: int) -> Iterator[Answer]:
        """Yield the answers that stand, with their boxes, as the heir's. A person's latest answer counts."""
        state = self._state
        standing: dict[int, Answer] = {}
        whole = [answer for answer in self.answers[heir] if answer.item in state.images]
        for new in sorted(whole, key=lambda answer: (answer.origin != AUDIT, answer.serial, answer.item)):
            for old in contradicted(
                standing.values(), new.class_id, yes=new.yes, multi_label=self._multi_label
            ):
                del standing[old.class_id]
            standing[new.class_id] = new
        for answer in self.answers[heir]:
            image = state.images[state.image_of[answer.item]]
            is_object = state.objects and answer.item != image.id
            if is_object or (answer.class_id in standing and standing[answer.class_id].item == image.id):
                revision = answer.revision + state.images[heir].revision - image.revision
                yield answer._replace(
                    item=heir if answer.item == image.id else answer.item, revision=revision
                )


def _rewrite_history(connection: Connection, state: State, heirs: dict[int, int]) -> None:
    """Go back to the start, and replay each step as the change that it makes to the merged answers."""
    replay = _Replay(state, heirs)
    by_item = (*state.answers.values(), *state.tagged.values())
    stored: list[Record] = [*replay.affected(answer for answers in by_item for answer in answers.values())]
    replay.apply([], stored)
    replace_records(connection, stored, list(replay.merged(replay.answers)))

    rows = connection.execute("SELECT id, undone, removed, added FROM steps ORDER BY id")
    steps = [(id, undone, from_json(removed), from_json(added)) for id, undone, removed, added in rows]
    for _, undone, removed, added in reversed(steps):
        if not undone:
            replay.apply(added, removed)
    for id, _, removed, added in steps:
        affected = replay.affected(removed + added)
        changed_heirs = set(replay.answers) if _SEVERAL_LABELS in added else set(affected.values())
        before = replay.merged(changed_heirs)
        replay.apply(removed, added)
        after = replay.merged(changed_heirs)
        removed = [*(record for record in removed if record not in affected), *(before - after)]
        added = [*(record for record in added if record not in affected), *(after - before)]
        update = "UPDATE steps SET removed = ?, added = ? WHERE id = ?"
        connection.execute(update, (to_json(removed), to_json(added), id))
