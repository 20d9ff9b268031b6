"""Embedding a fixed camera's frames by what has changed in them, a batch at a time."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_gui.backbones import Cache, Embedder, EmbeddingResult, Model
from fewshot_gui.backbones.dinov2 import DEPTH, PATCH
from fewshot_gui.backbones.inputs import Embeddable, ImageFacts, K, read_image
from fewshot_gui.backbones.patches import PatchTrunk
from fewshot_gui.backbones.table import as_keys
from fewshot_gui.backbones.thumbnails import ThumbnailCache
from fewshot_gui.images import decode
from fewshot_gui.images.crops import with_margin
from fewshot_gui.index.embedding_queue import QueueKey
from fewshot_gui.items import NO_SLOT, Box, Floats
from fewshot_gui.items.framing import Framing
from fewshot_gui.items.objects import Detection
from fewshot_gui.parallel import in_parallel
from fewshot_gui.progress import Progress, Report, ignore
from fewshot_gui.sequences import change
from fewshot_gui.sequences.change import brightened, scene_of, strip_depths
from fewshot_gui.sources.frame_plan import FrameBatch, FramePlan, keys_in
from fewshot_gui.workers import Workers

T = TypeVar("T")
R = TypeVar("R")

_MOST_SIDE = 1024  # pixels at which a batch's frames are held
_STAGES = 3  # of a batch: decoding, tokens and crops
_IMAGES_PER_FRAME = 4  # that could be read in its time


class _DecodedFrame(NamedTuple):
    facts: ImageFacts
    jpeg: bytes = b""  # with the detail that a crop needs; empty if the frame is unreadable
    strips: tuple[float, float] = (0, 0)


class _SampleTokens(NamedTuple):
    context: bytes
    scene: Box | None
    tokens: list[change.Tokens]


@dataclass(frozen=True)
class BatchResult(EmbeddingResult[K]):
    """The result for one frame, with those for its whole batch."""

    batch: FrameBatch | None = None
    frames: Sequence[EmbeddingResult[QueueKey]] = ()


class FrameEmbedder(Embedder):
    """Asked for one frame, it embeds that frame's batch in `plan`.

    An image that is in no batch, such as an example from outside, is compared with a sample of the folder.
    """

    def __init__(self, model: Model, cache: Cache) -> None:
        super().__init__(model, cache)
        self.plan: FramePlan | None = None
        self.progress = Progress("Reading", 0, 0)  # of the folder, before the present batch
        self._patches: PatchTrunk | None = None
        self._background: _SampleTokens | None = None
        self._workers = Workers(0)

    def embed(
        self,
        sources: Iterable[tuple[K, Embeddable]],
        report: Report = ignore,
        count_left: Callable[[], int] | None = None,
    ) -> Generator[EmbeddingResult[K], None, None]:
        last: FrameBatch | None = None
        by_path: dict[Path, EmbeddingResult[QueueKey]] = {}  # the results of the last batch
        with self._new_workers() as self._workers:
            for key, source in sources:
                assert self.plan
                assert isinstance(source, Path | bytes)
                batch = self.plan.batch_of(source) if isinstance(source, Path) else None
                if batch is None or not isinstance(source, Path):
                    yield self._embed_alone(key, source, self.plan.sample, report)
                    continue
                if batch is last:
                    own = by_path[source]
                    yield EmbeddingResult(key, own.digest, own.captured, own.slot, own.error)
                    continue
                if count_left and _IMAGES_PER_FRAME * count_left() >= self._large_job:
                    self._workers.start()
                [frame] = self._read([source], [None])
                if not frame.jpeg:  # it is tried at every opening, which must not cost a batch
                    yield frame.facts.result(key, NO_SLOT)
                    continue
                results = self._embed_batch(batch, report)
                last, by_path = batch, dict(zip(batch.full_paths, results, strict=True))
                own = by_path[source]
                yield BatchResult(key, own.digest, own.captured, own.slot, own.error, batch, results)

    def _embed_batch(self, batch: FrameBatch, report: Report) -> list[EmbeddingResult[QueueKey]]:
        before, paths = self.progress, batch.full_paths

        def tell(stage: int, done: int) -> None:
            count = before.done + (stage * len(paths) + done) // _STAGES
            report(replace(before, done=min(count, before.total)))

        read = self._read(paths, batch.detections, partial(tell, 0))
        readable = [place for place, frame in enumerate(read) if frame.jpeg]
        frames = [frame for frame in read if frame.jpeg]
        keys, slots = _keys(frames, batch.context), np.full(len(paths), NO_SLOT)
        slots[readable] = self._embeddings.slots(keys)
        if (slots[readable] == NO_SLOT).any():
            scene = scene_of([frame.strips for frame in frames], self._model.framing.region)
            tokens = np.stack(self._tokens(frames, scene, report, partial(tell, 1)))
            numbers = batch.numbers[readable]
            changes = change.change_maps(tokens, numbers, tokens, numbers)
            detections = [batch.detections[place] for place in readable]
            described = self._describe(frames, scene, tokens, changes, numbers, detections, partial(tell, 2))
            slots[readable] = self._embeddings.extend(keys, described)
            self._cache.trim()
        outcomes = zip(read, batch.rows.tolist(), slots.tolist(), strict=True)
        return [frame.facts.result(batch.files.key(row), slot) for frame, row, slot in outcomes]

    def _embed_alone(
        self, key: K, source: Path | bytes, sample: FrameBatch, report: Report
    ) -> EmbeddingResult[K]:
        [frame] = self._read([source], [None])
        if not frame.jpeg:
            return frame.facts.result(key, NO_SLOT)
        keys = _keys([frame], sample.context)
        slots = self._embeddings.slots(keys)
        if slots[0] == NO_SLOT:
            _, scene, background = self._background_of(sample, report)
            scene = scene or scene_of([frame.strips], self._model.framing.region)
            tokens, own_sequence = np.stack(self._tokens([frame], scene, report)), np.zeros(1, int)
            others = np.stack(background) if background else tokens[:0]
            changes = change.change_maps(tokens, own_sequence, others, np.ones(len(others), int))
            described = self._describe([frame], scene, tokens, changes, own_sequence, [None])
            slots = self._embeddings.extend(keys, described)
        return frame.facts.result(key, int(slots[0]))

    def _background_of(self, sample: FrameBatch, report: Report) -> _SampleTokens:
        if self._background is None or self._background.context != sample.context:

            def tell(_: int) -> None:
                report(self.progress)

            read = self._read(sample.full_paths, [None] * len(sample.full_paths), tell)
            frames = [frame for frame in read if frame.jpeg]
            scene = (
                scene_of([frame.strips for frame in frames], self._model.framing.region) if frames else None
            )
            tokens = self._tokens(frames, scene, report, tell) if scene else []
            self._background = _SampleTokens(sample.context, scene, tokens)
        return self._background

    def _read(
        self,
        sources: Sequence[Path | bytes],
        detections: Sequence[Detection | None],
        tell: Callable[[int], None] | None = None,
    ) -> list[_DecodedFrame]:
        model, thumbnails = self._model.unadapted, self._cache.thumbnails

        def read(place: int) -> _DecodedFrame:
            return self._workers.call(_read_frame, model, sources[place], detections[place], thumbnails)

        frames = self._map(read, range(len(sources)), tell)
        self._remember_files([frame.facts for frame in frames])
        return frames

    def _tokens(
        self,
        frames: list[_DecodedFrame],
        scene: Box,
        report: Report,
        tell: Callable[[int], None] | None = None,
    ) -> list[change.Tokens]:
        """Return the patch tokens of each frame's scene, shape [P, W]."""
        self._open(report)
        if self._patches is None:
            self._patches = PatchTrunk(self._model, (DEPTH,), self._cache, report, final_norm=True)
        patches = self._patches

        def tokens_of(frame: _DecodedFrame) -> change.Tokens:
            pixels = self._workers.call(_scene_pixels, frame.jpeg, scene)
            return patches(pixels).reshape(-1, patches.width).astype(np.float16)

        return self._map(tokens_of, frames, tell)

    def _describe(
        self,
        frames: list[_DecodedFrame],
        scene: Box,
        tokens: change.Tokens,
        changes: Floats,
        numbers: change.Numbers,
        detections: Sequence[Detection | None],
        tell: Callable[[int], None] | None = None,
    ) -> Floats:
        """Return the frames' embeddings, from the tokens that changed and from a crop around them."""
        width, size, ensemble = self._model.parts[0], self._model.card.size, self._ensemble
        assert ensemble

        def subject(place: int) -> Floats:
            own, detection = changes[place], detections[place]
            if detection and detection.box.meets(scene):
                own = np.where(change.patches_in(detection.box, scene), own, -np.inf)
                box, least = with_margin(detection.box), 0.0
            else:
                box, least = change.changed_box(own, scene), change.LEAST_CROP
            crop = self._workers.call(_square_pixels, frames[place].jpeg, box, scene, least, size)
            return np.stack([np.resize(change.pool(tokens[place], own), width), ensemble.run(crop)[:width]])

        subjects = np.stack(self._map(subject, range(len(frames)), tell))
        detected = np.array([found.confidence if found else 0 for found in detections], np.float32)
        present = np.maximum(change.presence(changes), detected)
        return change.with_sequences(subjects, present, present * change.strength(changes) ** 2, numbers)

    def _map(self, work: Callable[[T], R], jobs: Sequence[T], tell: Callable[[int], None] | None) -> list[R]:
        """Work on every core. `tell` hears how many are done, and cancels the rest by raising."""
        results = []
        with closing(in_parallel(work, jobs, self._threads)) as finished:
            for result in finished:
                results.append(result)
                if tell:
                    tell(len(results))
        return results


def _keys(frames: list[_DecodedFrame], context: bytes) -> NDArray[np.void]:
    return keys_in(context, as_keys(frame.facts.digest or b"" for frame in frames))


# What follows needs no weights, so a worker process can do it.


def _read_frame(
    model: Model, source: Path | bytes, detection: Detection | None, thumbnails: ThumbnailCache
) -> _DecodedFrame:
    region, display = model.framing.region, model.framing.display
    share = change.LEAST_CROP * min(region.width, region.height)
    share = min(share, max(detection.box.width, detection.box.height)) if detection else share
    side = min(round(model.card.size / share), _MOST_SIDE)
    facts, decoded = read_image(source, lambda data: decode(data, side, display), thumbnails, display)
    if decoded is None:
        return _DecodedFrame(facts)
    return _DecodedFrame(facts, decoded.small_copy(min(decoded.image.size)), strip_depths(decoded.image))


def _scene_pixels(jpeg: bytes, scene: Box) -> NDArray[np.uint8]:
    side = change.GRID * PATCH
    return Framing(scene).whole(brightened(decode(jpeg, side).image), side)


def _square_pixels(jpeg: bytes, box: Box, scene: Box, least: float, size: int) -> NDArray[np.uint8]:
    """Return the square of a frame that `change.square_around` gives, shape [size, size, 3]."""
    image = brightened(decode(jpeg).image)
    square = image.crop(change.square_around(box, scene, image.size, least))
    return np.array(square.resize((size, size), Image.Resampling.BICUBIC))
