"""An open project: its file, its folder and its model, kept in step."""

import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones import DEFAULT_MODEL, Framing, Model, load_model
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import Scan, read_file, scan
from fewshot_gui.locations import resolved
from fewshot_gui.methods import UNKNOWN_ABOVE, method_card
from fewshot_gui.progress import Progress, Report, ignore
from fewshot_gui.project.choice import (
    WEIGHTS,
    Choice,
    changed_weights,
    for_several_labels,
    require_same_weights,
    weights_of,
)
from fewshot_gui.project.database import Database
from fewshot_gui.project.draft import Draft
from fewshot_gui.project.intake import Intake
from fewshot_gui.project.results import Results, teaching_of
from fewshot_gui.project.snapshot import NO_CLASS, Bin, Details, Listing, Reading, Snapshot, Verdicts
from fewshot_gui.project.store import Store, optional_write
from fewshot_gui.project.targets import Source, has_changed
from fewshot_gui.project.watcher import Watcher, same_files, scan_if_there
from fewshot_gui.project.whereabouts import describe, find_folder, project_file_for

if TYPE_CHECKING:
    from fewshot_gui.project.geometry import Geometry
    from fewshot_gui.project.scorer import Scorer

_SHORTEST_NEWS_INTERVAL = 0.25  # seconds between snapshots that only bring more reading
_NEWS_INTERVAL_PER_IMAGE = 2e-6


class Workspace:
    """Belongs to one thread.

    It blocks until its answers are final, unless `read_in_background` has been called. Then it answers with
    what it has, and `poll` moves it on.
    """

    model: Model
    intake: Intake
    _model_problem: str | None

    def __init__(self, store: Store, folder: Path, files: Scan, *, may_download: bool = False) -> None:
        self.store = store
        self._may_download = may_download
        self._watcher: Watcher | None = None
        self._scorer: Scorer | None = None
        self._results: tuple[object, Results] | None = None
        self._bins: tuple[Bin, ...] = ()
        self._shown: tuple[object, Reading, float] | None = None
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
            self.intake.keep_copies(wait=True)

    @property
    def folder(self) -> Path:
        return self.intake.catalog.folder

    @property
    def method(self) -> str:
        return self._choice.method

    @property
    def listing(self) -> Listing:
        self._follow_store()
        return self.intake.catalog.listing

    @property
    def bins(self) -> tuple[Bin, ...]:
        """The same object for as long as they do not change."""
        self._follow_store()
        if (bins := self.intake.marks.bins(self.store.state)) != self._bins:
            self._bins = bins
        return self._bins

    @contextmanager
    def edit(self, title: str) -> Iterator[Draft]:
        self.sync()
        if not self._watcher:
            self.intake.locate()
        with self.store.edit(title) as draft:
            yield draft
        self._follow_store()
        if not self._watcher:
            self.intake.keep_copies(wait=True)

    def sync(self) -> None:
        """Take in what other windows and commands have written."""
        self.store.sync()
        self._follow_store()

    def refresh(self, report: Report = ignore) -> None:
        """Scan again, and find where every labelled picture is now. This needs no model."""
        self.sync()
        self._rescan(scan_if_there(self.folder))
        self.intake.locate(report, also_missing=True)

    def notice_changes(self, sources: Iterable[Source]) -> None:
        """Scan again if one of these paths holds another file now, so that it names what the caller sees.

        The window means what it has shown, and its watcher does the scanning.
        """
        if not self._watcher and any(has_changed(self.intake.catalog, each) for each in sources):
            self._rescan(scan_if_there(self.folder))

    def relink(self, folder: Path) -> None:
        folder = resolved(folder)
        files = scan(folder)
        self.store.set(folder=describe(self.store.database.file, folder, files))
        self._restart(folder, files)
        if self._watcher:
            self.read_in_background()

    def agree_to_download(self) -> None:
        """The user has named a model."""
        self._may_download = True
        if self._model_problem:
            self._restart(self.folder, self.intake.catalog.files)

    def accept_weights(self) -> None:
        """Use the model folder's weights as they are now."""
        if changed_weights(self.store.state, model := load_model(self._choice.model)):
            self._record_weights(model)
            self._restart(self.folder, self.intake.catalog.files)

    def require_readable(self) -> None:
        """Raise if the folder or the model is not there."""
        self.sync()
        if problem := self._problem():
            raise FewshotError(problem)

    def read(self, report: Report) -> None:
        """Scan again, and embed whatever has no embedding."""
        self.require_readable()
        require_same_weights(self.store.state, self.model)
        self._rescan(scan(self.folder))
        self.intake.read_all(report)
        self.intake.reconcile()
        self.intake.keep_copies(wait=True)

    def results(self) -> Results:
        self._follow_store()
        if not self._watcher:
            self.intake.locate()
        if not self._watcher and not self._model_problem and (self.intake.catalog.slots >= 0).any():
            self.intake.read_examples()
            self.intake.reconcile()
            self._follow_folder(wait=True)
        if self._results is None or self._results[0] != self._version():
            state = self.store.state
            teaching = teaching_of(state, self.intake, reads_words=self.model.reads_words)
            fit = self._scorer.fit(self.intake.catalog, teaching) if self._scorer else None
            threshold = state.setting("unknown_above", UNKNOWN_ABOVE)
            self._results = self._version(), Results(state, self.intake, teaching, fit, threshold)
        return self._results[1]

    @property
    def scorer(self) -> "Scorer":
        if self._scorer is None:
            from fewshot_gui.project.scorer import Scorer  # loads torch

            self._scorer = Scorer(self.model, self.method, self.intake.embeddings)
        return self._scorer

    @property
    def geometry(self) -> "Geometry | None":
        """None until some images have been read and prepared."""
        return self._scorer.geometry if self._scorer else None

    def content(self, path: str) -> bytes:
        """An example's file, or its copy if there is no such file."""
        row, image = self.intake.catalog.row(path), self.store.state.image_at.get(path)
        if row is not None and self.intake.catalog.present[row]:
            return read_file(self.folder / path)
        if image is None or image not in self.store.state.copies:
            raise FewshotError(f"{path} is missing, and the project has no copy of it.")
        return self.store.copy(image)

    # For the window.

    def read_in_background(self) -> None:
        if self._watcher:
            self._watcher.stop()
        self._watcher = Watcher(self.folder, self.intake.catalog.files)
        self.poll()

    def pause(self, paused: bool) -> None:
        """Resuming also tries again after a problem."""
        self.intake.backlog.paused = paused
        if not paused:
            self.intake.backlog.problem = None

    def prioritise(self, rows: Iterable[int]) -> None:
        self.intake.prioritise(rows)

    def poll(self) -> bool:
        """Move the background work on. True if a new snapshot is due."""
        self.sync()
        if self._watcher:
            self._take_scan(self._watcher.latest)
        if not self._model_problem:
            self.intake.collect()
            self.intake.backlog.resume()
            self.intake.reconcile()
            self.intake.keep_copies(wait=False)
            try:
                self._follow_folder(wait=False)
            except FewshotError as error:
                self._model_problem = str(error)
        if self._shown is None:
            return True
        version, reading, when = self._shown
        interval = max(_SHORTEST_NEWS_INTERVAL, _NEWS_INTERVAL_PER_IMAGE * len(self.intake.catalog))
        resting = len(self.intake.backlog) and time.monotonic() < when + interval
        return not resting and (version != self._version() or reading != self._reading())

    def snapshot(self) -> Snapshot:
        results, catalog = self.results(), self.intake.catalog
        reading = self._reading()
        self._shown = self._version(), reading, time.monotonic()
        return Snapshot(
            file=self.store.database.file,
            folder=self.folder,
            model=self._choice.model,
            method=self.method,
            multi_label=results.multi_label,
            framing=self._choice.framing,
            reads_words=self.model.reads_words,
            adapted=self._choice.adapters is not None,
            listing=catalog.listing,
            captured=catalog.captured,
            bins=self.bins,
            verdicts=results.verdicts,
            unreadable=dict(catalog.errors),
            unknown_above=results.unknown_above,
            edited=self.intake.marks.edited,
            reading=reading,
            undo=self.store.next_title(back=True),
            redo=self.store.next_title(back=False),
        )

    def verdicts(self, rows: Iterable[int]) -> Verdicts:
        return self.results().verdicts_of(np.fromiter(rows, np.int64))

    def details(self, row: int) -> Details:
        return self.results().details(row)

    def distances(self, bin: int | None) -> NDArray[np.float32]:
        """Each image's distance to one class, or else to its own."""
        results = self.results()
        verdicts = results.verdicts
        own = np.where(verdicts.label == NO_CLASS, verdicts.nearest, verdicts.label)
        return results.distances_to(own if bin is None else np.full_like(own, bin))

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
        self.intake = Intake(self.store, folder, files, self.model)
        self._record()
        if not self._model_problem:
            with optional_write():
                self._record_weights(self.model)

    def _record_weights(self, model: Model) -> None:
        used = self.store.state.setting(WEIGHTS, {})
        if (now := weights_of(model)) != used.get(model.name, {}):
            self.store.set(**{WEIGHTS: used | {model.name: now}})

    def _stop(self) -> None:
        self._drop_scorer()
        self.intake.close()

    def _restart(self, folder: Path, files: Scan) -> None:
        paused = self.intake.backlog.paused
        self._stop()
        self._start(folder, files)
        self.intake.backlog.paused = paused

    def _drop_scorer(self) -> None:
        if self._scorer:
            self._scorer.close()
        self._scorer = self._results = None

    def _record(self) -> None:
        """Note where the folder is now, and which weights give the predictions."""
        facts: dict[str, object] = {}
        if (files := self.intake.catalog.files).paths:
            facts["folder"] = describe(self.store.database.file, self.folder, files)
        if not self._model_problem:
            facts["model_hash"] = self.model.fingerprint
        if any(self.store.state.setting(key) != value for key, value in facts.items()):
            with optional_write():
                self.store.set(**facts)

    def _follow_store(self) -> None:
        if (choice := Choice.of(self.store.state)) != self._choice:
            if self._model_problem or choice._replace(method=self.method) != self._choice:
                self._restart(self.folder, self.intake.catalog.files)
            else:
                self._choice = choice
                self._drop_scorer()
        self.intake.follow_store()

    def _rescan(self, files: Scan) -> None:
        if not same_files(files, self.intake.catalog.files):
            if self._watcher:
                self._watcher.latest = files
            self._take_scan(files)

    def _take_scan(self, files: Scan) -> None:
        if files is not self.intake.catalog.files:
            self.intake.take_scan(self.folder, files)
            self._record()

    def _follow_folder(self, *, wait: bool) -> None:
        intake = self.intake
        self.scorer.follow(intake.catalog, intake.outside, final=wait or not len(intake.backlog), wait=wait)

    def _version(self) -> object:
        return self.store.version, self.intake, self.intake.version, self.geometry

    def _problem(self) -> str | None:
        if not self.intake.catalog.files.paths and not self.folder.is_dir():
            return f"The folder {self.folder} is not there. Connect its drive, or relink the project to it."
        return self._model_problem

    def _reading(self) -> Reading:
        backlog = self.intake.backlog
        progress = backlog.preparation or (self.intake.progress() if len(backlog) else None)
        if progress is None and self._scorer and self._scorer.preparing:
            progress = Progress("Preparing", 0, 0)
        return Reading(
            progress, backlog.seconds_left() or None, backlog.paused, self._problem() or backlog.problem
        )
