"""The finder: fitted to a few boxed images, it boxes the objects of any other."""

import copy
from collections.abc import Generator, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

import torch
from torch import Tensor

from fewshot_gui.backbones import DEFAULT_MODEL, Cache, Model, load_model
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import UnreadableImage
from fewshot_gui.items import Floats
from fewshot_gui.objects.decoding import decode_boxes
from fewshot_gui.objects.features import PatchFeatures
from fewshot_gui.objects.geometry import as_array
from fewshot_gui.objects.head import MEMBERS, ROUND, FinderHead, train
from fewshot_gui.objects.records import COUNTED, BoxedImage, Found
from fewshot_gui.objects.samples import Samples, sample
from fewshot_gui.objects.scale import Scale
from fewshot_gui.objects.targets import targets
from fewshot_gui.objects.threshold import USUAL, choose_threshold, for_image, rescale
from fewshot_gui.objects.tokens import LazyImage, Tokens, TokenStore
from fewshot_gui.objects.views import TokenView, make_views
from fewshot_gui.parallel import in_parallel, one_thread
from fewshot_gui.progress import Report, ignore

Key = TypeVar("Key")
Source = Path | bytes

MAX_IMAGES = 60
"""The most boxed images that one fit learns from."""

_MAX_PATCHES = 60_000  # of background, which bounds the memory and the time of an update
_CHANGED_WEIGHT = 3.0
_MAX_CROPS = 120
_ROUGH_CROPS = 6
_ROUGH_IMAGES = 3  # up to which a rough fit is made afresh, since its scale and features rest on a box or two


@dataclass(frozen=True)
class _FinderFit:
    """All that a search needs, and what an update starts from. It is replaced, never changed."""

    scale: Scale
    features: PatchFeatures
    head: FinderHead
    is_rough: bool
    threshold: float = USUAL
    views: dict[Source, list[TokenView]] = field(default_factory=dict)
    held_out: dict[Source, int] = field(default_factory=dict)  # the member that does not learn from an image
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

    def sampled(self, images: Sequence[BoxedImage]) -> "_FinderFit":
        """Return this fit with the samples of just these images, whose views it has."""

        def samples_of(image: BoxedImage) -> Samples:
            views, member = self.views[image.source], self.held_out.get(image.source, -1)
            return sample(image, views, self.scale, self.features, member, _MAX_PATCHES // len(images))

        samples = {image: self.samples.get(image) or samples_of(image) for image in images}
        views = {image.source: self.views[image.source] for image in images}
        return replace(self, views=views, samples=samples)

    def trial(self, image: BoxedImage) -> tuple[Floats, Floats, Floats]:
        """Return the boxes and scores that an image gets from the member that never saw it, and its own."""
        levels = [view.tokens for view in self.views[image.source][: self.scale.levels]]
        return *self.boxes(levels, self.held_out[image.source]), as_array(image.boxes)


class Finder:
    """Boxes objects of any class. One thread at a time may fit or update it, while others search."""

    def __init__(self, cache: Cache, model: Model | None = None) -> None:
        self._cache = cache
        self._model = model or load_model(DEFAULT_MODEL)
        self._display = self._model.framing.display
        self._store: TokenStore | None = None
        self._fit: _FinderFit | None = None

    def fit(self, images: Sequence[BoxedImage], report: Report = ignore) -> None:
        """Learn afresh, in some seconds. The same images give the same finder.

        Unreadable images are left out. If `report` cancels it, the finder stays as it was.
        """
        images = _chosen(images)
        crops = min(40 + 12 * len(images), _MAX_CROPS)
        rounds = min(3 + len(images), 8 + len(images) // 10)
        self._fit = self._learn(images, crops, rounds, report)

    def update(self, images: Sequence[BoxedImage], report: Report = ignore) -> None:
        """Follow a few changed boxes in about a second. `images` are all the boxed images, as for `fit`.

        With no fit to start from, this makes a rough one.
        """
        old, images = self._fit, _chosen(images)
        if old and set(images) == set(old.samples):
            return
        if not (old and self._store) or (old.is_rough and len(images) <= _ROUGH_IMAGES):
            self._fit = self._learn(images, _ROUGH_CROPS, 1, report)
            return
        new = self._open([image for image in images if image.source not in old.views])
        views = old.views | _by_source(make_views(new, old.scale, 0, self._store, report))
        images = [image for image in images if image.source in views]
        if not any(image.boxes for image in images):
            self._fit = None
            return
        with one_thread():
            fit = replace(old, head=copy.deepcopy(old.head), views=views).sampled(images)
            weighted = [
                samples if image in old.samples else samples.weighted(_CHANGED_WEIGHT)
                for image, samples in fit.samples.items()
            ]
            train(fit.head, weighted, ROUND, _generator(), report, is_new=False)
        self._fit = fit

    def find(self, source: Source) -> Found:
        """Return the objects that count in an image. Raises `UnreadableImage`."""
        fit, store = self._fit, self._store
        if not (fit and store):
            raise FewshotError("There is nothing to look for yet. Draw a box around an object.")
        picture = LazyImage(source, self._display)
        pyramids = [store.pyramid(picture, scale) for scale in fit.scale.choices(picture.size)]
        with one_thread():
            by_scale = [fit.boxes(pyramid) for pyramid in pyramids]
        boxes, scores = max(by_scale, key=lambda found: _certainty(found[1], fit.threshold))
        # The boxes that it has learned score highest, and would set the bar for the rest of their image.
        is_boxed = any(image.boxes and image.source == source for image in fit.samples)
        scores = rescale(scores, fit.threshold if is_boxed else for_image(fit.threshold, scores))
        return Found(boxes[scores >= COUNTED], scores[scores >= COUNTED], picture.size)

    def search(
        self, sources: Iterable[tuple[Key, Source]]
    ) -> Generator[tuple[Key, Found | UnreadableImage], None, None]:
        """Yield each source's key and objects in order, using every core. Sources are taken a few ahead."""

        def find(job: tuple[Key, Source]) -> tuple[Key, Found | UnreadableImage]:
            key, source = job
            try:
                return key, self.find(source)
            except UnreadableImage as error:
                return key, error

        return in_parallel(find, sources)

    def _learn(
        self, images: Sequence[BoxedImage], crops: int, rounds: int, report: Report
    ) -> _FinderFit | None:
        pictures = self._open(images)
        if not any(image.boxes for image in pictures):
            return None
        self._store = self._store or TokenStore(self._model, self._cache, report)
        sizes = [picture.size for picture in pictures.values()]
        scale = Scale.of([as_array(image.boxes) for image in pictures], sizes)
        views = make_views(pictures, scale, crops, self._store, report)
        folds = list(pictures) if rounds > 1 and sum(bool(image.boxes) for image in pictures) > 1 else []
        held_out = {image.source: index % MEMBERS for index, image in enumerate(folds)}
        with one_thread():
            pairs = [(image, view) for image, own in views.items() for view in own]
            heats = [torch.from_numpy(targets(image, view, scale).heat) for image, view in pairs]
            features, generator = PatchFeatures([view.tokens for _, view in pairs], heats), _generator()
            head = FinderHead(features.width, generator)
            is_rough = rounds == 1
            fit = _FinderFit(scale, features, head, is_rough, USUAL, _by_source(views), held_out)
            fit = fit.sampled(list(pictures))
            train(head, list(fit.samples.values()), rounds * ROUND, generator, report, is_new=True)
            trials = [fit.trial(image) for image in folds if image.complete]
        return replace(fit, threshold=choose_threshold(trials, sum(len(image.boxes) for image in pictures)))

    def _open(self, images: Sequence[BoxedImage]) -> dict[BoxedImage, LazyImage]:
        pictures = {}
        for image in images:
            with suppress(UnreadableImage):
                pictures[image] = LazyImage(image.source, self._display)
        return pictures


def _chosen(images: Sequence[BoxedImage]) -> list[BoxedImage]:
    """Return the last `MAX_IMAGES` that say something. Those without objects fill half, or what is left."""
    boxed = [image for image in images if image.boxes]
    empty = [image for image in images if not image.boxes and (image.deleted or image.complete)]
    empty = empty[-max(MAX_IMAGES // 2, MAX_IMAGES - len(boxed)) :]
    return boxed[len(empty) - MAX_IMAGES :] + empty if boxed else []


def _by_source(views: dict[BoxedImage, list[TokenView]]) -> dict[Source, list[TokenView]]:
    return {image.source: own for image, own in views.items()}


def _certainty(scores: Floats, threshold: float) -> float:
    """Return about the mean score of the objects that count, which is highest at the right scale."""
    counted = scores[scores >= threshold]
    return float(counted.sum()) / (len(counted) + 2)


def _generator() -> torch.Generator:
    return torch.Generator().manual_seed(0)
