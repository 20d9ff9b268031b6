"""The model's outlines, and the measurements of every outline, kept in the cache by each image's digest."""

import json
import threading
from pathlib import Path
from typing import Any

from fewshot_gui.backbones.storage import VERSION, Claim, disk_errors, read_sealed, write_sealed
from fewshot_gui.images import Display, UnreadableImage, decode, digest, read_file
from fewshot_gui.images.decoding import read_values
from fewshot_gui.items import Box
from fewshot_gui.items.outline import Outline
from fewshot_gui.outlines.measuring import mean_intensities, measure_shape
from fewshot_gui.outlines.outliner import Outliner
from fewshot_gui.outlines.records import ImageObjects, MeasuredOutline, Shape
from fewshot_gui.outlines.sam import Sam
from fewshot_gui.outlines.weights import SIZE
from fewshot_gui.progress import Report

_KEPT_OUTLINERS = 3  # the image on screen, and one on either side


class OutlineCache:
    """Any thread may use it."""

    def __init__(self, cache: Path, display: Display) -> None:
        self._display = display
        self._model_folder = cache / "tables" / f"sam-{SIZE}-{VERSION}"
        self._folder = cache / "tables" / f"outlines-{digest(repr(display).encode()).hex()}-{SIZE}-{VERSION}"
        self._claim: Claim | None = None
        self._sam: Sam | None = None
        self._outliners: dict[bytes, Outliner] = {}
        self._loading, self._writing = threading.RLock(), threading.Lock()

    def close(self) -> None:
        if self._claim:
            self._claim.release()

    def load_model(self, report: Report) -> Sam:
        """Return the model, downloading it if need be."""
        with self._loading:
            self._sam = self._sam or Sam(self._model_folder, report)
            return self._sam

    def outliner(self, image: ImageObjects, report: Report) -> Outliner:
        """Return the outliner of an image that a person works on, which is kept for their clicks."""
        with self._loading:
            outliner = self._outliners.pop(image.content, None) or self._new_outliner(image, report)
            self._outliners = dict([*self._outliners.items(), (image.content, outliner)][-_KEPT_OUTLINERS:])
            return outliner

    def has(self, content: bytes) -> bool:
        """Return whether any object of an image has been measured."""
        return (self._folder / content.hex()).is_file()

    def known(self, image: ImageObjects) -> list[MeasuredOutline | None]:
        """Return what the cache has for each object."""
        stored = self._read(image.content)
        return [_measured(wanted, stored) for wanted in image.objects]

    def complete(self, image: ImageObjects, report: Report) -> list[MeasuredOutline | None]:
        """Outline and measure what the cache lacks, and return it all. Raises `UnreadableImage`."""
        stored = self._read(image.content)
        lacking = [wanted for wanted in image.objects if wanted and _key(wanted) not in stored]
        if lacking:
            new = self._measure(image, lacking, report)
            with self._writing, disk_errors(self._folder):
                self._claim = self._claim or Claim(self._folder)
                stored |= self._read(image.content) | new
                write_sealed(self._folder / image.content.hex(), json.dumps(stored).encode())
        return [_measured(wanted, stored) for wanted in image.objects]

    def _measure(self, image: ImageObjects, lacking: list[Outline | Box], report: Report) -> dict[str, Any]:
        raster = read_values(_read_unchanged(image))
        size = raster.values.shape[2], raster.values.shape[1]
        outlines = {_key(drawn): drawn.resized(size) for drawn in lacking if isinstance(drawn, Outline)}
        boxes = [box for box in lacking if isinstance(box, Box)]
        if boxes:
            outliner = self._outliners.get(image.content) or self._new_outliner(image, report)
            outlines.update(zip(map(_key, boxes), outliner.outline_boxes(boxes, report), strict=True))
        return {
            key: (outline, measure_shape(outline.mask), mean_intensities(outline, raster))
            for key, outline in outlines.items()
            if outline
        }

    def _new_outliner(self, image: ImageObjects, report: Report) -> Outliner:
        return Outliner(self.load_model(report), decode(_read_unchanged(image), display=self._display).image)

    def _read(self, content: bytes) -> dict[str, Any]:
        stored: dict[str, Any] = json.loads(read_sealed(self._folder / content.hex()) or "{}")
        return stored


def _key(wanted: Outline | Box | None) -> str:
    return digest(repr(wanted).encode()).hex()


def _measured(wanted: Outline | Box | None, stored: dict[str, Any]) -> MeasuredOutline | None:
    if _key(wanted) not in stored:
        return None
    outline, shape, intensities = stored[_key(wanted)]
    return MeasuredOutline(Outline(*outline), Shape(*shape), intensities, is_guess=isinstance(wanted, Box))


def _read_unchanged(image: ImageObjects) -> bytes:
    data = read_file(image.file)
    if digest(data) != image.content:
        raise UnreadableImage("it has changed since it was read; try again", image.file)
    return data
