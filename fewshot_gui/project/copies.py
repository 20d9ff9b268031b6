"""Small copies of a project's examples, which keep it working when their files are gone."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from fewshot_gui.backbones import Model
from fewshot_gui.images import UnreadableImage, decode, digest, read_file
from fewshot_gui.index.runner import Runner, Task
from fewshot_gui.items import Image, ItemKind
from fewshot_gui.project.answer_table import NO_VISIT, Table
from fewshot_gui.project.labelled_folder import LabelledFolder
from fewshot_gui.storage.state import State
from fewshot_gui.storage.store import Store, optional_write

_FRAMES_PER_VISIT = 2
_MOST_PER_CLASS = 100  # the limit applies to each class's yes and no answers separately
_KEPT_WHOLE = 100_000  # bytes
_MOST_SHORT_SIDE = 1024


class Copier:
    """Has the runner make the copies and the signatures that are missing, and stores them."""

    def __init__(self, store: Store, images: LabelledFolder, model: Model, runner: Runner) -> None:
        self._store = store
        self._images = images
        self._model = model
        self._runner = runner
        self._copying: Task[dict[int, bytes]] | None = None
        self._tried: set[Image] = set()
        self._checked_version = -1  # of the store

    def update(self, *, wait: bool) -> None:
        """Store the copies that are ready, and start on those that are missing."""
        self._images.signatures.update(self._images.files, wait=wait)
        self._collect(wait=wait)
        if self._copying or self._checked_version == self._store.version:
            return
        self._checked_version = self._store.version
        wanted = set(_uncopied(self._store.state, self._images)) - self._tried
        if wanted:
            self._tried |= wanted
            folder, kind = self._images.files.folder, self._images.items.kind
            self._copying = self._runner.submit(
                "Copying", lambda report: _make_copies(folder, wanted, self._model, kind)
            )
            self._collect(wait=wait)

    def _collect(self, *, wait: bool) -> None:
        if self._copying and (wait or self._copying.done()):
            task, self._copying = self._copying, None
            copies = task.result()
            if copies:
                with optional_write():
                    self._store.put_copies(copies)


def _uncopied(state: State, images: LabelledFolder) -> list[Image]:
    """Return the examples that should have a copy and have none, each at the path of its file."""
    examples = _without_later_frames(images.answers.examples)
    groups = 2 * examples["class_id"] + examples["yes"]
    is_copied = np.isin(examples["image"], np.fromiter(state.copies, np.int64))
    room = _MOST_PER_CLASS - np.bincount(groups, is_copied).astype(int)
    rows: dict[int, int] = {}
    for group in np.unique(groups[~is_copied & (room[groups] > 0)]):
        wanted = examples[~is_copied & (groups == group)][: room[group]]
        rows.update(wanted[["image", "row"]].tolist())
    files = {image: images.items.file(row) for image, row in rows.items() if row >= 0}
    return [state.images[image]._replace(paths=(path,)) for image, path in files.items()]


def _without_later_frames(examples: Table) -> Table:
    """Return the examples with only the first frames of each named visit, so that the copies span many."""
    order = np.lexsort((examples["serial"], examples["visit"]))
    visits = examples["visit"][order]
    place_in_visit = np.arange(len(order)) - visits.searchsorted(visits)
    is_kept = (visits == NO_VISIT) | (place_in_visit < _FRAMES_PER_VISIT)
    return examples.take(np.sort(order[is_kept]))


def _make_copies(folder: Path, images: set[Image], model: Model, kind: ItemKind) -> dict[int, bytes]:
    """Return copies by image id, but none of a file that cannot be read or has changed."""
    copies = {}
    for image in images:
        with suppress(UnreadableImage):
            data = read_file(folder / image.paths[0])
            if digest(data) == image.digest:
                copies[image.id] = reduced(data, model, kind)
    return copies


def reduced(data: bytes, model: Model, kind: ItemKind) -> bytes:
    """Return a copy with the detail that the items, or the model's region and tiles, need, up to a limit."""
    side = min(max(kind.copy_side, model.framing.least_side(model.card.size)), _MOST_SHORT_SIDE)
    decoded = decode(data, side, model.framing.display)
    return data if len(data) <= _KEPT_WHOLE else decoded.small_copy(side)
