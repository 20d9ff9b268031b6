"""The folder of a camera-trap project, whose frames are embedded by what has changed in them."""

from collections.abc import Mapping
from pathlib import Path

from fewshot_gui.backbones import Model
from fewshot_gui.images import Scan
from fewshot_gui.index.frame_indexer import FrameIndexer
from fewshot_gui.index.frame_plan import Detection
from fewshot_gui.project.detections import read_detections
from fewshot_gui.project.labelled_folder import LabelledFolder
from fewshot_gui.sequences import Sequences
from fewshot_gui.storage.store import Store


class FrameFolder(LabelledFolder):
    """Keeps the indexer's batches in step with the project's sequences and detections."""

    indexer: FrameIndexer

    def __init__(self, store: Store, folder: Path, files: Scan, model: Model) -> None:
        self._detections: tuple[object, Mapping[int, Detection]] = None, {}
        super().__init__(store, folder, files, model, FrameIndexer(folder, model, self._layout))

    def update(self) -> None:
        super().update()
        self.indexer.arrange()

    def _layout(self) -> tuple[Sequences, Mapping[int, Detection]]:
        if (metadata := self.sequence_cache.metadata()) and metadata is not self._detections[0]:
            self._detections = metadata, read_detections(metadata)
        sequences = self.sequences
        assert sequences
        return sequences, self._detections[1]
