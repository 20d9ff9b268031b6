"""The one door for every edit, from the window, the command line or Python."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Self

from fewshot_gui.backbones import load_model
from fewshot_gui.errors import FewshotError
from fewshot_gui.methods import METHODS, method_card
from fewshot_gui.progress import Progress, Report, ignore
from fewshot_gui.project import auditing
from fewshot_gui.project.adapting import Adaptation, Adapting
from fewshot_gui.project.auditing import Audit
from fewshot_gui.project.classes import clean_colour, clean_name
from fewshot_gui.project.comparing import contest_on
from fewshot_gui.project.draft import Draft
from fewshot_gui.project.reviewing import Review
from fewshot_gui.project.snapshot import Picture, Prediction
from fewshot_gui.project.store import Store
from fewshot_gui.project.targets import Sources, Targets, find_row, label_targets, no_such_image
from fewshot_gui.project.workspace import Workspace
from fewshot_gui.training.trial import Trial

AnyPath = str | os.PathLike[str]


class Project:
    """A folder of images, its classes and its labels, saved in one file as they change.

    Get one from `create` or `open`. Each edit is one transaction and one undo step; one that raises changes
    nothing. Paths are relative to the folder, with "/", or absolute.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    @classmethod
    def create(
        cls, path: AnyPath, folder: AnyPath, *, model: AnyPath | None = None, method: str | None = None
    ) -> Self:
        """Start a project in a file that does not exist yet."""
        return cls(Workspace.create(Path(path), Path(folder), os.fspath(model) if model else None, method))

    @classmethod
    def open(cls, path: AnyPath) -> Self:
        return cls(Workspace.open(Path(path)))

    def close(self) -> None:
        self._workspace.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def folder(self) -> Path:
        return self._workspace.folder

    @property
    def classes(self) -> list[str]:
        """Their names, in the order of their bins."""
        self._workspace.sync()
        return [each.name for each in self._workspace.store.state.ordered_classes()]

    def embed(self, progress: Report = ignore) -> None:
        """Read the images that the cache does not hold, and wait for it.

        `progress` is called with an object that has `task`, `done` and `total`.
        """
        self._workspace.read(progress)

    def predictions(self) -> Sequence[Prediction]:
        """One per image, in order of path, computed as they are asked for. Later edits do not change them."""
        self._workspace.sync()
        return self._workspace.results()

    def prediction(self, path: AnyPath) -> Prediction:
        predictions, catalog = self.predictions(), self._workspace.intake.catalog
        if (row := find_row(catalog, os.fspath(path))) is None:
            raise no_such_image(catalog, os.fspath(path))
        return predictions[row]

    def label(self, paths: Sources, name: str) -> None:
        """Make images examples of a class, which is created if need be.

        Byte-identical files get the label too. An image from outside the folder is copied into the project.
        """
        self.label_many({name: paths})

    def label_many(
        self, labels: Mapping[str, Sources], *, on_unreadable: Callable[[str], None] | None = None
    ) -> None:
        """`label` for several classes, as one step.

        An outside file that cannot be read is an error, unless `on_unreadable` takes the message.
        """
        with self._workspace.edit("") as draft:
            count = label_targets(draft, self._workspace.intake.catalog, labels, on_unreadable)
            named = f" as {clean_name(next(iter(labels)))}" if len(labels) == 1 else ""
            draft.title = f"Label {images(count)}{named}"

    def unlabel(self, paths: Sources) -> None:
        """Take the labels off images, and off files identical to them. Their classes stay."""
        with self._workspace.edit("") as draft:
            targets = Targets(draft.state, self._workspace.intake.catalog)
            named = list(targets.resolve(paths))
            for target in (*named, *targets.identical_to(target.digest for target in named)):
                draft.unlabel(target.path)
            draft.title = f"Unlabel {images(len(named))}"

    def add_examples_from(self, path: AnyPath) -> None:
        """Copy in another project's classes and examples. Its folder need not exist any more.

        A project that has no classes yet also takes over the other's model and method.
        """
        with closing(Workspace.open(Path(path))) as other:
            bins = other.bins

            def pictures(paths: list[str]) -> Iterator[Picture]:
                for example in paths:
                    if data := other.example_copy(example):
                        yield Picture(example, data)

            labels = {each.name: pictures([example.path for example in each.examples]) for each in bins}
            with self._workspace.edit(f"Start from {Path(path).stem}") as draft:
                if not draft.state.classes:
                    _take_over_model(draft, other.store)
                for each in bins:
                    draft.ensure_class(each.name, each.colour)
                if not label_targets(draft, self._workspace.intake.catalog, labels, replace=False):
                    raise FewshotError(f"{path} has no examples. Label a few of its images first.")

    def add_class(self, name: str) -> None:
        with self._workspace.edit(f"Add class {clean_name(name)}") as draft:
            draft.ensure_class(draft.unused_name(name))

    def rename_class(self, name: str, new_name: str) -> None:
        with self._workspace.edit(f"Rename {clean_name(name)}") as draft:
            renamed = draft.existing_class(name)
            if clean_name(new_name) != renamed.name:
                draft.change(renamed, renamed._replace(name=draft.unused_name(new_name)))

    def recolour_class(self, name: str, colour: str) -> None:
        """`colour` is "#rrggbb"."""
        with self._workspace.edit(f"Recolour {clean_name(name)}") as draft:
            recoloured = draft.existing_class(name)
            draft.change(recoloured, recoloured._replace(colour=clean_colour(colour)))

    def merge_classes(self, source: str, target: str) -> None:
        """Give the labels of `source` to `target`, and delete `source`."""
        with self._workspace.edit(f"Merge {clean_name(source)} into {clean_name(target)}") as draft:
            merged, heir = draft.existing_class(source), draft.existing_class(target)
            if merged == heir:
                raise FewshotError(f"Cannot merge {source!r} into itself.")
            draft.remove_class(merged, heir)

    def delete_class(self, name: str) -> None:
        """Delete a class and its labels."""
        with self._workspace.edit(f"Delete class {clean_name(name)}") as draft:
            draft.remove_class(draft.existing_class(name))

    def use(self, model: AnyPath | None = None, method: str | None = None) -> None:
        """Switch model or method, keeping every label. Call `embed` after switching model.

        A new model brings its own method, unless one is named, or was chosen before and suits it.
        """
        with self._workspace.edit("Switch model" if model else "Switch method") as draft:
            if model and (new := load_model(os.fspath(model))).name != draft.state.setting("model"):
                draft.set("model", new.name)
                draft.set_adapters(None)
                present = draft.state.setting("method")
                if present == self._workspace.model.default_method or (new.heads and not new.head(present)):
                    method = method or new.default_method
            if method:
                method_card(method)
                draft.set("method", method)

    def compare_methods(self, progress: Report = ignore) -> list[Trial]:
        """Cross-validate every method on the examples. The most accurate comes first."""
        self._workspace.sync()
        contest, trials = contest_on(self._workspace), []
        for name in METHODS:
            trials.append(contest.trial(name))
            progress(Progress("Comparing", len(trials), len(METHODS), "method"))
        return sorted(trials, key=lambda each: -each.right)

    def adapt(self, progress: Report = ignore) -> Adaptation:
        """Tune the trunk to this folder, and keep that, as one undo step, if held-out examples gain by it.

        It waits for the training, and for the folder to be read again. `progress` cancels it by raising.
        """
        adapting = Adapting(self._workspace)
        found = adapting.conclude(*adapting.run(progress))
        self.embed(progress)
        return found

    def set_unknown_threshold(self, novelty: float | None) -> None:
        """Images with more novelty than this are `unknown`. None restores the default."""
        if novelty is not None and not math.isfinite(novelty):
            raise FewshotError(f"The threshold must be a finite number, not {novelty}.")
        with self._workspace.edit("Move the threshold for unknown") as draft:
            draft.set("unknown_above", None if novelty is None else float(novelty))

    def relink(self, folder: AnyPath) -> None:
        """Say where the folder has moved to. This is not an undo step."""
        self._workspace.relink(Path(folder))

    def undo(self) -> bool:
        """Take back the last edit, also one from before the project was closed. False if there is none."""
        return self._workspace.store.travel(back=True)

    def redo(self) -> bool:
        return self._workspace.store.travel(back=False)

    def suggest(self, count: int) -> list[str]:
        """The paths most worth labelling next: typical, doubtful, and unlike each other."""
        return self._paths(self._review().suggestions(count))

    def groups(self) -> list[list[str]]:
        """Candidate classes among the unknown images, or among all before there is an example.

        The largest comes first, and in each the most typical images.
        """
        return [self._paths(rows) for rows in self._review().groups()]

    def repeats(self) -> list[list[str]]:
        """Groups of copies, near-copies and bursts. They may still differ in class, so look first."""
        return [self._paths(rows) for rows in self._review().repeats()]

    def suspects(self) -> dict[str, str]:
        """The examples that look like another class, with that class. The most doubtful comes first."""
        return {example.path: rival for example, rival in self._review().suspects()}

    def start_audit(
        self, target: float = 0.95, *, min_confidence: float | None = None, label: str | None = None
    ) -> Audit:
        """Freeze the predictions of at least `min_confidence`, of one class or all, and begin to check them.

        By default it takes as many as are likely to pass. An audit that is still open is stopped.
        """
        return auditing.start(self._workspace, target, min_confidence, label)

    def answer_audit(self, name: str | None) -> Audit:
        """Give the true class of the open audit's `question`, or None to skip it, which counts as wrong.

        The answer that makes the audit pass also turns its predictions into `accepted` labels.
        """
        return auditing.answer(self._workspace, name)

    @property
    def audits(self) -> list[Audit]:
        """Every attempt, the oldest first. Only the last can be open."""
        return auditing.history(self._workspace)

    def _review(self) -> Review:
        self._workspace.sync()
        return Review(self._workspace)

    def _paths(self, rows: Iterable[int]) -> list[str]:
        return [self._workspace.intake.catalog.paths[row] for row in rows]


def _take_over_model(draft: Draft, other: Store) -> None:
    for key in ("model", "method", "unknown_above"):
        draft.set(key, other.state.setting(key))
    adapters = other.state.setting("adapters")
    draft.set_adapters(adapters and other.adapters(adapters))


def workspace_of(project: Project) -> Workspace:
    """For the package's own layers. It is a function so that it stays off the public class."""
    return project._workspace


def images(count: int) -> str:
    return f"{count:,} image{'s' * (count != 1)}"
