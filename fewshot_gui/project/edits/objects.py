"""`Project`'s methods for finding objects, and for correcting their boxes."""

from collections.abc import Sequence

from fewshot_gui.arguments import check_arguments
from fewshot_gui.errors import FewshotError
from fewshot_gui.items import Box, counted
from fewshot_gui.items.shown import Shown
from fewshot_gui.progress import Report, ignore
from fewshot_gui.project.base import AnyPath, ProjectBase
from fewshot_gui.project.edits import boxes
from fewshot_gui.project.targets import Sources, Targets


class ObjectMethods(ProjectBase):
    @check_arguments
    def start_finding_objects(self, first: tuple[AnyPath, str, Sequence[float]] | None = None) -> None:
        """Make a project of whole images one of objects. `first` is an object's image, class and box."""
        with self._edit("Find objects") as edit:
            boxes.start_finding(edit)
            if first:
                path, name, box = first
                targets = Targets(edit.state, self._items)
                (image,) = targets.resolve(path)
                boxes.add_object(edit, targets, image, Box.of(box), name)

    def stop_finding_objects(self) -> None:
        """Make a project of objects one of whole images again. It must have no boxes."""
        with self._edit("Stop finding objects") as edit:
            if any(edit.state.box_items.values()):
                raise FewshotError("This project has boxes. Delete them, or undo back to before the first.")
            edit.settings.objects = None
            edit.settings.unknown_above = None

    @check_arguments
    def find_objects(self, progress: Report = ignore) -> None:
        """Learn from the boxes, search every image that is not done, and embed what is found.

        Call it again after corrections. It never moves or removes a person's box.
        """
        boxes.require_objects(self.pipeline)
        self.pipeline.prepare_to_embed()
        folder = self.pipeline.images
        folder.locate()
        folder.source.require_examples()
        folder.embed(progress, search_again=True)

    @check_arguments
    def delete_objects(self, paths: Sources) -> None:
        """Say that boxes hold no object. They are remembered as background, and are not found again."""
        boxes.require_objects(self.pipeline)
        paths = self._listed(paths)
        with self._edit() as edit:
            named = list(Targets(edit.state, self._items).resolve(paths))
            for target in named:
                boxes.delete_object(edit, target)
            edit.title = f"Delete {self.pipeline.kind.count(len(named))}"

    @check_arguments
    def move_object(self, path: AnyPath, box: Sequence[float]) -> str:
        """Give an object another box, and return its new path. That confirms a predicted class."""
        boxes.require_objects(self.pipeline)
        edges, paths = Box.of(box), self._listed(path)
        results = self.drain()
        with self._edit("Move a box") as edit:
            targets = Targets(edit.state, self._items)
            (target,) = targets.resolve(paths)
            row = results.items.row(target.path)
            predicted = [] if row is None else boxes.likeliest_classes(results, row)
            return boxes.move_object(edit, targets, target, edges, predicted).path

    @check_arguments
    def mark_done(
        self, paths: Sources, done: bool = True, *, confirm: bool = True, shown: Shown | None = None
    ) -> None:
        """Say that images have all their objects boxed, so that the rest is background. Or take that back.

        The found objects in them are confirmed, each with its nearest class. Without `confirm`, they go.
        With `shown`, only the objects that a person saw are confirmed, whatever was found since.
        """
        boxes.require_objects(self.pipeline)
        paths = self._listed(paths)
        results = self.drain() if done and confirm and not shown else None
        with self._edit() as edit:
            targets = Targets(edit.state, self._items)
            named = list(targets.resolve(paths))
            for image in named:
                boxes.set_done(edit, image, done=done)
                if results is not None:
                    boxes.confirm_objects(edit, targets, boxes.unconfirmed_objects(results, image))
            if done and confirm and shown:
                boxes.confirm_objects(edit, targets, boxes.unconfirmed_among(shown))
            edit.title = f"Mark {counted(len(named), 'image')} as {'done' if done else 'not done'}"
