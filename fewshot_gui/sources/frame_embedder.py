"""Embedding a fixed camera's frames by what has changed in them, a batch at a time."""

from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_gui.backbones import Cache, Embedder, EmbeddingResult, Model
from fewshot_gui.backbones.dinov2 import DEPTH, PATCH
from fewshot_gui.backbones.embedder import K
from fewshot_gui.backbones.inputs import Embeddable
from fewshot_gui.backbones.known_files import stamp
from fewshot_gui.backbones.patches import PatchTrunk
from fewshot_gui.images import UnreadableImage, decode, digest, read_file
from fewshot_gui.images.crops import with_margin
from fewshot_gui.index.embedding_queue import QueueKey
from fewshot_gui.items import NO_SLOT, Box, Floats
from fewshot_gui.items.framing import Framing
from fewshot_gui.items.objects import Detection
from fewshot_gui.progress import Progress, Report, ignore
from fewshot_gui.sequences import change
from fewshot_gui.sequences.change import brightened, scene_of, strip_depths
from fewshot_gui.sources.frame_plan import FrameBatch, FramePlan, keys_in

T = TypeVar("T")
R = TypeVar("R")

_MOST_SIDE = 1024  # pixels at which a batch's frames are held
_STAGES = 3  # of a batch: decoding, tokens and crops


class _DecodedFrame(NamedTuple):
    digest: bytes
    captured: float | None
    jpeg: bytes  # with the detail that a crop needs
    strips: tuple[float, float]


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

    def embed(
        self,
        sources: Iterable[tuple[K, Embeddable]],
        report: Report = ignore,
        count_left: Callable[[], int] | None = None,
    ) -> Generator[EmbeddingResult[K], None, None]:
        last: FrameBatch | None = None
        by_path: dict[Path, EmbeddingResult[QueueKey]] = {}  # the results of the last batch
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
            frame = self._read((source, None))
            if not isinstance(frame, _DecodedFrame):
                yield _result(
                    key, frame, NO_SLOT
                )  # it is tried at every opening, which must not cost a batch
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

        read = self._map(self._read, list(zip(paths, batch.detections, strict=True)), partial(tell, 0))
        readable = [place for place, frame in enumerate(read) if isinstance(frame, _DecodedFrame)]
        frames = [frame for frame in read if isinstance(frame, _DecodedFrame)]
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
        file_keys: list[QueueKey] = [batch.files.key(row) for row in batch.rows.tolist()]
        return list(map(_result, file_keys, read, slots.tolist()))

    def _embed_alone(
        self, key: K, source: Path | bytes, sample: FrameBatch, report: Report
    ) -> EmbeddingResult[K]:
        frame = self._read((source, None))
        if not isinstance(frame, _DecodedFrame):
            return _result(key, frame, NO_SLOT)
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
        return _result(key, frame, int(slots[0]))

    def _background_of(self, sample: FrameBatch, report: Report) -> _SampleTokens:
        if self._background is None or self._background.context != sample.context:

            def tell(_: int) -> None:
                report(self.progress)

            read = self._map(self._read, [(file, None) for file in sample.full_paths], tell)
            frames = [frame for frame in read if isinstance(frame, _DecodedFrame)]
            scene = (
                scene_of([frame.strips for frame in frames], self._model.framing.region) if frames else None
            )
            tokens = self._tokens(frames, scene, report, tell) if scene else []
            self._background = _SampleTokens(sample.context, scene, tokens)
        return self._background

    def _read(self, job: tuple[Path | bytes, Detection | None]) -> _DecodedFrame | EmbeddingResult[None]:
        """Decode a frame, and store its thumbnail."""
        source, detection = job
        content, region = None, self._model.framing.region
        share = change.LEAST_CROP * min(region.width, region.height)
        share = min(share, max(detection.box.width, detection.box.height)) if detection else share
        side = min(round(self._model.card.size / share), _MOST_SIDE)
        file = stamp(source) if isinstance(source, Path) else None
        try:
            data = read_file(source) if isinstance(source, Path) else source
            content = digest(data)
            decoded = decode(data, side, self._model.framing.display)
        except UnreadableImage as error:
            return EmbeddingResult(None, content, None, NO_SLOT, error.reason)
        self._cache.thumbnails.add(content, decoded.image, self._model.framing.display)
        if file:
            self._cache.files.add(file, content, decoded.captured)
        jpeg = decoded.small_copy(min(decoded.image.size))
        return _DecodedFrame(content, decoded.captured, jpeg, strip_depths(decoded.image))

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
        side = change.GRID * PATCH

        def tokens_of(frame: _DecodedFrame) -> change.Tokens:
            pixels = Framing(scene).whole(brightened(decode(frame.jpeg, side).image), side)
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
            image, own = brightened(decode(frames[place].jpeg).image), changes[place]
            detection = detections[place]
            if detection and detection.box.meets(scene):
                own = np.where(change.patches_in(detection.box, scene), own, -np.inf)
                edges = change.square_around(with_margin(detection.box), scene, image.size, 0)
            else:
                edges = change.square_around(
                    change.changed_box(own, scene), scene, image.size, change.LEAST_CROP
                )
            crop = np.array(image.crop(edges).resize((size, size), Image.Resampling.BICUBIC))
            return np.stack([np.resize(change.pool(tokens[place], own), width), ensemble.run(crop)[:width]])

        subjects = np.stack(self._map(subject, range(len(frames)), tell))
        detected = np.array([found.confidence if found else 0 for found in detections], np.float32)
        present = np.maximum(change.presence(changes), detected)
        return change.with_sequences(subjects, present, present * change.strength(changes) ** 2, numbers)

    def _map(self, work: Callable[[T], R], jobs: Sequence[T], tell: Callable[[int], None] | None) -> list[R]:
        """Work on every core. `tell` hears how many are done, and cancels the rest by raising."""
        futures, results = [self._pool.submit(work, job) for job in jobs], []
        try:
            for future in futures:
                results.append(future.result())
                if tell:
                    tell(len(results))
        finally:
            for future in futures:
                future.cancel()
        return results


def _keys(frames: list[_DecodedFrame], context: bytes) -> NDArray[np.void]:
    return keys_in(context, np.frombuffer(b"".join(frame.digest for frame in frames), "V16"))


def _result(key: K, frame: _DecodedFrame | EmbeddingResult[None], slot: int) -> EmbeddingResult[K]:
    return EmbeddingResult(
        key, frame.digest, frame.captured, slot, None if isinstance(frame, _DecodedFrame) else frame.error
    )
