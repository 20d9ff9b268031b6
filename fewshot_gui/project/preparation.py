"""Which space a project's items are placed in, sharpening it, and keeping it in the project file.

A project prepares its method on its own folder. One that started from another project uses that project's
space instead, so that an image gets the same verdict in whatever batch it arrives. It changes to its own
space once a person has answered in its folder, if the folder is large enough to learn from. A camera's
card does so at once: each frame is embedded against the others, so its verdict depends on them anyway.
"""

import logging
from contextlib import suppress
from functools import partial

import numpy as np

from fewshot_gui.backbones import Model
from fewshot_gui.backbones.embedder import embed_crops
from fewshot_gui.backbones.random_crops import CROPPED_IMAGES, CROPS_PER_IMAGE
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import digest
from fewshot_gui.index.runner import BETWEEN_ANSWERS, Priority, Runner, Task
from fewshot_gui.items import NO_SLOT
from fewshot_gui.items.arrays import sorted_unique
from fewshot_gui.items.summaries import NO_ROW
from fewshot_gui.methods.table import SMALL_FOLDER
from fewshot_gui.parallel import spare_cores
from fewshot_gui.prediction.predictor import Predictor
from fewshot_gui.prediction.training_set import Slots
from fewshot_gui.progress import Report, ignore
from fewshot_gui.project import kept
from fewshot_gui.project.labelled_folder import LabelledFolder
from fewshot_gui.storage.store import Store

SHARPENING = "Sharpening the model"
ADAPTING = "Adapting the model to your labels"
"""The names of the tasks that improve the results in the background, as the window shows them."""

_log = logging.getLogger(__name__)


def tested_key(model: Model, method: str) -> str:
    """Return the key under which a project file keeps the tested predictions of a model and a method."""
    return f"{model.embedding_key} {method}"


class Preparation:
    """Keeps the `predictor` of one model and method prepared."""

    def __init__(
        self, store: Store, images: LabelledFolder, model: Model, method: str, runner: Runner
    ) -> None:
        self.predictor = Predictor(model, method, images.indexer.embeddings, runner)
        self.tested_key = tested_key(model, method)
        self.predictor.confidence_tests.tested = kept.read_tested(store, self.tested_key)
        self._store = store
        self._images = images
        self._model = model
        self._runner = runner
        self._cropping: Task[None] | None = None
        self._cropped_slots: Slots | None = None  # of the folder whose crops were last embedded
        self._own_space: bytes | None = None  # as last written, which fails in a read-only file
        self._borrowed: tuple[int | None, bytes | None] = None, None  # with the setting that it was read for

    @property
    def is_finished(self) -> bool:
        """Whether the whole folder has been read, prepared and sharpened."""
        return self.predictor.is_up_to_date and not (self._cropping or self._needs_crops())

    @property
    def borrowed_space(self) -> bytes | None:
        """The space of the project that this one started from, for as long as it is to be used."""
        state = self._store.state
        last_borrowed = state.settings.last_borrowed_answer
        if last_borrowed is None:
            return None
        if self._borrowed[0] != last_borrowed:
            space = kept.read_space(self._store, kept.BORROWED_SPACE, self._model.embedding_key)
            self._borrowed = last_borrowed, space
        examples = self._images.answers.examples
        has_own_answers = (examples["has_file"] & (examples["serial"] > last_borrowed)).any()
        prefers_own_space = has_own_answers or self._images.items.kind.has_sequences
        return None if prefers_own_space and not self._is_small_folder else self._borrowed[1]

    def close(self) -> None:
        self.predictor.close()
        if self._cropping:
            self._cropping.cancel()

    def update(self, report: Report = ignore, *, wait: bool) -> None:
        """Prepare on the folder as it is now. Without `wait`, it is sorted first and sharpened afterwards."""
        borrowed = self.borrowed_space
        if borrowed:
            if self.predictor.take_space(borrowed, wait=wait):
                return
            self._borrowed = self._borrowed[0], None

        if wait and self._cropping:  # at its low priority, it may even be paused
            self._cropping.cancel()
            self._cropping = self._cropped_slots = None
        if wait and self._needs_crops():
            self._embed_crops(report, wait=True)
        elif self._cropping and self._cropping.done():
            self._collect_crops(self._cropping)
        final = wait or self._images.source.is_settled
        self.predictor.prepare(self._images.items.folder, self._slots(), final=final, wait=wait)
        if not (wait or self._cropping) and self.predictor.is_up_to_date and self._needs_crops():
            self._embed_crops(report, wait=False)

    def keep(self, *, wait: bool) -> None:
        """Write to the project file what judging new images needs. With `wait`, prepare first if need be."""
        if not len(self._images.answers.examples) and not self._model.reads_words:
            return
        kept.write_tested(self._store, self.tested_key, self.predictor.confidence_tests.tested)
        self._images.keep_example_embeddings()
        items = self._images.items
        unread = np.setdiff1d(np.flatnonzero(items.present & (items.slots == NO_SLOT)), list(items.errors))
        if self.borrowed_space or len(unread) or not items.present.any():
            return

        model_key = self._model.embedding_key
        if kept.has_space(self._store, model_key, self._folder_version(is_sharp=True)):
            return
        if wait:
            with suppress(FewshotError):
                self._images.source.embed_examples()
                self.update(wait=True)
        prepared = self.predictor.prepared
        if prepared and not prepared.is_borrowed and self.predictor.is_current(self._slots()):
            version = self._folder_version(is_sharp=self.is_finished)
            if not kept.has_space(self._store, model_key, version):
                self._own_space = prepared.dump_space(self._model)
                kept.write_space(self._store, kept.OWN_SPACE, model_key, self._own_space, version)

    def space_to_lend(self) -> bytes | None:
        """Return the space that the project judges in, as of the last `keep`."""
        at_hand = self.borrowed_space or self._own_space
        return at_hand or kept.read_space(self._store, kept.OWN_SPACE, self._model.embedding_key)

    @property
    def _is_small_folder(self) -> bool:
        return int(np.count_nonzero(self._images.items.present)) < SMALL_FOLDER

    def _slots(self) -> Slots:
        """Return the embeddings to prepare on. Outside examples join a small folder."""
        images = self._images
        if not self._is_small_folder:
            return images.items.slots
        is_outside = images.answers.examples["row"] == NO_ROW
        return np.append(images.items.slots, images.example_slots()[is_outside])

    def _folder_version(self, *, is_sharp: bool) -> bytes:
        """Return a hash of the images that are prepared on, whatever their order."""
        slots = self._slots()
        digests = np.ascontiguousarray(self.predictor.embeddings.digests(sorted_unique(slots[slots >= 0])))
        total = digests.view(np.uint64).reshape(-1, 2).sum(0)
        return digest(f"{total.tolist()} {self.predictor.method} {is_sharp}".encode())

    def _needs_crops(self) -> bool:
        """Return whether the folder is to be damped, and has changed since its crops were embedded."""
        items = self._images.items
        if items.kind.has_boxes or self._is_small_folder:
            return False
        if self._cropped_slots is not None and np.array_equal(self._cropped_slots, items.slots):
            return False
        prepared = self.predictor.prepared
        is_full = prepared is not None and prepared.crop_count == CROPPED_IMAGES * CROPS_PER_IMAGE
        if is_full and self.predictor.is_current(items.slots):
            return False
        return self.predictor.uses_crops(int(np.count_nonzero(items.slots >= 0)))

    def _embed_crops(self, report: Report, *, wait: bool) -> None:
        items = self._images.items
        slots = items.slots.copy()
        rows = np.flatnonzero(slots >= 0)
        digests = self.predictor.embeddings.digests(slots[rows])
        work = partial(embed_crops, self._model, digests, lambda index: items.full_path(int(rows[index])))
        if wait:
            work(report)
            self.predictor.notice_crops()
        else:
            self._cropping = self._runner.submit(
                SHARPENING, partial(work, threads=spare_cores()), Priority.LOW, idle_seconds=BETWEEN_ANSWERS
            )
        self._cropped_slots = slots

    def _collect_crops(self, cropping: Task[None]) -> None:
        self._cropping = None
        self.predictor.notice_crops()
        try:
            cropping.result()
        except FewshotError as error:
            _log.warning("The folder stays as it was sorted, since sharpening failed: %s", error)
