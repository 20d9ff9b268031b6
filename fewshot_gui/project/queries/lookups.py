"""The window's small questions about one image, the metadata or the model.

A function that returns a function is the quick half of a job: what it returns may run on any thread.
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from fewshot_gui.backbones import EVERYDAY_MODELS, WORDS_MODEL, Cache, Model, load_model
from fewshot_gui.backbones.card import Card
from fewshot_gui.backbones.ensemble import Ensemble
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import decode, measure_intensity, read_raster
from fewshot_gui.items import Floats, counted
from fewshot_gui.items.column import Column
from fewshot_gui.items.framing import Pace
from fewshot_gui.items.replies import Details, FeatureChoice
from fewshot_gui.items.trials import ModelChoices
from fewshot_gui.methods import METHODS
from fewshot_gui.progress import Report, ignore
from fewshot_gui.project.features import numeric_columns, why_no_features
from fewshot_gui.project.pipeline import Pipeline

_TIMED_VIEWS = 4


def image_details(pipeline: Pipeline, row: int) -> Details:
    return pipeline.results().details(row)


def distances(pipeline: Pipeline, name: str | None) -> Floats:
    """Return each image's distance to the named class, or else to its own, shape [N]."""
    results = pipeline.results()
    return results.distances_to(results.classes.index(name) if name in results.classes else None)


def example_file(pipeline: Pipeline, path: str) -> bytes:
    """Return the bytes of an example, from its file or from the project's copy."""
    return pipeline.images.content(path)


def show_image(pipeline: Pipeline, path: str | None) -> None:
    """Note which whole image is on screen, so that its objects are found first."""
    pipeline.images.source.show(path)


def image_values(pipeline: Pipeline, row: int) -> dict[str, str]:
    """Return one row's text in each column that has some."""
    return pipeline.metadata.values(row)


def column_names(pipeline: Pipeline, *, of_files: bool = False) -> Callable[[], list[str]]:
    return pipeline.metadata.file_names if of_files else pipeline.metadata.names


def read_column(pipeline: Pipeline, name: str, report: Report = ignore) -> Callable[[], Column]:
    metadata = pipeline.metadata
    if name not in metadata.imported:
        return partial(metadata.column, name, report)
    column = metadata.column(name, report)  # from the database, which belongs to this thread
    return lambda: column


def feature_choice(pipeline: Pipeline) -> FeatureChoice:
    reason = why_no_features(pipeline.store.state)
    if reason:
        raise FewshotError(reason)
    fit = pipeline.results().fit
    useful = fit.features.columns_used if fit and fit.features else []
    return FeatureChoice(numeric_columns(pipeline.metadata), useful)


def embedding_speed(pipeline: Pipeline, file: Path) -> Callable[[], Pace]:
    """Return the work of measuring how fast this machine embeds a file."""
    pipeline.require_readable()
    return partial(measure_pace, pipeline.model, file)


def describe_channels(pipeline: Pipeline, file: Path) -> Callable[[], str]:
    def describe() -> str:
        values = read_raster(file).values
        return f"{file.name} has {counted(len(values), 'channel')} of {8 * values.itemsize} bits."

    return describe


def intensity_range(pipeline: Pipeline, channels: list[int] | None) -> Callable[[], tuple[float, float]]:
    """Return the work of measuring the values that should be black and white in the whole folder."""
    items = pipeline.images.items
    return partial(measure_intensity, items.folder, items.paths, channels)


def model_choices(pipeline: Pipeline) -> ModelChoices:
    models = {name: load_model(name) for name in (*EVERYDAY_MODELS, WORDS_MODEL)}
    return ModelChoices(
        models={name: model.summary for name, model in models.items()},
        megabytes={name: model.megabytes_to_ask_for for name, model in models.items()},
        words_model=WORDS_MODEL,
        methods={name: card.summary for name, card in METHODS.items()},
        default_method=Card.default_method,
    )


def measure_pace(model: Model, file: Path) -> Pace:
    """Return how long this machine takes to decode a file, and to embed one view of it."""
    with Ensemble(model, Cache(), ignore) as ensemble:
        start = time.perf_counter()
        image = decode(file).image
        views = [member.pixels(image) for member in model.members]
        decoding = time.perf_counter() - start
        finished = []  # the first round is slower, and is not timed
        for _ in range(1 + _TIMED_VIEWS):
            for member, pixels in enumerate(views):
                ensemble.run(pixels, member)
            finished.append(time.perf_counter())
    seconds = (finished[-1] - finished[0]) / _TIMED_VIEWS
    return Pace(decoding, seconds, 2 * sum(model.parts), model.card.size)
