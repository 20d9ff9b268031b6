"""Small copies of a project's examples, which keep it working when their files are gone."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np

from fewshot_gui.backbones import Model
from fewshot_gui.images import UnreadableImage, decode, digest, read_file
from fewshot_gui.items import Image
from fewshot_gui.project.labelled_folder import LabelledFolder
from fewshot_gui.storage.state import State
from fewshot_gui.storage.store import Store, optional_write

_MOST_PER_CLASS = 100
_KEPT_WHOLE = 100_000  # bytes
_SHORT_SIDE = 448  # more than any shipped model takes in
_MOST_SHORT_SIDE = 1024


class Copier:
    """Makes the copies that are missing on a thread, and stores them."""

    def __init__(self, store: Store, images: LabelledFolder, model: Model) -> None:
        self._store, self._images, self._model = store, images, model
        self._thread = ThreadPoolExecutor(1, "copies")
        self._running: Future[dict[int, bytes]] | None = None
        self._tried: set[Image] = set()
        self._checked = -1  # the store's version

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def update(self, *, wait: bool) -> None:
        """Store the copies that are ready, and start on those that are missing."""
        self._collect(wait=wait)
        if self._running or self._checked == self._store.version:
            return
        self._checked = self._store.version
        if wanted := set(_uncopied(self._store.state, self._images)) - self._tried:
            self._tried |= wanted
            self._running = self._thread.submit(
                _make_copies,
                self._images.catalog.folder,
                wanted,
                self._model,
                objects=self._store.state.objects,
            )
            self._collect(wait=wait)

    def _collect(self, *, wait: bool) -> None:
        if self._running and (wait or self._running.done()):
            running, self._running = self._running, None
            if copies := running.result():
                with optional_write():
                    self._store.put_copies(copies)


def _uncopied(state: State, images: LabelledFolder) -> list[Image]:
    """Return the examples that should have a copy and have none: so many for each class's yes, and its no."""
    examples, catalog = images.answers.examples, images.catalog
    kinds = 2 * examples["class_id"] + examples["yes"]
    copied = np.isin(examples["image"], np.fromiter(state.copies, np.int64))
    room = _MOST_PER_CLASS - np.bincount(kinds, copied).astype(int)
    open_kinds = np.unique(kinds[~copied & (room[kinds] > 0)])
    wanted = (examples[~copied & (kinds == kind)][: room[kind]] for kind in open_kinds)
    rows = dict(each for own in wanted for each in own[["image", "row"]].tolist())
    files = {image: catalog.images.paths[catalog.file_row(row)] for image, row in rows.items() if row >= 0}
    return [state.images[image]._replace(paths=(path,)) for image, path in files.items()]


def _make_copies(folder: Path, images: set[Image], model: Model, *, objects: bool) -> dict[int, bytes]:
    """Return copies by image id, but none of a file that cannot be read or has changed."""
    copies = {}
    for image in images:
        with suppress(UnreadableImage):
            data = read_file(folder / image.paths[0])
            if digest(data) == image.digest:
                copies[image.id] = reduced(data, model, objects=objects)
    return copies


def reduced(data: bytes, model: Model, *, objects: bool = False) -> bytes:
    """Return a copy with the detail that objects, or the model's region and tiles, need, up to a limit."""
    needed = _MOST_SHORT_SIDE if objects else model.framing.least_side(model.card.size)
    side = min(max(_SHORT_SIDE, needed), _MOST_SHORT_SIDE)
    decoded = decode(data, side, model.framing.display)
    return data if len(data) <= _KEPT_WHOLE else decoded.small_copy(side)
