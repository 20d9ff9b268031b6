"""The requests that read and change a project's metadata."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fewshot_gui.engine.requests import EditRequest, Job, Query
from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.annotations import AmbiguousSource, Preview
from fewshot_gui.exchange.metadata import ImportedMetadata, import_metadata
from fewshot_gui.items.column import Column
from fewshot_gui.progress import Report
from fewshot_gui.project import Project
from fewshot_gui.project.features import numeric_columns, why_no_features
from fewshot_gui.project.metadata import PIXEL_SIZE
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


@dataclass(frozen=True)
class ImageValues(Query[dict[str, str]]):
    """One row's text in each column that has some."""

    row: int

    def run(self, pipeline: Pipeline, report: Report) -> dict[str, str]:
        return pipeline.metadata.values(self.row)


@dataclass(frozen=True)
class FeatureChoice:
    columns: list[str]  # that hold numbers, true size first
    telling: list[str]  # those in use that tell the classes apart


@dataclass(frozen=True)
class OfferFeatures(Query[FeatureChoice]):
    def run(self, pipeline: Pipeline, report: Report) -> FeatureChoice:
        if reason := why_no_features(pipeline.store.state):
            raise FewshotError(reason)
        features = fit.features if (fit := pipeline.results().fit) else None
        return FeatureChoice(numeric_columns(pipeline.metadata), features.telling if features else [])


@dataclass(frozen=True)
class ImportMetadata(EditRequest[ImportedMetadata | Preview]):
    """Imports a table, or changes nothing and returns what the user must decide first."""

    source: Path
    key_column: str | None = None

    def run(self, pipeline: Pipeline, report: Report) -> ImportedMetadata | Preview:
        try:
            return import_metadata(Project(pipeline), self.source, key_column=self.key_column, report=report)
        except AmbiguousSource as error:
            return error.preview


@dataclass(frozen=True)
class SetPixelSize(EditRequest[None]):
    """Says how many micrometres a pixel is, for scale bars. None leaves them in pixels."""

    micrometres: float | None

    def run(self, pipeline: Pipeline, report: Report) -> None:
        with pipeline.edit("Set the size of a pixel") as edit:
            edit.set(PIXEL_SIZE, self.micrometres)


@dataclass(frozen=True)
class UseFeatures(EditRequest[None]):
    names: tuple[str, ...]

    def run(self, pipeline: Pipeline, report: Report) -> None:
        Project(pipeline).use_features(self.names, report)


@dataclass(frozen=True)
class RemoveColumns(EditRequest[None]):
    names: tuple[str, ...]

    def run(self, pipeline: Pipeline, report: Report) -> None:
        Project(pipeline).remove_metadata(self.names)
