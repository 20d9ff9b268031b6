"""`Project`'s methods for giving and taking back answers."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from fewshot_gui.arguments import check_arguments
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import scan
from fewshot_gui.items import Box, counted
from fewshot_gui.items.replies import Answered
from fewshot_gui.items.shown import Shown
from fewshot_gui.project.base import AnyPath, ProjectBase
from fewshot_gui.project.edits.answers import (
    OnConflict,
    RollBack,
    give_answers,
    shown_answers,
    shown_guesses,
)
from fewshot_gui.project.edits.boxes import forget_boxes
from fewshot_gui.project.targets import Sources, Targets, require_row


class LabelMethods(ProjectBase):
    @property
    def multi_label(self) -> bool:
        return self._state.multi_label

    @check_arguments
    def label(self, paths: Sources, name: str, *, box: Sequence[float] | None = None) -> None:
        """Make images examples of a class, which is created if need be.

        Byte-identical files get the label too. An image from outside the folder is copied into the project.
        `box` says where the subject is, for a project that reads tiles: its left, top, right and bottom, as
        shares of the upright image. It is added to the boxes that the label has.
        In a project of objects, it adds an object.
        """
        boxes, paths = [] if box is None else [Box.of(box)], self._listed(paths)
        with self._edit() as edit:
            if not all(drawn.meets(edit.state.framing.region) for drawn in boxes):
                raise FewshotError("That box lies outside the region that the model sees. Widen the region.")
            give_answers(edit, self._items, {name: paths}, {}, boxes=boxes)

    @check_arguments
    def label_many(
        self, labels: Mapping[str, Sources], *, on_unreadable: Callable[[str], None] | None = None
    ) -> None:
        """Do what `label` does for several classes, as one step.

        An outside file that cannot be read is an error, unless `on_unreadable` takes the message.
        """
        labels = {name: self._listed(paths) for name, paths in labels.items()}
        with self._edit() as edit:
            give_answers(edit, self._items, labels, {}, on_unreadable=on_unreadable)

    @check_arguments
    def reject(self, paths: Sources, name: str) -> None:
        """Say that images do not show a class. That withdraws a yes to it, and leaves other answers."""
        paths = self._listed(paths)
        with self._edit() as edit:
            give_answers(edit, self._items, {}, {name: paths})

    @check_arguments
    def answer(
        self,
        yes: Mapping[str, Sources] | None = None,
        no: Mapping[str, Sources] | None = None,
        *,
        folders: Sequence[tuple[str, AnyPath]] = (),
        on_conflict: OnConflict = "ask",
        title: str = "",
    ) -> Answered:
        """Say yes and no to classes as one step, and skip the files that cannot be read.

        `folders` gives a class to every image in a folder. Where the answers contradict a person's earlier
        ones, `on_conflict` keeps or replaces those. With "ask", nothing is stored, unless it corrects a
        single image. `title` names the undo step.
        """
        yeses = {name: self._listed(paths) for name, paths in (yes or {}).items()}
        noes = {name: self._listed(paths) for name, paths in (no or {}).items()}
        for name, folder in folders:
            found = scan(Path(folder)).paths
            if not found:
                raise FewshotError(f"{folder} holds no images, so it gives no examples.")
            yeses.setdefault(name, []).extend(Path(folder, path) for path in found)
        yeses = {name: paths for name, paths in yeses.items() if paths}
        return self._answer_or_ask(yeses, noes, on_conflict, title)

    @check_arguments
    def toggle_label(self, paths: Sources, name: str, *, on_conflict: OnConflict = "ask") -> Answered:
        """Say yes to a class, or no if all the images are examples of it already."""
        answered = self.answer(yes={name: paths}, on_conflict=on_conflict)
        if answered.changed or answered.conflicts:
            return answered
        return self.answer(no={name: paths}, on_conflict=on_conflict)

    @check_arguments
    def move_label(
        self, paths: Sources, source: str, target: str, *, on_conflict: OnConflict = "ask"
    ) -> Answered:
        """Give images one class in place of another. With several labels, that includes a no to `source`."""
        listed = self._listed(paths)
        no = {source: listed} if self.multi_label else {}
        title = f"Move {self.pipeline.kind.count(len(listed))} to {target}"
        return self.answer({target: listed}, no, on_conflict=on_conflict, title=title)

    @check_arguments
    def confirm(self, paths: Sources | Shown) -> int:
        """Make the predictions for images a person's answers, and return how many images had any.

        With several labels an image, that includes the noes. A person's earlier answers stay.
        """
        shown = self._as_shown(paths)
        yes, no = shown_answers(shown)
        count = len(set().union(*yes.values(), *no.values()))
        title = f"Confirm {self.pipeline.kind.count(count)}"
        self._answer_or_ask(yes, no, "keep", title)
        return count

    @check_arguments
    def reject_predictions(self, paths: Sources | Shown) -> dict[str, list[str]]:
        """Say no to the classes that the model gives images, and return the paths of each such class."""
        guesses = shown_guesses(self._as_shown(paths))
        self._answer_or_ask({}, guesses, "keep")
        return guesses

    @check_arguments
    def unlabel(self, paths: Sources, name: str | None = None) -> None:
        """Take back all that was said of images and files identical to them, or only about one class."""
        paths = self._listed(paths)
        with self._edit() as edit:
            targets = self._withdraw(edit, paths, name)
            if name is None:
                for target in targets:
                    forget_boxes(edit, target)
            noun = self.pipeline.kind.noun if any(target.part for target in targets) else "image"
            edit.title = f"Unlabel {counted(len(targets), noun)}"

    def undo(self) -> bool:
        """Take back the last edit, also one from before the project was closed. False if there is none."""
        return self.pipeline.travel(back=True)

    def redo(self) -> bool:
        return self.pipeline.travel(back=False)

    def _answer_or_ask(
        self,
        yes: Mapping[str, Sources],
        no: Mapping[str, Sources],
        on_conflict: OnConflict,
        title: str = "",
    ) -> Answered:
        """Store answers as one undo step, skipping unreadable files.

        With "ask", store none if they contradict earlier ones, unless they correct a single image.
        """
        unreadable: list[str] = []
        try:
            with self._edit(title) as edit:
                items, keep = self._items, on_conflict == "keep"
                tally = give_answers(edit, items, yes, no, keep_earlier=keep, on_unreadable=unreadable.append)
                images, conflicts = len(tally.answered), len(tally.conflicts)
                if conflicts and on_conflict == "ask" and images > 1:
                    raise RollBack
                changed = any(edit.changes())
        except RollBack:
            return Answered(False, False, images, conflicts, (), {})
        return Answered(True, changed, images, conflicts, tuple(unreadable), tally.by_class)

    def _as_shown(self, paths: Sources | Shown) -> Shown:
        if isinstance(paths, Shown):
            return paths
        self.pipeline.sync()
        listed = self._listed(paths)
        targets = Targets(self.pipeline.store.state, self._items).resolve(listed)
        return self._show(np.array([require_row(self._items, target.path) for target in targets], np.int64))
