"""The requests for working with colleagues."""

from dataclasses import dataclass
from pathlib import Path

from fewshot_gui.engine.requests import EditRequest, Query
from fewshot_gui.exchange.colleagues import Disagreement, Merged, Unsettled, merge_project
from fewshot_gui.progress import Report
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.storage.author import author_name, set_author_name


@dataclass(frozen=True)
class MergeProject(EditRequest[Merged | Unsettled]):
    """Takes in another project file, or changes nothing and replies with what must be settled first."""

    file: Path
    taken: frozenset[Disagreement] | None = None  # those that are settled in the colleague's favour

    def run(self, pipeline: Pipeline, report: Report) -> Merged | Unsettled:
        pipeline.refresh(report)
        try:
            return merge_project(
                pipeline, self.file, None if self.taken is None else self.taken.__contains__, report
            )
        except Unsettled as unsettled:
            return unsettled


@dataclass(frozen=True)
class AuthorName(Query[str | None]):
    """The name that new answers carry."""

    def run(self, pipeline: Pipeline, report: Report) -> str | None:
        return author_name()


@dataclass(frozen=True)
class SetAuthorName(EditRequest[str | None]):
    name: str

    def run(self, pipeline: Pipeline, report: Report) -> str | None:
        return set_author_name(self.name)
