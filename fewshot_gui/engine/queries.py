"""The table of the queries and jobs that the window can send."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Concatenate, TypeVar

from fewshot_gui.engine.calls import Arguments, Call, CallKind, Cancelled, Reply
from fewshot_gui.engine.edits import edit
from fewshot_gui.exchange import offers, study_form, unattended
from fewshot_gui.exchange.formats.folders import class_folders_in
from fewshot_gui.exchange.metadata import tables_beside
from fewshot_gui.exchange.reading.annotations import AmbiguousSource
from fewshot_gui.items.counts import CountTable
from fewshot_gui.items.imported import Layout, Preview
from fewshot_gui.items.shares import ShareTable
from fewshot_gui.items.trials import Adaptation
from fewshot_gui.progress import Progress, Report, ignore
from fewshot_gui.project import Project, image_sampling, sampling
from fewshot_gui.project.edits import auditing, checking
from fewshot_gui.project.edits.adapting import AdaptationRun
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.queries import (
    camera_traps,
    comparing,
    lookups,
    outlining,
    plots,
    reviewing,
    verifying,
)
from fewshot_gui.project.queries.counting import measure_source
from fewshot_gui.project.queries.counts import ObjectCounts, suggest_images
from fewshot_gui.project.queries.plots import Plots
from fewshot_gui.project.queries.reviewing import Review
from fewshot_gui.project.queries.shares import Level, Shares
from fewshot_gui.storage import author

Subject = TypeVar("Subject")


def query(function: Callable[Concatenate[Pipeline, Arguments], Reply]) -> Callable[Arguments, Call[Reply]]:
    """Return a maker of calls to a quick function that only reads."""
    return lambda *args, **kwargs: Call(function, args, kwargs, CallKind.QUERY)


def job(
    prepare: Callable[Concatenate[Pipeline, Arguments], Callable[[], Call[Reply] | Reply]],
) -> Callable[Arguments, Call[Reply]]:
    """Return a maker of calls to slow work, for which edits need not wait.

    `prepare` takes what the work needs from the pipeline, and returns the work, which must not use the
    pipeline. The work returns the reply, or an edit that stores its result and then gives the reply.
    """
    return lambda *args, **kwargs: Call(prepare, args, kwargs, CallKind.JOB)


def _job_on(
    subject: Callable[[Pipeline], Subject], method: Callable[Concatenate[Subject, Arguments], Reply]
) -> Callable[Arguments, Call[Reply]]:
    """Return a maker of jobs that take a subject from the pipeline, and then call its method on a thread."""
    return lambda *args, **kwargs: Call(_bind, (subject, method, *args), kwargs, CallKind.JOB)


def _bind(
    pipeline: Pipeline,
    subject: Callable[[Pipeline], Any],
    method: Callable[..., Any],
    *args: Any,
    **kwargs: Any,
) -> Callable[[], Any]:
    return partial(method, subject(pipeline), *args, **kwargs)


def _review(pipeline: Pipeline) -> Review:
    return Review(pipeline.results())


def _plots(pipeline: Pipeline) -> Plots:
    return Plots(pipeline.results())


def _estimate_shares(
    pipeline: Pipeline, by: str | None, level: Level, counting: bool = False, volume: str | None = None
) -> Callable[[], ShareTable]:
    shares, measure = (
        Shares(pipeline, by, level),
        measure_source(pipeline, by, counting=counting, volume=volume),
    )
    return lambda: measure(shares.table())


def _estimate_counts(pipeline: Pipeline, by: str | None) -> Callable[[], CountTable]:
    return ObjectCounts(pipeline, by).table


def _adapt(pipeline: Pipeline, report: Report = ignore) -> Callable[[], Call[Adaptation]]:
    """Adapt the model while labelling goes on. A change of model or folder cancels the job."""
    adapting, images = AdaptationRun(pipeline), pipeline.images

    def report_unless_replaced(progress: Progress) -> None:
        if pipeline.images is not images:
            raise Cancelled
        report(progress)

    def train() -> Call[Adaptation]:
        weights, outcome = adapting.run(report_unless_replaced)
        return edit(lambda project: adapting.conclude(weights, outcome))()

    return train


def _start_outlining(pipeline: Pipeline, report: Report = ignore) -> Callable[[], Call[None]]:
    """Download and load the model while labelling goes on, and then have it outline the objects."""
    cache = pipeline.outlines.cache

    def load() -> Call[None]:
        cache.load_model(report)
        return edit(Project.outline_objects)()

    return load


def _find_classes(pipeline: Pipeline, roots: list[Path], layout: Layout) -> list[tuple[str, Path]] | Preview:
    """Return each class and its folder among dropped folders, or what the user must decide first."""
    try:
        return class_folders_in(roots, layout, Project(pipeline).classes)
    except AmbiguousSource as error:
        return error.preview


def _metadata_tables(pipeline: Pipeline) -> list[Path]:
    return tables_beside(pipeline.images.items.folder, pipeline.images.items.subfolders)


def _author_name(pipeline: Pipeline, new_name: str | None = None) -> str | None:
    """Return the name that new answers carry, after changing it if asked. It is no part of the project."""
    return author.author_name() if new_name is None else author.set_author_name(new_name)


suspects = _job_on(_review, Review.suspects)
groups = _job_on(_review, Review.groups)
search = _job_on(_review, Review.search)
largest_repeats = _job_on(Pipeline.results, reviewing.largest_repeats)
similar = _job_on(Pipeline.results, reviewing.most_similar)
side_by_side = _job_on(Pipeline.results, reviewing.side_by_side)
next_questions = query(verifying.next_questions)
single_questions = query(verifying.single_questions)
audits = query(auditing.history)
open_audit = query(auditing.open_audit)
forecast_audit = query(checking.forecast_audit)
images_to_finish = query(image_sampling.waiting)
suggested_images = query(suggest_images)
sample_to_label = query(sampling.count_answered_and_waiting)

chart = _job_on(_plots, Plots.chart)
histograms = _job_on(_plots, Plots.histograms)
rows_within = _job_on(_plots, Plots.within)
matrix = _job_on(_plots, Plots.matrix)
rows_between = _job_on(_plots, Plots.between)
heat_map = _job_on(_plots, Plots.heat)
odd_patches = _job_on(Pipeline.results, plots.odd_patches)
estimate_shares = job(_estimate_shares)
estimate_counts = job(_estimate_counts)

image_details = query(lookups.image_details)
distances = query(lookups.distances)
example_file = query(lookups.example_file)
show_image = query(lookups.show_image)
image_values = query(lookups.image_values)
feature_choice = query(lookups.feature_choice)
column_names = job(lookups.column_names)
read_column = job(lookups.read_column)
embedding_speed = job(lookups.embedding_speed)
describe_channels = job(lookups.describe_channels)
intensity_range = job(lookups.intensity_range)
model_choices = query(lookups.model_choices)

outliner_megabytes = query(outlining.megabytes_to_ask_for)
start_outlining: Callable[[], Call[None]] = job(_start_outlining)
outlines_in = job(outlining.outlines_in)
click_outline = job(outlining.click_outline)

should_offer_camera_traps = job(camera_traps.should_offer)
trap_settings = query(camera_traps.settings_and_columns)
study = query(study_form.fill_in)
study_lacks = query(study_form.lacking)
counts = query(camera_traps.counts)
visit_fields = query(camera_traps.visit_fields)
activity = job(camera_traps.activity)
read_stations = query(study_form.read_stations)

export_formats = query(offers.offer_formats)
describe_export = query(offers.describe_export)
metadata_tables = query(_metadata_tables)

compare_methods = job(comparing.compare_methods)
adaptation_forecast = _job_on(AdaptationRun, AdaptationRun.forecast)
adapt: Callable[[], Call[Adaptation]] = job(_adapt)
sort_unattended = job(unattended.start_sorting)
stop_sorting = query(unattended.stop_sorting)
find_classes = query(_find_classes)
author_name = query(_author_name)
