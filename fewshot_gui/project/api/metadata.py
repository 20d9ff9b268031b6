"""`Project`'s methods for the facts about its images, such as their station, depth or size."""

import os
from collections.abc import Iterable

from fewshot_gui.arguments import check_arguments
from fewshot_gui.errors import FewshotError
from fewshot_gui.project.api.base import AnyPath, ProjectBase
from fewshot_gui.project.features import SETTING
from fewshot_gui.project.targets import require_row
from fewshot_gui.storage.metadata import remove_columns


class MetadataMethods(ProjectBase):
    @check_arguments
    def metadata(self, path: AnyPath) -> dict[str, str]:
        """Return an image's value in each column that has one, as text: imported, its size, and EXIF."""
        self.pipeline.sync()
        return self.pipeline.metadata.values(require_row(self._catalog, os.fspath(path)))

    @check_arguments
    def remove_metadata(self, columns: str | Iterable[str]) -> None:
        """Remove imported columns, as one undo step."""
        names = {columns} if isinstance(columns, str) else set(columns)
        with self.pipeline.edit("Remove metadata") as edit:
            if unknown := names.difference(self.pipeline.metadata.imported):
                raise FewshotError(f"There is no imported column {min(unknown)!r}.")
            remove_columns(edit, names)
            edit.set(SETTING, [each for each in edit.state.setting(SETTING, ()) if each not in names] or None)
