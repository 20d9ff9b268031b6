"""Importing a table of metadata, and removing its columns."""

from pathlib import Path

from PySide6.QtWidgets import QListWidget

from fewshot_gui.engine.remote import edits, queries
from fewshot_gui.items import counted
from fewshot_gui.items.imported import ImportedMetadata, Layout, Preview
from fewshot_gui.ui.dialogs.common import Dialog, choose_file, list_files
from fewshot_gui.ui.dialogs.import_ import PreviewDialog
from fewshot_gui.ui.dialogs.job import JobDialog
from fewshot_gui.ui.formatting import readable
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import TextLabel, fill

_TITLE = "Import Metadata"
_KINDS = "Tables (*.csv *.tsv *.txt *.xlsx *.zip);;All files (*)"
_ABOUT = (
    "A CSV, TSV or Excel table with a row for each image, subfolder or sample, and columns such as station "
    "or depth. EcoTaxa's table or archive also brings its validated labels."
)


def import_table(project: ProjectState, source: Path, key_column: str | None = None) -> None:
    def again(layout: Layout) -> None:
        import_table(project, source, layout.path_column)

    def follow(result: ImportedMetadata | Preview) -> None:
        if isinstance(result, Preview):
            PreviewDialog(project.window, source.name, result, again).open()
            return
        summary = f"Imported {source.name}: {result}"
        project.say(summary)
        if result.unmatched:
            list_files(project.window, "Rows that did not match", f"{summary}.", result.unmatched)

    JobDialog(project, "Importing", edits.import_metadata(source, key_column), follow)


def ask_for_metadata(project: ProjectState) -> None:
    project.send(queries.metadata_tables(), lambda tables: MetadataDialog(project, tables).open())


class MetadataDialog(Dialog):
    """Offers the tables beside the images, and lists the columns that have been imported."""

    def __init__(self, project: ProjectState, tables: list[Path]) -> None:
        super().__init__(project.window, _TITLE, TextLabel(_ABOUT, wrap=True), width=480)
        self._project, snapshot = project, project.snapshot
        self.found, self.columns = QListWidget(self), QListWidget(self)
        self.found.addItems(
            [
                "EcoTaxa's tables in the subfolders" if table.is_dir() else readable(table.name)
                for table in tables
            ]
        )
        self.found.setCurrentRow(0)
        self.found.itemDoubleClicked.connect(self.accept)
        self.columns.addItems(list(map(readable, snapshot.metadata)))
        self.columns.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        for box, heading in ((self.found, "Found beside the images"), (self.columns, "Imported columns")):
            box.setVisible(box.count() > 0)
            if box.count():
                box.setFixedHeight(min(box.count(), 6) * box.sizeHintForRow(0) + 8)
                fill(self.column, TextLabel(heading, "strong"), box)
        self.add_buttons(
            "Import" if tables else None, lambda: import_table(project, tables[self.found.currentRow()])
        )
        self.file = self.add_button(
            "Choose &File…", lambda: choose_file(self, _TITLE, _KINDS, self._import_other)
        )
        if snapshot.metadata:
            remove = self.add_button("Remove Columns", self._remove)
            remove.setAutoDefault(False)
            remove.setEnabled(False)
            self.columns.itemSelectionChanged.connect(
                lambda: remove.setEnabled(bool(self.columns.selectedItems()))
            )

    def _import_other(self, source: Path) -> None:
        self.reject()
        import_table(self._project, source)

    def _remove(self) -> None:
        names = tuple(item.text() for item in self.columns.selectedItems())
        self._project.edit(edits.remove_metadata(names), f"Removed {counted(len(names), 'column')}")
        self.reject()
