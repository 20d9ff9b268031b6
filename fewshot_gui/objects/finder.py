"""The finder: fitted to a few boxed images, it boxes the objects of any other."""

import copy
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from fewshot_gui.backbones import Cache
from fewshot_gui.backbones.devices import usable_cores
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import AUTOMATIC, Display, UnreadableImage
from fewshot_gui.objects.decoding import decode_boxes
from fewshot_gui.objects.features import Features
from fewshot_gui.objects.geometry import as_array
from fewshot_gui.objects.head import MEMBERS, Head, train
from fewshot_gui.objects.records import COUNTED, BoxedImage, Floats, Found
from fewshot_gui.objects.samples import Samples, join, sample, without_lookalikes
from fewshot_gui.objects.scale import Scale
from fewshot_gui.objects.targets import targets
from fewshot_gui.objects.threshold import USUAL, choose_threshold, rescale
from fewshot_gui.objects.tokens import Picture, Tokens, TokenStore
from fewshot_gui.objects.views import Frame, View, random_frame, recolour
from fewshot_gui.progress import Progress, Report, ignore

A, B = TypeVar("A"), TypeVar("B")

MAX_IMAGES = 60
"""The most boxed images that one fit learns from."""

_CROPS = 40
_FIT_STEPS = 400
_UPDATE_STEPS = 60
_MAX_PATCHES = 60_000
_CHANGED_WEIGHT = 3.0


@dataclass(frozen=True)
class _Seen:
    """The views of one boxed image."""

    size: tuple[int, int]
    views: tuple[View, ...]  # the levels, then the crops
    held_out: int = -1


@dataclass(frozen=True)
class _Fit:
    """All that a search needs, and what an update starts from. It is replaced, never changed."""

    scale: Scale
    features: Features
    head: Head
    threshold: float = USUAL
    seen: dict[Path | bytes, _Seen] = field(default_factory=dict)
    samples: dict[BoxedImage, Samples] = field(default_factory=dict)

    @torch.no_grad()
    def boxes(self, levels: Sequence[Tokens], member: int | None = None) -> tuple[Floats, Floats]:
        """Return the boxes and raw scores of the whole ensemble, or of one member."""
        answers = []
        for tokens in levels:
            output: Tensor = self.head(self.features(tokens))
            output[..., 0].sigmoid_()
            answers.append((tokens.grid, (output.mean(0) if member is None else output[member]).numpy()))
        return decode_boxes(answers)


class Finder:
    """Boxes objects of any class. One thread at a time may fit or update it, while others search."""

    def __init__(self, cache: Cache, display: Display = AUTOMATIC) -> None:
        self._cache = cache
        self._display = display
        self._store: TokenStore | None = None
        self._fit: _Fit | None = None

    @property
    def is_fitted(self) -> bool:
        return self._fit is not None

    def fit(self, images: Sequence[BoxedImage], report: Report = ignore) -> None:
        """Learn afresh, in some seconds. The same images give the same finder.

        Unreadable images are left out. If `report` cancels it, the finder stays as it was.
        """
        self._fit = self._learn(images, _CROPS, _FIT_STEPS, report)

    def update(self, images: Sequence[BoxedImage], report: Report = ignore) -> None:
        """Follow a few changed boxes in about a second. `images` are all the boxed images, as for `fit`.

        With no fit to start from, this makes a rough one.
        """
        fit, images = self._fit, _chosen(images)
        if not fit or not any(image.boxes for image in images):
            self._fit = self._learn(images, 0, _UPDATE_STEPS, report)
            return
        if set(images) == set(fit.samples):
            return
        new = [image for image in images if image.source not in fit.seen]
        seen = fit.seen | self._look(self._open(new), fit.scale, 0, report)
        images = [image for image in images if image.source in seen]
        samples = {
            image: fit.samples.get(image) or _sample(image, seen, fit, len(images)) for image in images
        }
        if not any(image.boxes for image in images):
            self._fit = None
            return
        parts = [
            each if image in fit.samples else each.weighted(_CHANGED_WEIGHT)
            for image, each in samples.items()
        ]
        head = copy.deepcopy(fit.head)
        train(head, without_lookalikes(join(parts)), _UPDATE_STEPS, _generator())
        self._fit = replace(fit, head=head, seen={x.source: seen[x.source] for x in images}, samples=samples)

    def find(self, source: Path | bytes, least: float = COUNTED) -> Found:
        """Return an image's objects with a score of at least `least`. Raises `UnreadableImage`."""
        fit, store = self._fit, self._store
        if not fit or not store:
            raise FewshotError("There is nothing to look for yet. Draw a box around an object.")
        picture = Picture(source, self._display)
        boxes, scores = fit.boxes(store.pyramid(picture, fit.scale))
        scores = rescale(scores, fit.threshold)
        return Found(boxes[scores >= least], scores[scores >= least], picture.size)

    def search(
        self, sources: Iterable[tuple[A, Path | bytes]], least: float = COUNTED
    ) -> Generator[tuple[A, Found | UnreadableImage], None, None]:
        """Yield each source's key and objects in order, using every core. Sources are taken a few ahead."""

        def find(job: tuple[A, Path | bytes]) -> tuple[A, Found | UnreadableImage]:
            try:
                return job[0], self.find(job[1], least)
            except UnreadableImage as error:
                return job[0], error

        return _in_parallel(find, sources)

    def _learn(self, images: Sequence[BoxedImage], crops: int, steps: int, report: Report) -> _Fit | None:
        pictures = self._open(_chosen(images))
        if not any(image.boxes for image in pictures):
            return None
        self._store = self._store or TokenStore(self._cache, report)
        scale = Scale.of([as_array(x.boxes) for x in pictures], [x.size for x in pictures.values()])
        seen = self._look(pictures, scale, crops, report)
        tried = [image for image in pictures if image.complete] if crops and len(pictures) > 1 else []
        for index, image in enumerate(tried):
            seen[image.source] = replace(seen[image.source], held_out=index % MEMBERS)

        views = [(image, view) for image in pictures for view in seen[image.source].views]
        heats = [torch.from_numpy(targets(image, view, scale).heat) for image, view in views]
        features, generator = Features([view.tokens for _, view in views], heats), _generator()
        fit = _Fit(scale, features, Head(features.width, generator), seen=seen)
        samples = {image: _sample(image, seen, fit, len(pictures)) for image in pictures}
        train(fit.head, without_lookalikes(join(list(samples.values()))), steps, generator)

        trials = []
        for image in tried:
            each = seen[image.source]
            levels = [view.tokens for view in each.views[: scale.levels]]
            trials.append((*fit.boxes(levels, each.held_out), as_array(image.boxes)))
        return replace(fit, threshold=choose_threshold(trials), samples=samples)

    def _open(self, images: Sequence[BoxedImage]) -> dict[BoxedImage, Picture]:
        pictures = {}
        for image in images:
            with suppress(UnreadableImage):
                pictures[image] = Picture(image.source, self._display)
        return pictures

    def _look(
        self, pictures: dict[BoxedImage, Picture], scale: Scale, crops: int, report: Report
    ) -> dict[Path | bytes, _Seen]:
        """Return the views of each image: its levels, and its share of the crops."""
        store = self._store
        assert store
        shares = np.sqrt([len(image.boxes) + len(image.deleted) + 1 for image in pictures])
        counts = np.diff(np.round(crops * shares.cumsum() / shares.sum()), prepend=0).astype(int)

        def look(job: tuple[int, BoxedImage]) -> tuple[Path | bytes, _Seen]:
            index, image = job
            picture, random = pictures[image], np.random.default_rng(index)
            levels = enumerate(store.pyramid(picture, scale))
            views = [View(Frame(tokens.grid, level), tokens) for level, tokens in levels]
            if counts[index]:
                pixels = picture.pixels(scale)
                for frame in [random_frame(image, picture.size, scale, random) for _ in range(counts[index])]:
                    views.append(View(frame, store.compute(recolour(frame.cut(pixels), random))))
            return image.source, _Seen(picture.size, tuple(views))

        seen = {}
        for done, (source, each) in enumerate(_in_parallel(look, enumerate(pictures)), 1):
            seen[source] = each
            report(Progress("Learning the boxes", done, len(pictures)))
        return seen


def _chosen(images: Sequence[BoxedImage]) -> list[BoxedImage]:
    """Return the images that say something, or the last `MAX_IMAGES` of them."""
    return [image for image in images if image.boxes or image.deleted or image.complete][-MAX_IMAGES:]


def _sample(image: BoxedImage, seen: dict[Path | bytes, _Seen], fit: _Fit, images: int) -> Samples:
    each = seen[image.source]
    return sample(image, each.views, fit.scale, fit.features, each.held_out, _MAX_PATCHES // images)


def _generator() -> torch.Generator:
    return torch.Generator().manual_seed(0)


def _in_parallel(work: Callable[[A], B], jobs: Iterable[A]) -> Generator[B, None, None]:
    """Yield the result of each job in order, taking jobs only a few ahead."""
    jobs, threads = iter(jobs), usable_cores()
    pool = ThreadPoolExecutor(threads, "finder")
    running: deque[Future[B]] = deque()
    try:
        while True:
            running.extend(pool.submit(work, job) for job in islice(jobs, 2 * threads - len(running)))
            if not running:
                return
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
