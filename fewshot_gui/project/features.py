"""The columns of metadata that the classifier uses beside the embeddings."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.errors import FewshotError
from fewshot_gui.items import Floats, Mask, Rows
from fewshot_gui.items.column import parse_numbers
from fewshot_gui.prediction.training_set import Features, Slots
from fewshot_gui.progress import Report
from fewshot_gui.project import kept
from fewshot_gui.project.file_columns import header_numbers
from fewshot_gui.project.labelled_folder import LabelledFolder
from fewshot_gui.project.metadata import FolderMetadata
from fewshot_gui.storage.state import State
from fewshot_gui.storage.store import Store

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
    reason = why_no_features(state)
    if names and reason:
        raise FewshotError(reason)
    if len(names) > MAX_FEATURES:
        raise FewshotError(f"{len(names):,} features, and the limit is {MAX_FEATURES}. Choose fewer.")
    for name in names:
        column = metadata.column(name, report)
        if column.value_numbers is None:
            holds = f"holds text, such as {column.values[-1]!r}" if column.values else "is empty"
            raise FewshotError(f"The column {name!r} {holds}. A feature needs numbers.")


def numeric_columns(metadata: FolderMetadata) -> list[str]:
    """Return the columns that hold numbers, judged by their first rows. True size comes first."""

    def is_numeric(name: str) -> bool:
        texts = {text for cells in metadata.tables.cells(name) for text in cells.texts()[:_SAMPLED_CELLS]}
        return parse_numbers(list(texts - {""})) is not None

    *sides, size = metadata.items.kind.size_columns
    imported = filter(is_numeric, metadata.imported)
    return list(dict.fromkeys([size, *imported, *sides, *metadata.files.numeric_names]))


def example_features(
    store: Store, images: LabelledFolder, metadata: FolderMetadata
) -> dict[bytes, NDArray[np.float64]]:
    """Return the examples' values by the digest of the item: the folder's, or else the kept ones."""
    names = store.state.settings.features
    if not names:
        return {}
    examples = images.answers.examples
    by_item = kept.read_example_features(store, names)
    in_folder = examples[examples["has_file"]]
    values = _values(metadata, names, in_folder["row"])
    by_item.update(zip(images.item_digests(in_folder), values, strict=True))
    return {item: by_item[item] for item in images.item_digests(examples) if item and item in by_item}


class FeatureCache:
    """Keeps the features of one model's embeddings. During reading, it catches up each time they double."""

    def __init__(self, store: Store, images: LabelledFolder) -> None:
        self._store = store
        self._images = images
        self._features: Features | None = None
        self._key: object = None
        self._metadata: FolderMetadata | None = None
        self._embedded = 0  # rows

    def get(self, metadata: FolderMetadata, *, is_reading: bool, is_borrowed: bool) -> Features | None:
        """Return the features. In a borrowed space, only the lent examples show which values are usual."""
        names = features_in_use(self._store.state, metadata)
        if not names:
            return None
        slots = self._images.items.slots
        rows = np.flatnonzero(slots >= 0)
        if not len(rows):
            return None
        is_fileless = ~self._images.answers.examples["has_file"]
        fileless_slots = self._images.example_slots()[is_fileless]
        key = names, is_borrowed, fileless_slots.tobytes()
        if is_reading:
            is_recent = len(rows) < 2 * self._embedded
        else:
            is_recent = metadata is self._metadata and len(rows) == self._embedded
        if key == self._key and is_recent:
            return self._features

        kept_values = self._kept_values(names, is_fileless, fileless_slots)
        slots = np.append(np.fromiter(kept_values, np.int64), slots[rows])
        values = np.vstack([*kept_values.values(), _values(metadata, names, rows)])
        first = np.sort(np.unique(slots, return_index=True)[1])  # of identical files
        reference = len(kept_values) if is_borrowed and kept_values else None
        self._features = Features(names, slots[first], values[first], reference)
        self._key, self._metadata, self._embedded = key, metadata, len(rows)
        return self._features

    def _kept_values(
        self, names: Sequence[str], entries: Mask, slots: Slots
    ) -> dict[int, NDArray[np.float64]]:
        """Return by slot the values that the project file keeps for some entries of the examples."""
        all_names = self._store.state.settings.features
        by_item = kept.read_example_features(self._store, all_names)
        columns = [all_names.index(name) for name in names]
        items = self._images.item_digests(self._images.answers.examples[entries])
        pairs = zip(items, slots.tolist(), strict=True)
        return {slot: by_item[item][columns] for item, slot in pairs if item in by_item and slot >= 0}


class FileFeatures:
    """Gives the features of a file that may be newer than the project's items. Any thread may call it."""

    def __init__(self, names: Sequence[str], metadata: FolderMetadata) -> None:
        self._names = names
        self._from_header = [name for name in names if name not in metadata.imported]
        self._files = metadata.items.files
        self._by_row = _values(metadata, names, np.arange(len(self._files)))

    def __call__(self, file: Path) -> Floats:
        """Return the numbers, shape [F]. A file that no imported table lists has only its header's."""
        folder = self._files.folder
        row = self._files.row(file.relative_to(folder).as_posix()) if file.is_relative_to(folder) else None
        known = np.full(len(self._names), np.nan) if row is None else self._by_row[row]
        own = header_numbers(file, self._from_header)
        return np.array([own.get(name, value) for name, value in zip(self._names, known, strict=True)])


def _values(metadata: FolderMetadata, names: Sequence[str], rows: Rows) -> NDArray[np.float64]:
    """Return the numbers of some rows, shape [n, F]. A column that is absent or holds text gives NaN."""
    values = np.full((len(rows), len(names)), np.nan)
    for index, name in enumerate(names):
        numbers = metadata.column(name).numbers if name in metadata else None
        if numbers is not None:
            values[:, index] = numbers[rows]
    return values
