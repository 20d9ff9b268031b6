"""The way from an open project's files and answers to its predictions."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from fewshot_gui.backbones import DEFAULT_MODEL, Model, load_model
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import Scan
from fewshot_gui.images.scanning import quick_scan
from fewshot_gui.index.runner import Runner
from fewshot_gui.index.watcher import Watcher, scan_if_there
from fewshot_gui.items import ItemKind
from fewshot_gui.prediction.predictor import Predictor
from fewshot_gui.progress import Report, ignore
from fewshot_gui.project import kept
from fewshot_gui.project.choice import ModelChoice, consent_problem, require_same_weights
from fewshot_gui.project.copies import Copier
from fewshot_gui.project.features import FeatureCache, example_features
from fewshot_gui.project.inspector import FolderInspector
from fewshot_gui.project.labelled_folder import LabelledFolder
from fewshot_gui.project.measurements import Measurements
from fewshot_gui.project.metadata import FolderMetadata
from fewshot_gui.project.outlines import FolderOutlines
from fewshot_gui.project.preparation import Preparation
from fewshot_gui.project.reading_behind import ReadingBehind, is_far_behind
from fewshot_gui.project.results import Results
from fewshot_gui.sources.table import source_of
from fewshot_gui.storage.edit import Edit
from fewshot_gui.storage.store import Store


@cache
def _inspected(kind: ItemKind) -> ItemKind:
    """Return a kind with a normal class. An adapted trunk would have seen the examples that are left out."""
    return replace(kind, is_inspected=True, can_adapt=False)


class Pipeline:
    """Three stages, kept in step: `store`, `images` and `predictor`. It belongs to one thread.

    Slow work goes to `runner`. `poll` takes in what has finished, and `drain` waits for it. `results` answers
    with what is there.
    """

    choice: ModelChoice
    chosen_model: Model
    model: Model  # the chosen one, or a stand-in: its first trunk alone, or the default if it has a problem
    reading_behind: ReadingBehind | None  # while the first trunk stands in
    model_problem: str | None  # why the chosen model cannot be used
    images: LabelledFolder
    outlines: FolderOutlines
    preparation: Preparation
    inspector: FolderInspector
    _copier: Copier
    _watcher: Watcher
    _features: FeatureCache

    def __init__(self, store: Store, folder: Path, files: Scan, *, may_download: bool = False) -> None:
        self.store = store
        self.may_download = may_download  # the user has named the model, and not just opened a file
        self.runner = Runner()
        self._results: tuple[object, Results] | None = None
        self._metadata: tuple[object, FolderMetadata] | None = None
        self._outlined: object = False  # what the measurements in that depend on
        self._start(folder, files)

    @property
    def kind(self) -> ItemKind:
        """The noun and the abilities of the project's items."""
        kind = source_of(self.store.state).kind
        return _inspected(kind) if self.store.state.normal_class else kind

    @property
    def predictor(self) -> Predictor:
        return self.preparation.predictor

    @property
    def version(self) -> object:
        """A value that changes whenever the results may."""
        return (
            self.store.version,
            self.images.indexer.version,
            self.predictor.version,
            self.inspector.inspection,
        )

    @property
    def problem(self) -> str | None:
        """Why nothing can be embedded, if so."""
        files = self.images.files
        if not files.scan.paths and not files.folder.is_dir():
            return f"The folder {files.folder} is not there. Connect its drive, or relink the project to it."
        return self.model_problem

    @property
    def awaits_preparation(self) -> bool:
        """Whether there are embeddings that cannot be scored yet."""
        return not (self.predictor.prepared or self.problem) and bool((self.images.items.slots >= 0).any())

    @property
    def metadata(self) -> FolderMetadata:
        """The folder's metadata as of the last `sync`. It is the same object until a value may differ."""
        items, files, database = self.images.items, self.images.files, self.store.database
        with database.parsing():
            tables = list(self.store.state.settings.metadata)
        # A moved file is known by its content, once that has been read.
        key = files, tables, bool(tables) and not self.images.progress, self.store.state.settings.clock_shifts
        if self._metadata is None or self._metadata[0] != key:
            self._metadata = key, FolderMetadata(database, tables, items)
        metadata, pixel_size = self._metadata[1], self.store.state.settings.pixel_size
        outlined = self.outlines.exist and (metadata.files, self.outlines.version, pixel_size)
        if metadata.items is not items or outlined != self._outlined:
            measured = Measurements(self.outlines, items, metadata.files, pixel_size) if outlined else None
            self._metadata, self._outlined = (key, metadata.on(items, measured)), outlined
        return self._metadata[1]

    def close(self, *, wait: bool = False) -> None:
        """Close the project. With `wait`, it is prepared first, if `keep` needs that."""
        with ExitStack() as closing:
            closing.callback(self.store.database.close)
            closing.callback(self._stop)
            if not self.store.database.closed:
                self.finish_copying()
                if not self.store.database.read_only:
                    self.keep(wait=wait)

    def keep(self, *, wait: bool) -> None:
        """Write to the project file what judging new images needs. With `wait`, prepare first if need be."""
        if self.model_problem or self.reading_behind:
            return
        with suppress(FewshotError):  # such as a full disk, which must not keep a project from closing
            self.images.update()
            self.preparation.keep(wait=wait)
            self.inspector.keep(self.inspector.final_model(wait=wait))
            names = self.store.state.settings.features
            if names:
                values = example_features(self.store, self.images, self.metadata)
                kept.write_example_features(self.store, names, values)

    def restart(
        self, folder: Path | None = None, files: Scan | None = None, *, first_trunk: bool = False
    ) -> None:
        """Load the model again, and start on another folder if one is given."""
        before = self.images.files
        self._stop()
        self._start(folder or before.folder, before.scan if files is None else files, first_trunk=first_trunk)

    def sync(self) -> None:
        """Take in what has been written to the file, also by other windows and commands."""
        self.store.sync()
        self._follow_store()

    @contextmanager
    def edit(self, title: str = "") -> Iterator[Edit]:
        """Yield an edit, and store it as one undo step."""
        self.sync()
        with self.store.edit(title) as edit:
            yield edit
        self._follow_store()

    def finish_copying(self) -> None:
        """Wait until the project file has its copies of the examples."""
        self._copier.update(wait=True)

    def travel(self, *, back: bool) -> bool:
        """Undo or redo one step, if there is one."""
        moved = self.store.travel(back=back)
        self._follow_store()
        return moved

    def refresh(self, report: Report = ignore) -> None:
        """Scan again, and find where every labelled image is now. This needs no model."""
        self.sync()
        self._take_scan(scan_if_there(self.images.items.folder))
        self.locate(report, also_missing=True)

    def locate(self, report: Report = ignore, *, also_missing: bool = False) -> None:
        """Find the files that answers and imported tables are about, without waiting for the model."""
        if not self.store.state.settings.metadata:
            self.images.locate(report, also_missing=also_missing)
            return
        unknown = len(self.images.files.unidentified())
        self.images.locate(report, also_missing=also_missing)
        files = self.images.files
        files.hash_files(files.unidentified().tolist(), report)
        if len(files.unidentified()) != unknown:
            self._metadata = None

    def require_readable(self) -> None:
        """Raise if the folder or the model is not there."""
        self.sync()
        problem = self.problem
        if problem:
            raise FewshotError(problem)

    def prepare_to_embed(self) -> None:
        """Check the folder and the model, and scan again."""
        self.require_readable()
        require_same_weights(self.store.state, self.model)
        self._take_scan(quick_scan(self.images.items.folder))

    def embed(self, report: Report) -> None:
        """Scan again, and embed whatever has no embedding."""
        self.prepare_to_embed()
        self.images.embed(report)
        self.finish_copying()
        self.inspector.update(report, wait=True)

    def finish_sharpening(self, report: Report) -> None:
        """Wait for the background work that changes predictions, once the folder has been read.

        That includes a second trunk, unless its download was declined or has failed.
        """
        if self.problem:
            return
        if self.reading_behind and self.reading_behind.can_finish(may_download=self.may_download):
            self.restart()
            self.embed(report)
        if self.images.source.is_settled and (self.images.items.slots >= 0).any():
            self.preparation.update(report, wait=True)
            self.results()
            self.predictor.confidence_tests.poll(wait=True)

    def prepare_to_judge(self, report: Report) -> None:
        """Make `results` have a fit even if the folder has no image, as one that is to be watched."""
        self.embed(report)
        self.preparation.update(report, wait=True)
        self.drain(report)

    def poll(self, *, wait: bool = False, may_restart: bool = True) -> None:
        """Take in what the background has scanned, embedded and prepared, and keep it going.

        With `wait`, it returns only once what has been embedded can be scored. Without `may_restart`, the
        embeddings stay those of the same trunks, since another thread is using them.
        """
        self.sync()
        self._take_scan(self._watcher.latest(self.images.files.scan))
        if may_restart and self.switch_trunks():
            wait = True  # or the predictions on screen would vanish
        if not self.model_problem:
            self.images.poll()
            self._copier.update(wait=False)
            self.outlines.resume(self.images.items)
            try:
                if wait:
                    self.predictor.wait_until_loaded()
                self.preparation.update(wait=False)
                self.inspector.update(wait=False)
                if wait:
                    self.predictor.wait_until_prepared()
            except FewshotError as error:
                self.model_problem = str(error)

    def drain(self, report: Report = ignore) -> None:
        """Wait for all that `results` needs to be final for the images that have been embedded."""
        self._follow_store()
        self.locate()
        if not self.model_problem:
            if (self.images.items.slots >= 0).any():
                self.images.source.embed_examples()
                self.images.reconcile()
                self.preparation.update(report, wait=True)
            self.inspector.update(report, wait=True)
        self._current_results(wait=True)
        self.predictor.confidence_tests.poll(wait=True)

    def results(self) -> Results:
        """Return the predictions for the answers as of the last `sync`, from what is there."""
        self._follow_store()
        if not self.model_problem:
            self.inspector.update(wait=False)
        return self._current_results(wait=False)

    def _current_results(self, *, wait: bool) -> Results:
        if self._results is None or self._results[0] != self.version:
            features = self._features.get(
                self.metadata,
                is_reading=not wait and bool(self.images.progress),
                is_borrowed=self.preparation.borrowed_space is not None,
            )
            inspection = self.inspector.inspection
            results = Results(self.store.state, self.images, self.predictor, features, inspection, wait=wait)
            self._results = self.version, results
        return self._results[1]

    def _start(self, folder: Path, files: Scan, *, first_trunk: bool = False) -> None:
        self.choice = ModelChoice.of(self.store.state)
        self.chosen_model, self.model_problem = self.choice.load(self.store)
        self.model = self.chosen_model.first if first_trunk else self.chosen_model
        if self.model.megabytes_to_ask_for and not self.may_download:
            self.model_problem = consent_problem(self.model)
            self.model = load_model(DEFAULT_MODEL).framed(self.choice.framing)
        self.images = LabelledFolder(
            self.store, folder, files, self.model, self.runner, lambda: self.metadata
        )
        self.preparation = Preparation(self.store, self.images, self.model, self.choice.method, self.runner)
        self._features = FeatureCache(self.store, self.images)
        self.outlines = FolderOutlines(self.store, self.model.framing.display, self.runner)
        self.inspector = FolderInspector(self.store, self.images, self.model, self.runner)
        self._copier = Copier(self.store, self.images, self.model, self.runner)
        self._watcher = Watcher(folder, self.runner, files)
        self.reading_behind = (
            ReadingBehind(self.chosen_model, self.images, self.runner) if first_trunk else None
        )
        self._weighed_scan: Scan | None = None  # the last for which the first trunk alone was considered

    def _stop(self) -> None:
        with ExitStack() as closing:  # in the reverse of this order, and each even if another fails
            closing.callback(self.images.source.close)
            closing.callback(self.outlines.close)
            closing.callback(self.inspector.close)
            closing.callback(self.preparation.close)
            closing.callback(self.runner.stop)

    def _follow_store(self) -> None:
        """Bring the later stages up to date with the store's state."""
        choice = ModelChoice.of(self.store.state)
        if choice != self.choice:
            if self.model_problem or choice._replace(method=self.choice.method) != self.choice:
                self.restart()
            else:
                self.preparation.close()
                self.choice = choice
                self.preparation = Preparation(
                    self.store, self.images, self.model, choice.method, self.runner
                )
        self.images.update()

    def switch_trunks(self) -> bool:
        """Sort by the first trunk while the rest have much to read, then by all. Return True on a switch."""
        if self.reading_behind:
            if not self.reading_behind.poll(may_download=self.may_download):
                return False
            has_seen_all = self.reading_behind.scan is self.images.files.scan
            self.restart()
            if has_seen_all:
                self._weighed_scan = self.images.files.scan
            else:
                self.switch_trunks()
            return True
        if len(self.chosen_model.members) == 1 or self._weighed_scan is self.images.files.scan:
            return False
        self._weighed_scan = self.images.files.scan
        if not (self.chosen_model.megabytes_to_ask_for or is_far_behind(self.images)):
            return False
        self.restart(first_trunk=True)
        return True

    def _take_scan(self, files: Scan) -> None:
        if files is not self.images.files.scan:
            self.images.take_scan(files)
