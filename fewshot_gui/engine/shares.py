"""The requests for random samples and shares."""

from dataclasses import dataclass

from fewshot_gui.engine.requests import EditRequest, Job, Query
from fewshot_gui.progress import Report
from fewshot_gui.project import sampling
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.queries.shares import Level, Shares, ShareTable


@dataclass(frozen=True)
class EstimateShares(Query[ShareTable]):
    by: str | None
    level: Level

    def run(self, pipeline: Pipeline, report: Report) -> Job[ShareTable]:
        shares = Shares(pipeline, self.by, self.level)
        return Job(lambda report: shares.table())


@dataclass(frozen=True)
class DrawSample(EditRequest[list[str]]):
    """Draws images at random, and replies with their paths."""

    count: int

    def run(self, pipeline: Pipeline, report: Report) -> list[str]:
        return sampling.draw(pipeline, self.count, report)


@dataclass(frozen=True)
class SampleToLabel(Query[list[str]]):
    """The paths of the newest sample that still need an answer."""

    def run(self, pipeline: Pipeline, report: Report) -> list[str]:
        return sampling.waiting(pipeline)
