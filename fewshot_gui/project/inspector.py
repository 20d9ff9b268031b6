"""Keeps every image of a project scored against its class of good parts, as answers and files change."""

import math
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fewshot_gui.backbones import Embeddings, Model
from fewshot_gui.backbones.surface import WIDTH, SurfaceTrunk
from fewshot_gui.images import UnreadableImage, digest, read_file
from fewshot_gui.index.runner import Runner, Task
from fewshot_gui.items import NO_SLOT, Floats, ItemTable
from fewshot_gui.items.predictions import NO_CLASS
from fewshot_gui.parallel import in_parallel
from fewshot_gui.prediction.training_set import Slots
from fewshot_gui.progress import Progress, Report, ignore
from fewshot_gui.project import kept
from fewshot_gui.project.answer_table import class_indices
from fewshot_gui.project.labelled_folder import LabelledFolder
from fewshot_gui.storage.store import Store

if TYPE_CHECKING:
    from fewshot_gui.methods.normal import GoodPatches, InspectedImage, NormalModel

INSPECTING = "Inspecting"
_ROUNDING = 1.005  # so that a model that is kept in half precision passes the same image
_LEAST_ALARMS = 2  # that a folder must be large enough for, before it bounds the threshold


class InspectionExamples(NamedTuple):
    """All that decides the model. An image is named by the slot of its embedding, the oldest answer first."""

    good: tuple[int, ...]
    defects: dict[int, int]  # the index of its class, or NO_CLASS if it is only not good
    false_alarms: float


class Surfaces:
    """The images' tokens, computed once and kept in the cache. Any thread may use it."""

    def __init__(self, model: Model, embeddings: Embeddings) -> None:
        self.trunk = SurfaceTrunk(model)
        self.table = self.trunk.open_table()
        self._embeddings = embeddings
        self._parts = len(model.parts)

    def missing(self, slots: Slots) -> Slots:
        return slots[self.table.slots(self._embeddings.digests(slots)) < 0]

    def add(self, slot: int, source: Path | bytes | None) -> bool:
        """Compute an image's tokens if the cache lacks them. Return False if its picture is gone."""
        key = self._embeddings.digests(np.array([slot]))[0].tobytes()
        if self.table.slot(key) < 0 and source is not None:
            with suppress(UnreadableImage):
                data = read_file(source) if isinstance(source, Path) else source
                if data is source or digest(data) == key:
                    self.table.add(key, self.trunk(self.trunk.decode(data)).ravel())
        return self.table.slot(key) >= 0

    def load(self, slot: int) -> "InspectedImage":
        import torch

        from fewshot_gui.methods.normal import InspectedImage

        slots = np.array([slot])
        tokens = self.table.load(self.table.slots(self._embeddings.digests(slots))).reshape(-1, WIDTH)
        embedding = self._embeddings.load(slots)[0]
        return InspectedImage(torch.from_numpy(tokens).float(), torch.from_numpy(embedding), slot)

    def fit(
        self, examples: InspectionExamples, earlier: "GoodPatches | None" = None, report: Report = ignore
    ) -> "tuple[NormalModel, GoodPatches] | None":
        """Fit a model to those examples that have tokens. `earlier` changes only how long that takes."""
        from fewshot_gui.methods.normal import GoodPatches, NormalModel

        missing = set(self.missing(np.array([*examples.good, *examples.defects], np.int64)).tolist())
        good = tuple(slot for slot in examples.good if slot not in missing)
        defects = {slot: index for slot, index in examples.defects.items() if slot not in missing}
        if not good:
            return None
        patches = earlier if earlier and good[: len(earlier.ids)] == earlier.ids else GoodPatches.none()
        for slot in good[len(patches.ids) :]:
            report(Progress(INSPECTING, 0, 0))
            patches = patches.with_image(self.load(slot))
        return NormalModel.fit(patches, defects, self.load, self._parts, examples.false_alarms), patches


@dataclass(frozen=True, eq=False)
class Inspection:
    """The model and the scores at one moment. An example has the score that it gets when it is left out."""

    examples: InspectionExamples
    model: "NormalModel"
    assessments: Floats  # [slot, field of `Assessment`]; NaN if there is none, as for the last slot
    surfaces: Surfaces
    bound: float = math.inf  # that the folder has set on the threshold

    def assessed(self, slots: Slots) -> Floats:
        """Return the assessments of some images, shape [n, 3]."""
        return self.assessments[np.minimum(slots, len(self.assessments) - 1)]

    def novelty(self, slots: Slots) -> Floats:
        """Return the scores of some images, as multiples of the threshold."""
        return self.assessed(slots)[:, 0] / np.float32(self.model.threshold)


@dataclass
class _Round:
    """The work for one set of examples. Its task writes it, and the pipeline's thread reads it."""

    examples: InspectionExamples
    model: "NormalModel | None" = None
    is_kept: bool = False  # the model came from the project file, with its final threshold
    is_fitted: bool = False
    scored: list[tuple[int, list[float]]] = field(default_factory=list)  # by slot; it only grows
    collected: int = 0  # how many of those have been taken in
    done: set[int] = field(default_factory=set)


class FolderInspector:
    """Fits and scores on the runner, the oddest images first. Until its turn an image keeps its old score."""

    def __init__(self, store: Store, images: LabelledFolder, model: Model, runner: Runner) -> None:
        self.inspection: Inspection | None = None
        self._store = store
        self._images = images
        self._model = model
        self._runner = runner
        self._surfaces: Surfaces | None = None
        self._patches: GoodPatches | None = None
        self._round: _Round | None = None
        self._task: Task[None] | None = None
        self._seen: object = None  # the versions of the answers and the images that the round was made for

    @property
    def progress(self) -> Progress | None:
        return (self._task.progress or Progress(INSPECTING, 0, 0)) if self._task else None

    def close(self) -> None:
        """Close the table of tokens. The runner must have stopped."""
        if self._surfaces:
            self._surfaces.table.close()

    def update(self, report: Report = ignore, *, wait: bool) -> None:
        """Take in new scores, and start on those that are missing or outdated."""
        if self._store.state.normal_class is None and self._round is None:
            return
        versions = self._store.version, self._images.indexer.version
        if versions != self._seen:
            self._follow_examples()
        self._collect(report, wait=wait)
        if versions != self._seen and not self._task:
            self._seen = versions
            self._start()
            self._collect(report, wait=wait)

    def final_model(self, *, wait: bool) -> kept.Arrays:
        """Return the arrays of the model, or none while its threshold waits for the rest of the folder."""
        if self._store.state.normal_class is None:
            return {}
        stored = kept.read_normal_model(self._store, self._key())
        if stored or self._images.progress:
            return stored
        self.update(wait=wait)
        return self.inspection.model.arrays() if self.inspection and not self._task else {}

    def keep(self, model: kept.Arrays) -> None:
        """Write a final model to the project file, as that of the present examples."""
        if model:
            kept.write_normal_model(self._store, self._key(), model)

    def _examples(self) -> InspectionExamples | None:
        state, table = self._store.state, self._images.answers.examples
        if state.normal_class is None:
            return None
        order = table["serial"].argsort(kind="stable")
        table, slots = table[order], self._images.example_slots()[order]
        is_normal = table["class_id"] == state.normal_class.id
        good = dict.fromkeys(slots[is_normal & table["yes"] & (slots != NO_SLOT)].tolist())
        if not good:
            return None
        is_defect = (is_normal != table["yes"]) & ~np.isin(slots, [NO_SLOT, *good])
        classes = np.where(is_normal, NO_CLASS, class_indices(state)[table["class_id"]])
        defects: dict[int, int] = {}
        for slot, index in zip(slots[is_defect].tolist(), classes[is_defect].tolist(), strict=True):
            defects[slot] = max(index, defects.get(slot, NO_CLASS))
        return InspectionExamples(tuple(good), defects, state.settings.false_alarms)

    def _key(self) -> str:
        """Return a text that is the same for as long as the kept model holds, in any cache."""
        settings, table = self._store.state.settings, self._images.answers.examples
        contents = self._images.item_digests(table)
        answers = sorted(zip(contents, table[["class_id", "yes"]].tolist(), strict=True))
        order = [class_.id for class_ in self._store.state.ordered_classes()]
        return repr([self._model.embedding_key, settings.normal_class, settings.false_alarms, order, answers])

    def _follow_examples(self) -> None:
        examples = self._examples()
        if examples == (self._round.examples if self._round else None):
            return
        if self._task:
            self._task.cancel()
        self._task = None
        self._round = _Round(examples) if examples else None
        if examples is None:
            self.inspection = None
        elif self.inspection and not examples.defects.items() >= self.inspection.examples.defects.items():
            assessments = self.inspection.assessments.copy()
            assessments[:, 1] = NO_CLASS  # since a class may have gone or moved
            self.inspection = replace(self.inspection, assessments=assessments)

    def _start(self) -> None:
        current, items = self._round, self._images.items
        if current is None:
            return
        self._surfaces = surfaces = self._surfaces or Surfaces(self._model, self._images.indexer.embeddings)
        examples = np.array([*current.examples.good, *current.examples.defects], np.int64)
        slots = np.union1d(items.slots[items.slots != NO_SLOT], examples)
        slots = slots[~np.isin(slots, np.fromiter(current.done, np.int64))]
        if not len(slots):
            return
        if self.inspection:
            slots = slots[np.argsort(-self.inspection.novelty(slots), kind="stable")]  # NaN comes last
        stored = None if current.is_fitted else kept.read_normal_model(self._store, self._key())
        source_of = partial(_source_of, items, _rows_by_slot(items), self._copies(surfaces.missing(examples)))

        def work(report: Report) -> None:
            if stored:
                from fewshot_gui.methods.normal import NormalModel

                current.model, current.is_kept = NormalModel.from_arrays(dict(stored)), True
            elif not current.is_fitted:
                _add_tokens(surfaces, surfaces.missing(examples).tolist(), source_of, report)
                fitted = surfaces.fit(current.examples, self._patches, report)
                if fitted is None:
                    return
                current.model, self._patches = fitted
            current.is_fitted = True
            _add_tokens(surfaces, slots.tolist(), source_of, report, partial(_score, current, surfaces))

        self._task = self._runner.submit(INSPECTING, work)

    def _copies(self, slots: Slots) -> dict[int, bytes]:
        """Return the project file's copies of those of these examples that have no file."""
        table, example_slots = self._images.answers.examples, self._images.example_slots()
        wanted = np.isin(example_slots, slots) & ~table["has_file"]
        pairs = zip(example_slots[wanted].tolist(), table["image"][wanted].tolist(), strict=True)
        return {slot: self._store.copy(image) for slot, image in pairs if image in self._store.state.copies}

    def _collect(self, report: Report, *, wait: bool) -> None:
        if self._task and (wait or self._task.done()):
            task, self._task = self._task, None
            try:
                task.result(report)
            except BaseException:
                self._round = self._seen = None
                raise
        current = self._round
        if not (current and current.model and self._surfaces) or current.collected == len(current.scored):
            return
        new = current.scored[current.collected :]
        current.collected += len(new)
        slots = [slot for slot, _ in new]
        current.done.update(slots)
        earlier = self.inspection.assessments if self.inspection else np.empty((0, 3), np.float32)
        growth = max(max(slots) + 2 - len(earlier), 0)
        assessments = np.pad(earlier, ((0, growth), (0, 0)), constant_values=np.nan)
        assessments[slots] = [assessment for _, assessment in new]
        inspection = Inspection(current.examples, current.model, assessments, self._surfaces)
        self.inspection = inspection if current.is_kept else _bounded(inspection, self._images.items.slots)


def _bounded(inspection: Inspection, folder: Slots) -> Inspection:
    """Return an inspection whose threshold flags at least the accepted share of the folder, less defects.

    People confirm the oddest good images first, so the examples alone would set the threshold too high.
    The folder never sets it too low, since the defects that it still hides only raise this bound.
    """
    examples, model = inspection.examples, inspection.model
    novelty = inspection.novelty(np.setdiff1d(folder, list(examples.defects)))
    novelty = novelty[~np.isnan(novelty)]
    if len(novelty) * examples.false_alarms < _LEAST_ALARMS:
        return inspection
    last_passed = float(np.quantile(novelty, 1 - examples.false_alarms, method="higher"))
    bound = model.threshold * last_passed * _ROUNDING
    return replace(inspection, model=model.with_threshold_below(bound), bound=bound)


def _rows_by_slot(items: ItemTable) -> Slots:
    rows = np.flatnonzero(items.slots != NO_SLOT)
    by_slot = np.full(items.slots.max(initial=0) + 1, -1)
    by_slot[items.slots[rows]] = rows
    return by_slot


def _source_of(items: ItemTable, rows: Slots, copies: dict[int, bytes], slot: int) -> Path | bytes | None:
    return items.full_path(int(rows[slot])) if slot < len(rows) and rows[slot] >= 0 else copies.get(slot)


def _add_tokens(
    surfaces: Surfaces,
    slots: Sequence[int],
    source_of: Callable[[int], Path | bytes | None],
    report: Report,
    on_added: Callable[[int, bool], None] = lambda slot, has_tokens: None,
) -> None:
    with closing(in_parallel(lambda slot: surfaces.add(slot, source_of(slot)), slots)) as outcomes:
        for done, (slot, has_tokens) in enumerate(zip(slots, outcomes, strict=True), 1):
            on_added(slot, has_tokens)
            report(Progress(INSPECTING, done, len(slots)))


def _score(current: _Round, surfaces: Surfaces, slot: int, has_tokens: bool) -> None:
    assert current.model
    values = list(map(float, current.model.assess(surfaces.load(slot)))) if has_tokens else [math.nan] * 3
    current.scored.append((slot, values))
