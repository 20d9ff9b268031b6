"""The columns of metadata that the classifier uses beside the embeddings."""

from collections.abc import Sequence

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.items.column import parse_numbers
from fewshot_gui.prediction.training_set import Features
from fewshot_gui.progress import Report
from fewshot_gui.project.metadata import FolderMetadata, size_columns
from fewshot_gui.storage.state import State

MAX_FEATURES = 100

_SAMPLED_CELLS = 2000


def why_no_features(state: State) -> str | None:
    """Return why this kind of project cannot use features, if so."""
    if state.multi_label or state.framing.tiled:
        kind = "several labels an image" if state.multi_label else "tiles"
        return f"Features need one label for each whole image, and this project has {kind}."
    return None


def features_in_use(state: State, metadata: FolderMetadata) -> tuple[str, ...]:
    if why_no_features(state):
        return ()
    return tuple(name for name in state.settings.features if name in metadata)


def check_features(names: Sequence[str], state: State, metadata: FolderMetadata, report: Report) -> None:
    """Raise unless these columns can be the features."""
    if names and (reason := why_no_features(state)):
        raise FewshotError(reason)
    if len(names) > MAX_FEATURES:
        raise FewshotError(f"{len(names):,} features, and the limit is {MAX_FEATURES}. Choose fewer.")
    for name in names:
        if (column := metadata.column(name, report)).value_numbers is None:
            holds = f"holds text, such as {column.values[-1]!r}" if column.values else "is empty"
            raise FewshotError(f"The column {name!r} {holds}. A feature needs numbers.")


def numeric_columns(metadata: FolderMetadata) -> list[str]:
    """Return the columns that hold numbers, judged by their first rows. True size comes first."""

    def is_numeric(name: str) -> bool:
        texts = {text for cells in metadata.tables.cells(name) for text in cells.texts()[:_SAMPLED_CELLS]}
        return parse_numbers(list(texts - {""})) is not None

    *sides, size = size_columns(objects=metadata.catalog.kind.has_boxes)
    imported = filter(is_numeric, metadata.imported)
    return list(dict.fromkeys([size, *imported, *sides, *metadata.files.numeric_names]))


class FeatureCache:
    """Keeps the features of one model's embeddings. During reading, it catches up each time they double."""

    def __init__(self) -> None:
        self._features: Features | None = None
        self._source: tuple[FolderMetadata, int] | None = None  # with the number of rows that were embedded

    def get(self, state: State, metadata: FolderMetadata, *, is_reading: bool) -> Features | None:
        if not (names := features_in_use(state, metadata)):
            return None
        slots = metadata.catalog.slots
        if not len(rows := np.flatnonzero(slots >= 0)):
            return None
        if self._features and self._source and self._features.names == names:
            before, count = self._source
            if (len(rows) < 2 * count) if is_reading else (before is metadata and count == len(rows)):
                return self._features
        self._source = metadata, len(rows)
        rows = rows[np.sort(np.unique(slots[rows], return_index=True)[1])]  # the first of identical files
        columns = (metadata.column(name).numbers for name in names)
        values = [np.full(len(rows), np.nan) if each is None else each[rows] for each in columns]
        self._features = Features(names, slots[rows], np.column_stack(values))
        return self._features
