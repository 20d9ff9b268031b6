"""The requests of a project that finds objects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fewshot_gui.engine.requests import EditRequest, Query
from fewshot_gui.items import Box
from fewshot_gui.progress import Report
from fewshot_gui.project.edits import boxes
from fewshot_gui.project.object_folder import ObjectFolder
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.targets import Targets


@dataclass(frozen=True)
class StartFinding(EditRequest[None]):
    """Makes the project one of objects, as one undo step."""

    first: tuple[str, Box, str] | None = None  # an object's image, box and class

    def run(self, pipeline: Pipeline, report: Report) -> None:
        with pipeline.edit("Find objects") as edit:
            boxes.start_finding(edit)
            if self.first:
                targets, (path, box, name) = Targets(edit.state, pipeline.images.catalog), self.first
                (image,) = targets.resolve(path)
                boxes.add_object(edit, targets, image, box, name)


@dataclass(frozen=True)
class MarkDone(EditRequest[None]):
    """Marks an image as done, and confirms the objects that the user saw in it, whatever was found since."""

    path: str
    seen: Mapping[str, Sequence[str]]  # the classes of each unconfirmed object, by its path

    def run(self, pipeline: Pipeline, report: Report) -> None:
        catalog = boxes.object_folder(pipeline).catalog
        with pipeline.edit("Mark 1 image as done") as edit:
            targets = Targets(edit.state, catalog)
            (image,) = targets.resolve(self.path)
            boxes.set_done(edit, image)
            boxes.confirm_objects(edit, targets, self.seen)


@dataclass(frozen=True)
class ShowImage(Query[None]):
    """Says which whole image is on screen, so that its objects are found first."""

    path: str | None

    def run(self, pipeline: Pipeline, report: Report) -> None:
        if isinstance(pipeline.images, ObjectFolder):
            pipeline.images.show(self.path)
