"""The requests that read and change a project's metadata."""

from dataclasses import dataclass
from functools import partial

from fewshot_gui.engine.requests import Job, Query
from fewshot_gui.items.column import Column
from fewshot_gui.progress import Report
from fewshot_gui.project.pipeline import Pipeline


@dataclass(frozen=True)
class ColumnNames(Query[list[str]]):
    """The names of the columns, the imported first."""

    def run(self, pipeline: Pipeline, report: Report) -> Job[list[str]]:
        metadata = pipeline.metadata
        return Job(lambda report: metadata.names())


@dataclass(frozen=True)
class ReadColumn(Query[Column]):
    """One column, by row."""

    name: str

    def run(self, pipeline: Pipeline, report: Report) -> Column | Job[Column]:
        read = partial((metadata := pipeline.metadata).column, self.name)
        return read(report) if self.name in metadata.imported else Job(read)
