"""The signatures of answered pictures, by which an edited file is told from a replaced one."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

from fewshot_gui.backbones import Cache
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import THUMBNAIL_SIDE, Display, UnreadableImage, decode, digest, read_file, thumbnail
from fewshot_gui.images.signature import Signature
from fewshot_gui.index.runner import Runner, Task
from fewshot_gui.items import AUDIT, NO_SLOT, FileTable, Image
from fewshot_gui.storage.state import State
from fewshot_gui.storage.store import Store, optional_write

_BATCH = 250  # images that are looked at in one go


class _File(NamedTuple):
    """One row of a `FileTable`, for any thread."""

    path: Path
    content: bytes
    captured: float
    is_read: bool  # otherwise its capture time is not known

    @classmethod
    def at(cls, files: FileTable, row: int) -> Self:
        is_read = bool(files.slots[row] != NO_SLOT)
        return cls(files.full_path(row), files.digest(row) or b"", float(files.captured[row]), is_read)


class Signatures:
    """Stores a signature of each picture that a person has answered, once its file has been read.

    A private picture gets none, since a signature is a tiny picture.
    """

    def __init__(self, store: Store, cache: Cache, display: Display, runner: Runner) -> None:
        self._store, self._cache, self._display, self._runner = store, cache, display, runner
        self._signing: Task[dict[bytes, Signature]] | None = None
        self._private: set[int] = set()  # the ids of the private classes and tags
        self._waiting: set[int] = set()  # the ids of the images to look at

    def note(self, images: Iterable[int]) -> None:
        """Have the next `update` look at these images."""
        self._waiting.update(images)

    def update(self, files: FileTable, *, wait: bool) -> None:
        """Store the signatures that are ready, and start on those that are missing."""
        private = self._store.state.private_classes()
        if private != self._private:
            self._private = private
            self.note(self._store.state.images)  # some may no longer be private
        self._collect(wait=wait)
        while self._waiting and not self._signing:
            wanted = self._next_batch(files)
            if wanted:
                self._signing = self._runner.submit("Signing", partial(self._sign_all, wanted))
                self._collect(wait=wait)
            if not wait:
                return

    def is_same_picture(self, owner: Store, image: Image, files: FileTable, row: int) -> bool | None:
        """Return whether a file shows an image of this or another project, or None if that is not known."""
        recalled = self._recall(owner, image)
        now = self._sign(_File.at(files, row)) if recalled else None
        if now is None:
            return None
        state = self._store.state
        fixed_camera = state.camera_traps or state.normal_class is not None
        may_be_turned = not (state.objects or owner.state.box_items.get(image.id))
        return any(
            before.shows_same(now, fixed_camera=fixed_camera, may_be_turned=may_be_turned)
            for before in recalled
        )

    def _next_batch(self, files: FileTable) -> list[_File]:
        """Return the files of the next waiting images that need a signature."""
        state = self._store.state
        batch = [self._waiting.pop() for _ in range(min(_BATCH, len(self._waiting)))]
        images = [state.images[id] for id in batch if id in state.images]
        passed_over = self._store.signed(image.digest for image in images if image.digest)
        passed_over |= state.private_digests(image.id for image in images)
        wanted = []
        for image in images:
            if image.digest not in passed_over and _has_work(state, image):
                rows = (row for row in map(files.row, image.paths) if row is not None)
                found = (_File.at(files, row) for row in rows)
                wanted += [file for file in found if file.is_read and file.content == image.digest][:1]
        return wanted

    def _collect(self, *, wait: bool) -> None:
        if self._signing and (wait or self._signing.done()):
            task, self._signing = self._signing, None
            signatures = task.result()
            with optional_write():
                self._store.put_signatures(signatures)

    def _sign_all(self, files: list[_File], _report: object) -> dict[bytes, Signature]:
        """Return signatures by digest. It never reports, so a pause cannot keep a project from closing."""
        signatures = {file.content: self._sign(file) for file in files}
        return {content: signature for content, signature in signatures.items() if signature}

    def _sign(self, file: _File) -> Signature | None:
        """Return a file's signature, or None if it cannot be read or has changed."""
        cached = self._cache.thumbnails.get(file.content, self._display) if file.is_read else None
        if cached:
            return Signature.of(cached, file.captured)
        with suppress(UnreadableImage):
            data = read_file(file.path)
            if digest(data) == file.content:
                return self._of_data(data)
        return None

    def _recall(self, owner: Store, image: Image) -> list[Signature]:
        """Return an image's stored signature and that of its cached thumbnail, or else that of its copy.

        The stored one may have been made with other channels or another intensity range.
        """
        if image.digest is None:
            return []
        stored = owner.signature(image.digest)
        recalled = [stored] if stored else []
        cached = self._cache.thumbnails.get(image.digest, self._display)
        if cached:
            recalled.append(Signature.of(cached, stored.captured if stored else None))
        has_copy = image.id in owner.state.copies and owner.state.images[image.id].digest == image.digest
        if has_copy and not recalled:
            with suppress(FewshotError):
                recalled.append(self._of_data(owner.copy(image.id)))
        return recalled

    def _of_data(self, data: bytes) -> Signature:
        decoded = decode(data, THUMBNAIL_SIDE, self._display)
        return Signature.of(thumbnail(decoded.image), decoded.captured)


def _has_work(state: State, image: Image) -> bool:
    """Return whether a person has answered a file's present picture, or has noted anything else of it.

    A picture that has replaced an answered one has none. Nobody has looked at it, so it may be private.
    """
    for item in state.answered_items(image.id):
        if any(answer.origin != AUDIT for answer in state.current_answers(item.id).values()):
            return True
    revisions = [tag.revision for tag in state.tagged.get(image.id, {}).values()]
    revisions += [box.revision for box in state.deleted_boxes.get(image.id, {}).values()]
    return state.is_done(image.id) or bool(state.current_fields(image.id)) or any(map(image.shows, revisions))
