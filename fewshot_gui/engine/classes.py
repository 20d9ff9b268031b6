"""The requests that arrange classes, compare two of them, and tag images."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from fewshot_gui.engine.requests import EditRequest, Job, Query
from fewshot_gui.prediction.predictions import Rows
from fewshot_gui.progress import Report
from fewshot_gui.project import Project
from fewshot_gui.project.edits.arranging import arrange
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.queries.pairs import rows_most_like


@dataclass(frozen=True)
class Arrange(EditRequest[None]):
    """Puts some classes first and gives some a group, as one undo step."""

    title: str
    first: Sequence[str] = ()
    parents: Mapping[str, str | None] = field(default_factory=dict)

    def run(self, pipeline: Pipeline, report: Report) -> None:
        with pipeline.edit(self.title) as edit:
            arrange(edit, self.first, self.parents)


@dataclass(frozen=True)
class SideBySide(Query[tuple[Rows, Rows]]):
    """The images of two classes, each beginning with those that are most like the other."""

    one: str
    other: str

    def run(self, pipeline: Pipeline, report: Report) -> Job[tuple[Rows, Rows]]:
        results, one, other = pipeline.results(), self.one, self.other
        return Job(lambda report: (rows_most_like(results, one, other), rows_most_like(results, other, one)))


@dataclass(frozen=True)
class ToggleTag(EditRequest[bool]):
    """Tags images, or takes the tag off if all of them have it. The reply is whether they have it now.

    The engine decides which, since a key may be pressed before the window has seen the last one's effect.
    """

    name: str
    paths: Collection[str]

    def run(self, pipeline: Pipeline, report: Report) -> bool:
        project, before = Project(pipeline), pipeline.images.tags
        project.tag(self.paths, self.name)
        if unchanged := pipeline.images.tags is before:
            project.untag(self.paths, self.name)
        return not unchanged
