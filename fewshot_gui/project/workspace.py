"""An open project: its file, its folder and its model, kept in step."""

import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

from fewshot_gui.backbones import DEFAULT_MODEL, Framing, Model, load_model
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import Scan, read_file, scan
from fewshot_gui.index.listing import Listing
from fewshot_gui.index.location import describe, find_folder, project_file_for
from fewshot_gui.index.watcher import Watcher, same_files, scan_if_there
from fewshot_gui.locations import resolved
from fewshot_gui.methods import method_card
from fewshot_gui.prediction.predictor import Predictor
from fewshot_gui.progress import Progress, Report, ignore
from fewshot_gui.project.choice import (
    WEIGHTS,
    Choice,
    changed_weights,
    for_several_labels,
    require_same_weights,
    weights_of,
)
from fewshot_gui.project.indexer import Indexer
from fewshot_gui.project.results import Results
from fewshot_gui.project.snapshot import ClassSummary, EmbeddingStatus, Snapshot
from fewshot_gui.project.targets import Source, has_changed
from fewshot_gui.storage.database import Database
from fewshot_gui.storage.edit import Edit
from fewshot_gui.storage.store import Store, optional_write

_SHORTEST_NEWS_INTERVAL = 0.25  # seconds between snapshots that only bring more reading
_NEWS_INTERVAL_PER_IMAGE = 2e-6


class Workspace:
    """Belongs to one thread.

    It blocks until its answers are final, unless `embed_in_background` has been called. Then it answers with
    what it has, and `poll` moves it on.
    """

    model: Model
    indexer: Indexer
    predictor: Predictor
    _model_problem: str | None

    def __init__(self, store: Store, folder: Path, files: Scan, *, may_download: bool = False) -> None:
        self.store = store
        self._may_download = may_download
        self._watcher: Watcher | None = None
        self._results: tuple[object, Results] | None = None
        self._classes: tuple[ClassSummary, ...] = ()
        self._shown: tuple[object, EmbeddingStatus, float] | None = None
        self._closed = False
        self._start(folder, files)

    @classmethod
    def create(
        cls,
        file: Path,
        folder: Path,
        model: str | Path | None = None,
        method: str | None = None,
        *,
        multi_label: bool = False,
    ) -> Self:
        file, folder = resolved(file), resolved(folder)
        loaded = load_model(model or DEFAULT_MODEL)
        method_card(method := method or loaded.default_method)
        files = scan(folder)
        settings: dict[str, object] = {"model": loaded.name, "method": method}
        if multi_label:
            framing = for_several_labels(Framing(), len(files.paths))
            settings |= {"multi_label": True, "framing": framing.setting() or []}
        with ExitStack() as on_failure:
            database = Database.create(file, folder=describe(file, folder, files), **settings)
            on_failure.callback(file.unlink)
            on_failure.callback(database.close)
            workspace = cls(Store(database), folder, files, may_download=loaded.reads_words)
            on_failure.pop_all()
        return workspace

    @classmethod
    def open(cls, file: Path) -> Self:
        with ExitStack() as on_failure:
            database = Database.open(resolved(file))
            on_failure.callback(database.close)
            store = Store(database)
            try:
                folder = find_folder(database.file, store.state.setting("folder"))
            except (AttributeError, KeyError, TypeError, ValueError) as error:
                raise database.damaged() from error
            workspace = cls(store, folder, scan_if_there(folder))
            on_failure.pop_all()
        return workspace

    @classmethod
    def for_folder(cls, folder: Path) -> Self:
        """The folder's own project, made if it has none."""
        file = project_file_for(resolved(folder))
        return cls.open(file) if file.exists() else cls.create(file, folder)

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        with ExitStack() as closing:
            closing.callback(self.store.database.close)
            closing.callback(self._stop)
            if self._watcher:
                self._watcher.stop()
            self.indexer.keep_copies(wait=True)

    @property
    def folder(self) -> Path:
        return self.indexer.catalog.folder

    @property
    def method(self) -> str:
        return self._choice.method

    @property
    def listing(self) -> Listing:
        self._follow_store()
        return self.indexer.catalog.listing

    @property
    def classes(self) -> tuple[ClassSummary, ...]:
        """The same object for as long as they do not change."""
        self._follow_store()
        if (classes := self.indexer.answers.classes(self.store.state)) != self._classes:
            self._classes = classes
        return self._classes

    @contextmanager
    def edit(self, title: str) -> Iterator[Edit]:
        self.sync()
        if not self._watcher:
            self.indexer.locate()
        with self.store.edit(title) as edit:
            yield edit
        self._follow_store()
        if not self._watcher:
            self.indexer.keep_copies(wait=True)

    def sync(self) -> None:
        """Take in what other windows and commands have written."""
        self.store.sync()
        self._follow_store()

    def refresh(self, report: Report = ignore) -> None:
        """Scan again, and find where every labelled picture is now. This needs no model."""
        self.sync()
        self._rescan(scan_if_there(self.folder))
        self.indexer.locate(report, also_missing=True)

    def notice_changes(self, sources: Iterable[Source]) -> None:
        """Scan again if one of these paths holds another file now, so that it names what the caller sees.

        The window means what it has shown, and its watcher does the scanning.
        """
        if not self._watcher and any(has_changed(self.indexer.catalog, each) for each in sources):
            self._rescan(scan_if_there(self.folder))

    def relink(self, folder: Path) -> None:
        folder = resolved(folder)
        files = scan(folder)
        self.store.set(folder=describe(self.store.database.file, folder, files))
        self._restart(folder, files)
        if self._watcher:
            self.embed_in_background()

    def agree_to_download(self) -> None:
        """The user has named a model."""
        self._may_download = True
        if self._model_problem:
            self._restart(self.folder, self.indexer.catalog.files)

    def accept_weights(self) -> None:
        """Use the model folder's weights as they are now."""
        if changed_weights(self.store.state, model := load_model(self._choice.model)):
            self._record_weights(model)
            self._restart(self.folder, self.indexer.catalog.files)

    def require_readable(self) -> None:
        """Raise if the folder or the model is not there."""
        self.sync()
        if problem := self._problem():
            raise FewshotError(problem)

    def embed(self, report: Report) -> None:
        """Scan again, and embed whatever has no embedding."""
        self.require_readable()
        require_same_weights(self.store.state, self.model)
        self._rescan(scan(self.folder))
        self.indexer.embed_all(report)
        self.indexer.reconcile()
        self.indexer.keep_copies(wait=True)

    def results(self) -> Results:
        self._follow_store()
        if not self._watcher:
            self.indexer.locate()
        if not self._watcher and not self._model_problem and (self.indexer.catalog.slots >= 0).any():
            self.indexer.embed_examples()
            self.indexer.reconcile()
            self._follow_folder(wait=True)
        if self._results is None or self._results[0] != self._version():
            self._results = self._version(), Results(self.store.state, self.indexer, self.predictor)
        return self._results[1]

    def content(self, path: str) -> bytes:
        """An example's file, or its copy if there is no such file."""
        row, image = self.indexer.catalog.row(path), self.store.state.image_at.get(path)
        if row is not None and self.indexer.catalog.present[row]:
            return read_file(self.folder / path)
        if image is None or image not in self.store.state.copies:
            raise FewshotError(f"{path} is missing, and the project has no copy of it.")
        return self.store.copy(image)

    # For the window.

    def embed_in_background(self) -> None:
        if self._watcher:
            self._watcher.stop()
        self._watcher = Watcher(self.folder, self.indexer.catalog.files)
        self.poll()

    def pause(self, paused: bool) -> None:
        """Resuming also tries again after a problem."""
        self.indexer.queue.paused = paused
        if not paused:
            self.indexer.queue.problem = None

    def prioritise(self, rows: Iterable[int]) -> None:
        self.indexer.prioritise(rows)

    def poll(self) -> bool:
        """Move the background work on. True if a new snapshot is due."""
        self.sync()
        if self._watcher:
            self._take_scan(self._watcher.latest)
        if not self._model_problem:
            self.indexer.collect()
            self.indexer.queue.resume()
            self.indexer.reconcile()
            self.indexer.keep_copies(wait=False)
            try:
                self._follow_folder(wait=False)
            except FewshotError as error:
                self._model_problem = str(error)
        if self._shown is None:
            return True
        version, reading, when = self._shown
        interval = max(_SHORTEST_NEWS_INTERVAL, _NEWS_INTERVAL_PER_IMAGE * len(self.indexer.catalog))
        resting = len(self.indexer.queue) and time.monotonic() < when + interval
        return not resting and (version != self._version() or reading != self._reading())

    def snapshot(self) -> Snapshot:
        results, catalog = self.results(), self.indexer.catalog
        reading = self._reading()
        self._shown = self._version(), reading, time.monotonic()
        return Snapshot(
            file=self.store.database.file,
            folder=self.folder,
            model=self._choice.model,
            method=self.method,
            multi_label=self.store.state.multi_label,
            framing=self._choice.framing,
            reads_words=self.model.reads_words,
            adapted=self._choice.adapters is not None,
            listing=catalog.listing,
            captured=catalog.captured,
            classes=self.classes,
            predictions=results.predictions,
            unreadable=dict(catalog.errors),
            unknown_above=results.unknown_above,
            edited=self.indexer.answers.edited,
            reading=reading,
            undo=self.store.next_title(back=True),
            redo=self.store.next_title(back=False),
        )

    def _start(self, folder: Path, files: Scan) -> None:
        self._choice = Choice.of(self.store.state)
        self._model_problem = None
        try:
            self.model = self._choice.load(self.store, may_download=self._may_download)
        except FewshotError as error:
            # The labels must still open. The default model only lends its cache, and embeds nothing.
            self.model, self._model_problem = (
                load_model(DEFAULT_MODEL).framed(self._choice.framing),
                str(error),
            )
        self.indexer = Indexer(self.store, folder, files, self.model)
        self.predictor = Predictor(self.model, self.method, self.indexer.embeddings)
        self._record()
        if not self._model_problem:
            with optional_write():
                self._record_weights(self.model)

    def _record_weights(self, model: Model) -> None:
        used = self.store.state.setting(WEIGHTS, {})
        if (now := weights_of(model)) != used.get(model.name, {}):
            self.store.set(**{WEIGHTS: used | {model.name: now}})

    def _stop(self) -> None:
        self.predictor.close()
        self.indexer.close()

    def _restart(self, folder: Path, files: Scan) -> None:
        paused = self.indexer.queue.paused
        self._stop()
        self._start(folder, files)
        self.indexer.queue.paused = paused

    def _record(self) -> None:
        """Note where the folder is now, and which weights give the predictions."""
        facts: dict[str, object] = {}
        if (files := self.indexer.catalog.files).paths:
            facts["folder"] = describe(self.store.database.file, self.folder, files)
        if not self._model_problem:
            facts["model_hash"] = self.model.fingerprint
        if any(self.store.state.setting(key) != value for key, value in facts.items()):
            with optional_write():
                self.store.set(**facts)

    def _follow_store(self) -> None:
        if (choice := Choice.of(self.store.state)) != self._choice:
            if self._model_problem or choice._replace(method=self.method) != self._choice:
                self._restart(self.folder, self.indexer.catalog.files)
            else:
                self._choice = choice
                self.predictor.close()
                self.predictor = Predictor(self.model, self.method, self.indexer.embeddings)
        self.indexer.follow_store()

    def _rescan(self, files: Scan) -> None:
        if not same_files(files, self.indexer.catalog.files):
            if self._watcher:
                self._watcher.latest = files
            self._take_scan(files)

    def _take_scan(self, files: Scan) -> None:
        if files is not self.indexer.catalog.files:
            self.indexer.take_scan(self.folder, files)
            self._record()

    def _follow_folder(self, *, wait: bool) -> None:
        final = wait or not len(self.indexer.queue)
        self.predictor.prepare(self.folder, *self.indexer.embedded(), final=final, wait=wait)

    def _version(self) -> object:
        return self.store.version, self.indexer, self.indexer.version, self.predictor, self.predictor.prepared

    def _problem(self) -> str | None:
        if not self.indexer.catalog.files.paths and not self.folder.is_dir():
            return f"The folder {self.folder} is not there. Connect its drive, or relink the project to it."
        return self._model_problem

    def _reading(self) -> EmbeddingStatus:
        queue = self.indexer.queue
        progress = queue.preparation or (self.indexer.progress() if len(queue) else None)
        if progress is None and self.predictor.preparing:
            progress = Progress("Preparing", 0, 0)
        return EmbeddingStatus(
            progress, queue.seconds_left() or None, queue.paused, self._problem() or queue.problem
        )
