"""`Project`'s methods for the outlines of objects."""

from collections.abc import Sequence

import numpy as np

from fewshot_gui.arguments import check_arguments
from fewshot_gui.errors import FewshotError
from fewshot_gui.items.objects import Size
from fewshot_gui.items.outline import BORDER_RULES, Outline
from fewshot_gui.progress import Report, ignore
from fewshot_gui.project.base import AnyPath, ProjectBase
from fewshot_gui.project.edits import boxes
from fewshot_gui.project.targets import Targets


class OutlineMethods(ProjectBase):
    @check_arguments
    def outline_objects(self, progress: Report = ignore) -> None:
        """Outline and measure every object from its box, and from now on those that are added.

        The first use downloads the model, 156 MB. It never changes a person's outline, and is no undo step.
        """
        pipeline = self.pipeline
        boxes.require_objects(pipeline)
        pipeline.outlines.cache.load_model(progress)
        with pipeline.store.changing_settings() as settings:
            settings.outlines = True
        if self._is_blocking:
            pipeline.refresh(progress)
            pipeline.outlines.complete(pipeline.images.items, range(len(pipeline.images.files)), progress)

    def stop_outlining(self) -> None:
        """Do without the model's outlines. A person's stay."""
        with self.pipeline.store.changing_settings() as settings:
            settings.outlines = False

    @check_arguments
    def set_outline(
        self, path: AnyPath, outline: Outline | Sequence[Sequence[float]], name: str | None = None
    ) -> str:
        """Give an object your outline, as the x and y of a polygon's corners in pixels, and return its path.

        Its box becomes the outline's, and a predicted class is confirmed. With the path of an image, this
        adds an object of the class `name`.
        """
        boxes.require_objects(self.pipeline)
        paths = self._listed(path)
        results = None if name else self.drain()
        with self._edit("Outline an object") as edit:
            targets = Targets(edit.state, self.pipeline.images.items)
            (target,), (image,) = targets.resolve(paths), targets.images(paths)
            pixels = _as_outline(outline, targets.size(image))
            if target.part:
                row = results.items.row(target.path) if results else None
                predicted = boxes.likeliest_classes(results, row) if results and row is not None else []
                classes = [edit.ensure_class(name).name] if name else predicted
                target = boxes.move_object(edit, targets, target, pixels.box, classes)
                boxes.confirm_objects(edit, targets, {target.path: classes})
            elif name:
                target = targets.boxed(image, pixels.box)
            else:
                raise FewshotError(f"{image.path} is an image. Give the new object a class with `name`.")
            item = edit.item(*target)
            if name:
                edit.answer(item, edit.ensure_class(name))
            edit.set_outline(item, pixels)
        return target.path

    @check_arguments
    def set_border_rule(self, rule: str) -> None:
        """Say which objects at the border are counted: "all", "two-sides", or only the "whole" ones."""
        if rule not in BORDER_RULES:
            raise FewshotError(f"There is no border rule {rule!r}. Choose one of {', '.join(BORDER_RULES)}.")
        boxes.require_objects(self.pipeline)
        with self._edit("Set the rule for the border") as edit:
            edit.settings.border = rule


def _as_outline(given: Outline | Sequence[Sequence[float]], size: Size) -> Outline:
    from fewshot_gui.outlines.polygons import from_polygons

    if isinstance(given, Outline):
        outline = given.resized(size)
    elif len(given) >= 3 and all(len(corner) == 2 and np.isfinite(corner).all() for corner in given):
        outline = from_polygons([np.array(given, np.float64)], size)
    else:
        raise FewshotError("An outline needs three or more corners, each an x and a y in pixels.")
    if outline is None:
        raise FewshotError(f"The outline holds no pixel of the image, which is {size[0]} by {size[1]}.")
    return outline
