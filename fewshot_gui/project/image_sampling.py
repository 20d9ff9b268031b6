"""Random samples of whole images in a project of objects, for a person to correct in full.

The found counts of every image are stored with the draw, because the finder then learns from the sample.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.errors import FewshotError
from fewshot_gui.items import ImageStatus, Mark, Mask, Rows
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.sampling import MOST_DRAWN, Contents, Sample
from fewshot_gui.review.shares import Numbers
from fewshot_gui.storage.draws import FOUND, add_sample, read_found, read_order, write_found


class CountedImages:
    """A project's files at one moment: which are done, and what each holds. Any thread may read it."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._results = pipeline.results()
        state, files = pipeline.store.state, pipeline.images.files
        status = pipeline.images.source.file_status
        self._border = state.settings.border
        self.class_ids = [class_.id for class_ in state.ordered_classes()]
        self.digests = files.digests.copy()
        self.readable: Mask = files.present.copy()
        self.readable[list(files.errors)] = False
        self.done: Mask = self.readable & (status == ImageStatus.DONE)
        self.unfinished: Mask = self.readable & ~self.done
        self.unsearched: Mask = self.readable & (status == ImageStatus.NOT_SEARCHED)
        self.contents = Contents(self.digests, self.readable)

    def counts(self, index: int) -> tuple[Numbers, Numbers]:
        """Return each file's objects of one class, and how many of them a person has named."""
        items, marks = self._results.items, self._results.predictions.of_class(index)[0]
        counted = (marks <= Mark.PREDICTED) & self._is_counted
        named = counted & (marks == Mark.CONFIRMED)
        found, by_person = (
            np.bincount(items.file_rows[rows], minlength=len(self.readable)).astype(float)
            for rows in (counted, named)
        )
        return found, by_person

    @cached_property
    def _is_counted(self) -> Mask:
        return self._results.items.is_counted(self._border)


@dataclass(frozen=True)
class ImageSample:
    """A sample of files, and what had been found in its population when it was started."""

    sample: Sample
    records: NDArray[np.void]  # of type FOUND

    def found(self, class_id: int, images: CountedImages) -> Numbers:
        """Return each file's count of a class before the draw, or NaN if it is outside the population."""
        own = self.records[self.records["class_id"] == class_id]
        pictures = images.contents.find(own["digest"])
        by_picture = np.zeros(len(images.contents.first_rows))
        by_picture[pictures[pictures >= 0]] = own["count"][pictures >= 0]
        return np.where(self.sample.population, images.contents.by_row(by_picture), np.nan)

    def finished(self, images: CountedImages) -> Mask:
        """Return the files that count as the sample: those of each draw, up to the first that is not done.

        A person may pass over a crowded image, so the ones that they finish after it are no random sample.
        """
        counted = np.zeros(len(images.done), bool)
        for draw in np.split(self.sample.drawn, self.sample.ends):
            counted[draw[np.logical_and.accumulate(images.done[draw])]] = True
        return counted

    def waiting(self, images: CountedImages) -> Rows:
        """Return the drawn files that are not done, in the order of drawing."""
        return self.sample.rows[self.sample.open_places(images.done, 0, len(self.sample.drawn))]


def stored_samples(pipeline: Pipeline, images: CountedImages) -> list[ImageSample]:
    """Return the project's samples of images, the newest first."""
    store = pipeline.store
    return [
        ImageSample(Sample(stored, read_order(store, stored), images.contents), read_found(store, stored))
        for stored in reversed(store.state.settings.image_samples)
    ]


def draw(pipeline: Pipeline, count: int) -> list[str]:
    """Draw up to `count` images that are not done, record that, and return them in the order of drawing.

    It goes on with the newest sample, unless images have joined the folder or been reopened since.
    """
    if not 1 <= count <= MOST_DRAWN:
        raise FewshotError(f"A sample holds from 1 to {MOST_DRAWN:,} images, not {count:,}.")
    images = CountedImages(pipeline)
    sample = next((newest.sample for newest in stored_samples(pipeline, images)), None)
    if not images.unfinished.any():
        return []
    if sample is None or (images.unfinished & ~sample.population).any():
        sample = _start_sample(pipeline, images)
    start, end = len(sample.drawn), sample.end_after(count, images.done)
    if end > start:
        with pipeline.store.changing_settings() as settings:
            others = (other for other in settings.image_samples if other.id != sample.stored.id)
            settings.image_samples = (*others, sample.drawn_to(end))
    rows = sample.rows[sample.open_places(images.done, start, end)]
    return [pipeline.images.files.paths[row] for row in rows.tolist()]


def waiting(pipeline: Pipeline) -> list[str]:
    """Return the images of the newest sample that are not done, in the order of drawing."""
    images = CountedImages(pipeline)
    samples = stored_samples(pipeline, images)
    rows = samples[0].waiting(images).tolist() if samples else []
    return [pipeline.images.files.paths[row] for row in rows]


def _start_sample(pipeline: Pipeline, images: CountedImages) -> Sample:
    order = images.digests[np.random.default_rng().permutation(np.flatnonzero(images.unfinished))]
    stored = add_sample(pipeline.store, order)
    records = [np.empty(0, FOUND)]
    for index, class_id in enumerate(images.class_ids):
        found = images.counts(index)[0]
        rows = np.flatnonzero(images.unfinished & (found > 0))
        columns = [images.digests[rows], np.full(len(rows), class_id), found[rows]]
        records.append(np.rec.fromarrays(columns, FOUND))
    write_found(pipeline.store, stored, np.concatenate(records))
    return Sample(stored, order, images.contents)
