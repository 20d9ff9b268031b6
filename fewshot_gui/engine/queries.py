"""The requests that read a project."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from fewshot_gui.engine.requests import Job, Query, Reply
from fewshot_gui.errors import FewshotError
from fewshot_gui.index.pace import Pace, measure_pace
from fewshot_gui.methods import METHODS
from fewshot_gui.prediction.predictions import Floats, Rows
from fewshot_gui.progress import Progress, Report
from fewshot_gui.project.edits import auditing
from fewshot_gui.project.edits.adapting import AdaptationRun, Forecast
from fewshot_gui.project.labelled_folder import LabelledFolder
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.queries.comparing import cross_validation
from fewshot_gui.project.queries.plots import Plots
from fewshot_gui.project.queries.reviewing import Review
from fewshot_gui.project.queries.similar import most_similar
from fewshot_gui.project.results import Results
from fewshot_gui.training.trial import Trial

Arguments = ParamSpec("Arguments")
Source = TypeVar("Source")


@dataclass(frozen=True)
class _MethodQuery(Query[Reply]):
    source: Callable[[Pipeline], object]
    method: Callable[..., Reply]
    args: tuple[object, ...]
    kwargs: dict[str, object]
    is_quick: bool

    def run(self, pipeline: Pipeline, report: Report) -> Reply | Job[Reply]:
        call = partial(self.method, self.source(pipeline), *self.args, **self.kwargs)
        return call() if self.is_quick else Job(lambda report: call())


def _query(
    source: Callable[[Pipeline], Source],
    method: Callable[Concatenate[Source, Arguments], Reply],
    *,
    quick: bool = False,
) -> Callable[Arguments, Query[Reply]]:
    """Return a constructor of requests that make `source` and call its `method`, as a job unless `quick`."""
    return lambda *args, **kwargs: _MethodQuery(source, method, args, kwargs, quick)


def _pipeline(pipeline: Pipeline) -> Pipeline:
    return pipeline


def _review(pipeline: Pipeline) -> Review:
    return Review(pipeline.results())


def _plots(pipeline: Pipeline) -> Plots:
    return Plots(pipeline.results())


def _largest_repeats(review: Review, count: int) -> list[Rows]:
    return sorted(review.repeats(), key=len, reverse=True)[:count]


def _distances(results: Results, name: str | None) -> Floats:
    """Return each image's distance to the named class, or else to its own, shape [N]."""
    return results.distances_to(results.classes.index(name) if name in results.classes else None)


suggestions = _query(_review, Review.suggestions)
suspects = _query(_review, Review.suspects)
groups = _query(_review, Review.groups)
largest_repeats = _query(_review, _largest_repeats)
search = _query(_review, Review.search)
similar = _query(Pipeline.results, most_similar)
chart = _query(_plots, Plots.chart)
histograms = _query(_plots, Plots.histograms)
rows_within = _query(_plots, Plots.within)
matrix = _query(_plots, Plots.matrix)
rows_between = _query(_plots, Plots.between)
heat_map = _query(_plots, Plots.heat)
adaptation_forecast: Callable[[], Query[Forecast]] = _query(AdaptationRun, AdaptationRun.forecast)
image_details = _query(Pipeline.results, Results.details, quick=True)
distances = _query(Pipeline.results, _distances, quick=True)
example_file = _query(attrgetter("images"), LabelledFolder.content, quick=True)
audits = _query(_pipeline, auditing.history, quick=True)
plan_audit = _query(_pipeline, auditing.plan, quick=True)


@dataclass(frozen=True)
class EmbeddingSpeed(Query[Pace]):
    """How fast this machine embeds a file."""

    file: Path

    def run(self, pipeline: Pipeline, report: Report) -> Job[Pace]:
        pipeline.require_readable()
        model, folder = pipeline.model, pipeline.predictor.embeddings.folder
        return Job(lambda report: measure_pace(model, folder, self.file))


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
