"""`Project`'s methods for giving and taking back answers."""

from collections.abc import Callable, Mapping, Sequence

from fewshot_gui.arguments import check_arguments
from fewshot_gui.errors import FewshotError
from fewshot_gui.items import Box
from fewshot_gui.project.base import ProjectBase
from fewshot_gui.project.choice import for_several_labels
from fewshot_gui.project.edits.answers import give_answers
from fewshot_gui.project.edits.boxes import forget_boxes
from fewshot_gui.project.targets import Sources, Targets, count_images


class LabelMethods(ProjectBase):
    @property
    def multi_label(self) -> bool:
        self.pipeline.sync()
        return self.pipeline.store.state.multi_label

    @check_arguments
    def label(self, paths: Sources, name: str, *, box: Sequence[float] | None = None) -> None:
        """Make images examples of a class, which is created if need be.

        Byte-identical files get the label too. An image from outside the folder is copied into the project.
        `box` says where the subject is, for a project that reads tiles: its left, top, right and bottom, as
        shares of the upright image. It is added to the boxes that the label has.
        In a project of objects, it adds an object.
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
                if edit.state.objects and only is None:
                    forget_boxes(edit, target)
            edit.title = f"Unlabel {count_images(len(named), objects=any(each.part for each in named))}"

    def allow_several_labels(self) -> None:
        """Make each class a question of its own: yes, no or not asked. Every label becomes a yes.

        A project without tiles gets two by two, so call `embed` next.
        """
        with self.pipeline.edit("Allow several labels") as edit:
            if not edit.multi_label:
                edit.allow_several_labels()
                edit.set("unknown_above", None)  # distances are on another scale now
                if not edit.state.objects:
                    edit.set("framing", for_several_labels(edit.state.framing, len(self._catalog)).setting())

    def undo(self) -> bool:
        """Take back the last edit, also one from before the project was closed. False if there is none."""
        return self.pipeline.travel(back=True)

    def redo(self) -> bool:
        return self.pipeline.travel(back=False)
