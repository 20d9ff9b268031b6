"""`Project`, which every edit goes through: from the window, the command line or Python."""

import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Literal, Self

from fewshot_gui.arguments import check_arguments
from fewshot_gui.backbones import DEFAULT_MODEL, Framing, load_model
from fewshot_gui.backbones.download import WEIGHTS_FILE
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import measure_intensity, scan
from fewshot_gui.index.catalog import Catalog
from fewshot_gui.index.location import describe, find_folder, project_file_for
from fewshot_gui.index.watcher import scan_if_there
from fewshot_gui.items import Box
from fewshot_gui.items.classes import clean_colour, clean_description, clean_name
from fewshot_gui.locations import resolved
from fewshot_gui.methods import METHODS, method_card
from fewshot_gui.prediction.predictions import Prediction
from fewshot_gui.progress import Progress, Report, ignore
from fewshot_gui.project import auditing
from fewshot_gui.project.adapting import Adaptation, AdaptationRun
from fewshot_gui.project.auditing import Audit
from fewshot_gui.project.borrowing import borrow
from fewshot_gui.project.choice import WEIGHTS, changed_weights, check_size, for_several_labels, with_weights
from fewshot_gui.project.comparing import cross_validation
from fewshot_gui.project.labelling import count_images, give_answers
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.reviewing import Review
from fewshot_gui.project.targets import Source, Sources, Targets, each_source, has_changed, require_row
from fewshot_gui.storage.database import Database
from fewshot_gui.storage.store import Store
from fewshot_gui.training.trial import Trial

AnyPath = str | os.PathLike[str]


class Project:
    """A folder of images, its classes and its labels, saved in one file as they change.

    Get one from `create` or `open`. Each edit is one transaction and one undo step; one that raises changes
    nothing. Paths are relative to the folder, with "/", or absolute.
    """

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline  # for this package's own layers, and not part of the public interface

    @classmethod
    @check_arguments
    def create(
        cls,
        path: AnyPath,
        folder: AnyPath,
        *,
        model: AnyPath | None = None,
        method: str | None = None,
        multi_label: bool = False,
    ) -> Self:
        """Start a project in a file that does not exist yet. See `allow_several_labels` for `multi_label`."""
        file, root = resolved(Path(path)), resolved(Path(folder))
        loaded = load_model(os.fspath(model) if model else DEFAULT_MODEL)
        method_card(method := method or loaded.default_method)
        files = scan(root)
        settings: dict[str, object] = {"model": loaded.name, "method": method}
        if multi_label:
            framing = for_several_labels(Framing(), len(files.paths))
            settings |= {"multi_label": True, "framing": framing.setting() or []}
        with ExitStack() as on_failure:
            database = Database.create(file, folder=describe(file, root, files), **settings)
            on_failure.callback(file.unlink)
            on_failure.callback(database.close)
            project = cls(Pipeline(Store(database), root, files, may_download=loaded.reads_words))
            on_failure.pop_all()
        return project

    @classmethod
    @check_arguments
    def open(cls, path: AnyPath) -> Self:
        with ExitStack() as on_failure:
            database = Database.open(resolved(Path(path)))
            on_failure.callback(database.close)
            store = Store(database)
            with database.parsing():
                folder = find_folder(database.file, store.state.setting("folder"))
            project = cls(Pipeline(store, folder, scan_if_there(folder)))
            on_failure.pop_all()
        return project

    def close(self) -> None:
        self.pipeline.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _catalog(self) -> Catalog:
        return self.pipeline.images.catalog

    @property
    def folder(self) -> Path:
        return self._catalog.folder

    @property
    def classes(self) -> list[str]:
        """The class names, in the order of their keys."""
        self.pipeline.sync()
        return [each.name for each in self.pipeline.store.state.ordered_classes()]

    @property
    def multi_label(self) -> bool:
        self.pipeline.sync()
        return self.pipeline.store.state.multi_label

    @check_arguments
    def embed(self, progress: Report = ignore) -> None:
        """Embed the images that the cache does not hold, and wait for it.

        `progress` is called with an object that has `task`, `done` and `total`.
        """
        self.pipeline.embed(progress)

    def predictions(self) -> Sequence[Prediction]:
        """Return one per image, in order of path, computed on demand. Later edits do not change them."""
        self.pipeline.sync()
        return self.pipeline.results()

    @check_arguments
    def prediction(self, path: AnyPath) -> Prediction:
        return self.predictions()[require_row(self._catalog, os.fspath(path))]

    @check_arguments
    def label(self, paths: Sources, name: str, *, box: Sequence[float] | None = None) -> None:
        """Make images examples of a class, which is created if need be.

        Byte-identical files get the label too. An image from outside the folder is copied into the project.
        `box` says where the subject is, for a project that reads tiles: its left, top, right and bottom, as
        shares of the upright image. It is added to the boxes that the label has.
        """
        boxes, paths = [] if box is None else [Box.of(box)], self._listed(paths)
        with self.pipeline.edit() as edit:
            if not all(each.meets(edit.state.framing.region) for each in boxes):
                raise FewshotError("That box lies outside the region that the model sees. Widen the region.")
            give_answers(edit, self._catalog, {name: paths}, {}, boxes=boxes)

    @check_arguments
    def label_many(
        self, labels: Mapping[str, Sources], *, on_unreadable: Callable[[str], None] | None = None
    ) -> None:
        """Do what `label` does for several classes, as one step.

        An outside file that cannot be read is an error, unless `on_unreadable` takes the message.
        """
        labels = {name: self._listed(paths) for name, paths in labels.items()}
        with self.pipeline.edit() as edit:
            give_answers(edit, self._catalog, labels, {}, on_unreadable=on_unreadable)

    @check_arguments
    def reject(self, paths: Sources, name: str) -> None:
        """Say that images do not show a class. That withdraws a yes to it, and leaves other answers."""
        paths = self._listed(paths)
        with self.pipeline.edit() as edit:
            give_answers(edit, self._catalog, {}, {name: paths})

    @check_arguments
    def unlabel(self, paths: Sources, name: str | None = None) -> None:
        """Take back all that was said of images and files identical to them, or only about one class."""
        paths = self._listed(paths)
        with self.pipeline.edit() as edit:
            only = None if name is None else edit.existing_class(name).id
            named = list(Targets(edit.state, self._catalog).resolve(paths))
            for target in named:
                if image := edit.find(target.path, target.digest):
                    edit.withdraw(image, only)
            edit.title = f"Unlabel {count_images(len(named))}"

    def allow_several_labels(self) -> None:
        """Make each class a question of its own: yes, no or not asked. Every label becomes a yes.

        A project without tiles gets two by two, so call `embed` next.
        """
        with self.pipeline.edit("Allow several labels") as edit:
            if not edit.multi_label:
                edit.allow_several_labels()
                edit.set("unknown_above", None)  # distances are on another scale now
                framing = for_several_labels(edit.state.framing, len(self._catalog))
                edit.set("framing", framing.setting())

    @check_arguments
    def frame(
        self,
        *,
        region: Sequence[float] | None = None,
        tiles: int | Sequence[int] | None = None,
        channels: int | Sequence[int] | None = None,
        intensity: Sequence[float] | Literal["folder"] | None = None,
    ) -> None:
        """Set what the model sees, then call `embed`. An argument that is left out returns to its default.

        `region` is a box, as for `label`. `tiles` is their number along each side, or (columns, rows).
        `channels` is up to three, counted from 1. `intensity` is the stored values that become black and
        white in every image, or "folder" to measure them.
        """
        if isinstance(intensity, str):
            intensity = measure_intensity(self.folder, self._catalog.files.paths, channels)
        framing = Framing.of(region, tiles, channels, intensity)
        with self.pipeline.edit("Change what the model sees") as edit:
            check_size(framing, len(self._catalog))
            if framing.tiled != edit.state.framing.tiled and not edit.multi_label:
                edit.set("unknown_above", None)
            edit.set("framing", framing.setting())

    @check_arguments
    def add_examples_from(self, path: AnyPath) -> None:
        """Copy in another project's classes and examples. Its folder need not exist any more.

        A project that has no classes yet also takes over the other's settings, such as its model.
        """
        with Project.open(path) as other, self.pipeline.edit(f"Start from {Path(path).stem}") as edit:
            borrow(edit, self._catalog, other.pipeline)

    @check_arguments
    def add_class(self, name: str) -> None:
        with self.pipeline.edit(f"Add class {clean_name(name)}") as edit:
            edit.ensure_class(edit.unused_name(name))

    @check_arguments
    def describe(self, name: str, text: str) -> None:
        """Give a class, new or old, words for the model `siglip` to read in place of its name."""
        with self.pipeline.edit(f"Describe {clean_name(name)}") as edit:
            described = edit.ensure_class(name)
            stored = edit.state.classes.get(described.id)
            edit.change(stored, described._replace(description=clean_description(text)))

    @check_arguments
    def rename_class(self, name: str, new_name: str) -> None:
        with self.pipeline.edit(f"Rename {clean_name(name)}") as edit:
            renamed = edit.existing_class(name)
            if clean_name(new_name) != renamed.name:
                edit.change(renamed, renamed._replace(name=edit.unused_name(new_name)))

    @check_arguments
    def recolour_class(self, name: str, colour: str) -> None:
        """Give a class a colour, written as "#rrggbb"."""
        with self.pipeline.edit(f"Recolour {clean_name(name)}") as edit:
            recoloured = edit.existing_class(name)
            edit.change(recoloured, recoloured._replace(colour=clean_colour(colour)))

    @check_arguments
    def merge_classes(self, source: str, target: str) -> None:
        """Give the labels of `source` to `target`, and delete `source`."""
        with self.pipeline.edit(f"Merge {clean_name(source)} into {clean_name(target)}") as edit:
            merged, heir = edit.existing_class(source), edit.existing_class(target)
            if merged == heir:
                raise FewshotError(f"Cannot merge {source!r} into itself.")
            edit.remove_class(merged, heir)

    @check_arguments
    def delete_class(self, name: str) -> None:
        """Delete a class and its labels."""
        with self.pipeline.edit(f"Delete class {clean_name(name)}") as edit:
            edit.remove_class(edit.existing_class(name))

    @check_arguments
    def use(self, model: AnyPath | None = None, method: str | None = None) -> None:
        """Switch model or method, keeping every label. Call `embed` after switching model.

        A new model brings its own method, unless one is named, or was chosen before and suits it.
        Naming the present model folder again accepts weights that have changed in it.
        """
        if model and load_model(os.fspath(model)).reads_words:
            self.pipeline.may_download = True
            if self.pipeline.model_problem:
                self.pipeline.restart()
        with self.pipeline.edit("Switch model" if model else "Switch method") as edit:
            if model and (new := load_model(os.fspath(model))).name != edit.state.setting("model"):
                edit.set("model", new.name)
                edit.set_adapters(None)
                present = edit.state.setting("method")
                if present == self.pipeline.model.default_method or (new.heads and not new.head(present)):
                    method = method or new.default_method
            if model and WEIGHTS_FILE in changed_weights(edit.state, new):
                edit.set_adapters(None)  # they were trained for the other trunk
            if method:
                method_card(method)
                edit.set("method", method)
        if model and changed_weights((store := self.pipeline.store).state, new):
            store.set(**{WEIGHTS: with_weights(store.state, new)})
            self.pipeline.restart()

    @check_arguments
    def compare_methods(self, progress: Report = ignore) -> list[Trial]:
        """Cross-validate every method on the examples. The most accurate comes first."""
        self.pipeline.sync()
        validation, trials = cross_validation(self.pipeline.results()), []
        for name in METHODS:
            trials.append(validation.trial(name))
            progress(Progress("Comparing", len(trials), len(METHODS), "method"))
        return sorted(trials, key=lambda each: -each.right)

    @check_arguments
    def adapt(self, progress: Report = ignore) -> Adaptation:
        """Tune the trunk to this folder, and keep that, as one undo step, if held-out examples gain by it.

        It waits for the training, and for the folder to be embedded again. `progress` cancels it by raising.
        """
        adapting = AdaptationRun(self.pipeline)
        found = adapting.conclude(*adapting.run(progress))
        self.embed(progress)
        return found

    def remove_adaptation(self) -> None:
        """Go back to the model as it was before `adapt`, as one undo step. Call `embed` next."""
        with self.pipeline.edit("Remove the adaptation") as edit:
            edit.set_adapters(None)

    @check_arguments
    def set_unknown_threshold(self, novelty: float | None) -> None:
        """Make images with more novelty than this `unknown`. None restores the default."""
        if novelty is not None and not math.isfinite(novelty):
            raise FewshotError(f"The threshold must be a finite number, not {novelty}.")
        with self.pipeline.edit("Move the threshold for unknown") as edit:
            edit.set("unknown_above", None if novelty is None else float(novelty))

    @check_arguments
    def relink(self, folder: AnyPath) -> None:
        """Say where the folder has moved to. This is not an undo step."""
        files, store = scan(root := resolved(Path(folder))), self.pipeline.store
        store.set(folder=describe(store.database.file, root, files))
        self.pipeline.restart(root, files)

    def undo(self) -> bool:
        """Take back the last edit, also one from before the project was closed. False if there is none."""
        return self.pipeline.travel(back=True)

    def redo(self) -> bool:
        return self.pipeline.travel(back=False)

    @check_arguments
    def suggest(self, count: int) -> list[str]:
        """Return the paths most worth labelling next: typical, doubtful, and unlike each other."""
        return self._paths(self._review().suggestions(count))

    @check_arguments
    def search(self, text: str, count: int = 100) -> list[str]:
        """Return the paths that a text describes best, the best first. It needs the model `siglip`."""
        self.pipeline.require_readable()
        return self._paths(self._review().search(text, count))

    def groups(self) -> list[list[str]]:
        """Return candidate classes among the unknown images, or among all before there is an example.

        The largest comes first, and in each the most typical images.
        """
        return [self._paths(rows) for rows in self._review().groups()]

    def repeats(self) -> list[list[str]]:
        """Return groups of copies, near-copies and bursts. They may still differ in class, so look first."""
        return [self._paths(rows) for rows in self._review().repeats()]

    def suspects(self) -> dict[str, str]:
        """Return the examples that look like another class, with that class. The most doubtful comes first.

        With tiles or several labels, a yes that looks like a no gives "not " and its class.
        """
        found: dict[str, str] = {}
        for example, rival in self._review().suspects():
            found.setdefault(example.path, rival)
        return found

    @check_arguments
    def start_audit(
        self, target: float = 0.95, *, min_confidence: float | None = None, label: str | None = None
    ) -> Audit:
        """Freeze the predictions of at least `min_confidence`, of one class or all, and begin to check them.

        By default it takes as many as are likely to pass. An audit that is still open is stopped.
        """
        return auditing.start(self.pipeline, target, min_confidence, label)

    @check_arguments
    def answer_audit(self, name: str | bool | None) -> Audit:
        """Give the true class of the open audit's `question`, or None to skip it, which counts as wrong.

        With several labels an image, answer True or False: whether it shows the class `asks_about`.
        The answer that makes the audit pass also turns its predictions into `accepted` labels.
        """
        return auditing.answer(self.pipeline, name)

    @property
    def audits(self) -> list[Audit]:
        """Every attempt, the oldest first. Only the last can be open.

        After a pass it scans the folder, so that `holds` and `statement` are true of the present images.
        """
        self.pipeline.sync()
        if self.pipeline.store.state.setting("accepted_by"):  # an acceptance that has not been undone
            self.pipeline.refresh()
        return auditing.history(self.pipeline)

    def _listed(self, sources: Sources) -> list[Source]:
        """Return the sources, after scanning again if one of their paths holds another file now.

        The window means what it has shown, and its watcher does the scanning.
        """
        listed, images = list(each_source(sources)), self.pipeline.images
        if not self.pipeline.watcher and any(has_changed(images.catalog, each) for each in listed):
            images.take_scan(scan_if_there(self.folder))
        return listed

    def _review(self) -> Review:
        self.pipeline.sync()
        return Review(self.pipeline.results())

    def _paths(self, rows: Iterable[int]) -> list[str]:
        return [self._catalog.paths[row] for row in rows]


def open_folder(folder: Path) -> Project:
    """Open a folder's own project, which is made if it has none."""
    file = project_file_for(resolved(folder))
    return Project.open(file) if file.exists() else Project.create(file, folder)
