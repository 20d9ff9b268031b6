"""The requests that read a project."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.engine.records import METHODS, Audit, Details, Forecast, Pace, Rows, Trial
from fewshot_gui.engine.requests import Job, Query, Reply
from fewshot_gui.errors import FewshotError
from fewshot_gui.index.pace import measure_pace
from fewshot_gui.progress import Progress, Report
from fewshot_gui.project import auditing
from fewshot_gui.project.adapting import AdaptationRun
from fewshot_gui.project.comparing import cross_validation
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.plots import Plots
from fewshot_gui.project.reviewing import Review

Arguments = ParamSpec("Arguments")
Source = TypeVar("Source")


@dataclass(frozen=True)
class _JobQuery(Query[Reply]):
    source: Callable[[Pipeline], object]
    method: Callable[..., Reply]
    args: tuple[object, ...]
    kwargs: dict[str, object]

    def run(self, pipeline: Pipeline, report: Report) -> Job[Reply]:
        source = self.source(pipeline)
        return Job(lambda report: self.method(source, *self.args, **self.kwargs))


def _job(
    source: Callable[[Pipeline], Source], method: Callable[Concatenate[Source, Arguments], Reply]
) -> Callable[Arguments, Query[Reply]]:
    """Return a constructor of requests that make `source` at once, and call its `method` as a job."""
    return lambda *args, **kwargs: _JobQuery(source, method, args, kwargs)


def _review(pipeline: Pipeline) -> Review:
    return Review(pipeline.results())


def _plots(pipeline: Pipeline) -> Plots:
    return Plots(pipeline.results())


def _largest_repeats(review: Review, count: int) -> list[Rows]:
    return sorted(review.repeats(), key=len, reverse=True)[:count]


suggestions = _job(_review, Review.suggestions)
suspects = _job(_review, Review.suspects)
groups = _job(_review, Review.groups)
largest_repeats = _job(_review, _largest_repeats)
search = _job(_review, Review.search)
chart = _job(_plots, Plots.chart)
histograms = _job(_plots, Plots.histograms)
rows_within = _job(_plots, Plots.within)
matrix = _job(_plots, Plots.matrix)
rows_between = _job(_plots, Plots.between)
heat_map = _job(_plots, Plots.heat)
adaptation_forecast: Callable[[], Query[Forecast]] = _job(AdaptationRun, AdaptationRun.forecast)


@dataclass(frozen=True)
class ImageDetails(Query[Details]):
    """One image's distances and nearest examples."""

    row: int

    def run(self, pipeline: Pipeline, report: Report) -> Details:
        return pipeline.results().details(self.row)


@dataclass(frozen=True)
class ExampleFile(Query[bytes]):
    """The bytes of an example's file, or of the project's copy of it."""

    path: str

    def run(self, pipeline: Pipeline, report: Report) -> bytes:
        return pipeline.images.content(self.path)


@dataclass(frozen=True)
class Distances(Query[NDArray[np.float32]]):
    """Each image's distance to the named class, or else to its own, shape [N]."""

    name: str | None

    def run(self, pipeline: Pipeline, report: Report) -> NDArray[np.float32]:
        indices = {each.name: index for index, each in enumerate(pipeline.images.classes)}
        return pipeline.results().distances_to(indices.get(self.name or ""))


@dataclass(frozen=True)
class EmbeddingSpeed(Query[Pace]):
    """How fast this machine embeds a file."""

    file: Path

    def run(self, pipeline: Pipeline, report: Report) -> Job[Pace]:
        pipeline.require_readable()
        model, folder = pipeline.model, pipeline.predictor.embeddings.folder
        return Job(lambda report: measure_pace(model, folder, self.file))


@dataclass(frozen=True)
class LastAudit(Query[Audit | None]):
    def run(self, pipeline: Pipeline, report: Report) -> Audit | None:
        return next(reversed(auditing.history(pipeline)), None)


@dataclass(frozen=True)
class PlanAudit(Query[auditing.Plan]):
    """What an audit with these settings would cover."""

    target: float
    min_confidence: float | None
    label: str | None

    def run(self, pipeline: Pipeline, report: Report) -> auditing.Plan:
        return auditing.plan(pipeline, self.target, self.min_confidence, self.label)


@dataclass(frozen=True)
class Comparison(Progress):
    """The results of `CompareMethods`: so far, as its progress, and in full, as its reply."""

    trials: tuple[Trial, ...] = ()
    failures: tuple[tuple[str, str], ...] = ()  # (method, reason)


@dataclass(frozen=True)
class CompareMethods(Query[Comparison]):
    """Cross-validates each method on the examples, beginning with the one in use."""

    def run(self, pipeline: Pipeline, report: Report) -> Job[Comparison]:
        validation, in_use = cross_validation(pipeline.results()), pipeline.choice.method

        def work(report: Report) -> Comparison:
            now = Comparison("", 0, len(METHODS), "method")
            for done, method in enumerate(sorted(METHODS, key=lambda name: name != in_use)):
                report(now := replace(now, task=f"Trying {method}", done=done))
                try:
                    now = replace(now, trials=(*now.trials, validation.trial(method)))
                except FewshotError as error:
                    if method == in_use:  # there is nothing to compare the others with
                        raise
                    now = replace(now, failures=(*now.failures, (method, str(error))))
            return now

        return Job(work)
