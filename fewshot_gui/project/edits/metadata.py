"""`Project`'s methods for the facts about its images, such as their station, depth or size."""

import math
import os
from collections.abc import Iterable

from fewshot_gui.arguments import check_arguments
from fewshot_gui.errors import FewshotError
from fewshot_gui.progress import Report, ignore
from fewshot_gui.project.base import AnyPath, ProjectBase
from fewshot_gui.project.features import check_features, features_in_use
from fewshot_gui.project.targets import require_row
from fewshot_gui.storage.metadata import remove_columns


class MetadataMethods(ProjectBase):
    @check_arguments
    def metadata(self, path: AnyPath) -> dict[str, str]:
        """Return an image's value in each column that has one, as text: imported, measured, and EXIF."""
        self._locate()
        if self.pipeline.store.state.settings.clock_shifts:
            self._read_times()
        row = require_row(self._items, os.fspath(path))
        self.pipeline.outlines.complete(self._items, [self._items.file_row(row)], ignore)
        return self.pipeline.metadata.values(row)

    @check_arguments
    def remove_metadata(self, columns: str | Iterable[str]) -> None:
        """Remove imported columns, as one undo step."""
        names = {columns} if isinstance(columns, str) else set(columns)
        with self._edit("Remove metadata") as edit:
            unknown = names.difference(self.pipeline.metadata.imported)
            if unknown:
                raise FewshotError(f"There is no imported column {min(unknown)!r}.")
            remove_columns(edit, names)
            edit.settings.features = tuple(name for name in edit.settings.features if name not in names)

    @property
    def features(self) -> list[str]:
        """The columns that the classifier uses beside the images."""
        return list(features_in_use(self._state, self.pipeline.metadata))

    @check_arguments
    def use_features(self, columns: str | Iterable[str], progress: Report = ignore) -> None:
        """Classify by these numeric columns too, such as "image size", as one undo step. Give [] for none.

        The examples decide how much each counts, so a useless column has no effect.
        """
        names = [columns] if isinstance(columns, str) else list(dict.fromkeys(columns))
        check_features(names, self._state, self.pipeline.metadata, progress)
        with self._edit("Choose features") as edit:
            edit.settings.features = tuple(names)

    @check_arguments
    def set_pixel_size(self, micrometres: float | None) -> None:
        """Say how many micrometres a pixel is, for scale bars and measurements. None takes that back."""
        if micrometres is not None and not 0 < micrometres < math.inf:
            raise FewshotError(f"The size of a pixel must be a finite number above 0, not {micrometres}.")
        with self._edit("Set the size of a pixel") as edit:
            edit.settings.pixel_size = micrometres
