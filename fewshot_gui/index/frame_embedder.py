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
from fewshot_gui.backbones.framing import Framing
from fewshot_gui.backbones.known_files import stamp
from fewshot_gui.backbones.patches import PatchTrunk
from fewshot_gui.images import UnreadableImage, decode, digest, read_file
from fewshot_gui.images.crops import Crop, with_margin
from fewshot_gui.index.frame_plan import Batch, Detection, FramePlan, keys_in
from fewshot_gui.items import Box
from fewshot_gui.progress import Progress, Report, ignore
from fewshot_gui.sequences import change
from fewshot_gui.sequences.scene import brightened, scene_of, strip_depths

T = TypeVar("T")
R = TypeVar("R")

_MOST_SIDE = 1024  # pixels at which a batch's frames are held


class _Frame(NamedTuple):
    digest: bytes
    captured: float | None
    jpeg: bytes  # with the detail that a crop needs
    strips: tuple[float, float]


class _Background(NamedTuple):
    context: bytes
    scene: Box | None
    tokens: list[change.Tokens]


@dataclass(frozen=True)
class BatchResult(EmbeddingResult[K]):
    """The result for one frame, with those for its whole batch."""

    batch: Batch | None = None
    results: Sequence[EmbeddingResult[Path]] = ()


class FrameEmbedder(Embedder):
    """Asked for one frame, it embeds that frame's batch in `plan`.

    An image that is in no batch, such as an example from outside, is compared with a sample of the folder.
    """

    def __init__(self, model: Model, cache: Cache) -> None:
        super().__init__(model, cache)
        self.plan: FramePlan | None = None
        self.progress = Progress("Reading", 0, 0)  # of the folder, before the present batch
        self._patches: PatchTrunk | None = None
        self._background: _Background | None = None

    def embed(
        self, sources: Iterable[tuple[K, Path | bytes | Crop]], report: Report = ignore
    ) -> Generator[EmbeddingResult[K], None, None]:
        last: Batch | None = None
        done: dict[Path, EmbeddingResult[Path]] = {}
        for key, source in sources:
            assert self.plan
            assert not isinstance(source, Crop)
            if not isinstance(source, Path) or not (batch := self.plan.batch_of(source)):
                yield self._embed_alone(key, source, self.plan.sample, report)
            elif batch is last:
                own = done[source]
                yield EmbeddingResult(key, own.digest, own.captured, own.slot, own.error)
            elif not isinstance(frame := self._read((source, None)), _Frame):
                yield _result(key, frame, -1)  # it is tried at every opening, which must not cost a batch
            else:
                last, done = batch, {each.key: each for each in self._embed_batch(batch, report)}
                own = done[source]
                yield BatchResult(key, own.digest, own.captured, own.slot, own.error, batch, [*done.values()])

    def _embed_batch(self, batch: Batch, report: Report) -> list[EmbeddingResult[Path]]:
        before, files = self.progress, batch.files

        def tell(stage: int, done: int) -> None:
            count = before.done + (stage * len(files) + done) // 3
            report(replace(before, done=min(count, before.total)))

        read = self._map(self._read, list(zip(files, batch.detections, strict=True)), partial(tell, 0))
        places = [place for place, each in enumerate(read) if isinstance(each, _Frame)]
        frames, slots = [each for each in read if isinstance(each, _Frame)], np.full(len(files), -1)
        slots[places] = self._embeddings.slots(keys := _keys(frames, batch.context))
        if (slots[places] < 0).any():
            scene = scene_of([frame.strips for frame in frames], self._model.framing.region)
            tokens, numbers = (
                np.stack(self._tokens(frames, scene, report, partial(tell, 1))),
                batch.numbers[places],
            )
            changes = change.change_maps(tokens, numbers, tokens, numbers)
            detections = [batch.detections[place] for place in places]
            described = self._describe(frames, scene, tokens, changes, numbers, detections, partial(tell, 2))
            slots[places] = self._embeddings.extend(keys, described)
            self._cache.trim()
        return list(map(_result, files, read, slots.tolist()))

    def _embed_alone(self, key: K, source: Path | bytes, sample: Batch, report: Report) -> EmbeddingResult[K]:
        if not isinstance(frame := self._read((source, None)), _Frame):
            return _result(key, frame, -1)
        if (slot := int(self._embeddings.slots(keys := _keys([frame], sample.context))[0])) < 0:
            _, scene, background = self._background_of(sample, report)
            scene = scene or scene_of([frame.strips], self._model.framing.region)
            tokens, alone = np.stack(self._tokens([frame], scene, report)), np.zeros(1, int)
            others = np.stack(background) if background else tokens[:0]
            changes = change.change_maps(tokens, alone, others, np.ones(len(others), int))
            slot = int(
                self._embeddings.extend(keys, self._describe([frame], scene, tokens, changes, alone, [None]))[
                    0
                ]
            )
        return _result(key, frame, slot)

    def _background_of(self, sample: Batch, report: Report) -> _Background:
        if self._background is None or self._background.context != sample.context:

            def tell(_: int) -> None:
                report(self.progress)

            read = self._map(self._read, [(file, None) for file in sample.files], tell)
            frames = [each for each in read if isinstance(each, _Frame)]
            scene = scene_of([each.strips for each in frames], self._model.framing.region) if frames else None
            tokens = self._tokens(frames, scene, report, tell) if scene else []
            self._background = _Background(sample.context, scene, tokens)
        return self._background

    def _read(self, job: tuple[Path | bytes, Detection | None]) -> _Frame | EmbeddingResult[None]:
        """Decode a frame, and store its thumbnail."""
        (source, detection), content, region = job, None, self._model.framing.region
        share = change.LEAST_CROP * min(region.width, region.height)
        share = min(share, max(detection.box.width, detection.box.height)) if detection else share
        side = min(round(self._model.card.size / share), _MOST_SIDE)
        file = stamp(source) if isinstance(source, Path) else None
        try:
            data = read_file(source) if isinstance(source, Path) else source
            content = digest(data)
            decoded = decode(data, side, self._model.framing.display)
        except UnreadableImage as error:
            return EmbeddingResult(None, content, None, -1, error.reason)
        self._store_thumbnail(content, decoded.image)
        if file:
            self._cache.files.add(file, content, decoded.captured)
        jpeg = decoded.small_copy(min(decoded.image.size))
        return _Frame(content, decoded.captured, jpeg, strip_depths(decoded.image))

    def _tokens(
        self, frames: list[_Frame], scene: Box, report: Report, tell: Callable[[int], None] | None = None
    ) -> list[change.Tokens]:
        """Return the patch tokens of each frame's scene, shape [P, W]."""
        self._open(report)
        if self._patches is None:
            self._patches = PatchTrunk(self._model, (DEPTH,), self._cache, report, final_norm=True)
        patches = self._patches
        side = change.GRID * PATCH

        def tokens_of(frame: _Frame) -> change.Tokens:
            pixels = Framing(scene).whole(brightened(decode(frame.jpeg, side).image), side)
            return patches(pixels).reshape(-1, patches.width).astype(np.float16)

        return self._map(tokens_of, frames, tell)

    def _describe(
        self,
        frames: list[_Frame],
        scene: Box,
        tokens: change.Tokens,
        changes: change.Floats,
        numbers: change.Numbers,
        detections: Sequence[Detection | None],
        tell: Callable[[int], None] | None = None,
    ) -> change.Floats:
        """Return the frames' embeddings, from the tokens that changed and from a crop around them."""
        width, size = self._model.parts[0], self._model.card.size

        def subject(place: int) -> change.Floats:
            image, own = brightened(decode(frames[place].jpeg).image), changes[place]
            if (detection := detections[place]) and detection.box.meets(scene):
                own = np.where(change.patches_in(detection.box, scene), own, -np.inf)
                edges = change.square_around(with_margin(detection.box), scene, image.size, 0)
            else:
                edges = change.square_around(
                    change.changed_box(own, scene), scene, image.size, change.LEAST_CROP
                )
            crop = np.array(image.crop(edges).resize((size, size), Image.Resampling.BICUBIC))
            return np.stack([np.resize(change.pool(tokens[place], own), width), self._run(crop)[:width]])

        subjects = np.stack(self._map(subject, range(len(frames)), tell))
        detected = np.array([each.confidence if each else 0 for each in detections], np.float32)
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


def _keys(frames: list[_Frame], context: bytes) -> NDArray[np.void]:
    return keys_in(context, np.frombuffer(b"".join(frame.digest for frame in frames), "V16"))


def _result(key: K, frame: _Frame | EmbeddingResult[None], slot: int) -> EmbeddingResult[K]:
    return EmbeddingResult(
        key, frame.digest, frame.captured, slot, None if isinstance(frame, _Frame) else frame.error
    )
